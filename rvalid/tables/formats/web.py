"""Tables in HTML."""

from rvalid.tables.formats.paper import MARGIN, paper_for
from rvalid.tables.formats.templates import render
from rvalid.tables.layout import Layout
from rvalid.tables.widths import unwrapped_ems


def fragment(layout: Layout) -> str:
    """A table with its own styles, which reach nothing else on the page. Its type shrinks to fit a narrow page."""
    rows = zip(*(column.typeset for column in layout.columns), strict=True)
    ems = max(sum(map(unwrapped_ems, layout.columns)), 1)
    return render("table.html.jinja", layout=layout, rows=rows, ems=round(ems, 1))


def page(layout: Layout) -> str:
    """A page of one table, which prints on paper that is wide enough."""
    panels = layout.panels()
    title = layout.caption or "Table"
    return render(
        "page.html.jinja", title=title, table="".join(map(fragment, panels)), paper=paper_for(panels[0]), margin=MARGIN
    )
