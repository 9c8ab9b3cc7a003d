"""A classifier across thresholds: ROC and precision-recall curves."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arguments import choice, fraction, optional_threshold
from rvalid.arrays import Floats
from rvalid.assess.curves import pr_curve, roc, roc_columns, with_both_classes
from rvalid.errors import RvalidError
from rvalid.figure_data.quoted_estimates import area_and_interval, average_precision, threshold_in_use
from rvalid.figure_data.roc_curve import corrected_point, estimated_roc
from rvalid.plots.canvas import GREY, GUIDE, SQUARE, Axes, Look, canvas, finish, lines, next_look, series, unit_square
from rvalid.plots.inputs import Series, by_event, model_series, timed
from rvalid.plots.labels import percent, with_score, written
from rvalid.plots.thinning import evenly, path, sampled
from rvalid.results.sources import Source, Vectors
from rvalid.results.stacking import stack_scored
from rvalid.threads import captured_warnings

_MOST_FOLDS = 50


class FoldCurves(NamedTuple):
    """The curves to draw, out of a `total` number of folds."""

    curves: list[Floats]
    total: int


def plot_roc(
    x: Source | Vectors,
    predicted: Vectors | None = None,
    *,
    event: Hashable = None,
    by: str | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    model: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each model's ROC curve, with its AUC and the line of chance. In R: ``plot(pROC::roc(...))``.

    The area under the curve is the estimate of `auc`. So over folds it is the mean of their curves, and after a
    bootstrap it is corrected for optimism. The threshold is marked at the rates that `summary` gives.
    Three or more classes get a curve each, against the rest. For survival times the event is one by the horizon.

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
    threshold = optional_threshold(threshold)
    level = fraction("level", level)
    if by is not None:
        choice("by", by, ["fold"])
    drawn = roc_series(x, predicted, event, model)
    folds = []
    if by is not None:
        with captured_warnings():  # The pooled curve has given them.
            by_fold = roc(x, predicted, event=event, by=by)
        folds = [_fold_curves(each.rows_of(by_fold)) for each in drawn]
    labels = [with_score(each.label, _area(each, level)) for each in drawn]
    return draw_roc(drawn, labels, threshold, ax, folds)


def roc_series(x: Any, predicted: Any, event: Any, model: Any) -> list[Series]:
    pooled = stack_scored((view, roc_columns(view)) for view in with_both_classes(x, predicted, event, "roc"))
    return by_event(model_series(pooled, x, predicted, event, model))


def draw_roc(
    drawn: list[Series], labels: list[str], threshold: float | None, ax: Any, folds: Sequence[FoldCurves] = ()
) -> Axes:
    ax = canvas(ax, *SQUARE)
    alone = len(drawn) == 1
    for i, each in enumerate(drawn):
        look = next_look(ax)
        points = estimated_roc(each.held_out)
        table = each.table if points is None else pd.DataFrame(points, columns=["fpr", "sensitivity"])
        fpr, sensitivity = _vertices(table, "fpr", "sensitivity").T
        series(ax, fpr, sensitivity, look, marker="", label=labels[i])
        if folds:
            label = "Single folds" if alone else ""
            lines(ax, folds[i].curves, color=look.color, linestyle=[look.linestyle], alpha=0.4, label=label)
        elif alone:
            ax.fill_between(fpr, sensitivity, color=look.color, alpha=0.12, linewidth=0)
        if (cut := _threshold_to_mark(each, threshold)) is not None:
            is_corrected = each.held_out.scheme.corrects_optimism and each.held_out.response.has_threshold
            point = corrected_point(each.held_out, cut) if is_corrected else _reached(each, "fpr", "sensitivity", cut)
            _mark(ax, point, cut, look)
    ax.plot([0, 1], [0, 1], linestyle=":", label="Chance", **GUIDE)
    unit_square(ax)
    note = sampled(len(folds[0].curves), folds[0].total, "folds") if folds else ""
    return finish(ax, "1 − specificity", timed("Sensitivity", drawn), note, "lower right")


def _area(each: Series, level: float) -> str:
    estimate, low, high = area_and_interval(each.held_out, level)
    if low < high:
        return f"AUC {written(estimate)} ({percent(level)} CI {written(low)}, {written(high)})"
    return f"AUC {written(estimate)}"


def _vertices(table: pd.DataFrame, across: str, up: str, steps: int = 1000) -> Floats:
    points = table[[across, up]].to_numpy()
    return np.asarray(points[path(points[:, 0], points[:, 1], steps)])


def _fold_starts(table: pd.DataFrame) -> Any:
    return np.flatnonzero((table[["rep", "fold"]].diff() != 0).any(axis=1))


def _fold_curves(table: pd.DataFrame) -> FoldCurves:
    defined = table.dropna(subset=["fpr", "sensitivity"])
    if defined.empty:
        raise RvalidError("No fold has both classes, so none has an ROC curve. Leave by= out, or use larger folds.")
    bounds = np.append(_fold_starts(defined), len(defined))
    parts = (defined.iloc[bounds[i] : bounds[i + 1]] for i in evenly(len(bounds) - 1, _MOST_FOLDS))
    return FoldCurves([_vertices(part, "fpr", "sensitivity", 150) for part in parts], len(_fold_starts(table)))


def _has_usual_threshold(each: Series) -> bool:
    """Whether the classes are called at a threshold that the user has no need to give."""
    held_out = each.held_out
    if held_out.event is not None or threshold_in_use(held_out, None) is None:
        return False
    return held_out.threshold is not None or held_out.predictions.scale == "scores" or held_out.are_probabilities


def _threshold_to_mark(each: Series, threshold: float | None) -> float | None:
    return each.held_out.cut(threshold) if threshold is not None or _has_usual_threshold(each) else None


def _reached(each: Series, across: str, up: str, cut: float) -> tuple[float, float] | None:
    """The point of the pooled curve at which a threshold puts the model."""
    reached = each.table[each.table.threshold >= cut]
    return None if reached.empty else (reached[across].iloc[-1], reached[up].iloc[-1])


def _mark(ax: Axes, point: tuple[float, float] | None, cut: float, look: Look) -> None:
    if point is None:
        return
    style: dict[str, Any] = {"markerfacecolor": "white", "markeredgewidth": 1.5}
    ax.plot(*point, "o", color=look.color, zorder=3, **style)
    ax.plot([], [], "o", color=GREY, label=f"Threshold {cut:.4g}", **style)


def plot_pr(
    x: Source | Vectors,
    predicted: Vectors | None = None,
    *,
    event: Hashable = None,
    threshold: float | None = None,
    model: Hashable = None,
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
    threshold = optional_threshold(threshold)
    drawn = by_event(model_series(pr_curve(x, predicted, event=event), x, predicted, event, model))
    ax = canvas(ax, *SQUARE)
    for each in drawn:
        look = next_look(ax)
        label = with_score(each.label, f"Average precision {written(average_precision(each.held_out))}")
        recall, precision = _vertices(each.table, "recall", "precision").T
        steps = np.append(0, recall), np.append(precision[0], precision)
        series(ax, *steps, look, marker="", drawstyle="steps-pre", label=label)
        if (cut := _threshold_to_mark(each, threshold)) is not None:
            _mark(ax, _reached(each, "recall", "precision", cut), cut, look)
    for rate in dict.fromkeys(each.table.precision.iloc[-1] for each in drawn):
        ax.plot([0, 1], [rate, rate], linestyle=":", label="Chance", **GUIDE)
    unit_square(ax)
    return finish(ax, timed("Recall", drawn), "Precision", corner="lower left")
