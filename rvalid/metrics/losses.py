"""Casewise losses, and the metrics made from squared errors.

Here and in the sibling modules a metric's influence is its derivative with respect to each case's weight.
"""

import numpy as np

from rvalid.arrays import Floats
from rvalid.families import Family, poisson
from rvalid.metrics.cases import Cases
from rvalid.responses.response import Response

_EPSILON = float(np.finfo(float).eps)


def squared(cases: Cases) -> Floats:
    return cases.error**2


def absolute(cases: Cases) -> Floats:
    return np.abs(cases.error)


def percentage(cases: Cases) -> Floats:
    """The absolute error as a percentage of the actual value, which is undefined where that is 0."""
    return 100 * np.abs(cases.error / np.where(cases.actual == 0, np.nan, cases.actual))


def zeros_caution(cases: Cases) -> str:
    return "" if cases.actual.all() else "The MAPE is undefined, because some actual values are 0. Use 'mae'."


def logarithmic(cases: Cases) -> Floats:
    chance = np.where(cases.actual == 1, cases.predicted, 1 - cases.predicted)
    return np.asarray(-np.log(np.clip(chance, _EPSILON, 1 - _EPSILON)))


def correct(cases: Cases) -> Floats:
    return np.asarray(cases.called == cases.actual, float)


def wrong(cases: Cases) -> Floats:
    return np.asarray(cases.called != cases.actual, float)


def deviance_family(response: Response) -> Family:
    """The response's family, or Poisson's where the model names none."""
    return response.family if response.family.has_own_deviance else poisson


def deviance_remark(cases: Cases) -> str:
    dispersion = cases.distribution.dispersion
    is_own = deviance_family(cases.response).base != poisson.base or (dispersion is not None and not dispersion.any())
    return "" if is_own else "The deviance is Poisson's, whatever the model."


def deviance(cases: Cases) -> Floats:
    family = deviance_family(cases.response)
    if family.response_kind == "binary":
        return family.unit_deviance(cases.actual, np.clip(cases.predicted, _EPSILON, 1 - _EPSILON))
    possible = (cases.predicted > 0) | ((cases.predicted == 0) & (cases.actual == 0))
    return np.where(possible, family.unit_deviance(cases.actual, cases.predicted), np.nan)


def mse(cases: Cases) -> Floats:
    return cases.ssr / cases.size


def rmse(cases: Cases) -> Floats:
    return np.sqrt(mse(cases))


def ssr_influence(cases: Cases) -> Floats:
    """With the number of cases held fixed."""
    return np.asarray(squared(cases) - cases.each(mse(cases)))


def rmse_influence(cases: Cases) -> Floats:
    divisor = 2 * np.sqrt(mse(cases)) * cases.size
    return np.asarray(ssr_influence(cases) / cases.each(np.where(divisor > 0, divisor, 1)))


def _spread(cases: Cases) -> tuple[Floats, Floats]:
    """Squared distances from each part's mean, and their total, which is NaN where the values are all equal."""
    # Measuring from a member of the part makes the distances exactly zero there, whatever the rounding.
    member = np.zeros(cases.parts)
    member[cases.part] = cases.actual
    shifted = cases.actual - cases.each(member)
    squares = (shifted - cases.each(cases.mean(shifted))) ** 2
    total = cases.total(squares)
    return squares, np.where(total > 0, total, np.nan)


def r_squared(cases: Cases) -> Floats:
    if cases.size.max() <= 1:
        return np.full(cases.parts, np.nan)
    return 1 - cases.ssr / _spread(cases)[1]


def r_squared_influence(cases: Cases) -> Floats:
    squares, total = _spread(cases)
    return np.asarray((cases.each(cases.ssr / total) * squares - squared(cases)) / cases.each(total))
