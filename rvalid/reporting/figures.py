"""The figures that suit a report's results, with their captions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.assess.subgroups import subgroups_of
from rvalid.errors import RvalidError, warn
from rvalid.figure_data.predictor_roles import predictor_roles
from rvalid.figure_data.tuning import searches
from rvalid.plots.calibration import plot_calibration
from rvalid.plots.canvas import DETACHED
from rvalid.plots.comparison import draw_comparison, plot_subgroups
from rvalid.plots.decision_curve import plot_decision_curve
from rvalid.plots.effects import plot_effects
from rvalid.plots.fits import plot_fit
from rvalid.plots.folds import plot_oob
from rvalid.plots.forecasts import plot_forecasts
from rvalid.plots.labels import percent
from rvalid.plots.over_time import draw_over_time
from rvalid.plots.residuals import plot_residuals
from rvalid.plots.roc import draw_roc, plot_roc, roc_series
from rvalid.plots.stability import plot_stability
from rvalid.plots.tuning import plot_tuning
from rvalid.report_data.final_models import FinalModel
from rvalid.report_data.reported_results import ReportedResult
from rvalid.reporting.documents import Picture
from rvalid.reporting.final_models import subject_of
from rvalid.reporting.prose import of_model, with_name
from rvalid.reporting.subgroups import subgroup_metrics
from rvalid.text import named, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DRAWN_APART = 3
_MOST_FORESTS = 2
_MOST_SUBGROUP_CURVES = 4
_MOST_EFFECTS = 12
_DPI = 200
_SCALE = 0.8  # Two figures then fit on a page.
_TEXT_INCHES = 6.2


class ReportFigure(NamedTuple):
    """`draw` takes only `ax`. The caption is the `title`, which has no full stop, and then any `details`."""

    draw: Callable[..., Any]
    title: str
    details: str = ""


def picture(figure: ReportFigure, number: int) -> Picture | None:
    """The figure in matplotlib's default style. One that a result cannot give becomes a warning."""
    from matplotlib import style

    buffer = BytesIO()
    with style.context("default"):
        try:
            drawn = np.ravel(figure.draw(ax=DETACHED))[0].figure.figure
        except RvalidError as error:
            warn(f"A figure is left out ({figure.title}). {error}")
            return None
        drawn.savefig(buffer, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})
    inches = min(round(_SCALE * drawn.get_figwidth(), 2), _TEXT_INCHES)
    return Picture(buffer.getvalue(), inches, printable(f"Figure {number}. {figure.title}. {figure.details}".strip()))


def figures(results: list[ReportedResult], models: dict[str, FinalModel], is_only_model: bool) -> list[ReportFigure]:
    found = [
        figure._replace(title=with_name(result, figure.title))
        for result in results
        for figure in _of_result(result, is_last=result is results[-1])
    ]
    curved = [(name, model) for name, model in models.items() if model.has_curves and len(model.fit.rows)]
    return found + [_effects(model, subject_of(name, is_only_model)) for name, model in curved[:_MOST_DRAWN_APART]]


def _of_result(result: ReportedResult, is_last: bool) -> Iterator[ReportFigure]:
    """Of several results, each has its calibration, but only the last has the response's other figures."""
    if len(result.scored) > 1 and (is_last or len(result.labels) > 1):
        yield _comparison(result)
    responses = [each.response for each in result.by_model]
    for name in responses[0].figures:
        if all(name in response.figures for response in responses) and (is_last or name == "calibration"):
            yield from _OF_RESPONSES[name](result)
    yield from _subgroups(result)
    if result.is_corrected:
        yield from _stability(result)
    if result.runs:
        yield from _tuning(result)
    if result.scheme.has_trees:
        draw = partial(plot_oob, result.x, threshold=result.threshold)
        yield ReportFigure(draw, "Out-of-bag error as trees are added")


def _curves(result: ReportedResult, figure: ReportFigure, of_probabilities: bool) -> Iterator[ReportFigure]:
    """All the models in one figure, or a figure for each of the first few if each has several curves."""
    has_classes = result.by_model[0].response.has_several_classes
    x, labels = result.x, [each.label for each in result.by_model if each.predictions.scale != "classes"]
    if of_probabilities or has_classes:
        x, labels = result.of_probabilities, result.labels_of_probabilities
    if not labels:
        return
    draw = partial(figure.draw, x, event=result.event)
    if not has_classes and len(result.scored) == len(result.by_model):
        yield figure._replace(draw=draw)
        return
    details = f"{figure.details} Each class is set against the rest.".strip() if has_classes else figure.details
    for label in labels[:_MOST_DRAWN_APART]:
        yield ReportFigure(partial(draw, model=label), figure.title + of_model(result, label), details)


def _roc(result: ReportedResult) -> Iterator[ReportFigure]:
    has_classes = result.by_model[0].response.has_several_classes

    def draw(x: pd.DataFrame, event: object, ax: Axes, model: object = None) -> Axes:
        """The table has each model's AUC, but not each class's."""
        if has_classes:
            ax = plot_roc(x, event=event, level=result.level, model=model, ax=ax)
        else:
            drawn = roc_series(x, None, event, model)
            ax = draw_roc(drawn, [each.label for each in drawn], result.threshold, ax)
        if result.true_positive_rate is not None:
            ax.set_ylabel(result.true_positive_rate.label)
        return ax

    details = ""
    if result.is_corrected:
        details = "It is corrected as the AUC is."
    elif result.by_model[0].compares_within_folds:
        details = "It is the mean of the folds' curves."
    return _curves(result, ReportFigure(draw, "ROC curve", details), of_probabilities=False)


