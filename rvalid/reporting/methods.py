"""The methods section, written from the record of a run."""

import platform
from importlib.metadata import version

import numpy as np
import pandas as pd

import rvalid
from rvalid.models.model import Setting
from rvalid.reporting.prose import in_sentence
from rvalid.resampling.record import Record, Run
from rvalid.text import Numerals, named, series_of

_INTERVALS = {
    "normal": "the normal approximation",
    "wilson": "Wilson's score method",
    "delong": "DeLong's method",
    "delta": "the delta method",
    "nested": "nested cross-validation (Bates, Hastie and Tibshirani 2024)",
}
_LIBRARIES = {"numpy": "NumPy", "scipy": "SciPy", "pandas": "pandas"}


def methods(record: Record, metrics: pd.DataFrame, level: float, numerals: Numerals) -> tuple[str, ...]:
    """Paragraphs on the models, the validation, and the estimates. `metrics` is the table from `summary`."""
    models = [describe_model(run, record, numerals) for run in record.runs]
    if len(models) > 1:
        shared = "rows" if record.scheme.want == "out_of_bag" else "rows and splits"
        models.insert(0, f"The models were validated on the same {shared}.")
    paragraphs = (
        [*models, *dict.fromkeys(_event(run, numerals) for run in record.runs)],
        [
            _rows(record, numerals),
            record.scheme.sentence(numerals, record.share_tested),
            *dict.fromkeys(run.question() for run in record.runs),
            *_structure(record),
            _skipped(record, numerals),
            _seed(record),
            _path(record, numerals),
        ],
        [_pooling(record), _intervals(metrics, level, numerals), _baseline(record), _versions(record)],
    )
    return tuple(" ".join(filter(None, sentences)) for sentences in paragraphs)


def describe_model(run: Run, record: Record, numerals: Numerals) -> str:
    """The sentences about one model."""
    if not isinstance(run.label, str) or run.label != run.model.label:
        subject = f"Model {named(run.label)}"
    elif len(record.runs) == 1:
        subject = "The model"
    else:
        subject = "One model" if run is record.runs[0] else "Another"
    setting = Setting(numerals, run.tested.response, record.scheme.training_set, record.respected)
    return run.model.sentence(subject, setting)


def _event(run: Run, numerals: Numerals) -> str:
    assessment = run.by_fold()
    threshold = None if assessment.uses_own_rule(None) else assessment.cut(None)
    return assessment.response.sentence(threshold, assessment.predictions.scale, numerals)


def _rows(record: Record, numerals: Numerals) -> str:
    run = record.runs[0]
    used = len(record.rows) + (run.job.target.n if run.job.target else 0)
    outcomes = [run.job.sample.response, *[run.tested.response] * bool(run.job.target)]
    events = numerals.count(sum(outcome.values.sum() for outcome in outcomes), "event")
    alike = run.tested.response.levels and all(
        np.array_equal(other.tested.response.values, run.tested.response.values) for other in record.runs
    )
    dropped = (
        f"after dropping {numerals.count(record.dropped, 'row')} with missing values"
        if record.dropped
        else "and none was dropped"
    )
    return f"The analysis used {numerals.count(used, 'row')}{f' with {events}' * bool(alike)}, {dropped}."


def _structure(record: Record) -> list[str]:
    given = {
        role: "the values supplied" if name == "as given" else named(name[1:-1])
        for role, name in record.respected.items()
    }
    drawn = record.scheme.draws_rows
    sentences = {
        "strata": "Resamples were drawn within strata of {}." if drawn else "The split was stratified by {}.",
        "groups": "Whole groups, defined by {}, were drawn."
        if drawn
        else "Groups, defined by {}, were never divided between training and testing.",
        "time": "Rows were ordered in time by {}, and every test row was later than the rows that trained for it.",
    }
    return [sentences[role].format(name) for role, name in given.items()]


def _skipped(record: Record, numerals: Numerals) -> str:
    predicted = record.runs[0].results.predictions
    if not (skipped := int(np.sum(~predicted.made))):
        return ""
    total, verb = numerals.count(len(predicted), "prediction"), "was" if skipped == 1 else "were"
    return f"Of {total}, {numerals.number(skipped, ',')} could not be made and {verb} left out."


def _seed(record: Record) -> str:
    return f"The random seed was {record.seed}." if record.uses_seed else "No step was random."


def _path(record: Record, numerals: Numerals) -> str:
    exact = np.concatenate([run.results.exact for run in record.runs])
    if record.scheme.want == "out_of_bag":
        return ""
    shortcut = "an exact shortcut, which gives the same predictions as refitting"
    if exact.all():
        return f"The held-out predictions came from {shortcut}."
    if exact.any():
        total, solved = numerals.count(len(exact), "fit"), numerals.number(int(exact.sum()), ",")
        return f"Of {total}, {solved} came from {shortcut}, and the rest from refitting."
    subject = "The model was" if len(record.runs) == 1 else "Each model was"
    manner = "to the training rows alone" if record.scheme.trains_once else "afresh to each training set"
    return f"{subject} fitted {manner}."


def _pooling(record: Record) -> str:
    if record.runs[0].job.splits.rep.max() > 1:
        return "Each estimate pools the held-out predictions of a repeat, and then averages the repeats."
    return "Each estimate pools all the held-out predictions." * (record.scheme.final_rows() is None)


def _intervals(metrics: pd.DataFrame, level: float, numerals: Numerals) -> str:
    kinds = metrics.interval.str.partition(",")[0]
    uses = [
        f"{words} for {series_of(map(in_sentence, metrics.metric[kinds == kind].unique()))}"
        for kind, words in _INTERVALS.items()
        if (kinds == kind).any()
    ]
    if not uses:
        return ""
    uses[-1] = "and " * (len(uses) > 1) + uses[-1]
    but = ", other than the nested ones," * bool((kinds == "nested").any())
    units = "groups" if metrics.interval.str.contains("clustered").any() else "cases"
    caveat = (
        f" The intervals{but} treat the held-out errors of different {units} as independent, and so ignore how the "
        "fit varies with its training rows."
    ) * (not (kinds == "nested").all())
    return f"Confidence intervals, at the {numerals.number(100 * level)}% level, used {'; '.join(uses)}.{caveat}"


def _baseline(record: Record) -> str:
    mean = "event rate" if all(run.tested.response.kind == "binary" for run in record.runs) else "mean response"
    return f"A baseline with no predictors, scored on the same rows, predicted the {mean} of the training rows."


def _versions(record: Record) -> str:
    engines = {name: name for run in record.runs for name in run.model.traits.libraries}
    libraries = series_of(f"{title} {version(name)}" for name, title in (engines | _LIBRARIES).items())
    return f"The software was rvalid {rvalid.__version__} on Python {platform.python_version()}, with {libraries}."
