"""Cox regressions on one predictor, in many strata at once."""

import numpy as np

from rvalid.arrays import Floats, Mask
from rvalid.censoring.events import Events
from rvalid.censoring.partial_likelihood import PartialLikelihood

_MAX_STEPS = 100
_LAST_STEP = 1e-5
"""Newton's method squares its error, so a step this small, as a share of the slope, leaves about ten right digits."""


def cox_slopes(events: Events, x: Floats) -> Floats:
    """Each stratum's own coefficient, or NaN where that is not finite.

    The search starts from 1, which suits a calibration slope. The score falls as the slope rises, so each step
    narrows a bracket, which is halved whenever Newton's step would leave it.
    """
    stratum = events.sets.stratum_of_case
    x = _centred(events, x)
    observed = events.by_stratum((events.weight * x)[events.case])
    is_finite = _is_outranked(events, x) & _is_outranked(events, -x)
    slope = np.ones(events.sets.strata)
    low, high = -np.inf * slope, np.inf * slope
    is_open = is_finite
    for _ in range(_MAX_STEPS):
        if not is_open.any():
            break
        means, information = _moments(events, x, events.weight * np.exp(slope.take(stratum) * x))
        score = observed - means
        is_too_high = np.where(np.isfinite(score), score < 0, slope > 0)
        low, high = np.where(is_too_high, low, slope), np.where(is_too_high, slope, high)
        newton = slope + score / information
        # A side that is still unbounded is searched a stretch at a time, since a flat score sends Newton far away.
        reach = 1 + 2 * np.abs(slope)
        floor, ceiling = np.maximum(low, slope - reach), np.minimum(high, slope + reach)
        is_inside = (floor <= newton) & (newton <= ceiling)
        has_settled = is_inside & (np.abs(newton - slope) <= _LAST_STEP * np.abs(slope) + _LAST_STEP**2)
        slope = np.where(is_open, np.where(is_inside, newton, (floor + ceiling) / 2), slope)
        is_open = is_open & ~has_settled
    return np.where(is_finite & ~is_open, slope, np.nan)


def slope_influence(events: Events, x: Floats, slopes: Floats) -> Floats:
    """The derivative of `cox_slopes` by each case's weight."""
    stratum = events.sets.stratum_of_case
    x = _centred(events, x)
    likelihood = PartialLikelihood(events, slopes[stratum] * x)
    return likelihood.score_residuals(x) / slope_information(events, x, slopes)[stratum]


def slope_information(events: Events, x: Floats, slopes: Floats) -> Floats:
    """1 over each slope's variance, if the model holds."""
    x = _centred(events, x)
    return _moments(events, x, events.weight * np.exp(slopes[events.sets.stratum_of_case] * x))[1]


def _centred(events: Events, x: Floats) -> Floats:
    """Less the mean over its stratum's events."""
    means = events.by_stratum(x[events.case]) / np.maximum(np.diff(events.edges), 1)
    return np.asarray(x - means[events.sets.stratum_of_case])


def _moments(events: Events, x: Floats, weighted_risk: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance of x among the cases at risk, each summed over a stratum's events."""
    total = events.at_risk(weighted_risk)
    weighted_x = weighted_risk * x
    mean = events.at_risk(weighted_x) / total
    variance = events.at_risk(weighted_x * x) / total - mean * mean
    return events.by_stratum(events.mean_weight * mean), events.by_stratum(events.mean_weight * variance)


def _is_outranked(events: Events, x: Floats) -> Mask:
    """For each stratum, whether any event befell a case while another with a larger x was at risk."""
    of_events = x[events.case]
    by_the_next = np.append((of_events[1:] > of_events[:-1]) & (events.stratum[1:] == events.stratum[:-1]), False)
    if (found := events.by_stratum(by_the_next[: len(of_events)]) > 0).all():
        return found
    counted = x if events.weight.all() else np.where(events.weight > 0, x, -np.inf)
    return events.by_stratum(of_events < events.highest_at_risk(counted)) > 0
