"""Whatever was passed as a table, taken apart into named lists of values."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rvalid.errors import RvalidError
from rvalid.tables.cells import scalars
from rvalid.tables.headings import COLUMNS, STATISTICS, heading
from rvalid.tables.remarks import Remarks
from rvalid.text import counted

MAX_ROWS = 5_000
MAX_COLUMNS = 60  # Word stops at 63.

SETTING = "setting"
"""The role of an argument that was tuned."""

# A result says in its `attrs` that it is one. These serve for a table that has lost them, as in a CSV file.
_EVERYDAY_WORDS = {
    "low",
    "high",
    "share",
    "yardstick",
    "fit",
    "theta",
    "importance",
    "difference",
    "statistic",
    "sigma",
    "threshold",
}
_RESULT_COLUMNS = (STATISTICS.keys() - _EVERYDAY_WORDS) | {"n_test", "predicted"}
_ONLY_IN_RESULTS = {"low", "high", "share", "yardstick"}


@dataclass(frozen=True)
class Field:
    """A column or index level. `key` is its name in `labels` and `digits`; `role` is that name if it is rvalid's."""

    key: Hashable
    titles: tuple[str, ...]
    values: list[Any]
    role: str = ""


def as_frame(table: Any) -> pd.DataFrame:
    """A frame small enough to be a table."""
    frame = _convert(table)
    rows = len(frame)
    columns = frame.shape[1] + len(_index_levels(frame))
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise RvalidError(
            f"A table holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS} columns, and this frame has "
            f"{counted(rows, 'row')} and {counted(columns, 'column')}. Summarise it, show a part such as "
            "frame.iloc[:20, :8], or export it with frame.to_csv()."
        )
    return frame


def _convert(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.Series):
        frame = table.to_frame("Value" if table.name is None else table.name)
        labelled = table.index.names == [None] and not table.index.equals(pd.RangeIndex(len(table)))
        return frame.rename_axis("") if labelled else frame
    if isinstance(table, Mapping):
        try:
            return pd.DataFrame(dict(table))
        except ValueError as error:
            raise RvalidError(f"The dict is not a table ({error}). Give each key a list of the same length.") from error
    for method in ("to_frame", "to_pandas"):
        if not isinstance(table, pd.DataFrame | type) and hasattr(table, method):
            table = getattr(table, method)()
    if not isinstance(table, pd.DataFrame):
        raise RvalidError(
            f"frame must be a DataFrame or a Series, not {type(table).__name__}. "
            "For a fitted model, pass tidy(fit) or glance(fit); for other values, pandas.DataFrame(values)."
        )
    return table


def _index_levels(frame: pd.DataFrame) -> list[pd.Index]:
    """The levels that say something. Unnamed whole numbers are row positions, perhaps filtered or sorted."""
    levels = (frame.index.get_level_values(level) for level in range(frame.index.nlevels))
    return [level for level in levels if level.name is not None or level.inferred_type not in ("integer", "empty")]


def read_fields(frame: pd.DataFrame, remarks: Remarks) -> list[Field]:
    """The index levels, then the columns."""
    fields = [Field(level.name, _titles([level.name]), scalars(level.to_series())) for level in _index_levels(frame)]
    nested = frame.columns.nlevels > 1
    axis_name = None if nested else frame.columns.name
    for key, column in frame.items():
        levels = key if nested else (axis_name, key)
        fields.append(Field(key, _titles(levels), scalars(column)))

    if not (remarks.is_result or any(title in _RESULT_COLUMNS for field in fields for title in field.titles)):
        return fields
    namesakes = set() if remarks.is_result else _ONLY_IN_RESULTS
    return [field if field.key in namesakes else _with_role(field, remarks.settings, axis_name) for field in fields]


def _titles(levels: Iterable[Hashable]) -> tuple[str, ...]:
    """Heading levels as text. reset_index() pads them with empty ones, which would push a name off the bottom row."""
    return tuple(str(level) for level in levels if level is not None and str(level)) or ("",)


def _with_role(field: Field, settings: Sequence[str], axis_name: Hashable) -> Field:
    if field.key in settings:
        return replace(field, role=SETTING)
    own_titles = field.titles if axis_name is None else field.titles[-1:]
    role = next((title for title in reversed(own_titles) if title in COLUMNS), "")
    if role.startswith("p_value_"):  # One of a Cox model's three tests.
        role = "p_value"
    return replace(field, titles=tuple(map(heading, field.titles)), role=role)


def find(fields: list[Field], role: str) -> Field | None:
    """The column with this role, if there is just one."""
    found = [field for field in fields if field.role == role]
    return found[0] if len(found) == 1 else None
