"""The units that a split deals out, which are rows or whole groups, and their strata."""

from dataclasses import dataclass

import numpy as np

from rvalid.arrays import Floats, Ints

_MOST_CLASSES = 5


@dataclass(frozen=True, eq=False)
class Structure:
    """What a split must respect, with a value for each row. Integer strata are classes, float strata numbers."""

    n: int
    strata: Ints | Floats | None = None
    groups: Ints | None = None
    time: Ints | Floats | None = None


@dataclass(frozen=True, eq=False)
class Units:
    """`tallies` counts each group's rows by stratum, and is present only if some group spans several strata."""

    count: int
    of_row: Ints | None
    strata: Ints | None
    tallies: Ints | None = None

    @property
    def noun(self) -> str:
        return "row" if self.of_row is None else "group"

    def spread(self, values: Ints) -> Ints:
        """From a value for each unit to one for each row."""
        return values if self.of_row is None else values[..., self.of_row]


def ranks(values: Ints | Floats) -> Ints:
    """0 for the smallest value, 1 for the next distinct one, and so on."""
    return np.unique(values, return_inverse=True)[1]


def units_of(structure: Structure) -> Units:
    """Groups take the quartile of their mean, or the rarest class among their rows."""
    groups = None if structure.groups is None else ranks(structure.groups)
    count = structure.n if groups is None else int(groups.max()) + 1
    values = structure.strata
    if values is None:
        return Units(count, groups, None)
    if values.dtype.kind == "f" and len(np.unique(values)) > _MOST_CLASSES:
        means = values if groups is None else np.bincount(groups, values) / np.bincount(groups)
        quartiles = np.quantile(means, [0.25, 0.5, 0.75])
        at_ceiling = (means == quartiles[-1]) & (quartiles[-1] == means.max())
        return Units(count, groups, ranks(np.searchsorted(quartiles, means) + at_ceiling))
    classes = ranks(values)
    if groups is None:
        return Units(count, None, classes)
    by_rarity = np.argsort(np.bincount(classes), kind="stable")
    rarity = np.argsort(by_rarity)[classes]
    rarest = np.full(count, len(by_rarity))
    np.minimum.at(rarest, groups, rarity)
    if np.array_equal(rarest[groups], rarity):
        return Units(count, groups, by_rarity[rarest])
    tallies = np.zeros((count, len(by_rarity)), np.int32)
    np.add.at(tallies, (groups, rarity), 1)
    return Units(count, groups, rarest, tallies)
