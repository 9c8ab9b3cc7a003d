"""A report's content, and the two formats in which it is written."""

from base64 import b64encode
from dataclasses import dataclass
from io import BytesIO
from typing import NamedTuple

from rvalid.tables.formats.templates import render
from rvalid.tables.formats.word import WordFile
from rvalid.tables.table import FormattedTable, add_table


class Picture(NamedTuple):
    png: bytes
    inches: float
    caption: str

    @property
    def base64(self) -> str:
        return b64encode(self.png).decode()


class Listing(NamedTuple):
    """A sentence, and then any code to be set in fixed-width type."""

    introduction: str
    code: str = ""


@dataclass(frozen=True)
class Section:
    """Its parts appear in this order."""

    heading: str
    paragraphs: tuple[str, ...] = ()
    bullets: tuple[str, ...] = ()
    tables: tuple[FormattedTable, ...] = ()
    listings: tuple[Listing, ...] = ()
    pictures: tuple[Picture, ...] = ()


def as_html(title: str, sections: list[Section]) -> bytes:
    return render("report.html.jinja", title=title, sections=sections).encode()


def as_word(title: str, sections: list[Section]) -> bytes:
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.shared import Inches, Pt

    file = WordFile()
    document = file.document
    document.core_properties.title = title[:255]  # Word's limit.
    document.add_paragraph(title, "Title")
    for section in sections:
        document.add_heading(section.heading)
        for text in section.paragraphs:
            document.add_paragraph(text)
        for text in section.bullets:
            document.add_paragraph(text, "List Bullet")
        for table in section.tables:
            add_table(file, table)
        for introduction, code in section.listings:
            document.add_paragraph(introduction).paragraph_format.keep_with_next = bool(code)
            if code:
                font = document.add_paragraph().add_run(code).font
                font.name, font.size = "Courier New", Pt(9)
        for picture in section.pictures:
            paragraph = document.add_paragraph()
            paragraph.alignment, paragraph.paragraph_format.keep_with_next = WD_ALIGN_PARAGRAPH.CENTER, True
            paragraph.paragraph_format.space_before, paragraph.paragraph_format.space_after = Pt(12), Pt(0)
            shape = paragraph.add_run().add_picture(BytesIO(picture.png), Inches(picture.inches))
            shape._inline.docPr.set("descr", picture.caption)
            document.add_paragraph(picture.caption, "Caption")
    return file.to_bytes()
