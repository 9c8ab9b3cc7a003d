"""Harrell's concordance, in O(n log n).

A pair can be compared if one case had the event while the other was still at risk. Events at the same time cannot be
compared, and an event comes before a censoring at the same time.
"""

from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.censoring.risk_sets import RiskSets, group_sums


class Concordance:
    """The pairs within each of some parts. A pair weighs the product of its cases' weights."""

    def __init__(self, sets: RiskSets, status: Floats, risk: Floats, weight: Floats | None = None) -> None:
        place = 2 * sets.of_case + (status == 0)
        self._order = order = np.argsort(place, kind="stable")
        self._place = place[order]
        self._part = sets.stratum[sets.of_case[order]]
        self._parts = sets.strata
        self._rank = np.unique(risk, return_inverse=True)[1][order]
        self._weight = np.ones(len(order)) if weight is None else weight[order]
        self._happened = status[order] == 1

    @cached_property
    def _as_first(self) -> tuple[Floats, Floats]:
        """For each case, the weight of those that outlasted its event: with a lower risk, and in all."""
        events = np.flatnonzero(self._happened)
        start = np.searchsorted(self._place, self._place[events], side="right")
        end = np.searchsorted(self._part, self._part[events], side="right")
        lower, everyone = np.zeros((2, len(self._order)))
        lower[events], everyone[events] = _weight_below(self._rank, self._weight, self._rank[events], start, end)
        return lower, everyone

    @cached_property
    def _as_second(self) -> tuple[Floats, Floats]:
        """For each case, the weight of the events that it outlasted: with a higher risk, and in all."""
        events = np.flatnonzero(self._happened)
        start = np.searchsorted(self._part[events], self._part)
        end = np.searchsorted(self._place[events], self._place)
        lower, everyone = _weight_below(self._rank[events], self._weight[events], self._rank, start, end)
        return everyone - lower, everyone

    @cached_property
    def concordant(self) -> Floats:
        """The weight of each part's pairs in which the earlier event had the higher risk. A tied risk counts half."""
        return group_sums(self._weight * self._as_first[0], self._part, self._parts)

    @cached_property
    def comparable(self) -> Floats:
        return group_sums(self._weight * self._as_first[1], self._part, self._parts)

    def by_case(self) -> tuple[Floats, Floats]:
        """The derivatives of `concordant` and `comparable` by each case's weight."""
        concordant, comparable = np.empty((2, len(self._order)))
        concordant[self._order] = self._as_first[0] + self._as_second[0]
        comparable[self._order] = self._as_first[1] + self._as_second[1]
        return concordant, comparable

    def overall(self) -> tuple[float, float]:
        """The concordance of all the parts' pairs together, and its infinitesimal jackknife error, as in R."""
        pairs = self.comparable.sum()
        if pairs == 0:
            return np.nan, np.nan
        estimate = self.concordant.sum() / pairs
        concordant, comparable = self.by_case()
        influence = (concordant - estimate * comparable)[self._order] / pairs
        return float(estimate), float(np.linalg.norm(self._weight * influence))


def _weight_below(ranks: Ints, weights: Floats, limit: Ints, start: Ints, end: Ints) -> tuple[Floats, Floats]:
    """For each range of positions, the weight of the ranks under its limit, with ties counting half, and of all.

    This is a wavelet matrix (Claude and Navarro 2012). Each pass splits the ranks stably by one binary digit, from
    the highest, and narrows each range to the ranks that so far agree with its limit.
    """
    everyone = _range_sums(weights, start, end)
    below = np.zeros(len(limit))
    digits = int(max(ranks.max(initial=0), limit.max(initial=0))).bit_length()
    for digit in reversed(range(digits)):
        is_zero = (ranks & (1 << digit)) == 0
        limit_is_one = (limit & (1 << digit)) > 0
        zeros_before = np.concatenate([[0], np.cumsum(is_zero)])
        order = np.concatenate([np.flatnonzero(is_zero), np.flatnonzero(~is_zero)])
        ranks, weights = ranks[order], weights[order]
        first_zero, last_zero = zeros_before[start], zeros_before[end]
        below += limit_is_one * _range_sums(weights[: zeros_before[-1]], first_zero, last_zero)
        start = np.where(limit_is_one, zeros_before[-1] + start - first_zero, first_zero)
        end = np.where(limit_is_one, zeros_before[-1] + end - last_zero, last_zero)
    return below + _range_sums(weights, start, end) / 2, everyone


def _range_sums(values: Floats, start: Ints, end: Ints) -> Floats:
    so_far = np.concatenate([[0], np.cumsum(values)])
    return np.asarray(so_far[end] - so_far[start])
