"""Duan's smearing estimate (1983, JASA 78): the mean of the back-transformed prediction plus each residual."""

from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.procedures.scales.inverses import Inverse

_NODES = 48
_BLOCK = 1 << 18


class Errors(NamedTuple):
    """A distribution of errors."""

    values: Floats
    shares: Floats


NO_ERRORS = Errors(np.zeros(1), np.ones(1))


def errors_for(inverse: Inverse, residuals: Floats) -> Errors:
    """The residuals, or for a smooth inverse a few values over which its mean is the same, but for rounding."""
    values, counts = np.unique(residuals, return_counts=True)
    errors = Errors(values, counts / counts.sum())
    return _gauss_rule(errors) if inverse.is_smooth and len(values) > 4 * _NODES else errors


def _gauss_rule(errors: Errors) -> Errors:
    """Gaussian quadrature for the distribution, from Lanczos's recurrence (Golub and Welsch 1969, Math Comp 23)."""
    basis = np.empty((_NODES, len(errors.values)))
    basis[0] = np.sqrt(errors.shares)
    for j in range(1, _NODES):
        direction = errors.values * basis[j - 1]
        for _ in range(2):  # The second pass removes the rounding of the first.
            direction -= (basis[:j] @ direction) @ basis[:j]
        basis[j] = direction / np.linalg.norm(direction)
    nodes, vectors = np.linalg.eigh((basis * errors.values) @ basis.T)
    return Errors(nodes, vectors[0] ** 2)


def smeared(inverse: Inverse, predicted: Floats, errors: Errors) -> Floats:
    means = np.empty(len(predicted))
    size = max(1, _BLOCK // len(errors.values))
    for start in range(0, len(predicted), size):
        rows = slice(start, start + size)
        with np.errstate(all="ignore"):
            means[rows] = (inverse.apply(predicted[rows, None] + errors.values) * errors.shares).sum(axis=1)
    return means
