"""A forest's out-of-bag error as its trees are added."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.metrics.catalogue import by_name
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import defined_mean
from rvalid.models.base.model import Fit
from rvalid.responses.predicted import Predictions
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import held_out_of
from rvalid.results.validation import is_result

_MOST_STEPS = 500
_LEAST_STEPS = 25
_MOST_SCORED = 20_000_000


class ErrorByTrees(NamedTuple):
    """The metric of the forest of the first `trees` trees, and the mean over single trees."""

    trees: Ints
    values: Floats
    single: float


def usual_error(trees: HeldOut) -> Metric:
    """The error that R's randomForest prints."""
    return by_name(trees.response.usual_error, trees.response.kind)


def single_trees(x: Any) -> list[HeldOut]:
    """For each forest, its single trees' out-of-bag predictions, tree after tree."""
    by_model = held_out_of(x, to_score=False) if is_result(x) or isinstance(x, Fit) else []
    if not by_model or not by_model[0].scheme.has_trees:
        raise RvalidError(
            "plot_oob needs the result of oob or the fit of a random_forest, as in oob(random_forest('y ~ .'), data)."
        )
    return [each.folded for each in by_model]


def error_by_trees(trees: HeldOut, metric: Metric, threshold: float | None) -> ErrorByTrees:
    """As in R, each smaller forest is scored on the rows that have been out of bag so far."""
    n = len(trees.labels)
    sizes = _sizes(len(trees.reps), n)
    ends = np.searchsorted(trees.part, sizes)
    totals, votes = np.zeros((trees.predictions.values.shape[1], n)), np.zeros(n)
    values = []
    for start, end in zip([0, *ends[:-1]], ends, strict=True):
        rows = trees.row[start:end]
        totals += [np.bincount(rows, column, n) for column in trees.predictions.values[start:end].T]
        votes += np.bincount(rows, minlength=n)
        means = Predictions((totals / np.maximum(votes, 1)).T, votes > 0, trees.predictions.scale)
        forest = HeldOut.of_rows(trees.label, trees.response, means, sampling_weights=trees.sampling_weights)
        scored = replace(forest, threshold=trees.threshold).made()
        values.append(metric(scored.cases("all", threshold))[0] if end else np.nan)
    return ErrorByTrees(sizes, np.array(values), defined_mean(trees.by_fold((metric,), threshold)[metric.name]))


def _sizes(ntree: int, n: int) -> Ints:
    """Every size of forest, or if that is too much work, sizes that lie closest where the error changes most."""
    steps = min(max(_MOST_SCORED // n, _LEAST_STEPS), _MOST_STEPS)
    return np.arange(1, ntree + 1) if ntree <= steps else np.unique(np.rint(np.geomspace(1, ntree, steps)).astype(int))
