"""One model's rows of a summary."""

import numpy as np
import pandas as pd

from rvalid.intervals.naive import Interval, naive_interval
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import defined_mean, defined_sd, pooled_estimate
from rvalid.results.held_out import HeldOut


def metric_table(
    held_out: HeldOut,
    apparent: HeldOut | None,
    metrics: tuple[Metric, ...],
    threshold: float | None,
    level: float,
    intervals: dict[str, Interval] | None = None,
) -> pd.DataFrame:
    """A row for each metric of one model. A metric that is not in `intervals` gets its naive one."""
    cases = held_out.pooled(threshold)
    in_sample = None if apparent is None else apparent.pooled(threshold)
    by_fold = held_out.by_fold(metrics, threshold) if held_out.has_folds else {}
    rows = []
    for metric in metrics:
        estimate = pooled_estimate(metric, cases)
        folds = by_fold.get(metric.name, np.empty(0))
        interval = (intervals or {}).get(metric.name) or naive_interval(metric, cases, estimate, level)
        rows.append(
            {
                "metric": metric.name,
                "estimate": estimate,
                **interval._asdict(),
                "fold_mean": defined_mean(folds),
                "fold_sd": defined_sd(folds),
                "apparent": np.nan if in_sample is None else pooled_estimate(metric, in_sample),
                "n": round(cases.n),
            }
        )
    return pd.DataFrame(rows)
