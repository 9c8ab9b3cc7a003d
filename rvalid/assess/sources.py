"""Whatever a verb is given, as an `Assessment` for each model: a result, a fit, a frame or two vectors."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from rvalid.arguments import check_class
from rvalid.assess.frames_of_predictions import as_predictions, read_predictions
from rvalid.errors import RvalidError, warn
from rvalid.frames import Data, row_labels
from rvalid.metrics.catalogue import defaults, main_metric, resolve, resolve_one, suited_to_all
from rvalid.metrics.metric import Metric
from rvalid.models.base.model import Fit, Model
from rvalid.resampling.assessment import Assessment
from rvalid.resampling.run_warnings import unscored_weights
from rvalid.resampling.validation import Validation, record_of, stack
from rvalid.text import listing

Source = Validation | Fit | Data
"""What has predictions: a result, a fit, or a table with `actual` and `predicted`."""
Vectors = ArrayLike | Data
"""Actual values, or predictions, which may have a column for each class."""


def assessments_of(
    x: Any, predicted: Any = None, event: Any = None, *, classes: bool | None = None, to_score: bool = True
) -> list[Assessment]:
    """`classes` says whether a plain frame's `actual` holds classes. By default its values decide.

    `to_score` is false where the predictions are only to be listed.
    """
    if isinstance(x, Model):
        raise RvalidError(f"{x!r} has no predictions yet. Pass it to cv with data, or call .fit(data).")
    check_class("event", event)
    if not isinstance(x, Validation | Fit):
        return [each.for_event(event) for each in read_predictions(as_predictions(x, predicted, event), event, classes)]
    if predicted is not None:
        raise RvalidError("A result or a fit brings its own predictions. Pass options by name, as in threshold=0.3.")
    found = [_of_fit(x, to_score)] if isinstance(x, Fit) else [run.assessment() for run in record_of(x, "This").runs]
    if event is not None:
        for assessment in found:
            assessment.response.check_event(event)
    return [assessment.for_event(event) for assessment in found]


def require_every_class(assessments: Iterable[Assessment], purpose: str) -> None:
    """What refits the model scores it as the run did, which cannot be for one class of several."""
    if any(each.event is not None for each in assessments):
        raise RvalidError(f"{purpose} is for all the classes together, so it cannot be combined with event=.")


def _of_fit(fit: Fit, to_score: bool) -> Assessment:
    traits = fit.model.traits
    if traits.has_out_of_bag:
        warn("A forest fits its own training rows almost perfectly, so in-sample figures flatter it. Use oob(fit).")
    elif traits.flexible and to_score:
        warn(
            "These figures are in-sample, and a model this flexible can fit its own training rows far better than "
            "new ones. Use cv(fit), or external(fit, new_data)."
        )
    if to_score:
        for message in unscored_weights(fit.model, fit.sample):
            warn(message)
    labels = row_labels(fit.frame)[fit.rows]
    return Assessment.of_rows(fit.model.label, fit.sample.response, fit.in_sample(), labels=labels, in_sample=True)


def events_of(x: Any, predicted: Any, event: Any, purpose: str, probabilities: bool = False) -> list[Assessment]:
    """For a verb on an event against the rest: each model's view of each event that its response has."""
    found = []
    for assessment in assessments_of(x, predicted, event, classes=True):
        found += assessment.as_events(purpose)
        if probabilities:
            assessment.require_probabilities(purpose)
    return found


def assessments_and_metrics(x: Any, metrics: Any, event: Any = None) -> tuple[list[Assessment], tuple[Metric, ...]]:
    """The predictions, and the metrics that were named, or that the run used, or that suit the response."""
    own = record_of(x, "This").metrics if isinstance(x, Validation) else ()
    chosen = own if metrics is None else resolve(metrics, own)
    assessments = assessments_of(x, event=event, classes=None if metrics is None else _wants_classes(chosen))
    responses = [each.response for each in assessments]
    if not chosen or (metrics is None and assessments[0].event is not None):
        chosen = defaults(responses, all(each.predictions.scale != "scores" for each in assessments))
    chosen = suited_to_all(chosen, responses)
    for assessment in assessments:
        assessment.require(chosen)
    return assessments, chosen


def _wants_classes(metrics: tuple[Metric, ...]) -> bool | None:
    uses = {metric.uses for metric in metrics if metric.suits}
    return uses != {"values"} if uses else None


def stack_assessed(tables: Iterable[tuple[Assessment, Mapping[str, Any]]], level: float | None = None) -> pd.DataFrame:
    """As `stack`, with an `event` column if the tables are of several events, and remarks on what was predicted."""
    tables = list(tables)
    labelled = []
    for assessment, columns in tables:
        event = {} if assessment.event is None else {"event": assessment.event}
        labelled.append((assessment.label, {**columns, **event}))
    result = stack(labelled, level)
    if tables[0][0].in_sample:
        result.attrs["in_sample"] = True
    if timings := dict.fromkeys(each.response.timing for each, _ in tables if each.response.timing):
        result.attrs["notes"] = (f"The predictions are risks of the event {listing(timings, last='or')}.",)
    return result


def _own_metrics(x: Any) -> tuple[Metric, ...]:
    return record_of(x, "This").metrics if isinstance(x, Validation) else ()


def _have_probabilities(assessments: list[Assessment]) -> bool:
    return all(each.are_probabilities for each in assessments)


def main_among(metrics: Sequence[Metric], assessments: list[Assessment]) -> Metric:
    """The usual metric for choosing a model, unless some metrics are given that lack it: then their first."""
    usual = main_metric([each.response for each in assessments], _have_probabilities(assessments))
    if not metrics:
        return usual
    return next((metric for metric in metrics if metric.name == usual.name), metrics[0])


def one_metric(x: Any, assessments: list[Assessment], metric: Any) -> Metric:
    """The metric named, which may be one of the run's own, or else the main one."""
    own = _own_metrics(x)
    found = main_among(own, assessments) if metric is None else resolve_one(metric, own)
    (found,) = suited_to_all([found], [each.response for each in assessments])
    for assessment in assessments:
        assessment.require([found])
    return found


def ranking_or_main_metric(x: Any, assessments: list[Assessment]) -> Metric:
    """The measure of discrimination that clinical papers lead with, if the run or its response has one."""
    metrics = _own_metrics(x) or defaults([each.response for each in assessments], _have_probabilities(assessments))
    return one_metric(x, assessments, next((metric for metric in metrics if metric.uses == "ranks"), None))
