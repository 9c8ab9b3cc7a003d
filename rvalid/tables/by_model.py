"""A summary of several models, with the metrics along one side and the models along the other."""

from dataclasses import replace

from rvalid.tables.cells import BLANK
from rvalid.tables.fields import Field, find
from rvalid.tables.layout import Cell, Column

KEYS = ("model", "metric", "subgroup", "event", "horizon")
"""The columns that together name an estimate."""

_MOST_ON_ONE_LINE = 3
"""The estimates that fit across a page with their intervals beside them. More have theirs beneath."""
_ROOM_FOR_NAMES = 66
"""The letters of the models' names that fit across a page."""
MOST_ACROSS = 5


def compares_models(fields: list[Field]) -> bool:
    """Whether there is one estimate, with its interval, for each of several models and metrics."""
    model, metric = find(fields, "model"), find(fields, "metric")
    if not (model and metric and all(find(fields, role) for role in ("estimate", "conf_low", "conf_high", "interval"))):
        return False
    names = list(zip(*(map(str, field.values) for field in fields if field.role in KEYS), strict=True))
    several = all(len(set(map(str, field.values))) > 1 for field in (model, metric))
    return several and len(set(names)) == len(names)


def side_by_side(keys: dict[str, Column], estimates: Column) -> tuple[list[Column], int]:
    """The columns of the wide table, and how many of the first ones name its rows. `keys` are by their roles."""
    models = list(dict.fromkeys(keys["model"].cells))
    fit_across = len(models) <= MOST_ACROSS and len(models) * max(len(each.text) for each in models) <= _ROOM_FOR_NAMES
    across = keys["model" if fit_across else "metric"]
    down = [column for column in keys.values() if column is not across]
    row_names = list(zip(*(column.cells for column in down), strict=True))
    rows = list(dict.fromkeys(row_names))
    place = {names: i for i, names in enumerate(zip(row_names, across.cells, strict=True))}
    headings = list(dict.fromkeys(across.cells))
    columns = [replace(column, cells=tuple(row[i] for row in rows)) for i, column in enumerate(down)]
    for heading in headings:
        places = [place.get((row, heading)) for row in rows]
        parts = tuple(replace(_taken(part, places), spanners=(heading.text,)) for part in estimates.parts)
        column = replace(_taken(estimates, places), heading=heading.text, parts=parts)
        columns.append(column if len(headings) <= _MOST_ON_ONE_LINE else _on_two_lines(column))
    return columns, len(down)


def _taken(column: Column, places: list[int | None]) -> Column:
    return replace(column, cells=tuple(BLANK if place is None else column.cells[place] for place in places))


def _on_two_lines(column: Column) -> Column:
    cells = tuple(Cell(cell.text.replace(" (", "\n("), cell.value) for cell in column.cells)
    return replace(column, cells=cells, numeric=False)
