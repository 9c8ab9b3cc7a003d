"""The caller's data as a pandas frame, and its columns by name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rvalid.errors import RvalidError
from rvalid.text import clip, quoted, suggestion


class OtherFrame(Protocol):
    """A table of another library, such as polars or Arrow."""

    def to_pandas(self) -> Any: ...


Data = pd.DataFrame | Mapping[str, Any] | OtherFrame
"""What may be passed as a table."""
PerRow = str | ArrayLike
"""A column's name, or a value for each row."""

_MOST_CELLS_COPIED = 2_000_000
_CHECKSUMS = "_rvalid_checksums"
_CHECKSUM_STRIDE = 1009
_COPIES_ON_WRITE = not pd.__version__.startswith("2.")


def as_frame(data: Any, name: str = "data") -> pd.DataFrame:
    """A frame with text column names. One row may come bare."""
    if isinstance(data, str | PathLike):
        raise RvalidError(f"{name} is the text {clip(str(data))!r}, not a table. Read a file with pandas.read_csv.")
    if hasattr(data, "to_dict") and hasattr(data, "get_columns"):
        data = {column.name: _from_polars(column) for column in data.get_columns()}
    elif hasattr(data, "to_pandas"):
        data = data.to_pandas()
    if not isinstance(data, pd.DataFrame | pd.Series | Mapping | list | np.ndarray):
        raise RvalidError(f"{name} must be a DataFrame or a dict of columns, not {type(data).__name__}.")
    if isinstance(data, pd.DataFrame):
        unchanged(data)
    elif isinstance(data, pd.Series) and data.index.inferred_type == "string":
        data = data.to_frame().T.infer_objects()
    elif isinstance(data, Mapping) and all(map(pd.api.types.is_scalar, data.values())):
        data = [data]
    try:
        frame = pd.DataFrame(data)
    except (ValueError, TypeError) as error:
        raise RvalidError(f"{name} cannot be made into a table: {error}.") from error
    if frame.columns.nlevels > 1:
        raise RvalidError(f"{name} has {frame.columns.nlevels} rows of column names. Give each column a single name.")
    if len(frame) == 0:
        raise RvalidError(f"{name} has no rows.")
    return frame.rename(columns=str)


def own_frame(data: Any, name: str = "data") -> pd.DataFrame:
    """As `as_frame`, for a fit or a result to keep: nothing that the caller does later can change it unnoticed.

    A large frame may be far wider than the model, which copies the columns that it reads. So its numeric columns
    stay shared. pandas' copy-on-write guards those against all but writes to an array underneath, and a checksum
    against those.
    """
    frame = as_frame(data, name)
    is_shared = frame.size > _MOST_CELLS_COPIED and _COPIES_ON_WRITE and frame.columns.is_unique
    frame = frame.copy(deep=not is_shared)
    frame.index = frame.index.copy(deep=True)
    if is_shared:
        checksums = {}
        for label, series in frame.items():
            if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiubmM" and series.dtype.itemsize <= 8:
                checksums[label] = _checksum(series)
            else:
                frame[label] = series.copy()
        # Unlike `attrs`, an attribute is not handed on to frames that are derived from this one.
        object.__setattr__(frame, _CHECKSUMS, checksums)
    return frame


def _checksum(series: pd.Series) -> tuple[int, int]:
    """The sum of the values' bits notices an edit, and that of some of them a change of order."""
    bits = series.to_numpy().view(f"u{series.dtype.itemsize}")
    return int(bits.sum(dtype=np.uint64)), int(bits[::_CHECKSUM_STRIDE].sum(dtype=np.uint64))


def unchanged(frame: pd.DataFrame, names: Iterable[str] | None = None) -> pd.DataFrame:
    """A frame from `own_frame`, provided that these columns, or all, still hold what they did."""
    checksums = vars(frame).get(_CHECKSUMS, {})
    for name in checksums if names is None else names:
        if name in checksums and _checksum(frame[name]) != checksums[name]:
            raise RvalidError(
                f"Column {clip(name)!r} has changed since this fit or result was made, through an array that the "
                "data share. Make it again, and pass data.copy() if you will go on editing the array."
            )
    return frame


def _from_polars(column: Any) -> Any:
    """Going through numpy spares polars users from installing pyarrow. An Enum keeps its order of levels."""
    if type(column.dtype).__name__ == "Enum":
        return pd.Categorical(column.to_numpy(), column.dtype.categories.to_list())
    return column.to_numpy()


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    """The one column of that name."""
    if name not in frame.columns:
        raise unknown_column(frame, name)
    found = unchanged(frame, [name])[name]
    if isinstance(found, pd.DataFrame):
        raise RvalidError(f"The data have {found.shape[1]} columns named {name!r}. Drop or rename all but one.")
    return found


