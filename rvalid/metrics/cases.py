"""Predictions to be scored, in parts such as folds or repeats, and what several metrics need from them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.responses.distribution import NO_DISTRIBUTION, Distribution
from rvalid.responses.response import Response

T = TypeVar("T")
_SORTED_APART = 200
"""Parts with more cases than this are quicker to sort one at a time."""


class Ranking(NamedTuple):
    """Runs of tied scores, from the highest down within each part.

    `events` and `others` are the weights in each run, and `tp` and `fp` their running totals in its part.
    """

    order: Ints
    starts: Ints
    part: Ints
    score: Floats
    events: Floats
    others: Floats
    tp: Floats
    fp: Floats

    def by_case(self, for_event: Floats, for_other: Floats, actual: Floats) -> Floats:
        """Give each case its run's value for its class."""
        run = np.empty(len(self.order), np.intp)
        run[self.order] = np.repeat(np.arange(len(self.starts)), np.diff(self.starts, append=len(run)))
        return np.where(actual == 1, for_event[run], for_other[run])


@dataclass(frozen=True, eq=False)
class Cases:
    """`part` says which of `parts` sets each case is scored in. `predicted` is a vector, or has a column a class.

    A case stands for `copies` identical ones, each with a `sampling` weight. `own_calls` are the classes that the
    model decided on, which then replace the threshold. `fit` numbers the fit that scored each case, where a part holds
    several whose predictions must not be ranked against each other. For standard errors, `unit` numbers the distinct
    cases, where some are predicted more than once, and `cluster` numbers the groups.
    """

    response: Response
    predicted: Floats
    part: Ints
    parts: int
    copies: Floats | None = None
    sampling: Floats | None = None
    threshold: float = 0.5
    own_calls: Ints | None = None
    distribution: Distribution = NO_DISTRIBUTION
    fit: Ints | None = None
    unit: Ints | None = None
    cluster: Ints | None = None
    _known: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def actual(self) -> Floats:
        return self.response.values

    @cached_property
    def weight(self) -> Floats | None:
        """What each case counts for in a metric."""
        if self.copies is None or self.sampling is None:
            return self.sampling if self.copies is None else self.copies
        return self.copies * self.sampling

    def take(self, kept: Ints) -> "Cases":
        """Some of the cases, in the same parts."""
        by_case = ("predicted", "part", "copies", "sampling", "own_calls", "fit", "unit", "cluster")
        taken = {name: values[kept] for name in by_case if (values := getattr(self, name)) is not None}
        return replace(self, response=self.response.take(kept), distribution=self.distribution.take(kept), **taken)

    @property
    def by_fit(self) -> "Cases":
        """The same cases, in a part for each fit."""
        return self if self.fit is None else self.once(_by_fit)

    def over_fits(self, by_fit: Floats) -> Floats:
        """The sum in each part, of a value for each part of `by_fit`."""
        return by_fit if self.fit is None else sums(by_fit, self.part_of_fit, self.parts)

    @cached_property
    def part_of_fit(self) -> Ints:
        """The part that holds each part of `by_fit`."""
        if self.fit is None:
            return np.arange(self.parts)
        part = np.zeros(self.by_fit.parts, np.intp)
        part[self.fit] = self.part
        return part

    def once(self, function: "Callable[[Cases], T]") -> T:
        """`function(self)`, kept for the other metrics that need it."""
        if function not in self._known:
            self._known[function] = function(self)
        return cast(T, self._known[function])

    def count(self, values: Any = 1.0) -> float:
        """A total over distinct cases, each with its mean over its predictions. Sampling weights play no part."""
        if self.copies is None and self.unit is None:
            return float(np.sum(np.broadcast_to(values, self.actual.shape)))
        return float(np.sum(values * self.share_of_case))

    @cached_property
    def share_of_case(self) -> Floats:
        """The distinct cases that each prediction stands for: its copies, over the times that it was predicted."""
        copies = np.ones(len(self.actual)) if self.copies is None else self.copies
        return copies if self.unit is None else copies / np.bincount(self.unit)[self.unit]

    @cached_property
    def n(self) -> float:
        """The number of distinct cases."""
        return round(self.count(), 6)

    @cached_property
    def clusters(self) -> int:
        return 0 if self.cluster is None else int(np.count_nonzero(np.bincount(self.cluster)))

    def total(self, values: Any) -> Floats:
        """A weighted sum for each part."""
        weighted = values if self.weight is None else values * self.weight
        if self._one_each:
            return np.asarray(weighted, float)
        if self._lengths is None:
            return sums(weighted, self.part, self.parts)
        return np.add.reduceat(weighted, np.cumsum(self._lengths) - self._lengths, dtype=float)

    @cached_property
    def _lengths(self) -> Ints | None:
        """The number of cases in each part, if the parts lie one after another and none is empty."""
        if self.parts == 1 or self._one_each or np.any(self.part[1:] < self.part[:-1]):
            return None
        lengths = np.diff(np.searchsorted(self.part, np.arange(self.parts + 1)))
        return lengths if lengths.all() else None

    @cached_property
    def _one_each(self) -> bool:
        return self.parts == len(self.part) and bool(np.all(self.part[1:] > self.part[:-1]))

    def mean(self, values: Any) -> Floats:
        return self.total(values) / self.size

    def each(self, by_part: Floats) -> Any:
        """A value for each case, from one for each part."""
        if self.parts == 1:
            return by_part[0]
        return by_part[self.part] if self._lengths is None else np.repeat(by_part, self._lengths, axis=0)

    @cached_property
    def size(self) -> Floats:
        if self.weight is None and (self.parts == 1 or self._one_each):
            return np.broadcast_to(len(self.actual) / self.parts, self.parts)
        return self.total(np.ones(len(self.part)))

    @cached_property
    def error(self) -> Floats:
        return self.actual - self.predicted

    @cached_property
    def ssr(self) -> Floats:
        total = self.total(self.error**2)
        total[self.size == 0] = np.nan
        return total

    @cached_property
    def called(self) -> Ints:
        """The position of each case's predicted class."""
        return self.response.classify(self.predicted, self.threshold) if self.own_calls is None else self.own_calls

    @cached_property
    def cell(self) -> Ints:
        """0 for a true positive, 1 for a false positive, 2 for a true negative, 3 for a false negative."""
        called = self.called == 1
        return np.asarray(2 * (~called).view(np.int8) + (called != (self.actual == 1)))

    @cached_property
    def table(self) -> Floats:
        """The weight in each cell, with a column for each part."""
        counts = np.bincount(self.part * 4 + self.cell, self.weight, 4 * self.parts)
        return counts.reshape(-1, 4).T.astype(float)

    def _order(self) -> Ints:
        """By part, and then from the highest prediction down."""
        falling = -self.predicted
        if self._lengths is not None and self._lengths.mean() > _SORTED_APART:
            ends = pairwise(np.append(0, np.cumsum(self._lengths)))
            return np.concatenate([start + np.argsort(falling[start:stop]) for start, stop in ends])
        order = np.argsort(falling)
        if self.parts == 1:
            return order
        return order[np.argsort(self.part.astype(np.min_scalar_type(self.parts))[order], kind="stable")]

    @cached_property
    def ranking(self) -> Ranking:
        order = self._order()
        score = self.predicted[order]
        part = self.part if self.parts == 1 else self.part[order]
        fresh = np.ones(len(order), bool)
        fresh[1:] = (score[1:] != score[:-1]) | (part[1:] != part[:-1])
        starts = np.flatnonzero(fresh)
        is_event = (self.actual == 1)[order]
        weight = 1.0 if self.weight is None else self.weight[order]
        events, others = weight * is_event, weight * ~is_event
        if len(starts) < len(order):
            events, others = np.add.reduceat(events, starts), np.add.reduceat(others, starts)
            score, part = score[starts], part[starts]
        tp, fp = (running(values, part, self.parts) for values in (events, others))
        return Ranking(order, starts, part, score, events, others, tp, fp)


def _by_fit(cases: Cases) -> Cases:
    assert cases.fit is not None
    return replace(cases, part=cases.fit, parts=int(cases.fit.max(initial=0)) + 1, fit=None)


def sums(values: Floats, part: Ints, parts: int) -> Floats:
    """The sum in each part."""
    return np.asarray([values.sum()] if parts == 1 else np.bincount(part, values, parts), float)


def running(values: Floats, part: Ints, parts: int) -> Floats:
    """Cumulative sums that start again with each part. `part` must be sorted."""
    so_far = np.cumsum(values)
    if parts > 1:
        # Taking off the running sum itself leaves exactly 0 where a part has had nothing yet, whatever the rounding.
        so_far -= np.append(0, so_far)[np.searchsorted(part, np.arange(parts))][part]
    return so_far
