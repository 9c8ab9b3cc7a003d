"""A Word document with native, editable tables."""

from __future__ import annotations

from datetime import UTC, datetime
from io import BytesIO, TextIOWrapper
from typing import TYPE_CHECKING
from zipfile import ZIP_DEFLATED, ZipFile

from rvalid.tables.formats.paper import A4, MARGIN, Paper, paper_for
from rvalid.tables.formats.word_table import table_xml
from rvalid.tables.layout import Layout

if TYPE_CHECKING:
    from docx.styles.style import ParagraphStyle

_FONT = "Times New Roman"
_BODY = "word/document.xml"
_PLACEHOLDER = "<w:tbl/>"
# Each style's size, whether it is bold, and the space before and after it, in points.
_STYLES = {
    "Normal": (11, False, 0, 8),
    "Title": (20, True, 0, 12),
    "Heading 1": (14, True, 16, 6),
    "Heading 2": (12, True, 12, 4),
    "Heading 3": (11, True, 10, 4),
    "Caption": (10, False, 8, 5),
    "Table Text": (10, False, 2, 2),
    "Table Note": (9, False, 3, 0),
}


class WordFile:
    """An empty document in black Times. Add text and pictures to its python-docx `document`.

    Tables stay out of that document's tree, where a long one would take gigabytes. An empty table holds each one's
    place until `to_bytes` streams it into the file.
    """

    def __init__(self, paper: Paper = A4) -> None:
        import docx
        from docx.enum.section import WD_ORIENT
        from docx.enum.style import WD_STYLE_TYPE
        from docx.shared import Pt

        self.document = docx.Document()
        self._paper = paper
        self._tables: list[Layout] = []

        section = self.document.sections[0]
        section.page_width, section.page_height = Pt(paper.width), Pt(paper.height)
        section.orientation = WD_ORIENT.LANDSCAPE if paper.width > paper.height else WD_ORIENT.PORTRAIT
        section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Pt(MARGIN)

        styles = self.document.styles
        for name in ("Table Text", "Table Note"):
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        for name, look in _STYLES.items():
            _restyle(styles[name], *look)

        properties = self.document.core_properties
        properties.author = properties.comments = ""
        properties.created = properties.modified = datetime.now(UTC)

    def add_table(self, layout: Layout) -> None:
        """Append the caption, the table and its notes."""
        from docx.oxml.parser import OxmlElement
        from docx.shared import Pt

        if layout.caption:
            self.document.add_paragraph(layout.caption, "Caption").paragraph_format.keep_with_next = True
        # An empty paragraph stands in for the notes, or Word would join this table to the next.
        notes = [self.document.add_paragraph(note, "Table Note") for note in layout.notes or ("",)]
        if layout.notes:
            notes[-1].paragraph_format.space_after = Pt(12)
        if layout.columns:
            notes[0]._p.addprevious(OxmlElement("w:tbl"))
            self._tables.append(layout)

    def to_bytes(self) -> bytes:
        draft, final = BytesIO(), BytesIO()
        self.document.save(draft)
        with ZipFile(draft) as source, ZipFile(final, "w", ZIP_DEFLATED) as target:
            for name in source.namelist():
                if name == _BODY:
                    with TextIOWrapper(target.open(name, "w"), "utf-8", newline="") as body:
                        self._write_body(source.read(name).decode(), body)
                else:
                    target.writestr(name, source.read(name))
        return final.getvalue()

    def _write_body(self, draft: str, body: TextIOWrapper) -> None:
        opening, *after_each = draft.split(_PLACEHOLDER)
        body.write(opening)
        for layout, following in zip(self._tables, after_each, strict=True):
            body.writelines(table_xml(layout, self._paper.text_width))
            body.write(following)


def _restyle(style: ParagraphStyle, size: int, bold: bool, before: int, after: int) -> None:
    from docx.shared import Pt

    # The stock styles are blue, and their theme fonts would override the one named here.
    for stock in style.element.xpath("w:rPr | w:pPr/w:pBdr"):
        stock.getparent().remove(stock)
    style.font.name = _FONT
    style.font.size = Pt(size)
    style.font.bold = bold
    style.paragraph_format.space_before = Pt(before)
    style.paragraph_format.space_after = Pt(after)
    style.paragraph_format.line_spacing = 1


def word(layout: Layout) -> bytes:
    """A document of one table, on paper that is wide enough."""
    panels = layout.panels()
    file = WordFile(paper_for(panels[0]))
    for panel in panels:
        file.add_table(panel)
    return file.to_bytes()
