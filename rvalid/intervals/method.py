"""What a method of estimation gives: estimates with intervals, tests of differences, and words for a report."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from rvalid.intervals.naive import Interval
from rvalid.intervals.variance import Variance
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_estimate
from rvalid.resampling.pairs import for_pairs
from rvalid.results.held_out import HeldOut


class Estimate(NamedTuple):
    value: float
    interval: Interval


class Difference(NamedTuple):
    """A model's estimate, and that less the reference's. With no `df` the test is a normal one.

    `method` names the test for a table, and `words` for a sentence.
    """

    estimate: float
    difference: float
    std_error: float = np.nan
    df: float | None = None
    method: str = "none"
    words: str = ""

    @classmethod
    def of(cls, metric: Metric, cases: Cases, reference: Cases) -> "Difference":
        """That of the pooled estimates, as yet without a test."""
        estimate = pooled_estimate(metric, cases)
        return cls(estimate, estimate - pooled_estimate(metric, reference))

    @property
    def is_defined(self) -> bool:
        return bool(np.isfinite(self.difference))

    def tested(self, variance: Variance, method: str, words: str) -> "Difference":
        return self._replace(std_error=variance.std_error, df=variance.finite_df, method=method, words=words)


class Method(ABC):
    """How the predictions of some kind of scheme become estimates. `choice.method_for` picks one."""

    words: ClassVar[str]
    """What its intervals used, as the end of a sentence."""

    def estimates(
        self, held_out: HeldOut, metrics: Sequence[Metric], threshold: float | None, level: float
    ) -> list[Estimate]:
        """Each metric's estimate and interval."""
        of_pairs = [metric for metric in metrics if metric.compares_pairs]
        paired = for_pairs(held_out) if of_pairs else held_out
        if paired is held_out:
            return self._estimates(held_out, metrics, threshold, level)
        found = dict(zip(of_pairs, self._estimates(paired, of_pairs, threshold, level), strict=True))
        if others := [metric for metric in metrics if not metric.compares_pairs]:
            found |= zip(others, self._estimates(held_out, others, threshold, level), strict=True)
        return [found[metric] for metric in metrics]

    @abstractmethod
    def _estimates(
        self, held_out: HeldOut, metrics: Sequence[Metric], threshold: float | None, level: float
    ) -> list[Estimate]:
        """The same, for metrics that are all scored on these very predictions."""

    @abstractmethod
    def difference(self, held_out: HeldOut, reference: HeldOut, metric: Metric, threshold: float | None) -> Difference:
        """The test of a model against a reference, whose predictions are for the same rows in the same order."""

    def sentences(self, held_out: HeldOut, metrics: Sequence[Metric], level: str) -> str:
        """What a report's methods say of the intervals. `level` is as written, such as "95%"."""
        return f"Confidence intervals, at the {level} level, used {self.words}."
