"""Folds that the caller gives as pairs of training and test positions."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.splits.folds import MAX_PREDICTIONS, MAX_REPEATS, Splits, from_labels, from_pairs
from rvalid.splits.units import Structure
from rvalid.text import clip, counted

_EXAMPLE = "as in folds=[(range(30), range(30, 40))]"


class _Fold(NamedTuple):
    """`train` is None where it is every row but those of `test`."""

    train: Ints | None
    test: Ints


def holds_pairs(folds: Any) -> bool:
    """Whether `folds` is meant as pairs. A label for each row is one value, or a tuple of single values."""
    if isinstance(folds, Iterator):
        return True
    if not isinstance(folds, list | tuple) or not folds:
        return False
    if isinstance(folds[0], tuple):
        return any(map(pd.api.types.is_list_like, folds[0]))
    return bool(pd.api.types.is_list_like(folds[0]))


def from_given_pairs(pairs: Iterable[Any], index: pd.Index, used: Ints, structure: Structure) -> Splits:
    """The positions count every row of the data, whose `index` this is. Rows that are not `used` fall out."""
    place = np.full(len(index), -1)
    place[used] = np.arange(len(used))
    folds = []
    stored = 0
    for number, pair in enumerate(pairs, 1):
        train, test = (place[rows][place[rows] >= 0] for rows in _read_pair(pair, number, index))
        if len(test):
            _check_apart(train, test, number, structure)
            is_rest = len(train) + len(test) == len(used) and np.bincount(train).max() == 1
            folds.append(_Fold(None if is_rest else train, test))
            stored += len(test) if is_rest else len(train) + len(test)
        if number > max(MAX_REPEATS, len(index)) or stored > MAX_PREDICTIONS:
            raise RvalidError(f"folds holds too much: it had not ended after {number:,} pairs. Use fewer.")
    if not folds:
        raise RvalidError("folds tests no row that can be used. If it is a generator, it may have been used up.")
    if labels := _as_partitions(folds, len(used)):
        return from_labels(labels)
    everything = np.arange(len(used))
    whole = [(np.delete(everything, test) if train is None else train, test) for train, test in folds]
    return from_pairs(len(used), whole)


def _read_pair(pair: Any, number: int, index: pd.Index) -> tuple[Ints, Ints]:
    if not (isinstance(pair, list | tuple) and len(pair) == 2 and all(map(pd.api.types.is_list_like, pair))):
        raise RvalidError(
            f"Each of folds must be a pair of training and test positions, {_EXAMPLE}, but number {number} is "
            f"{clip(repr(pair), 40)}."
        )
    train, test = (_positions(rows, number, index) for rows in pair)
    if len(train) == 0 or len(test) == 0:
        raise RvalidError(f"Fold {number} has no {'test' if len(train) else 'training'} rows.")
    tested = np.bincount(test, minlength=len(index))
    if len(shared := np.unique(train[tested[train] > 0])):
        raise RvalidError(
            f"In fold {number} the training and test rows overlap in {counted(len(shared), 'row')}, the first at "
            f"position {shared[0]}. A model scored on its own training rows looks better than it is."
        )
    if tested.max() > 1:
        raise RvalidError(f"Fold {number} tests the row at position {tested.argmax()} more than once.")
    return train, test


def _positions(rows: Any, number: int, index: pd.Index) -> Ints:
    n = len(index)
    if isinstance(rows, pd.Index) and not index.equals(pd.RangeIndex(n)):
        raise RvalidError("folds takes positions, and an Index holds labels. Use data.index.get_indexer(labels).")
    if isinstance(rows, range) and len(rows) > n:
        rows = [rows[0], rows[-1]]  # One of them is out of bounds.
    values = np.asarray(sorted(rows) if isinstance(rows, set | frozenset | Iterator) else rows)
    if values.dtype == bool and values.shape == (n,):
        return np.flatnonzero(values)
    if values.size and (values.ndim != 1 or values.dtype.kind not in "iu"):
        raise RvalidError(f"Fold {number} must hold whole numbers, {_EXAMPLE}, or True and False for every row.")
    if len(outside := values[(values < 0) | (values >= n)]):
        raise RvalidError(f"Fold {number} has the position {outside[0]}, but the rows count from 0 to {n - 1}.")
    return values.astype(np.intp)


def _check_apart(train: Ints, test: Ints, number: int, structure: Structure) -> None:
    if len(train) == 0:
        raise RvalidError(f"Every training row of fold {number} was dropped, as incomplete or outside the subset.")
    if structure.groups is not None and np.isin(structure.groups[test], structure.groups[train]).any():
        raise RvalidError(f"Fold {number} has rows of one group in both training and test, which groups forbids.")
    if structure.time is not None and structure.time[train].max() >= structure.time[test].min():
        raise RvalidError(f"Fold {number} tests a row that is no later than a training row, which time forbids.")


def _as_partitions(folds: list[_Fold], n: int) -> list[Ints]:
    """Each repeat's label for each row, if the folds make up whole repeats of cross-validation, or else nothing."""
    repeats: list[Ints] = []
    labels = np.zeros(n, np.int32)
    for train, test in folds:
        if train is not None or labels[test].any():
            return []
        labels[test] = labels.max() + 1
        if labels.all():
            repeats.append(labels)
            labels = np.zeros(n, np.int32)
    return [] if labels.any() else repeats
