"""The methods section, written from the record of a run."""

import platform
from importlib.metadata import version

import numpy as np
import pandas as pd

import rvalid
from rvalid.models.linear.regression import Regression
from rvalid.reporting.prose import in_sentence
from rvalid.reporting.specifications import describe_model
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
        shared = "rows" if record.scheme.name == "oob" else "rows and splits"
        models.insert(0, f"The models were validated on the same {shared}.")
    paragraphs = (
        [*models, *dict.fromkeys(_event(run, numerals) for run in record.runs)],
        [
            _rows(record, numerals),
            _scheme(record, numerals),
            *_structure(record),
            _skipped(record, numerals),
            _seed(record),
            _path(record, numerals),
        ],
        [_pooling(record), _intervals(metrics, level, numerals), _baseline(record), _versions(record)],
    )
    return tuple(" ".join(filter(None, sentences)) for sentences in paragraphs)


def _event(run: Run, numerals: Numerals) -> str:
    outcome = run.outcome
    if outcome.kind != "binary":
        return ""
    cut = numerals.number(0.5 if run.threshold is None else run.threshold)
    what = "score" if run.job.model.gives_scores else "predicted probability"
    rule = f"a {what} of {cut} or more was classed as an event"
    if not outcome.levels:
        return f"Each binomial trial counted as one case, and {rule}."
    other, event = (named(value) if isinstance(value, str) else value for value in outcome.classes)
    return f"The event was {outcome.name} = {event} (against {other}), and {rule}."


def _rows(record: Record, numerals: Numerals) -> str:
    run = record.runs[0]
    used = len(record.rows) + (run.job.target.n if run.job.target else 0)
    outcomes = [run.job.sample.outcome, *[run.outcome] * bool(run.job.target)]
    events = numerals.count(sum(outcome.values.sum() for outcome in outcomes), "event")
    alike = run.outcome.levels and all(
        np.array_equal(other.outcome.values, run.outcome.values) for other in record.runs
    )
    dropped = (
        f"after dropping {numerals.count(record.dropped, 'row')} with missing values"
        if record.dropped
        else "and none was dropped"
    )
    return f"The analysis used {numerals.count(used, 'row')}{f' with {events}' * bool(alike)}, {dropped}."


def _scheme(record: Record, numerals: Numerals) -> str:
    scheme, job = record.scheme, record.runs[0].job
    opening = "Performance was estimated by"
    if scheme.name == "holdout":
        train, test = (numerals.count(n[0], "row") for n in (job.splits.n_train, job.splits.n_test))
        split = (
            "on a separate test set" if job.target else "with one random split" if scheme.random else "with one split"
        )
        return f"{opening} holdout validation {split}: {train} for training and {test} for testing."
    if scheme.name not in ("bootstrap", "oob"):
        return f"{opening} {numerals.within(scheme.description)}."
    share = f"{numerals.number(100 * record.oob_share()[0], '.1f')}% of rows on average"
    if scheme.name == "oob":
        return (
            "Performance was estimated out of bag: each row was predicted by the trees that never drew it, and a "
            f"tree left out {share}."
        )
    resamples = numerals.count(len(job.splits), "resample")
    return f"{opening} the bootstrap, with {resamples}; each was scored on the rows that it left out, {share}."


def _structure(record: Record) -> list[str]:
    given = {
        role: "the values supplied" if name == "as given" else named(name[1:-1])
        for role, name in record.scheme.respected.items()
    }
    drawn = record.scheme.name == "bootstrap"
    sentences = {
        "strata": "Resamples were drawn within strata of {}." if drawn else "The split was stratified by {}.",
        "groups": "Whole groups, defined by {}, were drawn."
        if drawn
        else "Groups, defined by {}, were never divided between training and testing.",
        "time": "Rows were ordered in time by {}, and every test row was later than the rows that trained for it.",
    }
    return [sentences[role].format(name) for role, name in given.items()]


def _skipped(record: Record, numerals: Numerals) -> str:
    predicted = record.runs[0].solved.predicted
    if not (skipped := int(np.isnan(predicted).sum())):
        return ""
    total, verb = numerals.count(len(predicted), "prediction"), "was" if skipped == 1 else "were"
    return f"Of {total}, {numerals.number(skipped, ',')} could not be made and {verb} left out."


def _seed(record: Record) -> str:
    return f"The random seed was {record.seed}." if record.uses_seed else "No step was random."


def _path(record: Record, numerals: Numerals) -> str:
    exact = np.concatenate([run.solved.exact for run in record.runs])
    if record.scheme.name == "oob":
        return ""
    shortcut = "an exact shortcut, which gives the same predictions as refitting"
    if exact.all():
        return f"The held-out predictions came from {shortcut}."
    if exact.any():
        total, solved = numerals.count(len(exact), "fit"), numerals.number(int(exact.sum()), ",")
        return f"Of {total}, {solved} came from {shortcut}, and the rest from refitting."
    subject = "The model was" if len(record.runs) == 1 else "Each model was"
    manner = "to the training rows alone" if record.scheme.name == "holdout" else "afresh to each training set"
    return f"{subject} fitted {manner}."


def _pooling(record: Record) -> str:
    if record.runs[0].job.splits.rep.max() > 1:
        return "Each estimate pools the held-out predictions of a repeat, and then averages the repeats."
    return "Each estimate pools all the held-out predictions." * (record.scheme.name != "holdout")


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
    mean = "event rate" if all(run.outcome.kind == "binary" for run in record.runs) else "mean response"
    return f"A baseline with no predictors, scored on the same rows, predicted the {mean} of the training rows."


def _versions(record: Record) -> str:
    kinds = {isinstance(part, Regression) for run in record.runs for part in run.job.model.parts()}
    engines = {
        name: name for name, regression in (("statsmodels", True), ("scikit-learn", False)) if regression in kinds
    }
    libraries = series_of(f"{title} {version(name)}" for name, title in (engines | _LIBRARIES).items())
    return f"The software was rvalid {rvalid.__version__} on Python {platform.python_version()}, with {libraries}."
