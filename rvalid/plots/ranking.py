"""A classifier across thresholds: ROC and precision-recall curves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice
from rvalid.arrays import Floats
from rvalid.assess.curves import pr_curve, roc
from rvalid.assess.summaries import auc
from rvalid.errors import RvalidError
from rvalid.metrics.catalogue import METRICS
from rvalid.plots.canvas import GREY, GUIDE, SQUARE, Look, canvas, finish, lines, next_look, series, unit_square
from rvalid.plots.inputs import Shown, by_model, check_threshold, quietly, shown
from rvalid.plots.labels import with_figure, written
from rvalid.plots.thinning import evenly, path, sampled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_FOLDS = 50


def plot_roc(
    x: Any,
    predicted: Any = None,
    *,
    event: Any = None,
    by: str | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    model: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each model's ROC curve, with its AUC and the line of chance. In R: ``plot(pROC::roc(...))``.

    Parameters
    ----------
    x, predicted, event
        As for `roc`.
    by
        ``"fold"`` adds a thin curve for each fold that has both classes, or for 50 of them evenly spaced.
    threshold
        The threshold to mark. By default the run's, or 0.5 for probabilities, and none for other scores.
    level
        The confidence level of the AUC's interval.
    model
        The one model to draw, by its name in the `model` column. By default all of them.
    ax
        The matplotlib Axes to draw on. By default those of a new figure.

    Returns
    -------
    Axes
        Save it with ``ax.figure.savefig("roc.pdf")``.

    Examples
    --------
    >>> result = cv(glm("hurricane ~ temp", binomial), dataset("hurricanes"), k=4, seed=1)
    >>> plot_roc(result, by="fold").get_ylabel()
    'Sensitivity'
    """
    threshold, by = check_threshold(threshold), None if by is None else choice("by", by, ["fold"])
    models = shown(roc(x, predicted, event=event), x, predicted, event, model)
    with quietly():
        areas = auc(x, predicted, event=event, level=level)
        tables = by_model(roc(x, predicted, event=event, by=by)) if by else []
    folds = [_fold_curves(tables[each.place]) if by else ([], 0) for each in models]
    ax = canvas(ax, *SQUARE)
    for each, (curves, _) in zip(models, folds, strict=True):
        look, (fpr, sensitivity) = next_look(ax), _vertices(each.table, "fpr", "sensitivity").T
        label = with_figure(each.name, _area(areas.iloc[each.place], level))
        series(ax, fpr, sensitivity, look, marker="", label=label)
        if curves:
            lines(
                ax,
                curves,
                color=look.color,
                linestyle=[look.linestyle],
                alpha=0.4,
                label="Single folds" * (len(models) == 1),
            )
        elif len(models) == 1:
            ax.fill_between(fpr, sensitivity, color=look.color, alpha=0.12, linewidth=0)
        _mark(ax, each, "fpr", "sensitivity", threshold, look)
    ax.plot([0, 1], [0, 1], linestyle=":", label="Chance", **GUIDE)
    unit_square(ax)
    note = sampled(len(folds[0][0]), folds[0][1], "folds")
    return finish(ax, "1 − specificity", "Sensitivity", note, "lower right")


def _area(row: pd.Series, level: float) -> str:
    interval = f" ({100 * level:g}% CI {written(row.conf_low)}, {written(row.conf_high)})"
    return f"AUC {written(row.estimate)}{interval * bool(row.std_error > 0)}"


def _vertices(table: pd.DataFrame, across: str, up: str, steps: int = 1000) -> Floats:
    x, y = table[across].to_numpy(), table[up].to_numpy()
    kept = path(x, y, steps)
    return np.column_stack([x[kept], y[kept]])


def _fold_curves(table: pd.DataFrame) -> tuple[list[Floats], int]:
    """The curves to draw, and the number of folds."""
    total = int((table[["rep", "fold"]].diff() != 0).any(axis=1).sum())
    table = table.dropna(subset=["fpr", "sensitivity"])
    if table.empty:
        raise RvalidError("No fold has both classes, so none has an ROC curve. Leave by= out, or use larger folds.")
    bounds = np.append(np.flatnonzero((table[["rep", "fold"]].diff() != 0).any(axis=1)), len(table))
    parts = (table.iloc[bounds[i] : bounds[i + 1]] for i in evenly(len(bounds) - 1, _MOST_FOLDS))
    return [_vertices(part, "fpr", "sensitivity", 150) for part in parts], total


def _mark(ax: Axes, each: Shown, across: str, up: str, threshold: float | None, look: Look) -> None:
    """The point of the curve at which the threshold puts the model."""
    held = each.held
    called = int((each.table.threshold >= held.cut(threshold)).sum())
    if called and (
        threshold is not None
        or held.threshold is not None
        or held.predictions.scale == "scores"
        or held.are_probabilities
    ):
        point, style = each.table.iloc[called - 1], {"markerfacecolor": "white", "markeredgewidth": 1.5}
        ax.plot(point[across], point[up], "o", color=look.color, zorder=3, **style)  # type: ignore[arg-type]
        ax.plot([], [], "o", color=GREY, label=f"Threshold {held.cut(threshold):.4g}", **style)  # type: ignore[arg-type]


def plot_pr(
    x: Any,
    predicted: Any = None,
    *,
    event: Any = None,
    threshold: float | None = None,
    model: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each model's precision-recall curve, with its average precision. In R: ``autoplot(pr_curve(...))``.

    The curve is drawn in steps, whose area is the average precision. Chance is the event rate.

    Parameters
    ----------
    x, predicted, event, threshold, model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> plot_pr([0, 0, 1, 0, 1, 1], [0.1, 0.2, 0.3, 0.6, 0.7, 0.8]).get_legend().get_texts()[0].get_text()
    'Average precision 0.917'
    """
    threshold = check_threshold(threshold)
    models = shown(pr_curve(x, predicted, event=event), x, predicted, event, model)
    ax = canvas(ax, *SQUARE)
    for each in models:
        look, (recall, precision) = next_look(ax), _vertices(each.table, "recall", "precision").T
        area = each.held.estimate(METRICS["average_precision"])
        label = with_figure(each.name, f"Average precision {written(area)}")
        steps = np.append(0, recall), np.append(precision[0], precision)
        series(ax, *steps, look, marker="", drawstyle="steps-pre", label=label)
        _mark(ax, each, "recall", "precision", threshold, look)
    for rate in dict.fromkeys(each.table.precision.iloc[-1] for each in models):
        ax.plot([0, 1], [rate, rate], linestyle=":", label="Chance", **GUIDE)
    unit_square(ax)
    return finish(ax, "Recall", "Precision", corner="lower left")
