"""The benefit of acting on predicted probabilities."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from numpy.typing import ArrayLike

from rvalid.assess.decision_curve import decision_curve
from rvalid.plots.canvas import GUIDE, Axes, canvas, finish, next_look, series
from rvalid.plots.inputs import by_event, by_subgroup, model_series, timed
from rvalid.plots.labels import percent
from rvalid.plots.thinning import evenly
from rvalid.results.sources import Source, Vectors

_MOST_THRESHOLDS = 1000
_MOST_MARKED = 12
_MOST_BANDS = 3


def plot_decision_curve(
    x: Source | Vectors,
    predicted: Vectors | None = None,
    *,
    event: Hashable = None,
    thresholds: ArrayLike | None = None,
    level: float = 0.95,
    interval: str = "auto",
    by: str | None = None,
    model: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw net benefit against the threshold, beside treating all and treating none. In R: ``plot(dcurves::dca(...))``.

    Up to three curves get a pointwise band. The vertical axis stops a little below zero, since any strategy there is
    worse than treating no one.

    Parameters
    ----------
    x, predicted, event, thresholds, level, interval, by
        As for `decision_curve`.
    model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> result = cv(glm("hurricane ~ temp", binomial), dataset("hurricanes"), k=4, seed=1)
    >>> plot_decision_curve(result, thresholds=[0.1, 0.2, 0.3, 0.4, 0.5]).get_ylabel()
    'Net benefit'
    """
    benefits = decision_curve(x, predicted, event=event, thresholds=thresholds, level=level, interval=interval, by=by)
    drawn = by_event(by_subgroup(model_series(benefits, x, predicted, event, model), by))
    tables = [each.table.sort_values("threshold").iloc[evenly(len(each.table), _MOST_THRESHOLDS)] for each in drawn]
    marked = len(tables[0]) <= _MOST_MARKED
    has_bands = len(drawn) <= _MOST_BANDS and len(tables[0]) > 1
    ax = canvas(ax)
    colours: dict[tuple[float, ...], str] = {}
    for each, table in zip(drawn, tables, strict=True):
        look = next_look(ax)
        marker = look.marker if marked else ""
        series(ax, table.threshold, table.net_benefit, look, marker=marker, label=each.label or "Model")
        if has_bands:
            ax.fill_between(table.threshold, table.conf_low, table.conf_high, color=look.color, alpha=0.15, linewidth=0)
        colours.setdefault(tuple(table.treat_all), look.color)
    # Each horizon, subgroup or class has a line of its own for treating all, in the colour of its first series.
    treating: dict[str, Any] = {"marker": "x" if marked else "", "label": "Treat all", **GUIDE}
    for treat_all, colour in colours.items():
        style = {**treating, "color": colour} if len(colours) > 1 else treating
        ax.plot(tables[0].threshold, treat_all, **style)
    if len(colours) > 1:
        ax.plot([], [], **treating)
    ax.axhline(0, linestyle=":", label="Treat none", **GUIDE)
    best = max(table.net_benefit.max() for table in tables)
    if ax.dataLim.y1 > 0:
        ax.set_ylim(min(-0.15 * ax.dataLim.y1, 1.1 * best), 1.08 * ax.dataLim.y1)
    note = f"Shaded: pointwise {percent(level)} CI" if has_bands else ""
    return finish(ax, timed("Threshold probability", drawn), "Net benefit", note, "upper right")
