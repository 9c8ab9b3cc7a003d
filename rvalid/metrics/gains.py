"""Metrics that set the predictions against the outcomes as a whole."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.metrics import losses
from rvalid.metrics.cases import Cases


def observed_over_expected(cases: Cases) -> tuple[Floats, Floats]:
    """The O/E ratio and its influence."""
    expected = cases.total(cases.predicted)
    ratio = np.where(expected > 0, cases.total(cases.actual) / expected, np.nan)
    return ratio, (cases.actual - cases.each(ratio) * cases.predicted) / cases.each(expected)


def on_log_scale(cases: Cases, estimate: float, error: float, critical: float) -> tuple[float, float]:
    """The ends of a ratio's interval."""
    if not estimate > 0:
        return np.nan, np.nan
    factor = float(np.exp(critical * error / estimate))
    return estimate / factor, estimate * factor


def nagelkerke(cases: Cases) -> tuple[Floats, Floats]:
    """Nagelkerke's (1991) R² of the predictions as they are, against the event rate, and its influence."""
    rate = cases.each(cases.mean(cases.actual))
    own = losses.logarithmic(cases)
    null = -np.log(np.where(cases.actual == 1, rate, 1 - rate))
    own_mean, null_mean = cases.mean(own), cases.mean(null)
    most = np.where(null_mean > 0, -np.expm1(-2 * null_mean), np.nan)
    unexplained = np.exp(2 * (own_mean - null_mean))
    value = (1 - unexplained) / most
    by_own = -2 * unexplained / most
    by_null = 2 * (unexplained - value * (1 - most)) / most
    change = cases.each(by_own) * (own - cases.each(own_mean)) + cases.each(by_null) * (null - cases.each(null_mean))
    return value, change / cases.each(cases.size)
