"""What a list of folds yields, whether from a model's shortcut or from refitting."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import HasDistribution, HasOutOfBag, WrapsOutOfBag
from rvalid.models.base.notes import Note
from rvalid.models.base.trained import Choice, Trained
from rvalid.responses.distribution import Distribution
from rvalid.responses.predicted import Predictions, Scale
from rvalid.splits.folds import Splits

Want = Literal["test", "everywhere", "coefficients", "out_of_bag"]
"""What is asked of each fold: predictions for its test rows, or for all rows as well; its coefficients; or what its
trees predict for the rows that they never drew."""


@dataclass(frozen=True, eq=False)
class Trees:
    """A forest's trees as folds, with a prediction for each entry of `splits.test`."""

    splits: Splits
    predictions: Predictions

    def pooled(self) -> Predictions:
        """Each row's mean over the trees that never drew it. It is not made if every tree did."""
        rows, n = self.splits.test, self.splits.n
        totals = np.column_stack([np.bincount(rows, column, n) for column in self.predictions.values.T])
        with np.errstate(invalid="ignore"):
            return Predictions.of(totals / np.bincount(rows, minlength=n)[:, None], self.predictions.scale)


@dataclass(eq=False)
class FoldResults:
    """`exact` marks the folds that a shortcut solved, and `reason` says why it did not solve all.

    `predictions` has a row for each entry of the splits' `test`, and `everywhere` one for every row, fold after
    fold. `coefficients` is indexed by fold. `apparent` comes from the fit to all rows, if that was made anyway.
    """

    exact: Mask
    predictions: Predictions
    everywhere: Predictions | None = None
    coefficients: pd.DataFrame | None = None
    apparent: Floats | None = None
    notes: list[tuple[Note, Ints]] = field(default_factory=list)
    reason: str = ""
    failures: dict[int, str] = field(default_factory=dict)
    choices: dict[int, tuple[Choice, ...]] = field(default_factory=dict)
    trees: Trees | None = None


def trees_of(trained: Trained, table: Table, scale: Scale) -> Trees:
    """What a forest's trees predict for the training rows that they never drew."""
    forest = trained.can(HasOutOfBag)
    assert forest is not None
    splits, predicted = forest.out_of_bag(trained.inputs(table))
    return Trees(splits, Predictions.of(predicted, scale))


def predictions_of(
    trained: Trained, table: Table, means: Floats, scale: Scale, level: float | None = None
) -> Predictions:
    """`means` are what it predicts for the rows. With a `level` they get prediction intervals."""
    predictions = Predictions.of(means, scale, trained.classify(table))
    spread = trained.can(HasDistribution)
    if spread is None:
        return predictions
    dispersion = None if spread.count_dispersion is None else np.full(table.n, spread.count_dispersion)
    bounds = None if level is None else spread.prediction_bounds(trained.inputs(table), level)
    return replace(predictions, distribution=Distribution(dispersion, bounds, level))


def out_of_bag_means(trained: Trained, table: Table) -> Floats | None:
    """The same pooled over the trees, as `predict` would shape them, through any wrappers. None without a forest."""
    if trained.can(HasOutOfBag):
        means = trees_of(trained, table, "responses").pooled().values
        return means[:, 0] if means.shape[1] == 1 else means
    wrapper = trained.can(WrapsOutOfBag)
    return None if wrapper is None else wrapper.out_of_bag_means(trained.inputs(table))
