"""Sums over each fold's training rows, and predictions for its test rows, for many folds at once."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.models.linear.linalg import CACHE, blocks, combine, cross
from rvalid.splits.folds import Splits

LARGE_FOLD = 4096


def _test_blocks(
    columns: Floats, splits: Splits, folds: Ints, width: int
) -> Iterator[tuple[Any, Any, Any, Floats, Mask | None]]:
    """The folds' test rows, a cache-load at a time.

    Each load is which folds take part, their entries, their rows, the columns there (column × fold × row), and, if
    short folds were padded, which places are real. Large folds whose rows are consecutive need no copying,
    and come in runs that fill the cache at `width` values a row.
    """
    sizes, start = splits.n_test[folds], 0
    first, last = (
        splits.test[np.minimum(splits.bounds[folds], len(splits.test) - 1)],
        splits.test[splits.bounds[folds + 1] - 1],
    )
    if sizes.min() >= LARGE_FOLD and np.array_equal(last - first + 1, sizes):
        for i, (entry, row, size) in enumerate(zip(splits.bounds[folds], first, sizes, strict=True)):
            for run in blocks(size, width):
                entries, rows = (np.s_[None, at + run.start : at + min(run.stop, size)] for at in (entry, row))
                yield slice(i, i + 1), entries, rows, columns[:, *rows], None
        return
    while len(active := np.flatnonzero(sizes > start)):
        places = start + np.arange(min(max(8, 2 * CACHE // (len(active) * len(columns))), int(sizes.max()) - start))
        real = places < sizes[active, None]
        padded = splits.bounds[folds[active], None] + np.minimum(places, sizes[active, None] - 1)
        tested = splits.test[padded]
        yield active, padded, tested, columns.take(tested, axis=1), None if real.all() else real
        start += len(places)


def held_out_sums(
    columns: Floats, weights: Floats | None, score: Floats, splits: Splits, folds: Ints
) -> tuple[Floats, Floats]:
    """X'WX and X's over each fold's test rows."""
    size = len(columns)
    crosses, gradients = np.zeros((len(folds), size, size)), np.zeros((len(folds), size))
    for active, _, rows, block, real in _test_blocks(columns, splits, folds, 2 * size):
        weight, pull = None if weights is None else weights[rows], score[rows]
        if real is not None:
            weight, pull = real * (1.0 if weight is None else weight), real * pull
        crosses[active] += cross(block.swapaxes(0, 1), weight)
        gradients[active] += (block.swapaxes(0, 1) @ pull[:, :, None])[:, :, 0]
    return crosses, gradients


def weighted_crosses(columns: Floats, weights: Floats) -> Floats:
    """X'WX for each row of weights."""
    (folds, n), size = weights.shape, len(columns)
    total = np.zeros((folds, size, size))
    for some in blocks(folds, size * min(n, 1024), least=1):
        for rows in blocks(n, size * len(total[some]), least=1024):
            stacked = (weights[some, None, rows] * columns[:, rows]).reshape(-1, len(columns[0, rows]))
            total[some] += (stacked @ columns[:, rows].T).reshape(-1, size, size)
    return total


def predict_tests(columns: Floats, betas: Floats, splits: Splits, folds: Ints, out: Floats) -> None:
    """Write each fold's linear predictor at its test entries."""
    for active, entries, _, block, _ in _test_blocks(columns, splits, folds, 4):
        out[entries] = combine(block, betas[active].T[:, :, None])
