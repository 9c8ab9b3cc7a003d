"""R's values: numbers of several kinds, and factors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError
from rvalid.formula.syntax import number_text
from rvalid.formula.values.collation import sort_key
from rvalid.text import quoted

_MOST_COMBINATIONS = 1_000_000
_SPELLED_NUMBER = re.compile(r"\s*[-+]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][-+]?\d{1,3})?\s*")
SECONDS_A_DAY = 86_400
_MOST_DAYS = 1e9
"""A date further than this from 1970 is labelled as a number."""
LONGEST_EXACT = 2**53
"""Beyond this a float cannot hold every whole number."""


@dataclass(frozen=True, eq=False)
class Numbers:
    """A float64 vector or matrix, with NaN for NA. Logicals are 0 and 1, and dates are days since 1970.

    `exact` has the same numbers as integers, where they are too long for a float, as identifiers can be.
    """

    values: Floats
    kind: Literal["numeric", "integer", "logical", "date"] = "numeric"
    names: tuple[str, ...] = ()
    exact: Any = field(default=None, init=False)  # So that `replace` drops it along with the values.

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Ints | slice) -> Self:
        return replace(self, values=self.values[rows]).with_exact(None if self.exact is None else self.exact[rows])

    def with_exact(self, exact: Any) -> Self:
        """Attach `exact` to numbers that have just been made."""
        object.__setattr__(self, "exact", exact)
        return self

    @cached_property
    def finite(self) -> bool:
        return bool(np.isfinite(self.values).all())

    def missing(self) -> Mask:
        if self.finite:
            return np.zeros(len(self), bool)
        absent = np.isnan(self.values)
        return absent if absent.ndim == 1 else np.asarray(absent.any(axis=1))


@dataclass(frozen=True, eq=False)
class Contrast:
    """A coding asked for with C(), its reference level if it has one, and whether its columns are numbered."""

    name: str
    reference: str | int | None = None
    numbered: bool = False


@dataclass(frozen=True, eq=False)
class Factor:
    """Codes into levels, with −1 for NA.

    `origin` is "text" for R's character vectors, "declared" for a Categorical column, whose levels do not depend
    on the rows at hand, "logical" for TRUE and FALSE, and "made" for the result of a function.
    `suspicion` is the error to raise if text that looks badly read, such as "22,5", is used as a factor.

    Rows to be predicted may have a level that the training rows lack. Their code is then `len(levels)`, and `shares`
    has each level's share of the training rows, by which `by_level` gives them the mean.
    """

    codes: Ints
    levels: tuple[str, ...]
    origin: Literal["text", "declared", "logical", "made"] = "made"
    ordered: bool = False
    contrast: Contrast | None = None
    suspicion: str = ""
    shares: Floats | None = None

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints | slice) -> Self:
        return replace(self, codes=self.codes[rows])

    def missing(self) -> Mask:
        return self.codes < 0

    def by_level(self, values: Any, absent: Any = np.nan) -> Any:
        """Spread one value for each level over the rows."""
        return self.by_code(values, absent)[self.codes]

    def by_code(self, values: Any, absent: Any = np.nan) -> Any:
        """One value for each level, extended so that any code can index it."""
        if self.shares is not None:
            values = np.append(values, self.shares @ values)
        return np.append(values, absent)

    def used(self) -> tuple[str, ...]:
        """The levels that occur."""
        return tuple(self.levels[i] for i in np.flatnonzero(self.counts()))

    def counts(self) -> Ints:
        """The number of rows at each level."""
        size = len(self.levels) + 1
        return np.bincount(self.codes + 1, minlength=size)[1:size]

    def recode(self, levels: Sequence[str], *, keep_others: bool = False) -> Self:
        """The same labels on other levels. Labels outside them become NA, or extra levels at the end.

        A label that spells a number matches a level of the same value, so that "1", "1.0" and "1e+00" are one.
        """
        if tuple(levels) == self.levels:
            return self
        if spellings := _same_numbers(self.levels, levels):
            self = replace(self, levels=tuple(spellings.get(level, level) for level in self.levels))
        order = {level: i for i, level in enumerate(dict.fromkeys([*levels, *(self.used() if keep_others else ())]))}
        codes = self.by_level(np.array([order.get(level, -1) for level in self.levels], np.int32), np.int32(-1))
        return replace(self, codes=codes, levels=tuple(order))

    def conform(self, levels: Sequence[str], label: str, remedy: str = "") -> Self:
        """As `recode`, but a label outside the levels is an error."""
        recoded = self.recode(levels, keep_others=True)
        if len(recoded.levels) > len(levels):
            raise UnseenLevelError(label, recoded.levels[len(levels) :], recoded.codes >= len(levels), remedy)
        return recoded


Value = Numbers | Factor


def _same_numbers(labels: Sequence[str], levels: Sequence[str]) -> dict[str, str]:
    """For labels that are not among the levels, the one level that spells the same number.

    Spellings that stand side by side in either list, as the codes "1.1" and "1.10" may, are meant to differ.
    """
    strangers = set(labels).difference(levels)
    unmatched = set(levels).difference(labels) if strangers else set()
    by_value: dict[Decimal, list[str]] = {}
    for level in filter(_SPELLED_NUMBER.fullmatch, unmatched):
        by_value.setdefault(Decimal(level), []).append(level)
    if not by_value:
        return {}
    found = {label: by_value.get(Decimal(label), []) for label in filter(_SPELLED_NUMBER.fullmatch, strangers)}
    return {label: matches[0] for label, matches in found.items() if len(matches) == 1}


class UnseenLevelError(RvalidError):
    """Rows to be predicted have a level that the training rows lack."""

    def __init__(self, label: str, levels: Sequence[str], rows: Mask, remedy: str = "") -> None:
        noun = "level" if len(levels) == 1 else "levels"
        super().__init__(f"{label!r} has {noun} {quoted(levels, 4)}, which the training rows lack. {remedy}".strip())
        self.label = label
        self.levels = levels
        self.rows = rows
        self.remedy = remedy

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.label, self.levels, self.rows, self.remedy)


def text(codes: Ints, labels: Sequence[str]) -> Factor:
    """A character vector, from codes into labels that may repeat and need not be sorted."""
    return Factor(codes, tuple(labels), "text").recode(sorted(set(labels), key=sort_key))


def logical(values: Any, missing: Any = False) -> Numbers:
    """A logical vector that is NA where `missing` holds."""
    return Numbers(np.where(missing, np.nan, np.asarray(values, float)), "logical")


def as_factor(value: Value) -> Factor:
    """R's `as.factor`: numbers become levels in numeric order, under R's labels."""
    if isinstance(value, Factor):
        return value
    if value.values.ndim > 1:
        raise RvalidError("a matrix cannot be used as a factor")
    if value.exact is not None:
        present = ~value.missing()
        codes = np.full(len(value), -1)
        codes[present], distinct = pd.factorize(value.exact[present], sort=True)
        return Factor(codes, tuple(map(str, distinct)))
    codes, distinct = pd.factorize(value.values, sort=True)
    labels = [_label(number, value.kind) for number in distinct.tolist()]
    return Factor(codes, tuple(labels)).recode(list(dict.fromkeys(labels)))


def _label(number: float, kind: str) -> str:
    if kind == "logical":
        return "TRUE" if number else "FALSE"
    if kind == "date" and abs(number) < _MOST_DAYS:
        return str(np.datetime64(round(number * SECONDS_A_DAY), "s")).removesuffix("T00:00:00").replace("T", " ")
    return str(int(number)) if kind == "integer" and abs(number) <= LONGEST_EXACT else float_label(number)


def float_label(number: float) -> str:
    """R's label, of 15 digits, unless that would merge whole numbers."""
    label = number_text(number)
    if not number.is_integer() or float(label) == number:
        return label
    if abs(number) > LONGEST_EXACT:
        raise RvalidError(
            f"A level such as {number:.0f} is too long for a decimal number, so different levels may have been "
            "rounded into one. Read the column as text, or with dtype='Int64'."
        )
    return str(int(number))


