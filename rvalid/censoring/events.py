"""The events among some cases, and sums over the cases that were at risk of each."""

from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.censoring.kaplan_meier import KaplanMeier
from rvalid.censoring.risk_sets import COMPETING, EVENT, RiskSets, group_sums, long_runs, run_sums, sort_with_order


class Events:
    """The events among some weighted cases, in the order of their risk sets. `case` and `set` are those of each.

    Ties are handled by Efron's (1977) method: of d tied events, the kth sees a risk set from which a `share` k / d of
    each has gone, and has their mean weight. A competing event counts as censoring, so the hazard is cause-specific.
    """

    def __init__(self, sets: RiskSets, status: Floats, weight: Floats | None = None) -> None:
        self.sets = sets
        self.weight = np.ones(len(status)) if weight is None else weight
        self.happened = (status == EVENT) & (self.weight > 0)

        # The cases are lined up by set, each set's events first, so those at risk run to the end of their stratum.
        places, self._order = sort_with_order(2 * sets.of_case + ~self.happened)
        self._case_edges = np.searchsorted(places, 2 * sets.edges)
        self._backwards = [
            slice(run.stop - 1, run.start - 1 if run.start else None, -1) for run in long_runs(self._case_edges)
        ]
        positions = np.flatnonzero(self.happened[self._order])
        self.case: Ints = self._order[positions]
        self.set: Ints = sets.of_case[self.case]
        self.edges: Ints = np.searchsorted(self.set, sets.edges)
        self.tied: Ints = np.bincount(self.set, minlength=len(sets))

        tied = self.tied[self.set]
        earlier_tied = np.arange(len(tied)) - np.cumsum(self.tied)[self.set] + tied
        self._first = positions - earlier_tied
        self._has_ties = bool(earlier_tied.any())
        self.share = earlier_tied / tied
        self.mean_weight = np.ones(len(tied)) if weight is None else self.by_set(weight[self.case])[self.set] / tied

    @cached_property
    def stratum(self) -> Ints:
        """Of each event."""
        return self.sets.stratum[self.set]

    @property
    def are_ever_at_risk(self) -> Mask:
        """For each case, whether it was still followed at its stratum's first event."""
        return np.asarray(self.sets.so_far(self.tied)[self.sets.of_case] > 0)

    def at_risk(self, by_case: Floats) -> Floats:
        """For each event, the sum over the cases at risk."""
        from_here_on = by_case.take(self._order, axis=-1).astype(float, copy=False)
        for run in self._backwards:
            backwards = from_here_on[..., run]
            np.add.accumulate(backwards, axis=-1, out=backwards)
        total = from_here_on.take(self._first, axis=-1)
        if self._has_ties:
            of_whole, past_ties, of_rest = self._blend
            total *= of_whole
            total += of_rest * from_here_on.take(past_ties, axis=-1)
        return total

    @cached_property
    def _blend(self) -> tuple[Floats, Ints, Floats]:
        """Efron's risk set is a share of the whole set and a share of the rest of it, which starts past the ties."""
        past_ties = self._first + self.tied[self.set]
        has_rest = past_ties < self._case_edges[self.stratum + 1]
        return 1 - self.share, past_ties * has_rest, self.share * has_rest

    def highest_at_risk(self, by_case: Floats) -> Floats:
        """For each event, the highest value among the cases at risk."""
        from_here_on = by_case[self._order]
        for run in self._backwards:
            backwards = from_here_on[run]
            np.maximum.accumulate(backwards, out=backwards)
        return from_here_on[self._first]

    def while_at_risk(self, by_event: Floats) -> Floats:
        """For each case, the sum over the events for which it was at risk."""
        total = self.sets.so_far(self.by_set(by_event)).take(self.sets.of_case, axis=-1)
        if self._has_ties:
            total[..., self.case] -= self.by_set(self.share * by_event).take(self.set, axis=-1)
        return total

    def of_own_event(self, by_event: Floats) -> Floats:
        """For each case that had the event, the mean over it and those tied with it. For any other, 0."""
        by_case = np.zeros((*by_event.shape[:-1], len(self.weight)))
        by_case[..., self.case] = self.by_set(by_event)[..., self.set] / self.tied[self.set]
        return by_case

    def by_set(self, by_event: Floats) -> Floats:
        return group_sums(by_event, self.set, len(self.sets))

    def by_stratum(self, by_event: Floats | Mask) -> Floats:
        return run_sums(by_event, self.edges)


class SubdistributionEvents(Events):
    """The events by a horizon, with Fine and Gray's (1999) risk sets, as from R's `survival::finegray`.

    A case with a competing event stays at risk, weighted by the chance that it would still be uncensored.
    """

    def __init__(self, sets: RiskSets, status: Floats, weight: Floats | None, censoring: KaplanMeier) -> None:
        super().__init__(sets, censoring.happened.astype(float), weight)
        self._staying_on = (status == COMPETING) * censoring.censoring_weights
        self._uncensored = 1 / censoring.inverse_uncensored[self.set]

    def at_risk(self, by_case: Floats) -> Floats:
        staying_on = self.sets.before(self.sets.leaving(by_case * self._staying_on))
        return super().at_risk(by_case) + self._uncensored * staying_on[..., self.set]

    def while_at_risk(self, by_event: Floats) -> Floats:
        later = self.sets.after(self.by_set(by_event * self._uncensored))
        return np.asarray(super().while_at_risk(by_event) + self._staying_on * later[..., self.sets.of_case])
