"""What makes scikit-learn's trees grow as randomForest's do, whatever the units of the data."""

from typing import Any

import numpy as np

from rvalid.arrays import Floats, Ints

_LEAF = -1
_LEAST_GAP = 1e-6
"""scikit-learn does not split between values that are within 1e-7 of each other."""
_LARGEST = 1e30


def origin(column: Floats) -> float:
    """What to subtract so that float32, in which trees work, keeps apart large values that differ little."""
    return float(column.min()) if np.ptp(column) < 1e-2 * np.abs(column).max() else 0.0


def _stretch(column: Floats) -> float:
    """A power of two that opens the gaps between nearly all of a column's values. It changes no digit."""
    gaps = np.diff(np.unique(column))
    if len(gaps) == 0 or (gap := np.quantile(gaps, 0.01)) >= _LEAST_GAP:
        return 1.0
    return float(2 ** np.floor(np.log2(min(1 / gap, _LARGEST / np.abs(column).max()))))


def _grow(forest: Any, features: Floats, y: Any, weights: Floats | None) -> None:
    """Fit a forest to stretched columns, and put its splits back in their own units."""
    stretches = np.array([_stretch(column) for column in features.T])
    forest.fit(features * stretches, y, sample_weight=None if weights is None else weights / weights.mean())
    for tree in forest.estimators_ if np.any(stretches != 1) else ():
        splits = tree.tree_.children_left != _LEAF
        tree.tree_.threshold[splits] /= stretches[tree.tree_.feature[splits]]


def grow_classification(forest: Any, features: Floats, y: Ints, weights: Floats | None, nodesize: int) -> None:
    """A node of `nodesize` distinct rows or fewer is a leaf. It is only to regress that R counts their copies."""
    forest.set_params(min_samples_split=nodesize + 1)
    _grow(forest, features, y, weights)


def grow_regression(forest: Any, features: Floats, y: Floats, weights: Floats | None, nodesize: int) -> None:
    """For a response of any size. A node of `nodesize` draws or fewer is a leaf.

    scikit-learn stops at a variance of 2e-16, and counts a node's distinct rows, where R counts their copies.
    """
    centre = origin(y)
    unit = 1 / _stretch(y - centre)
    # No node of more than `nodesize` draws has so few distinct rows, unless weights make some of them dominate.
    forest.set_params(min_samples_split=max(2, nodesize // 5) if weights is None else 2)
    _grow(forest, features, (y - centre) / unit, weights)
    for tree in forest.estimators_:
        nodes = tree.tree_
        nodes.value[:] = nodes.value * unit + centre
        nodes.impurity[:] *= unit**2
        small = nodes.weighted_n_node_samples <= nodesize
        nodes.children_left[small] = _LEAF
        nodes.children_right[small] = _LEAF
