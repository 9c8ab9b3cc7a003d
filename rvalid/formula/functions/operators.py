"""R's arithmetic, comparison and logic, with its rules for NA."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.values.collation import sort_key
from rvalid.formula.values.vectors import (
    SECONDS_A_DAY,
    Factor,
    Numbers,
    Value,
    as_factor,
    crossed,
    logical,
    numeric,
    scalar,
    vector,
)
from rvalid.text import quoted

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": lambda a, b: a * a if b.size == 1 and b.item() == 2 else np.power(a, b),  # R squares by multiplying.
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MAX_SEQUENCE = 100_000
_SEQUENCE_FUZZ = 1e-10
"""R's allowance for rounding, so that seq(0, 0.3, 0.1) reaches 0.3."""


def unary(symbol: str, value: Value) -> Value:
    """Apply `-`, `+` or `!`."""
    values = numeric(value)
    if symbol == "!":
        return logical(values == 0, np.isnan(values))
    return like(value, -values if symbol == "-" else values)


def binary(symbol: str, left: Value, right: Value) -> Value:
    """Apply an infix operator."""
    if symbol == "||":
        raise RvalidError("'||' is for single values; use | between columns")
    if symbol == "%in%":
        return _membership(left, right)
    if symbol == ":" and isinstance(left, Factor) and isinstance(right, Factor) and len(left) == len(right):
        return crossed(left, right, ":", first_slowest=True)
    if symbol == ":":
        return sequence(scalar(left, "each end of ':'"), scalar(right, "each end of ':'"))
    check_lengths(left, right)
    if symbol in _COMPARISONS:
        return _compare(symbol, left, right)
    a, b = aligned(numeric(left), numeric(right))
    # One FALSE settles "and", and one TRUE settles "or", even if the other side is NA.
    if symbol == "&":
        either_false = (a == 0) | (b == 0)
        return logical(~either_false, ~either_false & (np.isnan(a) | np.isnan(b)))
    if symbol == "|":
        either_true = (np.abs(a) > 0) | (np.abs(b) > 0)
        return logical(either_true, ~either_true & (np.isnan(a) | np.isnan(b)))
    result = like(left if numeric(left).ndim > 1 else right, _ARITHMETIC[symbol](a, b))
    return replace(result, kind="date") if symbol in "+-" and _is_date(left) != _is_date(right) else result


def like(source: Value, values: Floats) -> Numbers:
    """Numbers that keep the column names of the matrix they were computed from."""
    return Numbers(values, names=source.names if isinstance(source, Numbers) else ())


def sequence(start: float, stop: float, step: float | None = None) -> Numbers:
    """Evenly spaced numbers from `start`, not passing `stop`. By default they are one apart."""
    if step is None:
        step = 1.0 if stop >= start else -1.0
    if step == 0 or not 0 <= (stop - start) / step < _MAX_SEQUENCE:
        raise RvalidError(f"a sequence must run towards its end, in fewer than {_MAX_SEQUENCE:,} steps")
    return Numbers(start + step * np.arange(int((stop - start) / step + _SEQUENCE_FUZZ) + 1))


def check_lengths(*values: Value) -> int:
    """The common length. R would recycle a short vector, which in a formula is nearly always a slip."""
    lengths = {len(value) for value in values} - {1}
    if len(lengths) > 1:
        raise RvalidError(f"lengths {quoted(sorted(lengths))} do not match; to test for several values use %in%")
    return lengths.pop() if lengths else 1


def aligned(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """Make a vector apply to each column of a matrix."""
    if a.ndim == b.ndim == 2 and a.shape[1] != b.shape[1]:
        raise RvalidError("the matrices have different numbers of columns")
    if a.ndim < b.ndim:
        return a[:, None], b
    if b.ndim < a.ndim:
        return a, b[:, None]
    return a, b


def as_date(value: Value) -> Numbers:
    """Whole days since 1970, from dates, numbers or text such as "2020-06-01"."""
    if isinstance(value, Numbers):
        return Numbers(np.floor(value.values), "date")
    return Numbers(np.floor(_parse_dates(value).values), "date")


def _parse_dates(value: Factor) -> Numbers:
    if not all(level[:4].isdigit() and level[4:5] in ("-", "/") for level in value.levels):
        raise RvalidError(f"dates must be written year first, as '2020-06-01', not as {quoted(value.levels[:2])}")
    try:
        stamps = np.array([level.replace("/", "-") for level in value.levels], "datetime64[s]")
    except ValueError as error:
        raise RvalidError(str(error)) from error
    return Numbers(value.by_level(stamps.astype(float) / SECONDS_A_DAY), "date")


def _is_date(value: Value) -> bool:
    return isinstance(value, Numbers) and value.kind == "date"


def _compare(symbol: str, left: Value, right: Value) -> Numbers:
    if _is_date(left) or _is_date(right):
        left, right = (_parse_dates(side) if isinstance(side, Factor) else side for side in (left, right))
    factors = [side for side in (left, right) if isinstance(side, Factor)]
    if not factors:
        a, b = aligned(numeric(left), numeric(right))
    else:
        _refuse_misread(left, right, symbol in ("==", "!="))
        sides: tuple[Factor, ...] = (as_factor(left), as_factor(right))
        if len(factors) == 1:  # A number is compared with a level by its value, however the level spells it.
            sides = tuple(side.recode(factors[0].levels, keep_others=True) for side in sides)
        order = _common_order(symbol, factors, {level for side in sides for level in side.used()})
        a, b = (side.by_level([order.get(level, np.nan) for level in side.levels]) for side in sides)
    return logical(_COMPARISONS[symbol](a, b), np.isnan(a) | np.isnan(b))


def _refuse_misread(left: Value, right: Value, equality: bool) -> None:
    """R would compare numbers held as text alphabetically, so that "9" > 10."""
    for side, other in ((left, right), (right, left)):
        if isinstance(side, Factor) and side.suspicion and not (equality and isinstance(other, Factor)):
            raise RvalidError(side.suspicion)


def _common_order(symbol: str, factors: list[Factor], labels: set[str]) -> dict[str, int]:
    if symbol in ("==", "!="):
        order = list(labels)
    elif any(factor.origin != "text" and not factor.ordered for factor in factors):
        raise RvalidError(f"'{symbol}' has no meaning for a factor that is not ordered")
    elif ranked := [factor for factor in factors if factor.ordered]:
        order = list(ranked[0].levels)
        if strangers := labels.difference(order):
            raise RvalidError(f"{quoted(sorted(strangers))} is not among the levels {quoted(order)}")
    else:
        order = sorted(labels, key=sort_key)
    return {label: rank for rank, label in enumerate(order)}


def _membership(left: Value, right: Value) -> Numbers:
    if isinstance(left, Numbers) and isinstance(right, Numbers):
        found = np.isin(vector(left), right.values)
    else:
        _refuse_misread(left, right, True)
        factor = as_factor(left)
        are_both_labels = isinstance(left, Factor) and isinstance(right, Factor)
        members = set((as_factor(right) if are_both_labels else as_factor(right).recode(factor.levels)).used())
        found = factor.by_level([level in members for level in factor.levels], False)
    return logical(np.where(left.missing(), right.missing().any(), found))
