"""Confidence limits for a fixed effect, from the profile of the likelihood over everything else."""

from functools import cache

import numpy as np

from rvalid.models.mixed.estimates import Estimates, estimate

_REACHES = 1.1 * 1.5 ** np.arange(6)
"""How far out a limit is looked for, as multiples of Wald's distance."""


def by_maximum_likelihood(estimates: Estimates) -> Estimates:
    """REML criteria cannot be compared across fixed effects, so lme4 profiles the likelihood itself."""
    inputs = estimates.inputs
    return estimate(inputs._replace(reml=False), estimates.as_start()) if inputs.reml else estimates


def profile_limits(best: Estimates, j: int, cutoff: float) -> list[float]:
    """Where the root of the rise in deviance reaches the cutoff, or NaN if it never does."""
    from scipy.optimize import brentq

    inputs, kept = best.inputs, best.fixed.kept
    if j not in kept:
        return [np.nan, np.nan]
    others = inputs._replace(columns=inputs.columns[kept[kept != j]])

    @cache
    def excess(shift: float) -> float:
        if shift == 0:
            return -cutoff
        offset = inputs.offset + (best.beta[j] + shift) * inputs.columns[j]
        held = estimate(others._replace(offset=offset), best.as_start())
        return float(np.sqrt(max(held.criterion - best.criterion, 0)) - cutoff)

    def limit(step: float) -> float:
        near = 0.0
        for far in step * _REACHES:
            if excess(far) > 0:
                return float(best.beta[j] + brentq(excess, near, far, xtol=1e-5 * abs(step)))
            near = far
        return np.nan

    reach = cutoff * np.sqrt(best.covariance.diagonal()[kept == j].item())
    return [limit(-reach), limit(reach)]
