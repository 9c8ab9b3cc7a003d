"""Bounds that hold in small samples, because they follow the shape that a metric's limits give its errors."""

from collections.abc import Sequence

import numpy as np

from rvalid.arrays import Floats
from rvalid.intervals.naive import Interval, naive_error, wilson
from rvalid.intervals.resampled import percentile_reach
from rvalid.intervals.variance import Variance
from rvalid.metrics.cases import Cases, sums
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_estimate
from rvalid.quantiles import critical

_BOTH_WAYS = np.array([-1.0, 1.0])
_AT_A_LIMIT = 1e-12
"""An estimate this near a limit is at it, but for rounding."""


def interval_about(
    centres: Sequence[float],
    metric: Metric,
    cases: Cases,
    variance: Variance,
    level: float,
    name: str,
    fit_varies: bool = True,
) -> Interval:
    """The outer bounds of those about the estimate, which comes first, and about a correction of its bias.

    `fit_varies` is false where the predictions are those of the very fits whose true value is sought.
    """
    if not np.isfinite(variance.total + centres[0]):
        return Interval()
    usable = np.clip([centre for centre in centres if np.isfinite(centre)], *metric.limits)
    quantile = critical(level, variance.finite_df)
    half = quantile * variance.std_error
    if variance.resampled is not None:
        reach = percentile_reach(variance.resampled, pooled_estimate(metric, cases), level)
        ends = [centre + half * reach for centre in usable]
    elif metric.is_bounded:
        n = _effective_cases(metric, cases, usable[0], variance)
        ends = [_wilson_bounds(metric, centre, n, quantile) for centre in usable]
    elif half == 0:
        return Interval()
    elif metric.ends:
        error = np.sqrt(variance.independent)
        ends = [np.array(metric.ends(cases, centre, error, half / error)) for centre in usable]
    elif metric.only_limit is not None:
        ends = [_log_bounds(metric.only_limit, centre, usable[0], half) for centre in usable]
    elif metric.needs_spread and fit_varies:
        ends = [_slope_bounds(centre, half, quantile**2 * variance.independent) for centre in usable]
    else:
        ends = [centre + _BOTH_WAYS * half for centre in usable]
    low, high = np.clip([np.min(ends), np.max(ends)], *metric.limits)
    return Interval(variance.std_error, low, high, name) if low < high else Interval()


def _log_bounds(limit: float, centre: float, estimate: float, half: float) -> Floats:
    """Bounds for the log of the distance from the metric's one limit, such as 0 for a loss or 1 for R²."""
    if estimate == limit:
        return np.asarray(centre + _BOTH_WAYS * half)
    with np.errstate(over="ignore"):
        return np.asarray(limit + (centre - limit) * np.exp(_BOTH_WAYS * half / (estimate - limit)))


def _slope_bounds(centre: float, half: float, growth: float) -> Floats:
    """Score bounds: the values t at which (t − centre)² = half² + growth × (t − centre).

    A fit that is weak by chance has a low held-out slope, a high true one, and too small an error. So the variance is
    taken to grow with the true slope.
    """
    return np.asarray(centre + growth / 2 + _BOTH_WAYS * np.hypot(half, growth / 2))


def _wilson_bounds(metric: Metric, centre: float, n: float, quantile: float) -> Floats:
    """Wilson's bounds, for a metric between two limits."""
    least, most = metric.limits
    shares = wilson((centre - least) / (most - least), n, quantile)
    return np.array([least + (most - least) * share for share in shares])


def _effective_cases(metric: Metric, cases: Cases, value: float, variance: Variance) -> float:
    """The number of cases of which a proportion would be as precise as this value of a metric between two limits."""
    n = _cases_behind(metric, value, variance.total)
    if metric.uses == "threshold":
        table = cases.once(_padded_table)
        n = min(n, _cases_behind(metric, metric(table)[0], naive_error(metric, table) ** 2 + max(variance.added, 0)))
    if np.isfinite(n):
        return n
    # The cases show no variation, as under a perfect ranking. That is as much as the rarest outcome can show.
    events = cases.response.events
    if events is None and not cases.response.classes:
        return cases.n
    outcome = cases.actual if events is None else events > 0
    return min(cases.count(outcome == each) for each in np.unique(outcome))


def _cases_behind(metric: Metric, value: float, variance: float) -> float:
    least, most = metric.limits
    room = (value - least) * (most - value)
    return room / variance if room > _AT_A_LIMIT and variance > _AT_A_LIMIT**2 else np.inf


def _padded_table(cases: Cases) -> Cases:
    """The confusion table, with four more cases spread over its cells (Agresti and Coull 1998).

    Empty cells would otherwise hide uncertainty: with no true positive, F1 has no variance.
    """
    classes = len(cases.response.classes)
    _, example, actual = np.unique(cases.actual, return_index=True, return_inverse=True)
    cell = actual * classes + cases.called
    cells = len(example) * classes
    counts = sums(cases.share_of_case, cell, cells)
    added = 4 / classes**2
    sampling = None
    if cases.sampling is not None:
        weights = sums(cases.share_of_case * cases.sampling, cell, cells)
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
