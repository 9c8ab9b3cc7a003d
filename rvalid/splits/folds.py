"""A list of folds, as row positions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rvalid.arrays import Ints, Mask
from rvalid.errors import RvalidError

MAX_PREDICTIONS = 500_000_000
MAX_REPEATS = 100_000


@dataclass(frozen=True, eq=False)
class Splits:
    """Fold i tests the rows `test[bounds[i]:bounds[i + 1]]`, in ascending order, and trains on all the others.

    With `draws`, it trains on row r `draws[i, r]` times instead. With `blocks`, it trains on the rows whose block
    comes before its fold number.
    """

    n: int
    rep: Ints
    fold: Ints
    test: Ints
    bounds: Ints
    draws: Ints | None = None
    blocks: Ints | None = None

    def __len__(self) -> int:
        return len(self.fold)

    @property
    def complementary(self) -> bool:
        return self.draws is None and self.blocks is None

    @cached_property
    def n_test(self) -> Ints:
        return np.diff(self.bounds)

    @cached_property
    def owner(self) -> Ints:
        """The fold to which each entry of `test` belongs."""
        folds = np.arange(len(self))
        return folds if np.all(self.n_test == 1) else np.repeat(folds, self.n_test)

    @property
    def n_train(self) -> Ints:
        if self.draws is not None:
            return np.asarray(self.draws.sum(axis=1, dtype=np.int64))
        return self.n - self.n_test if self.blocks is None else np.cumsum(np.bincount(self.blocks))[self.fold - 1]

    def test_rows(self, i: int) -> Ints:
        return self.test[self.bounds[i] : self.bounds[i + 1]]

    def train_rows(self, i: int) -> Ints:
        return np.repeat(np.arange(self.n), self.counts(np.array([i]))[0])

    def entries(self, folds: Ints) -> Ints:
        """The places in `test` of these folds' rows."""
        sizes = self.n_test[folds]
        return np.asarray(np.repeat(self.bounds[folds] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum()))

    def counts(self, folds: Ints) -> Ints:
        """How often each of these folds trains on each row."""
        if self.draws is not None:
            return self.draws[folds]
        if self.blocks is not None:
            return (self.blocks < self.fold[folds, None]).view(np.uint8)
        counts = np.ones((len(folds), self.n), np.uint8)
        counts[np.repeat(np.arange(len(folds)), self.n_test[folds]), self.test[self.entries(folds)]] = 0
        return counts

    def subset(self, folds: Ints) -> Self:
        return replace(
            self,
            rep=self.rep[folds],
            fold=self.fold[folds],
            test=self.test[self.entries(folds)],
            bounds=np.append(0, np.cumsum(self.n_test[folds])),
            draws=None if self.draws is None else self.draws[folds],
        )

    def lack_a_level(self, codes: Ints) -> Mask:
        """Which folds' training rows lack one of a factor's levels."""
        totals = np.bincount(codes)
        if self.draws is not None:
            return np.array([not np.bincount(codes, drawn).all() for drawn in self.draws])
        if self.blocks is not None:
            first = np.full(len(totals), self.blocks.max())
            np.minimum.at(first, codes, self.blocks)
            return np.asarray(self.fold <= first.max())
        tested = codes[self.test]
        at_risk = totals[tested] <= self.n_test[self.owner]
        pairs, held = np.unique(self.owner[at_risk] * len(totals) + tested[at_risk], return_counts=True)
        lacking = np.zeros(len(self), bool)
        lacking[pairs[held == totals[pairs % len(totals)]] // len(totals)] = True
        return lacking


def from_labels(labels: Sequence[Ints]) -> Splits:
    """Folds from a label for each row in each repeat. Label 0 is never tested, and a label not used is no fold."""
    reps, folds, tests, sizes = [], [], [], []
    for rep, label in enumerate(labels, 1):
        counts = np.bincount(label)
        present = np.flatnonzero(counts[1:]) + 1
        reps.append(np.full(len(present), rep))
        folds.append(present)
        sizes.append(counts[present])
        tests.append(stable_order(label)[counts[0] :])
    bounds = np.append(0, np.cumsum(np.concatenate(sizes)))
    return Splits(len(labels[0]), np.concatenate(reps), np.concatenate(folds), np.concatenate(tests), bounds)


def from_draws(draws: Ints) -> Splits:
    """A fold for each resample, which tests the rows that it never drew."""
    times, n = draws.shape
    left_out = draws == 0
    bounds = np.append(0, np.cumsum(left_out.sum(axis=1)))
    return Splits(n, np.ones(times, int), np.arange(1, times + 1), np.flatnonzero(left_out) % n, bounds, draws)


def stable_order(codes: Ints) -> Ints:
    """A stable sort of small non-negative integers. In 16 bits or fewer numpy does it in linear time."""
    return np.argsort(codes.astype(np.min_scalar_type(int(codes.max(initial=0)))), kind="stable")


def check_total(name: str, repeats: int, n: int) -> None:
    """Refuse a run whose predictions would not fit in memory."""
    if repeats * n > MAX_PREDICTIONS:
        raise RvalidError(
            f"{name}={repeats:,} on {n:,} rows would make {repeats * n:,} predictions; the limit is "
            f"{MAX_PREDICTIONS:,}. Lower {name}."
        )
