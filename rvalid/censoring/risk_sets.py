"""Who is still at risk at each time: the sums that Cox models and Kaplan-Meier estimates are made of."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rvalid.arrays import Floats, Ints, Mask

CENSORED, EVENT, COMPETING = 0, 1, 2
"""The values of a status. A competing event is one that rules out the event that is predicted."""

_TIE_TOLERANCE = float(np.sqrt(np.finfo(float).eps))
"""That of R's survival, as a share of the mean time."""
_SPARSE = 8
"""With more than this many possible keys for each case, sorting the keys is quicker than ticking them off."""


def merge_near_ties(time: Floats) -> Floats:
    """Make times that differ only by rounding equal, as R's survival does: 0.1 + 0.2 is tied with 0.3."""
    distinct, position = np.unique(time, return_inverse=True)
    is_new = np.diff(distinct, prepend=-np.inf) > _TIE_TOLERANCE * np.abs(distinct).mean()
    return np.asarray(distinct[is_new][np.cumsum(is_new) - 1][position])


@dataclass(frozen=True, eq=False)
class RiskSets:
    """A risk set for each distinct time in each stratum, in order of stratum and then of time.

    A case is in the set of its own time, which `of_case` gives, and in all the earlier sets of its stratum.
    Arrays of values have their cases, or their sets, along the last axis.
    """

    of_case: Ints
    time: Floats
    stratum: Ints
    strata: int

    @classmethod
    def of(cls, time: Floats, stratum: Ints | None = None, strata: int = 1) -> Self:
        times, rank = np.unique(time, return_inverse=True)
        return cls.of_ranks(times, rank, stratum, strata)

    @classmethod
    def of_ranks(cls, times: Floats, rank: Ints, stratum: Ints | None = None, strata: int = 1) -> Self:
        """For cases whose times are `times[rank]`, where `times` rise."""
        key = rank if stratum is None or strata == 1 else stratum.astype(np.int64) * len(times) + rank
        keys, of_case = _distinct(key, strata * len(times))
        of_set = keys // len(times)
        return cls(of_case, times.take(keys - of_set * len(times)), of_set, strata)

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def stratum_of_case(self) -> Ints:
        return self.stratum[self.of_case]

    @cached_property
    def edges(self) -> Ints:
        """The first set of each stratum, and then the number of sets."""
        return np.searchsorted(self.stratum, np.arange(self.strata + 1))

    @cached_property
    def last_times(self) -> Floats:
        """Where the follow-up of each stratum ends. Every stratum must have a case."""
        return self.time[self.edges[1:] - 1]

    def leaving(self, by_case: Floats) -> Floats:
        """For each set, the sum over the cases whose follow-up ends at its time."""
        return group_sums(by_case, self.of_case, len(self))

    def so_far(self, by_set: Floats | Ints) -> Floats:
        """For each set, the sum over it and the earlier sets of its stratum."""
        total = by_set.astype(float)
        for span in self._spans:
            np.add.accumulate(total[..., span], axis=-1, out=total[..., span])
        return total

    def before(self, by_set: Floats, operation: np.ufunc = np.add) -> Floats:
        """For each set, the sum over the earlier sets of its stratum, or with `np.multiply` the product."""
        total = np.full(by_set.shape, float(operation.identity))
        for span in self._spans:
            operation.accumulate(by_set[..., span][..., :-1], axis=-1, out=total[..., span][..., 1:])
        return total

    def after(self, by_set: Floats) -> Floats:
        """For each set, the sum over the later sets of its stratum."""
        total = np.zeros(by_set.shape)
        for span in self._spans:
            np.add.accumulate(by_set[..., span][..., :0:-1], axis=-1, out=total[..., span][..., -2::-1])
        return total

    def by_stratum(self, by_set: Floats) -> Floats:
        return run_sums(by_set, self.edges)

    @cached_property
    def _spans(self) -> list[slice]:
        return long_runs(self.edges)


def long_runs(edges: Ints) -> list[slice]:
    """The runs between edges that have several members.

    Running sums start again in each, or the rounding of a large one would swamp the next.
    """
    ends = edges.tolist()
    return [slice(ends[i], ends[i + 1]) for i in np.flatnonzero(edges[1:] - edges[:-1] > 1).tolist()]


def run_sums(values: Floats | Mask, edges: Ints) -> Floats:
    """The sums between consecutive edges, along the last axis."""
    if len(edges) == 2:
        return np.asarray(values.sum(axis=-1, keepdims=True, dtype=float))
    sums = np.zeros((*values.shape[:-1], len(edges) - 1))
    filled = np.flatnonzero(edges[1:] > edges[:-1])
    sums[..., filled] = np.add.reduceat(values, edges[filled], axis=-1, dtype=float)
    return sums


def group_sums(values: Floats, group: Ints, groups: int) -> Floats:
    """Sums by group, of a vector or of each row of a matrix."""
    if groups == 1:
        return np.asarray(values.sum(axis=-1, keepdims=True, dtype=float))
    if values.ndim == 1:
        return np.bincount(group, values, groups).astype(float, copy=False)
    return np.array([np.bincount(group, row, groups) for row in values], float).reshape(len(values), groups)


def sort_with_order(keys: Ints) -> tuple[Ints, Ints]:
    """Keys that are not negative in rising order, and their stable `argsort`.

    Sorting each key with its position in the low bits is several times quicker than NumPy's stable `argsort`, and
    quicker still in 32 bits.
    """
    bits = len(keys).bit_length()
    narrowest: type[np.unsignedinteger[Any]] = (
        np.uint32 if int(keys.max(initial=0)).bit_length() + bits <= 32 else np.uint64
    )
    packed = (keys.astype(narrowest) << bits) | np.arange(len(keys), dtype=narrowest)
    packed.sort()
    return (packed >> bits).astype(np.intp), (packed & ((1 << bits) - 1)).astype(np.intp)


def _distinct(keys: Ints, possible: int) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse, for keys from 0 to below `possible`."""
    if possible > _SPARSE * len(keys):
        return np.unique(keys, return_inverse=True)
    occurs = np.zeros(possible, bool)
    occurs[keys] = True
    distinct = np.flatnonzero(occurs)
    place = np.empty(possible, np.intp)
    place[distinct] = np.arange(len(distinct))
    return distinct, place[keys]
