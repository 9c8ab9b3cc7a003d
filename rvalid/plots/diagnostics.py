"""R's diagnostic panels for an lm or a glm."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.figure_data.diagnostics import Diagnosis, diagnose
from rvalid.models.base.model import Fit
from rvalid.plots.canvas import BLUE, GREY, GUIDE, VERMILION, Axes, canvas, dots, finish, lines, panels
from rvalid.plots.labels import AS_TYPED, plain
from rvalid.plots.thinning import cloud, thinned
from rvalid.text import clip

_NAMED = 3
_NARROWEST = 1e-6  # An axis needs some width, even if every leverage is 0.


def plot_diagnostics(
    fit: Fit, which: int | Sequence[int] = (1, 2, 3, 5), *, ax: Axes | Sequence[Axes] | None = None
) -> Axes | NDArray[np.object_]:
    """Draw the checks of a fit's residuals, naming the three most extreme rows in each. In R: ``plot(fit)``.

    As in R, a glm shows Pearson residuals against its linear predictor, and a half-normal plot of its deviance
    residuals. The red lines are lowess curves. Past 3,000 points a sample is drawn, with the outliers.

    Parameters
    ----------
    fit
        The fit of `lm`, `glm` or `glm_nb`.
    which
        R's numbers for the panels: 1, residuals against fitted values; 2, Q–Q; 3, scale and location; 4, Cook's
        distances; 5, residuals against leverage. One number returns an Axes, and several an array of them.
    ax
        An Axes for each panel. By default a new figure is made.

    Examples
    --------
    >>> [ax.get_title() for ax in plot_diagnostics(lm("mpg ~ horsepower", dataset("auto")))]
    ['Residuals vs fitted', 'Q–Q residuals', 'Scale–location', 'Residuals vs leverage']
    """
    numbers = np.ravel(np.array(which, object)).tolist()
    if not 0 < len(numbers) <= len(_PANELS) or any(number not in list(_PANELS) for number in numbers):
        raise RvalidError(f"which must be one or more of the numbers 1 to 5, not {clip(repr(which))}.")
    found = diagnose(fit)
    axes = _axes(ax, len(numbers))
    for number, each in zip(numbers, axes, strict=True):
        title, draw = _PANELS[number]
        each.set_title(title, fontsize="medium")
        draw(each, found)
    return axes[0] if np.ndim(which) == 0 else np.array(axes, object)


def _axes(given: Any, count: int) -> list[Axes]:
    if given is None and count == 1:
        return [canvas(None)]
    return panels(given, count, 2, (8.5, 3.2 * math.ceil(count / 2)), "For one panel pass which=1.")


def _points(ax: Axes, found: Diagnosis, x: Floats, y: Floats, extremity: Floats) -> str:
    """Draw the points and name the most extreme. Returns the note on any that are left out."""
    extreme = _name_extremes(ax, found, x, y, extremity)
    kept = np.union1d(cloud(x, y), extreme)
    ax.plot(x[kept], y[kept], marker="o", color=BLUE, **dots(len(kept)))
    return thinned(len(kept), int(np.isfinite(x + y).sum()))


def _name_extremes(ax: Axes, found: Diagnosis, x: Floats, y: Floats, extremity: Floats) -> Any:
    rows = np.argsort(-extremity, kind="stable")[:_NAMED]
    rows = rows[np.isfinite(extremity[rows])]
    middle = (np.nanmin(x) + np.nanmax(x)) / 2
    near = 0.04 * (np.nanmax(y) - np.nanmin(y))
    for row in rows:
        on_left = x[row] > middle
        # Names that would land on one another are stacked, from the highest point down.
        crowd = rows[(np.abs(y[rows] - y[row]) < near) & (np.abs(x[rows] - x[row]) < 0.2 * (middle - np.nanmin(x)))]
        place = crowd[np.argsort(-y[crowd], kind="stable")].tolist().index(row)
        ax.annotate(
            plain(found.labels[row], 20, 1),
            (x[row], y[row]),
            (-4 if on_left else 4, 7 * ((len(crowd) - 1) / 2 - place)),
            textcoords="offset points",
            ha="right" if on_left else "left",
            va="center",
            fontsize="x-small",
            **AS_TYPED,
        )
    return rows


def _smooth(ax: Axes, found: Diagnosis, x: Floats, y: Floats) -> None:
    ax.plot(*found.smooth(x, y).T, color=VERMILION, linewidth=1.6, zorder=3)


def _fitted_label(found: Diagnosis) -> str:
    return "Fitted value" if found.is_lm else "Linear predictor"


def _standard_label(found: Diagnosis) -> str:
    return "Standardised residual" if found.is_lm else "Standardised Pearson residual"


def _residuals(ax: Axes, found: Diagnosis) -> None:
    note = _points(ax, found, found.fitted, found.residual, np.abs(found.residual))
    _smooth(ax, found, found.fitted, found.residual)
    ax.axhline(0, **GUIDE)
    finish(ax, _fitted_label(found), "Residual" if found.is_lm else "Pearson residual", note)


def _quantiles(ax: Axes, found: Diagnosis) -> None:
    note = _points(ax, found, found.quantiles(), found.ranked, np.abs(found.ranked))
    intercept, slope = found.reference_line()
    ax.axline((0, intercept), slope=slope, linestyle="--", **GUIDE)
    if found.is_lm:
        finish(ax, "Normal quantile", "Standardised residual", note)
    else:
        finish(ax, "Half-normal quantile", "|Standardised deviance residual|", note)


def _spread(ax: Axes, found: Diagnosis) -> None:
    root = np.sqrt(np.abs(found.standard))
    note = _points(ax, found, found.fitted, root, root)
    _smooth(ax, found, found.fitted, root)
    ax.set_ylim(bottom=0)
    finish(ax, _fitted_label(found), f"√|{_standard_label(found)}|", note)


def _distances(ax: Axes, found: Diagnosis) -> None:
    places = np.arange(len(found.cooks), dtype=float)
    kept = np.union1d(cloud(places, found.cooks), _name_extremes(ax, found, places, found.cooks, found.cooks))
    lines(ax, [[(place, 0), (place, found.cooks[place])] for place in kept], color=BLUE, linewidth=1)
    ax.set_ylim(bottom=0)
    finish(ax, "Position of row", "Cook's distance", thinned(len(kept), int(np.isfinite(found.cooks).sum())))


def _leverage(ax: Axes, found: Diagnosis) -> None:
    leverage = np.where(np.isfinite(found.standard), found.leverage, np.nan)
    notes = [_points(ax, found, leverage, found.standard, found.cooks)]
    if alone := np.count_nonzero(found.leverage == 1):
        notes.append(f"Not shown: {alone:,} with a leverage of 1")
    _smooth(ax, found, leverage, found.standard)
    ax.axhline(0, **GUIDE)
    ax.set_xlim(0, max(1.08 * np.nanmax(leverage), _NARROWEST))
    ax.set_ylim(ax.get_ylim())  # The contours run off to infinity.
    across = np.linspace(0, min(ax.get_xlim()[1], 1), 200)[1:]
    for distance, dashes in ((0.5, "--"), (1, ":")):
        height = found.contour(across, distance)
        if height.min() < np.abs(ax.get_ylim()).max():
            ax.plot(across, height, color=GREY, linestyle=dashes, linewidth=1, label=f"Cook's distance {distance}")
            ax.plot(across, -height, color=GREY, linestyle=dashes, linewidth=1)
    finish(ax, "Leverage", _standard_label(found), "\n".join(filter(None, notes)))


_PANELS = {
    1: ("Residuals vs fitted", _residuals),
    2: ("Q–Q residuals", _quantiles),
    3: ("Scale–location", _spread),
    4: ("Cook's distance", _distances),
    5: ("Residuals vs leverage", _leverage),
}
