"""What is kept of a fit as a JSON document, and back. Every later release must read what this writes.

vignettes/publishing.md describes each entry, and tests/publishing/format_1 has samples.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.families import Family, as_family
from rvalid.formula.syntax import Literal, walk
from rvalid.formula.values.vectors import Factor, Numbers, Value
from rvalid.publishing.contents import Contents
from rvalid.publishing.entries import Entry, checksum, listed
from rvalid.publishing.rule_format import RuleReader, rule_entry
from rvalid.responses.binary import Binary
from rvalid.responses.classes import Classes, Ordered
from rvalid.responses.numbers import Count, Numeric
from rvalid.responses.response import Response
from rvalid.responses.survival import Survival, SurvivalScores
from rvalid.rules.notation import parsed

FORMAT = "rvalid model"
VERSION = 1

_RESPONSES: dict[str, type[Response]] = {
    "number": Numeric,
    "count": Count,
    "binary": Binary,
    "classes": Classes,
    "ordered classes": Ordered,
    "survival": Survival,
    "survival score": SurvivalScores,
}
_NUMBERS = ("numeric", "integer", "logical", "date")


def document_of(contents: Contents) -> dict[str, Any]:
    rule, family = rule_entry(contents.rule), contents.family
    named = {*_strings_in(rule), *_labels_in(contents)}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "call": contents.call,
        "label": contents.label,
        "response": _response_entry(contents),
        "family": family and {"name": family.name, "link": family.link},
        "count_dispersion": contents.count_dispersion,
        "has_own_recalibration": contents.has_own_recalibration,
        "weights": contents.weights,
        "columns": [_column_entry(name, value, named) for name, value in contents.columns.items()],
        "functions": list(contents.functions),
        "coefficients": _coefficients_entry(contents.coefficients),
        "rule": rule,
    }
    return document | {"checksum": checksum(document)}


def _strings_in(item: Any) -> Iterator[str]:
    if isinstance(item, str):
        yield item
    elif isinstance(item, dict | list):
        for each in item.values() if isinstance(item, dict) else item:
            yield from _strings_in(each)


def _labels_in(contents: Contents) -> Iterator[str]:
    nodes = (node for text in set(contents.rule.texts()) for node in walk(parsed(text)))
    return (node.value for node in nodes if isinstance(node, Literal) and isinstance(node.value, str))


def _column_entry(name: str, value: Value | None, named: set[str]) -> dict[str, Any]:
    """Of unordered levels it lists only those that the rule names, since the others could be anyone's."""
    if not isinstance(value, Factor):
        return {"name": name, "type": "any" if value is None else value.kind}
    kind = "ordered" if value.ordered else "text" if value.origin == "text" else "factor"
    return {"name": name, "type": kind, "levels": [level for level in value.levels if value.ordered or level in named]}


def _plain(label: Any) -> Any:
    """A class as JSON can hold it. A date or an interval becomes text."""
    item = label.item() if isinstance(label, np.generic) else label
    return item if item is None or isinstance(item, str | bool | int | float) else str(item)


def _response_entry(contents: Contents) -> dict[str, Any]:
    response = contents.response
    kind = next(name for name, kind in _RESPONSES.items() if kind.kind == response.kind)
    entry = {"kind": kind, "name": response.name, "expression": contents.outcome}
    if isinstance(response, Survival):
        return entry | {
            "horizons": listed(response.horizons),
            "event": _plain(response.named_event),
            "states": list(response.states),
            "event_state": int(response.event_code),
            "merged": response.merged,
        }
    if isinstance(response, Numeric):
        return entry | {"family": response.family.name}
    classes = {"classes": [_plain(each) for each in response.classes], "levels": list(response.levels)}
    if isinstance(response, Binary):
        in_weights = response.needs_weights and contents.weights is not None
        return entry | classes | {"event": _plain(contents.event), "trials_are_weights": in_weights}
    return entry | classes


def _coefficients_entry(coefficients: pd.Series) -> dict[str, Any]:
    index = coefficients.index
    return {
        "classes": [_plain(each) for each in index.get_level_values(0)] if index.nlevels > 1 else None,
        "terms": index.get_level_values(-1).tolist(),
        "estimates": listed(coefficients),
    }


