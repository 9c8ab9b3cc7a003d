"""One metric from fold to fold, and its spread where the folds are too many to list."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import defined_mean
from rvalid.results.held_out import HeldOut


class FoldScores(NamedTuple):
    """`overall` is the pooled estimate, or for a sum, which grows with the rows pooled, the mean of the folds."""

    rep: Ints
    fold: Ints
    values: Floats
    overall: float


def fold_scores(held_out: HeldOut, metric: Metric, threshold: float | None) -> FoldScores:
    """A metric in each fold. A forest's folds are its trees."""
    parts = held_out.folded
    if parts.folds is None:
        raise RvalidError("These predictions have no folds. Pass the result of cv, holdout, bootstrap or oob.")
    values = held_out.by_fold((metric,), threshold)[metric.name]
    if not np.isfinite(values).any():
        raise RvalidError(
            f"{metric.name} is undefined in every fold. Use larger folds, or a metric that one row has, such as "
            f"{held_out.response.main_metric!r}."
        )
    overall = defined_mean(values) if metric.form == "sum" else held_out.estimate(metric, threshold)
    return FoldScores(parts.reps, parts.folds, values, overall)


def fold_table(held_out: HeldOut, metrics: Sequence[Metric], threshold: float | None) -> pd.DataFrame:
    """`rep`, `fold`, `n_test` and each metric, for predictions that have folds."""
    n_test = np.bincount(held_out.part, minlength=len(held_out.reps))
    counts = {"rep": held_out.reps, "fold": held_out.folds, "n_test": n_test}
    return pd.DataFrame(counts | held_out.by_fold(metrics, threshold))


def fold_spread(folds: pd.DataFrame) -> pd.DataFrame:
    """For each column of metrics, the number of folds in which it is finite, and its five-number summary there."""
    finite = folds.where(np.isfinite(folds))
    spread = finite.quantile([0, 0.25, 0.5, 0.75, 1]).T.set_axis(["min", "q1", "median", "q3", "max"], axis=1)
    spread.insert(0, "folds", finite.count())
    return spread.rename_axis("metric").reset_index()
