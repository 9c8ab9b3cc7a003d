"""Which rows train and which test, fold by fold."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rvalid.arrays import Ints
from rvalid.plots.canvas import VERMILION, canvas, finish, named_ticks, whole_ticks
from rvalid.plots.folds import fold_name
from rvalid.plots.inputs import pick
from rvalid.plots.thinning import evenly, sampled
from rvalid.resampling.record import Record
from rvalid.resampling.validation import record_of
from rvalid.splits.folds import Splits

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_FOLDS = 50
_MOST_ROWS = 500
_TEST = 4
_SHADES = ("#F0F0F0", "#B5D9F0", "#56A0D3", "#08457E", VERMILION)  # By times trained on, and then for testing.
_DEALT = ("Not used", "Training", "", "", "Test")
_DRAWN = ("", "Drawn once", "Drawn twice", "Three times or more", "Out of bag")


def plot_splits(x: Any, *, model: Any = None, ax: Axes | None = None) -> Axes:
    """Draw which rows train and which test in each fold. In R: ``rsample::tidy(folds)`` with ``geom_tile``.

    Rows are in the data's order, or sorted by the run's `time` or `groups`. A separate test set follows the training
    rows. Resamples and trees show how often they drew each row. Past 50 folds or 500 rows, evenly spaced ones are
    drawn, and the legend says so.

    Parameters
    ----------
    x
        The result of `cv`, `holdout`, `bootstrap` or `oob`.
    model
        After `oob`, the forest whose trees to draw; by default the first. Other schemes give all models the same folds.
    ax
        As for `plot_roc`.

    Examples
    --------
    >>> plot_splits(cv(lm("hurricanes ~ temp"), dataset("seasons"), k=5, time="year")).get_xlabel()
    'Row, in order of time'
    """
    record = record_of(x, "plot_splits")
    run = record.runs[pick([run.label for run in record.runs], model)[0]]
    job, splits = run.job, run.splits
    folds = evenly(len(splits), _MOST_FOLDS)
    if job.target is None:
        order, name = _order(record)
        n, roles = splits.n, _roles(splits, folds, order)
    else:
        n, name = splits.n + job.target.n, "Row of the training data, then of the test data"
        roles = np.where(evenly(n, _MOST_ROWS) < splits.n, 1, _TEST)[None]
    ax = canvas(ax, height=min(1.4 + 0.25 * len(folds), 5))
    _tiles(ax, roles, n, _DRAWN if record.scheme.draws_rows else _DEALT)
    repeated = bool(splits.rep.max() > 1)
    ticks = [f"{splits.rep[i]}: " * repeated + f"{splits.fold[i]:,}" for i in folds]
    named_ticks(ax.yaxis, ticks, 20)
    notes = [sampled(len(folds), len(splits), f"{fold_name(x).lower()}s"), sampled(roles.shape[1], n, "rows")]
    note = " and ".join(filter(None, notes)).replace("and Showing", "and")
    return finish(ax, name, "Repeat: fold" if repeated else fold_name(x), note, "upper right")


def _order(record: Record) -> tuple[Ints, str]:
    structure = record.structure
    for keys, name in ((structure.time, "Row, in order of time"), (structure.groups, "Row, sorted by group")):
        if keys is not None:
            return np.argsort(keys, kind="stable"), name
    return np.arange(structure.n), "Row"


def _roles(splits: Splits, folds: Ints, order: Ints) -> Ints:
    """For each fold and each row shown, the times that it trains, up to three, or `_TEST`."""
    rows, place = order[evenly(splits.n, _MOST_ROWS)], np.argsort(order)
    # A fold of a few rows would otherwise seem to test nothing, so one of them stands in for the nearest row shown.
    for tested in map(splits.test_rows, folds):
        if len(tested) and not np.isin(rows, tested).any():
            rows[round(place[tested[0]] * (len(rows) - 1) / (splits.n - 1))] = tested[0]
    return np.array(
        [
            np.where(np.isin(rows, splits.test_rows(i)), _TEST, np.minimum(splits.counts(np.array([i]))[0, rows], 3))
            for i in folds
        ]
    )


def _tiles(ax: Axes, roles: Ints, n: int, meanings: tuple[str, ...]) -> None:
    from matplotlib.colors import ListedColormap

    extent = 0.5, n + 0.5, len(roles) - 0.5, -0.5
    style: dict[str, Any] = {"aspect": "auto", "interpolation": "none", "origin": "upper", "vmin": -0.5, "vmax": 4.5}
    ax.imshow(roles, cmap=ListedColormap(_SHADES), extent=extent, **style)
    ax.hlines(np.arange(len(roles) - 1) + 0.5, 0.5, n + 0.5, color="white", linewidth=min(2.5, 25 / len(roles)))
    for role in np.unique(roles):
        ax.plot([], [], "s", color=_SHADES[role], markersize=8, markeredgecolor="0.6", mew=0.5, label=meanings[role])
    whole_ticks(ax.xaxis)
    ax.spines[:].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.grid(False)
