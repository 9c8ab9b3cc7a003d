"""Sums over each fold's training rows, and predictions for its test rows, for many folds at once."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.numerics.linalg import CACHE, MANY_COLUMNS, blocks, combine, cross
from rvalid.splits.folds import Splits

LARGE_FOLD = 4096


class HeldOutBlock(NamedTuple):
    """Test rows that fit in the cache: the folds that they are from, and for each its entries in `test` and its rows.

    `columns` is column × fold × row. If short folds were padded, `real` marks the places that are not padding.
    """

    folds: Any
    entries: Any
    rows: Any
    columns: Floats
    real: Mask | None = None


def _held_out_blocks(columns: Floats, splits: Splits, folds: Ints, width: int) -> Iterator[HeldOutBlock]:
    """Large folds whose rows are consecutive need no copying, and fill the cache at `width` values a row."""
    sizes = splits.n_test[folds]
    first = splits.test[np.minimum(splits.bounds[folds], len(splits.test) - 1)]
    last = splits.test[splits.bounds[folds + 1] - 1]
    if sizes.min() < LARGE_FOLD or not np.array_equal(last - first + 1, sizes):
        yield from _gathered_blocks(columns, splits, folds)
        return
    for i, (entry, row, size) in enumerate(zip(splits.bounds[folds], first, sizes, strict=True)):
        for run in blocks(size, width):
            stop = min(run.stop, size)
            rows = np.s_[None, row + run.start : row + stop]
            yield HeldOutBlock(slice(i, i + 1), np.s_[None, entry + run.start : entry + stop], rows, columns[:, *rows])


def _gathered_blocks(columns: Floats, splits: Splits, folds: Ints) -> Iterator[HeldOutBlock]:
    sizes = splits.n_test[folds]
    start = 0
    while len(active := np.flatnonzero(sizes > start)):
        count = max(8, 2 * CACHE // (len(active) * len(columns)))
        places = np.arange(start, min(start + count, sizes.max()))
        real = places < sizes[active, None]
        entries = splits.bounds[folds[active], None] + np.minimum(places, sizes[active, None] - 1)
        rows = splits.test[entries]
        yield HeldOutBlock(active, entries, rows, columns.take(rows, axis=1), None if real.all() else real)
        start += len(places)


def held_out_sums(
    columns: Floats, weights: Floats | None, score: Floats, splits: Splits, folds: Ints
) -> tuple[Floats, Floats]:
    """X'WX and X's over each fold's test rows."""
    size = len(columns)
    crosses = np.zeros((len(folds), size, size))
    gradients = np.zeros((len(folds), size))
    for active, _, rows, block, real in _held_out_blocks(columns, splits, folds, 2 * size):
        weight = None if weights is None else weights[rows]
        residual = score[rows]
        if real is not None:
            weight = real * (1.0 if weight is None else weight)
            residual = real * residual
        crosses[active] += cross(block.swapaxes(0, 1), weight)
        gradients[active] += (block.swapaxes(0, 1) @ residual[:, :, None])[:, :, 0]
    return crosses, gradients


def weighted_crosses(columns: Floats, weights: Floats) -> Floats:
    """X'WX for each row of weights."""
    folds, n = weights.shape
    size = len(columns)
    total = np.zeros((folds, size, size))
    if size > MANY_COLUMNS:
        for own, weight in zip(total, weights, strict=True):
            used = np.flatnonzero(weight)
            for rows in blocks(len(used), size, least=1024):
                own += cross(columns.take(used[rows], axis=1), weight[used[rows]])
        return total
    for some in blocks(folds, size * min(n, 1024), least=1):
        for rows in blocks(n, size * len(total[some]), least=1024):
            stacked = (weights[some, None, rows] * columns[:, rows]).reshape(-1, len(columns[0, rows]))
            total[some] += (stacked @ columns[:, rows].T).reshape(-1, size, size)
    return total


def predict_tests(columns: Floats, betas: Floats, splits: Splits, folds: Ints, out: Floats) -> None:
    """Write each fold's linear predictor at its test entries."""
    for active, entries, _, block, _ in _held_out_blocks(columns, splits, folds, 4):
        out[entries] = combine(block, betas[active].T[:, :, None])
