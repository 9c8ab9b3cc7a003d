"""Newton's equations for the coefficients that are in the model, kept factorised as those enter and leave."""

from collections.abc import Callable

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.models.glmnet.problem import Loss

_DAMPINGS = (1e-13, 1e-11, 1e-9, 1e-7, 1e-5, 1e-3)
"""Tried in turn, as shares of the largest second derivative.

A trace of damping turns a singular system into a long step, which ends where some coefficient reaches zero.
"""
_FEW_COLUMNS = 60
"""With fewer, and their second derivatives at hand, a new R is quicker than the calls that would extend it."""
_BLOCK_SIZE = 8
_SPARE_COLUMNS = 32


class ActiveHessian:
    """One fit's Hessian plus its ridge penalty, on the `active` columns, as R'R with R upper triangular.

    Making R afresh takes time in the cube of their number, and adding or removing a column only in its square.
    R is the top left corner of `_room`, so that neither has to copy it. LAPACK reads it there, given whole columns.
    """

    def __init__(self, loss: Loss, fit: int) -> None:
        from scipy.linalg import lapack

        self._lapack = lapack
        self._loss = loss
        self._fit = fit
        self._ridge = 0.0
        self._room: Floats = np.empty((0, 0))
        self._wide_solver: Callable[[Floats], Floats] | None = None
        self.active: Ints = np.empty(0, np.intp)

    def solve(self, target: Floats) -> Floats:
        if self._wide_solver:
            return self._wide_solver(target)
        if len(target) == 0:
            return target
        root, solve = self._room[:, : len(target)], self._lapack.dtrtrs
        half = solve(root, target, trans=1)[0]
        solution: Floats = solve(root, half)[0]
        return solution

    def rebuild(self, active: Ints, ridge: float) -> None:
        self.active = active
        self._ridge = ridge
        self._wide_solver = self._loss.wide_solver(self._fit, active, ridge) if ridge else None
        if not self._wide_solver:
            self._room = self._cholesky(self._loss.second_derivatives(self._fit, active, active), ridge)

    def set_ridge(self, ridge: float) -> None:
        if self._wide_solver:
            self.rebuild(self.active, ridge)
        else:
            root = self._room[: len(self.active), : len(self.active)]
            self._room = self._cholesky(root.T @ root, ridge - self._ridge)
            self._ridge = ridge

    def add(self, entering: Ints) -> None:
        old = len(self.active)
        active = np.concatenate([self.active, entering])
        may_be_wide = self._ridge > 0 and len(active) > self._loss.sizes[self._fit]
        is_cheap = self._loss.hessians is not None and old < _FEW_COLUMNS
        if self._wide_solver or may_be_wide or is_cheap or len(entering) >= old:
            self.rebuild(active, self._ridge)
            return
        border = self._loss.second_derivatives(self._fit, active, entering)
        new = len(active)
        if new > len(self._room):
            root, self._room = self._room[:old, :old], np.zeros((new + _SPARE_COLUMNS,) * 2, order="F")
            self._room[:old, :old] = root
        self._room[:old, old:new] = above = self._lapack.dtrtrs(self._room[:, :old], border[:old], trans=1)[0]
        self._room[old:new, old:new] = self._cholesky(border[old:] - above.T @ above, self._ridge, border.max())
        self.active = active

    def remove(self, places: Ints) -> None:
        """Take out the columns at these places in `active`, which are in order."""
        stays = np.ones(len(self.active), bool)
        stays[places] = False
        if self._wide_solver:
            self.rebuild(self.active[stays], self._ridge)
            return
        # The rows of R that go are folded into the triangle that stays, from the first of them on.
        first = int(places[0])
        later = first + stays[first:].nonzero()[0]
        self.active = self.active[stays]
        if len(later):
            moved = slice(first, len(self.active))
            columns = self._room[:, later]
            self._room[:first, moved] = columns[:first]
            block = min(_BLOCK_SIZE, len(later))
            self._room[moved, moved] = self._lapack.dtpqrt(0, block, columns[later], columns[places])[0]

    def _cholesky(self, matrix: Floats, ridge: float, size: float | None = None) -> Floats:
        """The root of the matrix plus a ridge. `size` is that of the derivatives that it was computed from."""
        if not len(matrix):
            return matrix
        matrix = np.asfortranarray(matrix)
        diagonal = matrix.ravel("F")[:: len(matrix) + 1]
        size = max(max(diagonal.tolist()) + ridge if size is None else size, _DAMPINGS[0])
        for damping in _DAMPINGS:
            diagonal += ridge + damping * size
            ridge = 0  # It is in the diagonal now.
            root, failed = self._lapack.dpotrf(matrix)
            if not failed:
                return np.asarray(root)
        return np.diag(np.full(len(matrix), np.sqrt(size)))
