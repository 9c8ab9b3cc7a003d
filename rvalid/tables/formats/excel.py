"""Tables as spreadsheets. Numbers keep their full value under a number format, and text is never a formula."""

import math
import re
from dataclasses import replace
from datetime import date, datetime
from io import BytesIO
from typing import Any

from rvalid.errors import RvalidError
from rvalid.tables.layout import Cell, Column, Layout
from rvalid.tables.widths import ems
from rvalid.text import clip

_MOST_CHARACTERS = 32_767
_MOST_WIDTH = 60
_MOST_HEIGHT = 409
_LINE_POINTS = 15
_MOST_EXACT = 10**15  # Excel keeps 15 digits, so a longer identifier must be text.
_FIRST_DATE = (1900, 3)  # Excel has no earlier dates but for two months that it gets wrong.


def excel(layout: Layout) -> bytes:
    from xlsxwriter import Workbook

    layout = replace(layout, columns=tuple(part for column in layout.columns for part in column.parts or [column]))
    buffer = BytesIO()
    with Workbook(buffer, {"in_memory": True}) as book:
        _Sheet(book).fill(layout)
    return buffer.getvalue()


class _Sheet:
    def __init__(self, book: Any) -> None:
        self.book = book
        self.sheet = book.add_worksheet("Table")
        self.formats: dict[str, Any] = {}

    def fill(self, layout: Layout) -> None:
        row = 0
        if layout.caption:
            self._text(0, 0, layout.caption, self._format(bold=True))
            row = 1
        row = self._head(layout, row)
        for place, column in enumerate(layout.columns):
            self._column(column, row, place)
        for cells in zip(*(column.cells for column in layout.columns), strict=True):
            self._make_room(row, [cell.text for cell in cells])
            row += 1
        for line, note in enumerate(layout.notes):
            self._text(row + line, 0, note, self._format(font_size=9))
        self.sheet.hide_gridlines(2)
        self.sheet.fit_to_pages(1, 0)

    def _head(self, layout: Layout, top: int) -> int:
        """Write the headings, and return the row after them."""
        row = top
        for spans in layout.spanner_rows():
            for text, start, width in spans:
                style = self._format(bold=True, align="center", top=int(row == top), bottom=int(bool(text)))
                if width > 1:
                    self.sheet.merge_range(row, start, row, start + width - 1, "", style)
                self._text(row, start, text, style)
            row += 1
        for place, column in enumerate(layout.columns):
            style = self._format(bold=True, top=int(row == top), bottom=1, **_alignment(column, column.heading))
            self._text(row, place, column.heading, style)
        self._make_room(row, [column.heading for column in layout.columns])
        self.sheet.freeze_panes(row + 1, 0)
        return row + 1

    def _column(self, column: Column, top: int, place: int) -> None:
        widest = max(map(ems, [column.full_heading, *(cell.text for cell in column.cells)]))
        self.sheet.set_column(place, place, min(2.3 * widest + 3, _MOST_WIDTH))
        for row, cell in enumerate(column.cells):
            look = {"bottom": int(row == len(column.cells) - 1), "valign": "top", **_alignment(column, cell.text)}
            if number_format := _number_format(cell):
                self.sheet.write(top + row, place, cell.value, self._format(num_format=number_format, **look))
            else:
                self._text(top + row, place, cell.text, self._format(**look))

    def _make_room(self, row: int, texts: list[str]) -> None:
        """Not every spreadsheet program makes a row taller for wrapped text."""
        lines = max(map(_lines, texts), default=1)
        if lines > 1:
            self.sheet.set_row(row, min(_LINE_POINTS * lines, _MOST_HEIGHT))

    def _text(self, row: int, place: int, text: str, style: Any) -> None:
        if len(text) > _MOST_CHARACTERS:
            raise RvalidError(
                f"A spreadsheet cell holds {_MOST_CHARACTERS:,} characters, and {clip(text, 40)!r} has {len(text):,}. "
                "Shorten it, or save in another format."
            )
        if not text:
            self.sheet.write_blank(row, place, None, style)
        elif text.startswith("<r>"):  # XlsxWriter would take this for its own rich-text XML.
            self.sheet.write_rich_string(row, place, text[0], text[1], text[2:], style)
        else:
            self.sheet.write_string(row, place, text, style)

    def _format(self, **properties: Any) -> Any:
        key = repr(properties)
        if key not in self.formats:
            self.formats[key] = self.book.add_format(properties)
        return self.formats[key]


def _lines(text: str) -> int:
    return sum(1 + len(line) // _MOST_WIDTH for line in text.split("\n"))


def _alignment(column: Column, text: str) -> dict[str, Any]:
    wraps = _lines(text) > 1
    return {"align": "right" if column.numeric else "left", "indent": int(not column.numeric), "text_wrap": wraps}


def _number_format(cell: Cell) -> str:
    """The format that shows a value as the other tables do, or nothing if Excel cannot hold the value."""
    value = cell.value
    if isinstance(value, date):
        if (value.year, value.month) < _FIRST_DATE or getattr(value, "tzinfo", None):
            return ""
        return "yyyy-mm-dd hh:mm:ss" if isinstance(value, datetime) else "yyyy-mm-dd"
    if value is None or abs(value) == math.inf or (isinstance(value, int) and abs(value) >= _MOST_EXACT):
        return ""
    decimals = re.search(r"[.,](\d+)", cell.text)
    pattern = "0." + "0" * len(decimals[1]) if decimals else "0"
    if cell.text.startswith("<"):
        return f'[{cell.text.replace(",", ".")}]"{cell.text}";{pattern}'
    if "e" in cell.text:
        return pattern + "E+00"
    if not re.search("[1-9]", cell.text):
        return f"{pattern};{pattern}"  # The second half is for negative values, which would show as -0.000.
    return pattern
