"""The data beside a model's predictions: the fit, and its residuals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.assess.casewise import residuals
from rvalid.assess.profiles import Profile, profile
from rvalid.assess.sources import assessments_of
from rvalid.assess.trends import binned_means
from rvalid.errors import RvalidError
from rvalid.models.abilities import HasResiduals
from rvalid.models.model import Fit
from rvalid.plots.canvas import (
    BLUE,
    GREY,
    GUIDE,
    ORANGE,
    SKY,
    VERMILION,
    canvas,
    dots,
    finish,
    lines,
    named_ticks,
    next_look,
    series,
)
from rvalid.plots.inputs import check_threshold, shown
from rvalid.plots.labels import event_of, names, response_of
from rvalid.plots.thinning import MOST_POINTS, cloud, evenly, thinned
from rvalid.text import clip

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
    x: Any, *, against: str | None = None, threshold: float | None = None, model: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the response and the fitted curve, with the residuals between. In R: ``plot(y ~ x); abline(fit)``.

    With one predictor, that is the horizontal axis. With several, it is the prediction itself, or for a binomial
    glm the linear predictor. Two classes are coloured by their outcome at the threshold; binomial trials are drawn
    as proportions. Past 3,000 points a sample is drawn, with the outliers, and the legend says so.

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
    model
        The model's name in the `model` column, if there are several.
    ax
        As for `plot_roc`.

    Examples
    --------
    >>> plot_fit(lm("mpg ~ poly(horsepower, 2)", dataset("auto"))).get_xlabel()
    'horsepower'
    """
    if not isinstance(x, Fit) and not (isinstance(x, pd.DataFrame) and "n_test" in x.columns):
        raise RvalidError(
            f"plot_fit needs a fit, such as lm('y ~ x', data), or the result of cv, not {type(x).__name__}. "
            "For predictions alone use plot_residuals."
        )
    if not isinstance(against, str | None):
        raise RvalidError(f"against must be the name of a column, not {type(against).__name__}.")
    threshold, found = check_threshold(threshold), profile(x, model, against)
    held, outcome = found.assessment, found.assessment.response
    if threshold is not None and not outcome.levels:
        raise RvalidError(f"threshold= is for two classes, which {clip(outcome.name)!r} is not. Leave it out.")
    ax, kept = canvas(ax), cloud(found.position, held.actual)
    position = _positions(ax, found, kept)
    if outcome.levels:
        _classes(ax, found, kept, position, held.cut(threshold))
    else:
        _numbers(ax, found, kept, position, "Residual" if isinstance(x, Fit) else "Held-out residual")
    if found.curve is not None:
        _curve(ax, found, *found.curve, "Fitted" if isinstance(x, Fit) else "Fitted to all training rows")
    elif not found.scores:
        style: dict[str, Any] = dots(len(kept)) | {
            "marker": "_",
            "markeredgewidth": 1.2,
            "color": GREY if outcome.levels else VERMILION,
        }
        ax.plot(
            position,
            held.predicted[kept],
            label="Fitted" if isinstance(x, Fit) else "Held-out prediction",
            **style,
        )
    notes = [thinned(len(kept), len(held.row)), "Each row's first held-out prediction" * found.first_only]
    return finish(ax, found.name, _response(found), "\n".join(filter(None, notes)))


def _response(found: Profile) -> str:
    outcome = found.assessment.response
    if outcome.levels:
        return event_of(outcome) if found.scores else f"Probability of {event_of(outcome)}"
    return "Proportion, " * (outcome.trials is not None) + response_of(outcome)


