"""The calibration intercept and slope: logistic regressions of the outcome on the predicted logit.

A probability of exactly 0 or 1 has no logit, so those cases are left out, as in rms::val.prob.
"""

import numpy as np

from rvalid.arrays import Floats
from rvalid.metrics.cases import Cases

_MAX_STEPS = 100


def _logits(cases: Cases) -> tuple[Floats, Floats]:
    usable = (cases.predicted > 0) & (cases.predicted < 1)
    chance = np.where(usable, cases.predicted, 0.5)
    return np.log(chance / (1 - chance)), usable.astype(float)


def _extremes(cases: Cases, logit: Floats, usable: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest logit of each class (rows) in each part (columns)."""
    low, high = np.full((2, cases.parts), np.inf), np.full((2, cases.parts), -np.inf)
    where = cases.actual[usable > 0].astype(int), cases.part[usable > 0]
    np.minimum.at(low, where, logit[usable > 0])
    np.maximum.at(high, where, logit[usable > 0])
    return low, high


def intercept(cases: Cases) -> tuple[Floats, Floats]:
    """The intercept with the logit as an offset, and its influence."""
    logit, usable = _logits(cases)
    shift = np.where(np.isfinite(_extremes(cases, logit, usable)[0]).all(axis=0), 0.0, np.nan)
    for _ in range(_MAX_STEPS):
        fitted = 1 / (1 + np.exp(-logit - cases.each(shift)))
        influence = usable * (cases.actual - fitted) / cases.each(cases.total(usable * fitted * (1 - fitted)))
        step = cases.total(influence)
        shift += np.clip(step, -1, 1)
        if not (np.abs(step) > 1e-10).any():
            break
    return np.where(np.abs(step) > 1e-6, np.nan, shift), influence


def slope(cases: Cases) -> tuple[Floats, Floats]:
    """The slope, which is undefined where the predictions separate the classes, and its influence."""
    logit, usable = _logits(cases)
    low, high = _extremes(cases, logit, usable)
    rate = cases.total(usable * cases.actual) / cases.total(usable)
    overlap = (low[0] < high[1]) & (low[1] < high[0])
    level = np.log(rate / (1 - rate))
    tilt = np.where(overlap, 0.0, np.nan)
    for _ in range(_MAX_STEPS):
        fitted = 1 / (1 + np.exp(-cases.each(level) - cases.each(tilt) * logit))
        weight = usable * fitted * (1 - fitted)
        error = usable * (cases.actual - fitted)
        centre = cases.total(weight * logit) / cases.total(weight)
        distance = logit - cases.each(centre)
        influence = error * distance / cases.each(cases.total(weight * distance**2))
        step = cases.total(influence)
        lift = cases.total(error) / cases.total(weight)
        damping = 1 / np.maximum(1, np.abs(lift) / 2)
        level = level + damping * (lift - centre * step)
        tilt = tilt + damping * step
        if not (np.abs(step) + np.abs(lift) > 1e-10 * (1 + np.abs(tilt))).any():
            break
    return np.where(np.abs(step) > 1e-6 * (1 + np.abs(tilt)), np.nan, tilt), influence
