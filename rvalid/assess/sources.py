"""Whatever a verb is given, as an `Assessment` for each model: a result, a fit, a frame or two vectors."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from rvalid.arguments import check_class
from rvalid.assess.frames_of_predictions import as_predictions, read_predictions
from rvalid.errors import RvalidError, warn
from rvalid.frames import Data, row_labels
from rvalid.metrics.catalogue import defaults, resolve, suited_to_all
from rvalid.metrics.metric import Metric
from rvalid.models.model import Fit, Model
from rvalid.resampling.assessment import Assessment
from rvalid.resampling.mishaps import unscored_weights
from rvalid.resampling.validation import Validation, record_of, repeated
from rvalid.text import listing

Source = Validation | Fit | Data
"""What has predictions: a result, a fit, or a table with `actual` and `predicted`."""
Vectors = ArrayLike | Data
"""Actual values, or predictions, which may have a column for each class."""


def as_fit(fit: Any, verb: str) -> Fit:
    """Refuse anything but a fit, saying how to get one."""
    if isinstance(fit, Fit):
        return fit
    remedy = "Give the model its data, or call .fit(data)." if isinstance(fit, Model) else "For a result use final_fit."
    raise RvalidError(f"{verb} needs a fit, such as lm('y ~ x', data), not {type(fit).__name__}. {remedy}")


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


def stack(tables: Iterable[tuple[Any, Mapping[str, Any]]], level: float | None = None) -> pd.DataFrame:
    """One frame from each model's label and columns."""
    frames = []
    for label, columns in tables:
        frames.append(pd.DataFrame(columns))
        frames[-1].insert(0, "model", repeated(label, len(frames[-1])))
    result = frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
    if level is not None:
        result.attrs["level"] = level
    return result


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
