"""The methods section, written from what each result did."""

from __future__ import annotations

import platform
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import rvalid
from rvalid.figure_data.quoted_estimates import threshold_in_use
from rvalid.intervals.bootstrap import subtracts_optimism
from rvalid.intervals.choice import method_for
from rvalid.report_data.named_cohorts import NamedCohort
from rvalid.report_data.reported_results import ReportedResult
from rvalid.report_data.sample_sizes import candidate_parameters, limiting_size
from rvalid.reporting.participants import cohort_sentences
from rvalid.reporting.prose import model_name, percentage, with_name
from rvalid.resampling.pairs import for_pairs
from rvalid.text import Numerals, named, series_of

if TYPE_CHECKING:
    from rvalid.results.run import Run

_LIBRARIES = {"numpy": "NumPy", "scipy": "SciPy", "pandas": "pandas"}


def methods(results: list[ReportedResult], cohorts: list[NamedCohort], numerals: Numerals) -> tuple[str, ...]:
    """Paragraphs on the models, on the data, on each validation, and on what they all share."""
    on_models: dict[str, str] = {}
    for result in results:
        for key, sentence in _models(result, numerals):
            on_models.setdefault(key, sentence)
    is_long = len({label for result in results for label in result.labels}) > 2
    paragraphs = list(on_models.values()) if is_long else [_joined(on_models.values())]
    sizes = dict.fromkeys(sentence for result in results for sentence in _sample_size(result, numerals))
    paragraphs.append(_joined([*cohort_sentences(cohorts, numerals), *sizes]))
    for result in results:
        validation = _validation(result, numerals) if result.runs else _supplied(result)
        paragraphs.append(with_name(result, _joined([*validation, _pooling(result), _intervals(result, numerals)])))
    baselines = dict.fromkeys(_baseline(result) for result in results)
    paragraphs.append(_joined([*baselines, _versions(results)]))
    return tuple(filter(None, paragraphs))


