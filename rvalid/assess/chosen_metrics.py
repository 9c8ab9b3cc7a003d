"""The metrics by which a verb scores: those named, those of the run, or those that suit the response."""

from collections.abc import Sequence
from typing import Any

from rvalid.assess.prediction_intervals import with_prediction_intervals
from rvalid.errors import RvalidError
from rvalid.metrics.catalogue import UnknownMetricError, defaults, main_metric, resolve, resolve_one, suited_to_all
from rvalid.metrics.metric import Metric
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import held_out_of
from rvalid.results.validation import metrics_of


def held_out_and_metrics(
    x: Any, metrics: Any, event: Any = None, prediction_level: float | None = None
) -> tuple[list[HeldOut], tuple[Metric, ...]]:
    """The predictions, and the metrics that were named, or that the run used, or that suit the response."""
    own = metrics_of(x)
    try:
        chosen = own if metrics is None else resolve(metrics, own)
    except UnknownMetricError:  # Refuse it again, now with the metrics that suit the response.
        chosen = resolve(metrics, own, [each.response for each in held_out_of(x, event=event, to_score=False)])
    by_model = held_out_of(x, event=event, classes=None if metrics is None else _wants_classes(chosen))
    responses = [each.response for each in by_model]
    if not chosen or (metrics is None and by_model[0].event is not None):
        chosen = defaults(
            responses, all(each.predictions.scale != "scores" for each in by_model), _have_counts(by_model)
        )
    chosen = suited_to_all(chosen, responses)
    if any(metric.uses == "bounds" for metric in chosen):
        by_model = with_prediction_intervals(x, by_model, prediction_level)
    elif prediction_level is not None:
        raise RvalidError("prediction_level is for the metrics 'coverage' and 'interval_width'. Name one in metrics=.")
    for held_out in by_model:
        held_out.require(chosen)
    return by_model, chosen


def _wants_classes(metrics: tuple[Metric, ...]) -> bool | None:
    uses = {metric.uses for metric in metrics if metric.suits}
    return uses != {"values"} if uses else None


def _have_probabilities(by_model: list[HeldOut]) -> bool:
    return all(each.are_probabilities for each in by_model)


def _have_counts(by_model: list[HeldOut]) -> bool:
    return all(each.has_count_distribution for each in by_model)


def main_among(metrics: Sequence[Metric], by_model: list[HeldOut]) -> Metric:
    """The usual metric for choosing a model, unless some metrics are given that lack it: then their first."""
    usual = main_metric([each.response for each in by_model], _have_probabilities(by_model), _have_counts(by_model))
    if not metrics:
        return usual
    return next((metric for metric in metrics if metric.name == usual.name), metrics[0])


def one_metric(x: Any, by_model: list[HeldOut], metric: Any) -> Metric:
    """The metric named, which may be one of the run's own, or else the main one."""
    own = metrics_of(x)
    responses = [each.response for each in by_model]
    found = main_among(own, by_model) if metric is None else resolve_one(metric, own, responses)
    (found,) = suited_to_all([found], responses)
    for held_out in by_model:
        held_out.require([found])
    return found


def ranking_or_main_metric(x: Any, by_model: list[HeldOut]) -> Metric:
    """The measure of discrimination that clinical papers lead with, if the run or its response has one."""
    metrics = metrics_of(x) or defaults([each.response for each in by_model], _have_probabilities(by_model))
    return one_metric(x, by_model, next((metric for metric in metrics if metric.uses == "ranks"), None))
