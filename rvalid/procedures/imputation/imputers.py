"""Imputers. Each learns from training rows, and then fills any other row from that row's own predictors alone.

Values are held as a row for each column, with NaN for a gap.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import accumulate
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.procedures.imputation.columns import Predictor, with_typical
from rvalid.procedures.imputation.compatible import SubstantiveModel, choose
from rvalid.procedures.imputation.regressions import ImputationModel, regress

_LEAST_ROWS_PER_CLUSTER = 1.5
SWEEPS = 10
_ROWS_PER_PREDICTOR = 3
_MOST_PREDICTORS = 100
_LEAST_SPREAD = 1e-8
"""A standardised predictor with less is constant but for rounding."""
_LEAST_UNIFORM = 1e-12
"""Keeps a normal quantile finite."""


class Imputer(Protocol):
    uses_others: ClassVar[bool]
    """Whether it fills one column from the others."""

    def fill(self, values: Floats) -> Floats:
        """The values of other rows, with their gaps filled."""


class Imputation(NamedTuple):
    """The training rows once filled, and the imputer that goes with them."""

    completed: Floats
    imputer: Imputer


@dataclass(frozen=True, eq=False)
class Typical:
    """The median, or the commonest level."""

    uses_others: ClassVar[bool] = False

    columns: Sequence[Predictor]

    def fill(self, values: Floats) -> Floats:
        return with_typical(values, self.columns)


class _WorkingMatrix:
    """The columns as predictors of one another, after any that only predict, kept up to date as gaps are filled."""

    def __init__(self, columns: Sequence[Predictor], values: Floats, helpers: Floats | None = None) -> None:
        self._columns = columns
        self.values = with_typical(values, columns)
        blocks = [np.empty((0, values.shape[1])) if helpers is None else helpers]
        blocks += [column.as_predictors(row) for column, row in zip(columns, self.values, strict=True)]
        self._ends = list(accumulate(map(len, blocks)))
        self.predictors = np.concatenate(blocks)
        self._owner = np.repeat(np.arange(-1, len(columns)), [len(block) for block in blocks])

    def put(self, j: int, rows: Ints, values: Floats) -> None:
        self.values[j][rows] = values
        self.predictors[self._ends[j] : self._ends[j + 1], rows] = self._columns[j].as_predictors(values)

    def at(self, used: Ints, rows: Ints) -> Floats:
        return self.predictors.take(rows, axis=1)[used]

    def regress(self, j: int, rows: Ints, random: np.random.Generator | None = None) -> tuple[Ints, ImputationModel]:
        """Which predictors column j is regressed on, and the regression. Of too many, the most correlated serve."""
        seen = self.predictors.take(rows, axis=1)
        others = (self._owner != j).nonzero()[0]
        most = min(seen.shape[1] // _ROWS_PER_PREDICTOR, _MOST_PREDICTORS)
        if len(others) > most:
            centred = seen - seen.mean(axis=1, keepdims=True)
            centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), _LEAST_SPREAD)
            strength = np.abs(centred[others] @ centred[self._owner == j].T).max(axis=1, initial=0)
            strength[: self._ends[0]] = np.inf
            others = others[np.argsort(-strength, kind="stable")[:most]]
        return others, regress(self._columns[j], seen[others], self.values[j][rows], random)

    def guesses(self, j: int, seen: Ints, gaps: Ints, random: np.random.Generator | None) -> Floats:
        """For the gaps in column j, from a regression on the rows where it is seen: the best guesses, or else draws."""
        used, regression = self.regress(j, seen, random)
        x = self.at(used, gaps)
        return (
            regression.best(x) if random is None else regression.draw(x, random.uniform(_LEAST_UNIFORM, 1, len(gaps)))
        )

    def candidates(self, j: int, gaps: Ints, count: int, seen: Floats, random: np.random.Generator) -> Floats:
        """So many draws for each gap in column j, from a regression on all the rows as they are now filled.

        A number takes another row's residual, so a skewed column stays skewed. One out of range is NaN.
        """
        every, column = np.arange(self.values.shape[1]), self._columns[j]
        used, regression = self.regress(j, every, random)
        if column.classes is not None:
            x = self.at(used, np.tile(gaps, count))
            return regression.draw(x, random.uniform(_LEAST_UNIFORM, 1, count * len(gaps))).reshape(count, -1)
        means = regression.best(self.at(used, every))
        drawn = means[gaps] + random.choice(self.values[j] - means, (count, len(gaps)))
        is_outside = column.keeps_to_range & ((drawn < np.nanmin(seen)) | (drawn > np.nanmax(seen)))
        return np.where(is_outside, np.nan, drawn)

    def draw_for_clusters(self, j: int, given: Floats, codes: Ints, random: np.random.Generator) -> Floats:
        """One value of column j for each cluster: that which its rows were `given`, or else a draw from a regression
        on the clusters' means, as by mice's 2lonly methods."""
        own = _cluster_values(given, codes)
        if len(lacking := np.flatnonzero(np.isnan(own))):
            clusters = copy(self)
            clusters.predictors = _cluster_means(self.predictors, codes)
            clusters.values = np.tile(own, (len(self.values), 1))
            own[lacking] = clusters.guesses(j, np.flatnonzero(~np.isnan(own)), lacking, random)
        return own


def _gap_rows(values: Floats) -> dict[int, Ints]:
    """For each column that has gaps, their rows."""
    gaps = np.isnan(values)
    return {j: np.flatnonzero(gaps[j]) for j in np.flatnonzero(gaps.any(axis=1)).tolist()}


def _sweeps(gaps: Mask) -> range:
    """If no row has two gaps, the last sweep alone gives what all would."""
    return range(SWEEPS) if (gaps.sum(axis=0) > 1).any() else range(SWEEPS - 1, SWEEPS)


@dataclass(frozen=True, eq=False)
class ChainedEquations:
    """Fills each column in turn from its regression on the others, which is fitted when it is first needed.

    `known` marks the training values that the regressions are fitted to. With `uniforms`, a number for each sweep and
    column, it draws. All rows share those numbers, so that no row's filling depends on which others come with it.
    """

    uses_others: ClassVar[bool] = True

    columns: Sequence[Predictor]
    completed: Floats
    known: Mask
    uniforms: Floats | None = None
    _fitted: dict[int, tuple[Ints, ImputationModel]] = field(default_factory=dict)

    def fit_regressions(self, wanted: Iterable[int]) -> dict[int, tuple[Ints, ImputationModel]]:
        """For these columns and perhaps others, which predictors each is regressed on, and the regression."""
        if unfitted := [j for j in wanted if j not in self._fitted]:
            training = _WorkingMatrix(self.columns, self.completed)
            self._fitted.update({j: training.regress(j, np.flatnonzero(self.known[j])) for j in unfitted})
        return self._fitted

    def fill(self, values: Floats) -> Floats:
        if not (gaps := _gap_rows(values)):
            return values
        self.fit_regressions(gaps)
        matrix = _WorkingMatrix(self.columns, values)
        for sweep in _sweeps(np.isnan(values)):
            for j, rows in gaps.items():
                used, regression = self._fitted[j]
                x = matrix.at(used, rows)
                guesses = regression.best(x) if self.uniforms is None else regression.draw(x, self.uniforms[sweep, j])
                matrix.put(j, rows, guesses)
        return matrix.values


def by_typical(columns: Sequence[Predictor], values: Floats) -> Imputation:
    return Imputation(with_typical(values, columns), Typical(columns))


def by_regression(columns: Sequence[Predictor], values: Floats) -> Imputation:
    """Each gap gets its best guess from the other predictors."""
    completed = _complete(columns, values, None, None)
    return Imputation(completed, ChainedEquations(columns, completed, ~np.isnan(values)))


def by_draws(
    columns: Sequence[Predictor],
    values: Floats,
    response: Floats,
    m: int,
    seed: int,
    groupings: Sequence[Ints] = (),
    model: SubstantiveModel | None = None,
) -> list[Imputation]:
    """Multiple imputation by chained equations. `response` has a row for each column that stands for the response.

    Training rows are drawn given their response, without which the coefficients would shrink towards 0. Other rows
    are drawn from regressions that lack it, at evenly spaced quantiles, whose average varies less than chance ones.
    A column that is constant within the clusters of one of the `groupings` stays so in the training rows.
    With a `model`, the training rows are then drawn again, so as to agree with its interactions and curves.
    """
    random = np.random.default_rng(seed % 2**32)
    spread = response.std(axis=1, keepdims=True)
    helpers = (response - response.mean(axis=1, keepdims=True)) / np.where(spread > 0, spread, 1)
    quantiles = np.broadcast_to((np.arange(m) + 0.5) / m, (SWEEPS, len(columns), m))
    uniforms = random.permuted(quantiles, axis=2)
    imputations = []
    for i in range(m):
        completed = _complete(columns, values, helpers, random, groupings)
        if model is not None:
            completed = _in_keeping_with(model, values, completed, random, groupings)
        imputations.append(
            Imputation(completed, ChainedEquations(columns, completed, np.ones(values.shape, bool), uniforms[..., i]))
        )
    return imputations


def _complete(
    columns: Sequence[Predictor],
    values: Floats,
    helpers: Floats | None,
    random: np.random.Generator | None,
    groupings: Sequence[Ints] = (),
) -> Floats:
    gaps = _gap_rows(values)
    seen = {j: np.flatnonzero(~np.isnan(values[j])) for j in gaps}
    owners = {j: _owning_clusters(values[j], groupings) for j in gaps}
    matrix = _WorkingMatrix(columns, values, helpers)
    for _ in range(SWEEPS if len(gaps) > 1 else 1):
        for j, rows in gaps.items():
            if random is not None and (codes := owners[j]) is not None:
                matrix.put(j, rows, matrix.draw_for_clusters(j, values[j], codes, random)[codes[rows]])
            else:
                matrix.put(j, rows, matrix.guesses(j, seen[j], rows, random))
    return matrix.values


def _in_keeping_with(
    model: SubstantiveModel, values: Floats, start: Floats, random: np.random.Generator, groupings: Sequence[Ints]
) -> Floats:
    gaps = {j: rows for j, rows in _gap_rows(values).items() if _owning_clusters(values[j], groupings) is None}
    matrix = _WorkingMatrix(model.predictors, start)
    with np.errstate(all="ignore"):
        draws = model.draw(matrix.values, [], random)
        for _ in range(SWEEPS):
            draws = model.draw(matrix.values, draws, random)
            for j, rows in gaps.items():
                offered = matrix.candidates(j, rows, model.candidates(len(rows)), values[j], random)
                matrix.put(j, rows, choose(model, draws, matrix.values, j, rows, offered, random))
    return matrix.values


def _owning_clusters(values: Floats, groupings: Sequence[Ints]) -> Ints | None:
    """The codes of the coarsest grouping within whose clusters a column is seen not to vary, if there is one."""
    seen = ~np.isnan(values)
    for codes in sorted(groupings, key=np.max):
        has_repeats = seen.sum() >= _LEAST_ROWS_PER_CLUSTER * len(np.unique(codes[seen]))
        if has_repeats and np.array_equal(_cluster_values(values, codes)[codes[seen]], values[seen]):
            return codes
    return None


def _cluster_values(values: Floats, codes: Ints) -> Floats:
    """Each cluster's first value, or NaN if it has none."""
    return np.array(pd.Series(values).groupby(codes).first())


def _cluster_means(predictors: Floats, codes: Ints) -> Floats:
    """A row for each predictor, and a column for each cluster."""
    return np.array(pd.DataFrame(predictors.T).groupby(codes).mean()).T
