"""Pooled estimates, with standard errors and confidence intervals from casewise influence.

The cases given to these functions have a part for each repeat.
"""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.metrics.resampled import percentile_reach, resampled_error, resampled_values


class Interval(NamedTuple):
    std_error: float = np.nan
    conf_low: float = np.nan
    conf_high: float = np.nan
    interval: str = "none"


def pooled_estimate(metric: Metric, cases: Cases) -> float:
    """Pooled within each repeat, then averaged over the repeats where it is defined."""
    if quick := _quick(metric, cases):
        return quick[0]
    return defined_mean(metric(cases) * _to_one_pass(metric, cases))


def _quick(metric: Metric, cases: Cases) -> tuple[float, float] | None:
    plain = cases.parts == 1 and cases.weight is None and cases.unit is None and cases.cluster is None
    return cases.once(metric.quick) if plain and metric.quick else None


def population(cases: Cases) -> float:
    """The number of cases that a sum is taken over, which with sampling weights is the number that they stand for."""
    return cases.n if cases.sampling is None else cases.count(cases.sampling)


def _to_one_pass(metric: Metric, cases: Cases) -> Floats:
    """A sum over predictions is scaled to one prediction for each distinct case."""
    return population(cases) / cases.size if metric.form == "sum" else np.ones(cases.parts)


def pooled_influence(metric: Metric, cases: Cases) -> Floats:
    """The influence on the pooled estimate of a unit of each prediction's weight."""
    assert metric.influence is not None
    defined = np.isfinite(metric(cases)) if cases.parts > 1 else np.array([True])
    with np.errstate(all="ignore"):
        values = metric.influence(cases) * cases.each(_to_one_pass(metric, cases) / defined.sum())
    return np.asarray(values if defined.all() else np.where(defined[cases.part], values, 0))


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
    if quick := _quick(metric, cases):
        return quick[1]
    return sandwich_error(cases, pooled_influence(metric, cases), metric.by_class)


def critical_for(cases: Cases, level: float) -> float:
    """The normal quantile, or Student's on the number of groups."""
    return critical(level, None if cases.cluster is None else cases.clusters - 1)


def method_for(cases: Cases, method: str) -> str:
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
    method = method_for(cases, metric.interval)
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
    return Interval(error, low, high, method_for(cases, "bootstrap"))


def effective_size(cases: Cases, n: float, share: float, error: float) -> float:
    """The number of independent, unweighted cases that a proportion of n is worth (Kish)."""
    if cases.cluster is None and cases.sampling is None:
        return n
    if not error > 1e-12:
        return n if cases.cluster is None else min(n, cases.clusters)
    worth = share * (1 - share) / error**2
    # Sampling more of a rare class can beat a simple sample of the same size. Clusters are never taken to.
    return worth if cases.sampling is not None else min(n, worth)


def _bessel(n: float) -> float:
    return n / (n - 1) if n > 1 + 1e-6 else np.nan


def critical(level: float, df: float | None = None) -> float:
    """The two-sided critical value of the normal distribution, or of Student's."""
    if df is None:
        return NormalDist().inv_cdf((1 + level) / 2)
    from scipy.special import stdtrit

    return float(stdtrit(df, (1 + level) / 2))


def p_value(statistic: Any, df: float | None = None) -> Any:
    """The two-sided p-value of a normal or a t statistic."""
    from scipy.special import ndtr, stdtr

    return 2 * (ndtr(-np.abs(statistic)) if df is None else stdtr(df, -np.abs(statistic)))


def wilson(share: Any, n: Any, z: float) -> tuple[Any, Any]:
    """Wilson's score interval, without continuity correction."""
    centre = share + z**2 / (2 * n)
    half = z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
    low, high = (centre - half) / (1 + z**2 / n), (centre + half) / (1 + z**2 / n)
    return np.clip(low, 0, share), np.clip(high, share, 1)


def defined_mean(values: Floats) -> float:
    """The mean of the values that are not NaN."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def defined_sd(values: Floats) -> float:
    """The standard deviation of the values that are not NaN."""
    defined = values[~np.isnan(values)]
    return float(defined.std(ddof=1)) if len(defined) > 1 and np.isfinite(defined).all() else np.nan
