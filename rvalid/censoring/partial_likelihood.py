"""Cox's partial likelihood, with Efron's (1977) handling of ties, as in Therneau and Grambsch (2000).

A matrix of predictors has a row for each of its columns.
"""

from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.censoring.risk_sets import RiskSets, group_sums


class Events:
    """The events among some weighted cases, in the order of their risk sets.

    Of d tied events, the kth sees a risk set from which a `share` k / d of each has gone, and has their mean weight.
    """

    def __init__(self, sets: RiskSets, status: Floats, weight: Floats | None = None) -> None:
        self.sets = sets
        self.weight = np.ones(len(status)) if weight is None else weight
        self.happened = (status == 1) & (self.weight > 0)
        self.tied: Ints = np.bincount(sets.of_case[self.happened], minlength=len(sets))
        self.set: Ints = np.repeat(np.arange(len(sets)), self.tied)
        self.share = (np.arange(len(self.set)) - np.searchsorted(self.set, self.set)) / self.tied[self.set]
        self.mean_weight = sets.leaving(self.weight * self.happened)[self.set] / self.tied[self.set]
        self._has_ties = bool(self.share.any())

    def at_risk(self, by_case: Floats) -> Floats:
        """For each event, the sum over the cases at risk."""
        total = self.sets.at_risk(by_case)[..., self.set]
        if self._has_ties:
            total -= self.share * self.sets.leaving(by_case * self.happened)[..., self.set]
        return total

    def while_at_risk(self, by_event: Floats) -> Floats:
        """For each case, the sum over the events for which it was at risk."""
        total = self.sets.so_far(self.by_set(by_event))[..., self.sets.of_case]
        if self._has_ties:
            total -= self.happened * self.by_set(self.share * by_event)[..., self.sets.of_case]
        return total

    def by_set(self, by_event: Floats) -> Floats:
        return group_sums(by_event, self.set, len(self.sets))

    def by_stratum(self, by_event: Floats) -> Floats:
        return group_sums(by_event, self.sets.stratum[self.set], self.sets.strata)


class PartialLikelihood:
    """The likelihood and its derivatives at one linear predictor, which should be centred so that exp is safe."""

    def __init__(self, events: Events, linear: Floats) -> None:
        self.events = events
        self.linear = linear
        self.relative_risk = np.exp(linear)
        self._at_risk = events.at_risk(events.weight * self.relative_risk)
        self.hazard = events.mean_weight / self._at_risk
        """The step in the baseline hazard at each event."""

    @cached_property
    def log_lik(self) -> Floats:
        """By stratum."""
        events, sets = self.events, self.events.sets
        own = sets.by_stratum(sets.leaving(events.weight * events.happened * self.linear))
        return own - events.by_stratum(events.mean_weight * np.log(self._at_risk))

    @cached_property
    def expected(self) -> Floats:
        """The events expected of each case during its follow-up."""
        return self.relative_risk * self.events.while_at_risk(self.hazard)

    @property
    def martingale_residuals(self) -> Floats:
        return np.asarray(self.events.happened - self.expected)

    def means(self, columns: Floats) -> Floats:
        """For each event, the predictors' mean over the cases at risk, weighted by their risk."""
        return self.events.at_risk(columns * (self.events.weight * self.relative_risk)) / self._at_risk

    def score(self, columns: Floats) -> Floats:
        return columns @ (self.events.weight * self.martingale_residuals)

    def information(self, columns: Floats) -> Floats:
        means = self.means(columns)
        squares = (columns * (self.events.weight * self.expected)) @ columns.T
        return squares - (means * self.events.mean_weight) @ means.T

    def score_residuals(self, columns: Floats) -> Floats:
        """The score's derivative by each case's weight."""
        events = self.events
        means = self.means(columns)
        at_own_time = (events.by_set(means) / np.maximum(events.tied, 1))[..., events.sets.of_case]
        exposure = columns * self.expected - self.relative_risk * events.while_at_risk(self.hazard * means)
        return np.asarray(events.happened * (columns - at_own_time) - exposure)
