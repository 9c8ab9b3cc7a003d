"""Harrell's and Uno's concordance, in O(n log n).

A pair can be compared if one case had the event while the other was still at risk. Events at the same time cannot be
compared, and an event comes before a censoring at the same time. A case with a competing event will never have the
event, so it can be compared with every case that did (Wolbers et al. 2014).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.censoring.kaplan_meier import KaplanMeier
from rvalid.censoring.lower_ranks import Ranks, weight_below
from rvalid.censoring.risk_sets import COMPETING, EVENT, RiskSets, run_sums, sort_with_order


class _OrderedPairs:
    """Each case with every case of its stratum that has a later `place`. Places rise with the stratum.

    A pair counts for its cases' weights, times the earlier one's factor `as_first` and the later one's `as_second`.
    """

    def __init__(
        self, sets: RiskSets, place: Ints, risk: Floats, weight: Floats, as_first: Floats, as_second: Floats
    ) -> None:
        self._place, self._order = sort_with_order(place)
        self._stratum = sets.stratum_of_case[self._order]
        self._edges = np.searchsorted(self._stratum, np.arange(sets.strata + 1))
        self._ranks = Ranks.within(risk[self._order], self._edges)
        self._weight, self._as_first, self._as_second = (each[self._order] for each in (weight, as_first, as_second))
        self._firsts = np.flatnonzero(self._as_first)

    @cached_property
    def _later(self) -> tuple[Floats, Floats]:
        """For each case that may come first, the weight of the later cases: with a lower risk, and in all."""
        firsts = self._firsts
        start = np.cumsum(np.bincount(self._place))[self._place[firsts]]
        end = self._edges[self._stratum[firsts] + 1]
        return weight_below(self._ranks.own, self._weight * self._as_second, self._ranks.take(firsts), start, end)

    def totals(self) -> Floats:
        """Two rows, with a column for each stratum: the weight of the concordant pairs, and of all."""
        weights = (self._weight * self._as_first)[self._firsts]
        return run_sums(weights * np.array(self._later), np.searchsorted(self._firsts, self._edges))

    def by_case(self) -> Floats:
        """The derivatives of the `totals` by each case's weight."""
        firsts = self._firsts
        start = np.searchsorted(firsts, self._edges)[self._stratum]
        end = np.searchsorted(self._place[firsts], self._place)
        weights = (self._weight * self._as_first)[firsts]
        lower, everyone = weight_below(self._ranks.own[firsts], weights, self._ranks, start, end)
        in_order = self._as_second * np.array([everyone - lower, everyone])
        in_order[:, firsts] += self._as_first[firsts] * np.array(self._later)
        found = np.empty_like(in_order)
        found[:, self._order] = in_order
        return found


@dataclass(frozen=True, eq=False)
class Concordance:
    """The pairs within each stratum of some risk sets. A pair weighs the product of its cases' weights."""

    kinds: Sequence[_OrderedPairs]
    weight: Floats

    @classmethod
    def harrell(cls, sets: RiskSets, status: Floats, risk: Floats, weight: Floats | None = None) -> Self:
        """Over all follow-up."""
        ones = np.ones(len(status))
        return cls._of(sets, status, risk, ones if weight is None else weight, status == EVENT, ones)

    @classmethod
    def uno(cls, sets: RiskSets, status: Floats, risk: Floats, weight: Floats | None, censoring: KaplanMeier) -> Self:
        """For events by the horizon, with each pair weighted by 1 over the chance that censoring leaves it known.

        See Uno et al. (2011). As in R, the standard error takes those chances as given.
        """
        weight = np.ones(len(status)) if weight is None else weight
        return cls._of(sets, status, risk, weight, censoring.happened, censoring.censoring_weights)

    @classmethod
    def _of(cls, sets: RiskSets, status: Floats, risk: Floats, weight: Floats, counts: Mask, factor: Floats) -> Self:
        """`counts` marks the events that make pairs, and `factor` allows for censoring before a case's own time."""
        of_event = counts * factor
        events_first = 2 * sets.of_case + (status != EVENT)
        kinds = [_OrderedPairs(sets, events_first, risk, weight, of_event * factor, np.ones(len(risk)))]
        if (is_competing := status == COMPETING).any():
            stratum = sets.stratum_of_case
            backwards = sets.edges[stratum] + sets.edges[stratum + 1] - 1 - sets.of_case
            kinds.append(_OrderedPairs(sets, backwards, risk, weight, of_event, is_competing * factor))
        return cls(kinds, weight)

    @classmethod
    def together(cls, several: Sequence[Self]) -> Self:
        """The pairs of all of them, which are of the same cases."""
        return cls([pairs for each in several for pairs in each.kinds], several[0].weight)

    @cached_property
    def _totals(self) -> Floats:
        return np.asarray(np.sum([pairs.totals() for pairs in self.kinds], axis=0))

    @property
    def concordant(self) -> Floats:
        """The weight of each stratum's pairs in which the event had the higher risk. A tied risk counts half."""
        return np.asarray(self._totals[0])

    @property
    def comparable(self) -> Floats:
        return np.asarray(self._totals[1])

    @cached_property
    def by_case(self) -> Floats:
        """Two rows: the derivatives of `concordant` and of `comparable` by each case's weight."""
        return np.asarray(np.sum([pairs.by_case() for pairs in self.kinds], axis=0))

    def overall(self) -> tuple[float, float]:
        """The concordance of all the strata's pairs together, and its infinitesimal jackknife error, as in R."""
        pairs = self.comparable.sum()
        if pairs == 0:
            return np.nan, np.nan
        estimate = self.concordant.sum() / pairs
        concordant, comparable = self.by_case
        return float(estimate), float(np.linalg.norm(self.weight * (concordant - estimate * comparable)) / pairs)
