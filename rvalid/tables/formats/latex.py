"""Tables in LaTeX, needing booktabs and nothing else."""

from rvalid.errors import warn
from rvalid.tables.formats.latex_text import escape
from rvalid.tables.layout import Aligned, Column, Layout, Span
from rvalid.tables.widths import ems
from rvalid.text import quoted

_ROWS_A_PAGE = 36  # A float cannot break across pages, and rows past the foot would be lost.
_WRAP_EMS = 16
_TEXT_POINTS = 450
_PAPER_POINTS = 540
_FONT_TO_TIMES = 1.12
# The commands, the font size and the space between columns, in points.
_SIZES = (
    ("", 10, 12),
    (r"\small\setlength{\tabcolsep}{4pt}", 9, 8),
    (r"\footnotesize\setlength{\tabcolsep}{3pt}", 8, 6),
    (r"\scriptsize\setlength{\tabcolsep}{2.5pt}", 7, 5),
)


def latex(layout: Layout) -> str:
    """A `table` float, or one a page for a long table."""
    columns = layout.columns or (Column("", ()),)
    rows = [_row(list(row)) for row in zip(*map(_cells, columns), strict=True)]
    size, head = _size(columns), _head(layout, columns)
    floats = []
    for start in range(0, len(rows) or 1, _ROWS_A_PAGE):
        end = start + _ROWS_A_PAGE
        tabular = [*head, *rows[start:end], r"\bottomrule", r"\end{tabular}%"]
        notes = layout.notes if end >= len(rows) else ()
        lines = [r"\begin{table}[htbp]", r"\centering", *_caption(layout.caption, start > 0), size]
        floats.append("\n".join(filter(None, [*lines, *_centred(tabular, notes), "\\end{table}\n"])))
    source = "\\clearpage\n".join(floats)
    if not source.isascii():
        foreign = dict.fromkeys(character for character in source if not character.isascii())
        warn(f"pdflatex has no font for {quoted(foreign)}. Compile with xelatex or lualatex, and a font that has them.")
    return source


def _caption(caption: str, continued: bool) -> list[str]:
    if not caption:
        return []
    if continued:
        return [rf"\addtocounter{{table}}{{-1}}\caption[]{{{escape(caption)} (continued)}}\smallskip"]
    return [rf"\caption{{{escape(caption)}}}\smallskip"]


def _centred(tabular: list[str], notes: tuple[str, ...]) -> list[str]:
    """A table wider than the text juts into both margins alike. Notes wrap at the table's width."""
    if not notes:
        return [r"\centerline{%", *tabular, "}"]
    paragraphs = [escape(line) + r"\par" for note in notes for line in note.split("\n")]
    opening = r"\centerline{\parbox{\wd0}{\usebox0\par\smallskip\footnotesize\raggedright"
    return [r"\sbox0{%", *tabular, "}", opening, *paragraphs, "}}"]


def _size(columns: tuple[Column, ...]) -> str:
    width = _FONT_TO_TIMES * sum(min(_ems(column), _WRAP_EMS) for column in columns)
    for commands, points, gap in _SIZES:
        needed = width * points + gap * len(columns)
        if needed <= _TEXT_POINTS:
            return commands
    if needed > _PAPER_POINTS:
        warn(
            f"These {len(columns)} columns are too wide for an upright page, even in small type. "
            "Show fewer, shorten their headings with labels=, or set the table on a landscape page."
        )
    return commands


def _ems(column: Column) -> float:
    return max(map(ems, [column.heading, *(cell.text for cell in column.cells)]))


def _head(layout: Layout, columns: tuple[Column, ...]) -> list[str]:
    lines = [rf"\begin{{tabular}}{{{''.join(map(_alignment, columns))}}}", r"\toprule"]
    for spans in layout.spanner_rows():
        lines += [_row([_spanning(span.text, span.width) for span in spans]), _rules(spans)]
    return [*lines, _row([_heading(column) for column in columns]), r"\midrule"]


def _alignment(column: Column) -> str:
    return "r" if column.numeric else "l"


def _heading(column: Column) -> str:
    if column.heading_alignment == "center":
        return _spanning(column.heading, 1)
    return _text(column.heading, _alignment(column), "b")


def _spanning(text: str, width: int) -> str:
    return rf"\multicolumn{{{width}}}{{c}}{{{_text(text, 'c', 'b')}}}"


def _rules(spans: list[Span]) -> str:
    return " ".join(rf"\cmidrule(lr){{{span.start + 1}-{span.start + span.width}}}" for span in spans if span.text)


def _cells(column: Column) -> list[str]:
    alignment = _alignment(column)
    return [_number(cell) if column.numeric else _text(cell.text, alignment, "t") for cell in column.typeset()]


def _number(cell: Aligned) -> str:
    return escape(cell.text) + (rf"\phantom{{{escape(cell.padding)}}}" if cell.padding else "")


def _text(text: str, alignment: str, anchor: str) -> str:
    lines = [escape(line) for line in text.split("\n")]
    if ems(text) > _WRAP_EMS:
        paragraph = r"\strut\\ ".join(lines)
        return rf"\parbox[{anchor}]{{{_WRAP_EMS}em}}{{\raggedright\strut {paragraph}\strut}}"
    if len(lines) == 1:
        return lines[0]
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}" + r"\\ ".join(lines) + r"\end{tabular}"


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
