"""How far each row's prediction moves from one resample's fit to the next."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from rvalid.assess.stability import stability
from rvalid.figure_data.binning import binned_means
from rvalid.plots.canvas import GUIDE, SQUARE, Axes, canvas, finish, lines, next_look, series
from rvalid.plots.inputs import by_event, model_series
from rvalid.plots.labels import percent, with_score, written
from rvalid.plots.thinning import MOST_POINTS, cloud, thinned
from rvalid.results.sources import Source


def plot_stability(x: Source, *, level: float = 0.95, model: Hashable = None, ax: Axes | None = None) -> Axes:
    """Draw the range of each row's predictions over the resamples' fits. In R: ``pminternal::prediction_stability``.

    This is Riley and Collins's (2023) instability plot. Each row is an upright line at its prediction from the fit to
    all rows. The two curves join the mean ends of those lines in bins, and the legend has the mean absolute change.

    Parameters
    ----------
    x, level
        As for `stability`.
    model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> result = bootstrap(glm("hurricane ~ temp", binomial), dataset("hurricanes"), times=50, seed=1)
    >>> plot_stability(result).get_legend().get_texts()[0].get_text()
    'hurricane ~ temp: mean change 0.019'
    """
    drawn = by_event(model_series(stability(x, level=level), x, None, None, model))
    ax = canvas(ax, *SQUARE)
    n_shown = 0
    for each in drawn:
        look = next_look(ax)
        predicted, low, high = each.table[["predicted", "low", "high"]].to_numpy().T
        kept = cloud(predicted, high - low, max(MOST_POINTS // len(drawn), 300))
        n_shown += len(kept)
        ranges = np.stack([np.column_stack([predicted, low]), np.column_stack([predicted, high])], axis=1)
        lines(ax, ranges[kept], color=look.color, alpha=float(np.clip(100 / len(kept) / len(drawn), 0.08, 0.5)))
        label = with_score(each.label, f"mean change {written(each.table.mean_change.mean())}")
        series(ax, *binned_means(predicted, high, len(predicted)), look, marker="", label=label)
        ax.plot(*binned_means(predicted, low, len(predicted)), color=look.color, linestyle=look.linestyle, lw=1.6)
    ends = [min(ax.dataLim.x0, ax.dataLim.y0), max(ax.dataLim.x1, ax.dataLim.y1)]
    ax.plot(ends, ends, linestyle=":", label="No change", **GUIDE)
    ax.set_box_aspect(1)
    note = thinned(n_shown, sum(len(each.table) for each in drawn))
    ylabel = f"Resamples' predictions ({percent(level)} range)"
    return finish(ax, "Prediction from the fit to all rows", ylabel, note, "upper left")
