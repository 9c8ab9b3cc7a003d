"""Matrix work shared by fits and shortcuts. A model matrix is always held transposed, a row for each column."""

from collections.abc import Iterator

import numpy as np

from rvalid.arrays import Floats, Ints

CACHE = 1 << 16
"""The number of float64 values to work on at a time."""


def blocks(n: int, width: int, least: int = 256) -> Iterator[slice]:
    """Runs of rows, each of which fills the cache at `width` values a row."""
    step = max(least, CACHE // max(width, 1))
    return (slice(start, start + step) for start in range(0, n, step))


def combine(columns: Floats, coefficients: Floats) -> Floats:
    """The sum over the first axis of columns × coefficients.

    A matrix product may round two equal rows differently, which would break ties. This takes the same steps for all.
    """
    total = np.zeros(np.broadcast_shapes(columns.shape[1:], coefficients.shape[1:]))
    for column, coefficient in zip(columns, coefficients, strict=True):
        total += column * coefficient
    return total


def gram(columns: Floats, weights: Floats | None) -> Floats:
    """X'WX."""
    if weights is None:
        return columns @ columns.T
    total = np.zeros((len(columns), len(columns)))
    for rows in blocks(columns.shape[1], len(columns)):
        total += (columns[:, rows] * weights[rows]) @ columns[:, rows].T
    return total


def triangle(columns: Floats, weights: Floats | None) -> Floats:
    """The R of a QR decomposition of the weighted matrix, built a block of rows at a time."""
    upper = np.empty((0, len(columns)))
    for rows in blocks(columns.shape[1], len(columns) // 4, 4 * len(columns) + 1):
        block = columns[:, rows] if weights is None else columns[:, rows] * np.sqrt(weights[rows])
        upper = np.linalg.qr(np.vstack([upper, block.T]), mode="r")
    return upper


def lengths(upper: Floats) -> Floats:
    """The length of each column, safe from overflow."""
    return np.asarray(np.hypot.reduce(upper, axis=0, initial=0))


def independent(upper: Floats, sizes: Floats, tolerance: float) -> tuple[Ints, Floats, Floats]:
    """R's rule for aliasing: in order, drop a column if the earlier ones leave less than `tolerance` of its length.

    Returns the columns kept, their triangle, and the share of each column's length that was left.
    """
    unit = upper / np.where(sizes > 0, sizes, 1)
    left = np.abs(np.diagonal(unit))
    if len(left) == len(sizes) and np.all(left >= tolerance):
        return np.arange(len(sizes)), upper, left
    basis, left, rank = np.zeros((len(upper), len(upper))), np.empty(len(sizes)), 0
    for j, column in enumerate(unit.T):
        rest = column.copy()
        for _ in range(2):
            rest -= (basis[:rank] @ rest) @ basis[:rank]
        left[j] = np.linalg.norm(rest) if rank < len(upper) else 0
        if left[j] >= tolerance:
            basis[rank], rank = rest / left[j], rank + 1
    kept = np.flatnonzero(left >= tolerance)
    return kept, np.linalg.qr(upper[:, kept], mode="r"), left
