"""An imputer as it is written down: its regressions in the data's own columns, and none of its donors."""

from collections.abc import Sequence

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.syntax import Name
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor
from rvalid.procedures.imputation.columns import Predictor
from rvalid.procedures.imputation.imputers import SWEEPS, ChainedEquations, Imputer
from rvalid.procedures.imputation.regressions import Linear, Logistic, Matching
from rvalid.rules.imputation import ClassGuess, Fill, Filling, FillingRule, Guess, MatchedGuess, NumberGuess
from rvalid.rules.notation import numeral, string, written
from rvalid.rules.rule import Rule
from rvalid.rules.sums import Sum, single, weighted

_MOST_GROUPS = 10
_LEAST_DONORS = 20
"""Donors are summarised in groups of at least this many, or in one group."""


def filling_rule(inner: Rule, columns: Sequence[Predictor], imputer: Imputer, table: Table) -> FillingRule:
    guesses: Sequence[Guess | None] = [None] * len(columns)
    if isinstance(imputer, ChainedEquations):
        predictors = [each for column in columns for each in _as_predictors(column, table)]
        guesses = [_guess(imputer, j, predictors, table) for j in range(len(columns))]
    fills = [
        Fill(column.name, _filling(table, column.name, column.typical), column.has_gaps, guess)
        for column, guess in zip(columns, guesses, strict=True)
    ]
    return FillingRule(inner, fills, SWEEPS if imputer.uses_others else 0)


def _filling(table: Table, name: str, value: float) -> Filling:
    column = table.columns[name]
    return column.levels[int(value)] if isinstance(column, Factor) else float(value)


def _as_predictors(column: Predictor, table: Table) -> list[Sum]:
    x = written(Name(column.name))
    if column.classes is None:
        return [weighted([(1 / column.spread, single(x)), (-column.centre / column.spread, {(): 1.0})])]
    values = [_filling(table, column.name, value) for value in column.classes[1:]]
    return [single(f"{x} == {string(value) if isinstance(value, str) else numeral(value)}") for value in values]


def _guess(imputer: ChainedEquations, j: int, predictors: list[Sum], table: Table) -> Guess:
    from scipy.special import ndtri

    used, regression = imputer.fit_regressions(range(len(imputer.columns)))[j]
    quantiles = None if imputer.uniforms is None else imputer.uniforms[:, j]

    def line(intercept: float, slopes: Floats) -> Sum:
        return weighted([(intercept, {(): 1.0}), *zip(slopes, (predictors[i] for i in used), strict=True)])

    if isinstance(regression, Logistic):
        classes = [_filling(table, imputer.columns[j].name, value) for value in regression.classes]
        return ClassGuess(classes, list(map(line, regression.intercepts, regression.slopes)), quantiles)
    if isinstance(regression, Linear):
        shifts = np.zeros(SWEEPS) if quantiles is None else regression.sigma * ndtri(quantiles)
        return NumberGuess(line(regression.intercept, regression.slopes), shifts)
    assert isinstance(regression, Matching)
    mean = line(regression.line.intercept, regression.line.slopes)
    if quantiles is None:
        return NumberGuess(mean, np.zeros(SWEEPS), (float(regression.donors.min()), float(regression.donors.max())))
    rows = np.arange(len(regression.donors))
    groups = np.array_split(rows, np.clip(len(rows) // _LEAST_DONORS, 1, _MOST_GROUPS))
    centres = np.array([regression.fitted[group].mean() for group in groups])
    values = [np.quantile(regression.donors[group], quantiles) for group in groups]
    return MatchedGuess(mean, centres, np.column_stack(values))
