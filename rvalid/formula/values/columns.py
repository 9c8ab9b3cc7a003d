"""pandas columns, in any of their dtypes, as R values."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.values.misreads import is_plain_number, suspicion, without_escape
from rvalid.formula.values.vectors import LONGEST_EXACT, Factor, Numbers, Value, as_factor, float_label, text
from rvalid.text import clip

_NUMERIC = ("floating", "integer", "mixed-integer-float", "decimal", "empty")
_MOST_NUMERIC_CATEGORIES = 20
_DATE_LABEL = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")
_TRUTH = {"TRUE": 1.0, "FALSE": 0.0}


@dataclass(frozen=True, eq=False)
class Table:
    """The columns that a model reads. `header` has all the data's column names, which `.` stands for.

    `whole` is the table that these rows were taken from, as a fold's are from the table being validated.
    `observed` is the same rows before their gaps were imputed, if terms are to learn from observed values alone.
    With `is_forecast`, some lags of the response hold forecasts.
    """

    has_lags: ClassVar[bool] = False

    columns: Mapping[str, Value]
    n: int
    header: tuple[str, ...]
    whole: "Table | None" = None
    observed: "Table | None" = None
    is_forecast: bool = False

    def take(self, rows: Ints) -> Self:
        columns = {name: value.take(rows) for name, value in self.columns.items()}
        return replace(self, columns=columns, n=len(rows), whole=self.whole or self, observed=None)

    def keep(self, rows: Ints) -> Self:
        """As `take`, where the other rows are dropped for good."""
        return replace(self.take(rows), whole=None)


def to_value(series: pd.Series, name: str) -> Value:
    """Convert a column. Blank text is missing."""
    if isinstance(series.dtype, pd.ArrowDtype) and str(series.dtype).startswith(("dictionary", "string_view")):
        series = series.array.__arrow_array__().to_pandas()
    if isinstance(series.dtype, pd.CategoricalDtype):
        return _categorical(series, name)
    if series.dtype == object:
        series = series.where(series.notna(), None)
    kind = series.dtype.kind
    inferred = {"f": "floating", "i": "integer", "u": "integer", "b": "boolean"}.get(kind) or infer_dtype(series)
    if inferred in _NUMERIC or inferred == "boolean":
        plain = kind == "f" and isinstance(series.dtype, np.dtype)
        values = series.to_numpy(float, copy=True) if plain else series.to_numpy(float, copy=True, na_value=np.nan)
        if kind == "f" and getattr(series.dtype, "itemsize", 8) == 4:
            values = _from_float32(values)
        if inferred == "boolean":
            return Numbers(values, "logical")
        if inferred == "integer":
            return Numbers(values, "integer").with_exact(_long_integers(series, values))
        return Numbers(values)
    if kind == "m" or inferred in ("timedelta", "timedelta64"):
        return Numbers(_days(pd.to_timedelta(series)))
    if kind == "M" or inferred in ("date", "datetime", "datetime64", "period"):
        stamps = series.astype("period[D]").dt.to_timestamp() if inferred == "period" else series
        return Numbers(_days_since_1970(stamps), "date")
    return _text(series, name, inferred)


def _long_integers(series: pd.Series, values: Floats) -> Any:
    """The integers as they are, if a float would round any."""
    largest = max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
    return series.to_numpy(object, copy=True, na_value=0) if largest >= LONGEST_EXACT else None


def _from_float32(values: Floats) -> Floats:
    """The short decimals that float32 values stand for. Widened as it is, 0.2 would be greater than 0.2."""
    with np.errstate(all="ignore"):
        power = 10.0 ** (6 - np.floor(np.log10(np.abs(values))))
        short = np.rint(values * power) / power
        return np.where(short.astype(np.float32) == values, short, values)


def _days(spans: pd.Series) -> Any:
    return spans.astype("timedelta64[us]").to_numpy() / np.timedelta64(1, "D")


def _days_since_1970(stamps: pd.Series) -> Any:
    return _days(pd.to_datetime(stamps, utc=True) - pd.Timestamp(0, unit="s", tz="UTC"))


def _label(item: Any) -> str:
    if isinstance(item, bool | np.bool_):
        return "TRUE" if item else "FALSE"
    return float_label(item) if isinstance(item, float) else str(item)


def _categorical(series: pd.Series, name: str) -> Factor:
    categories = series.cat.categories
    if categories.dtype.kind == "M":
        dates = as_factor(to_value(pd.Series(categories), name))
        labels = [dates.levels[code] for code in dates.codes]
    else:
        labels = [_label(item) for item in categories]
    column = Factor(series.cat.codes.to_numpy(np.int32, copy=True), tuple(labels), "declared", bool(series.cat.ordered))
    column = column.recode(list(dict.fromkeys(label for label in labels if label.strip())))
    # A few levels such as "4", "6" and "8" are meant. Many come from reading a whole file with dtype="category".
    may_be_misread = (
        not column.ordered and infer_dtype(categories) == "string" and len(labels) > _MOST_NUMERIC_CATEGORIES
    )
    return replace(column, suspicion=suspicion(name, column)) if may_be_misread else column


def _text(series: pd.Series, name: str, inferred: str) -> Factor:
    try:
        codes, distinct = pd.factorize(series)
    except (TypeError, NotImplementedError):
        inferred = "nested"
    if inferred in ("nested", "complex"):
        sample = clip(repr(series.dropna().iloc[0]))
        raise RvalidError(f"Column {name!r} holds values such as {sample}. Each cell must be one number, date or text.")
    column = text(codes, [_label(item) for item in distinct.tolist()])
    column = column.recode([level for level in column.levels if level.strip()])
    return replace(column, suspicion=suspicion(name, column))


def conform(new: Value, trained: Value, name: str) -> Value:
    """Give a column of new rows the type, and the order of levels, that it had in training."""
    if isinstance(trained, Factor):
        return _as_levels(new, trained, name)
    if isinstance(new, Factor):
        new = _as_numbers(new, trained, name)
    present = new.values[~new.missing()]
    mismatch = (new.kind == "date") != (trained.kind == "date")
    if len(present) and (mismatch or (trained.kind == "logical" and not np.isin(present, (0, 1)).all())):
        raise RvalidError(
            f"Column {name!r} was {trained.kind} when the model was fitted, but is {new.kind} in the new data."
        )
    whole = trained.kind != "integer" or np.all(np.isfinite(present) & (present == np.floor(present)))
    return replace(new, kind=trained.kind if whole else "numeric").with_exact(new.exact)


def _as_levels(new: Value, trained: Factor, name: str) -> Factor:
    recoded = as_factor(new).recode(trained.levels, keep_others=True)
    if isinstance(new, Numbers) and trained.origin == "text" and len(recoded.levels) > len(trained.levels):
        may_be_numbers = trained.suspicion or any(map(is_plain_number, trained.levels))
        if not may_be_numbers:
            raise RvalidError(f"Column {name!r} was text when the model was fitted, but the new data hold numbers.")
    return replace(trained, codes=recoded.codes, levels=recoded.levels)


def _as_numbers(new: Factor, trained: Numbers, name: str) -> Numbers:
    """Text or a Categorical, by the values that its labels spell."""
    new = new.recode(new.used())
    if trained.kind == "logical" and set(new.levels) <= set(_TRUTH):
        return Numbers(new.by_level([_TRUTH[level] for level in new.levels]), "logical")
    if trained.kind == "date" and new.origin == "declared" and all(map(_DATE_LABEL.fullmatch, new.levels)):
        return Numbers(new.by_level(_days_since_1970(pd.to_datetime(pd.Series(new.levels), format="ISO8601"))), "date")
    if odd := [level for level in new.levels if not is_plain_number(level)]:
        if new.suspicion:
            raise RvalidError(without_escape(new.suspicion))
        raise RvalidError(
            f"Column {name!r} was {trained.kind} when the model was fitted, but the new data hold {odd[0]!r}."
        )
    numbers = Numbers(new.by_level([float(level) for level in new.levels]))
    if (np.abs(numbers.values) >= LONGEST_EXACT).any() and all(level.strip(" -").isdigit() for level in new.levels):
        return numbers.with_exact(new.by_level(np.array([int(level) for level in new.levels], object), 0))
    return numbers
