"""What a saved table often carries besides its data: a column of row numbers, and a row of totals."""

import itertools
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.syntax import Name, deparse
from rvalid.formula.terms import Terms
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Numbers, Value
from rvalid.text import clip

_UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|\.\.\.\d+|")
_NAMES_OF_AN_INDEX = re.compile(r"index|level_0|__index_level_0__|row[ ._]?(names?|id|number|num|nr|no)", re.IGNORECASE)
_NAMES_OF_A_COUNTER = re.compile(r"X|(?i:id|row|obs|case|no\.?|nr\.?|#)")
_TOTAL = re.compile(r"\s*((grand |sub-?)?totals?|sum|all|overall)\b.{0,20}", re.IGNORECASE)
_FEWEST_ROWS = 10
"""With no more rows than this, a pattern in the numbers alone may be chance."""
_FEWEST_SUMMANDS = 6
_TIMES_LARGEST = 3
"""A total stands this far above its summands, which the last of a doubling series does not."""
_ROUNDING = 1e-4
"""A total may have been taken before the values were rounded."""
_COLUMNS_SEARCHED = 2
_ROWS_GLANCED_AT = 1000


def check_row_numbers(terms: Terms, table: Table) -> None:
    """Files are often sorted by the response, so that row numbers predict it. A column that is named is meant."""
    for name in terms.from_dot:
        if _is_row_numbers(name, table.columns[name]):
            written = deparse(Name(name))
            raise RvalidError(
                f"Column {clip(name)!r} looks like row numbers, and '.' puts it in the model. Read the file with "
                f"index_col=0, or leave it out with '. - {written}'. If it is a predictor, write '. + {written}'."
            )


def _is_row_numbers(name: str, value: Value) -> bool:
    if _UNNAMED.fullmatch(name):
        return True
    is_index = _NAMES_OF_AN_INDEX.fullmatch(name)
    if not (is_index or _NAMES_OF_A_COUNTER.fullmatch(name)) or not isinstance(value, Numbers):
        return False
    numbers = np.sort(value.values)
    steps = np.diff(numbers)
    if len(numbers) <= _FEWEST_ROWS or not np.all((numbers == np.floor(numbers)) & (numbers >= 0)):
        return False
    # An index has gaps once rows are filtered out. Under a vaguer name, only 1, 2, 3 ... will do.
    return bool(np.all(steps > 0) if is_index else numbers[0] <= 1 and np.all(steps == 1))


def check_totals(table: Table, frame: pd.DataFrame, used: Ints) -> None:
    """Refuse a row in use that is the sum of the others. The table has all the rows of the frame."""
    columns = {
        name: value.values
        for name, value in table.columns.items()
        if isinstance(value, Numbers) and value.values.ndim == 1 and value.kind in ("numeric", "integer")
    }
    # Sorting or shuffling moves a total, but leaves it the largest.
    largest = (_largest(values) for values in itertools.islice(columns.values(), _COLUMNS_SEARCHED))
    first_sizes = np.abs([values[:_ROWS_GLANCED_AT] for values in columns.values()])
    for row in dict.fromkeys([int(used[-1]), *largest]) if columns else ():
        label = next((cell for cell in _texts(frame, row) if _TOTAL.fullmatch(cell)), None)
        suspects = columns if label else itertools.compress(columns, _stands_out(columns.values(), first_sizes, row))
        sums = [name for name in suspects if _is_total(columns[name], row, label is not None)]
        if sums and (label or row == used[-1] or len(sums) > 1) and row in used:
            called = f", {clip(label)!r}," if label else ""
            raise RvalidError(
                f"Row {row + 1:,} of {table.n:,}{called} looks like a row of totals: its {clip(sums[0])!r}, "
                f"{columns[sums[0]][row]:g}, is the sum of the other rows. Drop it with "
                f"data.drop(data.index[{row}])."
            )


def _largest(values: Floats) -> int:
    return int(np.argmax(values == np.fmax.reduce(values)))


def _texts(frame: pd.DataFrame, row: int) -> list[str]:
    """The text in a row, its label in the index included."""
    positions = [j for j, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiub"]
    return [cell for cell in (frame.index[row], *(frame.iat[row, j] for j in positions)) if isinstance(cell, str)]


def _is_total(values: Floats, row: int, is_labelled: bool) -> bool:
    total = values[row]
    if not np.isfinite(total) or total == 0:
        return False
    if not is_labelled and len(values) <= _FEWEST_ROWS:
        return False
    with np.errstate(all="ignore"):
        if not abs(2 * total - np.nansum(values)) <= _ROUNDING * abs(total):
            return False
    sizes = np.nan_to_num(np.abs(np.delete(values, row)))
    if is_labelled:
        return bool(np.count_nonzero(sizes) > 1)
    return bool(np.count_nonzero(sizes) >= _FEWEST_SUMMANDS and abs(total) > _TIMES_LARGEST * sizes.max())


def _stands_out(columns: Iterable[Floats], first_sizes: Floats, row: int) -> list[bool]:
    """A look at the first rows settles nearly every column, without a pass over it."""
    sizes = np.abs([values[row] for values in columns])
    rivals = np.count_nonzero(_TIMES_LARGEST * first_sizes >= sizes[:, None], axis=1)
    return list(rivals <= (row < _ROWS_GLANCED_AT))
