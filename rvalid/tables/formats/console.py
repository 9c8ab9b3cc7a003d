"""Tables for a console of 80 columns. What does not fit goes on below, with the rows' names repeated."""

import textwrap
from itertools import groupby

from rvalid.tables.layout import Column, Layout

WIDTH = 80
_MOST_FOR_STUB = 52
_FEWEST_UNDER_A_NAME = 3
_UNBROKEN_COLON = ":\N{NO-BREAK SPACE}"


def console(layout: Layout) -> str:
    blocks = [_lines(column) for column in layout.columns]
    stub = layout.stub
    while stub and _width(blocks[:stub]) > _MOST_FOR_STUB:
        stub -= 1
    if (
        stub > 1
        and _width(blocks[1:]) <= WIDTH < _width(blocks)
        and (parts := _by_first_column(layout.columns[0], blocks[1:]))
    ):
        return _framed(layout, parts)
    gap = 2 if _width(blocks, gap=2) <= WIDTH else 1
    panels: list[list[list[str]]] = [blocks[:stub]]
    for block in blocks[stub:]:
        if len(panels[-1]) > stub and _width([*panels[-1], block]) > WIDTH:
            panels.append(blocks[:stub])
        panels[-1].append(block)
    grids = ["\n".join((" " * gap).join(row).rstrip() for row in zip(*panel, strict=True)) for panel in panels]
    if spanned := next((i for i, column in enumerate(layout.columns) if column.spanners), None):
        grids[0] = f"{' ' * (_width(blocks[:spanned], gap) + gap)}{layout.columns[spanned].spanners[0]}\n{grids[0]}"
    return _framed(layout, grids)


def _by_first_column(first: Column, blocks: list[list[str]]) -> list[str]:
    """A grid under each of the column's values, such as each model, if all have several rows together."""
    headings, *rows = (" ".join(row).rstrip() for row in zip(*blocks, strict=True))
    runs = groupby(zip(first.cells, rows, strict=True), key=lambda pair: pair[0].text)
    parts = [(name, [row for _, row in run]) for name, run in runs]
    if len(dict(parts)) < len(parts) or any(len(own) < _FEWEST_UNDER_A_NAME for _, own in parts):
        return []
    return ["\n".join([wrapped(f"{first.heading}: {name}"), headings, *own]) for name, own in parts]


def _framed(layout: Layout, grids: list[str]) -> str:
    return "\n".join(filter(None, [wrapped(layout.caption), "\n\n".join(grids), *map(wrapped, layout.notes)]))


def wrapped(text: str) -> str:
    """Each line broken to fit, with what runs on indented. No line ends between a name and its value."""
    tied = text.replace(": ", _UNBROKEN_COLON).splitlines()
    lines = (textwrap.fill(line, WIDTH, subsequent_indent="  ", break_on_hyphens=False) for line in tied)
    return "\n".join(lines).replace(_UNBROKEN_COLON, ": ")


def _lines(column: Column) -> list[str]:
    """The heading and the cells, all equally wide, with any decimal points in line."""
    texts = [column.heading, *(text + padding if text != "NaN" else text for text, padding in column.plain())]
    width = max(map(len, texts))
    return [text.rjust(width) if column.numeric else text.ljust(width) for text in texts]


def _width(blocks: list[list[str]], gap: int = 1) -> int:
    return sum(len(block[0]) + gap for block in blocks) - gap