def _joined(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def _models(result: ReportedResult, numerals: Numerals) -> Iterator[tuple[str, str]]:
    """Sentences on the models and the response, each with a key that is the same in any result of that model."""
    for run in result.runs:
        key = result.model_sentence(run, str(run.label), numerals, in_general=True)
        yield key, result.model_sentence(run, _subject(result, run), numerals)
    for held_out in result.scored:
        threshold = threshold_in_use(held_out, result.threshold)
        response = held_out.response if held_out.run is None else held_out.run.tested.response  # With every horizon.
        sentence = response.sentence(threshold, held_out.predictions.scale, numerals)
        yield sentence, sentence


def _subject(result: ReportedResult, run: Run) -> str:
    label = result.given_labels.get(run.label, run.label)
    is_own_name = not isinstance(label, str) or label != run.model.label
    if run.label in result.given_labels and len(result.given_labels) > 1:
        return f"{run.label} ({named(label)})" if is_own_name else str(run.label)
    if is_own_name:
        return f"Model {named(label)}"
    if len(result.runs) == 1:
        return "The model"
    return "One model" if run is result.runs[0] else "Another"


def _sample_size(result: ReportedResult, numerals: Numerals) -> Iterator[str]:
    """The events per parameter of each regression."""
    for label, fit in result.final_fits.items():
        if parameters := candidate_parameters(fit):
            count, unit = limiting_size(fit.sample.response)
            subject = str(label) if label in result.given_labels else f"Model {named(label)}"
            if len(result.labels) == 1:
                subject = "The model"
            ratio = numerals.number(count / parameters, ",.1f")
            yield (
                f"{subject} had {numerals.count(parameters, 'candidate parameter')}, and was developed on {ratio} "
                f"{unit} per parameter."
            )


def _supplied(result: ReportedResult) -> Iterator[str]:
    yield "The predictions were supplied as a table, which does not record how they were made."
    yield _sampling_weights(result)


def _validation(result: ReportedResult, numerals: Numerals) -> Iterator[str]:
    yield result.scheme.sentence([run.listed_splits for run in result.runs], numerals)
    if len(result.runs) > 1:
        shared = "rows" if len(result.runs[0].splits) == 1 else "rows and splits"
        yield f"The models were validated on the same {shared}."
    yield from dict.fromkeys(run.question() for run in result.runs)
    yield from dict.fromkeys(run.unseen_levels() for run in result.runs)
    yield from result.scheme.structure_sentences()
    yield from result.forecast_sentences()
    if result.has_unscored_weights:
        yield "Prior weights entered only the fit: the metrics are not weighted by them."
    yield _sampling_weights(result)
    yield _skipped(result.runs[0], numerals)
    if any(run.uses_seed for run in result.runs):
        yield f"The random seed was {result.scheme.seed}."


def _sampling_weights(result: ReportedResult) -> str:
    if result.by_model[0].sampling_weights is None:
        return ""
    return "The metrics and curves were weighted by sampling weights. Counts of rows and events are unweighted."


def _skipped(run: Run, numerals: Numerals) -> str:
    predictions = run.results.predictions
    skipped = int(np.sum(~predictions.made))
    if not skipped:
        return ""
    total = numerals.count(len(predictions), "prediction")
    verb = "was" if skipped == 1 else "were"
    return f"Of {total}, {numerals.number(skipped, ',')} could not be made and {verb} left out."


def _pooling(result: ReportedResult) -> str:
    if result.is_corrected:
        return _corrections(result)
    first, predictions = result.by_model[0], result.predictions_in_words
    if first.repeats > 1:
        pooling = f"Each estimate pools {predictions} of a repeat, and then averages the repeats."
    else:
        pooling = f"Each estimate pools all {predictions}." if len(first.reps) > 1 else ""
    of_pairs = series_of(metric.words for metric in result.metrics if metric.compares_pairs)
    if not (of_pairs and first.compares_within_folds):
        return pooling
    paired = for_pairs(first)
    where = "" if paired is first else f", in {len(paired.reps)} stratified folds made for the purpose"
    return f"{pooling} For {of_pairs}, only pairs of rows that one fit scored were compared{where}."


def _corrections(result: ReportedResult) -> str:
    usual = (
        "the apparent value less its optimism: the mean amount by which a resample's fit did better on that resample "
        "than on the original rows (Harrell, Lee and Mark 1996)."
    )
    memorising = [model_name(result, each.label) for each in result.by_model if not subtracts_optimism(each)]
    if not memorising:
        return f"Each estimate is {usual}"
    reason = "since the usual correction for optimism fails for a model that can memorise its rows."
    if len(memorising) == len(result.by_model):
        return f"Each estimate is that of the pooled out-of-bag predictions, {reason}"
    return f"The estimates of {series_of(memorising)} are out of bag, {reason} Each other estimate is {usual}"


def _intervals(result: ReportedResult, numerals: Numerals) -> str:
    bounded = set(pd.concat(result.estimates).dropna(subset="conf_low").index)
    metrics = [metric for metric in result.metrics if metric.name in bounded]
    if not metrics:
        return ""
    first = result.by_model[0]
    return method_for(first, result.interval).sentences(first, metrics, percentage(result.level, numerals))


def _baseline(result: ReportedResult) -> str:
    if all(table.baseline.isna().all() for table in result.estimates):
        return ""
    predicted = series_of(dict.fromkeys(each.response.null_words for each in result.by_model))
    sentence = f"A baseline with no predictors, scored on the same rows, predicted {predicted} in the training rows."
    if result.is_forecast:
        sentence = (
            "A baseline with no predictors, scored on the same rows, predicted the last value seen at the origin: that "
            "of the row's own series where lags told series apart, and otherwise the mean at the last time."
        )
    if result.has_offsets and all(each.response.predicts_values for each in result.by_model):
        return f"{sentence} For a model with an offset, it was an intercept fitted beside that offset."
    return sentence


def _versions(results: list[ReportedResult]) -> str:
    engines = {name: name for result in results for run in result.runs for name in run.model.traits.libraries}
    libraries = series_of(f"{title} {version(name)}" for name, title in (engines | _LIBRARIES).items())
    return f"The software was rvalid {rvalid.__version__} on Python {platform.python_version()}, with {libraries}."
