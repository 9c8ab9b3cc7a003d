"""The candidates of a tuned model, and the choice among them."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.figure_data.candidates import Choices
from rvalid.figure_data.tuning import Search, searches
from rvalid.plots.canvas import (
    GREY,
    VERMILION,
    Axes,
    canvas,
    finish,
    lines,
    named_ticks,
    next_look,
    series,
    whole_ticks,
)
from rvalid.plots.inputs import pick
from rvalid.plots.labels import AS_TYPED, names
from rvalid.plots.thinning import evenly, sampled
from rvalid.results.sources import Source
from rvalid.tables.candidates import short_names
from rvalid.tables.headings import metric_name
from rvalid.text import quoted

_MOST_NAMED = 30
_MOST_ON_A_SCALE = 300
_MOST_SERIES = 6
_MOST_FOLDS = 50
_MOST_MARKED = 40


@dataclass(frozen=True, eq=False)
class _CandidateAxis:
    """Where the candidates stand: along a numeric setting, in a line for each value of the others; or in a list."""

    position: Floats
    members: dict[str, Ints]
    setting: str | None = None

    def points(self, members: Any, values: Any) -> tuple[Any, Any]:
        """Coordinates. A list of names runs down the page, where long ones can be read."""
        return (self.position[members], values) if self.setting else (values, self.position[members])


def plot_tuning(x: Source, *, model: Hashable = None, ax: Axes | None = None) -> Axes:
    """Draw each candidate's inner estimate and standard error, and ring the choice. In R: ``plot(caret::train(...))``.

    A grid's numeric setting is the horizontal axis, on a log scale if it is a penalty or spans a factor of 100; other
    candidates are listed by name. After nested validation the estimates and errors are means over the outer folds,
    thin lines show the folds, and each ring gives the number of folds that chose it. Of more than 30 names or 300
    values, those chosen and those nearest in score are drawn.

    Parameters
    ----------
    x
        The fit of `tune` or `glmnet`, or a result of validating it.
    model
        The model's name in the `model` column, if several were tuned.
    ax
        As for `plot_roc`.

    Examples
    --------
    >>> fit = tune(lm("mpg ~ poly(horsepower, degree)"), {"degree": [1, 2, 3, 4]}, data=dataset("auto"), seed=1)
    >>> plot_tuning(fit).get_xlabel()
    'degree'
    """
    search = _one_search(x, model)
    found = search.scores
    scale = _numeric_scale(search) or _listed_scale(found)
    kept = np.concatenate(list(scale.members.values()))
    if scale.setting:
        ax = canvas(ax)
        _numeric_axis(ax, scale.position[kept], search.first.log_axis)
    else:
        ax = canvas(ax, height=max(2.6, 1.5 + 0.3 * len(kept)))
        labels = short_names([str(search.candidates[i]) for i in kept])
        named_ticks(ax.yaxis, names(labels, 32), _MOST_NAMED, fontsize="small")
        ax.set_ylim(len(kept) - 0.4, -0.6)

    nested = search.fits > 1
    usual_label = "Mean estimate" if nested else "Estimate"
    if not search.first.in_sample:
        usual_label += " ± SE"
    for name, members in scale.members.items():
        _estimates(ax, scale, found, members, name or usual_label)
    _choice(ax, scale, found, kept[found.times[kept] > 0], nested)
    if search.first.rule == "1se" and not nested:
        _one_error_band(ax, scale, search)

    score = f"{metric_name(found.metric)}, {'training rows' if search.first.in_sample else 'inner folds'}"
    note = sampled(len(kept), len(found.times), "candidates")
    if scale.setting:
        return finish(ax, scale.setting, score, note)
    return finish(ax, score, "", note)


def _one_search(x: Any, model: Any) -> Search:
    by_label = searches(x)
    labels = list(by_label)
    tuned = {labels[i]: search for i in pick(labels, model) if (search := by_label[labels[i]])}
    if not tuned:
        raise RvalidError("plot_tuning needs a model made by tune or glmnet. For fixed models use plot_folds.")
    if len(tuned) > 1:
        raise RvalidError(f"Several models were tuned. Pass model= as {quoted(tuned, last='or')}.")
    return next(iter(tuned.values()))


def _numeric_scale(search: Search) -> _CandidateAxis | None:
    """The numeric setting with the most values, unless the others would make too many lines."""
    settings = search.first.settings
    if not settings[0]:
        settings = [{"Candidate": name} for name in search.candidates]
    columns = {str(name): [each.get(name) for each in settings] for name in settings[0]}
    sizes = {name: len(set(map(str, values))) for name, values in columns.items()}
    varied = [name for name in columns if sizes[name] > 1]
    numeric = [name for name in varied if all(map(_is_number, columns[name]))]
    if not numeric:
        return None
    setting = max(numeric, key=lambda name: sizes[name])
    position = np.array(columns[setting], float)
    groups: dict[str, list[int]] = {}
    for i in search.scores.shortlist(_MOST_ON_A_SCALE):
        others = ", ".join(f"{name}={columns[name][i]}" for name in varied if name != setting)
        groups.setdefault(others, []).append(i)
    if len(groups) > _MOST_SERIES:
        return None
    members = [np.array(sorted(group, key=lambda i: position[i])) for group in groups.values()]
    return _CandidateAxis(position, dict(zip(names(short_names(list(groups))), members, strict=True)), setting)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and bool(np.isfinite(float(value)))


def _listed_scale(found: Choices) -> _CandidateAxis:
    kept = found.shortlist(_MOST_NAMED)
    position = np.zeros(len(found.times))
    position[kept] = np.arange(len(kept))
    return _CandidateAxis(position, {"": kept})


def _numeric_axis(ax: Axes, values: Floats, wants_log: bool) -> None:
    is_geometric = values.max() >= 100 * values.min() and np.median(values) < values.max() / 5
    if values.min() > 0 and (wants_log or is_geometric):
        ax.set_xscale("log")
    elif np.all(values == np.rint(values)):
        whole_ticks(ax.xaxis)


def _estimates(ax: Axes, scale: _CandidateAxis, found: Choices, members: Ints, label: str) -> None:
    look = next_look(ax)
    if len(found.inner) > 1:
        rows = found.inner[evenly(len(found.inner), _MOST_FOLDS)]
        paths = [np.column_stack(scale.points(members, row[members])) for row in rows]
        lines(ax, paths, color=look.color, alpha=0.25, label="Outer folds" if len(scale.members) == 1 else "")
    estimate = found.estimate[members]
    error = found.std_error[members]
    crowded = len(members) > _MOST_MARKED
    bars = ax.vlines if scale.setting else ax.hlines
    bars(scale.position[members], estimate - error, estimate + error, color=look.color, lw=0.4 if crowded else 1.1)
    if not scale.setting:
        look = look._replace(linestyle="none")
    series(ax, *scale.points(members, estimate), look, markersize=2 if crowded else 4.5, label=label)


def _choice(ax: Axes, scale: _CandidateAxis, found: Choices, chosen: Ints, nested: bool) -> None:
    x, y = scale.points(chosen, found.estimate[chosen])
    colour = VERMILION if len(scale.members) == 1 else GREY
    label = f"Chosen (times in {len(found.inner):,} folds)" if nested else "Chosen"
    ax.plot(x, y, "o", markersize=11, markerfacecolor="none", color=colour, markeredgewidth=1.5, zorder=4, label=label)
    if nested:
        for times, point in zip(found.times[chosen], zip(x, y, strict=True), strict=True):
            ax.annotate(f"{times:,}", point, (6, 6), textcoords="offset points", color=colour, **AS_TYPED)


def _one_error_band(ax: Axes, scale: _CandidateAxis, search: Search) -> None:
    best = search.scores.best(search.first.maximize)
    if best is None:
        return
    estimate = search.scores.estimate[best]
    error = np.nan_to_num(search.scores.std_error[best])
    band = ax.axhspan if scale.setting else ax.axvspan
    band(estimate - error, estimate + error, color=GREY, alpha=0.13, linewidth=0, label="Within one SE of the best")
    ax.use_sticky_edges = False
