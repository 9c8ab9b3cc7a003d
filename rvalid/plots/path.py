"""The path of a lasso or another elastic net."""

from __future__ import annotations

from typing import Any

import numpy as np

from rvalid.errors import RvalidError
from rvalid.fits.given_fits import able
from rvalid.models.base.abilities import HasPenaltyPath, PenaltyPath
from rvalid.models.base.model import Fit
from rvalid.plots.canvas import GUIDE, Axes, canvas, finish, lines, next_look, series
from rvalid.plots.labels import names
from rvalid.text import counted

_MOST_NAMED = 10


def plot_path(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """Draw each coefficient against the penalty, and mark the fit's own. In R: ``plot(fit, xvar = "lambda")``.

    The coefficients are in their columns' own units, as in R; use ``scale()`` in the formula to compare their sizes.
    The ten columns that enter first are named, and the top axis counts the coefficients that are not zero.

    Parameters
    ----------
    fit
        The fit of `glmnet`.
    ax
        As for `plot_roc`.

    Examples
    --------
    >>> plot_path(glmnet("mpg ~ horsepower + weight + year", gaussian, dataset("auto"), seed=1)).get_xlabel()
    'Penalty'
    """
    path = _visible_path(fit)
    ax = canvas(ax)
    is_in = path.slopes != 0
    order = np.lexsort((-np.abs(path.slopes[-1]), is_in.argmax(axis=0)))
    named, others = order[:_MOST_NAMED], order[_MOST_NAMED:]
    ax.set_xscale("log")
    for j, name in zip(named, names(path.names[j] for j in named), strict=True):
        series(ax, path.penalties, path.slopes[:, j], next_look(ax), marker="", label=name)
    if len(others):
        paths = [np.column_stack([path.penalties, path.slopes[:, j]]) for j in others]
        lines(ax, paths, color="0.7", label=counted(len(others), "other"))
    if path.chosen > 0:
        ax.axvline(path.chosen, linestyle="--", label=f"This fit, at {path.chosen:.3g}", **GUIDE)
    top = ax.secondary_xaxis("top")
    places = np.unique(np.linspace(0, len(path.penalties) - 1, 7).round().astype(int))
    top.set_xticks(path.penalties[places], [f"{count:,}" for count in is_in[places].sum(axis=1)])
    top.set_xticks([], minor=True)
    top.set_xlabel("Coefficients that are not zero", fontsize="small")
    return finish(ax, "Penalty", "Coefficient")


def _visible_path(fit: Any) -> PenaltyPath:
    """The part of the path that a log axis can show, and the columns that are not zero all along it."""
    path = able(fit, HasPenaltyPath, "plot_path", "glmnet").penalty_path()
    slopes = path.slopes[path.penalties > 0]
    moves = (slopes != 0).any(axis=0)
    if not moves.any():
        raise RvalidError("Every coefficient is zero at every penalty, so there is no path to draw.")
    names = tuple(name for name, is_moving in zip(path.names, moves, strict=True) if is_moving)
    return PenaltyPath(path.penalties[path.penalties > 0], slopes[:, moves], names, path.chosen)
