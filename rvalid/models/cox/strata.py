"""The strata of a Cox model: the combinations of its `strata()` terms that the training rows have."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rvalid.arrays import Ints
from rvalid.formula.design import Design, Variables
from rvalid.formula.values.vectors import UnseenLevelError, labels_of


@dataclass(frozen=True, eq=False)
class Strata:
    """`seen` are the design's codes for them, in order."""

    design: Design
    seen: Ints

    @classmethod
    def learn(cls, design: Design, variables: Variables, n: int) -> Self:
        return cls(design, np.unique(design.strata(variables, n)))

    def of(self, variables: Variables, n: int) -> Ints:
        """Each row's place among the strata, or −1 if it is missing."""
        codes = self.design.strata(variables, n)
        unseen = ~np.isin(codes, self.seen) & (codes >= 0)
        if unseen.any():
            labels = self.labels(variables, codes, np.unique(codes[unseen]))
            raise UnseenLevelError(" + ".join(self.design.terms.strata), labels, unseen)
        return np.where(codes < 0, -1, np.searchsorted(self.seen, codes))

    def labels(self, variables: Variables, by_row: Ints, wanted: Ints) -> tuple[str, ...]:
        """The names of the strata that have the `wanted` codes in some rows."""
        if not self.design.terms.strata:
            return ()
        codes, first = np.unique(by_row, return_index=True)
        rows = first[np.searchsorted(codes, wanted)]
        parts = [labels_of(variables[label].take(rows)) for label in self.design.terms.strata]
        return tuple(", ".join(levels) for levels in zip(*parts, strict=True))