def unknown_column(frame: pd.DataFrame, name: str) -> RvalidError:
    """The error for a name that is not a column, with the likeliest cause."""
    return RvalidError(f"There is no column {clip(name)!r} in the data.{_diagnosis(frame, name)}")


def _diagnosis(frame: pd.DataFrame, name: str) -> str:
    names: list[str] = list(frame.columns)
    for other in names:
        if other.strip().strip("\ufeff\"'").strip() == name:
            return (
                f" There is {other!r}, with stray characters around it. Clean the names with data.columns = "
                "data.columns.str.strip(), or read the file with skipinitialspace=True."
            )
    for other in names:
        for mark, sep in ((";", "';'"), ("\t", "'\\t'"), (",", "','"), ("|", "'|'"), (" ", "r'\\s+'")):
            pieces = [piece.strip(" \"'") for piece in other.split(mark)]
            if len(pieces) > 1 and name in pieces and (len(names) == 1 or mark != " "):
                return f" A whole line seems to sit in one column, {clip(other)!r}. Read the file with sep={sep}."
    if name in frame.index.names:
        return " It is in the index: use data.reset_index()."
    for position, cells in enumerate(frame.head(20).itertuples(name=None), 1):
        words = [word.strip(" \"'") for cell in cells for word in re.split("[;,\t]", clip(str(cell), 2000).strip("()"))]
        if name in words:
            return (
                f" That name stands in row {position}, so a title, {clip(''.join(names[:1]))!r}, seems to have been "
                "taken for the header. Read the file with skiprows= set to the number of lines above the names."
            )
    dotted = [other for other in names if re.sub(r"[^\w.]", ".", other) in (name, name.removeprefix("X"))]
    if dotted:
        return f" pandas keeps names as they are in the file: write `{dotted[0]}`, in backticks."
    return suggestion(name, names) or f" The columns are {quoted(names, 12)}."


def check_columns_in_place(frame: pd.DataFrame) -> None:
    """If each line ends in a separator and the header does not, pandas moves every value one column to the left."""
    plain = frame.index.names != [None] or frame.index.equals(pd.RangeIndex(len(frame)))
    if plain or frame.shape[1] < 2 or frame.columns[-1].startswith("Unnamed: ") or frame.iloc[:, -1].notna().any():
        return
    raise RvalidError(
        f"The last column, {clip(frame.columns[-1])!r}, is empty and the index starts at {frame.index[0]}. If the "
        "file's lines end in a separator, every value sits one column too far left: read it with index_col=False. "
        "Otherwise drop the empty column."
    )


def per_row(frame: pd.DataFrame, values: Any, argument: str) -> pd.Series:
    """An argument given as a column name, or as one value for each row."""
    if isinstance(values, str):
        return column(frame, values)
    series = as_vector(values, argument)
    if len(series) != len(frame):
        raise RvalidError(
            f"{argument} has {len(series):,} values, but the data have {len(frame):,} rows. "
            "Give one column name, or one value for each row."
        )
    if isinstance(values, pd.Series):
        check_same_order(frame.index, series.index, f"The data and {argument}")
    return series


def as_vector(values: Any, argument: str) -> pd.Series:
    """Any one-dimensional collection, as a Series."""
    if hasattr(values, "to_numpy") and not hasattr(values, "isna"):
        values = _from_polars(values) if hasattr(values, "dtype") else values.to_numpy()
    if getattr(values, "ndim", 1) == 2 and values.shape[1] == 1:
        values = values.iloc[:, 0] if isinstance(values, pd.DataFrame) else values[:, 0]
    if isinstance(values, str) or not (getattr(values, "ndim", 0) == 1 or isinstance(values, Sequence)):
        found = f"an array of shape {np.shape(values)}" if getattr(values, "ndim", 0) else clip(repr(values))
        raise RvalidError(f"{argument} must hold one value for each row, but it is {found}.")
    return pd.Series(values, copy=True)


def check_same_order(first: pd.Index, second: pd.Index, subject: str) -> None:
    """Vectors are paired by position. Refuse where pairing by index label would give another answer."""
    if not first.equals(second) and first.nlevels == second.nlevels and first.isin(second).all():
        raise RvalidError(
            f"{subject} have the same index labels in a different order, so it is unclear which values belong "
            "together. Use .reindex() to pair them by label, or .to_numpy() to pair them by position."
        )


def row_labels(frame: pd.DataFrame) -> pd.Index:
    """What names a row in results: its index label, or its position where labels repeat."""
    return frame.index.to_flat_index() if frame.index.is_unique else pd.RangeIndex(len(frame))
