"""The data beside a model's predictions."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from rvalid.arguments import fraction, optional_threshold
from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.figure_data.fitted_curves import Curve, Profile, profile
from rvalid.figure_data.quoted_estimates import threshold_in_use
from rvalid.plots.canvas import (
    BLUE,
    GREY,
    GUIDE,
    ORANGE,
    SKY,
    VERMILION,
    Axes,
    canvas,
    date_ticks,
    dots,
    finish,
    lines,
    named_ticks,
)
from rvalid.plots.labels import IN_SAMPLE, as_held_out, event_of, names, percent, response_of
from rvalid.plots.thinning import cloud, evenly, thinned
from rvalid.results.sources import Source
from rvalid.text import clip

_OUTCOMES = (
    ("True positive", BLUE, "o"),
    ("False positive", VERMILION, "X"),
    ("True negative", SKY, "s"),
    ("False negative", ORANGE, "^"),
)
_MOST_UPRIGHT = 6
_MOST_LEVELS = 35
_MOST_STEPS = 1000
_GOLDEN = 0.618034  # Its multiples spread evenly, with no random numbers.


def plot_fit(
    x: Source,
    *,
    against: str | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    model: Hashable = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the response and the fitted curve, with the residuals between. In R: ``plot(y ~ x); abline(fit)``.

    With one predictor, that is the horizontal axis, and the curve of an lm or a glm has a confidence band. With
    several, it is the prediction itself, or for a binomial glm the linear predictor. Two classes are coloured by
    their outcome at the threshold; binomial trials are drawn as proportions. Past 3,000 points a sample is drawn,
    with the outliers, and the legend says so.

    Parameters
    ----------
    x
        A fit, or a result. Of a result, the points are the rows that were tested, residuals and outcomes come from
        each row's first held-out prediction, and the curve is that of `final_fit`.
    against
        A column for the horizontal axis. Unless it is the only predictor no one curve exists, so each row's own
        prediction is marked instead.
    threshold
        For two classes. By default the run's threshold, or 0.5.
    level
        The confidence level of the band.
    model
        The model's name in the `model` column, if there are several.
    ax
        As for `plot_roc`.

    Examples
    --------
    >>> plot_fit(lm("mpg ~ poly(horsepower, 2)", dataset("auto"))).get_xlabel()
    'horsepower'
    """
    threshold = optional_threshold(threshold)
    level = fraction("level", level)
    found = profile(x, model, against, level)
    held_out = found.held_out
    if threshold is not None and not found.has_classes:
        raise RvalidError(
            f"threshold= is for two classes, which {clip(held_out.response.name)!r} is not. Leave it out."
        )
    ax = canvas(ax)
    kept = cloud(found.position, held_out.actual)
    position = _positions(ax, found, kept)
    if found.has_classes:
        _classes(ax, found, kept, position, threshold)
    else:
        _numbers(ax, found, kept, position)
    if found.curve is not None:
        _curve(ax, found, found.curve, level)
    elif not found.scores:
        _own_predictions(ax, found, kept, position)

    notes = [thinned(len(kept), len(held_out.row))]
    if found.first_only:
        notes.append("Each row's first held-out prediction")
    if held_out.scheme.in_sample:
        notes.append(IN_SAMPLE)
    return finish(ax, found.name, _response_label(found), "\n".join(filter(None, notes)))


def _response_label(found: Profile) -> str:
    response = found.held_out.response
    if found.has_classes:
        return event_of(response) if found.scores else f"Probability of {event_of(response)}"
    if response.trials is not None:
        return f"Proportion, {response_of(response)}"
    return response_of(response)


