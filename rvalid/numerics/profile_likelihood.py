"""Confidence limits from a profile likelihood, by bracketing each and then Brent's method."""

from collections.abc import Callable
from functools import cache

import numpy as np

_DISTANCES = 1.5 ** np.arange(6)  # Where a limit is looked for, as multiples of the first guess.
_PRECISION = 1e-9  # Of a limit, as a share of its distance from the estimate.
_STEEPEST = 10  # Brent's method needs finite values, so the root is capped at this multiple of the cutoff.


def profile_limits(
    rise: Callable[[float], float], estimate: float, cutoff: float, guess: float, precision: float = _PRECISION
) -> tuple[float, float]:
    """Where the root of the rise in deviance reaches the cutoff, on either side, or NaN if it never does.

    `rise` gives the least scaled deviance with the parameter held at a value, less that of the fit. `guess` is
    a distance to the limits, such as that of Wald's.
    """
    from scipy.optimize import brentq

    @cache
    def excess(shift: float) -> float:
        root = np.sqrt(max(rise(estimate + shift), 0)) if shift else 0
        return float(min(root, _STEEPEST * cutoff) - cutoff)

    def limit(step: float) -> float:
        near = 0.0
        for far in step * _DISTANCES:
            if excess(far) > 0:
                return float(estimate + brentq(excess, near, far, xtol=precision * min(abs(step), 1 + abs(estimate))))
            near = far
        return np.nan

    return (limit(-guess), limit(guess)) if guess > 0 else (np.nan, np.nan)
