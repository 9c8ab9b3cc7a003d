"""The metrics of a predictive distribution: the log score of a count, and the coverage and width of intervals."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import mean_loss
from rvalid.responses.distribution import count_log_probabilities

WHICH_MODELS = "lm, a gaussian, Poisson or Gamma glm, glm_nb, and original_scale of those"


def _log_loss(cases: Cases) -> Floats:
    dispersion = cases.distribution.dispersion
    if dispersion is None or np.isnan(dispersion).any():
        raise RvalidError(
            "The log loss of a count needs its distribution, which only a Poisson glm and glm_nb give. Use 'deviance'."
        )
    return -count_log_probabilities(cases.actual, cases.predicted, dispersion)


def _bounds(cases: Cases) -> Floats:
    if cases.distribution.bounds is None:
        raise RvalidError(
            f"These predictions have no intervals. Those of {WHICH_MODELS} have, and a saved table keeps them if "
            "'coverage' was among the metrics of its run."
        )
    return cases.distribution.bounds.T


def _covered(cases: Cases) -> Floats:
    lower, upper = _bounds(cases)
    return np.where(np.isnan(lower) | np.isnan(upper), np.nan, (lower <= cases.actual) & (cases.actual <= upper))


def _width(cases: Cases) -> Floats:
    lower, upper = _bounds(cases)
    return np.asarray(upper - lower)


def _level(cases: Cases) -> str:
    return f"Prediction intervals: the model's own, at the {100 * (cases.distribution.level or 0):g}% level."


METRICS = [
    mean_loss("log_loss", "Log loss", "count", "distribution", lambda cases: cases.once(_log_loss)),
    mean_loss(
        "coverage",
        "Coverage",
        "numeric",
        "bounds",
        _covered,
        ideal=None,
        limits=(0, 1),
        among=lambda cases: np.ones(len(cases.actual)),
        interval="wilson",
        remark=_level,
    ),
    mean_loss("interval_width", "Interval width", "numeric", "bounds", _width, has_units=True, remark=_level),
]
