"""One metric from fold to fold, and its spread where the folds are too many to list."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.metrics.intervals import defined_mean
from rvalid.metrics.metric import Metric
from rvalid.resampling.assessment import Assessment
from rvalid.resampling.validation import Validation, record_of


class FoldScores(NamedTuple):
    """`overall` is the pooled estimate, or for a sum, which grows with the rows pooled, the mean of the folds."""

    rep: Ints
    fold: Ints
    values: Floats
    overall: float


def fold_name(x: Any) -> str:
    """What a result's folds are: "fold", "resample" or "tree"."""
    return record_of(x, "This").scheme.unit if isinstance(x, Validation) else "fold"


def fold_scores(assessment: Assessment, metric: Metric, threshold: float | None) -> FoldScores:
    """A metric in each fold. A forest's folds are its trees."""
    parts = assessment.trees or assessment
    if parts.folds is None:
        raise RvalidError("These predictions have no folds. Pass the result of cv, holdout, bootstrap or oob.")
    values = assessment.by_fold((metric,), threshold)[metric.name]
    if not np.isfinite(values).any():
        raise RvalidError(
            f"{metric.name} is undefined in every fold. Use larger folds, or a metric that one row has, such as "
            f"{assessment.response.main_metric!r}."
        )
    overall = defined_mean(values) if metric.form == "sum" else assessment.estimate(metric, threshold)
    return FoldScores(parts.reps, parts.folds, values, overall)


def fold_table(assessment: Assessment, metrics: Sequence[Metric], threshold: float | None) -> pd.DataFrame:
    """`rep`, `fold`, `n_test` and each metric, for predictions that have folds."""
    n_test = np.bincount(assessment.part, minlength=len(assessment.reps))
    counts = {"rep": assessment.reps, "fold": assessment.folds, "n_test": n_test}
    return pd.DataFrame(counts | assessment.by_fold(metrics, threshold))


def fold_spread(folds: pd.DataFrame) -> pd.DataFrame:
    """For each column of metrics, the number of folds in which it is finite, and its five-number summary there."""
    finite = folds.where(np.isfinite(folds))
    spread = finite.quantile([0, 0.25, 0.5, 0.75, 1]).T.set_axis(["min", "q1", "median", "q3", "max"], axis=1)
    spread.insert(0, "folds", finite.count())
    return spread.rename_axis("metric").reset_index()
