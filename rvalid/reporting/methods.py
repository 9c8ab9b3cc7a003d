"""The methods section, written from what each study did."""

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
from rvalid.report_data.sample_sizes import Size, development_sizes, validation_sizes
from rvalid.report_data.studies import Study
from rvalid.reporting.prose import in_study, model_name, percentage
from rvalid.resampling.pairs import for_pairs
from rvalid.text import Numerals, named, series_of

if TYPE_CHECKING:
    from rvalid.results.run import Run

_LIBRARIES = {"numpy": "NumPy", "scipy": "SciPy", "pandas": "pandas"}


def methods(studies: list[Study], numerals: Numerals) -> tuple[str, ...]:
    """Paragraphs on the models, on each validation, and on what they all share."""
    paragraphs = []
    described: set[str] = set()
    for study in studies:
        new = {key: sentence for key, sentence in _models(study, numerals) if key not in described}
        described.update(new)
        validation = _validation(study, numerals) if study.runs else _supplied(study, numerals)
        estimates = [_pooling(study), _intervals(study, numerals)]
        if study is studies[0]:
            paragraphs += list(new.values()) if len(study.labels) > 2 else [_joined(new.values())]
            new = {}
        paragraphs.append(in_study(study, _joined([*new.values(), *validation, *estimates])))
    baselines = dict.fromkeys(_baseline(study) for study in studies)
    paragraphs.append(_joined([*baselines, _versions(studies)]))
    return tuple(filter(None, paragraphs))


