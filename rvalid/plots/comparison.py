"""Estimates with their intervals, a line for each: of several models, or of one model's subgroups."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import OneMetric, flag
from rvalid.assess.chosen_metrics import one_metric, ranking_or_main_metric
from rvalid.assess.heterogeneity import heterogeneity
from rvalid.assess.subgroups import are_a_sample
from rvalid.assess.summary import summary
from rvalid.errors import RvalidError, warn
from rvalid.metrics.metric import Metric
from rvalid.plots.canvas import BLUE, GUIDE, Axes, Look, canvas, finish, named_ticks, next_look, series
from rvalid.plots.inputs import model_series, pick
from rvalid.plots.labels import AS_TYPED, names, percent, with_interval
from rvalid.plots.over_time import draw_over_time
from rvalid.results.sources import Source, held_out_of
from rvalid.threads import captured_warnings

_MOST_NAMED = 40
_INCHES_A_LINE = 0.27


def plot_comparison(
    x: Source,
    *,
    metric: OneMetric | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    interval: str = "auto",
    event: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each model's estimate and its interval. In R: ``dotplot(caret::resamples(...))``.

    The values are those of `summary`. Two intervals can overlap although the models clearly differ, since they were
    scored on the same rows: `compare` tests that. Several horizons are drawn as a line over time for each model.

    Parameters
    ----------
    x, threshold, level, interval, event
        As for `summary`.
    metric
        As for `plot_folds`.
    ax
        As for `plot_roc`.

    Examples
    --------
    >>> models = {"line": lm("mpg ~ horsepower"), "curve": lm("mpg ~ poly(horsepower, 2)")}
    >>> plot_comparison(cv(models, dataset("auto"), seed=1), metric="rmse").get_xlabel()
    'RMSE (95% CI)'
    """
    with captured_warnings():  # The estimates give them.
        by_model = held_out_of(x, event=event)
    chosen = one_metric(x, by_model, metric)
    table = summary(x, metrics=[chosen], threshold=threshold, level=level, interval=interval, event=event)
    corrected = by_model[0].scheme.corrects_optimism
    if by_model[0].keys:
        return draw_over_time(table, chosen, _estimates_label(table, chosen, level, corrected), ax)
    return draw_comparison(table, chosen, level, corrected, ax)


def draw_comparison(table: pd.DataFrame, metric: Metric, level: float, corrected: bool, ax: Any) -> Axes:
    """From a row for each model."""
    labels = names(table.model, 36)
    lines_each = max(label.count("\n") + 1 for label in labels)
    ax = canvas(ax, 6.5, 0.9 + (0.15 + 0.17 * lines_each) * min(len(table), _MOST_NAMED))
    places = np.arange(len(table))
    _points(ax, table, places, Look(BLUE, "none", "o"))
    _value_axis(ax, metric, table)
    _line_axis(ax, labels)
    _values_beside(ax, table, places)
    return finish(ax, _estimates_label(table, metric, level, corrected), "")


def _estimates_label(table: pd.DataFrame, metric: Metric, level: float, corrected: bool) -> str:
    label = metric.label
    if corrected:
        label += ", corrected for optimism"
    if table.attrs.get("in_sample"):
        label += ", in-sample"
    return f"{label} ({percent(level)} CI)"


