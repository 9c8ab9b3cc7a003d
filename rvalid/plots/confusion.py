"""The confusion table as a figure."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from rvalid.assess.curves import confusion
from rvalid.errors import RvalidError
from rvalid.figure_data.quoted_estimates import overrules_threshold, threshold_in_use
from rvalid.plots.canvas import Axes, canvas, finish
from rvalid.plots.inputs import Series, model_series
from rvalid.plots.labels import AS_TYPED, IN_SAMPLE, names, response_of
from rvalid.results.sources import Source, Vectors

_GAP_ACROSS = 0.125  # Between the models' tables, as a share of a table's side.
_GAP_DOWN = 0.325
_MOST_WITH_SHARES = 7
_MOST_WITH_COUNTS = 20
_MOST_UPRIGHT = 5


def plot_confusion(
    x: Source | Vectors,
    predicted: Vectors | None = None,
    *,
    event: Hashable = None,
    threshold: float | None = None,
    model: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each model's confusion table. In R: ``autoplot(yardstick::conf_mat(...), type = "heatmap")``.

    Each cell shows its count, and is shaded by its share of the actual class, which is given as a percentage. Past
    7 classes the percentages are left out, and past 20 the counts.

    Parameters
    ----------
    x, predicted, event, threshold
        As for `confusion`.
    model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> ax = plot_confusion(["no", "no", "yes", "yes"], [0.1, 0.6, 0.7, 0.9])
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['yes', 'no']
    """
    models = model_series(confusion(x, predicted, event=event, threshold=threshold), x, predicted, event, model)
    if len({each.held_out.response.classes for each in models}) > 1:
        raise RvalidError("The models have different classes or events. Draw one at a time, naming it with model=.")
    classes = list(dict.fromkeys(models[0].table.predicted))
    size = len(classes)
    across = 2 if len(models) == 4 else min(len(models), 3)
    down = math.ceil(len(models) / across)
    lefts = size * (1 + _GAP_ACROSS) * np.arange(across)
    tops = size * (1 + _GAP_DOWN) * np.arange(down)
    rules = [_rule(each, threshold) for each in models]
    one_rule = len(set(rules)) == 1

    inches = float(np.clip(0.65 * size, 2.3 if len(models) > 1 else 3, 6))
    ax = canvas(ax, 1.2 + inches * across, 0.6 + inches * down)
    titles = names((each.held_out.label for each in models), 28)
    for i, each in enumerate(models):
        left = lefts[i % across]
        top = tops[i // across]
        _cells(ax, each.table, classes, left, top)
        if len(models) > 1:
            title = titles[i] if one_rule or not rules[i] else f"{titles[i]} ({rules[i]})"
            ax.text(left + size / 2, top - 0.03 * size, title, ha="center", va="bottom", fontsize="small", **AS_TYPED)
    _class_axes(ax, classes, lefts, tops)
    ax.set_ylim(tops[-1] + size, -0.225 * size if len(models) > 1 else 0)

    response = response_of(models[0].held_out.response)
    xlabel = "Actual" if response == "actual" else f"Actual {response}"
    ylabel = f"Predicted ({rules[0]})" if one_rule and rules[0] else "Predicted"
    if models[0].held_out.scheme.in_sample:
        ax.set_title(IN_SAMPLE, fontsize="small")
    return finish(ax, xlabel, ylabel)


def _rule(series: Series, threshold: float | None) -> str:
    """How predictions became classes, where there is more than one way."""
    cut = threshold_in_use(series.held_out, threshold)
    if cut is not None:
        return f"threshold {cut:.4g}"
    return "own rule" if overrules_threshold(series.held_out, threshold) else ""


def _class_axes(ax: Axes, classes: list[Any], lefts: Any, tops: Any) -> None:
    labels = names(classes, 12) if len(classes) <= _MOST_WITH_SHARES else names(classes, 20, 1)
    middles = np.arange(len(classes)) + 0.5
    upright = len(classes) == 2 or len(classes) * len(lefts) <= _MOST_UPRIGHT or max(map(len, labels)) <= 3
    ax.set_xticks(np.add.outer(lefts, middles).ravel(), labels * len(lefts), rotation=0 if upright else 90, **AS_TYPED)
    ax.set_yticks(np.add.outer(tops, middles).ravel(), labels * len(tops), **AS_TYPED)
    ax.set_xlim(0, lefts[-1] + len(classes))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    ax.grid(False)


def _cells(ax: Axes, table: pd.DataFrame, classes: list[Any], left: float, top: float) -> None:
    size = len(classes)
    rows = [classes.index(name) for name in table.predicted]
    columns = [classes.index(name) for name in table.actual]
    counts = np.zeros((size, size))
    counts[rows, columns] = table.n
    totals = counts.sum(axis=0)
    shares = counts / np.where(totals > 0, totals, 1)
    edges = np.arange(size + 1)
    ax.pcolormesh(left + edges, top + edges, shares, cmap="Blues", vmin=-0.06, vmax=1.12, edgecolor="white", lw=1)
    if size > _MOST_WITH_COUNTS:
        return
    outcomes = table.outcome if "outcome" in table and size == 2 else [""] * len(table)
    for row, column, outcome in zip(rows, columns, outcomes, strict=True):
        share = shares[row, column]
        count = f"{counts[row, column]:,.1f}".removesuffix(".0")
        percentage = f"{share:.1%}" if totals[column] > 0 else ""
        if outcome:
            lines = [(0.24, outcome.capitalize(), "small"), (0.51, count, "x-large"), (0.77, percentage, "small")]
        elif size <= _MOST_WITH_SHARES:
            lines = [(0.4, count, "large"), (0.7, percentage, "x-small")]
        else:
            lines = [(0.5, count, "x-small")]
        style: dict[str, Any] = {"ha": "center", "va": "center", "color": "white" if share > 0.65 else "black"}
        for depth, text, fontsize in lines:
            ax.text(left + column + 0.5, top + row + depth, text, fontsize=fontsize, **style, **AS_TYPED)
