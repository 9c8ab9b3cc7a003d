"""Tables in HTML."""

from rvalid.tables.formats.templates import render
from rvalid.tables.layout import Layout


def fragment(layout: Layout) -> str:
    """A table with its own styles, which reach nothing else on the page."""
    rows = zip(*(column.typeset() for column in layout.columns), strict=True)
    return render("table.html.jinja", layout=layout, rows=rows)


def page(layout: Layout) -> str:
    return render("page.html.jinja", title=layout.caption or "Table", table=fragment(layout))