def check_version(document: Any) -> None:
    """The errors say what the file is."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise RvalidError("is JSON, but not a file that write_model wrote.")
    version = document.get("version")
    if isinstance(version, int | float) and version > VERSION:
        raise RvalidError(
            f"was written by a later rvalid, in format {str(version)[:20]}, and this one reads format {VERSION}. "
            "Upgrade rvalid."
        )


def contents_in(document: dict[str, Any]) -> Contents:
    entry = Entry(document)
    entry["version"].count(1, VERSION)
    response, functions = _response(entry["response"]), entry["functions"].texts()
    columns = {each["name"].text(): _column(each) for each in entry["columns"].each()}
    if "" in columns or len(columns) < len(entry["columns"].each()):
        entry["columns"].refuse("columns that each have a name of their own")
    reader = RuleReader(
        columns, functions, isinstance(response, Survival), len(response.levels), max(response.width, 1)
    )
    contents = Contents(
        call=entry["call"].text(),
        label=entry["label"].text(),
        outcome=RuleReader(None, functions).expression(entry["response"]["expression"]),
        response=response,
        event=entry["response"]["event"].or_null(Entry.label) if isinstance(response, Binary | Survival) else None,
        weights=entry["weights"].or_null(Entry.text),
        family=entry["family"].or_null(_family),
        count_dispersion=entry["count_dispersion"].or_null(lambda each: each.number(0)),
        has_own_recalibration=entry["has_own_recalibration"].flag(),
        columns=columns,
        functions=functions,
        coefficients=_coefficients(entry["coefficients"]),
        rule=reader.rule(entry["rule"]),
    )
    if response.needs_weights and contents.weights is None:
        entry["weights"].refuse("the column of the trials")
    if entry["checksum"].text() != checksum(document):
        raise RvalidError("Its checksum shows that it has been changed since it was written.")
    return contents


def _family(entry: Entry) -> Family:
    return as_family(entry["name"].text())(entry["link"].text())


def _column(entry: Entry) -> Value | None:
    kind: Any = entry["type"].one_of(("any", *_NUMBERS, "text", "factor", "ordered"))
    if kind == "any":
        return None
    if kind in _NUMBERS:
        return Numbers(np.empty(0), kind)
    levels = entry["levels"].texts()
    return Factor(np.empty(0, np.int32), levels, "text" if kind == "text" else "declared", kind == "ordered")


def _response(entry: Entry) -> Response:
    kind, name, nothing = _RESPONSES[entry["kind"].one_of(_RESPONSES)], entry["name"].text(), np.empty(0)
    if issubclass(kind, Survival):
        states = entry["states"].texts()
        is_open = kind is SurvivalScores and entry["horizons"].value == []
        return kind(
            name=name,
            values=nothing,
            times=nothing,
            rank=np.arange(0),
            status=nothing,
            horizons=() if is_open else tuple(entry["horizons"].rising(low=0).tolist()),
            states=states,
            event_code=entry["event_state"].count(1, max(len(states) - 1, 1) if len(states) != 1 else 0),
            named_event=entry["event"].or_null(Entry.label),
            merged=entry["merged"].text(),
        )
    if issubclass(kind, Numeric):
        return kind(name=name, values=nothing, family=as_family(entry["family"].text()))
    classes = tuple(
        each.label() for each in entry["classes"].each(2 if kind is Binary else None, 2 + (kind is not Binary))
    )
    levels = entry["levels"].texts(0 if kind is Binary and entry["levels"].value == [] else len(classes))
    if kind is Binary:
        in_weights = entry["trials_are_weights"].flag()
        return Binary(name=name, values=nothing, classes=classes, levels=levels, trials_are_weights=in_weights)
    return kind(name=name, values=nothing, classes=classes, levels=levels)


def _coefficients(entry: Entry) -> pd.Series:
    terms = [each.text() for each in entry["terms"].each()]
    estimates = [np.nan if each.value is None else each.number() for each in entry["estimates"].each(len(terms))]
    classes = entry["classes"].or_null(lambda given: [each.label() for each in given.each(len(terms))])
    if classes is None:
        return pd.Series(estimates, pd.Index(terms, name="term", dtype=str), float, "estimate")
    return pd.Series(
        estimates, pd.MultiIndex.from_arrays([classes, terms], names=["y_level", "term"]), float, "estimate"
    )