def plot_subgroups(
    x: Source,
    *,
    by: str | None = None,
    metric: OneMetric | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    event: Hashable = None,
    model: Hashable = None,
    pool: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a forest plot of a metric in each subgroup. In R: ``metafor::forest(fit, addpred = TRUE)``.

    The subgroups' values are those of `summary`. If they are pooled, a diamond spans the interval from
    `heterogeneity`, and the bar below it the prediction interval for a new subgroup.

    Parameters
    ----------
    x, by, threshold, level, event
        As for `summary`.
    metric
        Any one metric. By default the AUC or the concordance, or for a number as for `plot_folds`.
    model, ax
        As for `plot_roc`.
    pool
        Whether the subgroups are a sample of others, as centres are. By default they are taken to be if they are the
        scheme's `groups` and number three or more, or if they number five or more and are not an ordered Categorical.

    Examples
    --------
    >>> result = loocv(lm("mpg ~ weight"), dataset("auto"), groups="year")
    >>> plot_subgroups(result, by="year", metric="mae").get_xlabel()
    'MAE (95% CI)'
    """
    if by is None:
        raise RvalidError("plot_subgroups needs by=, the name of a column whose values are the subgroups.")
    with captured_warnings():  # The summary gives them.
        by_model = held_out_of(x, event=event)
    pick([each.label for each in by_model], model)
    chosen = ranking_or_main_metric(x, by_model) if metric is None else one_metric(x, by_model, metric)
    options: dict[str, Any] = {"by": by, "threshold": threshold, "level": level, "event": event}
    models = model_series(summary(x, metrics=[chosen], **options), x, None, event, model, classes=None)
    pool = are_a_sample(by_model[0], by) if pool is None else flag("pool", pool)
    pooled = _pooled(x, chosen, options) if pool else None
    table = pd.concat([each.table for each in models])
    subgroups = table.drop_duplicates("subgroup")
    n = len(subgroups)

    labels = _subgroup_labels(subgroups)
    if pooled is not None:
        labels += ["Pooled", "Prediction interval"]
    line_height = _INCHES_A_LINE * max(1, 0.55 * len(models))
    ax = canvas(ax, 6.5, min(1.1 + line_height * max(len(labels), 4), 9))
    for i, each in enumerate(models):
        look = next_look(ax)._replace(linestyle="none")
        shift = 0.7 * ((i + 0.5) / len(models) - 0.5)
        places = pd.Index(subgroups.subgroup).get_indexer(each.table.subgroup) + shift
        needs_name = len(models) > 1 or each.held_out.scheme.in_sample
        _points(ax, each.table, places, look, each.label if needs_name else "")
        shown = each.table
        if pooled is not None:
            own = each.rows_of(pooled)
            _pooled_marks(ax, own.iloc[0], n + shift, look, len(models))
            predicted = pd.DataFrame({"estimate": np.nan, "conf_low": own.pred_low, "conf_high": own.pred_high})
            shown = pd.concat([each.table, own, predicted])
            places = np.append(places, [n, n + 1])
        if len(models) == 1:
            _values_beside(ax, shown, places)
    _value_axis(ax, chosen, table)
    _line_axis(ax, labels)
    if pooled is not None:
        ax.axhline(n - 0.5, color="0.85", linewidth=0.8)
    counted = "cases" if subgroups.events.isna().all() else "events/cases"
    return finish(ax, f"{chosen.label} ({percent(level)} CI)", f"{by} ({counted})")


def _pooled(x: Any, metric: Metric, options: dict[str, Any]) -> pd.DataFrame | None:
    try:
        with captured_warnings():  # The summary has given those that bear on the figure.
            return heterogeneity(x, metric=metric, **options)
    except RvalidError as error:
        warn(f"The figure has no pooled value. {error}")
        return None


def _subgroup_labels(subgroups: pd.DataFrame) -> list[str]:
    labels = []
    for name, n, events in zip(names(subgroups.subgroup, 24, 1), subgroups.n, subgroups.events, strict=True):
        labels.append(f"{name} ({n:,})" if pd.isna(events) else f"{name} ({int(events):,}/{n:,})")
    return labels


def _points(ax: Axes, table: pd.DataFrame, places: Any, look: Look, label: str = "") -> None:
    series(ax, table.estimate, places, look, markersize=5.5, label=label)
    ax.hlines(places, table.conf_low, table.conf_high, color=look.color, linewidth=1.3)


def _pooled_marks(ax: Axes, pooled: pd.Series, place: float, look: Look, n_models: int) -> None:
    half = 0.3 / n_models
    corners = [pooled.conf_low, pooled.estimate, pooled.conf_high, pooled.estimate]
    ax.fill(corners, [place, place - half, place, place + half], color=look.color, linewidth=0.8)
    ax.plot([pooled.pred_low, pooled.pred_high], [place + 1, place + 1], color=look.color, linewidth=3, alpha=0.6)


def _value_axis(ax: Axes, metric: Metric, table: pd.DataFrame) -> None:
    """A ratio gets a log scale, and a metric that can miss its ideal on either side gets a line there."""
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

    if metric.pooling_scale == "log" and (table.estimate.dropna() > 0).all() and ax.dataLim.x0 > 0:
        ax.set_xscale("log")
        is_wide = ax.dataLim.x1 > 5 * ax.dataLim.x0
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=8) if is_wide else MaxNLocator(6))
        ax.xaxis.set_minor_locator(NullLocator())
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    low, high = metric.limits
    if metric.ideal is not None and low < metric.ideal < high:
        ax.axvline(metric.ideal, linestyle=":", **GUIDE)


def _line_axis(ax: Axes, labels: list[str]) -> None:
    if len(labels) <= _MOST_NAMED:
        named_ticks(ax.yaxis, labels, _MOST_NAMED, fontsize="small")
    else:  # Counted from the end, so that the pooled value keeps its name.
        places = np.arange(len(labels) - 2, -1, -int(np.ceil(len(labels) / _MOST_NAMED)))
        ax.set_yticks(places, [labels[place] for place in places], fontsize="small", **AS_TYPED)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def _values_beside(ax: Axes, table: pd.DataFrame, places: Any) -> None:
    if len(places) > _MOST_NAMED:
        return
    style: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "va": "center", "fontsize": "small", **AS_TYPED}
    for place, row in zip(places, table.itertuples(), strict=True):
        ax.text(1.02, place, with_interval(row.estimate, row.conf_low, row.conf_high), **style)
