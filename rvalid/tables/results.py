"""What rvalid's own result frames need before they read well: less bookkeeping, and words for codes."""

import math
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from typing import Any

from rvalid.tables.candidates import short_names
from rvalid.tables.cells import is_number
from rvalid.tables.fields import Field, find
from rvalid.tables.headings import method_name, metric_name, term_name
from rvalid.text import listing

_WORDS: dict[str, Callable[[str], str]] = {
    "metric": metric_name,
    "term": term_name,
    "interval": method_name,
    "method": method_name,
}
_COUNTERS = {"model", "rep", "fold"}
_NOTES = {"reference": "Reference model: {}", "interval": "CI method: {}", "method": "Method: {}"}
_NOT_ALWAYS_DEFINED = {"std_error", "fold_mean", "fold_sd", "apparent", "adjusted", "events"}
_BOUNDS = ("conf_low", "conf_high")
_WITH_INTERVALS = ("estimate", "corrected", "importance", "net_benefit", "actual")

QUALIFIERS = ("subgroup", "event", "horizon")
"""The columns on the right of a result that say which predictions a row is about."""


def without_bookkeeping(fields: list[Field], keep: Collection[Hashable]) -> tuple[list[Field], list[str]]:
    """Drop the columns that say the same in every row. What a reader still needs from them becomes a note."""
    kept, notes = [], []
    for field in fields:
        if field.key in keep or not _is_spare(field, fields):
            kept.append(field)
        elif field.role in _NOTES:
            notes += [_NOTES[field.role].format(word) for word in _words(field)]
    if not kept:
        return fields, []
    return kept, notes


def _is_spare(field: Field, fields: list[Field]) -> bool:
    if not field.values or len(field.titles) > 1:
        return False
    if field.role in _COUNTERS:
        return len(set(map(str, field.values))) == 1
    if field.role in _NOTES:
        described = "conf_low" if field.role == "interval" else "difference"
        return find(fields, described) is not None and len(_words(field)) <= 1
    if field.role in _BOUNDS:
        return not any(_has_values(other) for other in fields if other.role in _BOUNDS)
    if repeats_another(field, fields):
        return True
    is_glance = field.role != "" and find(fields, "nobs") is not None
    return (is_glance or field.role in _NOT_ALWAYS_DEFINED) and not _has_values(field)


def repeats_another(field: Field, fields: list[Field]) -> bool:
    if field.role == "pooled_difference":
        return any(other.role == "difference" and other.values == field.values for other in fields)
    return field.role == "fold_mean" and _is_of_one_fold(field, fields)


def _is_of_one_fold(fold_mean: Field, fields: list[Field]) -> bool:
    estimate, spread = find(fields, "estimate"), find(fields, "fold_sd")
    if estimate is None or spread is None or _has_values(spread):
        return False
    pairs = zip(fold_mean.values, estimate.values, strict=True)
    return all(a == b or (is_number(a) and is_number(b) and math.isclose(a, b)) for a, b in pairs)


def _has_values(field: Field) -> bool:
    return any(value is not None for value in field.values)


def _words(field: Field) -> set[str]:
    words = {str(value) for value in field.values if value is not None}
    return set(map(_WORDS.get(field.role, str), words)) - {""}


def notes_on_methods(fields: list[Field]) -> list[str]:
    """The method of each metric's interval and the number of cases, for a table that has no column for them."""
    metric, interval, n = find(fields, "metric"), find(fields, "interval"), find(fields, "n")
    assert metric
    assert interval
    metrics_by_method: dict[str, dict[str, None]] = {}
    for name, method in zip(metric.values, interval.values, strict=True):
        metrics_by_method.setdefault(method_name(str(method)), {})[metric_name(str(name))] = None
    metrics_by_method.pop("", None)
    methods = [f"{method} for {listing(names, len(names))}" for method, names in metrics_by_method.items()]
    notes = (
        [_NOTES["interval"].format("; ".join(methods if len(methods) > 1 else metrics_by_method))] if methods else []
    )
    return [*notes, f"n = {n.values[0]}"] if n and len(set(n.values)) == 1 else notes


def notes_on_sums(fields: list[Field]) -> list[str]:
    """SSR grows with the rows summed, which differ from one column of a summary to the next."""
    metric = find(fields, "metric")
    if metric is None or "ssr" not in _texts(metric) or not find(fields, "estimate"):
        return []
    others = []
    if find(fields, "fold_mean") or find(fields, "fold_sd"):
        others.append("the folds' values over one fold each")
    if find(fields, "apparent"):
        others.append("the apparent value over the rows fitted")
    if not others:
        return []
    return [f"SSR is a sum: {listing(['the estimate is over all the rows scored', *others])}."]


def _texts(field: Field) -> list[str]:
    return [value for value in field.values if isinstance(value, str)]


def in_words(field: Field) -> Field:
    """Metrics, methods and candidates as a reader would name them."""
    if field.role in _WORDS:
        words = {text: _WORDS[field.role](text) for text in _texts(field)}
    elif field.role in ("candidate", "chosen"):
        words = dict(zip(_texts(field), short_names(_texts(field)), strict=True))
    else:
        return field
    return replace(field, values=[_in_words(value, words, field.role) for value in field.values])


def _in_words(value: Any, words: dict[str, str], role: str) -> Any:
    if isinstance(value, str):
        return words[value]
    if role == "chosen" and isinstance(value, bool):
        return "Yes" if value else None
    return value


def with_specific_headings(fields: list[Field], keep: Collection[Hashable], estimate: str | None) -> list[Field]:
    """Head estimates by what they are, where all are of one kind, and a calibration's means as means."""
    titles = {}
    metric = find(fields, "metric")
    ranks_models = find(fields, "estimate") and (find(fields, "difference") or find(fields, "candidate"))
    if estimate:
        titles["estimate"] = estimate
    elif ranks_models and metric and len(_words(metric)) == 1 and not {"metric", "estimate"} & set(keep):
        titles["estimate"] = _words(metric).pop()
        fields = [field for field in fields if field is not metric]
    if find(fields, "bin"):
        titles |= {"predicted": "Mean predicted", "actual": "Observed"}
    elif find(fields, "predicted") and find(fields, "conf_low"):
        titles["actual"] = "Observed"
    return [_retitled(field, titles) for field in fields]


def _retitled(field: Field, titles: dict[str, str]) -> Field:
    if field.role not in titles or len(field.titles) > 1:
        return field
    return replace(field, titles=(titles[field.role],))


def with_row_names_first(fields: list[Field], subject: str | None) -> list[Field]:
    """The subgroup, the event and the horizon say what an estimate is of, so they come before it."""
    if subject is None or not find(fields, "conf_low"):
        return fields
    first = next(i for i, field in enumerate(fields) if field.role not in ("model", "metric"))
    qualifiers = [field for field in fields[first:] if field.role in QUALIFIERS]
    return [*fields[:first], *qualifiers, *(field for field in fields[first:] if field.role not in QUALIFIERS)]


def interval_subject(fields: list[Field]) -> str | None:
    """The role of the column that `conf_low` and `conf_high` are about."""
    if find(fields, "difference") or find(fields, "reference"):
        return "difference"
    return next((role for role in _WITH_INTERVALS if find(fields, role)), None)
