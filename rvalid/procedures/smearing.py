"""Duan's smearing: the mean of an inverse function over the residuals, or over a few errors that stand for them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.inverses import Inverse
from rvalid.rules.scales import Smearing

_NODES = 48
_BLOCK = 1 << 18
_MOST_WRITTEN = 24
_FULL_PRECISION = 1e-16  # As a share of the residuals' range.
_SAME_MEAN = 1e-12
"""The relative gap within which a few errors may stand for all the residuals."""
_CHECKED = np.linspace(-3, 4, 141)
"""Where that is checked, on a scale on which the training rows' predictions run from 0 to 1."""


class ErrorDistribution(NamedTuple):
    values: Floats
    shares: Floats


NO_ERRORS = ErrorDistribution(np.zeros(1), np.ones(1))


def errors_for(inverse: Inverse, residuals: Floats) -> ErrorDistribution:
    """The residuals, or for a smooth inverse a few values over which its mean is the same, but for rounding."""
    values, counts = np.unique(residuals, return_counts=True)
    errors = ErrorDistribution(values, counts / counts.sum())
    return _gauss_rule(errors, _NODES) if inverse.is_smooth and len(values) > 4 * _NODES else errors


def _gauss_rule(errors: ErrorDistribution, size: int) -> ErrorDistribution:
    """Gaussian quadrature for the distribution, from Lanczos's recurrence (Golub and Welsch 1969, Math Comp 23)."""
    basis = np.empty((size, len(errors.values)))
    basis[0] = np.sqrt(errors.shares)
    for j in range(1, size):
        direction = errors.values * basis[j - 1]
        for _ in range(2):  # The second pass removes the rounding of the first.
            direction -= (basis[:j] @ direction) @ basis[:j]
        basis[j] = direction / np.linalg.norm(direction)
    nodes, vectors = np.linalg.eigh((basis * errors.values) @ basis.T)
    return ErrorDistribution(nodes, vectors[0] ** 2)


def smeared(inverse: Inverse, predicted: Floats, errors: ErrorDistribution) -> Floats:
    means = np.empty(len(predicted))
    size = max(1, _BLOCK // len(errors.values))
    for start in range(0, len(predicted), size):
        rows = slice(start, start + size)
        with np.errstate(all="ignore"):
            means[rows] = (inverse.apply(predicted[rows, None] + errors.values) * errors.shares).sum(axis=1)
    return means


def written_smearing(inverse: Inverse, errors: ErrorDistribution, fitted: Floats) -> Smearing:
    """The fewest errors that give the residuals' mean, about the `fitted` values and as far beyond as can be."""
    if len(errors.values) == 1:
        return Smearing(errors.values, errors.shares)
    grid = np.nanmin(fitted) + _CHECKED * (np.nanmax(fitted) - np.nanmin(fitted) or np.ptp(errors.values))
    is_own = (_CHECKED >= 0) & (grid <= np.nanmax(fitted) + _SAME_MEAN * np.ptp(grid))
    wanted = smeared(inverse, grid, errors)
    allowed = _SAME_MEAN * (np.abs(wanted) + np.abs(wanted[is_own]).max())
    best = None
    for few in _summaries(inverse, errors, grid[is_own][0], wanted[is_own][0]):
        with np.errstate(invalid="ignore"):
            is_off = ~(np.abs(smeared(inverse, grid, few) - wanted) <= allowed)
        if not is_off.any():
            return Smearing(few.values, few.shares)
        if not is_off[is_own].any():
            below, above = np.flatnonzero(is_off & (_CHECKED < 0)), np.flatnonzero(is_off & (_CHECKED > 0))
            limits = grid[below.max(initial=-1) + 1], grid[above.min(initial=len(grid)) - 1]
            best = Smearing(few.values, few.shares, limits)
    if best is None:
        raise RvalidError(
            "Smearing through this inverse needs every residual, so writing it down would publish them. Model the "
            "log or the square root of the response, or use original_scale(..., smearing=False)."
        )
    return best


def _summaries(inverse: Inverse, errors: ErrorDistribution, at: float, mean: float) -> Iterator[ErrorDistribution]:
    """First the one error that gives that mean at that prediction, which for a log does so at any. Then Gauss's
    rules, of too few points to give the residuals away."""
    from scipy.optimize import brentq

    def gap(error: float) -> float:
        return float(inverse.apply(np.array([at + error]))[0] - mean)

    low, high = errors.values.min(), errors.values.max()
    if gap(low) * gap(high) < 0:
        yield ErrorDistribution(np.array([brentq(gap, low, high, xtol=_FULL_PRECISION * (high - low))]), np.ones(1))
    for size in range(2, min(_MOST_WRITTEN, max(2, len(errors.values) // 2)) + 1):
        yield _gauss_rule(errors, size)
