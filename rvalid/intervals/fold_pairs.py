"""Fits that leave out two folds at a time, from which the nested and the full intervals are made."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Ints
from rvalid.resampling.loop import run_again
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.splits.folds import Splits

AT_ONCE = 4_000_000


class PairFits(NamedTuple):
    """Predictions from the fits without each fold of some partitions, and without each pair of them.

    `own` is the fold of each prediction's row. Its `part` is the other fold that its fit lacked, or its own if there
    was none. Folds are counted from 0, and on through the partitions.
    """

    held_out: HeldOut
    own: Ints


def pair_fits(run: Run, base: Splits, errors: str, rows: Ints | None = None) -> PairFits:
    """For some partitions of the run's rows, or only of those at `rows`."""
    splits, own, other = _pairs(base)
    sample = run.sample
    if rows is not None and len(rows) < run.splits.n:
        sample = replace(sample.take(rows), source=None)
    results = run_again(run, sample=replace(sample, errors=errors), splits=splits, want="test")
    held_out = HeldOut.scoring(run, splits, results.predictions)
    row = held_out.row if rows is None else rows[held_out.row]
    return PairFits(replace(held_out, row=row, part=other, reps=base.rep, folds=base.fold), own)


def _pairs(base: Splits) -> tuple[Splits, Ints, Ints]:
    """A fold for each pair of folds, and for each one alone. With each test entry, its own fold and the other one."""
    k = int(base.fold.max())
    partitions = int(base.rep.max())
    fold_of_row = np.empty((partitions, base.n), np.intp)
    fold_of_row[base.rep[base.owner] - 1, base.test] = base.fold[base.owner] - 1
    first, second = np.triu_indices(k)
    tested = (fold_of_row[:, None] == first[:, None]) | (fold_of_row[:, None] == second[:, None])
    partition, pair, row = np.nonzero(tested)
    splits = Splits(
        base.n,
        rep=np.repeat(np.arange(partitions), len(first)) + 1,
        fold=np.tile(np.arange(len(first)), partitions) + 1,
        test=row,
        bounds=np.append(0, np.cumsum(tested.sum(axis=2))),
    )
    own = fold_of_row[partition, row]
    other = first[pair] + second[pair] - own
    return splits, partition * k + own, partition * k + other
