"""Tables for a console of 80 columns. What does not fit goes on below, with the rows' names repeated."""

import textwrap

from rvalid.tables.layout import Column, Layout

WIDTH = 80
_MOST_FOR_STUB = 52


def console(layout: Layout) -> str:
    blocks = [_lines(column) for column in layout.columns]
    stub = layout.stub
    while stub and _width(blocks[:stub]) > _MOST_FOR_STUB:
        stub -= 1
    gap = 2 if _width(blocks, gap=2) <= WIDTH else 1
    panels: list[list[list[str]]] = [blocks[:stub]]
    for block in blocks[stub:]:
        if len(panels[-1]) > stub and _width([*panels[-1], block]) > WIDTH:
            panels.append(blocks[:stub])
        panels[-1].append(block)
    grids = ["\n".join((" " * gap).join(row).rstrip() for row in zip(*panel, strict=True)) for panel in panels]
    if spanned := next((i for i, column in enumerate(layout.columns) if column.spanners), None):
        grids[0] = f"{' ' * (_width(blocks[:spanned], gap) + gap)}{layout.columns[spanned].spanners[0]}\n{grids[0]}"
    return "\n".join(filter(None, [wrapped(layout.caption), "\n\n".join(grids), *map(wrapped, layout.notes)]))


def wrapped(text: str) -> str:
    """Each line broken to fit, with what runs on indented."""
    lines = (textwrap.fill(line, WIDTH, subsequent_indent="  ", break_on_hyphens=False) for line in text.splitlines())
    return "\n".join(lines)


def _lines(column: Column) -> list[str]:
    """The heading and the cells, all equally wide, with any decimal points in line."""
    texts = [column.heading, *(text + padding if text != "NaN" else text for text, padding in column.plain())]
    width = max(map(len, texts))
    return [text.rjust(width) if column.numeric else text.ljust(width) for text in texts]


def _width(blocks: list[list[str]], gap: int = 1) -> int:
    return sum(len(block[0]) + gap for block in blocks) - gap
