"""The candidates of a tuned model, and the choice among them."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.assess.choices import Choices, among_candidates, choices
from rvalid.errors import RvalidError
from rvalid.models.model import Fit
from rvalid.models.trained import Choice
from rvalid.plots.canvas import GREY, VERMILION, canvas, finish, lines, named_ticks, next_look, series, whole_ticks
from rvalid.plots.inputs import pick
from rvalid.plots.labels import AS_TYPED, names
from rvalid.plots.thinning import evenly, sampled
from rvalid.resampling.validation import record_of
from rvalid.tables.headings import metric_name
from rvalid.text import quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED = 30
_MOST_ON_A_SCALE = 300
_MOST_SERIES = 6
_MOST_FOLDS = 50


@dataclass(frozen=True, eq=False)
class _Scale:
    """Where the candidates stand: along a numeric setting, in a line for each value of the others; or in a list."""

    position: Floats
    members: dict[str, Ints]
    setting: str | None = None

    def points(self, members: Any, values: Any) -> tuple[Any, Any]:
        """Coordinates. A list of names runs down the page, where long ones can be read."""
        return (self.position[members], values) if self.setting else (values, self.position[members])


def plot_tuning(x: Any, *, model: Any = None, ax: Axes | None = None) -> Axes:
    """Draw each candidate's inner estimate and standard error, and ring the choice. In R: ``plot(caret::train(...))``.

    A grid's numeric setting is the horizontal axis, on a log scale if it spans a factor of 100; other candidates are
    listed by name. After nested validation the estimates and errors are means over the outer folds, thin lines show
    the folds, and each ring gives the number of folds that chose it. Of more than 30 names or 300 values, those
    chosen and those nearest in score are drawn.

    Parameters
    ----------
    x
        The fit of `tune`, or a result of validating it.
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
    tuner, tables = _tuned(x, model)
    found, nested = choices(tables), len(tables) > 1
    labels = tables[0].candidate.tolist()
    scale = _numeric_scale(tuner, labels, found) or _listed_scale(found)
    kept = np.concatenate(list(scale.members.values()))
    ax = canvas(ax, height=3.8 if scale.setting else max(2.6, 1.5 + 0.3 * len(kept)))
    if scale.setting:
        _numeric_axis(ax, scale.position[kept])
    else:
        named_ticks(ax.yaxis, names((labels[i] for i in kept), 32), _MOST_NAMED, fontsize="small")
        ax.set_ylim(len(kept) - 0.4, -0.6)
    for name, members in scale.members.items():
        _estimates(ax, scale, found, members, name or ("Mean estimate ± SE" if nested else "Estimate ± SE"))
    _choice(ax, scale, found, kept[found.times[kept] > 0], nested)
    if tuner.rule == "1se" and not nested and (best := found.best(tuner.maximize)) is not None:
        ends = found.estimate[best] + np.nan_to_num(found.std_error[best]) * np.array([-1, 1])
        band = ax.axhspan if scale.setting else ax.axvspan
        band(*ends, color=GREY, alpha=0.13, linewidth=0, label="Within one SE of the best")
        ax.use_sticky_edges = False
    score, note = f"{metric_name(found.metric)}, inner folds", sampled(len(kept), len(found.times), "candidates")
    return finish(ax, scale.setting, score, note) if scale.setting else finish(ax, score, "", note)


def _tuned(x: Any, model: Any) -> tuple[Choice, list[pd.DataFrame]]:
    if isinstance(x, Fit):
        found = [(x.model.label, among_candidates([x.trained.choices]))]
    elif isinstance(x, pd.DataFrame) and "n_test" in x.columns:
        runs = record_of(x, "plot_tuning").runs
        found = [(run.label, among_candidates(run.results.choices.values())) for run in runs]
    else:
        raise RvalidError(
            f"plot_tuning needs the fit of tune, or a result of validating it, not {type(x).__name__}. "
            "Give tune its data, or pass it to cv or holdout."
        )
    tuned = [found[i] for i in pick([label for label, _ in found], model) if found[i][1]]
    if not tuned:
        raise RvalidError("plot_tuning needs a model made by tune. For fixed models use plot_folds.")
    if len(tuned) > 1:
        raise RvalidError(
            f"Several models were tuned. Pass model= as {quoted((each[0] for each in tuned), last='or')}."
        )
    made = tuned[0][1]
    return made[0], [each.candidates for each in made]


def _numeric_scale(tuner: Choice, labels: list[Any], found: Choices) -> _Scale | None:
    """The numeric setting with the most values, unless the others would make too many lines."""
    settings = tuner.settings if tuner.settings[0] else [{"Candidate": name} for name in labels]
    columns = {str(name): [each.get(name) for each in settings] for name in settings[0]}
    sizes = {name: len(set(map(str, values))) for name, values in columns.items()}
    numeric = [name for name, values in columns.items() if sizes[name] > 1 and all(map(_is_number, values))]
    if not numeric:
        return None
    setting, groups = max(numeric, key=sizes.__getitem__), dict[str, list[int]]()
    position, others = (
        np.array(columns[setting], float),
        [name for name in columns if name != setting and sizes[name] > 1],
    )
    for i in found.shortlist(_MOST_ON_A_SCALE):
        groups.setdefault(", ".join(f"{name}={columns[name][i]}" for name in others), []).append(i)
    members = [np.array(sorted(group, key=position.__getitem__)) for group in groups.values()]
    return (
        _Scale(position, dict(zip(names(groups), members, strict=True)), setting)
        if len(groups) <= _MOST_SERIES
        else None
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and bool(np.isfinite(float(value)))


def _listed_scale(found: Choices) -> _Scale:
    kept, position = found.shortlist(_MOST_NAMED), np.zeros(len(found.times))
    position[kept] = np.arange(len(kept))
    return _Scale(position, {"": kept})


def _numeric_axis(ax: Axes, values: Floats) -> None:
    if values.min() > 0 and values.max() >= 100 * values.min() and np.median(values) < values.max() / 5:
        ax.set_xscale("log")
    elif np.all(values == np.rint(values)):
        whole_ticks(ax.xaxis)


def _estimates(ax: Axes, scale: _Scale, found: Choices, members: Ints, label: str) -> None:
    look, estimate, error = next_look(ax), found.estimate[members], found.std_error[members]
    if len(found.inner) > 1:
        rows = found.inner[evenly(len(found.inner), _MOST_FOLDS)]
        paths = [np.column_stack(scale.points(members, row[members])) for row in rows]
        lines(ax, paths, color=look.color, alpha=0.25, label="Outer folds" * (len(scale.members) == 1))
    bars = ax.vlines if scale.setting else ax.hlines
    bars(scale.position[members], estimate - error, estimate + error, color=look.color, linewidth=1.1)
    series(
        ax, *scale.points(members, estimate), look, linestyle=look.linestyle if scale.setting else "none", label=label
    )


def _choice(ax: Axes, scale: _Scale, found: Choices, chosen: Ints, nested: bool) -> None:
    x, y = scale.points(chosen, found.estimate[chosen])
    colour = VERMILION if len(scale.members) == 1 else GREY
    label = f"Chosen (times in {len(found.inner):,} folds)" if nested else "Chosen"
    ax.plot(x, y, "o", markersize=11, markerfacecolor="none", color=colour, markeredgewidth=1.5, zorder=4, label=label)
    for times, *point in zip(found.times[chosen], x, y, strict=True) if nested else ():
        ax.annotate(f"{times:,}", tuple(point), (6, 6), textcoords="offset points", color=colour, **AS_TYPED)
