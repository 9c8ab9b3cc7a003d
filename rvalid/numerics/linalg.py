"""Matrix work shared by fits and shortcuts. A model matrix is always held transposed, a row for each column."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError

CACHE = 1 << 16
"""The number of float64 values to work on at a time."""
MANY_COLUMNS = 40
"""With more, BLAS's symmetric product, which computes only half of a cross-product, is quicker than its general one."""
_TRACE_OF_RIDGE = 1e-13
"""Lets Cholesky's method pass an aliased column."""
_SUSPECT = 1e-9
"""A column with no more of its sum of squares unexplained may be aliased."""
_CLEAR_MARGIN = 100
"""A column that is this many times within R's tolerance is aliased however it is rounded."""
LM_TOLERANCE = 1e-7
GLM_TOLERANCE = 1e-11
"""R's lm and glm call a column aliased if the earlier ones leave less than this share of its length."""


def blocks(n: int, width: int, least: int = 256) -> Iterator[slice]:
    """Runs of rows, each of which fills the cache at `width` values a row."""
    step = max(least, CACHE // max(width, 1))
    return (slice(start, start + step) for start in range(0, n, step))


def padded_blocks(columns: Floats, width: int) -> Iterator[tuple[slice, Floats]]:
    """Runs of rows with their columns, the last padded with zeros to the size of the others.

    BLAS rounds a ragged edge differently, and equal rows must stay equal.
    """
    n = columns.shape[1]
    step = 256 * max(1, min(2 * CACHE // width, n + 255) // 256)
    for start in range(0, n, step):
        block = columns[:, start : start + step]
        count = block.shape[1]
        yield slice(start, start + count), block if count == step else np.pad(block, ((0, 0), (0, step - count)))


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
    total = np.zeros((len(columns), len(columns)))
    for rows in blocks(columns.shape[1], 2 * len(columns), least=1024):
        total += cross(columns[:, rows], None if weights is None else weights[rows])
    return total


def parts(bounds: Ints | None) -> list[slice]:
    """The runs of rows between consecutive bounds. Without bounds all the rows are one run."""
    return [slice(None)] if bounds is None else [slice(*ends) for ends in pairwise(bounds)]


def grams_by_part(columns: Floats, weights: Floats | None, bounds: Ints | None) -> Floats:
    """X'WX for each of the `parts`."""
    return np.array([gram(columns[:, rows], None if weights is None else weights[rows]) for rows in parts(bounds)])


def cross(block: Floats, weights: Floats | None) -> Floats:
    """X'WX for one block of rows, or for a stack of blocks."""
    if block.shape[-2] > MANY_COLUMNS and (weights is None or weights.min() >= 0):
        block = block if weights is None else block * np.sqrt(weights[..., None, :])
        return block @ block.swapaxes(-1, -2)
    turned = block.swapaxes(-1, -2)
    if weights is not None:
        return (block * weights[..., None, :]) @ turned
    # Splitting the block selects BLAS's general product.
    return np.concatenate([block[..., :1, :] @ turned, block[..., 1:, :] @ turned], axis=-2)


def triangle(columns: Floats, weights: Floats | None) -> Floats:
    """The R of a QR decomposition of the weighted matrix, built a block of rows at a time."""
    upper: Any = np.empty((0, len(columns)))
    for rows in blocks(columns.shape[1], len(columns) // 4, 4 * len(columns) + 1):
        block = columns[:, rows] if weights is None else columns[:, rows] * np.sqrt(weights[rows])
        upper = np.linalg.qr(np.vstack([upper, block.T]) if len(upper) else block.T, mode="r")
    return np.asarray(upper)


def require_finite(products: Floats) -> Floats:
    if not np.isfinite(products).all():
        raise RvalidError("Products of the predictors are too large to compute. Rescale them.")
    return products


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
    basis = np.zeros((len(upper), len(upper)))
    left = np.empty(len(sizes))
    rank = 0
    for j, column in enumerate(unit.T):
        rest = column.copy()
        for _ in range(2):
            rest -= (basis[:rank] @ rest) @ basis[:rank]
        left[j] = np.linalg.norm(rest) if rank < len(upper) else 0
        if left[j] >= tolerance:
            basis[rank] = rest / left[j]
            rank += 1
    kept = np.flatnonzero(left >= tolerance)
    return kept, np.asarray(np.linalg.qr(upper[:, kept], mode="r")), left


def without_exact_aliases(columns: Floats, weights: Floats, tolerance: float) -> Ints | None:
    """The columns that are not combinations of earlier ones, or None if it takes `independent` to tell.

    The cross-product is far quicker than a QR decomposition, but has half its digits. So it only names the suspects,
    and their residuals decide.
    """
    from scipy.linalg import LinAlgError, cholesky, solve_triangular

    products = gram(columns, weights)
    squares = np.diagonal(products)
    try:
        ridged = cholesky(products + np.diag(np.where(squares > 0, _TRACE_OF_RIDGE * squares, 1)))
        is_kept = (np.diagonal(ridged) ** 2 > _SUSPECT * squares) & (squares > 0)
        kept, suspects = np.flatnonzero(is_kept), np.flatnonzero(~is_kept)
        upper = cholesky(products[np.ix_(kept, kept)])
    except (LinAlgError, ValueError):
        return None
    residuals = columns[suspects]
    relations = np.zeros((len(columns), len(suspects)))
    for _ in range(2):  # The second pass removes the rounding of the first.
        along = solve_triangular(upper, (columns @ (residuals * weights).T)[kept], trans="T")
        relations[kept] = solve_triangular(upper, along * (kept[:, None] < suspects))
        residuals -= relations.T @ columns
    return kept if np.all(residuals**2 @ weights <= (tolerance / _CLEAR_MARGIN) ** 2 * squares[suspects]) else None


class QRDecomposition(NamedTuple):
    """Of `width` columns, those that are `kept` are an orthonormal basis times the triangle `upper`."""

    kept: Ints
    upper: Floats
    width: int

    def basis(self, columns: Floats) -> Floats:
        """The basis on some rows, from all of their columns."""
        from scipy.linalg import solve_triangular

        columns = columns if len(self.kept) == len(columns) else columns[self.kept]
        return solve_triangular(self.upper, columns, trans="T") if len(columns) else columns

    @property
    def back(self) -> Floats:
        """The matrix that turns coefficients of the basis into those of the columns, with 0 for an aliased one."""
        back = np.zeros((self.width, len(self.kept)))
        back[self.kept] = np.linalg.inv(self.upper)
        return back


def orthonormalise(columns: Floats, weights: Floats | None, tolerance: float) -> QRDecomposition:
    """Drop the aliased columns and decompose the rest. On the basis, neither scale nor collinearity harms a solver."""
    upper = require_finite(triangle(columns, weights))
    kept, upper, _ = independent(upper, lengths(upper), tolerance)
    return QRDecomposition(kept, upper, len(columns))
