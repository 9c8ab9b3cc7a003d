"""What a model's performance rests on: its variables, and the number of its training rows."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from rvalid.assess.importance import importance
from rvalid.errors import RvalidError
from rvalid.plots.canvas import GREY, GUIDE, Axes, canvas, finish, named_ticks, next_look, series, whole_ticks
from rvalid.plots.inputs import pick, titles_of
from rvalid.plots.labels import names
from rvalid.results.validation import Validation
from rvalid.tables.headings import metric_name

_MOST_VARIABLES = 30
_KEYS = ("horizon",)
"""The columns that divide one model's rows into several series."""


def _models_in(table: Any, columns: list[str], refusal: str, model: Any) -> list[tuple[str, pd.DataFrame]]:
    """The name for a legend, and the rows, of each model at each horizon."""
    if not isinstance(table, pd.DataFrame) or table.empty or not {"model", "metric", *columns} <= set(table.columns):
        raise RvalidError(refusal)
    if table.metric.nunique() > 1:
        raise RvalidError("The table holds several metrics, which cannot share an axis. Keep the rows of one.")
    apart = [name for name in _KEYS if name in table.columns]
    parts = [part for _, part in table.groupby(["model", *apart], sort=False, dropna=False)]
    labels = [part.model.iloc[0] for part in parts]
    titles = titles_of(labels, [{name: part[name].iloc[0] for name in apart} for part in parts])
    return [(titles[i], parts[i]) for i in pick(labels, model)]


def plot_importance(x: pd.DataFrame, *, model: Hashable = None, ax: Axes | None = None) -> Axes:
    """Draw the 30 most important variables, each with one standard error either side. In R: ``vip::vip``.

    Parameters
    ----------
    x
        The table from `importance`, or a result.
    model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> plot_importance(cv(lm("mpg ~ weight + year"), dataset("auto"), seed=1)).get_xlabel()
    'Worsening of MSE when permuted (± 1 SE)'
    """
    table = importance(x) if isinstance(x, Validation) else x
    refusal = "plot_importance needs a result, or the table from importance(result)."
    models = _models_in(table, ["variable", "importance", "std_error"], refusal, model)
    ranked = pd.concat([part for _, part in models]).groupby("variable").importance.max().sort_values(ascending=False)
    shown = ranked.index[:_MOST_VARIABLES]
    ax = canvas(ax, 6, 1 + 0.27 * len(shown) * max(1, 0.55 * len(models)))
    for i, (name, part) in enumerate(models):
        own = part[part.variable.isin(shown)]
        places = shown.get_indexer(own.variable) + 0.7 * ((i + 0.5) / len(models) - 0.5)
        look = next_look(ax)._replace(linestyle="none")
        series(ax, own.importance, places, look, markersize=5.5, label=name if len(models) > 1 else "")
        ax.hlines(places, own.importance - own.std_error, own.importance + own.std_error, color=look.color)
    ax.axvline(0, **GUIDE)
    named_ticks(ax.yaxis, names(shown, 30, 1), _MOST_VARIABLES)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    note = f"Showing {len(shown)} of {len(ranked):,} variables" if len(shown) < len(ranked) else ""
    return finish(ax, f"Worsening of {metric_name(table.metric.iloc[0])} when permuted (± 1 SE)", "", note)


def plot_learning_curve(x: pd.DataFrame, *, model: Hashable = None, ax: Axes | None = None) -> Axes:
    """Draw held-out and in-sample performance against the training rows. In R: ``caret::learning_curve_dat``.

    Parameters
    ----------
    x
        The table from `learning_curve`.
    model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> plot_learning_curve(learning_curve(lm("mpg ~ weight + year"), dataset("auto"), seed=1)).get_ylabel()
    'MSE'
    """
    refusal = "plot_learning_curve needs the table from learning_curve(model, data)."
    models = _models_in(x, ["n_train", "estimate", "std_error", "apparent"], refusal, model)
    ax = canvas(ax)
    in_sample: dict[str, Any] = {"linewidth": 0.9, "markersize": 4.5, "markerfacecolor": "white"}
    for name, part in models:
        look = next_look(ax)
        n, estimate, error = np.transpose(part[["n_train", "estimate", "std_error"]].to_numpy(float))
        series(ax, n, estimate, look, label=name if len(models) > 1 else "Held out")
        ax.fill_between(n, estimate - error, estimate + error, color=look.color, alpha=0.15, linewidth=0)
        ax.plot(n, part.apparent, **look._asdict(), **in_sample)
    ax.plot([], [], color=GREY if len(models) > 1 else look.color, marker="o", label="In-sample", **in_sample)
    whole_ticks(ax.xaxis)
    return finish(ax, "Training rows", metric_name(x.metric.iloc[0]), "Bands are ± 1 SE")
