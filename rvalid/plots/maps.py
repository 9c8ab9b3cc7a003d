"""Spatial folds on a map."""

from __future__ import annotations

import numpy as np

from rvalid.arguments import whole
from rvalid.arrays import Ints
from rvalid.plots.canvas import SKY, SQUARE, VERMILION, Axes, Look, canvas, dots, finish, next_look, series
from rvalid.plots.labels import plain
from rvalid.plots.thinning import evenly, sampled
from rvalid.splits.spatial import SpatialFolds

_MOST_POINTS = 10_000
_MOST_NAMED = 10
_ROLES = {"Training": Look(SKY, "none", "o"), "Buffer": Look("0.6", "none", "X"), "Test": Look(VERMILION, "none", "s")}


def draw_map(folds: SpatialFolds, fold: int | None, ax: Axes | None) -> Axes:
    """Each row by the fold that tests it, or by its part in one fold."""
    fold = None if fold is None else whole("fold", fold, 1, len(folds))
    shown = evenly(len(folds.fold), _MOST_POINTS)
    ax = canvas(ax, *SQUARE)

    def draw(rows: Ints, look: Look, label: str) -> None:
        east, north = folds.points[np.intersect1d(rows, shown)].T
        series(ax, east, north, look, **dots(len(shown)) | {"alpha": 0.9}, label=label)

    if fold is None:
        for number, (_, test) in enumerate(folds, 1):
            draw(test, next_look(ax), f"Fold {number}" if len(folds) <= _MOST_NAMED else "")
    else:
        train, test = folds[fold - 1]
        buffer = np.setdiff1d(shown, np.append(train, test))
        for rows, (label, look) in zip((train, buffer, test), _ROLES.items(), strict=True):
            if len(rows):
                draw(rows, look, label)
    north = np.radians(folds.points[:, 1].mean()) if folds.in_degrees else 0
    ax.set_aspect(1 / max(np.cos(north), 0.1), adjustable="datalim")
    east_name, north_name = (plain(name) for name in folds.names)
    return finish(ax, east_name, north_name, sampled(len(shown), len(folds.fold), "rows"))
