"""One metric from fold to fold, and its spread where the folds are too many to list."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.metrics.catalogue import main_metric, resolve_one, suited_to_all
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


def one_metric(x: Any, assessments: list[Assessment], metric: Any) -> Metric:
    """The metric named, which may be one of the run's own; or else the usual one if the run has it, or its first."""
    own = {each.name: each for each in record_of(x, "This").metrics} if isinstance(x, Validation) else {}
    responses = [each.response for each in assessments]
    if metric is None:
        usual = main_metric(responses)
        found = own.get(usual.name, next(iter(own.values()), usual))
    else:
        found = resolve_one(metric, tuple(own.values()))
    (found,) = suited_to_all([found], responses)
    for assessment in assessments:
        assessment.require([found])
    return found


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


def fold_spread(folds: pd.DataFrame) -> pd.DataFrame:
    """For each column of metrics, the number of folds in which it is finite, and its five-number summary there."""
    finite = folds.where(np.isfinite(folds))
    spread = finite.quantile([0, 0.25, 0.5, 0.75, 1]).T.set_axis(["min", "q1", "median", "q3", "max"], axis=1)
    spread.insert(0, "folds", finite.count())
    return spread.rename_axis("metric").reset_index()
