"""The largest model matrix that rvalid will build."""

from rvalid.errors import RvalidError

MAX_COLUMNS = 5_000
MAX_CELLS = 500_000_000


def check_size(rows: int, columns: int, cause: str = "") -> None:
    """Refuse a matrix past the limits, before it is allocated."""
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        width = f"{columns:,}" if columns < 10**15 else "too many"
        raise RvalidError(
            f"The model matrix would have {rows:,} rows and {width} columns; the limits are {MAX_COLUMNS:,} "
            f"columns and {MAX_CELLS:,} cells.{cause}"
        )
