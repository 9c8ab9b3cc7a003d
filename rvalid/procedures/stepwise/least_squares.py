"""Candidates for a linear model, scored without fitting any of them."""

import math
from collections.abc import Sequence

from rvalid.arrays import Floats
from rvalid.formula.terms import Term, Terms
from rvalid.procedures.stepwise.column_space import ColumnSpace
from rvalid.procedures.stepwise.matrix import RotatedMatrix
from rvalid.procedures.stepwise.search import Trial

_PERFECT = 1e-28
"""A residual sum of squares below this share of the total is rounding."""


class LeastSquaresFit:
    """The residual sum of squares changes by the square of the response's part in the directions lost or gained."""

    def __init__(self, matrix: RotatedMatrix, n: int, k: float, tolerance: float, terms: Terms) -> None:
        self._matrix = matrix
        self._n = n
        self._k = k
        self._tolerance = tolerance
        self._terms = terms
        self._project()
        self.aic = self._criterion(self._rss, len(self._space.basis))

    def _project(self) -> None:
        self._space = ColumnSpace(self._matrix.blocks(self._terms), self._tolerance)
        self._y = self._matrix.response
        self._residuals = self._y - (self._space.basis @ self._y) @ self._space.basis
        self._rss = float(self._residuals @ self._residuals)
        self._least_rss = _PERFECT * float(self._y @ self._y)

    def _criterion(self, rss: float, rank: int) -> float:
        return self._n * math.log(rss / self._n) + self._k * rank if rss > self._least_rss else -math.inf

    def _trial(self, rss: float, more: int) -> Trial:
        return Trial(abs(more), self._criterion(rss, len(self._space.basis) + more) - self.aic)

    def dropping(self, terms: Sequence[Term]) -> list[Trial]:
        losses = [self._space.lost(1 + self._terms.terms.index(term)) for term in terms]
        return [self._trial(self._rss + _square(lost @ self._y), -len(lost)) for lost in losses]

    def adding(self, terms: Sequence[Term]) -> list[Trial]:
        if not terms:
            return []
        blocks = self._matrix.extra_blocks(self._terms, terms)
        if self._matrix.response is not self._y:  # A new coding made the matrix rotate again.
            self._project()
        left = self._residuals
        return [self._trial(_square(left - (gain @ left) @ gain), len(gain)) for gain in self._space.gained(blocks)]


def _square(values: Floats) -> float:
    return float(values @ values)
