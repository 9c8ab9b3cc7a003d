"""Cox regressions on one predictor, in many parts at once."""

import numpy as np

from rvalid.arrays import Floats, Mask
from rvalid.censoring.partial_likelihood import Events, PartialLikelihood
from rvalid.censoring.risk_sets import group_sums

_MAX_STEPS = 60


def cox_slopes(events: Events, x: Floats) -> tuple[Floats, Floats]:
    """Each stratum's own coefficient, NaN where it is not finite, and its derivative by each case's weight."""
    sets = events.sets
    part = sets.stratum[sets.of_case]

    def total(by_case: Floats) -> Floats:
        return group_sums(events.weight * by_case, part, sets.strata)

    def information(likelihood: PartialLikelihood) -> Floats:
        return total(likelihood.expected * x**2) - events.by_stratum(events.mean_weight * likelihood.means(x) ** 2)

    is_finite = _is_outranked(events, x) & _is_outranked(events, -x)
    x = x - (total(x) / total(np.ones(len(x))))[part]
    slope = np.zeros(sets.strata)
    step = np.zeros(sets.strata)
    best = np.full(sets.strata, -np.inf)
    for _ in range(_MAX_STEPS):
        likelihood = PartialLikelihood(events, (slope + step)[part] * x)
        is_better = np.isfinite(likelihood.log_lik) & (likelihood.log_lik >= best - 1e-10 * np.abs(best))
        best = np.where(is_better, likelihood.log_lik, best)
        slope = np.where(is_better, slope + step, slope)
        newton = total(x * likelihood.martingale_residuals) / information(likelihood)
        step = np.where(is_finite, np.where(is_better, newton, step / 2), 0)
        has_converged = np.abs(step) <= 1e-9 * (1 + np.abs(slope))
        if has_converged.all():
            break
    influence = likelihood.score_residuals(x) / information(likelihood)[part]
    return np.where(is_finite & has_converged, slope, np.nan), influence


def _is_outranked(events: Events, x: Floats) -> Mask:
    """For each stratum, whether any event befell a case while another with a larger x was at risk."""
    sets = events.sets
    part = sets.stratum[sets.of_case]
    # Each stratum's ranks lie above those of the next, so one running maximum serves them all.
    rank = np.unique(x, return_inverse=True)[1] - part * len(x)
    highest = np.full(len(sets), np.iinfo(np.int64).min)
    np.maximum.at(highest, sets.of_case[events.weight > 0], rank[events.weight > 0])
    highest = np.maximum.accumulate(highest[::-1])[::-1]
    return np.bincount(part[events.happened & (rank < highest[sets.of_case])], minlength=sets.strata) > 0
