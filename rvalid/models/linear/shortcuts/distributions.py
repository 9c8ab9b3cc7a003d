"""The predictive distributions of folds that a shortcut solved."""

from dataclasses import replace

import numpy as np

from rvalid.models.base.abilities import LeaveOneOut
from rvalid.models.base.fold_results import FoldResults
from rvalid.quantiles import critical
from rvalid.responses.distribution import Distribution
from rvalid.responses.predicted import Predictions
from rvalid.splits.folds import Splits


def as_poisson_counts(results: FoldResults, level: float | None) -> FoldResults:
    """The mean of a Poisson count is all that there is to know of it."""

    def with_distribution(predictions: Predictions) -> Predictions:
        poisson = Distribution(np.zeros(len(predictions)))
        return replace(predictions, distribution=poisson.of_counts_at(predictions.numbers, level) if level else poisson)

    everywhere = None if results.everywhere is None else with_distribution(results.everywhere)
    return replace(results, predictions=with_distribution(results.predictions), everywhere=everywhere)


def with_leave_one_out_bounds(
    results: FoldResults, closed: LeaveOneOut | None, splits: Splits, level: float
) -> FoldResults | str:
    """A fold whose columns differ from the whole fit's, as when a knot moves, is left to be refitted."""
    if closed is None:
        return "prediction intervals need each fold's own fit"
    means = results.predictions.numbers
    half = critical(level, closed.df) * np.sqrt(closed.variances[splits.test])
    distribution = Distribution(bounds=np.column_stack([means - half, means + half]), level=level)
    exact = results.exact & closed.reproduces(splits.test, means)
    return replace(results, exact=exact, predictions=replace(results.predictions, distribution=distribution))
