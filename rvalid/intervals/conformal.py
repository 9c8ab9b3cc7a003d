"""Conformal prediction intervals from held-out residuals: CV+ (Barber et al. 2021, Ann. Statist. 49, 486–507).

Each scored row offers two bounds for a new one: its own fold's prediction, less and plus its absolute residual. The
interval runs between quantiles of those offers. With a fold for each row it is the jackknife+, and with one fold it is
split conformal. Where rows come in groups, each group has one vote, shared among its rows (Lee, Barber and Willett
2023, arXiv:2306.06342).
"""

import math
from collections.abc import Callable

import numpy as np

from rvalid.arrays import Floats, Ints

_AT_ONCE = 250_000
"""Offers that are held at one time: few enough to stay in the cache."""
_HALVINGS = 64
_ROUNDING = 1e-9


def fewest_units(level: float) -> int:
    """The rows or groups that an interval at this level needs."""
    return math.ceil(level / (1 - level) - _ROUNDING)


def jackknife_plus(centres: Callable[[slice], Floats], count: int, residuals: Floats, level: float) -> Floats:
    """The lower and upper bounds of `count` new rows. `centres` gives some of them, a column for each scored row."""
    n = len(residuals)
    rank = math.ceil(level * (n + 1) - _ROUNDING)
    bounds = np.empty((2, count))
    step = max(1, _AT_ONCE // n)
    for start in range(0, count, step):
        some = slice(start, start + step)
        predicted = centres(some)
        bounds[0, some] = np.partition(predicted - residuals, n - rank, axis=1)[:, n - rank]
        bounds[1, some] = np.partition(predicted + residuals, rank - 1, axis=1)[:, rank - 1]
        bounds[:, some][:, np.isnan(predicted).any(axis=1)] = np.nan
    return bounds


def cv_plus(centres: Floats, residuals: Floats, fold: Ints, votes: Floats, level: float) -> Floats:
    """The same from `centres` with a row for each fold. The `votes` of the scored rows add up to 1 in each unit."""
    needed = level * (round(votes.sum()) + 1) - _ROUNDING
    order = np.lexsort((residuals, fold))
    ends = np.searchsorted(fold[order], np.arange(1, len(centres)))
    by_fold = [(residuals[rows], np.append(0, np.cumsum(votes[rows]))) for rows in np.split(order, ends)]
    return np.array([-_least_bound(-centres, by_fold, needed), _least_bound(centres, by_fold, needed)])


def _least_bound(centres: Floats, by_fold: list[tuple[Floats, Floats]], needed: float) -> Floats:
    """By bisection, the least value that offers with the `needed` votes do not pass."""
    largest = max(residuals.max(initial=0) for residuals, _ in by_fold)
    low, high = centres.min(axis=0), centres.max(axis=0) + 2 * largest
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        votes = sum(
            so_far[np.searchsorted(residuals, middle - centre, side="right")]
            for centre, (residuals, so_far) in zip(centres, by_fold, strict=True)
        )
        low, high = np.where(votes >= needed, low, middle), np.where(votes >= needed, middle, high)
    return np.asarray(high)
