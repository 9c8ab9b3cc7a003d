"""The values and functions that a user passes in `env`, as R values."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.functions.memory import Memory
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.vectors import Factor, Numbers, Value, numeric
from rvalid.text import clip

_SINGLE_PROBES = 8
_RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING = 1e-9, 1e-12
"""Vectorised arithmetic can differ in the last digits between arrays of different lengths."""


def from_python(item: Any, name: str) -> Value:
    """A Python number, text, list or array as an R value."""
    if getattr(item, "ndim", 1) == 2:
        names = tuple(map(str, item.columns)) if isinstance(item, pd.DataFrame) else ()
        columns = [to_value(column, name) for _, column in pd.DataFrame(item).items()]
        if not columns or any(isinstance(column, Factor) for column in columns):
            raise RvalidError(f"{name} is a table, so all its columns must be numeric")
        return Numbers(np.column_stack([numeric(column) for column in columns]), names=names)
    if callable(item) or item is None or getattr(item, "ndim", 1) > 2:
        raise RvalidError(f"{name} must be a number, text or a vector, not {clip(repr(item))}")
    items = item.item() if getattr(item, "ndim", 1) == 0 and hasattr(item, "item") else item
    return to_value(pd.Series(list(items) if isinstance(items, set | frozenset) else items), name)


def call_python(
    function: Any, arguments: list[tuple[str | None, Value]], memory: Memory, n: int, new_rows: bool
) -> Value:
    """Call a function from `env`.

    If it gives a summary, such as a mean, its value on the training rows is kept. If it gives a value for each row,
    it serves new rows only if each row's value depends on that row alone.
    """

    def apply(rows: slice) -> Value:
        parts = [(name, _to_python(value, rows if len(value) == n else None)) for name, value in arguments]
        try:
            result = function(*(item for name, item in parts if not name), **{k: item for k, item in parts if k})
        except Exception as error:
            raise RvalidError(f"the function raised {type(error).__name__}: {error}") from error
        return from_python(result, "the function's result")

    def learn() -> Value | bool:
        """A summary's value, or else whether the function goes row by row."""
        whole = apply(slice(None))
        if len(whole) != n:
            return whole
        try:
            return n < 2 or all(_same(apply(rows), whole.take(rows)) for rows in probes(n))
        except RvalidError:
            return False

    learned = memory.learn(None if isinstance(function, np.ufunc) else "span", learn)
    if learned is False and new_rows:
        raise RvalidError(
            "the function's result for a row depends on the other rows, so it cannot be applied to new ones. "
            "Build it from mean(), sd(), scale() and the like, which keep their training values"
        )
    return apply(slice(None)) if isinstance(learned, bool) else learned


def probes(n: int) -> list[slice]:
    """The halves of n rows, and some single ones. A function that goes row by row gives the same on these alone."""
    return [slice(0, n // 2), slice(n // 2, n), *(slice(i, i + 1) for i in range(0, n, n // _SINGLE_PROBES + 1))]


def _to_python(value: Value, rows: slice | None) -> Any:
    """Some rows of a column as an array, or else a constant, as a scalar if it is one."""
    items = value.by_level(np.array(value.levels, object), None) if isinstance(value, Factor) else value.values
    if rows is not None or len(items) > 1:
        return items[rows or slice(None)].copy()
    return int(items[0]) if isinstance(items[0], float) and items[0].is_integer() else items[0]


def _same(a: Value, b: Value) -> bool:
    first, second = _to_python(a, slice(None)), _to_python(b, slice(None))
    if isinstance(a, Numbers) and isinstance(b, Numbers) and first.shape == second.shape:
        return equal_but_for_rounding(first, second)
    return np.array_equal(first, second)


def equal_but_for_rounding(a: Floats, b: Floats) -> bool:
    return np.allclose(a, b, _RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING, equal_nan=True)
