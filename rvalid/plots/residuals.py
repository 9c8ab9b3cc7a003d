"""Residuals against predictions."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from rvalid.assess.predictions import residuals
from rvalid.figure_data.binning import binned_means
from rvalid.figure_data.fitted_curves import usual_residual
from rvalid.plots.canvas import GUIDE, VERMILION, Axes, Look, canvas, dots, finish, next_look, series
from rvalid.plots.inputs import Series, model_series, timed
from rvalid.plots.labels import IN_SAMPLE, as_held_out, response_of
from rvalid.plots.thinning import MOST_POINTS, cloud, thinned
from rvalid.results.scheme import Scheme
from rvalid.results.sources import Source, Vectors, held_out_of
from rvalid.results.validation import is_result

_RESIDUALS = {"response": "residual", "pearson": "Pearson residual"}


def plot_residuals(
    x: Source | Vectors,
    predicted: Vectors | None = None,
    *,
    type: str | None = None,
    model: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw residuals against predictions, with their means in bins to show a trend. In R: ``plot(fit, which = 1)``.

    Past 3,000 points a sample is drawn, with the outliers, and the legend says so. The means use every point.

    Parameters
    ----------
    x, type
        As for `residuals`: held-out residuals for a result, in-sample ones for a fit.
    predicted
        With the actual values as a vector in `x`, the predictions.
    model, ax
        As for `plot_roc`.

    Examples
    --------
    >>> plot_residuals(loocv(lm("mpg ~ horsepower"), dataset("auto"))).get_ylabel()
    'Held-out residual'
    """
    if predicted is not None:
        (given,) = held_out_of(x, predicted)
        x = {"actual": given.actual, "predicted": given.predicted}
    models = model_series(residuals(x, type), x, None, None, model, classes=None)
    several = len(models) > 1
    ax = canvas(ax)
    n_shown = 0
    for each in models:
        look = next_look(ax)
        across, up = each.table[["predicted", "residual"]].to_numpy(float).T
        kept = cloud(across, up, max(MOST_POINTS // len(models), 300))
        n_shown += len(kept)
        series(ax, across[kept], up[kept], look, label=each.name if several else "", **dots(len(kept) * len(models)))
        _trend(ax, each, look if several else None)
    ax.axhline(0, **GUIDE)

    notes = [thinned(n_shown, sum(len(each.table) for each in models))]
    if several:
        notes.append("Lines join the means in bins")
    if models[0].held_out.scheme.in_sample:
        notes.append(IN_SAMPLE)
    ylabel = _residual_label(x, type, models[0].held_out.scheme)
    return finish(ax, timed(_predicted_label(models), models), ylabel, "\n".join(filter(None, notes)))


def _trend(ax: Axes, each: Series, look: Look | None) -> None:
    """In the model's own look if there are several."""
    from matplotlib.patheffects import withStroke

    points = each.table[["predicted", "residual"]].to_numpy(float)
    points = points[np.isfinite(points).all(axis=1)]
    if len(points) == 0:
        return
    across, up = binned_means(points[:, 0], points[:, 1], len(each.held_out.labels))
    if len(across) <= 2:
        return
    style: dict[str, Any] = {"color": VERMILION, "label": "Mean in bins"}
    if look is not None:
        style = {"color": look.color, "linestyle": look.linestyle}
    ax.plot(across, up, linewidth=2, zorder=3, path_effects=[withStroke(linewidth=4, foreground="white")], **style)


def _predicted_label(models: list[Series]) -> str:
    responses = [each.held_out.response for each in models]
    if all(response.scale == "probabilities" for response in responses):
        return "Predicted probability" if models[0].held_out.are_probabilities else "Score"
    names = set(map(response_of, responses))
    if len(names) > 1 or "actual" in names:
        return "Predicted value"
    return f"Predicted {names.pop()}"


def _residual_label(x: Any, kind: str | None, scheme: Scheme) -> str:
    kind = kind or usual_residual(x)
    words = _RESIDUALS.get(kind, f"{kind} residual")
    if is_result(x):
        return as_held_out(words, scheme)
    return words[0].upper() + words[1:]