def crossed(a: Factor, b: Factor, mark: str, first_slowest: bool) -> Factor:
    """A level for each pair of levels."""
    if len(a.levels) * len(b.levels) > _MOST_COMBINATIONS:
        raise RvalidError(f"there are more than {_MOST_COMBINATIONS:,} combinations; is a column an identifier?")
    if first_slowest:
        codes = a.codes.astype(np.int64) * len(b.levels) + b.codes
        names = [i + mark + j for i in a.levels for j in b.levels]
    else:
        codes = b.codes.astype(np.int64) * len(a.levels) + a.codes
        names = [i + mark + j for j in b.levels for i in a.levels]
    return Factor(np.where(a.missing() | b.missing(), -1, codes), tuple(names)).recode(list(dict.fromkeys(names)))


def numeric(value: Any) -> Floats:
    """The numbers in a value, for arithmetic."""
    if isinstance(value, Numbers):
        return value.values
    if not isinstance(value, Factor):
        raise RvalidError("a numeric value is needed")
    what = "text" if value.origin == "text" else "a factor"
    raise RvalidError(value.suspicion or f"numeric values are needed, not {what} ({quoted(value.levels[:2])})")


def vector(value: Any) -> Floats:
    """The numbers in a value that has one column."""
    values = numeric(value)
    if values.ndim > 1 and values.shape[1] > 1:
        raise RvalidError(f"one column is needed, not {values.shape[1]}")
    return values.reshape(-1)


def scalar(value: Any, name: str) -> float:
    """An argument that is one number. Defaults arrive as Python numbers."""
    values = np.array([value], float) if isinstance(value, int | float) else vector(value)
    if len(values) != 1 or not np.isfinite(values[0]):
        raise RvalidError(f"{name} must be a single number")
    return float(values[0])


def count(value: Any, name: str, least: int, most: int) -> int:
    """An argument that is one whole number within bounds."""
    number = scalar(value, name)
    if not (least <= number <= most and number.is_integer()):
        raise RvalidError(f"{name} must be a whole number from {least} to {most:,}, not {number:g}")
    return int(number)


def labels_of(value: Value) -> list[str]:
    """An argument that lists levels or labels, as text."""
    factor = as_factor(value)
    return [factor.levels[code] for code in factor.codes if code >= 0]
