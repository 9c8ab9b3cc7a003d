"""k-fold splits: at random, leave-one-out, forward in time, and by labels."""

from typing import Any, NamedTuple

import numpy as np

from rvalid.arguments import choice, whole
from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.rng import Stream
from rvalid.splits.folds import MAX_PREDICTIONS, MAX_REPEATS, Splits, Windows, check_total, from_labels, stable_order
from rvalid.splits.units import Structure, Units, ranks, units_of
from rvalid.text import counted


def check_k(k: Any) -> int | None:
    """The number of folds, or None for leave-one-out."""
    if isinstance(k, str):
        if k.lower() != "loo":
            raise RvalidError(f"k must be a whole number of at least 2, or 'loo', not {k!r}.")
        return None
    return whole("k", k, 2)


def kfold(structure: Structure, k: Any, seed: int, reps: Any = 1, like: Any = None) -> Splits:
    """The folds of cross-validation."""
    k = check_k(k)
    reps = whole("reps", reps, 1, MAX_REPEATS)
    if like is not None:
        choice("like", like, ["cv", "boot", "rsample"])
        if structure.strata is not None or structure.time is not None:
            raise RvalidError("like= copies an R package's plain random folds, so it cannot go with strata or time.")
    if structure.time is not None:
        if reps > 1:
            raise RvalidError("Folds by time are not random, so reps must be 1.")
        return _forward(time_ranks(structure), k)
    units = units_of(structure)
    if units.count < (k or 2):
        remedy = f"Use k={units.count} or fewer." if units.count > 1 else "At least 2 are needed."
        raise RvalidError(f"k={k or 'loo'} is more folds than the {counted(units.count, units.noun)} used. {remedy}")
    if k is None or (k == units.count and like in (None, "cv")):
        if reps > 1:
            raise RvalidError("Leave-one-out is not random, so reps must be 1.")
        if units.of_row is None:
            steps = np.arange(units.count + 1)
            return Splits(units.count, np.ones(units.count, int), steps[1:], steps[:-1], steps)
        return from_labels([units.of_row + 1])
    check_total("reps", reps, structure.n)
    stream = Stream(seed)
    splits = from_labels([units.spread(_labels(units, k, stream, like)) for _ in range(reps)])
    if splits.n_test.max() == structure.n:
        raise RvalidError("With like='boot' this seed puts every row in one fold. Use another seed.")
    return splits


def _run_labels(n: int, k: int) -> Ints:
    """Labels for k consecutive runs, the first n % k of them one longer."""
    return np.repeat(np.arange(1, k + 1, dtype=np.int32), n // k + (np.arange(k) < n % k))


def _labels(units: Units, k: int, stream: Stream, like: str | None) -> Ints:
    n = units.count
    if like in ("boot", "rsample"):
        return stream.sample(-(-n // k) * k if like == "boot" else n, n) % k + 1
    order = stream.sample(n)
    labels = np.empty(n, np.int32)
    if units.strata is None:
        labels[order] = _run_labels(n, k)
        return labels
    order = order[stable_order(units.strata[order])]
    labels[order] = np.arange(n) % k + 1 if units.tallies is None else _balance(units.tallies[order], k)
    return labels


def _balance(tallies: Ints, k: int) -> Ints:
    """Give each group to the fold with the fewest rows of the group's rarest class, then the fewest rows in all."""
    filled = np.zeros((tallies.shape[1], k), np.int64)
    sizes = np.zeros(k, np.int64)
    labels = []
    ceiling = int(tallies.sum()) + 1
    for tally, rarest in zip(tallies, (tallies > 0).argmax(axis=1), strict=True):
        fold = int(np.argmin(filled[rarest] * ceiling + sizes))
        filled[:, fold] += tally
        sizes[fold] += tally.sum()
        labels.append(fold + 1)
    return np.array(labels)


def time_ranks(structure: Structure) -> Ints:
    """Each row's place among the distinct times."""
    if structure.strata is not None or structure.groups is not None:
        raise RvalidError("time fixes which rows go together, so it cannot be combined with strata or groups.")
    assert structure.time is not None
    return ranks(structure.time)


def _forward(times: Ints, k: int | None) -> Splits:
    distinct = int(times.max()) + 1
    if distinct <= (k or 2):
        raise RvalidError(f"k={k or 'loo'} needs {(k or 2) + 1} distinct times, but there are only {distinct}.")
    blocks = _run_labels(distinct, k + 1 if k else distinct)[times] - 1
    later = from_labels([blocks])
    return Windows(
        later.n, later.rep, later.fold, later.test, later.bounds, blocks, np.zeros_like(later.fold), later.fold
    )


class Window(NamedTuple):
    """The arguments of `rolling_origin`."""

    initial: int
    assess: int
    skip: int
    gap: int
    cumulative: bool


def rolling(times: Ints, calendar: Ints, window: Window, noun: str) -> Windows:
    """Folds at moving origins. As in rsample, a last test set that would be short is left out.

    The windows count the distinct times in `calendar`, of which the rows in use, at `times`, may lack some. An origin
    that is left with no rows to train on or to test makes no fold.
    """
    stop = np.arange(window.initial, len(calendar) - window.gap - window.assess + 1, window.skip + 1)
    if len(stop) == 0:
        raise RvalidError(
            f"initial, gap and assess add up to {window.initial + window.gap + window.assess:,}, but the data have "
            f"only {counted(len(calendar), noun)}. Lower one of them."
        )
    period = np.searchsorted(calendar, times)
    before = np.append(0, np.cumsum(np.bincount(period, minlength=len(calendar))))
    if before[window.initial] == 0:
        raise RvalidError(
            f"None of the first {counted(window.initial, noun)} has a complete row to train on, as a lag needs "
            f"earlier rows too. Raise initial above {period.min():,}."
        )
    start = np.zeros_like(stop) if window.cumulative else stop - window.initial
    first = before[stop + window.gap]
    last = before[stop + window.gap + window.assess]
    has_rows = (before[stop] > before[start]) & (last > first)
    if not has_rows.any():
        raise RvalidError(f"No complete row is left to test after the first {counted(window.initial, noun)}.")
    start, stop, first, last = (each[has_rows] for each in (start, stop, first, last))
    bounds = np.append(0, np.cumsum(last - first))
    if bounds[-1] > MAX_PREDICTIONS:
        raise RvalidError(f"That would make {bounds[-1]:,} predictions; the limit is {MAX_PREDICTIONS:,}. Raise skip.")
    order = stable_order(period)
    test = np.concatenate([np.sort(order[a:b]) for a, b in zip(first, last, strict=True)])
    folds = np.arange(1, len(stop) + 1)
    return Windows(len(times), np.ones_like(stop), folds, test, bounds, period, start, stop, calendar)


def given(labels: Ints | Floats, groups: Ints | None) -> Splits:
    """Folds from the caller's labels, numbered in the labels' order."""
    folds = ranks(labels) + 1
    if folds.max() < 2:
        raise RvalidError("folds has the same label in every row, but at least 2 folds are needed.")
    if groups is not None and len(np.unique(ranks(groups) * (folds.max() + 1) + folds)) > len(np.unique(groups)):
        raise RvalidError("folds puts rows of one group in different folds, which groups forbids. Drop one of the two.")
    return from_labels([folds])
