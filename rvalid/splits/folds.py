"""A list of folds, as row positions. The four classes differ in how they hold the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError

MAX_PREDICTIONS = 500_000_000
MAX_REPEATS = 100_000


@dataclass(frozen=True, eq=False)
class Splits:
    """Fold i tests the rows `test[bounds[i]:bounds[i + 1]]`, in ascending order, and trains on all the others."""

    complementary: ClassVar[bool] = True
    """Whether each fold trains once on every row that it does not test."""

    n: int
    rep: Ints
    fold: Ints
    test: Ints
    bounds: Ints

    def __len__(self) -> int:
        return len(self.fold)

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
        return self.n - self.n_test

    @property
    def tests_each_row_once(self) -> bool:
        """Whether the folds are a single partition of the rows."""
        if not self.complementary or len(self.test) != self.n:
            return False
        tested = np.zeros(self.n, bool)
        tested[self.test] = True
        return bool(tested.all())

    def test_rows(self, i: int) -> Ints:
        return self.test[self.bounds[i] : self.bounds[i + 1]]

    def train_rows(self, i: int) -> Ints:
        return np.repeat(np.arange(self.n), self.counts(np.array([i]))[0])

    def entries(self, folds: Ints) -> Ints | slice:
        """The places in `test` of these folds' rows."""
        if len(folds) and np.all(np.diff(folds) == 1):
            return slice(self.bounds[folds[0]], self.bounds[folds[-1] + 1])
        sizes = self.n_test[folds]
        return np.asarray(np.repeat(self.bounds[folds] - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum()))

    def batches(self, tested: int) -> list[Ints]:
        """The folds, in runs that each test about that many rows."""
        firsts = np.searchsorted(self.bounds[:-1], np.arange(tested, len(self.test), tested))
        return [folds for folds in np.split(np.arange(len(self)), firsts) if len(folds)]

    def counts(self, folds: Ints) -> Ints:
        """How often each of these folds trains on each row."""
        counts = np.ones((len(folds), self.n), np.uint8)
        counts[np.repeat(np.arange(len(folds)), self.n_test[folds]), self.test[self.entries(folds)]] = 0
        return counts

    def training_totals(self, values: Floats) -> Floats:
        """The sum of a value for each row over each fold's training rows."""
        return np.asarray(values.sum() - np.bincount(self.owner, values[self.test], len(self)))

    def origins(self, times: Ints | Floats) -> Ints:
        """The last of the rows' times that each fold trains on."""
        return np.array([times[self.train_rows(i)].max() for i in range(len(self))], int)

    def subset(self, folds: Ints) -> Self:
        bounds = np.append(0, np.cumsum(self.n_test[folds]))
        test = self.test[self.entries(folds)]
        return replace(self, rep=self.rep[folds], fold=self.fold[folds], test=test, bounds=bounds)

    def tests_unseen_level(self, codes: Ints) -> Mask:
        """For each entry of `test`, whether its fold's training rows lack its level. A missing value has no level."""
        levels = codes.astype(np.int64) + 1
        totals = np.bincount(levels)
        tested = levels[self.test]
        lacking = np.zeros(len(tested), bool)
        if self.complementary:
            rare = np.flatnonzero(totals[tested] <= self.n_test[self.owner])
            pairs = self.owner[rare] * len(totals) + tested[rare]
            _, pair, held_out = np.unique(pairs, return_inverse=True, return_counts=True)
            lacking[rare] = held_out[pair] == totals[tested[rare]]
        else:
            for i in range(len(self)):
                entries = slice(self.bounds[i], self.bounds[i + 1])
                trained_on = np.bincount(levels[self.train_rows(i)], minlength=len(totals))
                lacking[entries] = trained_on[tested[entries]] == 0
        return lacking & (tested > 0)

    def lack_a_level(self, codes: Ints) -> Mask:
        """Which folds' training rows lack one of a factor's levels."""
        totals = np.bincount(codes)
        if not self.complementary:
            seen = (np.bincount(codes, self.counts(np.array([i]))[0]) for i in range(len(self)))
            return np.array([not by_level.all() for by_level in seen])
        tested = codes[self.test]
        at_risk = totals[tested] <= self.n_test[self.owner]
        pairs, held_out = np.unique(self.owner[at_risk] * len(totals) + tested[at_risk], return_counts=True)
        lacking = np.zeros(len(self), bool)
        lacking[pairs[held_out == totals[pairs % len(totals)]] // len(totals)] = True
        return lacking


@dataclass(frozen=True, eq=False)
class Resamples(Splits):
    """Fold i trains on row r `draws[i, r]` times."""

    complementary = False

    draws: Ints

    @property
    def n_train(self) -> Ints:
        return np.asarray(self.draws.sum(axis=1, dtype=np.int64))

    def counts(self, folds: Ints) -> Ints:
        return self.draws[folds]

    def training_totals(self, values: Floats) -> Floats:
        return np.array([drawn @ values for drawn in self.draws])

    def subset(self, folds: Ints) -> Self:
        return replace(super().subset(folds), draws=self.draws[folds])


@dataclass(frozen=True, eq=False)
class Windows(Splits):
    """Each row has a `period`, counted from 0. Fold i trains on the periods from `start[i]` to before `stop[i]`.

    `calendar` has each period's time, where a period may have no rows.
    """

    complementary = False

    period: Ints
    start: Ints
    stop: Ints
    calendar: Ints | None = None

    @property
    def n_train(self) -> Ints:
        return self.training_totals(np.ones(self.n)).astype(np.int64)

    def counts(self, folds: Ints) -> Ints:
        return ((self.period >= self.start[folds, None]) & (self.period < self.stop[folds, None])).view(np.uint8)

    def training_totals(self, values: Floats) -> Floats:
        before = np.append(0, np.cumsum(np.bincount(self.period, values)))
        return np.asarray(before[self.stop] - before[self.start], float)

    def origins(self, times: Ints | Floats) -> Ints:
        if self.calendar is not None:
            return np.asarray(self.calendar[self.stop - 1])
        last = np.full(self.period.max() + 1, -1)
        np.maximum.at(last, self.period, times.astype(int))
        return np.asarray(np.maximum.accumulate(last)[self.stop - 1])

    def subset(self, folds: Ints) -> Self:
        return replace(super().subset(folds), start=self.start[folds], stop=self.stop[folds])


@dataclass(frozen=True, eq=False)
class Pairs(Splits):
    """Fold i trains on the rows `train[i]`, which may repeat."""

    complementary = False

    train: tuple[Ints, ...]

    @property
    def n_train(self) -> Ints:
        return np.array([len(rows) for rows in self.train])

    def counts(self, folds: Ints) -> Ints:
        return np.array([np.bincount(self.train[i], minlength=self.n) for i in folds])

    def training_totals(self, values: Floats) -> Floats:
        return np.array([values[rows].sum() for rows in self.train])

    def subset(self, folds: Ints) -> Self:
        return replace(super().subset(folds), train=tuple(self.train[i] for i in folds))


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


def from_draws(draws: Ints) -> Resamples:
    """A fold for each resample, which tests the rows that it never drew."""
    times, n = draws.shape
    left_out = [np.flatnonzero(drawn == 0).astype(np.int32) for drawn in draws]
    bounds = np.append(0, np.cumsum([len(rows) for rows in left_out]))
    return Resamples(n, np.ones(times, int), np.arange(1, times + 1), np.concatenate(left_out), bounds, draws)


def from_pairs(n: int, pairs: Sequence[tuple[Ints, Ints]]) -> Pairs:
    """A fold for each pair of training rows and test rows."""
    trains = [train for train, _ in pairs]
    tests = [np.sort(test) for _, test in pairs]
    folds = np.arange(1, len(pairs) + 1)
    bounds = np.append(0, np.cumsum([len(test) for test in tests]))
    return Pairs(n, np.ones(len(pairs), int), folds, np.concatenate(tests), bounds, tuple(trains))


def whole_sample(n: int, tested: int) -> Resamples:
    """One fold that trains on all n rows, and tests the first rows of some table."""
    one = np.ones(1, int)
    return Resamples(n, one, one, np.arange(tested), np.array([0, tested]), np.ones((1, n), np.uint8))


def stable_order(codes: Ints) -> Ints:
    """A stable sort of small non-negative integers. In 16 bits or fewer numpy does it in linear time."""
    return np.argsort(codes.astype(np.min_scalar_type(int(codes.max(initial=0)))), kind="stable")


def check_total(name: str, repeats: int, n: int, width: int = 1) -> None:
    """Refuse a run whose predictions would not fit in memory. Each row has `width` of them, as for several classes."""
    if repeats * n * width > MAX_PREDICTIONS:
        raise RvalidError(
            f"{name}={repeats:,} on {n:,} rows would make {repeats * n * width:,} predictions; the limit is "
            f"{MAX_PREDICTIONS:,}. Lower {name}."
        )
