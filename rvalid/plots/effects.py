"""Each predictor's effect, in a panel of its own."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rvalid.arguments import flag, fraction
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.figure_data.effects import EffectCurves, Effects, EffectSurface, effects
from rvalid.models.base.model import Fit
from rvalid.plots.canvas import DETACHED, GREY, GUIDE, Axes, date_ticks, named_ticks, next_look, panels, series
from rvalid.plots.labels import AS_TYPED, names, percent, plain

_MOST_UPRIGHT = 5
_MOST_LEVELS = 25
_WIDEST_SHARED = 8  # Times the range of the middling panel.
_LARGEST_LOG = 50  # Beyond it a ratio is off any page, and under separation it would overflow.

Transform = Callable[[Floats], Floats]


def plot_effects(
    fit: Fit,
    predictors: str | Sequence[str] | None = None,
    *,
    level: float = 0.95,
    exponentiate: bool = False,
    ax: Axes | Sequence[Axes] | None = None,
) -> Axes | NDArray[np.object_]:
    """Draw each predictor's effect, with its confidence band. In R: ``termplot(fit, se = TRUE)``, or ``plot(gam)``.

    All the terms in a number, such as a spline's columns or a smooth, make one curve, measured from its mean over the
    rows. A factor's levels are points, measured from the first. A predictor that interacts with another gets a line at
    each of that one's levels or quartiles, and ``s(x, z)`` gets contours. Effects are on the scale of the linear
    predictor. There is no band after a penalty, selection, tuning, recalibration or a single imputation.

    Parameters
    ----------
    fit
        The fit of any regression, within any wrappers.
    predictors
        Columns of the data. By default all that the fit uses, up to 30. One name returns an Axes, and otherwise the
        result is an array of them.
    level
        The confidence level, which holds at each point by itself.
    exponentiate
        Draw odds, rate or hazard ratios, on a log axis.
    ax
        An Axes for each panel. By default a new figure is made.

    Examples
    --------
    >>> fit = lm("mpg ~ ns(weight, 3) + factor(origin)", dataset("auto"))
    >>> [ax.get_xlabel() for ax in plot_effects(fit)]
    ['weight', 'origin']
    """
    found = effects(fit, predictors, fraction("level", level))
    if flag("exponentiate", exponentiate) and not found.ratio_name:
        raise RvalidError("exponentiate=True is for a fit whose effects are log ratios, such as a logistic one.")
    axes = _axes(ax, len(found.panels))
    transform: Transform = _as_ratio if exponentiate else np.asarray
    label = _effect_label(found, exponentiate)
    for panel, each in zip(found.panels, axes, strict=True):
        if isinstance(panel, EffectSurface):
            _surface(each, panel, transform, label)
        else:
            _effect(each, panel, transform, label, exponentiate)
    if ax is None or ax is DETACHED:
        _finish_figure(axes, found, level)
    return axes[0] if isinstance(predictors, str) and len(axes) == 1 else np.array(axes, object)


def _as_ratio(logs: Floats) -> Floats:
    return np.asarray(np.exp(np.clip(logs, -_LARGEST_LOG, _LARGEST_LOG)))


def _effect_label(found: Effects, exponentiate: bool) -> str:
    if exponentiate:
        return found.ratio_name
    return f"Log {found.ratio_name.lower()}" if found.ratio_name else f"Effect on {found.scale}"


def _axes(given: Any, count: int) -> list[Axes]:
    across = 2 if count == 4 else min(count, 3)
    size = 1.8 + 2.4 * across + (count == 1), 0.7 + 2.5 * math.ceil(count / across)
    return panels(given, count, across, size, "For one, name it in predictors=.")


def _effect(ax: Axes, effect: EffectCurves, transform: Transform, label: str, on_log_axis: bool) -> None:
    ax.axhline(float(transform(np.zeros(()))), linestyle=":", **GUIDE)
    shifts = np.linspace(-0.3, 0.3, len(effect.lines) + 2)[1:-1]
    for line, shift, name in zip(effect.lines, shifts, names(line.label for line in effect.lines), strict=True):
        look = next_look(ax)
        if effect.levels:
            series(ax, effect.x + shift, transform(line.estimate), look, linestyle="none", label=name)
            if line.band:
                ax.vlines(
                    effect.x + shift, transform(line.band[0]), transform(line.band[1]), color=look.color, linewidth=1.4
                )
        else:
            series(ax, effect.x, transform(line.estimate), look, marker="", label=name)
            if line.band:
                low, high = map(transform, line.band)
                ax.fill_between(effect.x, low, high, color=look.color, alpha=0.18, linewidth=0)
    _horizontal_axis(ax, effect)
    if on_log_axis:
        ax.set_yscale("log")
        _ratio_axis(ax)
    ax.set_ylabel(plain(label, 30), **AS_TYPED)
    if len(effect.lines) > 1:
        for text in ax.legend(fontsize="x-small", edgecolor="none", handlelength=2.6).get_texts():
            text.set(**AS_TYPED)


def _horizontal_axis(ax: Axes, effect: EffectCurves) -> None:
    ax.set_xlabel(plain(effect.name, 32), **AS_TYPED)
    if not effect.levels:
        ax.vlines(effect.marks, 0, 0.025, transform=ax.get_xaxis_transform(), color=GREY, linewidth=0.5, alpha=0.6)
        if effect.is_date:
            date_ticks(ax.xaxis)
        return
    count = len(effect.levels)
    ax.set_xlim(-0.5, count - 0.5)
    if count <= _MOST_UPRIGHT:
        named_ticks(ax.xaxis, names(effect.levels, 30 // count, 3), count, fontsize="small")
    else:
        named_ticks(
            ax.xaxis,
            names(effect.levels, 14, 1),
            _MOST_LEVELS,
            fontsize="x-small",
            rotation=90 * (count * max(map(len, effect.levels)) > 25),
        )


def _ratio_axis(ax: Axes) -> None:
    from matplotlib.ticker import AutoLocator, LogLocator, NullLocator, StrMethodFormatter

    decades = np.ptp(np.log10(ax.get_ylim()))
    ax.yaxis.set_major_locator(AutoLocator() if decades < 0.8 else LogLocator(subs=(1, 2, 5) if decades < 3 else (1,)))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.yaxis.set_minor_locator(NullLocator())


def _surface(ax: Axes, surface: EffectSurface, transform: Transform, label: str) -> None:
    reach = float(np.nanmax(np.abs(surface.estimate))) or 1.0
    filled = ax.contourf(surface.x, surface.y, surface.estimate, 10, cmap="RdBu_r", vmin=-1.3 * reach, vmax=1.3 * reach)
    contours = ax.contour(filled, colors="0.25", linewidths=0.5)
    ax.clabel(contours, fmt=lambda height: f"{transform(np.array(height)):.3g}", fontsize="x-small")
    ax.plot(*surface.marks.T, ".", color="0.2", markersize=1.5, alpha=0.5)
    ax.set_xlabel(plain(surface.names[0], 32), **AS_TYPED)
    ax.set_ylabel(plain(surface.names[1], 30), **AS_TYPED)
    ax.set_title(plain(", ".join(filter(None, [label, surface.label])), 36), fontsize="small", **AS_TYPED)


def _finish_figure(axes: list[Axes], found: Effects, level: float) -> None:
    curves = [(each, panel) for each, panel in zip(axes, found.panels, strict=True) if isinstance(panel, EffectCurves)]
    if curves:
        _on_one_scale([each for each, _ in curves])
    has_bands = any(line.band for _, panel in curves for line in panel.lines)
    if notes := [*[f"Pointwise {percent(level)} confidence intervals"] * has_bands, *found.notes]:
        axes[0].figure.supxlabel("\n".join(notes), fontsize="small", color="0.3")


def _on_one_scale(axes: list[Axes]) -> None:
    """So that the effects' sizes can be compared. One that would flatten the others keeps a scale of its own."""
    is_log = axes[0].get_yscale() == "log"
    limits = np.array([each.get_ylim() for each in axes])
    spans = np.ptp(np.log(limits) if is_log else limits, axis=1)
    shares = spans <= _WIDEST_SHARED * np.quantile(spans, 0.5, method="lower")
    for each in compress(axes, shares):
        each.set_ylim(limits[shares].min(), limits[shares].max())
        if is_log:
            _ratio_axis(each)
