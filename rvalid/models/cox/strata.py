"""The strata of a Cox model: the combinations of its `strata()` terms that the training rows have."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rvalid.arrays import Ints
from rvalid.formula.design import Design, Variables
from rvalid.formula.values.vectors import UnseenLevelError, labels_of


@dataclass(frozen=True, eq=False)
class Strata:
    """`seen` are the design's codes for them, in order. A model without `strata()` has one, and no `names`."""

    design: Design
    seen: Ints
    names: tuple[str, ...]

    @classmethod
    def learn(cls, design: Design, variables: Variables, n: int) -> Self:
        if not design.terms.strata:
            return cls(design, np.zeros(1, np.intp), ())
        seen, first_rows = np.unique(design.strata(variables, n), return_index=True)
        return cls(design, seen, _names(design, variables, first_rows))

    def of(self, variables: Variables, n: int) -> Ints:
        """Each row's place among the strata, or −1 if it is missing."""
        if not self.names:
            return np.zeros(n, np.intp)
        codes = self.design.strata(variables, n)
        unseen = ~np.isin(codes, self.seen) & (codes >= 0)
        if unseen.any():
            first_rows = np.flatnonzero(unseen)[np.unique(codes[unseen], return_index=True)[1]]
            names = _names(self.design, variables, first_rows)
            raise UnseenLevelError(" + ".join(self.design.terms.strata), names, unseen)
        return np.where(codes < 0, -1, np.searchsorted(self.seen, codes))


def _names(design: Design, variables: Variables, rows: Ints) -> tuple[str, ...]:
    """The stratum of each of some rows, as in "west, treated=1"."""
    parts = [labels_of(variables[label].take(rows)) for label in design.terms.strata]
    return tuple(", ".join(levels) for levels in zip(*parts, strict=True))
