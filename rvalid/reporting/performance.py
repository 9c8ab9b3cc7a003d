"""The tables that a report leads with: the rows used, each model's metrics, and the differences between models."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rvalid.assess.compare import compare
from rvalid.errors import RvalidError, warn
from rvalid.report_data.sample_sizes import Size, development_sizes, validation_sizes
from rvalid.report_data.studies import Study
from rvalid.reporting.findings import MOST_SIDE_BY_SIDE, Beside, Finding, with_intervals
from rvalid.reporting.prose import in_study, model_name, percentage
from rvalid.text import Numerals, named, series_of

_MOST_CLASSES = 6
_MOST_PLAIN_COLUMNS = {1: 2, 2: 3}  # That fit beside so many columns of intervals.
_CONTEXT = {"baseline": "No predictors", "apparent": "Apparent"}


def samples(studies: list[Study]) -> Iterator[Finding]:
    """Only where there is more than one sample to tell of."""
    developed = _by_sample("Development", [development_sizes(study) for study in studies])
    rows = list(developed)
    for study in studies:
        validated = _by_sample(study.name or "Validation", [validation_sizes(study)])
        if study.scheme.scores_one_fit or not study.runs:
            rows += validated
    if len(rows) > 1 and (len(studies) > 1 or studies[0].scheme.scores_one_fit):
        frame = pd.DataFrame([{"Sample": name, **_counts(size)} for name, size in rows])
        yield Finding("The rows used for development and for validation.", frame)


def _by_sample(role: str, by_study: list[dict[object, Size]]) -> list[tuple[str, Size]]:
    """A row for each distinct size, which names its models if there are others."""
    models: dict[Size, dict[str, None]] = {}
    for sizes in by_study:
        for label, size in sizes.items():
            models.setdefault(size, {})[str(label)] = None
    if len(models) == 1:
        return [(role, size) for size in models]
    return [(f"{role} ({series_of(labels)})", size) for size, labels in models.items()]


def _counts(size: Size) -> dict[str, float]:
    counts: dict[str, float] = {"Rows": size.rows}
    if size.cases != size.rows:
        counts["Trials"] = size.cases
    if size.events is not None:
        counts |= {"Events": size.events, "Share with the event": size.events / size.cases}
    if len(size.by_class) <= _MOST_CLASSES:
        counts |= {f"Class {name}": n for name, n in size.by_class}
    return counts


class _Entry(NamedTuple):
    """One model in one study. `table` has a row for each metric of the report."""

    heading: str
    table: pd.DataFrame


def performance(studies: list[Study], numerals: Numerals) -> Iterator[Finding]:
    """Up to three models or studies have a column each. More are listed one below another within each metric."""
    entries = _entries(studies)
    level = studies[0].level
    corrected = all(study.is_corrected for study in studies)
    estimate = "Corrected estimate" if corrected else "Estimate"
    spanner = f"{estimate} ({percentage(level, numerals)} CI)"
    caption = _caption(studies, numerals)
    notes = [*_on_estimates(studies, entries), *_key(studies)]
    context = [column for name in _CONTEXT for column in _context_columns(entries, name)]
    on_context = _on_context(studies, entries)

    if len(entries) > MOST_SIDE_BY_SIDE:
        yield _listed(entries, level, Finding(caption, pd.DataFrame(), notes + on_context, {"estimate": estimate}))
        return
    metrics = entries[0].table[["metric"]]
    stub = Finding(caption, metrics.map(_labels(studies).get).set_axis(["Metric"], axis=1))
    if len(entries) == 1:
        estimates = [Beside(spanner, with_intervals(entries[0].table, level))]
    else:
        estimates = [Beside(entry.heading, with_intervals(entry.table, level), spanner) for entry in entries]
    if len(context) <= _MOST_PLAIN_COLUMNS.get(len(entries), 0):
        yield replace(stub, notes=notes + on_context, beside=estimates + context)
    else:
        yield replace(stub, notes=notes, beside=estimates)
        yield replace(stub, caption="Values to judge the performance against.", notes=on_context, beside=context)


def _labels(studies: list[Study]) -> dict[str, str]:
    return {metric.name: metric.label for study in studies for metric in study.metrics}


def _entries(studies: list[Study]) -> list[_Entry]:
    names = pd.Index(list(_labels(studies)), name="metric")
    several_models = len({label for study in studies for label in study.labels}) > 1
    entries = []
    for study in studies:
        for label, table in zip(study.labels, study.estimates, strict=True):
            heading = [study.name] if study.name else []
            if several_models:
                heading.append(str(label))
            entries.append(_Entry(": ".join(heading), table.reindex(names).reset_index()))
    return entries


def _context_columns(entries: list[_Entry], name: str) -> list[Beside]:
    """A column for each entry that has values, or one for all if they agree."""
    columns = {
        entry.heading: entry.table[["metric"]].assign(estimate=entry.table[name])
        for entry in entries
        if entry.table[name].notna().any()
    }
    values = [frame.estimate.to_numpy(float) for frame in columns.values()]
    if len(values) == len(entries) and all(np.allclose(each, values[0], 1e-6, equal_nan=True) for each in values):
        return [Beside(_CONTEXT[name], next(iter(columns.values())))]
    return [Beside(heading, frame, _CONTEXT[name]) for heading, frame in columns.items()]


def _listed(entries: list[_Entry], level: float, finding: Finding) -> Finding:
    table = pd.concat([entry.table.assign(model=entry.heading) for entry in entries]).sort_index(kind="stable")
    table = table[table.estimate.notna()].reset_index(drop=True)
    beside = [
        Beside(heading, table[["metric"]].assign(estimate=table[name]))
        for name, heading in _CONTEXT.items()
        if table[name].notna().any()
    ]
    return replace(finding, frame=with_intervals(table, level, ["metric", "model"]), beside=beside)


def _caption(studies: list[Study], numerals: Numerals) -> str:
    if len(studies) > 1:
        return "Performance in each validation."
    (study,) = studies
    subject = "Held-out performance" if study.runs else "Performance of the predictions"
    if study.is_corrected:
        subject = "Performance corrected for optimism"
    cases = {size.cases for size in validation_sizes(study).values()}
    return f"{subject}, on {numerals.count(cases.pop(), 'case')}." if len(cases) == 1 else f"{subject}."


def _on_estimates(studies: list[Study], entries: list[_Entry]) -> Iterator[str]:
    for study in studies:
        if study.name and study.is_corrected:
            yield in_study(study, "the apparent value less its optimism.")
    if any(entry.table.estimate.isna().any() for entry in entries):
        yield "A blank estimate is undefined, or needs probabilities that the model does not give."


def _key(studies: list[Study]) -> list[str]:
    given = studies[0].given_labels
    return [f"{name}: {label}." for name, label in given.items()] if len(given) > 1 else []


def _on_context(studies: list[Study], entries: list[_Entry]) -> list[str]:
    notes = []
    if any(entry.table.baseline.notna().any() for entry in entries):
        notes += ["No predictors: the baseline.", *_on_baseline(studies)]
        if any(entry.table.baseline.isna().any() for entry in entries):
            notes.append("A blank baseline is undefined, or would reflect only which rows were tested.")
    if any(entry.table.apparent.notna().any() for entry in entries):
        notes.append("Apparent: the model scored on the rows that it was fitted to.")
        sums = dict.fromkeys(metric.label for study in studies for metric in study.metrics if metric.form == "sum")
        if sums:
            notes.append(f"{series_of(sums)} is a sum, scaled throughout to the number of cases in the estimate.")
    return notes


def _on_baseline(studies: list[Study]) -> Iterator[str]:
    """Pooling the means of several training sets makes a ranking of them."""
    pooled = [study for study in studies if study.runs and len(study.runs[0].splits) > 1 and not study.has_offsets]
    metrics = [metric for study in pooled for metric in study.metrics]
    if ranked := dict.fromkeys(metric.words for metric in metrics if metric.uses == "ranks"):
        yield f"For {series_of(ranked)} the baseline is a constant, which is all that any one of its fits predicts."
    if own := dict.fromkeys(named(metric.name) for metric in metrics if not metric.suits):
        yield f"The baseline of {series_of(own)} misleads if it is a measure of ranking."


def comparison(study: Study, numerals: Numerals) -> Iterator[Finding]:
    """Of each model with the first, by the measure of discrimination and the main metric."""
    if len(study.labels) < 2:
        return
    interval = "auto" if study.interval == "nested" else study.interval
    options = {"threshold": study.threshold, "level": study.level, "event": study.event, "interval": interval}
    try:
        metrics = dict.fromkeys([study.leading_metric, study.main_metric])
        compared = [compare(study.x, metric=metric, **options) for metric in metrics]
    except RvalidError as error:
        warn(f"The models are not compared. {error}")
        return

    table = pd.concat([each[each.model.astype(object) != each.reference.astype(object)] for each in compared])
    columns = ["metric", "model", "difference", "conf_low", "conf_high"]
    labels = {"model": "Model"}
    notes = []
    if tests := dict.fromkeys(test for each in compared for test in each.attrs["tests"]):
        columns.append("p_value")
        notes.append(f"Intervals and p-values are from {series_of(tests)}.")
        if len(table) > 1:
            notes.append("They are not adjusted for multiple comparisons.")
    frame = table[columns].assign(model=table.model.map(str)).reset_index(drop=True)
    frame.attrs = {"level": study.level}
    caption = f"Each model less {model_name(study, study.labels[0])}."
    yield Finding(in_study(study, caption), frame, notes, labels)
