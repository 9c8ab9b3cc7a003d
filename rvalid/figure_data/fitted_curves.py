"""A model's response and predictions along one axis, with the fitted curve if that axis alone decides it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arguments import check_model_name
from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.syntax import Node, names_in
from rvalid.formula.values.columns import Table, to_value
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor
from rvalid.frames import column
from rvalid.models.base.abilities import HasIntervals, HasLink, HasResiduals
from rvalid.models.base.model import Fit, Model
from rvalid.resampling.final_fit import choose_run, final_fit
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import held_out_of
from rvalid.results.validation import is_result, runs_of
from rvalid.text import clip

_GRID = 400
_MOST_STEPS = 20
_EPSILON = float(np.finfo(float).eps)


class Curve(NamedTuple):
    """`band` has the lower and the upper confidence limits, if the model gives any."""

    x: Floats
    y: Floats
    band: tuple[Floats, Floats] | None = None


@dataclass(frozen=True, eq=False)
class Profile:
    """`position` places each entry of `held_out` on the axis `name`. On an axis of `levels` it counts from 0.

    `curve` is fitted to the training rows, and `stepped` if it has values only at its own positions. `on_curve`
    says that the axis is the prediction itself, and `first_only` that later predictions of a row were left out.
    """

    held_out: HeldOut
    name: str
    position: Floats
    levels: tuple[str, ...] = ()
    is_date: bool = False
    curve: Curve | None = None
    stepped: bool = False
    on_curve: bool = False
    first_only: bool = False
    scores: bool = False

    @property
    def has_classes(self) -> bool:
        return self.held_out.response.event is not None


def usual_residual(x: Any) -> str:
    """The type that `residuals` gives by default."""
    own = x.trained.can(HasResiduals) if isinstance(x, Fit) else None
    return own.usual_residual if own else "response"


class _Source(NamedTuple):
    """Predictions with their model's columns, the frame that those came from, and the rows used of it."""

    held_out: HeldOut
    model: Model
    table: Table
    frame: pd.DataFrame
    rows: Ints
    needs: list[Node]


def _source(x: Any, model: Any) -> _Source:
    check_model_name(model)
    if isinstance(x, Fit):
        if model is not None and model != x.model.label:
            raise RvalidError(f"There is no model {clip(repr(model))}. A fit has only one, so leave model= out.")
        return _Source(held_out_of(x)[0], x.model, x.sample.table, x.frame, x.rows, x.trained.needs())
    if not is_result(x):
        raise RvalidError(
            f"plot_fit needs a fit, such as lm('y ~ x', data), or the result of cv, not {type(x).__name__}. "
            "For predictions alone use plot_residuals."
        )
    run = choose_run(runs_of(x, "plot_fit"), model)
    table = run.tested.table
    needs = [node for part in run.model.parts() for node in part.variables(table.header).values()]
    return _Source(HeldOut.of_run(run), run.model, table, run.test_frame, run.test_rows, needs)


def profile(x: Any, model: Any, against: str | None, level: float) -> Profile:
    """For a result, the predictions are the held-out ones, and the curve is that of the final fit."""
    if not isinstance(against, str | None):
        raise RvalidError(f"against must be the name of a column, not {type(against).__name__}.")
    source = _source(x, model)
    held_out = source.held_out
    if not held_out.response.predicts_values:
        raise RvalidError(
            f"plot_fit is for a number or two classes, which {clip(held_out.response.name)!r} is not. "
            "Use plot_calibration or plot_roc."
        )
    if held_out.rows_repeat:
        held_out = held_out.take(np.unique(held_out.row, return_index=True)[1])
    gives_scores = source.model.traits.gives_scores
    predictors = {name for node in source.needs for name in names_in(node) if name in source.table.columns}
    only_predictor = predictors.pop() if len(predictors) == 1 and not gives_scores else None
    name = only_predictor if against is None else against
    if name is None:
        found = _along_predictions(held_out, source.model, x)
    else:
        value = source.table.columns.get(name) or to_value(column(source.frame, name), name).take(source.rows)
        fit = None
        if name == only_predictor:
            fit = x if isinstance(x, Fit) else final_fit(x, model)
        found = _along_column(held_out, name, value, fit, level)
    return replace(found, first_only=source.held_out.rows_repeat, scores=gives_scores)


