"""A metric from fold to fold, and from tree to tree."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.assess.cautions import warn_if_pooled, warn_if_scores
from rvalid.assess.foldwise import FoldScores, fold_scores, one_metric
from rvalid.assess.growth import growth, single_trees, usual_error
from rvalid.assess.sources import assessments_of
from rvalid.errors import RvalidError
from rvalid.plots.canvas import GUIDE, canvas, dots, finish, next_look, series, whole_ticks
from rvalid.plots.inputs import check_threshold, pick
from rvalid.plots.labels import names, with_figure, written
from rvalid.plots.thinning import MOST_POINTS, cloud, thinned
from rvalid.resampling.validation import Validation, record_of
from rvalid.tables.headings import metric_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def fold_name(x: Any) -> str:
    """What a result's folds are."""
    return record_of(x, "This").scheme.unit.capitalize() if isinstance(x, Validation) else "Fold"


def plot_folds(
    x: Any, *, metric: Any = None, threshold: float | None = None, model: Any = None, ax: Axes | None = None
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
    threshold, helds = check_threshold(threshold), assessments_of(x)
    titles, places = names(held.label for held in helds), pick([held.label for held in helds], model)
    helds = [helds[i] for i in places]
    chosen = one_metric(x, helds, metric)
    scores, noun = [fold_scores(held, chosen, threshold) for held in helds], fold_name(x)
    if chosen.uses == "ranks":
        warn_if_pooled(helds)
    elif chosen.uses == "threshold":
        warn_if_scores(helds, threshold)
    overall = "mean" if chosen.form == "sum" else "whole forest" if noun == "Tree" else "pooled"
    ax, drawn, repeated = canvas(ax), 0, any(held.repeats > 1 for held in helds)
    for i, (place, found) in enumerate(zip(places, scores, strict=True)):
        look, across = next_look(ax), _positions(found, repeated, (i + 0.5) / len(scores) - 0.5)
        kept = cloud(across, found.values, max(MOST_POINTS // len(scores), 300))
        ax.plot(across[kept], found.values[kept], color=look.color, marker=look.marker, **dots(len(kept) * len(scores)))
        ax.axhline(found.overall, color=look.color, linestyle=look.linestyle, linewidth=1.3, zorder=3)
        series(ax, [], [], look, label=with_figure(titles[place], f"{overall} {written(found.overall)}"))
        drawn += len(kept)
    whole_ticks(ax.xaxis)
    if ax.dataLim.width < 20:
        ax.set_xticks(np.arange(round(ax.dataLim.x0), round(ax.dataLim.x1) + 1))
        ax.set_xlim(round(ax.dataLim.x0) - 0.5, round(ax.dataLim.x1) + 0.5)
    note = thinned(drawn, sum(len(found.values) for found in scores))
    return finish(ax, "Repeat (a point for each fold)" if repeated else noun, metric_name(chosen.name), note)


def _positions(found: FoldScores, repeated: bool, shift: float) -> Floats:
    """Models stand side by side at each fold, or at each repeat."""
    return np.asarray((found.rep if repeated else found.fold) + 0.5 * shift, float)


def plot_oob(
    x: Any, *, metric: Any = None, threshold: float | None = None, model: Any = None, ax: Axes | None = None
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
    threshold, forests = check_threshold(threshold), single_trees(x)
    titles, places = names(each.label for each in forests), pick([each.label for each in forests], model)
    forests = [forests[i] for i in places]
    if metric is None and len({each.response.kind for each in forests}) > 1:
        raise RvalidError("Some of the forests classify and others predict a number. Pass model= or metric=.")
    chosen = usual_error(forests[0]) if metric is None else one_metric(x, forests, metric)
    curves = [growth(each, chosen, threshold) for each in forests]
    ax = canvas(ax)
    for place, curve in zip(places, curves, strict=True):
        look, label = next_look(ax), with_figure(titles[place], written(curve.values[-1]))
        series(ax, curve.trees, curve.values, look, marker=look.marker * (len(curve.trees) <= 10), label=label)
    if len(curves) == 1 and np.isfinite(single := curves[0].single):
        ax.axhline(single, linestyle=":", **GUIDE, label=f"Mean of single trees: {written(single)}")
    whole_ticks(ax.xaxis)
    return finish(ax, "Number of trees", f"{metric_name(chosen.name)}, out of bag", corner="center right")