def _joined(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def _models(study: Study, numerals: Numerals) -> Iterator[tuple[str, str]]:
    """Sentences on the models and the response, each with a key that is the same in any study of that model."""
    for run in study.runs:
        key = study.model_sentence(run, str(run.label), numerals, in_general=True)
        yield key, study.model_sentence(run, _subject(study, run), numerals)
    for held_out in study.by_model:
        threshold = threshold_in_use(held_out, study.threshold)
        sentence = held_out.response.sentence(threshold, held_out.predictions.scale, numerals)
        yield sentence, sentence


def _subject(study: Study, run: Run) -> str:
    label = study.given_labels.get(run.label, run.label)
    is_own_name = not isinstance(label, str) or label != run.model.label
    if run.label in study.given_labels and len(study.given_labels) > 1:
        return f"{run.label} ({named(label)})" if is_own_name else str(run.label)
    if is_own_name:
        return f"Model {named(label)}"
    if len(study.runs) == 1:
        return "The model"
    return "One model" if run is study.runs[0] else "Another"


def _supplied(study: Study, numerals: Numerals) -> Iterator[str]:
    yield "The predictions were supplied as a table, which does not record how they were made."
    if size := _shared(validation_sizes(study)):
        yield f"They are for {_in_words(size, numerals)}."
    yield _sampling_weights(study)


def _validation(study: Study, numerals: Numerals) -> Iterator[str]:
    yield _rows(study, numerals)
    yield study.scheme.sentence([run.listed_splits for run in study.runs], numerals)
    if len(study.runs) > 1:
        shared = "rows" if len(study.runs[0].splits) == 1 else "rows and splits"
        yield f"The models were validated on the same {shared}."
    yield from dict.fromkeys(run.question() for run in study.runs)
    yield from dict.fromkeys(run.unseen_levels() for run in study.runs)
    yield from study.scheme.structure_sentences()
    yield from study.forecast_sentences()
    if study.has_unscored_weights:
        yield "Prior weights entered only the fit: the metrics are not weighted by them."
    yield _sampling_weights(study)
    yield _skipped(study.runs[0], numerals)
    yield (
        f"The random seed was {study.scheme.seed}."
        if any(run.uses_seed for run in study.runs)
        else "No step was random."
    )


def _shared(sizes: dict[object, Size]) -> Size | None:
    """The size that all the models have, with no events if they count different ones."""
    distinct = set(sizes.values())
    if len(distinct) > 1:
        distinct = {Size(size.rows, size.rows, None, ()) for size in distinct}
    return distinct.pop() if len(distinct) == 1 else None


def _in_words(size: Size, numerals: Numerals) -> str:
    words = numerals.count(size.rows, "row")
    if size.events is not None:
        words += f" with {numerals.count(size.events, 'event')}"
    if size.cases != size.rows:
        words += f" in {numerals.count(size.cases, 'trial')}"
    return words


def _rows(study: Study, numerals: Numerals) -> str:
    developed = development_sizes(study)
    samples = {"The analysis": _shared(developed)}
    if study.scheme.scores_one_fit:
        samples = {
            "Development": _shared(developed) if len(developed) == len(study.runs) else None,
            "Validation": _shared(validation_sizes(study)),
        }
    sentences = [f"{name} used {_in_words(size, numerals)}." for name, size in samples.items() if size]
    dropped = numerals.count(study.runs[0].dropped, "row")
    if not study.runs[0].dropped:
        return _joined([*sentences, "No row was dropped."])
    return _joined([*sentences, f"That was after dropping {dropped} with missing values."])


def _sampling_weights(study: Study) -> str:
    if study.by_model[0].sampling_weights is None:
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


def _pooling(study: Study) -> str:
    if study.is_corrected:
        return _corrections(study)
    first = study.by_model[0]
    if first.repeats > 1:
        pooling = "Each estimate pools the held-out predictions of a repeat, and then averages the repeats."
    else:
        pooling = "Each estimate pools all the held-out predictions." if len(first.reps) > 1 else ""
    of_pairs = series_of(metric.words for metric in study.metrics if metric.compares_pairs)
    if not (of_pairs and first.compares_within_folds):
        return pooling
    paired = for_pairs(first)
    where = "" if paired is first else f", in {len(paired.reps)} stratified folds made for the purpose"
    return f"{pooling} For {of_pairs}, only pairs of rows that one fit scored were compared{where}."


def _corrections(study: Study) -> str:
    usual = (
        "the apparent value less its optimism: the mean amount by which a resample's fit did better on that resample "
        "than on the original rows (Harrell, Lee and Mark 1996)."
    )
    memorising = [model_name(study, each.label) for each in study.by_model if not subtracts_optimism(each)]
    if not memorising:
        return f"Each estimate is {usual}"
    reason = "since the usual correction for optimism fails for a model that can memorise its rows."
    if len(memorising) == len(study.by_model):
        return f"Each estimate is that of the pooled out-of-bag predictions, {reason}"
    return f"The estimates of {series_of(memorising)} are out of bag, {reason} Each other estimate is {usual}"


def _intervals(study: Study, numerals: Numerals) -> str:
    bounded = set(pd.concat(study.estimates).dropna(subset="conf_low").index)
    metrics = [metric for metric in study.metrics if metric.name in bounded]
    if not metrics:
        return ""
    first = study.by_model[0]
    return method_for(first, study.interval).sentences(first, metrics, percentage(study.level, numerals))


def _baseline(study: Study) -> str:
    if all(table.baseline.isna().all() for table in study.estimates):
        return ""
    predicted = series_of(dict.fromkeys(each.response.null_words for each in study.by_model))
    sentence = f"A baseline with no predictors, scored on the same rows, predicted {predicted} in the training rows."
    if study.is_forecast:
        sentence = (
            "A baseline with no predictors, scored on the same rows, predicted the last value seen at the origin: that "
            "of the row's own series where lags told series apart, and otherwise the mean at the last time."
        )
    if study.has_offsets and all(each.response.predicts_values for each in study.by_model):
        return f"{sentence} For a model with an offset, it was an intercept fitted beside that offset."
    return sentence


def _versions(studies: list[Study]) -> str:
    engines = {name: name for study in studies for run in study.runs for name in run.model.traits.libraries}
    libraries = series_of(f"{title} {version(name)}" for name, title in (engines | _LIBRARIES).items())
    return f"The software was rvalid {rvalid.__version__} on Python {platform.python_version()}, with {libraries}."
