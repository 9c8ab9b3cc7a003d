"""Tables in LaTeX, needing booktabs and nothing else."""

from rvalid.errors import warn
from rvalid.tables.formats.latex_text import escape
from rvalid.tables.layout import Aligned, Column, Layout, Span
from rvalid.tables.widths import ems, pieces, wrapped_lines
from rvalid.text import quoted

_LINES_A_PAGE = 36  # A float cannot break across pages, and rows past the foot would be lost.
_MOST_LINES = 44  # More than this run off the paper.
_WRAP_EMS = 16
_LINE_EMS = 13.5  # What surely fits in that width, measured in the narrower Times.
_CAPTION_EMS = 28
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
    if any(column.parts and not column.numeric for column in columns):  # Keep each interval with its estimate.
        rows[:-1] = [row + r" \addlinespace[2pt]" for row in rows[:-1]]
    size = _size(columns)
    head = _head(layout, columns)
    pages = _pages(layout, columns)
    floats = []
    for page in pages:
        tabular = [*head, *(rows[row] for row in page), r"\bottomrule", r"\end{tabular}%"]
        notes = layout.notes if page is pages[-1] else ()
        lines = [r"\begin{table}[htbp]", r"\centering", *_caption(layout.caption, page is not pages[0]), size]
        floats.append("\n".join(filter(None, [*lines, *_centred(tabular, notes), "\\end{table}\n"])))
    source = "\\clearpage\n".join(floats)
    if not source.isascii():
        foreign = dict.fromkeys(character for character in source if not character.isascii())
        warn(f"pdflatex has no font for {quoted(foreign)}. Compile with xelatex or lualatex, and a font that has them.")
    return source


def _pages(layout: Layout, columns: tuple[Column, ...]) -> list[list[int]]:
    """The rows of each page, counting the lines that wrapped labels, headings, the caption and the notes take."""
    heights = [max(_lines(column, row) for column in columns) for row in range(len(columns[0].cells))]
    if heights:
        width = sum(min(_ems(column), _WRAP_EMS) + 1 for column in columns)
        heights[-1] += sum(wrapped_lines(note, max(width, _LINE_EMS)) for note in layout.notes)
    headings = [[span.text for span in spans] for spans in layout.spanner_rows()]
    headings.append([column.heading for column in columns])
    above = sum(max(map(_text_lines, texts)) for texts in headings) + wrapped_lines(layout.caption, _CAPTION_EMS)
    extra = above - 2  # A page has room for one line of headings and one of caption.

    pages: list[list[int]] = [[]]
    used = extra
    for row, height in enumerate(heights):
        if pages[-1] and used + height > _LINES_A_PAGE:
            pages.append([])
            used = extra
        pages[-1].append(row)
        used += height
    if extra + max(heights, default=0) > _MOST_LINES:
        warn(
            f"One row takes about {extra + max(heights, default=0)} lines with the headings and notes, so it will run "
            "off a LaTeX page. Shorten its text, or save the table for Word."
        )
    return pages


def _lines(column: Column, row: int) -> int:
    return 1 if column.numeric else _text_lines(column.cells[row].text)


def _text_lines(text: str) -> int:
    if ems(text) > _WRAP_EMS:
        return wrapped_lines(text, _LINE_EMS)
    return text.count("\n") + 1


def _caption(caption: str, continued: bool) -> list[str]:
    if not caption:
        return []
    if continued:
        return [rf"\addtocounter{{table}}{{-1}}\caption[]{{{escape(caption)} (continued)}}\smallskip"]
    return [rf"\caption{{{escape(caption)}}}\smallskip"]


def _centred(tabular: list[str], notes: tuple[str, ...]) -> list[str]:
    """A table wider than the text juts into both margins alike. Notes wrap at its width, unless it is narrow."""
    if not notes:
        return [r"\centerline{%", *tabular, "}"]
    paragraphs = [escape(line) + r"\par" for note in notes for line in note.split("\n")]
    width = rf"\dimen0=\wd0 \ifdim\dimen0<{_WRAP_EMS}em \dimen0={_WRAP_EMS}em\fi"
    opening = r"\centerline{\parbox{\dimen0}{\centerline{\usebox0}\smallskip\footnotesize\raggedright"
    return [r"\sbox0{%", *tabular, "}", width, opening, *paragraphs, "}}"]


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
    return [_number(cell) if column.numeric else _text(cell.text, alignment, "t") for cell in column.typeset]


def _number(cell: Aligned) -> str:
    return escape(cell.text) + (rf"\phantom{{{escape(cell.padding)}}}" if cell.padding else "")


def _text(text: str, alignment: str, anchor: str) -> str:
    if ems(text) > _WRAP_EMS:
        paragraph = r"\strut\\ ".join(map(_breakable, text.split("\n")))
        return rf"\parbox[{anchor}]{{{_WRAP_EMS}em}}{{\raggedright\strut {paragraph}\strut}}"
    lines = [escape(line) for line in text.split("\n")]
    if len(lines) == 1:
        return lines[0]
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignment}@{{}}}}" + r"\\ ".join(lines) + r"\end{tabular}"


def _breakable(line: str) -> str:
    """A word too long for its column, such as a formula typed without spaces, would print over the next one."""
    if all(ems(word) <= _LINE_EMS for word in line.split(" ")):
        return escape(line)
    return " ".join(r"\allowbreak{}".join(map(escape, pieces(word, _LINE_EMS))) for word in line.split(" "))


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
