"""How many values in a range of positions lie below a limit, for many ranges at once, in O(n log n)."""

from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.censoring.risk_sets import long_runs

_DIGITS_IN_A_WORD = 6
"""Ranks that differ only in this many binary digits can each have a bit of one 64-bit word."""


class Ranks(NamedTuple):
    """Each value has a rank of its `own`, from 0. It and its ties have those from `low` to below `high`."""

    own: Ints
    low: Ints
    high: Ints

    @classmethod
    def within(cls, values: Floats, edges: Ints) -> "Ranks":
        """Starting again in each run between edges, since small ranks have few digits to work through."""
        order = np.arange(len(values))
        for run in long_runs(edges):
            order[run] = run.start + values[run].argsort()
        place = np.empty(len(values), np.intp)
        place[order] = np.arange(len(values))
        run_starts = np.repeat(edges[:-1], np.diff(edges))
        own = place - run_starts

        ordered = values[order]
        is_new = np.concatenate([[True], ordered[1:] != ordered[:-1], [True]])
        is_new[edges] = True
        if is_new.all():
            return cls(own, own, own + 1)
        firsts, tie = np.flatnonzero(is_new), np.cumsum(is_new)[place]
        return cls(own, firsts[tie - 1] - run_starts, firsts[tie] - run_starts)

    def take(self, positions: Ints) -> "Ranks":
        return Ranks(*(each[positions] for each in self))


def weight_below(ranks: Ints, weights: Floats, limits: Ranks, start: Ints, end: Ints) -> tuple[Floats, Floats]:
    """For each range of positions, the weight of the ranks under its limit, with ties counting half, and of all.

    No range may hold a rank twice, or hold its limit's own rank.
    """
    tied = np.flatnonzero(limits.high - limits.low > 1)
    ranges = np.array([np.append(start, start[tied]), np.append(end, end[tied])], np.int32)
    found = _strictly_below(ranks, weights, np.append(limits.low, limits.high[tied]).astype(np.int32), ranges)
    below, through = np.split(found, [len(start)])
    below[tied] = (below[tied] + through) / 2
    return below, _range_sums(weights, start, end)


def _strictly_below(ranks: Ints, weights: Floats, limit: Ints, ranges: Ints) -> Floats:
    """A wavelet matrix (Claude and Navarro 2012), which overwrites the `ranges`.

    Each pass splits the ranks stably by one binary digit, from the highest, and narrows each range to the ranks that
    so far agree with its limit.
    """
    is_weighted = bool((weights != 1).any())
    highest = int(max(ranks.max(initial=0), limit.max(initial=0)))
    ranks = ranks.astype(np.min_scalar_type(highest))
    below = np.zeros(len(limit), float if is_weighted else np.int32)
    zeros_before = np.zeros(len(ranks) + 1, np.int32)
    for digit in reversed(range(0 if is_weighted else _DIGITS_IN_A_WORD, highest.bit_length())):
        is_zero = (ranks & (1 << digit)) == 0
        limit_is_one = (limit >> digit) & 1
        np.cumsum(is_zero, out=zeros_before[1:])
        among_zeros = zeros_before.take(ranges)
        ranks = np.concatenate([ranks.compress(is_zero), ranks.compress(~is_zero)])
        if is_weighted:
            weights = np.concatenate([weights.compress(is_zero), weights.compress(~is_zero)])
            below += limit_is_one * _range_sums(weights[: zeros_before[-1]], *among_zeros)
        else:
            below += limit_is_one * (among_zeros[1] - among_zeros[0])
        # Among the ones, a position p becomes zeros + p - zeros_before[p]. Multiplying is quicker than np.where.
        ranges += zeros_before[-1] - 2 * among_zeros
        ranges *= limit_is_one
        ranges += among_zeros
    return below if is_weighted else below + _count_by_bits(ranks, limit, ranges)


def _count_by_bits(ranks: Ints, limit: Ints, ranges: Ints) -> Floats:
    """For ranges whose ranks agree with their limit in all but the last digits. The running sum may wrap around."""
    last_digits = (1 << _DIGITS_IN_A_WORD) - 1
    bit = np.uint64(1) << np.arange(last_digits + 1, dtype=np.uint64)
    present = _range_sums(bit.take(ranks & last_digits), *ranges)
    return np.asarray(np.bitwise_count(present & (bit - 1).take(limit & last_digits)), float)


def _range_sums(values: np.ndarray, start: Ints, end: Ints) -> np.ndarray:
    so_far = np.zeros(len(values) + 1, values.dtype)
    np.cumsum(values, out=so_far[1:])
    return np.asarray(so_far.take(end) - so_far.take(start))
