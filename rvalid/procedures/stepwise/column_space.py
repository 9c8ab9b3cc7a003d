"""The space that some columns span, and the directions that it loses or gains with a term."""

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from rvalid.arrays import Floats
from rvalid.numerics.linalg import independent, lengths, triangle


class ColumnSpace:
    """`basis` is orthonormal. Like every model matrix it is held transposed, and so are the directions.

    A search makes many small triangular solutions, so they go straight to BLAS and LAPACK.
    """

    def __init__(self, blocks: Sequence[Floats], tolerance: float) -> None:
        from scipy.linalg.blas import dtrsm

        self.columns = np.concatenate(blocks)
        self._ends = [0, *accumulate(map(len, blocks))]
        self._tolerance = tolerance
        self.basis = self.columns
        if len(self.columns):
            upper = triangle(self.columns, None)
            kept, self._upper, _ = independent(upper, lengths(upper), tolerance)
            self.basis = dtrsm(1, self._upper, self.columns[kept].T, side=1).T

    @cached_property
    def _duals(self) -> Floats:
        """For each column of a matrix of full rank, the direction that is orthogonal to all the other columns."""
        from scipy.linalg.lapack import dtrtri

        inverse = dtrtri(self._upper)[0]
        return np.asarray(inverse / lengths(inverse.T)[:, None] @ self.basis)

    def lost(self, block: int) -> Floats:
        """An orthonormal basis of what only that block reaches."""
        own = slice(self._ends[block], self._ends[block + 1])
        if own.start == own.stop:
            return self.basis[:0]
        if len(self.basis) == len(self.columns):
            return _orthonormal(self._duals[own])
        others = self.basis @ np.delete(self.columns, own, axis=0).T
        kept = independent(triangle(others.T, None), lengths(others), self._tolerance)[0]
        whole = np.linalg.qr(others[:, kept], mode="complete")[0]
        return np.asarray(whole[:, len(kept) :].T @ self.basis)

    def gained(self, blocks: Sequence[Floats]) -> list[Floats]:
        """For each of some other blocks, an orthonormal basis of what it would add."""
        rest = np.concatenate(blocks)
        sizes = np.linalg.norm(rest, axis=1)
        for _ in range(2):  # The second pass removes the rounding of the first.
            rest -= (rest @ self.basis.T) @ self.basis
        left = np.linalg.norm(rest, axis=1)
        large = left > self._tolerance * sizes
        gains = []
        start = 0
        for block in blocks:
            own = start + np.flatnonzero(large[start : start + len(block)])
            if len(own) > 1:
                own = own[independent(triangle(rest[own], None), sizes[own], self._tolerance)[0]]
            gains.append(_orthonormal(rest[own] / left[own, None]))
            start += len(block)
        return gains


def _orthonormal(directions: Floats) -> Floats:
    """From independent directions of length 1."""
    return directions if len(directions) < 2 else np.asarray(np.linalg.qr(directions.T)[0].T)
