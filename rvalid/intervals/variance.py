"""The variance that a metric, or a difference in it, owes to which rows were scored."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.intervals.naive import sandwich_error
from rvalid.intervals.resampled import resampled_error, resampled_values
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_influence

_FEWEST_DEGREES = 3
"""With fewer, one outlier would make an interval too wide to say anything."""


class Variance(NamedTuple):
    """`independent` takes the errors of different cases, or groups, as independent. `added` is whatever else.

    `df` are the degrees of freedom, and `resampled` the values behind the variance if it came from resampling.
    """

    independent: float
    added: float = 0.0
    df: float = np.inf
    resampled: Floats | None = None

    @property
    def total(self) -> float:
        return self.independent + self.added

    @property
    def std_error(self) -> float:
        return float(np.sqrt(self.total))

    @property
    def finite_df(self) -> float | None:
        """The degrees of freedom, or None for a normal distribution."""
        return self.df if np.isfinite(self.df) else None

    def plus(self, more: float) -> "Variance":
        return self._replace(added=self.added + more)


def influence_of(metric: Metric, cases: Cases, reference: Cases | None) -> Floats:
    """Each prediction's influence on the estimate, or on its difference from a reference's."""
    influence = pooled_influence(metric, cases)
    return influence if reference is None else influence - pooled_influence(metric, reference)


def scoring_variance(metric: Metric, cases: Cases, reference: Cases | None = None) -> Variance:
    """That of the metric, or of its difference from a reference's predictions of the same cases."""
    df = np.inf if cases.cluster is None else cases.clusters - 1
    if metric.influence is None:
        values = resampled_values(metric, cases)
        if reference is not None:
            values = values - resampled_values(metric, reference)
        return Variance(resampled_error(values) ** 2, df=df, resampled=values)
    influence = influence_of(metric, cases, reference)
    variance = sandwich_error(cases, influence, metric.by_class) ** 2
    # A long tail on one side makes a low estimate come with a low variance. A difference has tails on both.
    if reference is None and not metric.is_bounded:
        df = min(df, _satterthwaite(cases, influence, variance))
    return Variance(variance, df=df)


def _satterthwaite(cases: Cases, influence: Floats, variance: float) -> float:
    """Degrees of freedom from the influences' fourth powers. They are few where a few cases make the variance."""
    if cases.sampling is not None:
        influence = influence * cases.sampling
    if cases.cluster is not None:
        totals = np.bincount(cases.cluster, influence if cases.copies is None else influence * cases.copies)
        variance_of_variance = float(np.sum(totals**4) - np.sum(totals**2) ** 2 / cases.clusters)
    else:
        squares = (influence if cases.unit is None else np.bincount(cases.unit, influence)[cases.unit]) ** 2
        variance_of_variance = cases.count(squares**2) - cases.count(squares) ** 2 / cases.n
    return max(2 * variance**2 / variance_of_variance, _FEWEST_DEGREES) if variance_of_variance > 0 else np.inf


def clustered_variance(metric: Metric, cases: Cases, reference: Cases | None, cluster: Ints) -> Variance:
    """The same, with these clusters as the independent units."""
    return scoring_variance(metric, replace(cases, cluster=cluster), reference and replace(reference, cluster=cluster))


def allowing_for_blocks(metric: Metric, cases: Cases, reference: Cases | None, block: Ints) -> Variance:
    """Add what the cases of a block share, as a variance component.

    It is never negative. Once it is the larger part, the blocks are the units, as groups are. A smaller part has their
    few degrees of freedom only in proportion to its size (Satterthwaite 1946), so folds that were really dealt at
    random cost little width.
    """
    within = scoring_variance(metric, cases, reference)
    between = clustered_variance(metric, cases, reference, block)
    shared = between.total - within.total
    if not shared > 0:
        return within
    return within._replace(added=shared, df=min(within.df, between.df * max(1, within.total / shared) ** 2))
