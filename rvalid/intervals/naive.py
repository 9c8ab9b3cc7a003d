"""Standard errors and confidence intervals from casewise influence, as R gives them for independent cases.

The cases given to these functions have a part for each repeat.
"""

from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.intervals.resampled import percentile_reach, resampled_error, resampled_values
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_influence, quick_estimate
from rvalid.quantiles import critical

ROUNDING = 1e-12
"""A standard error or a relative width below this is rounding error, and stands for 0."""
_ONE_CASE = 1 + 1e-6
"""Counts of cases are sums of fractions, so one case can come out as a little more."""


class Interval(NamedTuple):
    std_error: float = np.nan
    conf_low: float = np.nan
    conf_high: float = np.nan
    interval: str = "none"


def sandwich_error(cases: Cases, influence: Floats, by_class: bool = False) -> float:
    """The standard error from influences. A case's predictions, or a group's, are summed before squaring."""
    if cases.sampling is not None:
        influence = influence * cases.sampling
    of_copies = influence if cases.copies is None else influence * cases.copies
    if cases.cluster is not None:
        return float(np.sqrt(np.sum(np.bincount(cases.cluster, of_copies) ** 2) * _bessel(cases.clusters)))
    of_unit = influence if cases.unit is None else np.bincount(cases.unit, influence)[cases.unit]
    squares = of_copies * of_unit
    if not by_class:
        return float(np.sqrt(max(squares.sum(), 0) * _bessel(cases.n)))
    events = cases.count(cases.actual)
    of_events = float(squares @ cases.actual)
    variance = of_events * _bessel(events) + (squares.sum() - of_events) * _bessel(cases.n - events)
    return float(np.sqrt(np.maximum(variance, 0)))


def naive_error(metric: Metric, cases: Cases) -> float:
    """The metric's standard error, taking the held-out errors of different cases or groups as independent."""
    if quick := quick_estimate(metric, cases):
        return quick[1]
    return sandwich_error(cases, pooled_influence(metric, cases), metric.by_class)


def critical_for(cases: Cases, level: float) -> float:
    """The normal quantile, or Student's on the number of groups."""
    return critical(level, None if cases.cluster is None else cases.clusters - 1)


def qualified(method: str, cases: Cases) -> str:
    """A method's name, with what it allowed for."""
    words = [method]
    if cases.cluster is not None:
        words.append("clustered")
    if cases.sampling is not None:
        words.append("weighted")
    return ", ".join(words)


def naive_interval(metric: Metric, cases: Cases, estimate: float, level: float) -> Interval:
    """The metric's own interval about its estimate."""
    if not np.isfinite(estimate):
        return Interval()
    if metric.influence is None:
        return _resampled_interval(metric, cases, estimate, level)
    error = naive_error(metric, cases)
    if not np.isfinite(error):
        return Interval()
    z = critical_for(cases, level)
    method = qualified(metric.interval, cases)
    if metric.among:
        n = effective_size(cases, cases.count(metric.among(cases)), estimate, error)
        return Interval(np.sqrt(estimate * (1 - estimate) / n), *wilson(estimate, n, z), method)
    ends = estimate + z * error * np.array([-1, 1])
    if metric.ends:
        ends = np.array(metric.ends(cases, estimate, error, z))
    if metric.form == "root":
        ends = metric.from_mean_loss(estimate**2 + 2 * estimate * (ends - estimate), cases.n)
    low, high = np.clip(ends, *metric.limits)
    return Interval(error, low, high, method)


def _resampled_interval(metric: Metric, cases: Cases, estimate: float, level: float) -> Interval:
    """The percentile interval, which with groups is stretched from the normal quantile to Student's."""
    values = resampled_values(metric, cases)
    error = resampled_error(values)
    if not np.isfinite(error):
        return Interval()
    ends = estimate + critical_for(cases, level) * error * percentile_reach(values, estimate, level)
    low, high = np.clip(ends, *metric.limits)
    return Interval(error, low, high, qualified("bootstrap", cases))


def effective_size(cases: Cases, n: float, share: float, error: float) -> float:
    """The number of independent, unweighted cases that a proportion of n is worth (Kish)."""
    if cases.cluster is None and cases.sampling is None:
        return n
    if not error > ROUNDING:
        return n if cases.cluster is None else min(n, cases.clusters)
    effective_cases = share * (1 - share) / error**2
    # Sampling more of a rare class can beat a simple sample of the same size. Clusters are never taken to.
    return effective_cases if cases.sampling is not None else min(n, effective_cases)


def _bessel(n: float) -> float:
    return n / (n - 1) if n > _ONE_CASE else np.nan


def wilson(share: Any, n: Any, z: float) -> tuple[Any, Any]:
    """Wilson's score interval, without continuity correction."""
    centre = share + z**2 / (2 * n)
    half = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    low, high = (centre - half) / (1 + z**2 / n), (centre + half) / (1 + z**2 / n)
    return np.clip(low, 0, share), np.clip(high, share, 1)
