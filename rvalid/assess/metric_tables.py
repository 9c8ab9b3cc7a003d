"""One model's rows of a summary."""

import numpy as np
import pandas as pd

from rvalid.metrics.intervals import Interval, defined_mean, defined_sd, naive_interval, pooled_estimate
from rvalid.metrics.metric import Metric
from rvalid.resampling.assessment import Assessment


def metric_table(
    assessment: Assessment,
    apparent: Assessment | None,
    metrics: tuple[Metric, ...],
    threshold: float | None,
    level: float,
    intervals: dict[str, Interval] | None = None,
) -> pd.DataFrame:
    """A row for each metric of one model. A metric that is not in `intervals` gets its naive one."""
    cases = assessment.pooled(threshold)
    in_sample = None if apparent is None else apparent.pooled(threshold)
    has_folds = assessment.folds is not None or assessment.trees is not None
    by_fold = assessment.by_fold(metrics, threshold) if has_folds else {}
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