def _positions(ax: Axes, found: Profile, kept: Ints) -> Floats:
    """Set up the horizontal axis, and place the points on it. Those at one level are spread out sideways."""
    position = found.position[kept]
    if found.levels:
        if len(found.levels) <= _MOST_UPRIGHT:
            named_ticks(ax.xaxis, names(found.levels, 60 // len(found.levels), 3), _MOST_UPRIGHT)
        else:
            named_ticks(ax.xaxis, names(found.levels, 20, 1), _MOST_LEVELS, fontsize="small", rotation=90)
    if found.is_date:
        date_ticks(ax.xaxis)
    if found.levels or found.stepped:
        position += 0.8 * _half_step(found) * (2 * (np.arange(len(kept)) * _GOLDEN % 1) - 1)
    return position


def _half_step(found: Profile) -> float:
    if found.levels or found.curve is None or len(found.curve.x) == 1:
        return 0.35
    return 0.35 * float(np.diff(found.curve.x).min())


def _curve(ax: Axes, found: Profile, curve: Curve, level: float) -> None:
    x = curve.x
    heights = [curve.y] if curve.band is None else [curve.y, *curve.band]
    if found.stepped:
        kept = evenly(len(x), _MOST_STEPS)
        half = _half_step(found)
        x = (x[kept, None] + [-half, half, np.nan]).ravel()
        heights = [np.repeat(each[kept], 3) for each in heights]
    colour = "0.3" if found.has_classes else VERMILION
    ax.plot(x, heights[0], color=colour, linewidth=1.8, zorder=3, label=_curve_label(found, curve))
    if curve.band is not None:
        label = f"{percent(level)} confidence band"
        ax.fill_between(x, heights[1], heights[2], color=colour, alpha=0.2, linewidth=0, zorder=2.5, label=label)


def _curve_label(found: Profile, curve: Curve) -> str:
    if not found.on_curve:
        return "Fitted" if found.held_out.scheme.in_sample else "Fitted to all training rows"
    if np.array_equal(curve.x, curve.y) and not found.has_classes:
        return "Observed = predicted"
    return "Probability"


def _own_predictions(ax: Axes, found: Profile, kept: Ints, position: Floats) -> None:
    scheme = found.held_out.scheme
    label = "Fitted" if scheme.in_sample else as_held_out("prediction", scheme)
    style = dots(len(kept))
    style.update(marker="_", markeredgewidth=1.2, color=GREY if found.has_classes else VERMILION)
    ax.plot(position, found.held_out.predicted[kept], label=label, **style)


def _numbers(ax: Axes, found: Profile, kept: Ints, position: Floats) -> None:
    actual = found.held_out.actual[kept]
    predicted = found.held_out.predicted[kept]
    ax.plot(position, actual, marker="o", color=BLUE, label="Observed", **dots(len(kept)))
    segments = np.stack([np.column_stack([position, actual]), np.column_stack([position, predicted])], axis=1)
    label = as_held_out("residual", found.held_out.scheme)
    lines(ax, segments, color=GREY, alpha=float(np.clip(8 / np.sqrt(len(kept)), 0.12, 0.8)), label=label)


def _classes(ax: Axes, found: Profile, kept: Ints, position: Floats, threshold: float | None) -> None:
    held_out = found.held_out
    cells = held_out.cases("all", threshold).cell
    actual = held_out.actual[kept]
    for cell, (name, colour, marker) in enumerate(_OUTCOMES):
        inside = cells[kept] == cell
        style = dots(len(kept))
        style.update(markersize=6, color=colour, marker=marker, zorder=2.5 if name.startswith("False") else 2)
        ax.plot(position[inside], actual[inside], label=f"{name} ({np.count_nonzero(cells == cell):,})", **style)
    if found.scores:
        ax.set_yticks([0, 1])
    cut = threshold_in_use(held_out, threshold)
    if cut is None:
        return
    if not found.scores:
        ax.axhline(cut, linestyle="--", label=f"Threshold {cut:.4g}", **GUIDE)
    elif found.on_curve:
        ax.axvline(cut, linestyle="--", label=f"Threshold {cut:.4g}", **GUIDE)
