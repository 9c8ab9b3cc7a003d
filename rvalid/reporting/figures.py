"""The figures that suit a report's studies, with their captions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from rvalid.errors import RvalidError, warn
from rvalid.figure_data.tuning import searches
from rvalid.plots.calibration import plot_calibration
from rvalid.plots.canvas import DETACHED
from rvalid.plots.comparison import draw_comparison, plot_subgroups
from rvalid.plots.decision_curve import plot_decision_curve
from rvalid.plots.fits import plot_fit
from rvalid.plots.folds import plot_oob
from rvalid.plots.residuals import plot_residuals
from rvalid.plots.roc import draw_roc, plot_roc, roc_series
from rvalid.plots.stability import plot_stability
from rvalid.plots.tuning import plot_tuning
from rvalid.report_data.studies import Study
from rvalid.reporting.documents import Picture
from rvalid.reporting.prose import in_study, of_model
from rvalid.reporting.subgroups import subgroup_metrics
from rvalid.text import named, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DRAWN_APART = 3
_MOST_FORESTS = 2
_DPI = 200
_SCALE = 0.8  # Two figures then fit on a page.


class _Figure(NamedTuple):
    """`draw` takes only `ax`."""

    draw: Callable[..., Axes]
    caption: str


def pictures(studies: list[Study]) -> tuple[Picture, ...]:
    """The figures in matplotlib's default style. One that a study cannot give becomes a warning."""
    from matplotlib import style

    drawn: list[Picture] = []
    for study in studies:
        for draw, caption in _figures(study, is_last=study is studies[-1]):
            caption = in_study(study, caption)
            buffer = BytesIO()
            with style.context("default"):
                try:
                    figure = draw(ax=DETACHED).figure.figure
                except RvalidError as error:
                    warn(f"A figure is left out ({caption.partition('.')[0]}). {error}")
                    continue
                figure.savefig(buffer, format="png", dpi=_DPI)
            inches = round(_SCALE * figure.get_figwidth(), 2)
            drawn.append(Picture(buffer.getvalue(), inches, printable(f"Figure {len(drawn) + 1}. {caption}")))
    return tuple(drawn)


def _figures(study: Study, is_last: bool) -> Iterator[_Figure]:
    """Of several studies, each has its calibration, but only the last has the response's other figures."""
    if len(study.labels) > 1:
        yield _comparison(study)
    responses = [each.response for each in study.by_model]
    for name in responses[0].figures:
        if all(name in response.figures for response in responses) and (is_last or name == "calibration"):
            yield from _OF_RESPONSES[name](study)
    yield from _subgroups(study)
    if study.is_corrected:
        yield from _stability(study)
    if study.runs:
        yield from _tuning(study)
    if study.scheme.has_trees:
        yield _Figure(partial(plot_oob, study.x, threshold=study.threshold), "Out-of-bag error as trees are added.")


def _predictions(study: Study) -> str:
    if study.is_corrected:
        return "the out-of-bag predictions"
    return "the held-out predictions" if study.runs else "the predictions"


def _has_several_events(study: Study) -> bool:
    return study.by_model[0].response.has_several_classes


def _curves(study: Study, draw: Callable[..., Axes], caption: str, of_probabilities: bool) -> Iterator[_Figure]:
    """All the models in one figure, or a figure for each of the first few if each has a curve for every class."""
    labels = [each.label for each in study.by_model if each.predictions.scale != "classes"]
    x = study.x
    if of_probabilities or _has_several_events(study):
        labels = study.labels_of_probabilities
        x = study.of_probabilities
    if not labels:
        return
    draw = partial(draw, x, event=study.event)
    if not _has_several_events(study):
        yield _Figure(draw, caption)
        return
    for label in labels[:_MOST_DRAWN_APART]:
        whose = f"Each class{of_model(study, label)} is set against the rest."
        yield _Figure(partial(draw, model=label), f"{caption} {whose}")


def _roc(study: Study) -> Iterator[_Figure]:
    def without_areas(x: pd.DataFrame, event: object, ax: Axes) -> Axes:
        """The table has each model's AUC, with the interval that was asked for."""
        drawn = roc_series(x, None, event, None)
        return draw_roc(drawn, [each.label for each in drawn], study.threshold, ax)

    draw = partial(plot_roc, level=study.level) if _has_several_events(study) else without_areas
    caption = f"ROC curve of {_predictions(study)}."
    if study.is_corrected:
        caption = "ROC curve, corrected as the AUC is."
    elif study.by_model[0].compares_within_folds:
        caption = f"ROC curve of {_predictions(study)}, as the mean of the folds' curves."
    return _curves(study, draw, caption, of_probabilities=False)


def _calibration(study: Study) -> Iterator[_Figure]:
    caption = (
        f"Calibration of {_predictions(study)}. The line is a lowess curve, the points are for quantile bins, "
        "and below is a histogram of the predictions."
    )
    if study.is_corrected:
        caption = (
            "Calibration, as a lowess curve corrected for optimism. The points for quantile bins, the band and the "
            "histogram are of the out-of-bag predictions."
        )
    return _curves(study, partial(plot_calibration, level=study.level), caption, of_probabilities=True)


def _decision_curve(study: Study) -> Iterator[_Figure]:
    caption = f"Decision curve, which is the net benefit of acting on {_predictions(study)}."
    if study.is_corrected:
        caption = "Decision curve, which is the net benefit of acting on the model, corrected as the estimates are."
    return _curves(study, plot_decision_curve, caption, of_probabilities=True)


def _fit(study: Study) -> Iterator[_Figure]:
    if study.runs and len(study.labels) <= _MOST_DRAWN_APART:
        for label in study.labels:
            draw = partial(plot_fit, study.x, level=study.level, model=label)
            yield _Figure(draw, f"The tested rows beside the predictions{of_model(study, label)}.")


def _residuals(study: Study) -> Iterator[_Figure]:
    yield _Figure(partial(plot_residuals, study.x), f"Residuals against {_predictions(study)}.")


_OF_RESPONSES = {
    "roc": _roc,
    "calibration": _calibration,
    "decision_curve": _decision_curve,
    "fit": _fit,
    "residuals": _residuals,
}
"""The names that `Response.figures` may hold."""


def _comparison(study: Study) -> _Figure:
    metric = study.leading_metric
    table = pd.concat([each.loc[[metric.name]] for each in study.estimates])
    draw = partial(draw_comparison, table, metric, study.level, study.is_corrected)
    return _Figure(draw, f"{metric.label} of each model, with its confidence interval.")


def _subgroups(study: Study) -> Iterator[_Figure]:
    if study.by is None:
        return
    options = {"by": study.by, "threshold": study.threshold, "level": study.level, "event": study.event}
    for metric in subgroup_metrics(study)[:_MOST_FORESTS]:
        caption = f"{metric.label} by {named(study.by)}, with the pooled value and the interval for a new subgroup."
        yield _Figure(partial(plot_subgroups, study.x, metric=metric, **options), caption)


def _stability(study: Study) -> Iterator[_Figure]:
    if len(study.labels) <= _MOST_DRAWN_APART:
        for label in study.labels:
            caption = f"Stability{of_model(study, label)}. Each line spans one row's predictions over the resamples."
            yield _Figure(partial(plot_stability, study.x, level=study.level, model=label), caption)


def _tuning(study: Study) -> Iterator[_Figure]:
    for label, search in searches(study.x).items():
        if search is not None:
            caption = f"Inner estimates of the candidates{of_model(study, label)}, and the choice."
            yield _Figure(partial(plot_tuning, study.x, model=label), caption)
