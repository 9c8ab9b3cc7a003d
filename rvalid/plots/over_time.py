"""A metric against the horizon, with a line for each model."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from rvalid.metrics.for_survival import AT_THE_HORIZON
from rvalid.metrics.metric import Metric
from rvalid.plots.canvas import GUIDE, Axes, canvas, finish, next_look, series
from rvalid.plots.inputs import split_by_model
from rvalid.plots.labels import names

_MOST_MARKED = 12
"""Up to this many horizons have points with bars. More have a line in a band."""
_SIDE_BY_SIDE = 0.012
"""The gap between two models' bars at one horizon, as a share of the axis."""


def draw_over_time(table: pd.DataFrame, metric: Metric, label: str, ax: Any) -> Axes:
    """From a row for each model and horizon. `label` names the estimates. In R: ``riskRegression::plotAUC``."""
    models = split_by_model(table)
    horizons = np.unique(table.horizon)
    is_marked = len(horizons) <= _MOST_MARKED
    ax = canvas(ax)
    for i, (name, own) in enumerate(zip(names(each.model.iloc[0] for each in models), models, strict=True)):
        look = next_look(ax)
        time, estimate, low, high = own.sort_values("horizon")[
            ["horizon", "estimate", "conf_low", "conf_high"]
        ].T.to_numpy(float)
        if is_marked:
            time = time + _SIDE_BY_SIDE * np.ptp(horizons) * (i - (len(models) - 1) / 2)
            ax.vlines(time, low, high, color=look.color, linewidth=1.1)
        else:
            ax.fill_between(time, low, high, color=look.color, alpha=0.15, linewidth=0)
        series(ax, time, estimate, look, marker=look.marker if is_marked else "", label=name if len(models) > 1 else "")
    if is_marked:
        ax.set_xticks(horizons, [f"{horizon:g}" for horizon in horizons])
    lowest, highest = metric.limits
    if metric.ideal is not None and lowest < metric.ideal < highest:
        ax.axhline(metric.ideal, linestyle=":", **GUIDE)
    note = "" if metric.timing == AT_THE_HORIZON else metric.timing.capitalize()
    return finish(ax, "Horizon", label, note)
