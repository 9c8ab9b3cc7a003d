"""Intervals that add the luck of training to that of scoring, with bounds made for small samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.intervals.naive import Interval, method_for, naive_error, sandwich_error, wilson
from rvalid.intervals.resampled import percentile_reach, resampled_error, resampled_values
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_estimate, pooled_influence
from rvalid.quantiles import critical

_FEWEST_DEGREES = 3
_BOTH_WAYS = np.array([-1.0, 1.0])


class Scoring(NamedTuple):
    """The luck of which rows were scored.

    `doubt` is the variance of `variance` itself, and `resampled` the values behind it if it came from resampling.
    """

    cases: Cases
    variance: float
    doubt: float = 0.0
    resampled: Floats | None = None

    def degrees_of_freedom(self, total_variance: float) -> float | None:
        """Satterthwaite's, which are few where a few cases make most of the variance. None stands for infinity."""
        limits = []
        if self.doubt > 0:
            limits.append(max(2 * total_variance**2 / self.doubt, _FEWEST_DEGREES))
        if self.cases.cluster is not None:
            limits.append(self.cases.clusters - 1)
        return min(limits, default=None)


def scoring_luck(metric: Metric, cases: Cases, reference: Cases | None = None) -> Scoring:
    """That of the metric, or of its difference from a reference's predictions of the same cases."""
    if metric.influence is None:
        values = resampled_values(metric, cases)
        if reference is not None:
            values = values - resampled_values(metric, reference)
        return Scoring(cases, resampled_error(values) ** 2, resampled=values)
    influence = pooled_influence(metric, cases)
    if reference is not None:
        influence = influence - pooled_influence(metric, reference)
    variance = sandwich_error(cases, influence, metric.by_class) ** 2
    # Counts of classes have no heavy tails, and Wilson's bounds already allow for their being few.
    return Scoring(cases, variance, 0.0 if metric.uses == "threshold" else _variance_of_variance(cases, influence))


def _variance_of_variance(cases: Cases, influence: Floats) -> float:
    """From the fourth powers of the influences of the independent cases or groups."""
    if cases.sampling is not None:
        influence = influence * cases.sampling
    if cases.cluster is not None:
        of_groups = np.bincount(cases.cluster, influence if cases.copies is None else influence * cases.copies)
        return float(np.sum(of_groups**4) - np.sum(of_groups**2) ** 2 / cases.clusters)
    squares = (influence if cases.unit is None else np.bincount(cases.unit, influence)[cases.unit]) ** 2
    return cases.count(squares**2) - cases.count(squares) ** 2 / cases.n


def widened_interval(
    metric: Metric,
    scoring: Scoring,
    training_variance: float,
    centres: Sequence[float],
    level: float,
    method: str,
    one_fit: bool = False,
) -> Interval:
    """The bounds that reach furthest, of those about each centre. A biased estimate has corrected ones too.

    `one_fit` says that the predictions are those of the very fit whose true value is sought.
    """
    variance = scoring.variance + training_variance
    if not np.isfinite(variance + centres[0]):
        return Interval()
    cases = scoring.cases
    quantile = critical(level, scoring.degrees_of_freedom(variance))
    half = quantile * np.sqrt(variance)
    usable = np.clip([centre for centre in centres if np.isfinite(centre)], *metric.limits)
    if scoring.resampled is not None:
        reach = percentile_reach(scoring.resampled, pooled_estimate(metric, cases), level)
        ends = [centre + half * reach for centre in usable]
    elif metric.ends and scoring.variance > 0:
        error = np.sqrt(scoring.variance)
        ends = [np.array(metric.ends(cases, centre, error, half / error)) for centre in usable]
    elif np.isfinite(metric.limits).all():
        worth = _worth(metric, cases, usable[0], variance, training_variance)
        ends = [_wilson_bounds(metric, centre, worth, quantile) for centre in usable]
    elif np.isfinite(metric.limits).any():
        ends = [_log_bounds(metric, centre, half) for centre in usable]
    elif metric.needs_spread and not one_fit:
        ends = [_slope_bounds(centre, half, quantile**2 * scoring.variance) for centre in usable]
    else:
        ends = [centre + _BOTH_WAYS * half for centre in usable]
    low, high = np.clip([np.min(ends), np.max(ends)], *metric.limits)
    return Interval(float(np.sqrt(variance)), low, high, method_for(cases, method))


def _log_bounds(metric: Metric, centre: float, half: float) -> Floats:
    """Bounds for the log of the distance from the metric's one limit, such as 0 for a loss or 1 for R²."""
    limit = next(filter(np.isfinite, metric.limits))
    if centre == limit:
        return np.asarray(centre + _BOTH_WAYS * half)
    with np.errstate(over="ignore"):
        return np.asarray(limit + (centre - limit) * np.exp(_BOTH_WAYS * half / (centre - limit)))


def _slope_bounds(centre: float, half: float, growth: float) -> Floats:
    """Score bounds: the values t at which (t − centre)² = half² + growth × (t − centre).

    A fit that is weak by chance has a low held-out slope, a high true one, and too small an error. So the variance is
    taken to grow with the true slope.
    """
    return np.asarray(centre + growth / 2 + _BOTH_WAYS * np.hypot(half, growth / 2))


def _wilson_bounds(metric: Metric, centre: float, worth: float, quantile: float) -> Floats:
    """Wilson's bounds, for a metric between two limits."""
    least, most = metric.limits
    shares = wilson((centre - least) / (most - least), worth, quantile)
    return np.array([least + (most - least) * share for share in shares])


def _worth(metric: Metric, cases: Cases, value: float, variance: float, training_variance: float) -> float:
    """The number of cases of which a proportion would be as precise as this value of a metric between two limits."""
    worth = _cases_behind(metric, value, variance)
    if metric.uses == "threshold":
        table = _padded_table(cases)
        padded_variance = naive_error(metric, table) ** 2 + training_variance
        return min(worth, _cases_behind(metric, metric(table)[0], padded_variance))
    if metric.uses == "ranks" and np.isinf(worth):
        # A perfect ranking has no variance of its own. It is taken as a proportion of the rarest class.
        return min(cases.count(cases.actual == code) for code in np.unique(cases.actual))
    return worth


def _cases_behind(metric: Metric, value: float, variance: float) -> float:
    least, most = metric.limits
    room = (value - least) * (most - value)
    return room / variance if room > 1e-12 and variance > 0 else np.inf


def _padded_table(cases: Cases) -> Cases:
    """The confusion table, with four more cases spread over its cells (Agresti and Coull 1998).

    Empty cells would otherwise hide uncertainty: with no true positive, F1 has no variance.
    """
    classes = len(cases.response.classes)
    _, example, actual = np.unique(cases.actual, return_index=True, return_inverse=True)
    cell = actual * classes + cases.called
    cells = range(len(example) * classes)
    counts = np.array([cases.count(cell == i) for i in cells])
    added = 4 / classes**2
    sampling = None
    if cases.sampling is not None:
        weights = np.array([cases.count(cases.sampling * (cell == i)) for i in cells])
        typical = weights.reshape(-1, classes).sum(axis=1) / counts.reshape(-1, classes).sum(axis=1)
        sampling = (weights + added * np.repeat(typical, classes)) / (counts + added)
    rows = np.repeat(example, classes)
    return Cases(
        cases.response.take(rows),
        cases.predicted[rows],
        part=np.zeros(len(rows), np.intp),
        parts=1,
        copies=counts + added,
        sampling=sampling,
        own_calls=np.tile(np.arange(classes), len(example)),
    )
