"""Standard errors and confidence intervals from casewise influence."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.metrics.cases import Cases
from rvalid.metrics.catalogue import Metric
from rvalid.metrics.ranks import plain_area


class Interval(NamedTuple):
    std_error: float = np.nan
    conf_low: float = np.nan
    conf_high: float = np.nan
    interval: str = "none"


@dataclass(frozen=True, eq=False)
class Pooled:
    """Cases with a part for each repeat, and which of them are independent.

    `unit` numbers the distinct cases from 0, where some are predicted more than once. `cluster` numbers the groups.
    """

    cases: Cases
    unit: Ints | None = None
    cluster: Ints | None = None

    @cached_property
    def _copies(self) -> Ints:
        assert self.unit is not None
        return np.bincount(self.unit)[self.unit]

    def count(self, values: Any = 1.0) -> float:
        """A total over distinct cases, each with its mean over its predictions."""
        weighted = values if self.cases.weight is None else values * self.cases.weight
        return float(
            np.sum(np.broadcast_to(weighted if self.unit is None else weighted / self._copies, self.cases.actual.shape))
        )

    @cached_property
    def n(self) -> float:
        return round(self.count(), 6)

    @cached_property
    def clusters(self) -> int:
        return 0 if self.cluster is None else int(np.count_nonzero(np.bincount(self.cluster)))

    @cached_property
    def _plain_area(self) -> tuple[float, float] | None:
        plain = self.cases.parts == 1 and self.cases.weight is None and self.unit is None and self.cluster is None
        return plain_area(self.cases) if plain else None

    def _one_pass(self, metric: Metric) -> Floats:
        """A sum over predictions is scaled to one prediction for each distinct case."""
        return self.n / self.cases.size if metric.form == "sum" else np.ones(self.cases.parts)

    def estimate(self, metric: Metric) -> float:
        """Pooled within each repeat, then averaged over the repeats where it is defined."""
        if metric.interval == "delong" and self._plain_area:
            return self._plain_area[0]
        return defined_mean(metric(self.cases) * self._one_pass(metric))

    def influence(self, metric: Metric) -> Floats:
        """Each prediction's influence on the estimate."""
        assert metric.influence is not None
        defined = np.isfinite(metric(self.cases)) if self.cases.parts > 1 else np.array([True])
        with np.errstate(all="ignore"):
            values = metric.influence(self.cases) * self.cases.each(self._one_pass(metric) / defined.sum())
        return np.asarray(values if defined.all() else np.where(defined[self.cases.part], values, 0))

    def std_error(self, influence: Floats, by_class: bool = False) -> float:
        """The sandwich estimate. A case's predictions, or a group's, are summed before squaring."""
        weighted = influence if self.cases.weight is None else influence * self.cases.weight
        if self.cluster is not None:
            return float(np.sqrt(np.sum(np.bincount(self.cluster, weighted) ** 2) * _bessel(self.clusters)))
        squares = weighted * (influence if self.unit is None else np.bincount(self.unit, influence)[self.unit])
        if not by_class:
            return float(np.sqrt(max(squares.sum(), 0) * _bessel(self.n)))
        events, of_events = self.count(self.cases.actual), float(squares @ self.cases.actual)
        variance = of_events * _bessel(events) + (squares.sum() - of_events) * _bessel(self.n - events)
        return float(np.sqrt(np.maximum(variance, 0)))

    def critical(self, level: float) -> float:
        """The normal quantile, or Student's on the number of groups."""
        return critical(level, None if self.cluster is None else self.clusters - 1)

    def interval(self, metric: Metric, estimate: float, level: float) -> Interval:
        """The metric's own interval about its estimate."""
        if metric.influence is None or not np.isfinite(estimate):
            return Interval()
        delong = metric.interval == "delong"
        se = self._plain_area[1] if delong and self._plain_area else self.std_error(self.influence(metric), delong)
        if not np.isfinite(se):
            return Interval()
        z, name = self.critical(level), metric.interval + ", clustered" * (self.cluster is not None)
        if metric.among:
            n = self.effective(self.count(np.isin(self.cases.cell, metric.among)), estimate, se)
            return Interval(np.sqrt(estimate * (1 - estimate) / n), *wilson(estimate, n, z), name)
        ends = estimate + z * se * np.array([-1, 1])
        if metric.form == "root":
            ends = metric.from_mean_loss(estimate**2 + 2 * estimate * (ends - estimate), self.n)
        low, high = np.clip(ends, *metric.limits)
        return Interval(se, low, high, name)

    def effective(self, n: float, share: float, se: float) -> float:
        """The number of independent cases that a proportion is worth (Kish), never more than there are."""
        if self.cluster is None:
            return n
        return min(n, share * (1 - share) / se**2) if se > 1e-12 else min(n, self.clusters)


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
    centre, half = share + z**2 / (2 * n), z * np.sqrt(share * (1 - share) / n + z**2 / (4 * n**2))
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
