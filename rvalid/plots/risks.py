"""Predicted probabilities: their calibration, and the benefit of acting on them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rvalid.assess.calibrating import calibration
from rvalid.assess.decisions import decision_curve
from rvalid.plots.canvas import GUIDE, SQUARE, canvas, finish, next_look, series
from rvalid.plots.inputs import shown
from rvalid.plots.thinning import evenly

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_THRESHOLDS = 1000


def plot_calibration(
    x: Any,
    predicted: Any = None,
    *,
    event: Any = None,
    bins: int = 10,
    level: float = 0.95,
    model: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the observed event rate against the mean prediction, in bins. In R: ``rms::val.prob``.

    Both axes run from 0 to just past the largest value, so that rare events fill the figure too.

    Parameters
    ----------
    x, predicted, event, bins, level
        As for `calibration`.
    model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> result = cv(glm("hurricane ~ temp", binomial), dataset("hurricanes"), k=4, seed=1)
    >>> plot_calibration(result, bins=5).get_ylabel()
    'Observed event rate (95% CI)'
    """
    models = shown(calibration(x, predicted, event=event, bins=bins, level=level), x, predicted, event, model)
    ax = canvas(ax, *SQUARE)
    for _, name, _, table in models:
        look = next_look(ax)
        ax.vlines(table.predicted, table.conf_low, table.conf_high, color=look.color, linewidth=0.9, alpha=0.7)
        series(
            ax, table.predicted, table.actual, look, linewidth=1.2, label="Observed" if name == "predicted" else name
        )
    top = min(1.0, 1.05 * max(ax.dataLim.x1, ax.dataLim.y1)) or 1.0
    ax.axline((0, 0), slope=1, linestyle=":", label="Perfect calibration", **GUIDE)
    ax.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top), box_aspect=1)
    return finish(ax, "Mean predicted probability", f"Observed event rate ({100 * level:g}% CI)", corner="upper left")


def plot_decision_curve(
    x: Any,
    predicted: Any = None,
    *,
    event: Any = None,
    thresholds: Any = None,
    model: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw net benefit against the threshold, beside treating all and treating none. In R: ``plot(dcurves::dca(...))``.

    The vertical axis stops a little below zero, since any strategy there is worse than treating no one.

    Parameters
    ----------
    x, predicted, event, thresholds
        As for `decision_curve`.
    model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> result = cv(glm("hurricane ~ temp", binomial), dataset("hurricanes"), k=4, seed=1)
    >>> plot_decision_curve(result, thresholds=[0.1, 0.2, 0.3, 0.4, 0.5]).get_ylabel()
    'Net benefit'
    """
    models = shown(decision_curve(x, predicted, event=event, thresholds=thresholds), x, predicted, event, model)
    tables = [each.table.sort_values("threshold").iloc[evenly(len(each.table), _MOST_THRESHOLDS)] for each in models]
    ax, few = canvas(ax), len(tables[0]) <= 12
    for each, table in zip(models, tables, strict=True):
        look, label = next_look(ax), "Model" if each.name == "predicted" else each.name
        series(ax, table.threshold, table.net_benefit, look, marker=look.marker * few, label=label)
    for treat_all in dict.fromkeys(tuple(table.treat_all) for table in tables):
        ax.plot(tables[0].threshold, treat_all, marker="x" * few, label="Treat all", **GUIDE)
    ax.axhline(0, linestyle=":", label="Treat none", **GUIDE)
    best = np.concatenate([table.net_benefit for table in tables])
    if ax.dataLim.y1 > 0:
        ax.set_ylim(min(-0.15 * ax.dataLim.y1, 1.1 * best.max()), 1.08 * ax.dataLim.y1)
    return finish(ax, "Threshold probability", "Net benefit", corner="upper right")
