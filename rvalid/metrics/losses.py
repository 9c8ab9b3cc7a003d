"""Casewise losses, and the metrics made from squared errors.

Here and in the sibling modules a metric's influence is its derivative with respect to each case's weight.
"""

import numpy as np

from rvalid.arrays import Floats
from rvalid.metrics.cases import Cases

_EPSILON = float(np.finfo(float).eps)


def squared(cases: Cases) -> Floats:
    return cases.error**2


def absolute(cases: Cases) -> Floats:
    return np.abs(cases.error)


def logarithmic(cases: Cases) -> Floats:
    chance = np.where(cases.actual == 1, cases.predicted, 1 - cases.predicted)
    return np.asarray(-np.log(np.clip(chance, _EPSILON, 1 - _EPSILON)))


def correct(cases: Cases) -> Floats:
    return np.asarray(cases.cell % 2 == 0, float)


def deviance(cases: Cases) -> Floats:
    """The family's deviance. Where the model names no family, the response is taken for counts."""
    if cases.family == "binomial":
        return unit_deviance("binomial", cases.actual, np.clip(cases.predicted, _EPSILON, 1 - _EPSILON))
    possible = (cases.predicted > 0) | ((cases.predicted == 0) & (cases.actual == 0))
    family = "poisson" if cases.family == "gaussian" else cases.family
    return np.where(possible, unit_deviance(family, cases.actual, cases.predicted), np.nan)


def unit_deviance(family: str, y: Floats, mu: Floats) -> Floats:
    """Each case's contribution to a family's deviance."""
    if family == "binomial":
        return 2 * (_y_log_ratio(y, mu) + _y_log_ratio(1 - y, 1 - mu))
    if family == "poisson":
        return 2 * (_y_log_ratio(y, mu) - (y - mu))
    if family == "Gamma":
        return 2 * ((y - mu) / mu - np.log(y / mu))
    return (y - mu) ** 2 / (y * mu**2) if family == "inverse_gaussian" else (y - mu) ** 2


def _y_log_ratio(y: Floats, mu: Floats) -> Floats:
    return y * np.log(np.where(y > 0, y / mu, 1))


def mse(cases: Cases) -> Floats:
    return cases.ssr / cases.size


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
