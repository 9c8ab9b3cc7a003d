"""The outcome against the prediction: in bins and along a smooth curve, above a histogram of the predictions."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import flag
from rvalid.assess.calibration import calibration
from rvalid.figure_data.binning import histogram
from rvalid.plots.canvas import GREY, GUIDE, SQUARE, VERMILION, Axes, Look, canvas, finish, next_look, series
from rvalid.plots.coverage import draw_coverage
from rvalid.plots.inputs import Series, by_event, by_subgroup, model_series, timed
from rvalid.plots.labels import AS_TYPED, percent, response_of
from rvalid.plots.thinning import path
from rvalid.results.sources import Source, Vectors
from rvalid.threads import captured_warnings

_MOST_BANDS = 3
_STRIP = 0.14  # The histogram's share of the height.
_BARS = 60
_ROUNDING = 1e-9  # A tick this share of the axis beyond its end is at the end.


def plot_calibration(
    x: Source | Vectors,
    predicted: Vectors | None = None,
    *,
    event: Hashable = None,
    bins: int | Sequence[float] = 10,
    level: float = 0.95,
    smooth: bool = True,
    by: str | None = None,
    model: Hashable = None,
    ax: Axes | None = None,
    coverage: bool = False,
) -> Axes:
    """Draw the observed outcome against the prediction. In R: ``rms::val.prob``, ``plot(rms::calibrate(...))``.

    Points are the outcome in bins, and the line is the smooth curve, with a band for up to three series. After
    `bootstrap` the line is corrected for optimism, while the points and the band are out of bag. Below is a histogram
    of the predictions. For probabilities both axes run from 0 to just past the largest value, so that rare events
    fill the figure too.

    Parameters
    ----------
    x, predicted, event, bins, level, by
        As for `calibration`.
    smooth
        False draws the bins alone, joined by a line.
    model, ax
        As for `plot_roc`.
    coverage
        True draws how often the model's prediction intervals hold, against their nominal level.

    Examples
    --------
    >>> result = cv(glm("hurricane ~ temp", binomial), dataset("hurricanes"), k=4, seed=1)
    >>> plot_calibration(result, bins=5).get_ylabel()
    'Observed event rate (95% CI)'
    """
    if flag("coverage", coverage):
        return draw_coverage(x, level, model, ax)
    smooth = flag("smooth", smooth)
    binned = calibration(x, predicted, event=event, bins=bins, level=level, by=by)
    drawn = by_event(by_subgroup(model_series(binned, x, predicted, event, model, classes=None), by))
    with captured_warnings():
        curves = calibration(x, predicted, event=event, level=level, smooth=True, by=by) if smooth else None

    ax = canvas(ax, *SQUARE)
    looks = []
    for each in drawn:
        looks.append(next_look(ax))
        if curves is None:
            _joined_bins(ax, each, looks[-1])
        else:
            _bins_and_curve(ax, each, each.rows_of(curves), looks[-1], level, len(drawn))
    of_probabilities = all(each.held_out.response.scale == "probabilities" for each in drawn)
    low, high = _range(ax, of_probabilities)
    ax.axline((low, low), slope=1, linestyle=":", label="Perfect calibration", **GUIDE)
    margin = 0.02 * (high - low)
    ax.set(xlim=(low - margin, high + margin), ylim=(low - margin, high + margin), box_aspect=1)
    if smooth:
        _make_room_below(ax, low, high)
        _histograms(ax, drawn, looks, np.linspace(low, high, _BARS + 1))

    if of_probabilities:
        xlabel = "Predicted probability" if smooth else "Mean predicted probability"
        ylabel = f"{timed('Observed event rate', drawn)} ({percent(level)} CI)"
        return finish(ax, timed(xlabel, drawn), ylabel, corner="upper left")
    responses = {response_of(each.held_out.response) for each in drawn}
    name = responses.pop() if len(responses) == 1 and "actual" not in responses else "value"
    return finish(ax, f"Predicted {name}", f"Mean observed {name} ({percent(level)} CI)", corner="upper left")


def _error_bars(ax: Axes, bins: pd.DataFrame, look: Look) -> None:
    ax.vlines(bins.predicted, bins.conf_low, bins.conf_high, color=look.color, linewidth=0.9, alpha=0.7)


def _joined_bins(ax: Axes, each: Series, look: Look) -> None:
    _error_bars(ax, each.table, look)
    series(ax, each.table.predicted, each.table.actual, look, linewidth=1.2, label=each.label or "Observed")


def _bins_and_curve(ax: Axes, each: Series, curve: pd.DataFrame, look: Look, level: float, n_series: int) -> None:
    alone = n_series == 1
    corrected = "corrected" in curve.columns
    source = "Out of bag" if corrected else "Observed"

    points: dict[str, Any] = {"linestyle": "none", "marker": look.marker, "color": look.color, "markersize": 3}
    if alone:
        _error_bars(ax, each.table, look)
        points |= {"markersize": 4.5, "label": f"{source} in a bin"}
    ax.plot(each.table.predicted, each.table.actual, **points)

    curve = curve.iloc[path(curve.predicted.to_numpy(), curve.actual.to_numpy(), 300)]
    if n_series <= _MOST_BANDS:
        band = f"{percent(level)} band, out of bag" if corrected else f"{percent(level)} band"
        shade: dict[str, Any] = {"color": look.color, "alpha": 0.15, "linewidth": 0, "label": band if alone else ""}
        ax.fill_between(curve.predicted, curve.conf_low, curve.conf_high, **shade)
    if corrected:
        label = "Corrected for optimism" if alone else f"{each.label}, corrected"
        series(ax, curve.predicted, curve.corrected, look, marker="", label=label)
    else:
        series(ax, curve.predicted, curve.actual, look, marker="", label=each.label or "Smooth curve")
    if corrected and alone:
        ax.plot(curve.predicted, curve.apparent, color=VERMILION, linestyle="--", linewidth=1, label="Apparent")


def _range(ax: Axes, of_probabilities: bool) -> tuple[float, float]:
    """What both axes must span."""
    drawn = ax.dataLim
    high = max(drawn.x1, drawn.y1)
    if of_probabilities:
        return 0.0, min(1.0, 1.05 * high) or 1.0
    low = min(drawn.x0, drawn.y0)
    return (low, high) if low < high else (low - 1, high + 1)


def _make_room_below(ax: Axes, low: float, high: float) -> None:
    ticks = ax.yaxis.get_major_locator().tick_values(low, high)
    slack = _ROUNDING * (high - low)
    ax.set_yticks([tick for tick in ticks if low - slack <= tick <= high + slack])
    bottom, top = ax.get_ylim()
    ax.set_ylim(top - (top - bottom) / (1 - _STRIP), top)
    ax.set_box_aspect(1 / (1 - _STRIP))


def _histograms(ax: Axes, drawn: list[Series], looks: list[Look], edges: Any) -> None:
    """One model's events stand above a line and its other cases hang below. Several series get an outline each."""
    from matplotlib.patches import StepPatch

    def bars(heights: Any, base: float, **style: Any) -> None:
        # Heights are shares of the Axes, so the bars take no part in scaling it.
        ax.add_artist(StepPatch(base + heights, edges, baseline=base, transform=ax.get_xaxis_transform(), **style))

    counts = [histogram(each.held_out, edges) for each in drawn]
    floor = 0.05 * _STRIP
    height = 0.9 * _STRIP
    if len(drawn) == 1 and counts[0].events is not None:
        events = counts[0].events
        others = counts[0].total - events
        scale = height / (events.max() + others.max())
        middle = floor + scale * others.max()
        bars(scale * events, middle, facecolor=looks[0].color, linewidth=0)
        bars(-scale * others, middle, facecolor="0.65", linewidth=0)
        style: dict[str, Any] = {"transform": ax.transAxes, "fontsize": "x-small", "color": GREY, **AS_TYPED}
        ax.text(-0.015, 0.7 * _STRIP, "Events", ha="right", va="center", **style)
        ax.text(-0.015, 0.25 * _STRIP, "Others", ha="right", va="center", **style)
        return
    scale = height / max(each.total.max() for each in counts)
    for each, look in zip(counts, looks, strict=True):
        bars(scale * each.total, floor, color=look.color, fill=len(drawn) == 1, alpha=0.6, linewidth=0.8)
