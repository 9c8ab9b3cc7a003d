"""The actual coverage of prediction intervals against their nominal level."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from rvalid.figure_data.coverage import coverage_by_level
from rvalid.plots.canvas import GUIDE, SQUARE, canvas, finish, next_look, series, unit_square
from rvalid.plots.inputs import pick, split_by_model
from rvalid.plots.labels import names, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_coverage(x: Any, level: float, model: Hashable, ax: Axes | None) -> Axes:
    tables = split_by_model(coverage_by_level(x, level))
    labels = [table.model.iloc[0] for table in tables]
    places = pick(labels, model)
    ax = canvas(ax, *SQUARE)
    for place in places:
        table, look = tables[place], next_look(ax)
        series(ax, table.nominal, table.estimate, look, label=names(labels)[place] if len(labels) > 1 else "Observed")
        ax.vlines(table.nominal, table.conf_low, table.conf_high, color=look.color, linewidth=0.9, alpha=0.7)
    ax.axline((0, 0), slope=1, linestyle=":", label="Nominal", **GUIDE)
    unit_square(ax)
    return finish(ax, "Level of the prediction intervals", f"Share of rows covered ({percent(level)} CI)")
