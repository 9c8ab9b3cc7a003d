"""The calibration intercept and slope: logistic regressions of the outcome on the predicted logit.

A probability of exactly 0 or 1 has no logit. Where it was right, the case adds nothing to the likelihood. Where it was
wrong, no intercept or slope can mend it, and both are undefined.
"""

import numpy as np

from rvalid.arrays import Floats, Mask
from rvalid.metrics.cases import Cases
from rvalid.text import counted

_MAX_STEPS = 100
_QUICK_STEPS = 6
_ROUNDING = 1e-10
_LAST_STEP = 1e-8
"""Newton's method squares its error, so after a step this small only rounding is left."""
_UNSETTLED = 1e-6
"""A final step larger than this means that there is no finite estimate."""


def _logits(cases: Cases) -> tuple[Floats, Floats]:
    usable = (cases.predicted > 0) & (cases.predicted < 1)
    chance = np.where(usable, cases.predicted, 0.5)
    return np.log(chance / (1 - chance)), usable.astype(float)


def _certain_and_wrong(cases: Cases) -> Floats:
    return np.asarray(cases.predicted == 1 - cases.actual, float)


def _is_possible(cases: Cases) -> Mask:
    """For each part, whether no outcome in it had a probability of 0."""
    return np.asarray(cases.total(cases.once(_certain_and_wrong)) == 0)


def caution(cases: Cases) -> str:
    wrong = int(cases.once(_certain_and_wrong).sum())
    if not wrong:
        return ""
    return (
        f"The calibration intercept and slope are undefined, because {counted(wrong, 'prediction')} gave the actual "
        "class a probability of 0. Judge the calibration by 'ici' or by plot_calibration."
    )


def _extremes(cases: Cases, logit: Floats, usable: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest logit of each class (rows) in each part (columns)."""
    # Cases that are not usable fall into a third row.
    cell = np.where(usable, cases.actual, 2).astype(np.intp) * cases.parts + cases.part
    low = np.full(3 * cases.parts, np.inf)
    high = np.full(3 * cases.parts, -np.inf)
    np.minimum.at(low, cell, logit)
    np.maximum.at(high, cell, logit)
    return low.reshape(3, -1)[:2], high.reshape(3, -1)[:2]


def intercept(cases: Cases) -> tuple[Floats, Floats]:
    """The intercept with the logit as an offset, and its influence."""
    logit, usable = _logits(cases)
    shift = np.where(np.isfinite(_extremes(cases, logit, usable)[0]).all(axis=0) & _is_possible(cases), 0.0, np.nan)
    return _shift(cases, logit, usable, shift)


def _shift(cases: Cases, logit: Floats, usable: Floats, shift: Floats) -> tuple[Floats, Floats]:
    for _ in range(_MAX_STEPS):
        fitted = 1 / (1 + np.exp(-logit - cases.each(shift)))
        influence = usable * (cases.actual - fitted) / cases.each(cases.total(usable * fitted * (1 - fitted)))
        step = cases.total(influence)
        shift += np.clip(step, -1, 1)
        if not (np.abs(step) > _ROUNDING).any():
            break
    return np.where(np.abs(step) > _UNSETTLED, np.nan, shift), influence


def slope(cases: Cases) -> tuple[Floats, Floats]:
    """The slope, which is undefined where the predictions separate the classes, and its influence."""
    logit, usable = _logits(cases)
    low, high = _extremes(cases, logit, usable)
    overlap = (low[0] < high[1]) & (low[1] < high[0]) & _is_possible(cases)
    # Most predictions are nearly calibrated, so that is the quick start. A flat line is the safe one.
    tilt, influence = _newton(cases, logit, usable, np.zeros(cases.parts), np.where(overlap, 1.0, np.nan), _QUICK_STEPS)
    if np.isfinite(tilt[overlap]).all():
        return tilt, influence
    rate = cases.total(usable * cases.actual) / cases.total(usable)
    return _newton(cases, logit, usable, np.log(rate / (1 - rate)), np.where(overlap, 0.0, np.nan), _MAX_STEPS)


def _newton(
    cases: Cases, logit: Floats, usable: Floats, level: Floats, tilt: Floats, steps: int
) -> tuple[Floats, Floats]:
    """The slope from a starting line, or NaN where it has not settled, and its influence."""
    actual = usable * cases.actual
    for _ in range(steps):
        fitted = usable / (1 + np.exp(cases.each(-level) - cases.each(tilt) * logit))
        weight = fitted * (1 - fitted)
        error = actual - fitted
        total_weight = cases.total(weight)
        centre = cases.total(weight * logit) / total_weight
        distance = logit - cases.each(centre)
        spread = cases.total(weight * distance**2)
        step = cases.total(error * distance) / spread
        lift = cases.total(error) / total_weight
        damping = 1 / np.maximum(1, np.abs(lift) / 2)
        level = level + damping * (lift - centre * step)
        tilt = tilt + damping * step
        change = (np.abs(step) + np.abs(lift)) / (1 + np.abs(tilt))
        if not (change > _LAST_STEP).any():
            break
    return np.where(change > _UNSETTLED, np.nan, tilt), error * distance / cases.each(spread)


def intercept_error(cases: Cases) -> float:
    """The standard error that R's glm gives, which unlike the sandwich holds with few events."""
    logit, usable = _logits(cases)
    fitted = usable / (1 + np.exp(-logit - cases.each(cases.once(intercept)[0])))
    return float(1 / np.sqrt(cases.count(fitted * (1 - fitted))))


def slope_error(cases: Cases) -> float:
    """The same for the slope."""
    logit, usable = _logits(cases)
    linear = cases.each(cases.once(slope)[0]) * logit
    fitted = usable / (1 + np.exp(-linear - cases.each(_shift(cases, linear, usable, np.zeros(cases.parts))[0])))
    weight = fitted * (1 - fitted)
    distance = logit - cases.each(cases.total(weight * logit) / cases.total(weight))
    return float(1 / np.sqrt(cases.count(weight * distance**2)))
