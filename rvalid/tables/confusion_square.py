"""Confusion counts, one row for each pair of classes, as a square of predicted against actual classes."""

from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from rvalid.tables.cells import are_numbers, is_number
from rvalid.tables.fields import MAX_COLUMNS, Field, find


class Square(NamedTuple):
    """The columns that label the rows, and a column of counts for each actual class, titled by that class."""

    labels: list[Field]
    counts: list[Field]


def as_square(fields: list[Field]) -> Square | None:
    """The square, or None unless the rows are whole confusion tables in the order that `confusion` gives."""
    predicted, actual, n = find(fields, "predicted"), find(fields, "actual"), find(fields, "n")
    if not (predicted and actual and n and are_numbers(n.values)):
        return None
    pairs = list(zip(map(_class_name, predicted.values), map(_class_name, actual.values), strict=True))
    classes = list(dict.fromkeys(called for called, _ in pairs))
    others = [field for field in fields if field.role not in ("predicted", "actual", "outcome", "n")]
    if not 2 <= len(classes) < MAX_COLUMNS - len(others):
        return None
    order = _order(classes, has_outcomes=find(fields, "outcome") is not None)
    starts = range(0, len(pairs), len(order))
    if any(pairs[start : start + len(order)] != order for start in starts):
        return None
    if not all(_is_constant_in_each_table(field, len(order)) for field in others):
        return None

    labels = [replace(field, values=field.values[:: len(classes)]) for field in others]
    labels.append(replace(predicted, values=[called for _ in starts for called in classes]))
    place = {pair: row for row, pair in enumerate(order)}
    counts = []
    for name in classes:
        rows = [start + place[called, name] for start in starts for called in classes]
        counts.append(replace(n, titles=(name,), values=[n.values[row] for row in rows]))
    return Square(labels, counts)


def _order(classes: list[str], has_outcomes: bool) -> list[tuple[str, str]]:
    """The predicted and the actual class in each row of one table."""
    if has_outcomes and len(classes) == 2:
        event, other = classes
        return [(event, event), (event, other), (other, other), (other, event)]
    return list(product(classes, classes))


def _class_name(value: Any) -> str:
    is_whole = is_number(value) and value % 1 == 0
    return str(int(value) if is_whole else value)


def _is_constant_in_each_table(field: Field, size: int) -> bool:
    return all(str(value) == str(field.values[row - row % size]) for row, value in enumerate(field.values))
