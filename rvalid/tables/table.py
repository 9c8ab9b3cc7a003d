"""Frames to tables that are ready for a paper."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rvalid.frames import Data
from rvalid.tables.arrange import arrange
from rvalid.tables.fields import as_frame, read_fields
from rvalid.tables.formats.excel import excel
from rvalid.tables.formats.files import destination, write_atomically
from rvalid.tables.formats.latex import latex
from rvalid.tables.formats.plain import markdown, terminal
from rvalid.tables.formats.web import fragment, page
from rvalid.tables.formats.word import WordFile, word
from rvalid.tables.layout import Layout
from rvalid.tables.options import check_options
from rvalid.tables.remarks import read_remarks
from rvalid.text import printable


def _markdown(layout: Layout) -> str:
    return "\n".join(map(markdown, layout.panels()))


def _latex(layout: Layout) -> str:
    return "".join(map(latex, layout.panels()))


_WRITERS: dict[str, Callable[[Layout], str | bytes]] = {
    ".md": _markdown,
    ".html": page,
    ".tex": _latex,
    ".docx": word,
    ".xlsx": excel,
}


class FormattedTable:
    """A formatted table, made by `kable`. It shows itself in a terminal or a notebook."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def to_markdown(self) -> str:
        """The table as a Markdown pipe table."""
        return _markdown(self._layout)

    def to_html(self) -> str:
        """The table as an HTML fragment that carries its own styles."""
        return "".join(map(fragment, self._layout.panels()))

    def to_latex(self) -> str:
        r"""The table as a LaTeX float. The preamble needs only ``\usepackage{booktabs}``."""
        return _latex(self._layout)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a .md, .html, .tex, .docx or .xlsx file, and return its path.

        A file of that name is replaced, or left as it was if the save fails.
        """
        target = destination(path, _WRITERS)
        content = _WRITERS[target.suffix.lower()](self._layout)
        return write_atomically(target, content.encode() if isinstance(content, str) else content)

    def __repr__(self) -> str:
        return "\n\n".join(map(terminal, self._layout.panels()))

    def _repr_html_(self) -> str:
        return self.to_html()


def kable(
    frame: Data,
    *,
    digits: int | Mapping[str, int] | None = None,
    caption: str | None = None,
    labels: Mapping[str, str] | None = None,
    notes: str | Sequence[str] | None = None,
    decimal: str = ".",
) -> FormattedTable:
    """Format a frame as a table for a paper, in Markdown, HTML, LaTeX, Word or Excel.

    rvalid's results get readable headings, intervals beside their estimates and p-values such as "<0.001".
    A `model`, `rep` or `fold` that is the same in every row is left out, and confusion counts become a
    square table. In-sample results say so in a note. Your own column names and text appear as typed. Missing
    values are blank. A summary of several models has the metrics along one side and the models along the other,
    unless `labels` or `digits` names another of its columns.

    In R: ``knitr::kable(frame, digits = 3, caption = ..., col.names = ..., booktabs = TRUE)``.

    Parameters
    ----------
    frame : DataFrame or Series
        Or anything with a `to_frame` method; at most 5,000 rows and 60 columns. The index is shown
        unless it is whole numbers with no name.
    digits : int or dict, optional
        Decimal places. By default an estimate has as many as give its standard error two significant digits, and
        other numbers have three. Columns of whole numbers get none, p-values at least three, and a number that would
        round to zero keeps two significant digits. A dict of column to places is followed exactly.
    caption : str, optional
        The title above the table.
    labels : dict, optional
        Headings by column name. A column named here is always shown.
    notes : str or list of str, optional
        Notes under the table.
    decimal : {".", ","}, default "."
        The decimal mark. With a comma, a semicolon separates an interval's bounds.

    Returns
    -------
    FormattedTable
        With `to_markdown()`, `to_html()`, `to_latex()` and `save(path)`.

    Examples
    --------
    >>> import pandas as pd
    >>> from rvalid import kable
    >>> scores = pd.DataFrame(
    ...     {"metric": ["auc", "brier"], "estimate": [0.9281, 0.1042], "conf_low": [0.9024, 0.0871],
    ...      "conf_high": [0.9532, 0.1213]}
    ... )
    >>> kable(scores, caption="Four-fold validation")
    Four-fold validation
    <BLANKLINE>
    Metric                 Estimate (CI)
    -----------  -----------------------
    AUC          0.928 (0.902, 0.953)
    Brier score  0.1042 (0.0871, 0.1213)
    """
    frame = as_frame(frame)
    remarks = read_remarks(frame.attrs)
    fields = read_fields(frame, remarks)
    keys = [field.key for field in fields]
    options = check_options(keys, digits=digits, caption=caption, labels=labels, notes=notes, decimal=decimal)
    return FormattedTable(arrange(fields, options, remarks))


def with_column(
    table: FormattedTable, source: FormattedTable, heading: str, spanner: str = "", rows: slice = slice(None)
) -> FormattedTable:
    """A table with some rows of another's last column added on its right."""
    spanners = (printable(spanner),) if spanner else ()
    last = source._layout.columns[-1]
    column = replace(last, heading=printable(heading), spanners=spanners, cells=last.cells[rows])
    return FormattedTable(replace(table._layout, columns=(*table._layout.columns, column)))


def add_table(document: WordFile, table: FormattedTable) -> None:
    """Append a table, with its caption and notes, to a Word document."""
    for panel in table._layout.panels():
        document.add_table(panel)
