"""Folds that train on only some of their training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rvalid.arrays import Ints
from rvalid.rng import derive_seed
from rvalid.splits.folds import Pairs, Splits, from_pairs
from rvalid.splits.units import Structure, Units, units_of


def subsamples(splits: Splits, structure: Structure, sizes: Sequence[int], seed: int) -> Iterator[Pairs]:
    """The same folds at each size. A fold's larger training sets hold its smaller ones.

    Groups come whole, so with them a training set is the first to reach the size.
    """
    units = units_of(structure)
    generator = np.random.default_rng(derive_seed(seed, 0))
    turns = []
    for fold in range(len(splits)):
        rows = splits.train_rows(fold)
        turns.append((rows, units.spread(_turns(units, generator))[rows]))
    for size in sizes:
        trains = [rows[turn <= np.sort(turn)[min(size, len(rows)) - 1]] for rows, turn in turns]
        pairs = from_pairs(splits.n, [(train, splits.test_rows(fold)) for fold, train in enumerate(trains)])
        yield replace(pairs, rep=splits.rep, fold=splits.fold)


def _turns(units: Units, generator: np.random.Generator) -> Ints:
    """Each unit's place in a random order, through which the members of each stratum are spread evenly."""
    places = generator.permutation(units.count).astype(float)
    for stratum in () if units.strata is None else np.unique(units.strata):
        members = np.flatnonzero(units.strata == stratum)
        places[members] = (generator.permutation(len(members)) + generator.random()) / len(members)
    return np.argsort(np.argsort(places))
