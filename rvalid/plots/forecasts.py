"""Held-out predictions against time, and their error against the steps ahead."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from rvalid.arguments import choice
from rvalid.arrays import Floats
from rvalid.assess.chosen_metrics import one_metric
from rvalid.errors import RvalidError
from rvalid.figure_data.forecasts import by_step, forecasts, naive_by_step, observed, time_axis
from rvalid.plots.canvas import (
    GREY,
    Axes,
    Look,
    canvas,
    date_ticks,
    finish,
    named_ticks,
    next_look,
    series,
    whole_ticks,
)
from rvalid.plots.inputs import pick
from rvalid.plots.labels import as_held_out, event_of, names, response_of
from rvalid.plots.thinning import MOST_POINTS, cloud, thinned
from rvalid.results.held_out import HeldOut
from rvalid.results.validation import Validation, runs_of

_MOST_MARKED = 200
_MOST_STEPS_MARKED = 40


def plot_forecasts(
    x: Validation,
    *,
    time: str | None = None,
    model: Hashable = None,
    ax: Axes | None = None,
    by: str | None = None,
    metric: Any = None,
) -> Axes:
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
    by, metric
        ``by="ahead"`` draws instead a metric, by default the main one, against the steps past the origin. For a
        number it adds the naive forecast, which is the last value seen.

    Examples
    --------
    >>> result = rolling_origin(lm("hurricanes ~ temp"), dataset("seasons"), time="year", initial=30)
    >>> plot_forecasts(result).get_xlabel()
    'year'
    """
    runs = runs_of(x, "plot_forecasts")
    labels = [run.label for run in runs]
    places = pick(labels, model)
    first = runs[places[0]]
    if not all(runs[i].tested.response.same_values(first.tested.response) for i in places):
        raise RvalidError("The models predict different responses, which cannot share an axis. Pass model=.")
    if by is not None:
        choice("by", by, ["ahead"])
        if time is not None:
            raise RvalidError("by='ahead' draws steps on the horizontal axis, so it cannot go with time.")
        return _by_steps_ahead(x, places, metric, ax)
    if metric is not None:
        raise RvalidError("metric is for the error by steps ahead. Pass by='ahead' too.")
    axis = time_axis(runs[0], time)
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
        label = names(labels)[i] if len(labels) > 1 else as_held_out("prediction", runs[i].scheme)
        _folds(ax, points[kept], next_look(ax), label)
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


def _by_steps_ahead(x: Validation, places: Sequence[int], metric: Any, ax: Axes | None) -> Axes:
    runs = runs_of(x, "plot_forecasts")
    by_model = [HeldOut.of_run(runs[i]) for i in places]
    chosen = one_metric(x, by_model, metric)
    curves = [by_step(held_out, chosen) for held_out in by_model]
    naive = naive_by_step(runs[places[0]], chosen)
    labels = names([run.label for run in runs])
    ax = canvas(ax)
    for i, curve in zip(places, curves, strict=True):
        size = 4.5 if len(curve.ahead) <= _MOST_STEPS_MARKED else 0
        series(ax, *curve, next_look(ax), label=labels[i], markersize=size)
    if naive is not None and np.isfinite(naive.estimates).any():
        marker = "." if len(naive.ahead) <= _MOST_STEPS_MARKED else ""
        ax.plot(*naive, color=GREY, linewidth=1, linestyle="--", marker=marker, label="Last value seen", zorder=1)
    whole_ticks(ax.xaxis)
    return finish(ax, "Steps ahead", chosen.label)


def _folds(ax: Axes, points: Floats, look: Look, label: str) -> None:
    """A broken line, unless every fold has one time: then the folds are joined."""
    starts = np.flatnonzero(np.diff(points[:, 0])) + 1
    if len(starts) == len(points) - 1:
        path = points[np.argsort(points[:, 1], kind="stable")]
    else:
        path = np.insert(points, starts, np.nan, axis=0)
    series(ax, path[:, 1], path[:, 2], look, label=label, markersize=3.5 if len(points) <= _MOST_MARKED else 1)
