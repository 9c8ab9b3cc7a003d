"""A quasi-Newton search for the least deviance.

θ is left free of bounds: changing the sign of a column of Λ changes nothing, so a variance of zero is a smooth minimum
like any other. SciPy's searches stop once rounding hides the fall in the deviance. This one goes on by the gradient,
so that the result does not depend on the start.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats

_MAX_STEPS = 500
_MAX_HALVINGS = 30
_LONGEST_STEP = 0.7
"""As a share of the largest parameter. A whole share would land on zero, where the gradient always vanishes."""
DIFFERENCE_STEP = 1e-4
"""For derivatives by differences, as a share of a parameter's size."""
FLAT_CURVATURE = 1e-5
"""An eigenvalue of the Hessian that such differences cannot tell from zero."""
_CONVERGED = 1e-14  # The fall in the deviance that one more step would bring.
_NEGLIGIBLE = 1e-6
"""A fall in the deviance that rounding may hide, and that is a thousandth of a standard error."""

Objective = Callable[[Floats], tuple[float, Floats]]
"""The deviance and its gradient. The deviance is infinite where it cannot be computed."""


class Minimum(NamedTuple):
    point: Floats
    converged: bool


def minimise(objective: Objective, start: Floats, hessian_at: Callable[[Floats, Floats], Floats]) -> Minimum:
    """BFGS. `hessian_at(point, gradient)` is asked at the start, and again whenever the updates go wrong."""
    point = start
    value, gradient = objective(point)
    if not np.isfinite(value):
        return Minimum(point, False)
    hessian, least_decrement, stalls = None, np.inf, 0
    for _ in range(_MAX_STEPS):
        is_fresh = hessian is None
        if hessian is None:
            hessian = _positive(hessian_at(point, gradient), _sizes(point))
        step = -np.linalg.solve(hessian, gradient)
        decrement = -float(gradient @ step)
        if 0 <= decrement < _CONVERGED:
            return Minimum(point + step, True)
        stalls = stalls + 1 if least_decrement <= decrement < _NEGLIGIBLE else 0
        least_decrement = min(decrement, least_decrement)
        if stalls > 10:
            return Minimum(point, True)

        found = _line_search(objective, point, value, step, decrement)
        if found is None:
            if is_fresh:
                return Minimum(point, decrement < 1000 * _NEGLIGIBLE)
            hessian = None
            continue
        step, value, new_gradient = found
        hessian = _updated(hessian, step, new_gradient - gradient)
        point, gradient = point + step, new_gradient
    return Minimum(point, least_decrement < _NEGLIGIBLE)


def differences(objective: Objective, point: Floats, gradient: Floats, count: int) -> Floats:
    """The first `count` rows of the Hessian, by forward differences of the gradient."""
    steps = np.diag(DIFFERENCE_STEP * _sizes(point))[:count]
    return np.array([(objective(point + step)[1] - gradient) / step.sum() for step in steps])


def central_differences(objective: Objective, point: Floats, steps: Floats) -> Floats:
    """The whole Hessian, at twice the cost and to many more digits."""
    rows = [(objective(point + step)[1] - objective(point - step)[1]) / (2 * step.sum()) for step in np.diag(steps)]
    return np.asarray((rows + np.transpose(rows)) / 2)


def _sizes(point: Floats) -> Floats:
    return np.maximum(np.abs(point), 0.1)


def _positive(hessian: Floats, sizes: Floats) -> Floats:
    """The Hessian with its curvatures made positive, so that a step leads away from a saddle."""
    scales = np.outer(sizes, sizes)
    values, vectors = np.linalg.eigh(np.nan_to_num(hessian + hessian.T) / 2 * scales)
    return np.asarray((vectors * np.maximum(np.abs(values), FLAT_CURVATURE / 10)) @ vectors.T / scales)


def _line_search(
    objective: Objective, point: Floats, value: float, step: Floats, decrement: float
) -> tuple[Floats, float, Floats] | None:
    """Halve a step until the deviance falls. Returns the step, with the deviance and the gradient at its end."""
    if not decrement > 0:
        return None
    share = min(1.0, _LONGEST_STEP * max(np.abs(point).max(), 1) / np.abs(step).max())
    slack = _NEGLIGIBLE if decrement < _NEGLIGIBLE else 0
    for _ in range(_MAX_HALVINGS):
        trial, gradient = objective(point + share * step)
        if trial <= value - 0.01 * share * decrement + slack:
            return share * step, trial, gradient
        share /= 2
    return None


def _updated(hessian: Floats, step: Floats, change: Floats) -> Floats | None:
    """The BFGS update, or None if the curvature along the step was far from what the Hessian said."""
    expected = hessian @ step
    found, foreseen = step @ change, step @ expected
    if not 0.1 < found / foreseen < 10:
        return None
    return np.asarray(hessian + np.outer(change, change) / found - np.outer(expected, expected) / foreseen)
