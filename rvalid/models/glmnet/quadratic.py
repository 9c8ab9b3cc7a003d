"""The exact minimum of a quadratic with an elastic-net penalty, by an active-set method.

Once the signs of the coefficients are known, the minimum solves a linear system. So guess the signs, step towards that
solution, drop a coefficient when it reaches zero, and add those whose slope beats the penalty (Osborne et al. 2000).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints

_MAX_ROUNDS = 500
_DAMPING = 1e-13


class Penalty(NamedTuple):
    """lasso · ‖β‖₁ + ridge · ‖β‖² / 2."""

    lasso: float
    ridge: float

    def of(self, beta: Floats) -> float:
        return float(self.lasso * np.abs(beta).sum() + self.ridge * (beta @ beta) / 2)

    def excess(self, descent: Floats, beta: Floats) -> Floats:
        """How far each coefficient is from its condition for a minimum, given minus the gradient of the loss."""
        pull = descent - self.ridge * beta
        return np.where(beta == 0, np.abs(pull) - self.lasso, np.abs(pull - self.lasso * np.sign(beta)))


@dataclass(frozen=True, eq=False)
class Gram:
    """Second derivatives, held as a matrix."""

    matrix: Floats

    def times(self, beta: Floats) -> Floats:
        return self.matrix @ beta

    def solve(self, active: Ints, ridge: float, target: Floats) -> Floats:
        return _solve(self.matrix.take(active, 0).take(active, 1), ridge, target)


@dataclass(frozen=True, eq=False)
class Factored:
    """Second derivatives ZZ', held as Z, for many more coefficients than rows of data."""

    root: Floats

    def times(self, beta: Floats) -> Floats:
        return self.root @ (beta @ self.root)

    def solve(self, active: Ints, ridge: float, target: Floats) -> Floats:
        root = self.root[active]
        if len(root) <= root.shape[1] or ridge < 1e-8:
            return _solve(root @ root.T, ridge, target)
        # Woodbury's identity leaves a system with an equation for each row of data.
        return (target - root @ _solve(root.T @ root, ridge, target @ root)) / ridge


Curvature = Gram | Factored


def curvature_of(root: Floats) -> Curvature:
    """The quicker form of ZZ'."""
    return Factored(root) if len(root) > 3 * root.shape[1] else Gram(root @ root.T)


def minimise(curvature: Curvature, descent: Floats, start: Floats, penalty: Penalty, tolerance: float) -> Floats:
    """The minimum of the penalised quadratic whose gradient at `start` is minus `descent`."""
    beta = start.copy()
    slope = descent
    for _ in range(_MAX_ROUNDS):
        unsettled = penalty.excess(slope, beta) > tolerance
        if not unsettled.any():
            break
        signs = np.sign(beta)
        entering: Ints = np.flatnonzero(unsettled & (beta == 0))
        if penalty.ridge == 0 and len(entering):
            entering = _without_twins(entering, np.flatnonzero(unsettled & (beta != 0)), slope)
        signs[entering] = np.sign(slope[entering])
        _descend(curvature, slope - penalty.ridge * beta - penalty.lasso * signs, beta, signs, penalty)
        slope = descent - curvature.times(beta - start)
    return beta


def _without_twins(entering: Ints, present: Ints, slope: Floats) -> Ints:
    """The lasso can share a coefficient between copies of a column in any way. As in R, the first takes it all."""
    together = np.concatenate([present, entering])
    _, first = np.unique(np.abs(slope[together]).astype(np.float32), return_index=True)
    return together[first[first >= len(present)]]


def _descend(curvature: Curvature, pull: Floats, beta: Floats, signs: Floats, penalty: Penalty) -> None:
    """Move `beta` to a minimum at which each coefficient has its sign or is zero."""
    active = np.flatnonzero(signs)
    pull = pull[active]
    while len(active):
        step = curvature.solve(active, penalty.ridge, pull)
        now = beta[active]
        crossing = np.flatnonzero((now + step) * signs[active] < 0)
        if penalty.lasso == 0 or len(crossing) == 0:
            beta[active] = now + step
            return
        shares = -now[crossing] / step[crossing]
        share = shares.min()
        staying = np.ones(len(active), bool)
        staying[crossing[shares == share]] = False
        beta[active] = np.where(staying, now + share * step, 0)
        active = active[staying]
        pull = (1 - share) * pull[staying]


def _solve(matrix: Floats, ridge: float, target: Floats) -> Floats:
    """Solve (matrix + ridge) x = target, overwriting the matrix.

    A trace of damping turns a singular system into a long step, which ends where some coefficient reaches zero.
    """
    from scipy.linalg.lapack import dposv

    diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
    damping = _DAMPING * max(diagonal.max(), _DAMPING)
    diagonal += ridge + damping
    for _ in range(6):
        _, solution, failed = dposv(matrix.T, target, lower=True)
        if not failed:
            return np.asarray(solution)
        damping *= 100
        diagonal += damping
    return np.zeros_like(target)
