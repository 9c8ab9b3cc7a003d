"""Which rows train and which test, fold by fold."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.figure_data.splits import memberships
from rvalid.plots.canvas import VERMILION, Axes, canvas, finish, named_ticks, whole_ticks
from rvalid.plots.maps import draw_map
from rvalid.plots.thinning import evenly, sampled
from rvalid.results.sources import Source
from rvalid.results.validation import runs_of
from rvalid.splits.spatial import SpatialFolds

_MOST_FOLDS = 50
_MOST_ROWS = 500
_SHADES = ("#F0F0F0", "#B5D9F0", "#56A0D3", "#08457E", VERMILION)  # By times trained on, and then for testing.
_DEALT = ("Not used", "Training", "", "", "Test")
_DRAWN = ("", "Drawn once", "Drawn twice", "Three times or more", "Out of bag")


def plot_splits(
    x: Source | SpatialFolds, *, model: Hashable = None, ax: Axes | None = None, fold: int | None = None
) -> Axes:
    """Draw which rows train and which test in each fold. In R: ``rsample::tidy(folds)`` with ``geom_tile``.

    Rows are in the data's order, or sorted by the run's `time` or `groups`. A separate test set follows the training
    rows. Resamples and trees show how often they drew each row. Past 50 folds or 500 rows, evenly spaced ones are
    drawn, and the legend says so. Spatial folds are drawn as a map.

    Parameters
    ----------
    x
        The result of `cv`, `holdout`, `bootstrap` or `oob`, or `spatial_folds`.
    model
        After `oob`, the forest whose trees to draw; by default the first. Other schemes give all models the same folds.
    ax
        As for `plot_roc`.
    fold
        On a map, one fold whose training rows, test rows and buffer to show.

    Examples
    --------
    >>> plot_splits(cv(lm("hurricanes ~ temp"), dataset("seasons"), k=5, time="year")).get_xlabel()
    'Row, in order of time'
    """
    spatial = x if isinstance(x, SpatialFolds) else runs_of(x, "plot_splits")[0].scheme.spatial_folds
    if spatial is not None:
        return draw_map(spatial, fold, ax)
    if fold is not None:
        raise RvalidError("fold= picks one fold for the map of spatial_folds. Other figures show every fold.")
    found = memberships(x, model, partial(evenly, most=_MOST_FOLDS), partial(evenly, most=_MOST_ROWS))
    n_folds, n_rows = found.roles.shape
    ax = canvas(ax, height=min(1.4 + 0.25 * n_folds, 5))
    _tiles(ax, found.roles, found.n_rows, _DRAWN if found.drawn else _DEALT)
    if found.reps.max() > 1:
        ylabel = "Repeat: fold"
        ticks = [f"{rep}: {fold:,}" for rep, fold in zip(found.reps, found.folds, strict=True)]
    else:
        ylabel = found.fold_name.capitalize()
        ticks = [f"{fold:,}" for fold in found.folds]
    named_ticks(ax.yaxis, ticks, 20)
    notes = [sampled(n_folds, found.n_folds, f"{found.fold_name}s"), sampled(n_rows, found.n_rows, "rows")]
    note = " and ".join(filter(None, notes)).replace("and Showing", "and")
    return finish(ax, found.order, ylabel, note, "upper right")


def _tiles(ax: Axes, roles: Ints, n: int, meanings: tuple[str, ...]) -> None:
    from matplotlib.colors import ListedColormap

    extent = (0.5, n + 0.5, len(roles) - 0.5, -0.5)
    style: dict[str, Any] = {"aspect": "auto", "interpolation": "none", "origin": "upper", "vmin": -0.5, "vmax": 4.5}
    ax.imshow(roles, cmap=ListedColormap(_SHADES), extent=extent, **style)
    ax.hlines(np.arange(len(roles) - 1) + 0.5, 0.5, n + 0.5, color="white", linewidth=min(2.5, 25 / len(roles)))
    for role in np.unique(roles):
        ax.plot([], [], "s", color=_SHADES[role], markersize=8, markeredgecolor="0.6", mew=0.5, label=meanings[role])
    whole_ticks(ax.xaxis)
    ax.spines[:].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.grid(False)
