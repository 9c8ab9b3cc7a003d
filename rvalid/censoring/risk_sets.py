"""Who is still at risk at each time: the sums that Cox models and Kaplan-Meier estimates are made of."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rvalid.arrays import Floats, Ints

_TIE_TOLERANCE = float(np.sqrt(np.finfo(float).eps))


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
        times, position = np.unique(time, return_inverse=True)
        if stratum is None or strata == 1:
            return cls(position, times, np.zeros(len(times), np.intp), 1)
        keys, position = np.unique(stratum.astype(np.int64) * len(times) + position, return_inverse=True)
        return cls(position, times[keys % len(times)], keys // len(times), strata)

    def __len__(self) -> int:
        return len(self.time)

    def leaving(self, by_case: Floats) -> Floats:
        """For each set, the sum over the cases whose follow-up ends at its time."""
        return group_sums(by_case, self.of_case, len(self))

    def at_risk(self, by_case: Floats) -> Floats:
        """For each set, the sum over all its cases."""
        return self.from_here_on(self.leaving(by_case))

    def so_far(self, by_set: Floats) -> Floats:
        """For each set, the sum over it and the earlier sets of its stratum."""
        total = by_set.astype(float)
        for span in self._spans:
            np.cumsum(by_set[..., span], axis=-1, out=total[..., span])
        return total

    def from_here_on(self, by_set: Floats) -> Floats:
        """For each set, the sum over it and the later sets of its stratum."""
        total = by_set.astype(float)
        for span in self._spans:
            np.cumsum(by_set[..., span][..., ::-1], axis=-1, out=total[..., span][..., ::-1])
        return total

    def before(self, by_set: Floats) -> Floats:
        """For each set, the sum over the earlier sets of its stratum."""
        return np.where(np.diff(self.stratum, prepend=-1) > 0, 0, np.roll(self.so_far(by_set), 1))

    def after(self, by_set: Floats) -> Floats:
        """For each set, the sum over the later sets of its stratum."""
        return np.where(np.diff(self.stratum, append=self.strata) > 0, 0, np.roll(self.from_here_on(by_set), -1))

    def by_stratum(self, by_set: Floats) -> Floats:
        return group_sums(by_set, self.stratum, self.strata)

    @cached_property
    def last_times(self) -> Floats:
        """Where the follow-up of each stratum ends. Every stratum must have a case."""
        return self.time[np.searchsorted(self.stratum, np.arange(self.strata), side="right") - 1]

    @cached_property
    def _spans(self) -> list[slice]:
        """The strata that have several sets. Each is summed apart, or a large one's rounding would swamp the next."""
        edges = np.searchsorted(self.stratum, np.arange(self.strata + 1))
        return [slice(edges[i], edges[i + 1]) for i in np.flatnonzero(np.diff(edges) > 1)]


def group_sums(values: Floats, group: Ints, groups: int) -> Floats:
    """Sums by group, of a vector or of each row of a matrix."""
    if values.ndim == 1:
        return np.bincount(group, values, groups).astype(float, copy=False)
    return np.array([np.bincount(group, row, groups) for row in values], float).reshape(len(values), groups)
