"""Held-out predictions against time."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.figure_data.forecasts import forecasts, observed, time_axis
from rvalid.plots.canvas import GREY, Look, canvas, date_ticks, finish, named_ticks, next_look, series
from rvalid.plots.inputs import pick
from rvalid.plots.labels import event_of, names, response_of
from rvalid.plots.thinning import MOST_POINTS, cloud, thinned
from rvalid.results.validation import Validation, runs_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MARKED = 200


def plot_forecasts(x: Validation, *, time: str | None = None, model: Hashable = None, ax: Axes | None = None) -> Axes:
    """Draw the response and its held-out predictions against time. In R: ``modeltime::plot_modeltime_forecast``.

    A line joins the predictions of one fold. Rows that share a time are averaged.

    Parameters
    ----------
    x
        A result, usually of `rolling_origin` or of `cv` with `time`.
    time
        The column for the horizontal axis. By default the result's own, or else the order of the rows.
    model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> result = rolling_origin(lm("hurricanes ~ temp"), dataset("seasons"), time="year", initial=30)
    >>> plot_forecasts(result).get_xlabel()
    'year'
    """
    runs = runs_of(x, "plot_forecasts")
    axis = time_axis(runs[0], time)
    labels = [run.label for run in runs]
    places = pick(labels, model)
    first = runs[places[0]]
    if not all(runs[i].tested.response.same_values(first.tested.response) for i in places):
        raise RvalidError("The models predict different responses, which cannot share an axis. Pass model=.")
    actual = observed(first, axis)
    ax = canvas(ax, 7)
    kept = cloud(actual[:, 0], actual[:, 1])
    marker = "." if len(kept) <= _MOST_MARKED else ""
    ax.plot(*actual[kept].T, color=GREY, linewidth=0.8, marker=marker, label="Observed")
    n_shown = len(kept)
    n_points = len(actual)
    for i in places:
        points = forecasts(runs[i], axis)
        kept = cloud(points[:, 1], points[:, 2], max(MOST_POINTS // len(places), 300))
        _folds(ax, points[kept], next_look(ax), names(labels)[i] if len(labels) > 1 else "Held-out prediction")
        n_shown += len(kept)
        n_points += len(points)
    if axis.is_date:
        date_ticks(ax.xaxis)
    elif axis.levels:
        named_ticks(ax.xaxis, names(axis.levels, 12, 1), 8)
    notes = [thinned(n_shown, n_points)]
    if len(actual) < np.count_nonzero(np.isfinite(axis.values)):
        notes.append("Means of the rows at each time")
    response = first.tested.response
    ylabel = response_of(response) if response.event is None else f"Probability of {event_of(response)}"
    return finish(ax, axis.name, ylabel, "\n".join(filter(None, notes)))


def _folds(ax: Axes, points: Floats, look: Look, label: str) -> None:
    """A broken line, unless every fold has one time: then the folds are joined."""
    starts = np.flatnonzero(np.diff(points[:, 0])) + 1
    if len(starts) == len(points) - 1:
        path = points[np.argsort(points[:, 1], kind="stable")]
    else:
        path = np.insert(points, starts, np.nan, axis=0)
    series(ax, path[:, 1], path[:, 2], look, label=label, markersize=3.5 if len(points) <= _MOST_MARKED else 1)
