"""The JSON of a model's file: its bytes, its checksum, and its entries, each checked as it is read."""

import hashlib
import json
import math
from collections.abc import Callable, Collection
from typing import Any, NoReturn, TypeVar

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.text import clip, quoted

T = TypeVar("T")


def to_bytes(document: dict[str, Any]) -> bytes:
    # A lone surrogate, which a misread file can leave in a label, becomes its JSON escape.
    return (_laid_out(document, "") + "\n").encode("utf-8", "backslashreplace")


def _laid_out(item: Any, indent: str) -> str:
    """An entry to a line, but a list of plain values on one."""
    deeper = indent + "  "
    if isinstance(item, dict) and item:
        lines = [f"{deeper}{_laid_out(key, '')}: {_laid_out(value, deeper)}" for key, value in item.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(item, list) and any(isinstance(each, dict | list) for each in item):
        return "[\n" + ",\n".join(deeper + _laid_out(each, deeper) for each in item) + f"\n{indent}]"
    return json.dumps(item, ensure_ascii=False, allow_nan=False)


def checksum(document: dict[str, Any]) -> str:
    """Of every entry but itself. Spacing, the order of keys and the spelling of numbers do not change it."""
    content = json.loads(
        json.dumps({key: value for key, value in document.items() if key != "checksum"}), parse_int=float
    )
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def listed(values: Any) -> Any:
    """Numbers as lists, with null for one that is not finite."""
    array = np.asarray(values, float) + 0.0
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()


class Entry:
    """A value in a file, and where it is."""

    def __init__(self, value: Any, place: str = "") -> None:
        self.value = value
        self.place = place

    def refuse(self, wanted: str) -> NoReturn:
        if isinstance(self.value, dict | list):
            found = "an object" if isinstance(self.value, dict) else f"this list of {len(self.value):,}"
        else:
            found = clip(json.dumps(self.value))
        raise RvalidError(f"{clip(self.place, 120)} must be {wanted}, not {found}.")

    def _of_type(self, kind: type[T], wanted: str) -> T:
        if type(self.value) is not kind:
            self.refuse(wanted)
        return self.value

    def __getitem__(self, key: str) -> "Entry":
        place = f"{self.place}.{key}".removeprefix(".")
        if key not in self._of_type(dict, "an object"):
            raise RvalidError(f"It lacks {clip(place, 120)}.")
        return Entry(self.value[key], place)

    def named(self) -> list[tuple["Entry", "Entry"]]:
        """An object's keys and values."""
        return [(Entry(key, f"A key of {self.place}"), self[key]) for key in self._of_type(dict, "an object")]

    def each(self, size: int | None = None, least: int = 0) -> list["Entry"]:
        """A list's items."""
        items = self._of_type(list, "a list")
        if len(items) < least or size not in (None, len(items)):
            self.refuse(f"a list of {least} or more" if size is None else f"a list of {size}")
        return [Entry(item, f"{self.place}[{i}]") for i, item in enumerate(items)]

    def or_null(self, read: Callable[["Entry"], T]) -> T | None:
        return None if self.value is None else read(self)

    def text(self) -> str:
        return self._of_type(str, "text")

    def texts(self, size: int | None = None, least: int = 0) -> tuple[str, ...]:
        """A list of different ones."""
        found = tuple(item.text() for item in self.each(size, least))
        if len(set(found)) < len(found):
            self.refuse("a list without repeats")
        return found

    def one_of(self, names: Collection[str]) -> str:
        if self.text() not in names:
            self.refuse(quoted(names, len(names), last="or"))
        return self.text()

    def flag(self) -> bool:
        return self._of_type(bool, "true or false")

    def number(self, low: float = -1e308, high: float = 1e308) -> float:
        if type(self.value) not in (int, float) or not low <= self.value <= high:
            bounds = (f" from {low:g}" if low > -1e308 else "") + (f" up to {high:g}" if high < 1e308 else "")
            self.refuse(f"a finite number{bounds}")
        return float(self.value)

    def count(self, low: int, high: int) -> int:
        if not self.number(low, high).is_integer():
            self.refuse("a whole number")
        return int(self.value)

    def numbers(self, size: int | None = None, low: float = -1e308, high: float = 1e308) -> Floats:
        return np.array([item.number(low, high) for item in self.each(size, least=1 if size is None else 0)], float)

    def rising(self, size: int | None = None, low: float = -1e308) -> Floats:
        """Numbers that never fall."""
        values = self.numbers(size, low)
        if (values[1:] < values[:-1]).any():
            self.refuse("in rising order")
        return values

    def matrix(self, rows: int, columns: int) -> Floats:
        return np.array([row.numbers(columns) for row in self.each(rows)]).reshape(rows, columns)

    def limits(self) -> tuple[float, float]:
        """The lowest and the highest value, either of which is null if there is none."""
        ends = zip(self.each(2), (-math.inf, math.inf), strict=True)
        low, high = (end if item.value is None else item.number() for item, end in ends)
        if low > high:
            self.refuse("in rising order")
        return low, high

    def label(self) -> str | float | bool:
        """A class or a level: text, a number, true or false."""
        if type(self.value) not in (str, bool):
            self.number()
        value: str | float | bool = self.value
        return value
