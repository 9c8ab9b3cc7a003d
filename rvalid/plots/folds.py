"""A metric from fold to fold, and from tree to tree."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from rvalid.arguments import OneMetric, optional_threshold
from rvalid.assess.cautions import require_threshold
from rvalid.assess.chosen_metrics import one_metric
from rvalid.errors import RvalidError
from rvalid.figure_data.error_by_trees import error_by_trees, single_trees, usual_error
from rvalid.figure_data.fold_scores import fold_scores
from rvalid.plots.canvas import GUIDE, Axes, canvas, dots, finish, next_look, series, whole_ticks
from rvalid.plots.inputs import named
from rvalid.plots.labels import with_score, written
from rvalid.plots.thinning import MOST_POINTS, cloud, thinned
from rvalid.results.sources import Source, held_out_of

_MOST_TICKED = 20
_MOST_MARKED = 10


def plot_folds(
    x: Source,
    *,
    metric: OneMetric | None = None,
    threshold: float | None = None,
    model: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a metric in each fold, with a line at the pooled estimate. In R: ``dotplot(caret::resamples(...))``.

    Repeated folds are grouped by repeat. For `ssr`, which grows with the rows pooled, the line is the folds' mean.

    Parameters
    ----------
    x
        A result, or the frame that `predictions` made of one.
    metric
        Any one metric. By default `mse`, `deviance` for counts or `log_loss` for classes, or the run's first metric
        if it lacks that one.
    threshold
        As for `summary`.
    model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> plot_folds(cv(lm("mpg ~ horsepower"), dataset("auto"), seed=1), metric="rmse").get_ylabel()
    'RMSE'
    """
    threshold = optional_threshold(threshold)
    titles, by_model = named(held_out_of(x), model)
    chosen = one_metric(x, by_model, metric)
    scores = [fold_scores(each, chosen, threshold) for each in by_model]
    if chosen.uses == "threshold":
        require_threshold(by_model, threshold)
    overall = "whole forest" if by_model[0].scheme.has_trees else "pooled"
    if chosen.form == "sum":
        overall = "mean"
    repeated = any(each.repeats > 1 for each in by_model)

    ax = canvas(ax)
    n_shown = 0
    for i, (title, found) in enumerate(zip(titles, scores, strict=True)):
        look = next_look(ax)
        beside_others = 0.5 * ((i + 0.5) / len(scores) - 0.5)
        across = (found.rep if repeated else found.fold) + beside_others
        kept = cloud(across, found.values, max(MOST_POINTS // len(scores), 300))
        n_shown += len(kept)
        ax.plot(across[kept], found.values[kept], color=look.color, marker=look.marker, **dots(len(kept) * len(scores)))
        ax.axhline(found.overall, color=look.color, linestyle=look.linestyle, linewidth=1.3, zorder=3)
        series(ax, [], [], look, label=with_score(title, f"{overall} {written(found.overall)}"))
    _fold_axis(ax)
    xlabel = "Repeat (a point for each fold)" if repeated else by_model[0].scheme.fold_name.capitalize()
    return finish(ax, xlabel, chosen.label, thinned(n_shown, sum(len(found.values) for found in scores)))


def _fold_axis(ax: Axes) -> None:
    whole_ticks(ax.xaxis)
    if ax.dataLim.width < _MOST_TICKED:
        ticks = np.arange(round(ax.dataLim.x0), round(ax.dataLim.x1) + 1)
        ax.set_xticks(ticks)
        ax.set_xlim(ticks[0] - 0.5, ticks[-1] + 0.5)


def plot_oob(
    x: Source,
    *,
    metric: OneMetric | None = None,
    threshold: float | None = None,
    model: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a forest's out-of-bag error against its number of trees. In R: ``plot(randomForest(...))``.

    The curve ends at the estimate that `summary` gives. For one forest, a level line shows the mean of the single
    trees' errors.

    Parameters
    ----------
    x
        The result of `oob`, or the fit of a `random_forest`.
    metric
        Any one metric. By default, as in R, `mse` for a number and the share misclassified for classes.
    threshold
        As for `summary`.
    model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> plot_oob(oob(random_forest("mpg ~ . - name", ntree=25), dataset("auto"), seed=1)).get_ylabel()
    'MSE, out of bag'
    """
    threshold = optional_threshold(threshold)
    titles, forests = named(single_trees(x), model)
    if metric is None and len({each.response.usual_error for each in forests}) > 1:
        raise RvalidError("Some of the forests classify and others predict a number. Pass model= or metric=.")
    chosen = usual_error(forests[0]) if metric is None else one_metric(x, forests, metric)
    curves = [error_by_trees(each, chosen, threshold) for each in forests]
    ax = canvas(ax)
    for title, curve in zip(titles, curves, strict=True):
        look = next_look(ax)
        marker = look.marker if len(curve.trees) <= _MOST_MARKED else ""
        series(ax, curve.trees, curve.values, look, marker=marker, label=with_score(title, written(curve.values[-1])))
    if len(curves) == 1 and np.isfinite(single := curves[0].single):
        ax.axhline(single, linestyle=":", **GUIDE, label=f"Mean of single trees: {written(single)}")
    whole_ticks(ax.xaxis)
    return finish(ax, "Number of trees", f"{chosen.label}, out of bag", corner="center right")
