"""Splits that draw their training rows: the holdout and the bootstrap."""

import math
from typing import Any

import numpy as np

from rvalid.arguments import fraction, whole
from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.rng import Stream
from rvalid.splits.folds import MAX_REPEATS, Splits, check_total, from_draws, from_labels, stable_order
from rvalid.splits.partitions import time_ranks
from rvalid.splits.units import Structure, Units, units_of
from rvalid.text import counted


def training_rows(structure: Structure, prop: Any, seed: int) -> Ints:
    """The holdout's training rows, in the order drawn."""
    prop = fraction("prop", prop)
    if structure.time is not None:
        times = time_ranks(structure)
        return np.flatnonzero(times < _size(int(times.max()) + 1, prop, "distinct time"))
    units = units_of(structure)
    size = _size(units.count, prop, units.noun)
    stream = Stream(seed)
    chosen = stream.sample(units.count, size) if units.strata is None else _stratified(units.strata, size, stream)
    return chosen if units.of_row is None else np.flatnonzero(np.isin(units.of_row, chosen))


def single_split(structure: Structure, prop: Any, seed: int) -> Splits:
    """The holdout, as one fold."""
    labels = np.ones(structure.n, int)
    labels[training_rows(structure, prop, seed)] = 0
    return from_labels([labels])


def _size(count: int, prop: float, noun: str) -> int:
    size = math.floor(prop * count)
    if not 0 < size < count:
        raise RvalidError(f"prop={prop:g} of {counted(count, noun)} leaves nothing to train on, or nothing to test.")
    return size


def _stratified(strata: Ints, size: int, stream: Stream) -> Ints:
    """Each stratum's share, rounded down; the rows still wanted go to the largest remainders."""
    totals = np.bincount(strata)
    quota, remainder = np.divmod(totals * size, len(strata))
    quota[np.argsort(-remainder, kind="stable")[: size - quota.sum()]] += 1
    order = stream.sample(len(strata))
    place = np.empty(len(strata), int)
    place[stable_order(strata[order])] = np.arange(len(strata)) - np.repeat(np.cumsum(totals) - totals, totals)
    return order[place < quota[strata[order]]]


def resamples(structure: Structure, times: Any, seed: int) -> Splits:
    """Bootstrap resamples, of rows or of whole groups, within strata if there are any."""
    times = whole("times", times, 1, MAX_REPEATS)
    check_total("times", times, structure.n)
    units = units_of(structure)
    stream = Stream(seed)
    pools = _pools(units)
    if max(map(len, pools)) < 2:
        raise RvalidError(f"There is only one {units.noun} to draw from, so no row could be out of bag.")
    draws = np.empty((times, units.count), np.uint8)
    for counts in draws:
        for pool in pools:
            counts[pool] = np.bincount(stream.with_replacement(len(pool), len(pool)), minlength=len(pool))
    return from_draws(units.spread(draws))


def _pools(units: Units) -> list[Ints]:
    if units.strata is None:
        return [np.arange(units.count)]
    return [pool for pool in np.split(stable_order(units.strata), np.cumsum(np.bincount(units.strata))) if len(pool)]
