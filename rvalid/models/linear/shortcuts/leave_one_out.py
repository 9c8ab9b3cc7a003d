"""Leaving out each row in turn."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.models.linear.shortcuts.batched_newton import batches, solve_batch
from rvalid.models.linear.shortcuts.full_fit import FullFit
from rvalid.models.linear.shortcuts.taylor_series import TaylorSeries, has_series
from rvalid.numerics.linalg import combine, padded_blocks
from rvalid.splits.folds import Splits

TOLERANCE = 2e-8
"""The largest error that the series may leave in a linear predictor."""
_REFINED_AT_ONCE = 128


def leaves_one_out(splits: Splits) -> bool:
    """Whether fold i leaves out row i alone."""
    return (
        splits.complementary
        and len(splits) == len(splits.test) == splits.n
        and bool(np.all(splits.test[1:] > splits.test[:-1]))
    )


def by_leverage(full: FullFit) -> tuple[Floats, Floats, Mask]:
    """Least squares without each row, whose residual then grows by 1 / (1 − its leverage).

    Returns the held-out predictions, the fitted values, and which rows' leverage is safely below 1.
    """
    problem, n = full.problem, len(full.problem.y)
    maps = np.vstack([full.whitener, full.beta])
    predicted, fitted, is_safe = np.empty(n), np.empty(n), np.empty(n, bool)
    for rows, block in padded_blocks(problem.columns, len(maps)):
        y = problem.y[rows]
        mapped = (maps @ block)[:, : len(y)]
        one_less_hat = 1 - np.einsum("ji,ji->i", mapped[:-1], mapped[:-1]) * problem.weights[rows]
        fitted[rows] = mapped[-1] + problem.offset[rows]
        predicted[rows] = y - (y - fitted[rows]) / one_less_hat
        is_safe[rows] = one_less_hat > 1 / full.most_inflation
    return predicted, fitted, is_safe


def by_likelihood(full: FullFit, splits: Splits, rows: Ints, tick: Callable[[int], Any]) -> tuple[Floats, Mask]:
    """A glm without each of the rows: every row's held-out prediction, and which are exact."""
    family = full.problem.family
    exact = np.zeros(splits.n, bool)
    if not has_series(family, len(full.beta), splits.n):
        predicted = np.full(splits.n, np.nan)
        predicted[rows], exact[rows] = _by_newton(full, splits, rows, tick)
        return predicted, exact
    eta, error = _by_series(full)
    predicted = family.curve.inverse(eta)
    exact[rows] = error[rows] <= TOLERANCE
    error = np.where(exact, error * family.variance(predicted), 0)
    tick(int(exact.sum()))
    rough = rows[~exact[rows]]
    predicted[rough], exact[rough] = _by_newton(full, splits, rough, tick)
    tied = np.flatnonzero(_may_tie(predicted, error) & (error > 0))
    predicted[tied], exact[tied] = _by_newton(full, splits, tied, lambda _: None)
    return predicted, exact


def _by_series(full: FullFit) -> tuple[Floats, Floats]:
    """Every row's held-out linear predictor, and a bound on its error."""
    series = TaylorSeries(full)
    expansion = series.expand()
    rough = np.flatnonzero(np.isfinite(expansion.error) & (expansion.error > TOLERANCE))
    firsts, copy_of = _distinct(full, rough)
    for start in range(0, len(firsts), _REFINED_AT_ONCE):
        series.refine(expansion, firsts[start : start + _REFINED_AT_ONCE])
    expansion.eta[rough] = expansion.eta[firsts[copy_of]]
    expansion.error[rough] = expansion.error[firsts[copy_of]]
    return expansion.eta, expansion.error


def _by_newton(full: FullFit, splits: Splits, rows: Ints, tick: Callable[[int], Any]) -> tuple[Floats, Mask]:
    """The rows' held-out predictions to the last digits, and which of them converged."""
    problem = full.problem
    firsts, copy_of = _distinct(full, rows)
    eta = np.empty(len(firsts))
    converged = np.empty(len(firsts), bool)
    for batch in batches(full, splits, np.arange(len(firsts))):
        some = firsts[batch]
        betas, converged[batch] = solve_batch(full, splits, some)
        eta[batch] = combine(problem.columns[:, some], betas.T) + problem.offset[some]
        tick(int(converged[batch].sum()))
    tick(int(converged[copy_of].sum() - converged.sum()))
    return problem.family.curve.inverse(eta)[copy_of], converged[copy_of]


def _may_tie(predicted: Floats, error: Floats) -> Mask:
    """Which predictions are within their error of a different one, or of a round threshold.

    Two cells with the same rate must tie, and a rate of a half must reach 0.5, so these need every digit.
    """
    doubtful = np.abs(predicted - np.round(predicted, 3)) < error
    ordered = np.sort(predicted)
    gaps = np.diff(ordered)
    close = np.flatnonzero((gaps > 0) & (gaps < 2 * error.max()))
    suspects = np.flatnonzero(np.isin(predicted, ordered[np.append(close, close + 1)]))
    values, group = np.unique(predicted[suspects], return_inverse=True)
    errors = np.zeros(len(values))
    np.maximum.at(errors, group, error[suspects])
    overlap = np.diff(values) < errors[1:] + errors[:-1]
    doubtful[suspects] |= (np.append(overlap, False) | np.append(False, overlap))[group]
    return np.asarray(doubtful)


def _distinct(full: FullFit, rows: Ints) -> tuple[Ints, Ints]:
    """The first of each set of identical rows, and for each row the number of its set."""
    problem = full.problem
    keys = np.column_stack([problem.columns[:, rows].T, problem.y[rows], problem.weights[rows], problem.offset[rows]])
    whole_rows = np.ascontiguousarray(keys).view(f"V{keys.shape[1] * keys.itemsize}").reshape(-1)
    _, firsts, copy_of = np.unique(whole_rows, return_index=True, return_inverse=True)
    return rows[firsts], copy_of
