"""The exact minimum of a loss with an elastic-net penalty, by Newton's method on an active set.

Once the signs of the coefficients are known, Newton's step solves a linear system. So guess the signs, step towards
that solution, drop a coefficient when it reaches zero, and add those whose gradient beats the penalty (Osborne et al.
2000). Second derivatives cost far more than first ones, so they are kept for as long as they give quick progress.
"""

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.models.glmnet.hessian import ActiveHessian
from rvalid.models.glmnet.problem import Loss, Point

_MAX_STEPS = 500
_USUAL_STEPS = 6
_MAX_HALVINGS = 40
_SLOW_PER_COLUMN = 2e-4
_SLOWEST = 0.2
"""Second derivatives are renewed when a step leaves this share of the gradient. With more columns they cost more."""
_NEAR_PENALTY = 0.92
"""A column with this share of the gradient that it needs may enter at the next penalty (Tibshirani et al. 2012)."""
_SAFE_MOVE = 0.5
"""A step that moves no linear predictor this far is taken without computing the deviance."""
_ROUNDING_OF_SUM = 1e-15
"""The error of a linear predictor, as a share of the sizes of its terms."""
_ROUNDING = 1e-12
"""A step may raise the objective by this share, which is rounding."""


class NewtonSolver:
    """Moves a batch of fits from one penalty to the next, starting at the null model.

    The penalty is lasso · ‖β‖₁ + ridge · ‖β‖² / 2. Each fit's gradient is brought within `precision` of zero,
    relative to the spread of the null model's residuals.
    """

    def __init__(self, loss: Loss, alpha: float, precision: float) -> None:
        self.loss = loss
        self.point = loss.null
        self._alpha = alpha
        self._tolerance = precision * loss.residual_spread
        self._hessians = [ActiveHessian(loss, fit) for fit in range(len(loss.sizes))]
        self._is_active: Mask = np.zeros(self.point.beta.shape, bool)
        self._last_descent = self.point.descent
        self._lasso: Floats = np.zeros((len(loss.sizes), 1))
        self._ridge: Floats = np.zeros((len(loss.sizes), 1))

    def move_to(self, penalties: Floats, moving: Mask) -> Mask:
        """Fit each of those that are `moving` at its penalty, and say which of them converged."""
        self._set_penalties(penalties, moving)
        converged = self._iterate(moving)
        while self._admit_columns(converged):
            converged = self._iterate(converged)
        return converged

    def _admit_columns(self, fits: Mask) -> bool:
        """Check the columns outside the working set, and say whether any of them belongs in one of these fits."""
        old = self.point.beta.shape[1]
        point = self.loss.admit(self.point, np.where(fits[:, None], _NEAR_PENALTY * self._lasso, np.inf))
        if point is None:
            return False
        self.point = point
        descent = point.descent[:, old:]
        self._is_active = np.hstack([self._is_active, np.zeros(descent.shape, bool)])
        self._last_descent = np.hstack([self._last_descent, descent])
        return bool((np.abs(descent) > self._lasso)[fits].any())

    def _iterate(self, moving: Mask) -> Mask:
        """Newton's steps on the working set."""
        # Of the columns that beat the new penalty now, many will not once the others have moved.
        may_enter: Mask | bool = np.abs(2 * self.point.descent - self._last_descent) > self._lasso
        self._last_descent = self.point.descent
        slow = min(self._is_active.sum() / len(moving) * _SLOW_PER_COLUMN, _SLOWEST)
        hoped_for = np.full(len(moving), np.inf)
        tolerance = self._tolerance
        for steps in range(_MAX_STEPS):
            if steps >= _USUAL_STEPS:
                tolerance = self._tolerance + self._rounding_of_gradient()
            is_zero = self.point.beta == 0
            signs, pull = self._signs_and_pull(is_zero)
            # At the minimum nothing pulls on a coefficient, unless that is zero and is pulled back to there.
            outwards = pull * signs
            excess = np.maximum(outwards, -outwards * ~is_zero)
            distance = np.maximum(excess.max(axis=1, initial=0), np.abs(self.point.intercept_descent))
            unsettled = moving & ~(distance <= tolerance)
            if not unsettled.any():
                break
            if not self.loss.is_quadratic and self._refresh(unsettled & (distance > hoped_for)):
                signs, pull = self._signs_and_pull(is_zero)
            hoped_for = slow * distance
            is_off = excess > tolerance[:, None]
            self._activate((~is_zero | is_off & may_enter) & unsettled[:, None], is_off)
            may_enter = True
            moving = moving & self._take(self._step(unsettled, signs, pull), unsettled)
        return np.asarray(moving & ~unsettled)

    def _rounding_of_gradient(self) -> Floats:
        """What no step can remove. It matters where large terms cancel, as raw powers do."""
        terms = np.abs(self.point.intercept) + np.abs(self.point.beta).sum(axis=1)
        information = 1 if self.loss.is_quadratic else self.loss.residual_spread**2
        return np.asarray(_ROUNDING_OF_SUM * terms * information)

    def _set_penalties(self, penalties: Floats, moving: Mask) -> None:
        """R standardises a gaussian response too, which divides the ridge part by its spread."""
        self._lasso = (self._alpha * penalties)[:, None]
        if self._alpha < 1:
            unit = self.loss.residual_spread if self.loss.is_quadratic else 1
            self._ridge = ((1 - self._alpha) * penalties / unit)[:, None]
            for fit in moving.nonzero()[0]:
                self._hessians[fit].set_ridge(self._ridge[fit, 0])

    def _signs_and_pull(self, is_zero: Mask) -> tuple[Floats, Floats]:
        """The sign that each coefficient has or would enter with, and minus the penalised gradient on that side."""
        beta = self.point.beta
        descent = self.loss.profiled_descent(self.point)
        signs = 1 - 2.0 * (beta + is_zero * descent < 0)
        pull = descent - self._lasso * signs
        return signs, pull - self._ridge * beta if self._alpha < 1 else pull

    def _refresh(self, is_slow: Mask) -> bool:
        fits = is_slow.nonzero()[0]
        if len(fits):
            self.loss.refresh(fits, self.point)
            for fit in fits.tolist():
                self._hessians[fit].rebuild(self._hessians[fit].active, self._ridge[fit, 0])
        return len(fits) > 0

    def _activate(self, wanted: Mask, is_off: Mask) -> None:
        missing = wanted & ~self._is_active
        fits = np.flatnonzero(missing.any(axis=1)).tolist()
        if not fits:
            return
        # Copies of a column have the same gradient, to well within single precision.
        sizes = np.abs(self.point.descent).astype(np.float32)
        present = self._is_active & is_off
        for fit in fits:
            entering = missing[fit].nonzero()[0]
            if self._ridge[fit, 0] == 0:
                entering = _without_twins(entering, sizes[fit], present[fit])
            if len(entering):
                self._hessians[fit].add(entering)
                self._is_active[fit][entering] = True

    def _step(self, unsettled: Mask, signs: Floats, pull: Floats) -> Floats:
        """To the minimum of the quadratic approximation at which each coefficient has its sign or is zero."""
        step = np.zeros(pull.shape)
        for fit in unsettled.nonzero()[0].tolist():
            hessian = self._hessians[fit]
            step[fit][hessian.active] = hessian.solve(pull[fit][hessian.active])
        crosses = ((self.point.beta + step) * signs < 0).any(axis=1) & (self._lasso[:, 0] > 0)
        for fit in crosses.nonzero()[0].tolist():
            step[fit] = self._stop_at_zeros(fit, step[fit], signs[fit], pull[fit]) - self.point.beta[fit]
        return step

    def _stop_at_zeros(self, fit: int, step: Floats, signs: Floats, pull: Floats) -> Floats:
        """Follow one fit's step until a coefficient reaches zero, drop that, and go on with the others."""
        hessian = self._hessians[fit]
        # Measured in the direction of its sign, no coefficient may go below zero.
        sizes: Floats = self.point.beta[fit] * signs
        step = step[hessian.active]
        while True:
            active = hessian.active
            now = sizes[active]
            step *= signs[active]
            crossing = (now + step < 0).nonzero()[0]
            if len(crossing) == 0:
                sizes[active] = now + step
                return np.asarray(sizes * signs)
            shares = -now[crossing] / step[crossing]
            share = max(min(shares.tolist()), 0)
            leaving = crossing[shares <= share]
            now += share * step
            now[leaving] = 0
            sizes[active] = now
            self._is_active[fit][active[leaving]] = False
            hessian.remove(leaving)
            pull = (1 - share) * pull
            step = hessian.solve(pull[hessian.active])

    def _take(self, step: Floats, unsettled: Mask) -> Mask | bool:
        """Halve a long step until it does no harm, and say for which fits that could be done."""
        start = self.point
        shift = self.loss.intercept_step(start, step) * unsettled
        self.point = self.loss.at(start.beta + step, start.intercept + shift)
        if self.loss.is_quadratic or np.abs(self.point.eta - start.eta).max() < _SAFE_MOVE:
            return True
        highest = self._objective(start) * (1 + _ROUNDING)
        shares = np.ones(len(step))
        for halvings in range(1, _MAX_HALVINGS + 1):
            is_worse = unsettled & ~(self._objective(self.point) <= highest)
            if not is_worse.any():
                break
            shares[is_worse] = 0.5**halvings if halvings < _MAX_HALVINGS else 0
            self.point = self.loss.at(start.beta + shares[:, None] * step, start.intercept + shares * shift)
        return shares > 0

    def _objective(self, point: Point) -> Floats:
        penalty = self._lasso * np.abs(point.beta) + self._ridge * point.beta**2 / 2
        return np.asarray(self.loss.deviance(point) / 2 + penalty.sum(axis=1))


def _without_twins(entering: Ints, sizes: Floats, present: Mask) -> Ints:
    """The lasso can share a coefficient between copies of a column in any way. As in R, the first takes it all."""
    new = sizes[entering].tolist()
    unseen = set(new).difference(sizes[present].tolist())
    if len(unseen) == len(new):
        return entering
    return entering[sorted(map(new.index, unseen))]
