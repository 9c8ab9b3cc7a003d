"""Profile likelihood intervals for the slopes of a proportional-odds model."""

from dataclasses import replace

import numpy as np

from rvalid.models.categorical.engine import Solution
from rvalid.models.categorical.newton import maximise
from rvalid.models.categorical.ordinal import ProportionalOdds


def slope_limits(solution: Solution, j: int, cutoff: float) -> tuple[float, float]:
    """Where the root of the rise in deviance reaches the cutoff, on either side, or NaN if it never does."""
    from scipy.linalg import null_space
    from scipy.optimize import brentq

    likelihood = solution.likelihood
    assert isinstance(likelihood, ProportionalOdds)
    # The slope is this combination of the basis's own. The directions at right angles to it stay free.
    combination = solution.back[j, : len(likelihood.columns)]
    column = combination @ likelihood.columns / (combination @ combination)
    others = replace(likelihood, columns=null_space(combination[None]).T @ likelihood.columns)
    estimate = solution.coefficients[j]

    def excess(shift: float) -> float:
        fixed = replace(others, offset=likelihood.offset + (estimate + shift) * column)
        deviance = fixed.deviance(maximise(fixed).parameters) * solution.mean_weight
        return float(np.sqrt(max(deviance - solution.deviance, 0)) - cutoff)

    def limit(step: float) -> float:
        near = 0.0
        for far in step * 1.5 ** np.arange(6):
            if excess(far) > 0:
                return float(estimate + brentq(excess, near, far, xtol=1e-9 * abs(step)))
            near = far
        return np.nan

    # Under separation the standard error is vast, and a step of that size would overflow.
    reach = min(cutoff * np.sqrt(solution.covariance[j, j]), 10 / np.ptp(column) + abs(estimate))
    return limit(-reach), limit(reach)
