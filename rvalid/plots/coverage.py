"""The actual coverage of prediction intervals against their nominal level."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import pandas as pd

from rvalid.assess.summary import summary
from rvalid.plots.canvas import GUIDE, SQUARE, Axes, canvas, finish, next_look, series, unit_square
from rvalid.plots.inputs import pick, split_by_model
from rvalid.plots.labels import names, percent

LEVELS = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95)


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


def coverage_by_level(x: Any, level: float) -> pd.DataFrame:
    """The table of `summary`, with the `nominal` level of each row. `level` is that of its confidence intervals."""
    tables = [summary(x, metrics="coverage", level=level, prediction_level=nominal) for nominal in LEVELS]
    return pd.concat(
        [pd.DataFrame(table).assign(nominal=nominal) for table, nominal in zip(tables, LEVELS, strict=True)]
    )
