"""Native, editable Word tables, and the document that they go in."""

from __future__ import annotations

from datetime import UTC, datetime
from io import BytesIO
from typing import TYPE_CHECKING

from rvalid.tables.formats.templates import render
from rvalid.tables.layout import Column, Layout
from rvalid.tables.widths import ems

if TYPE_CHECKING:
    from docx.document import Document
    from docx.styles.style import ParagraphStyle

_FONT = "Times New Roman"
_SIZES = (10, 9, 8, 7)
_LEAST_PORTRAIT_SIZE = 9
_WRAP_EMS = 8.5  # Text shorter than this stays on one line.
_BOLD = 1.1
_GAP_EMS = 1.2  # Both margins of a cell, and a little slack.
_KEEP_TOGETHER = 30  # Rows. A longer table may break across pages.


def new_document() -> Document:
    """An empty A4 document in black Times, with Title, Heading 1 to 3, Caption and Table Note styles."""
    import docx
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import Mm

    document = docx.Document()
    section = document.sections[0]
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Mm(22)
    for name in ("Table Text", "Table Note"):
        document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = document.styles["Normal"]
    for name, size, bold, before, after in (
        ("Normal", 11, False, 0, 8),
        ("Title", 20, True, 0, 12),
        ("Heading 1", 14, True, 16, 6),
        ("Heading 2", 12, True, 12, 4),
        ("Heading 3", 11, True, 10, 4),
        ("Caption", 10, False, 8, 5),
        ("Table Text", 10, False, 2, 2),
        ("Table Note", 9, False, 3, 0),
    ):
        _restyle(document.styles[name], size, bold, before, after)
    properties = document.core_properties
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    return document


def _restyle(style: ParagraphStyle, size: int, bold: bool, before: int, after: int) -> None:
    from docx.shared import Pt

    # The stock styles are blue, and their theme fonts would override the one named here.
    for stock in style.element.xpath("w:rPr | w:pPr/w:pBdr"):
        stock.getparent().remove(stock)
    style.font.name, style.font.size, style.font.bold = _FONT, Pt(size), bold
    spacing = style.paragraph_format
    spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1


def document_bytes(document: Document) -> bytes:
    buffer = BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def word(layout: Layout) -> bytes:
    """A document of one table, on its side if the table is wide."""
    from docx.enum.section import WD_ORIENT

    document = new_document()
    if sum(map(_least_ems, layout.columns)) * _LEAST_PORTRAIT_SIZE > _text_width(document):
        section = document.sections[0]
        section.orientation = WD_ORIENT.LANDSCAPE
        section.page_width, section.page_height = section.page_height, section.page_width
    add_layout(document, layout)
    return document_bytes(document)


def add_layout(document: Document, layout: Layout) -> None:
    """Append the caption, the table and its notes to a document from `new_document`."""
    from docx.oxml import parse_xml
    from docx.shared import Pt

    if layout.caption:
        document.add_paragraph(layout.caption, "Caption").paragraph_format.keep_with_next = True
    # An empty paragraph stands in for the notes, or Word would join this table to the next.
    notes = [document.add_paragraph(note, "Table Note") for note in layout.notes or ("",)]
    if layout.notes:
        notes[-1].paragraph_format.space_after = Pt(12)
    if layout.columns:
        notes[0]._p.addprevious(parse_xml(_table_xml(layout, _text_width(document))))


def _table_xml(layout: Layout, room: float) -> str:
    """python-docx has no interface to borders or repeating header rows, and fills cells slowly."""
    size, widths = _fit(layout, room)
    columns = [[(text, ems(padding) * size) for text, padding in column.typeset()] for column in layout.columns]
    rows = list(zip(*columns, strict=True))
    keep = len(rows) <= _KEEP_TOGETHER
    return render("table.docx.jinja", layout=layout, rows=rows, size=size, widths=widths, keep=keep)


def _text_width(document: Document) -> float:
    from docx.shared import Pt

    section = document.sections[-1]
    return ((section.page_width or 0) - (section.left_margin or 0) - (section.right_margin or 0)) / Pt(1)


def _fit(layout: Layout, room: float) -> tuple[int, list[float]]:
    """The font size and column widths, in points. Headings and long text wrap before the type shrinks."""
    least = [_least_ems(column) for column in layout.columns]
    full = [max(_body_ems(column), ems(column.heading) * _BOLD) + _GAP_EMS for column in layout.columns]
    for span in (span for spans in layout.spanner_rows() for span in spans):
        for place in range(span.start, span.start + span.width):
            full[place] = max(full[place], (ems(span.text) * _BOLD + _GAP_EMS) / span.width)
    size = next((size for size in _SIZES if sum(least) * size <= room), _SIZES[-1])
    share = min(max(room / size - sum(least), 0) / max(sum(full) - sum(least), 1e-9), 1)
    widths = [size * (low + share * (high - low)) for low, high in zip(least, full, strict=True)]
    return size, [width * min(room / sum(widths), 1) for width in widths]


def _body_ems(column: Column) -> float:
    return max((ems(text + padding) for text, padding in column.typeset()), default=0)


def _least_ems(column: Column) -> float:
    body = _body_ems(column) if column.numeric else min(_body_ems(column), _WRAP_EMS)
    return max([body, *(ems(word) * _BOLD for word in column.heading.split())]) + _GAP_EMS
