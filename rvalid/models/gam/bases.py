"""Sets of functions of one or two covariates, as plain arrays: all that a trained smooth needs to be evaluated."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from rvalid.arrays import Floats

_CELLS_AT_ONCE = 1 << 16


@dataclass(frozen=True, eq=False)
class CubicPieces:
    """Piecewise cubics. `coefficients[p, i, j]` multiplies (x − knots[i])^(3 − p) in function j, up to the next knot.

    Unless the functions are `cyclic`, the first and last pieces are straight lines, which go on without end.
    """

    knots: Floats
    coefficients: Floats
    cyclic: bool = False

    def at(self, points: Floats) -> Floats:
        """A row for each point and a column for each function."""
        from scipy.interpolate import PPoly

        pieces = PPoly.construct_fast(self.coefficients, self.knots, "periodic" if self.cyclic else True)
        return np.asarray(pieces(points[:, 0]))

    def combined(self, mixture: Floats) -> Self:
        """A function for each column of `mixture`, which weighs the present ones."""
        return replace(self, coefficients=self.coefficients @ mixture)


@dataclass(frozen=True, eq=False)
class ThinPlates:
    """Surfaces. `coefficients` has a row for r² log r about each knot, then one each for x, z and 1.

    The knots, and x and z, are measured from `origin`.
    """

    origin: Floats
    knots: Floats
    coefficients: Floats

    def at(self, points: Floats) -> Floats:
        centred = points - self.origin
        radial, plane, constant = np.split(self.coefficients, [-3, -1])
        values: Floats = centred @ plane + constant
        step = _CELLS_AT_ONCE // len(self.knots)
        for start in range(0, len(points), step):
            values[start : start + step] += radial_basis(centred[start : start + step], self.knots) @ radial
        return values

    def combined(self, mixture: Floats) -> Self:
        return replace(self, coefficients=self.coefficients @ mixture)


def radial_basis(points: Floats, knots: Floats) -> Floats:
    """r² log r, for the distance r between each point and each knot."""
    from scipy.spatial.distance import cdist

    squares = cdist(points, knots, "sqeuclidean")
    return np.asarray(squares * np.log(np.maximum(squares, np.finfo(float).tiny)) / 2)


Basis = CubicPieces | ThinPlates


class PenalisedBasis(NamedTuple):
    """The wiggly functions come first, then the straight ones, and last the constant.

    The penalty on the wiggly ones' coefficients b is |root @ b|².
    """

    functions: Basis
    root: Floats
