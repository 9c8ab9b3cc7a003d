"""Many folds of a Cox model at once, by Newton's method from the fit to all rows, on columns that are made once.

Each fold is a stratum of one partial likelihood, with coefficients of its own.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.censoring.baseline import BaselineHazard, risk_from
from rvalid.censoring.events import Events
from rvalid.censoring.partial_likelihood import PartialLikelihood
from rvalid.censoring.risk_sets import RiskSets, group_sums
from rvalid.models.base.fold_results import FoldResults
from rvalid.models.cox.engine import CoxSolution
from rvalid.responses.predicted import Predictions
from rvalid.splits.folds import Splits

_ROWS_AT_ONCE = 20_000
_MAX_STEPS = 15
_LAST_MOVE = 1e-7
"""A step that moves no log hazard this far is the last, since the next would be a hundredth of it."""
_SAME_INFORMATION = 0.25
"""After a step that moves no log hazard this far, the last information serves for the other steps."""
_LEAST_INFORMATION = 1e-3
"""A fold with this share of the usual information, in some direction, may have lost a level or have no maximum."""


def solve_folds(
    full: CoxSolution, horizons: tuple[float, ...], splits: Splits, everywhere: bool, tick: Callable[[int], Any]
) -> FoldResults:
    """The risks from the folds that have one finite maximum. `full` has a single stratum and no aliased column."""
    exact = np.zeros(len(splits), bool)
    tested = np.full((len(splits.test), len(horizons)), np.nan)
    of_all = np.full((len(splits) * everywhere, splits.n, len(horizons)), np.nan)
    step = _ROWS_AT_ONCE // splits.n + 1
    with np.errstate(all="ignore"):
        for folds in np.split(np.arange(len(splits)), range(step, len(splits), step)):
            stack = _Stack(full, splits.counts(folds))
            exact[folds], risks = stack.risks(horizons)
            entries = splits.entries(folds)
            tested[entries] = risks[splits.owner[entries] - folds[0], splits.test[entries]]
            if everywhere:
                of_all[folds] = risks
            tick(int(exact[folds].sum()))
    reason = "" if exact.all() else "a fold loses a level, or is far from the fit to all rows"
    whole = Predictions.of(of_all.reshape(-1, len(horizons))) if everywhere else None
    return FoldResults(exact, Predictions.of(tested), whole, reason=reason)


class _Stack:
    """The training rows of some folds, one fold after another. `counts` says how often each trains on each row."""

    def __init__(self, full: CoxSolution, counts: Ints) -> None:
        self.full = full
        self.folds, self.n = counts.shape
        self.cell = np.repeat(np.arange(counts.size), counts.ravel())
        """Each training row's place in a matrix of the folds by all the rows."""
        fold, self.row = np.divmod(self.cell, self.n)
        data = full.data
        sets = RiskSets.of_ranks(data.sets.time, data.sets.of_case[self.row], fold, self.folds)
        self.events = Events(sets, data.status[self.row], data.weight[self.row])
        self.observed = (counts * (data.weight * data.status)) @ full.basis.T

    def risks(self, horizons: tuple[float, ...]) -> tuple[Mask, Floats]:
        """Which folds were solved, and the risks of each for all the rows."""
        solved, changes = self._maximise()
        baseline = BaselineHazard.of(self._likelihood(changes))
        solved &= self.events.sets.last_times >= max(horizons)
        hazard_ratios = np.exp(self.full.linear_after(changes))
        risks = np.stack([risk_from(baseline.cumulative(each)[:, None] * hazard_ratios) for each in horizons], axis=-1)
        risks[~solved] = np.nan
        return solved, risks

    def _maximise(self) -> tuple[Mask, Floats]:
        """Which folds were solved, and how far their coefficients on the basis are from those of all the rows."""
        changes = np.zeros((self.folds, len(self.full.basis)))
        inverse = np.linalg.inv(self._usual_information)
        is_sound, moves = np.ones(self.folds, bool), np.zeros(self.folds)
        for steps in range(_MAX_STEPS):
            likelihood = self._likelihood(changes)
            by_cell = group_sums(self.events.weight * likelihood.expected, self.cell, self.folds * self.n)
            expected = by_cell.reshape(self.folds, self.n)
            if steps == 1 or moves.max() > _SAME_INFORMATION:
                inverse, is_regular = self._inverse_information(likelihood, expected)
                is_sound &= is_regular
            step = (inverse @ (self.observed - expected @ self.full.basis.T)[:, :, None])[:, :, 0]
            is_sound &= np.isfinite(step).all(axis=1)
            step[~is_sound] = 0
            changes += step
            moves = np.abs(step @ self.full.basis).max(axis=1)
            if steps and moves.max() < _LAST_MOVE:
                break
        return is_sound & (moves < _LAST_MOVE), changes

    def _likelihood(self, changes: Floats) -> PartialLikelihood:
        return PartialLikelihood(self.events, (self.full.likelihood.linear + changes @ self.full.basis).take(self.cell))

    @cached_property
    def _usual_information(self) -> Floats:
        """That of all the rows, in proportion to each fold's events."""
        shares = self.events.by_stratum(self.events.mean_weight) / self.full.events.mean_weight.sum()
        return np.asarray(np.maximum(shares, _LEAST_INFORMATION)[:, None, None] * self.full.information)

    def _inverse_information(self, likelihood: PartialLikelihood, expected: Floats) -> tuple[Floats, Mask]:
        """For each fold, and whether its rows decide every coefficient."""
        basis = self.full.basis
        means = likelihood.means(basis.take(self.row, axis=1)) * np.sqrt(self.events.mean_weight)
        of_means = [each @ each.T for each in np.split(means, self.events.edges[1:-1], axis=1)]
        information = np.nan_to_num((expected[:, None, :] * basis) @ basis.T - of_means, posinf=0, neginf=0)
        is_regular = np.linalg.eigvalsh(information - _LEAST_INFORMATION * self._usual_information)[:, 0] > 0
        return np.linalg.inv(np.where(is_regular[:, None, None], information, self._usual_information)), is_regular
