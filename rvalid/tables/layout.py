"""A table with every choice of content made, ready for any format to write."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DIGITS_TO_ZEROS = str.maketrans("123456789¹²³⁴⁵⁶⁷⁸⁹", "000000000⁰⁰⁰⁰⁰⁰⁰⁰⁰")
_WHOLE_PART = re.compile(r"^[-−<]?(\d+|Inf|∞|NaN)")
_EXPONENT = re.compile(r"e([-+]\d+)")


class Cell(NamedTuple):
    """What is shown, and the number or date behind it. Text has no value."""

    text: str
    value: float | date | None = None

    @property
    def is_number(self) -> bool:
        return isinstance(self.value, int | float)


class Aligned(NamedTuple):
    """Text, and the characters' worth of space after it that lines up the decimal marks of a right-aligned column."""

    text: str
    padding: str = ""


class Span(NamedTuple):
    """A heading over `width` columns."""

    text: str
    start: int
    width: int


@dataclass(frozen=True)
class Column:
    heading: str
    cells: tuple[Cell, ...]
    numeric: bool = False
    spanners: tuple[str, ...] = ()  # The headings above this one, outermost first.
    parts: tuple["Column", ...] = ()  # An estimate and its bounds, for a format that keeps one number to a cell.

    @property
    def full_heading(self) -> str:
        """The heading with its spanners, for a format that has one row of headings."""
        return ": ".join(filter(None, [*self.spanners, self.heading]))

    @cached_property
    def heading_alignment(self) -> str:
        """Over the right edge of numbers that share one, and over the middle of those that do not."""
        if not self.numeric:
            return "left"
        ragged = len({len(_tail(cell.text)) for cell in self.cells if cell.text}) > 1
        return "center" if ragged or self.parts else "right"

    def plain(self) -> list[Aligned]:
        """The cells with numbers in ASCII, for fixed-width type."""
        texts = [cell.text for cell in self.cells]
        if not self.numeric:
            return [Aligned(text) for text in texts]
        lengths = [len(_tail(text)) for text in texts]
        longest = max(lengths, default=0)
        return [Aligned(text, " " * (longest - length)) for text, length in zip(texts, lengths, strict=True)]

    @cached_property
    def typeset(self) -> list[Aligned]:
        """The cells with a printer's minus signs and powers of ten, for proportional type."""
        texts = [_typeset(cell.text) if cell.is_number else cell.text for cell in self.cells]
        if not self.numeric:
            return [Aligned(text) for text in texts]
        tails = [_tail(text).translate(_DIGITS_TO_ZEROS) for text in texts]
        padding = _paddings(tails)
        return [Aligned(text, padding[tail] if text else "") for text, tail in zip(texts, tails, strict=True)]

    @cached_property
    def shapes(self) -> set[Aligned]:
        """The distinct typeset cells once every digit is a zero: all that there is to measure in a long column."""
        return {Aligned(text.translate(_DIGITS_TO_ZEROS), padding) for text, padding in self.typeset}


@dataclass(frozen=True)
class Layout:
    """The first `stub` columns name the rows. A page has room for `most_across` others, if that is not 0."""

    columns: tuple[Column, ...]
    caption: str = ""
    notes: tuple[str, ...] = ()
    stub: int = 0
    most_across: int = 0

    def panels(self) -> list["Layout"]:
        """The table in parts of about equal width, one below another, each with the names of the rows."""
        stub, others = self.columns[: self.stub], self.columns[self.stub :]
        if not 0 < self.most_across < len(others):
            return [self]
        width = math.ceil(len(others) / math.ceil(len(others) / self.most_across))
        panels = [Layout((*stub, *others[start : start + width])) for start in range(0, len(others), width)]
        return [replace(panels[0], caption=self.caption), *panels[1:-1], replace(panels[-1], notes=self.notes)]

    def spanner_rows(self) -> list[list[Span]]:
        """The rows above the headings. Neighbours share a span when they agree at its level and at all above."""
        depth = max((len(column.spanners) for column in self.columns), default=0)
        paths = [("",) * (depth - len(column.spanners)) + column.spanners for column in self.columns]
        return [_spans([path[: level + 1] for path in paths]) for level in range(depth)]


def _spans(paths: list[tuple[str, ...]]) -> list[Span]:
    runs = [(path, list(places)) for path, places in groupby(range(len(paths)), key=paths.__getitem__)]
    return [Span(path[-1], places[0], len(places)) for path, places in runs]


def _tail(number: str) -> str:
    """What follows the units digit."""
    return _WHOLE_PART.sub("", number)


def _paddings(tails: list[str]) -> dict[str, str]:
    """What each tail lacks of the others' characters. With those, all are equally wide in any font whose digits are."""
    counts = {tail: Counter(tail) for tail in dict.fromkeys(tails)}
    most: Counter[str] = Counter()
    for count in counts.values():
        most |= count
    return {tail: "".join((most - count).elements()) for tail, count in counts.items()}


def _typeset(number: str) -> str:
    powers = _EXPONENT.sub(lambda found: " × 10" + str(int(found[1])).translate(_SUPERSCRIPTS), number)
    return powers.replace("-", "−").replace("Inf", "∞")
