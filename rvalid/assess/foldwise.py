"""One metric from fold to fold, and its spread where the folds are too many to list."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.metrics.catalogue import PRIMARY, Metric, by_name, resolve_one
from rvalid.metrics.intervals import defined_mean
from rvalid.resampling.assessment import Held
from rvalid.resampling.validation import Validation, record_of


class FoldScores(NamedTuple):
    """`overall` is the pooled estimate, or for a sum, which grows with the rows pooled, the mean of the folds."""

    rep: Ints
    fold: Ints
    values: Floats
    overall: float


def one_metric(x: Any, helds: list[Held], metric: Any) -> Metric:
    """The metric named, which may be one of the run's own; or else the usual one if the run has it, or its first."""
    own = {each.name: each for each in record_of(x, "This").metrics} if isinstance(x, Validation) else {}
    if metric is None:
        kinds = {held.outcome.kind for held in helds}
        usual = PRIMARY[kinds.pop() if len(kinds) == 1 else "numeric"]
        found = own.get(usual, next(iter(own.values()), by_name(usual)))
    else:
        found = resolve_one(metric, tuple(own.values()))
    for held in helds:
        held.require_all((found,))
    return found


def fold_scores(held: Held, metric: Metric, threshold: float | None) -> FoldScores:
    """A metric in each fold. A forest's folds are its trees."""
    parts = held.trees or held
    if parts.folds is None:
        raise RvalidError("These predictions have no folds. Pass the result of cv, holdout, bootstrap or oob.")
    values = held.by_fold((metric,), threshold)[metric.name]
    if not np.isfinite(values).any():
        raise RvalidError(
            f"{metric.name} is undefined in every fold. Use larger folds, or a metric that one row has, such as "
            f"{PRIMARY[held.outcome.kind]!r}."
        )
    overall = defined_mean(values) if metric.form == "sum" else held.pooled(threshold).estimate(metric)
    return FoldScores(parts.reps, parts.folds, values, overall)


def fold_spread(folds: pd.DataFrame) -> pd.DataFrame:
    """For each column of metrics, the number of folds in which it is finite, and its five-number summary there."""
    finite = folds.where(np.isfinite(folds))
    spread = finite.quantile([0, 0.25, 0.5, 0.75, 1]).T.set_axis(["min", "q1", "median", "q3", "max"], axis=1)
    spread.insert(0, "folds", finite.count())
    return spread.rename_axis("metric").reset_index()
