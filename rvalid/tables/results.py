"""What rvalid's own result frames need before they read well: less bookkeeping, and words for codes."""

import math
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace
from typing import Any

from rvalid.tables.cells import is_number
from rvalid.tables.fields import Field, find
from rvalid.tables.headings import method_name, metric_name

_WORDS: dict[str, Callable[[str], str]] = {"metric": metric_name, "interval": method_name, "method": method_name}
_COUNTERS = {"model", "rep", "fold"}
_NOTES = {"reference": "Reference model: {}", "interval": "CI method: {}", "method": "Method: {}"}
_NOT_ALWAYS_DEFINED = {"std_error", "conf_low", "conf_high", "fold_mean", "fold_sd", "apparent", "adjusted"}


def without_bookkeeping(fields: list[Field], keep: Collection[Hashable]) -> tuple[list[Field], list[str]]:
    """Drop the columns that say the same in every row. What a reader still needs from them becomes a note."""
    spare = [field for field in fields if field.key not in keep and _is_spare(field, fields)]
    if len(spare) == len(fields):
        return fields, []
    notes = [_NOTES[field.role].format(word) for field in spare if field.role in _NOTES for word in _words(field)]
    return [field for field in fields if not any(field is other for other in spare)], notes


def _is_spare(field: Field, fields: list[Field]) -> bool:
    if not field.values or len(field.titles) > 1:
        return False
    if field.role in _COUNTERS:
        return len(set(map(str, field.values))) == 1
    if field.role in _NOTES:
        owner = "conf_low" if field.role == "interval" else "difference"
        return find(fields, owner) is not None and len(_words(field)) <= 1
    if field.role in ("conf_low", "conf_high"):
        return not any(_has_values(other) for other in fields if other.role in ("conf_low", "conf_high"))
    if field.role == "fold_mean" and (estimate := find(fields, "estimate")) and _repeats(field, estimate):
        spread = find(fields, "fold_sd")
        return spread is not None and not _has_values(spread)  # There was only one fold.
    is_glance = field.role != "" and find(fields, "nobs") is not None
    return (is_glance or field.role in _NOT_ALWAYS_DEFINED) and not _has_values(field)


def _repeats(field: Field, other: Field) -> bool:
    pairs = zip(field.values, other.values, strict=True)
    return all(a == b or (is_number(a) and is_number(b) and math.isclose(a, b)) for a, b in pairs)


def _has_values(field: Field) -> bool:
    return any(value is not None for value in field.values)


def _words(field: Field) -> set[str]:
    words = {str(value) for value in field.values if value is not None}
    return set(map(_WORDS.get(field.role, str), words)) - {""}


def in_words(fields: list[Field]) -> list[Field]:
    """Metrics, methods and the chosen candidate as a reader would name them."""
    return [replace(field, values=[_in_words(field.role, value) for value in field.values]) for field in fields]


def _in_words(role: str, value: Any) -> Any:
    if role == "chosen" and isinstance(value, bool):
        return "Yes" if value else None
    return _WORDS[role](value) if role in _WORDS and isinstance(value, str) else value


def with_specific_headings(fields: list[Field], keep: Collection[Hashable]) -> list[Field]:
    """Head a comparison's or a tuning table's estimates by their one metric, and a calibration's means as means."""
    titles = {}
    metric = find(fields, "metric")
    ranks_models = find(fields, "estimate") and (find(fields, "difference") or find(fields, "candidate"))
    if ranks_models and metric and len(_words(metric)) == 1 and not {"metric", "estimate"} & set(keep):
        titles["estimate"] = _words(metric).pop()
        fields = [field for field in fields if field is not metric]
    if find(fields, "bin"):
        titles |= {"predicted": "Mean predicted", "actual": "Observed"}
    return [replace(field, titles=(titles[field.role],)) if field.role in titles else field for field in fields]


def interval_owner(fields: list[Field]) -> Field | None:
    """The column that `conf_low` and `conf_high` are about."""
    if find(fields, "difference") or find(fields, "reference"):
        return find(fields, "difference")
    return find(fields, "estimate") or (find(fields, "bin") and find(fields, "actual"))
