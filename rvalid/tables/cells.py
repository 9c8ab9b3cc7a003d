"""Values to the text that a journal would print."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import pandas as pd

from rvalid.tables.layout import Cell
from rvalid.text import printable

BLANK = Cell("")
_LEAST_FIXED = 1e-4
_MOST_FIXED = 1e12


@dataclass(frozen=True)
class Style:
    """How numbers are written. `exact` rounds to `digits` even where that leaves only zeros."""

    digits: int
    decimal: str = "."
    exact: bool = False
    noise: float = 0.0  # Anything smaller is rounding error about zero.

    def write(self, value: float) -> str:
        return self._digits(0 if abs(value) < self.noise else value).replace(".", self.decimal)

    def _digits(self, value: float) -> str:
        if isinstance(value, int):
            return f"{Decimal(value):.{self.digits}f}"
        if math.isinf(value):
            return "Inf" if value > 0 else "-Inf"
        if abs(value) >= _MOST_FIXED:
            return f"{value:.{max(self.digits, 2)}e}"
        fixed = f"{value:z.{self.digits}f}"
        if self.exact or value == 0 or float(fixed) != 0:
            return fixed
        return f"{value:#.2g}" if abs(value) >= _LEAST_FIXED else f"{value:.1e}"


def scalars(column: pd.Series) -> list[Any]:
    """A column of any dtype as Python values: None for missing, and int or float for every kind of number."""
    pairs = zip(column.astype(object), column.isna(), strict=True)
    return [None if missing else _scalar(value) for value, missing in pairs]


def _scalar(value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        return value
    if isinstance(value, Integral):
        return int(value)
    return None if math.isnan(value) else float(value)  # To Arrow, NaN is not missing.


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def are_numbers(values: Sequence[Any]) -> bool:
    return all(value is None or is_number(value) for value in values)


def are_whole(values: Sequence[Any]) -> bool:
    return all(math.isinf(value) or value.is_integer() for value in values if isinstance(value, float))


def number_cell(value: float | None, style: Style) -> Cell:
    return BLANK if value is None else Cell(style.write(value), value)


def p_value_cell(value: float | None, style: Style) -> Cell:
    least = 10.0**-style.digits
    if value is not None and 0 <= value < least:
        return Cell("<" + style.write(least), value)
    return number_cell(value, style)


def interval_cells(estimate: float | None, low: float | None, high: float | None, style: Style) -> list[Cell]:
    """An estimate and its bounds, with up to two more decimals if the bounds would otherwise look equal."""
    bounds = style
    if low is not None and high is not None and 0 < high - low < math.inf and not style.exact:
        finer = (replace(style, digits=style.digits + extra) for extra in range(3))
        style = next((each for each in finer if each.write(low) != each.write(high)), style)
        bounds = replace(style, noise=max(style.noise, 1e-10 * (high - low)))
    return [number_cell(estimate, style), number_cell(low, bounds), number_cell(high, bounds)]


def joined(estimate: Cell, low: Cell, high: Cell, decimal: str) -> Cell:
    """'0.928 (0.902, 0.953)', or with decimal commas '0,928 (0,902; 0,953)'."""
    if low == high == BLANK:
        return estimate
    separator = "; " if decimal == "," else ", "
    text = f"{estimate.text} ({low.text or 'NA'}{separator}{high.text or 'NA'})"
    return Cell(text.lstrip(), math.nan if estimate.value is None else estimate.value)


def mixed_cells(values: Sequence[Any], style: Style) -> list[Cell]:
    """A column that is not all numbers. Times of day are left out when all of them are midnight."""
    if all(value.time() == time() for value in values if isinstance(value, datetime)):
        values = [value.date() if isinstance(value, datetime) else value for value in values]
    return [_mixed_cell(value, style) for value in values]


def _mixed_cell(value: Any, style: Style) -> Cell:
    if value is None or is_number(value):
        return number_cell(value, replace(style, digits=0) if isinstance(value, int) else style)
    return Cell(printable(str(value)), value if isinstance(value, date) else None)
