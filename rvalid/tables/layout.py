"""A table with every choice of content made, ready for any format to write."""

import re
from collections import Counter
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import NamedTuple

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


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

    @property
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

    def typeset(self) -> list[Aligned]:
        """The cells with a printer's minus signs and powers of ten, for proportional type."""
        texts = [_typeset(cell.text) if cell.is_number else cell.text for cell in self.cells]
        if not self.numeric:
            return [Aligned(text) for text in texts]
        # Tails made up to the same characters are equally wide in any font whose digits are.
        tails = [re.sub("[⁰¹²³⁴-⁹]", "⁰", re.sub("[0-9]", "0", _tail(text))) for text in texts]
        counts = {tail: Counter(tail) for tail in dict.fromkeys(tails)}
        full: Counter[str] = Counter()
        for count in counts.values():
            full |= count
        padding = {tail: "".join((full - count).elements()) for tail, count in counts.items()}
        return [Aligned(text, padding[tail] if text else "") for text, tail in zip(texts, tails, strict=True)]


@dataclass(frozen=True)
class Layout:
    columns: tuple[Column, ...]
    caption: str = ""
    notes: tuple[str, ...] = ()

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
    return re.sub(r"^[-−<]?(\d+|Inf|∞)", "", number)


def _typeset(number: str) -> str:
    powers = re.sub(r"e([-+]\d+)", lambda found: " × 10" + str(int(found[1])).translate(_SUPERSCRIPTS), number)
    return powers.replace("-", "−").replace("Inf", "∞")
