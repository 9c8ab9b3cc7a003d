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
LEAST_FIXED = 1e-4
MOST_FIXED = 1e12
MOST_DECIMALS = 6


@dataclass(frozen=True)
class NumberFormat:
    """How numbers are written. `exact` rounds to `digits` even where that leaves only zeros."""

    digits: int
    decimal: str = "."
    exact: bool = False
    noise: float = 0.0  # Anything smaller is rounding error about zero.
    scientific: bool = False

    def write(self, value: float) -> str:
        if abs(value) < self.noise:
            value = 0
        return self._with_point(value).replace(".", self.decimal)

    def showing(self, significant: int, value: float | None) -> "NumberFormat":
        """With the decimals for so many of a value's digits, unless it is small enough for a power of ten."""
        if value is None or not LEAST_FIXED / 100 <= abs(value) < math.inf:
            return self
        return replace(self, digits=max(self.digits, significant - 1 - math.floor(math.log10(abs(value)))))

    def with_decimals(self, decimals: int | None, value: float | None) -> "NumberFormat":
        """For writing a value to that decimal place, if it is known. Very many decimals become a power of ten."""
        if decimals is None or value is None or not math.isfinite(value):
            return self
        if decimals <= MOST_DECIMALS:
            return replace(self, digits=decimals, scientific=False, exact=True)
        power = math.floor(math.log10(abs(value))) if value else 0
        return replace(self, digits=max(decimals + power, 1), scientific=True)

    def rounds_to_zero(self, value: float) -> bool:
        return round(value, self.digits) == 0

    def _with_point(self, value: float) -> str:
        if abs(value) == math.inf:
            return "Inf" if value > 0 else "-Inf"
        if self.scientific:
            return f"{value:.{self.digits}e}" if value else "0"
        if isinstance(value, int):
            return f"{Decimal(value):.{self.digits}f}"
        if abs(value) >= MOST_FIXED:
            return f"{value:.{max(self.digits, 2)}e}"
        fixed = f"{value:z.{self.digits}f}"
        if self.exact or value == 0 or float(fixed) != 0:
            return fixed
        return f"{value:#.2g}" if abs(value) >= LEAST_FIXED else f"{value:.1e}"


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


def number_cell(value: float | None, style: NumberFormat) -> Cell:
    return BLANK if value is None else Cell(style.write(value), value)


def p_value_cell(value: float | None, style: NumberFormat) -> Cell:
    least = 10.0**-style.digits
    if value is not None and 0 <= value < least:
        return Cell("<" + style.write(least), value)
    return number_cell(value, style)


def mixed_cells(values: Sequence[Any], style: NumberFormat) -> list[Cell]:
    """A column that is not all numbers. Times of day are left out when all of them are midnight."""
    if all(value.time() == time() for value in values if isinstance(value, datetime)):
        values = [value.date() if isinstance(value, datetime) else value for value in values]
    return [_mixed_cell(value, style) for value in values]


def _mixed_cell(value: Any, style: NumberFormat) -> Cell:
    if value is None or is_number(value):
        if isinstance(value, int):
            style = replace(style, digits=0)
        return number_cell(value, style)
    return Cell(printable(str(value)), value if isinstance(value, date) else None)
