"""Tables in fixed-width text: for the terminal, and as Markdown."""

import re
from collections.abc import Callable

from rvalid.tables.layout import Column, Layout

# Besides CommonMark's marks, pandoc and notebooks read ^, $ and @, and GitHub reads ~.
_MARKUP = re.compile(r"[\\`*\[\]<>|^$@]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|(?<! )~|~(?! )")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?:\s|$))|[Tt]able(?=:)|(?=[-+#=:]))")


def terminal(layout: Layout) -> str:
    grid = _grid(layout, "simple", lambda text: text.replace("\t", " "))
    lines = "\n".join(line.rstrip() for line in grid.split("\n"))
    return "\n\n".join(filter(None, [layout.caption, lines, "\n".join(layout.notes)]))


def markdown(layout: Layout) -> str:
    """A pipe table. The caption is written as pandoc and knitr write it."""
    caption = "Table: " + _escape(layout.caption) if layout.caption else ""
    notes = [_BLOCK_START.sub(r"\1\\", _escape(note)) for note in layout.notes]
    return "\n\n".join(filter(None, [caption, _grid(layout, "pipe", _escape), *notes])) + "\n"


def _escape(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", text).replace("\n", "<br>")
    return re.sub(r"^\s|\s$", lambda space: f"&#{ord(space[0])};", escaped)  # Parsers trim these.


def _grid(layout: Layout, style: str, escape: Callable[[str], str]) -> str:
    from tabulate import tabulate

    rows = list(zip(*(_texts(column, escape) for column in layout.columns), strict=True))
    grid: str = tabulate(
        rows,
        headers=[escape(column.full_heading) for column in layout.columns],
        tablefmt=style,
        colalign=["right" if column.numeric else "left" for column in layout.columns] if rows else None,
        disable_numparse=True,
        preserve_whitespace=True,
    )
    return grid


def _texts(column: Column, escape: Callable[[str], str]) -> list[str]:
    return [text + padding if column.numeric else escape(text) for text, padding in column.plain()]
