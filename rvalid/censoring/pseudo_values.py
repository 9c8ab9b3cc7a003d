"""The calibration slope under competing risks, as in van Geloven et al. (2022, BMJ 377).

Each case's pseudo-value stands for its outcome at the horizon, and is regressed by least squares with a complementary
log-log link. Fine and Gray's slope would not do: it is not 1 for true risks if a predictor raises several hazards.
"""

from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.censoring.baseline import complementary_log_log
from rvalid.censoring.risk_sets import group_sums

_MAX_STEPS = 200
_LAST_STEP = 1e-9
_ROUNDING = 1e-12
"""The relative error of a sum of squares, and the least spread of x that is more than rounding."""


class PseudoSlopes(NamedTuple):
    """`influence` takes the pseudo-values as given, as the sandwich error of R's `geese` does.

    `information` is 1 over each slope's variance, were the model true and no outcome censored.
    """

    slopes: Floats
    influence: Floats
    information: Floats


def pseudo_value_slopes(pseudo: Floats, x: Floats, weight: Floats, part: Ints, parts: int) -> PseudoSlopes:
    """Each part's coefficient of x, or NaN if it does not settle. By Gauss-Newton steps, halved where they do harm."""

    def total(by_case: Floats) -> Floats:
        return group_sums(weight * by_case, part, parts)

    size = total(np.ones(len(x)))
    x = x - (total(x) / size)[part]
    line = np.array([complementary_log_log(total(pseudo) / size), np.ones(parts)])
    line[:, ~(total(x * x) > _ROUNDING**2 * size)] = np.nan
    step, least = np.zeros((2, parts)), np.full(parts, np.inf)
    for _ in range(_MAX_STEPS):
        level, slope = line + step
        linear = level[part] + slope[part] * x
        hazard = np.exp(linear)
        error, rate = pseudo + np.expm1(-hazard), np.exp(linear - hazard)
        squares, steepness = total(error * error), total(rate * rate)
        centre = total(rate * rate * x) / steepness
        tilt = rate * (x - centre[part])
        influence = error * tilt / total(tilt * tilt)[part]
        of_slope = total(influence)
        is_better = squares <= least * (1 + _ROUNDING)
        line, least = np.where(is_better, line + step, line), np.where(is_better, squares, least)
        step = np.where(is_better, [total(error * rate) / steepness - centre * of_slope, of_slope], step / 2)
        distance = np.abs(step).max(axis=0) / (1 + np.abs(line[1]))
        if not (distance > _LAST_STEP).any():
            break
    has_settled = np.abs(of_slope) <= np.sqrt(_LAST_STEP) * (1 + np.abs(line[1]))
    information = total(tilt * tilt) ** 2 / total(tilt * tilt * -np.expm1(-hazard) * np.exp(-hazard))
    return PseudoSlopes(np.where(has_settled, line[1], np.nan), influence, information)