def _positions(ax: Axes, found: Profile, kept: Ints) -> Floats:
    """Set up the horizontal axis, and place the points on it. Those at one level are spread out sideways."""
    position = found.position[kept]
    if found.levels:
        if len(found.levels) <= _MOST_UPRIGHT:
            named_ticks(ax.xaxis, names(found.levels, 60 // len(found.levels), 3), _MOST_UPRIGHT)
        else:
            named_ticks(ax.xaxis, names(found.levels, 20, 1), _MOST_LEVELS, fontsize="small", rotation=90)
    if found.is_date:
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        ax.xaxis.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    if found.levels or found.stepped:
        position += 0.8 * _half_step(found) * (2 * (np.arange(len(kept)) * _GOLDEN % 1) - 1)
    return position


def _half_step(found: Profile) -> float:
    places = () if found.levels or found.curve is None else found.curve[0]
    return 0.35 * (float(np.diff(places).min()) if len(places) > 1 else 1)


def _curve(ax: Axes, found: Profile, x: Floats, y: Floats, label: str) -> None:
    colour = "0.3" if found.assessment.response.levels else VERMILION
    if found.stepped:
        kept, half = evenly(len(x), _MOST_STEPS), _half_step(found)
        x, y = (x[kept, None] + [-half, half, np.nan]).ravel(), np.repeat(y[kept], 3)
    if found.on_curve:
        label = (
            "Observed = predicted" if np.array_equal(x, y) and not found.assessment.response.levels else "Probability"
        )
    ax.plot(x, y, color=colour, linewidth=1.8, zorder=3, label=label)


def _numbers(ax: Axes, found: Profile, kept: Ints, position: Floats, label: str) -> None:
    actual, predicted = found.assessment.actual[kept], found.assessment.predicted[kept]
    segments = np.stack([np.column_stack([position, actual]), np.column_stack([position, predicted])], axis=1)
    ax.plot(position, actual, marker="o", color=BLUE, label="Observed", **dots(len(kept)))
    lines(ax, segments, color=GREY, alpha=0.8 if len(kept) <= 100 else 0.4 if len(kept) <= 1000 else 0.12, label=label)


def _classes(ax: Axes, found: Profile, kept: Ints, position: Floats, cut: float) -> None:
    cells, actual = found.assessment.cases("all", cut).cell, found.assessment.actual[kept]
    for cell, (name, colour, marker) in enumerate(_OUTCOMES):
        inside, label = cells[kept] == cell, f"{name} ({np.count_nonzero(cells == cell):,})"
        style: dict[str, Any] = dots(len(kept)) | {
            "markersize": 6,
            "color": colour,
            "marker": marker,
            "zorder": 2 + cell % 2 / 2,
        }
        ax.plot(position[inside], actual[inside], label=label, **style)
    if not found.scores:
        ax.axhline(cut, linestyle="--", label=f"Threshold {cut:.4g}", **GUIDE)
    elif found.on_curve:
        ax.axvline(cut, linestyle="--", label=f"Threshold {cut:.4g}", **GUIDE)
    if found.scores:
        ax.set_yticks([0, 1])


def plot_residuals(
    x: Any, predicted: Any = None, *, type: str | None = None, model: Any = None, ax: Axes | None = None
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
    from matplotlib.patheffects import withStroke

    if predicted is not None:
        (held,) = assessments_of(x, predicted)
        x = {"actual": held.actual, "predicted": held.predicted}
    models = shown(residuals(x, type), x, None, None, model, classes=None)
    ax, drawn, several = canvas(ax), 0, len(models) > 1
    halo = [withStroke(linewidth=4, foreground="white")]
    for _, name, held, table in models:
        across, up, look = table.predicted.to_numpy(), table.residual.to_numpy(), next_look(ax)
        kept, finite = cloud(across, up, max(MOST_POINTS // len(models), 300)), np.isfinite(across) & np.isfinite(up)
        series(ax, across[kept], up[kept], look, label=name * several, **dots(len(kept) * len(models)))
        drawn += len(kept)
        if finite.any() and len((trend := binned_means(across[finite], up[finite], len(held.labels)))[0]) > 2:
            style = {"color": look.color, "linestyle": look.linestyle} if several else {"color": VERMILION}
            ax.plot(*trend, linewidth=2, zorder=3, path_effects=halo, label="Mean in bins" * (not several), **style)
    ax.axhline(0, **GUIDE)
    note = thinned(drawn, sum(len(each.table) for each in models)) or "Lines join the means in bins" * several
    outcomes = [each.held.response for each in models]
    return finish(ax, _predicted(outcomes, models[0].held.are_probabilities), _residual(x, type), note)


def _predicted(outcomes: list[Any], are_probabilities: bool) -> str:
    if all(outcome.kind == "binary" for outcome in outcomes):
        return "Predicted probability" if are_probabilities else "Score"
    responses = set(map(response_of, outcomes))
    return "Predicted value" if len(responses) > 1 or "actual" in responses else f"Predicted {responses.pop()}"


def _residual(x: Any, kind: str | None) -> str:
    own = x.trained.can(HasResiduals) if isinstance(x, Fit) else None
    kind = kind or (own.usual_residual if own else "response")
    words = "held-out " * hasattr(x, "_record") + {"response": "", "pearson": "Pearson "}.get(kind, f"{kind} ")
    return (label := f"{words}residual")[0].upper() + label[1:]