def _along_predictions(held_out: HeldOut, model: Model, x: Any) -> Profile:
    family = model.traits.family
    probabilities = held_out.response.scale == "probabilities"
    if family is not None and probabilities:
        linked = x.trained.can(HasLink) if isinstance(x, Fit) else None
        inside = np.clip(held_out.predicted, _EPSILON, 1 - _EPSILON)
        eta = linked.link(x.trained.inputs(x.sample.table)) if linked else family.curve.apply(inside)
        grid = np.linspace(eta.min(), eta.max(), _GRID)
        curve = Curve(grid, family.mean(grid))
        return Profile(held_out, f"Linear predictor ({family.link})", eta, curve=curve, on_curve=True)
    if model.traits.gives_scores:
        return Profile(held_out, "Score", held_out.predicted, on_curve=True)
    ends = np.array([held_out.predicted.min(), held_out.predicted.max()])
    name = "Predicted probability" if probabilities else "Predicted value"
    return Profile(held_out, name, held_out.predicted, curve=Curve(ends, ends), on_curve=True)


def _along_column(held_out: HeldOut, name: str, value: Value, fit: Fit | None, level: float) -> Profile:
    if isinstance(value, Numbers) and value.values.ndim > 1:
        raise RvalidError(f"{clip(name)!r} is a matrix, so it cannot be an axis. Name a column with against=.")
    present = ~value.missing() if isinstance(value, Factor) else np.isfinite(value.values)
    held_out = held_out.take(present[held_out.row])
    if len(held_out.row) == 0:
        raise RvalidError(f"{clip(name)!r} is missing in every row that was predicted. Name another column.")
    if isinstance(value, Factor) or value.kind == "logical":
        return _along_levels(held_out, name, as_factor(value).take(held_out.row), fit, level)
    found = Profile(held_out, name, value.values[held_out.row], is_date=value.kind == "date")
    if fit is None:
        return found
    known = fit.sample.table.columns.get(name, value)  # A published fit has no rows of its own.
    assert isinstance(known, Numbers)
    known = known.take(np.flatnonzero(np.isfinite(known.values)))
    # factor(x) has no value between those on which it was trained.
    discrete = bool(fit.trained.final.design.factors)
    if discrete:
        seen = np.unique(known.values)
        grid = seen[np.unique(np.linspace(0, len(seen) - 1, _GRID).astype(int))]
    else:
        ends = [end(each) for end in (np.min, np.max) for each in (known.values, found.position)]
        grid = np.linspace(min(ends), max(ends), _GRID)
        known = replace(known, kind="date" if found.is_date else "numeric")
    curve = _curve(fit, name, replace(known, values=grid), grid, level)
    return replace(found, curve=curve, stepped=discrete and len(grid) <= _MOST_STEPS)


def _along_levels(held_out: HeldOut, name: str, factor: Factor, fit: Fit | None, level: float) -> Profile:
    factor = factor.recode(factor.used())
    found = Profile(held_out, name, factor.codes.astype(float), factor.levels)
    if fit is None:
        return found
    known = fit.sample.table.columns.get(name, factor)
    places, rows = np.unique(as_factor(known).recode(factor.levels).codes, return_index=True)
    curve = _curve(fit, name, known.take(rows[places >= 0]), places[places >= 0].astype(float), level)
    return replace(found, curve=curve, stepped=True)


def _curve(fit: Fit, name: str, value: Value, positions: Floats, level: float) -> Curve:
    table = Table({name: value}, len(value), fit.sample.table.header)
    predicted = fit.trained.predict(table)
    with_intervals = fit.trained.can(HasIntervals)
    if with_intervals is None:
        return Curve(positions, predicted)
    bounds = with_intervals.intervals(fit.trained.inputs(table), "confidence", level, on_link=False)
    return Curve(positions, predicted, (bounds["lwr"], bounds["upr"]))
