"""One model's rows of a summary."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rvalid.intervals.method import Method
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import defined_mean, defined_sd, pooled_estimate
from rvalid.results.held_out import HeldOut


def metric_table(
    held_out: HeldOut,
    apparent: HeldOut | None,
    metrics: Sequence[Metric],
    threshold: float | None,
    level: float,
    method: Method,
) -> pd.DataFrame:
    """A row for each metric of one model."""
    in_sample = None if apparent is None else apparent.pooled(threshold)
    by_fold = held_out.by_fold(metrics, threshold) if held_out.has_folds else {}
    n = round(held_out.pooled(threshold).n)
    rows = []
    for metric, found in zip(metrics, method.estimates(held_out, metrics, threshold, level), strict=True):
        folds = by_fold.get(metric.name, np.empty(0))
        rows.append(
            {
                "metric": metric.name,
                "estimate": found.value,
                **found.interval._asdict(),
                "fold_mean": defined_mean(folds),
                "fold_sd": defined_sd(folds),
                "apparent": np.nan if in_sample is None else pooled_estimate(metric, in_sample),
                "n": n,
            }
        )
    return pd.DataFrame(rows)
