"""A forest's out-of-bag error as its trees are added."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.metrics.cases import Cases
from rvalid.metrics.catalogue import METRICS, Metric
from rvalid.metrics.intervals import defined_mean
from rvalid.models.estimators import TrainedEstimator
from rvalid.models.fits import Fit
from rvalid.models.forests import Forest, out_of_bag
from rvalid.resampling.assessment import Held, single_fold
from rvalid.resampling.validation import record_of

_MOST_STEPS = 500
_LEAST_STEPS = 25
_MOST_SCORED = 20_000_000


class Growth(NamedTuple):
    """The metric of the forest of the first `trees` trees, and the mean over single trees."""

    trees: Ints
    values: Floats
    single: float


def _misclassified(cases: Cases) -> Floats:
    return 1 - METRICS["accuracy"](cases)


def usual_error(held: Held) -> Metric:
    """The error that R's randomForest prints."""
    return Metric("Error rate", "scores", _misclassified, 0) if held.outcome.kind == "binary" else METRICS["mse"]


def trees_of(x: Any) -> list[Held]:
    """For each forest, its single trees' out-of-bag predictions, tree after tree."""
    if isinstance(x, pd.DataFrame) and "n_test" in x.columns:
        record = record_of(x, "plot_oob")
        if record.scheme.name == "oob":
            return [run.by_fold() for run in record.runs]
    trained = x._trained.final if isinstance(x, Fit) else None
    if not (isinstance(trained, TrainedEstimator) and isinstance(trained.model, Forest)):
        raise RvalidError(
            "plot_oob needs the result of oob or the fit of a random_forest, as in oob(random_forest('y ~ .'), data)."
        )
    splits, predicted = out_of_bag(trained, x._sample.table)
    if len(predicted) == 0:
        raise RvalidError("No row was ever out of bag. Raise ntree, or use more rows.")
    rows = pd.RangeIndex(splits.n)
    return [Held(x.model.label, x._sample.outcome, rows, splits.test, predicted, splits.owner, splits.rep, splits.fold)]


def growth(trees: Held, metric: Metric, threshold: float | None) -> Growth:
    """As in R, each smaller forest is scored on the rows that have been out of bag so far."""
    n, sizes = len(trees.labels), _sizes(len(trees.reps), len(trees.labels))
    ends = np.searchsorted(trees.part, sizes)
    totals, votes, values = np.zeros(n), np.zeros(n), []
    for start, end in zip([0, *ends[:-1]], ends, strict=True):
        totals += np.bincount(trees.row[start:end], trees.predicted[start:end], n)
        votes += np.bincount(trees.row[start:end], minlength=n)
        forest = single_fold(trees.label, trees.outcome, trees.labels, totals / np.maximum(votes, 1))
        scored = replace(forest, threshold=trees.threshold).take(votes > 0)
        values.append(metric(scored.cases("all", threshold))[0] if end else np.nan)
    return Growth(sizes, np.array(values), defined_mean(trees.by_fold((metric,), threshold)[metric.name]))


def _sizes(ntree: int, n: int) -> Ints:
    """Every size of forest, or if that is too much work, sizes that lie closest where the error changes most."""
    steps = min(max(_MOST_SCORED // n, _LEAST_STEPS), _MOST_STEPS)
    return np.arange(1, ntree + 1) if ntree <= steps else np.unique(np.rint(np.geomspace(1, ntree, steps)).astype(int))
