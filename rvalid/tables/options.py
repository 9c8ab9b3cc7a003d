"""The options of a table, checked against the columns that it has."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rvalid.arguments import choice, whole
from rvalid.errors import RvalidError
from rvalid.text import clip, printable, quoted, suggestion

DIGITS = 3
MOST_DIGITS = 15


@dataclass(frozen=True)
class TableOptions:
    digits: int
    by_error: bool
    """Whether estimates are rounded by their standard errors, no number of digits having been given."""
    column_digits: dict[Hashable, int]
    labels: dict[Hashable, str]
    caption: str
    notes: tuple[str, ...]
    decimal: str


def check_options(
    keys: Sequence[Hashable], *, digits: Any, caption: Any, labels: Any, notes: Any, decimal: Any
) -> TableOptions:
    by_column = isinstance(digits, Mapping)
    column_digits = _by_column("digits", digits if by_column else None, keys)
    return TableOptions(
        digits=DIGITS if by_column or digits is None else whole("digits", digits, 0, MOST_DIGITS),
        by_error=digits is None,
        column_digits={key: whole(f"digits[{key!r}]", n, 0, MOST_DIGITS) for key, n in column_digits.items()},
        labels={key: _text(f"labels[{key!r}]", text) for key, text in _by_column("labels", labels, keys).items()},
        caption="" if caption is None else _text("caption", caption),
        notes=_notes(notes),
        decimal=choice("decimal", decimal, (".", ",")),
    )


def _by_column(name: str, given: Any, keys: Sequence[Hashable]) -> dict[Hashable, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise RvalidError(f"{name} must be a dict such as {{'std_error': 'Std. error'}}, not {clip(repr(given))}.")
    for key in given:
        if key not in keys:
            near = suggestion(str(key), [other for other in keys if isinstance(other, str)])
            remedy = near or f" The columns are {quoted(keys, 20) or 'none'}."
            raise RvalidError(f"{name} names {clip(repr(key))}, which is not a column.{remedy}")
    return dict(given)


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise RvalidError(f"{name} must be text, in quotes, not {clip(repr(value))}.")
    return printable(value)


def _notes(notes: Any) -> tuple[str, ...]:
    if notes is None:
        return ()
    listed = notes if isinstance(notes, list | tuple) else [notes]
    texts = [_text("Each of the notes", note) for note in listed]
    return tuple(text for text in texts if text)
