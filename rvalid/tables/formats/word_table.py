"""A table as Word's XML. python-docx has no interface to borders or repeating header rows, and fills cells slowly."""

from collections.abc import Iterator
from html import escape

from rvalid.errors import warn
from rvalid.tables.layout import Column, Layout
from rvalid.tables.widths import GAP_EMS, WIDE_BOLD_FONT, ems, full_ems, least_ems, unbreakable, unwrapped_ems

_SIZES = (10, 9, 8, 7, 6)
_SMALLEST_FOR_WIDE_FONTS = 8  # The type shrinks so far to keep intervals whole where Times is missing.
_KEEP_TOGETHER = 30  # Rows. A longer table may break across pages.
_TEXT = '<w:t xml:space="preserve">'
_RULE_UNDER = '<w:tcBorders><w:bottom w:val="single" w:sz="4" w:color="000000"/></w:tcBorders>'


def table_xml(layout: Layout, room: float) -> Iterator[str]:
    """The table, a row at a time, for text that is `room` points wide."""
    size, widths = _fit(layout, room)
    yield _opening(size, widths)
    for spans in layout.spanner_rows():
        yield _heading_row(
            _heading(text, widths[start : start + width], "center", size, ruled=bool(text))
            for text, start, width in spans
        )
    yield _heading_row(
        _heading(column.heading, [width], column.heading_alignment, size, ruled=True)
        for column, width in zip(layout.columns, widths, strict=True)
    )
    rows = len(layout.columns[0].cells)
    for row in range(rows):
        with_next = bool(layout.notes) if row == rows - 1 else rows <= _KEEP_TOGETHER
        cells = (
            _cell(column, row, width, size, with_next) for column, width in zip(layout.columns, widths, strict=True)
        )
        yield f"<w:tr><w:trPr><w:cantSplit/></w:trPr>{''.join(cells)}</w:tr>"
    yield "</w:tbl>"


def _fit(layout: Layout, room: float) -> tuple[int, list[float]]:
    """The font size and column widths, in points. Headings and long text wrap before the type shrinks."""
    least = [unwrapped_ems(column) for column in layout.columns]
    if sum(least) * _SMALLEST_FOR_WIDE_FONTS > room:
        least = [least_ems(column) for column in layout.columns]
    full = [full_ems(column) for column in layout.columns]
    for spans in layout.spanner_rows():
        for text, start, width in spans:
            for place in range(start, start + width):
                full[place] = max(full[place], (WIDE_BOLD_FONT * ems(text) + GAP_EMS) / width)

    size = next((size for size in _SIZES if sum(least) * size <= room), _SIZES[-1])
    spare = room / size - sum(least)
    if spare < 0:
        warn(
            f"These {len(least)} columns are too wide for the page, even in small type, so numbers may be broken. "
            "Show fewer, or shorten their headings with labels=."
        )
        return size, [room * width / sum(least) for width in least]
    wanted = sum(full) - sum(least)
    share = 1 if wanted <= spare else spare / wanted
    return size, [size * (low + share * (high - low)) for low, high in zip(least, full, strict=True)]


def _twips(points: float) -> int:
    """Word counts lengths in twentieths of a point."""
    return round(20 * points)


def _opening(size: int, widths: list[float]) -> str:
    margin = f'w:w="{_twips(size / 2)}" w:type="dxa"'
    rule = 'w:val="single" w:sz="8" w:color="000000"'
    grid = "".join(f'<w:gridCol w:w="{_twips(width)}"/>' for width in widths)
    return (
        f'<w:tbl><w:tblPr><w:tblW w:w="{_twips(sum(widths))}" w:type="dxa"/><w:tblInd {margin}/>'
        f"<w:tblBorders><w:top {rule}/><w:bottom {rule}/></w:tblBorders>"
        f"<w:tblCellMar><w:left {margin}/><w:right {margin}/></w:tblCellMar></w:tblPr>"
        f"<w:tblGrid>{grid}</w:tblGrid>"
    )


def _heading_row(cells: Iterator[str]) -> str:
    return f"<w:tr><w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>{''.join(cells)}</w:tr>"


def _heading(text: str, widths: list[float], align: str, size: int, ruled: bool) -> str:
    properties = f'<w:tcW w:w="{_twips(sum(widths))}" w:type="dxa"/>'
    if len(widths) > 1:
        properties += f'<w:gridSpan w:val="{len(widths)}"/>'
    if ruled:
        properties += _RULE_UNDER
    paragraph = _paragraph(text, f'<w:keepNext/><w:jc w:val="{align}"/>', f'<w:b/><w:sz w:val="{2 * size}"/>')
    return f'<w:tc><w:tcPr>{properties}<w:vAlign w:val="bottom"/></w:tcPr>{paragraph}</w:tc>'


def _cell(column: Column, row: int, width: float, size: int, with_next: bool) -> str:
    text, padding = column.typeset[row]
    placing = "<w:keepNext/>" if with_next else ""
    if padding:
        placing += f'<w:ind w:right="{_twips(ems(padding) * size)}"/>'
    if column.numeric:
        text = unbreakable(text)
        placing += '<w:jc w:val="right"/>'
    paragraph = _paragraph(text, placing, f'<w:sz w:val="{2 * size}"/>')
    return f'<w:tc><w:tcPr><w:tcW w:w="{_twips(width)}" w:type="dxa"/></w:tcPr>{paragraph}</w:tc>'


def _paragraph(text: str, placing: str, font: str) -> str:
    content = escape(text).replace("\n", f"</w:t><w:br/>{_TEXT}").replace("\t", f"</w:t><w:tab/>{_TEXT}")
    return (
        f'<w:p><w:pPr><w:pStyle w:val="TableText"/>{placing}<w:rPr>{font}</w:rPr></w:pPr>'
        f"<w:r><w:rPr>{font}</w:rPr>{_TEXT}{content}</w:t></w:r></w:p>"
    )