def _calibration(result: ReportedResult, by: str | None = None) -> Iterator[ReportFigure]:
    is_censored = result.by_model[0].response.follow_up is not None
    curve = "a proportional hazards model on a spline of the risk" if is_censored else "a lowess curve"
    details = f"The line is {curve}, and the points are for quantile bins of {result.predictions_in_words}, "
    details += "whose histogram is below."
    if result.is_corrected:
        details = (
            f"The line is {curve}, corrected for optimism. The points for quantile bins, the band and the histogram "
            "are of the out-of-bag predictions."
        )
    title = "Calibration" if by is None else f"Calibration by {named(by)}"
    draw = partial(plot_calibration, level=result.level, by=by, bins=10 if by is None else 5)
    return _curves(result, ReportFigure(draw, title, details), of_probabilities=True)


def _decision_curve(result: ReportedResult) -> Iterator[ReportFigure]:
    acting = "the model, corrected as the estimates are" if result.is_corrected else result.predictions_in_words
    draw = partial(plot_decision_curve, level=result.level, interval=result.plain_interval)
    figure = ReportFigure(draw, "Decision curve", f"It shows the net benefit of acting on {acting}.")
    return _curves(result, figure, of_probabilities=True)


def _fit(result: ReportedResult) -> Iterator[ReportFigure]:
    if result.scheme.goes_forward_in_time:
        yield ReportFigure(partial(plot_forecasts, result.x), "The forecasts beside the observed values")
        if result.forecasts_several_steps:
            draw = partial(plot_forecasts, result.x, by="ahead", metric=result.main_metric)
            yield ReportFigure(draw, f"{result.main_metric.label} by the steps past the origin")
    elif result.runs and len(result.labels) <= _MOST_DRAWN_APART:
        for label in result.labels:
            draw = partial(plot_fit, result.x, level=result.level, model=label)
            yield ReportFigure(draw, f"The tested rows beside the predictions{of_model(result, label)}")


def _residuals(result: ReportedResult) -> Iterator[ReportFigure]:
    yield ReportFigure(partial(plot_residuals, result.x), f"Residuals against {result.predictions_in_words}")


_OF_RESPONSES: dict[str, Callable[[ReportedResult], Iterator[ReportFigure]]] = {
    "roc": _roc,
    "calibration": _calibration,
    "decision_curve": _decision_curve,
    "fit": _fit,
    "residuals": _residuals,
}
"""The names that `Response.figures` may hold."""


def _comparison(result: ReportedResult) -> ReportFigure:
    """Of the models, or of the horizons. The last measure of ranking is the one that stops at the horizon."""
    is_over_time = len(result.scored) > len(result.by_model)
    of_ranks = [metric for metric in result.shared_metrics if metric.uses == "ranks"]
    metric = of_ranks[-1] if is_over_time and of_ranks else result.leading_metric
    table = pd.concat([each.loc[[metric.name]] for each in result.estimates])
    if is_over_time:
        draw = partial(draw_over_time, table, metric, f"{metric.label} ({percent(result.level)} CI)")
        return ReportFigure(draw, f"{metric.label} at each horizon")
    draw = partial(draw_comparison, table, metric, result.level, result.is_corrected)
    return ReportFigure(draw, f"{metric.label} of each model, with its confidence interval")


def _subgroups(result: ReportedResult) -> Iterator[ReportFigure]:
    if result.by is None:
        return
    options = {"by": result.by, "threshold": result.threshold, "level": result.level, "event": result.event}
    details = "Below are the pooled value and the interval for a new subgroup." if result.pools_subgroups else ""
    for metric in subgroup_metrics(result)[:_MOST_FORESTS]:
        draw = partial(plot_subgroups, result.x, metric=metric, pool=result.pools_subgroups, **options)
        yield ReportFigure(draw, f"{metric.label} by {named(result.by)}", details)
    first = result.by_model[0]
    curves = len(result.scored) * len(list(subgroups_of(first, result.by)))
    if first.response.calibration_metrics and curves <= _MOST_SUBGROUP_CURVES and not result.pools_subgroups:
        yield from _calibration(result, result.by)


def _stability(result: ReportedResult) -> Iterator[ReportFigure]:
    if len(result.labels) <= _MOST_DRAWN_APART:
        for label in result.labels:
            draw = partial(plot_stability, result.x, level=result.level, model=label)
            details = "Each line spans one row's predictions over the resamples."
            yield ReportFigure(draw, f"Stability{of_model(result, label)}", details)


def _tuning(result: ReportedResult) -> Iterator[ReportFigure]:
    for label, search in searches(result.x).items():
        if search is not None:
            values = "The criterion" if search.first.in_sample else "Inner estimates"
            title = f"{values} of the candidates{of_model(result, label)}, and the choice"
            yield ReportFigure(partial(plot_tuning, result.x, model=label), title)


def _effects(model: FinalModel, subject: str) -> ReportFigure:
    predictors = predictor_roles(model.fit.trained, model.fit.sample.table).predictors
    details = "A number's effect is measured from its mean over the rows, and a factor's from its first level."
    if len(predictors) > _MOST_EFFECTS:
        details += f" The first {_MOST_EFFECTS} predictors are shown."
    shown = predictors[:_MOST_EFFECTS]
    draw = partial(plot_effects, model.fit, shown, level=model.level, exponentiate=bool(model.ratio_name))
    return ReportFigure(draw, f"The effect of each predictor in {subject}", details)
