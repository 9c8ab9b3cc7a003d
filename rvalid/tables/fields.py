"""Whatever was passed as a table, taken apart into named lists of values."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rvalid.errors import RvalidError
from rvalid.tables.cells import scalars
from rvalid.tables.headings import COLUMNS, STATISTICS
from rvalid.text import counted

MAX_ROWS = 5_000
MAX_COLUMNS = 60  # Word stops at 63.

_EVERYDAY = {"difference", "statistic", "sigma", "threshold", "adjusted", "corrected", "apparent", "optimism"}
_TELLING = (STATISTICS.keys() - _EVERYDAY) | {"n_train", "n_test"}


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
    rows, columns = len(frame), frame.shape[1] + len(_index_levels(frame))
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


def read_fields(frame: pd.DataFrame) -> list[Field]:
    """The index levels, then the columns."""
    nested = frame.columns.nlevels > 1
    axis = () if nested or frame.columns.name is None else (frame.columns.name,)
    named = [(level.name, (level.name,), level.to_series()) for level in _index_levels(frame)]
    named += [(key, key if nested else (*axis, key), column) for key, column in frame.items()]
    ours = _our_names([_titles(path) for _, path, _ in named])
    fields = []
    for key, path, column in named:
        titles = _titles(path)
        role = next((title for title in reversed(titles[len(axis) :] or titles) if title in ours), "")
        readable = tuple(COLUMNS[title] if title in ours else title for title in titles)
        fields.append(Field(key, readable, scalars(column), role))
    return fields


def _titles(path: tuple[Hashable, ...]) -> tuple[str, ...]:
    """Heading levels as text. reset_index() pads them with empty ones, which would push a name off the bottom row."""
    return tuple(str(level) for level in path if level is not None and str(level)) or ("",)


def _our_names(paths: list[tuple[str, ...]]) -> set[str]:
    """The names that have rvalid's meaning here. In a user's data, 'model' may be a car and 'rep' a salesman."""
    names = [title for path in paths for title in path]
    ours = COLUMNS.keys() & names
    if not (ours & _TELLING or ours >= {"actual", "predicted"} or ("metric" in ours and ours & _EVERYDAY)):
        return set()
    if {"candidate", "metric"} <= ours:
        ours -= set(names[names.index("candidate") + 1 : names.index("metric")])  # The arguments being tuned.
    return ours


def find(fields: list[Field], role: str) -> Field | None:
    """The column with this role, if there is just one."""
    found = [field for field in fields if field.role == role]
    return found[0] if len(found) == 1 else None
