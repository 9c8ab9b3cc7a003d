"""What makes scikit-learn's trees grow as randomForest's do, whatever the units of the data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rvalid.arrays import Floats, Ints

_LEAF = -1
_LEAST_GAP = 1e-6
"""scikit-learn does not split between values that are within 1e-7 of each other."""
_LARGEST = 1e30
"""No stretched value may pass this, which is well within float32."""
_NARROW_RANGE = 1e-2
"""Values whose range is less than this share of their size would waste two of float32's seven digits."""
_GAPS_LEFT_CLOSED = 0.01
"""The share of gaps that may be rounding errors, and so must not decide the stretch."""
_MOST_COPIES = 5
"""In an unweighted resample, the rows of a node hardly ever average more copies than this."""


def origin(column: Floats) -> float:
    """What to subtract so that float32, in which trees work, keeps apart large values that differ little."""
    return float(column.min()) if np.ptp(column) < _NARROW_RANGE * np.abs(column).max() else 0.0


def _stretch(column: Floats) -> float:
    """A power of two that opens the gaps between nearly all of a column's values. It changes no digit."""
    gaps = np.diff(np.unique(column))
    if len(gaps) == 0 or (gap := np.quantile(gaps, _GAPS_LEFT_CLOSED)) >= _LEAST_GAP:
        return 1.0
    return float(2 ** np.floor(np.log2(min(1 / gap, _LARGEST / np.abs(column).max()))))


def draw_counts(forest: Any, n: int, weights: Floats | None) -> Ints:
    """How often each tree drew each of the n training rows, in the smallest type that holds the counts."""
    draws = forest.estimators_samples_ if weights is None else _weighted_draws(forest, len(forest), weights)
    counts = (np.bincount(rows, minlength=n) for rows in draws)
    return np.array([each.astype(np.min_scalar_type(each.max())) for each in counts])


def _weighted_draws(forest: Any, trees: int, weights: Floats) -> Iterator[Ints]:
    """Each tree's rows, drawn with chances in proportion to the weights, as in R. A row of no weight adds no draw."""
    for seed in np.random.RandomState(forest.random_state).randint(np.iinfo(np.int32).max, size=trees):
        yield np.random.RandomState(seed).choice(len(weights), np.count_nonzero(weights), p=weights / weights.sum())


def _grow_weighted(forest: Any, features: NDArray[np.float32], y: Any, weights: Floats) -> None:
    """Add the trees one by one, each on rows drawn here: what scikit-learn makes of weights depends on its version."""
    forest.set_params(bootstrap=False, warm_start=True)
    for i, rows in enumerate(_weighted_draws(forest, forest.n_estimators, weights)):
        forest.n_estimators = i + 1
        forest.fit(features, y, sample_weight=np.bincount(rows, minlength=len(y)))
    forest.set_params(warm_start=False)


def _grow(forest: Any, features: Floats, y: Any, weights: Floats | None) -> None:
    """Fit a forest to stretched columns, and put its splits back in their own units."""
    stretches = np.array([_stretch(column) for column in features.T])
    if weights is None:
        forest.fit(features * stretches, y)
    else:
        _grow_weighted(forest, np.asarray(features * stretches, np.float32), y, weights)
    for tree in forest.estimators_ if np.any(stretches != 1) else ():
        splits = tree.tree_.children_left != _LEAF
        tree.tree_.threshold[splits] /= stretches[tree.tree_.feature[splits]]


def grow_classification(forest: Any, features: Floats, y: Ints, weights: Floats | None, nodesize: int) -> None:
    """A node of `nodesize` distinct rows or fewer is a leaf. R counts copies only in a regression."""
    forest.set_params(min_samples_split=nodesize + 1)
    _grow(forest, features, y, weights)


def grow_regression(forest: Any, features: Floats, y: Floats, weights: Floats | None, nodesize: int) -> None:
    """A node of `nodesize` draws or fewer is a leaf, as in R. scikit-learn would count its distinct rows.

    The response is rescaled while the trees grow, since scikit-learn never splits a node of variance below 2e-16.
    """
    centre = origin(y)
    unit = 1 / _stretch(y - centre)
    # Stop early only where a node is sure to be small, and prune the other small nodes afterwards.
    forest.set_params(min_samples_split=max(2, nodesize // _MOST_COPIES) if weights is None else 2)
    _grow(forest, features, (y - centre) / unit, weights)
    for tree in forest.estimators_:
        nodes = tree.tree_
        nodes.value[:] = nodes.value * unit + centre
        nodes.impurity[:] *= unit**2
        small = nodes.weighted_n_node_samples <= nodesize
        nodes.children_left[small] = _LEAF
        nodes.children_right[small] = _LEAF
