"""What a result says about itself in its `attrs`, for a table to pass on to the reader."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

SOURCE = "rvalid"
"""What `attrs["source"]` holds in the tables that rvalid returns."""

_IN_SAMPLE = "In-sample: from the rows that the model was fitted to, so it may do worse on new data."


@dataclass(frozen=True)
class Remarks:
    is_result: bool = False  # Whether rvalid made the table, so that its columns have rvalid's meanings.
    settings: tuple[str, ...] = ()  # The columns that hold arguments being tuned.
    level: float | None = None  # The confidence level of any intervals.
    estimate: str | None = None  # What the estimates are, such as "Odds ratio".
    notes: tuple[str, ...] = ()
    significant: int = 0  # The significant digits that an estimate keeps, however small it is.


def read_remarks(attrs: Mapping[Hashable, object]) -> Remarks:
    """Anyone can write to `attrs`, so a value of an unexpected type is passed over."""
    level, estimate, given, significant = map(attrs.get, ("level", "estimate", "notes", "significant"))
    notes = [_IN_SAMPLE] if attrs.get("in_sample") is True else []
    if isinstance(given, tuple | list):
        notes += [note for note in given if isinstance(note, str) and note]
    settings = attrs.get("settings")
    return Remarks(
        is_result=attrs.get("source") == SOURCE,
        settings=tuple(settings) if isinstance(settings, tuple | list) else (),
        level=level if isinstance(level, float) and 0 < level < 1 else None,
        estimate=estimate if isinstance(estimate, str) else None,
        notes=tuple(notes),
        significant=significant if isinstance(significant, int) else 0,
    )
