"""Confusion counts, four rows a model, as a table of predicted against actual classes."""

from dataclasses import replace
from typing import Any

from rvalid.tables.cells import are_numbers, is_number
from rvalid.tables.fields import Field, find


def two_by_two(fields: list[Field]) -> tuple[list[Field], list[Field]] | None:
    """The row labels and the two columns of counts, or None unless the rows are whole confusion tables.

    The columns of counts answer to `n` in `digits`. Their titles are the actual classes.
    """
    predicted, actual, outcome, n = (find(fields, role) for role in ("predicted", "actual", "outcome", "n"))
    if not (predicted and actual and outcome and n) or len(n.values) < 4 or not are_numbers(n.values):
        return None
    tables = len(n.values) // 4
    event, other = (_class_name(value) for value in actual.values[:2])
    others = [field for field in fields if field.role not in ("predicted", "actual", "outcome", "n")]
    if (
        list(map(_class_name, predicted.values)) != [event, event, other, other] * tables
        or list(map(_class_name, actual.values)) != [event, other, other, event] * tables
        or not all(map(_is_constant_in_each_table, others))
    ):
        return None
    stubs = [replace(field, values=field.values[::2]) for field in others]
    stubs.append(replace(predicted, values=[event, other] * tables))
    counts = [
        replace(n, titles=(name,), values=[n.values[4 * table + row] for table in range(tables) for row in rows])
        for name, rows in ((event, (0, 3)), (other, (1, 2)))
    ]
    return stubs, counts


def _class_name(value: Any) -> str:
    return str(int(value) if is_number(value) and value % 1 == 0 else value)


def _is_constant_in_each_table(field: Field) -> bool:
    return all(str(value) == str(field.values[row - row % 4]) for row, value in enumerate(field.values))
