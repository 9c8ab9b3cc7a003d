"""Sums over each fold's training rows, and predictions for its test rows, for many folds at once."""

from collections.abc import Iterator

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.models.linalg import CACHE, blocks, combine
from rvalid.splits.folds import Splits


def _test_blocks(splits: Splits, folds: Ints, width: int) -> Iterator[tuple[Ints, Ints, Mask]]:
    """Rectangles of test entries: which folds take part, a row of entries for each, and which are not padding.

    The folds advance through their rows together, so each rectangle reads from one stretch of memory.
    """
    sizes, start = splits.n_test[folds], 0
    while len(active := np.flatnonzero(sizes > start)):
        length = min(max(8, 2 * CACHE // (len(active) * width)), int(sizes.max()) - start)
        places = start + np.arange(length)
        last = sizes[active, None] - 1
        yield active, splits.bounds[folds[active], None] + np.minimum(places, last), places <= last
        start += length


def held_out_sums(
    columns: Floats, weights: Floats | None, score: Floats, splits: Splits, folds: Ints
) -> tuple[Floats, Floats]:
    """X'WX and X's over each fold's test rows."""
    size = len(columns)
    cross, gradient = np.zeros((len(folds), size, size)), np.zeros((len(folds), size))
    for active, entries, real in _test_blocks(splits, folds, size):
        rows = splits.test[entries]
        block = weighted = columns.take(rows, axis=1).transpose(1, 0, 2)
        if weights is not None or not real.all():
            weighted = block * (real if weights is None else weights[rows] * real)[:, None, :]
        cross[active] += weighted @ block.transpose(0, 2, 1)
        gradient[active] += (block @ (score[rows] * real)[:, :, None])[:, :, 0]
    return cross, gradient


def weighted_crosses(columns: Floats, weights: Floats) -> Floats:
    """X'WX for each row of weights."""
    (folds, n), size = weights.shape, len(columns)
    cross = np.zeros((folds, size, size))
    for some in blocks(folds, size * min(n, 1024), least=1):
        for rows in blocks(n, size * len(cross[some]), least=1024):
            stacked = (weights[some, None, rows] * columns[:, rows]).reshape(-1, len(columns[0, rows]))
            cross[some] += (stacked @ columns[:, rows].T).reshape(-1, size, size)
    return cross


def predict_tests(columns: Floats, betas: Floats, splits: Splits, folds: Ints, out: Floats) -> None:
    """Write each fold's linear predictor at its test entries."""
    for active, entries, _ in _test_blocks(splits, folds, len(columns)):
        out[entries] = combine(columns.take(splits.test[entries], axis=1), betas[active].T[:, :, None])
