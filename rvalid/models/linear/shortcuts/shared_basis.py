"""One well-conditioned basis of the model matrix, for all folds to share."""

import itertools
from dataclasses import dataclass

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.formula.design import Coded, Design, Variables, term_columns
from rvalid.numerics.linalg import blocks, grams_by_part, independent, lengths, triangle

_WELL_CONDITIONED = 1e4  # A condition number at which the normal equations still keep twelve digits.
_UNDERFLOW = 1e-200  # A sum of squares whose products would underflow.
_CLEARLY_ALIASED = 1e-13
_CLEARLY_KEPT = 1e-8
"""Between these shares of a column's length, rounding could decide whether a fold keeps it."""
_IN_SPAN = 1e-11  # The relative residual of a column that lies in the span.


class DeclinedError(Exception):
    """The shortcut cannot be exact for any fold. The message says why."""


@dataclass(frozen=True, eq=False)
class SharedBasis:
    """`columns` span the model's columns `kept`, and `transform` turns coefficients on them into the model's.

    `crosses` holds their weighted cross-product in each run of rows between `bounds`. `clearance` is the least share
    of a column's length that the earlier columns leave, as a multiple of the share at which refitting would call it
    aliased.
    """

    columns: Floats
    kept: Ints
    transform: Floats
    bounds: Ints | None
    crosses: Floats
    clearance: float

    @property
    def cross(self) -> Floats:
        """Over all the rows."""
        return np.asarray(self.crosses.sum(axis=0))


def shared_basis(
    columns: Floats, weights: Floats | None, intercept: bool, tolerance: float, bounds: Ints | None = None
) -> SharedBasis:
    """Centre the columns, and orthogonalise them if that is not enough. The work is done in place."""
    size, n = columns.shape
    if not 0 < size < n:
        raise DeclinedError("the model has no columns, or as many as there are rows")
    shifts = np.zeros(size)
    if intercept:
        # Any shift leaves the span alone, so a rough mean will do, and only where it is large.
        some = columns[:, :: n // 1000 + 1]
        far = np.flatnonzero(np.abs(some.mean(axis=1)) > some.std(axis=1) / 4)[1:]
        for j in far:
            shifts[j] = some[j].mean()
            columns[j] -= shifts[j]
    crosses = grams_by_part(columns, weights, bounds)
    cross = crosses.sum(axis=0)
    if not np.isfinite(cross).all() or not cross.any():
        raise DeclinedError("the model matrix is badly scaled")
    transform = np.eye(size)
    transform[0] -= shifts
    sizes = np.sqrt(np.diagonal(cross) + shifts * (2 * cross[0] + shifts * cross[0, 0]))
    if np.diagonal(cross).min() > _UNDERFLOW and _condition(cross) < _WELL_CONDITIONED:
        left = np.diagonal(np.linalg.cholesky(cross)) / sizes
        return SharedBasis(columns, np.arange(size), transform, bounds, crosses, left.min() / tolerance)
    upper = triangle(columns, weights)
    sizes = lengths(upper + np.outer(upper[:, 0], shifts))
    kept, upper, left = independent(upper, sizes, tolerance)
    if (
        len(kept) == 0
        or np.any((left > _CLEARLY_ALIASED) & (left < _CLEARLY_KEPT))
        or np.delete(left, kept).max(initial=0) > _CLEARLY_ALIASED
    ):
        raise DeclinedError("the model matrix is badly conditioned")
    columns = _orthogonalise(columns, kept, upper)
    transform = transform[np.ix_(kept, kept)] @ np.linalg.inv(upper)
    crosses = grams_by_part(columns, weights, bounds)
    return SharedBasis(columns, kept, transform, bounds, crosses, left[kept].min() / tolerance)


def _condition(cross: Floats) -> float:
    """The condition number of a cross-product, once its columns have the same length."""
    scales = np.sqrt(np.diagonal(cross))
    values = np.linalg.eigvalsh(cross / np.outer(scales, scales))
    return float(values[-1] / values[0]) if values[0] > 0 else np.inf


def _orthogonalise(columns: Floats, kept: Ints, upper: Floats) -> Floats:
    """X R⁻¹ by substitution, with the same steps for every row, so that equal rows stay equal."""
    for rows in blocks(columns.shape[1], len(kept), least=64):
        block = columns[kept, rows]
        for j in range(len(kept)):
            block[j] /= upper[j, j]
            block[j + 1 :] -= upper[j, j + 1 :, None] * block[j]
        columns[: len(kept), rows] = block
    return columns[: len(kept)]


def shifting_variables(design: Design) -> set[str]:
    """The variables, such as `poly` and `scale`, that other training rows would only shift and recombine."""
    shifting = set()
    for label, effects in design.effects.items():
        for call, effect in effects.items():
            if effect == "span" or (effect == "affine" and (call != label or label in design.terms.offsets)):
                raise DeclinedError(f"{label} depends on the training rows")
            if effect == "affine":
                shifting.add(label)
    return shifting


def check_margins(
    design: Design,
    variables: Variables,
    order: Ints | None,
    shifting: set[str],
    basis: SharedBasis,
    weights: Floats | None,
) -> None:
    """Shifting a variable adds the rest of its term to the model, which must therefore span that already."""
    margins: dict[Coded, str] = {}
    for term in design.coded:
        inside = [label for label, _ in term if label in shifting]
        for number in range(1, len(inside) + 1):
            for removed in itertools.combinations(inside, number):
                margins[tuple(part for part in term if part[0] not in removed)] = removed[0]
    for margin, label in margins.items():
        if not margin and design.terms.intercept:
            continue
        for values in term_columns(margin, variables) if margin else [np.ones(basis.columns.shape[1])]:
            column = values if order is None else values[order]
            projection = np.linalg.solve(basis.cross, basis.columns @ (column if weights is None else column * weights))
            if np.linalg.norm(column - projection @ basis.columns) > _IN_SPAN * np.linalg.norm(column):
                raise DeclinedError(f"the span of {label} depends on the training rows")
