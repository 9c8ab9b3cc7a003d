"""A model's response and predictions along one axis, with the fitted curve if that axis alone decides it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.assess.sources import assessments_of
from rvalid.errors import RvalidError
from rvalid.formula.syntax import names_in
from rvalid.formula.values.columns import Table, to_value
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor
from rvalid.frames import column
from rvalid.models.abilities import HasLink
from rvalid.models.model import Fit, Model
from rvalid.resampling.assessment import Assessment
from rvalid.resampling.final import choose_run, final_fit
from rvalid.resampling.validation import record_of
from rvalid.text import clip

_GRID = 400
_MOST_STEPS = 20
_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Profile:
    """`position` places each entry of `assessment` on the axis `name`. On an axis of `levels` it counts from 0.

    `curve` is fitted to the training rows, and `stepped` if it has values only at its own positions. `on_curve`
    says that the axis is the prediction itself, and `first_only` that later predictions of a row were left out.
    """

    assessment: Assessment
    name: str
    position: Floats
    levels: tuple[str, ...] = ()
    is_date: bool = False
    curve: tuple[Floats, Floats] | None = None
    stepped: bool = False
    on_curve: bool = False
    first_only: bool = False
    scores: bool = False


def profile(x: Any, model: Any, against: str | None) -> Profile:
    """For a result, the predictions are the held-out ones, and the curve is that of the final fit."""
    if isinstance(x, Fit):
        assessment, spec, table = assessments_of(x)[0], x.model, x.sample.table
        frame, rows = x.frame, x.rows
        nodes = x.trained.needs()
        if model is not None and model != assessment.label:
            raise RvalidError(f"There is no model {clip(repr(model))}. A fit has only one, so leave model= out.")
    else:
        record = record_of(x, "plot_fit")
        run = choose_run(record, model)
        assessment, spec, table = run.assessment(), run.model, run.tested.table
        frame, rows = record.test_frame, record.test_rows
        nodes = [node for part in spec.parts() for node in part.variables(table.header).values()]
    first_only = assessment.rows_repeat
    assessment = assessment.take(np.unique(assessment.row, return_index=True)[1]) if first_only else assessment
    predictors = list(dict.fromkeys(name for node in nodes for name in names_in(node) if name in table.columns))
    alone = predictors[0] if len(predictors) == 1 and not spec.traits.gives_scores else None
    name = alone if against is None else against
    if name is None:
        found = _along_predictions(assessment, spec, x)
    else:
        value = table.columns.get(name) or to_value(column(frame, name), name).take(rows)
        fit = None
        if name == alone:
            fit = x if isinstance(x, Fit) else final_fit(x, model)
        found = _along_column(assessment, name, value, fit)
    return replace(found, first_only=first_only, scores=spec.traits.gives_scores)


def _along_predictions(assessment: Assessment, model: Model, x: Any) -> Profile:
    family = model.traits.family
    probabilities = assessment.response.scale == "probabilities"
    if family is not None and probabilities:
        linked = x.trained.can(HasLink) if isinstance(x, Fit) else None
        inside = np.clip(assessment.predicted, _EPSILON, 1 - _EPSILON)
        eta = linked.link(x.trained.inputs(x.sample.table)) if linked else family.curve.apply(inside)
        grid = np.linspace(eta.min(), eta.max(), _GRID)
        with np.errstate(all="ignore"):
            curve = grid, family.curve.inverse(grid)
        return Profile(assessment, f"Linear predictor ({family.link})", eta, curve=curve, on_curve=True)
    if model.traits.gives_scores:
        return Profile(assessment, "Score", assessment.predicted, on_curve=True)
    ends = np.array([assessment.predicted.min(), assessment.predicted.max()])
    name = "Predicted probability" if probabilities else "Predicted value"
    return Profile(assessment, name, assessment.predicted, curve=(ends, ends), on_curve=True)


def _along_column(assessment: Assessment, name: str, value: Value, fit: Fit | None) -> Profile:
    if isinstance(value, Numbers) and value.values.ndim > 1:
        raise RvalidError(f"{clip(name)!r} is a matrix, so it cannot be an axis. Name a column with against=.")
    assessment = assessment.take(
        (~value.missing() if isinstance(value, Factor) else np.isfinite(value.values))[assessment.row]
    )
    if len(assessment.row) == 0:
        raise RvalidError(f"{clip(name)!r} is missing in every row that was predicted. Name another column.")
    if isinstance(value, Factor) or value.kind == "logical":
        return _along_levels(assessment, name, as_factor(value).take(assessment.row), fit)
    found = Profile(assessment, name, value.values[assessment.row], is_date=value.kind == "date")
    if fit is None:
        return found
    known = fit.sample.table.columns[name]
    assert isinstance(known, Numbers)
    # factor(x) has no value between those on which it was trained.
    discrete = bool(fit.trained.final.design.factors)
    if discrete:
        seen = np.unique(known.values)
        grid = seen[np.unique(np.linspace(0, len(seen) - 1, _GRID).astype(int))]
    else:
        ends = [end(each) for end in (np.min, np.max) for each in (known.values, found.position)]
        grid = np.linspace(min(ends), max(ends), _GRID)
        known = replace(known, kind="date" if found.is_date else "numeric")
    curve = grid, _predict(fit, name, replace(known, values=grid))
    return replace(found, curve=curve, stepped=discrete and len(grid) <= _MOST_STEPS)


def _along_levels(assessment: Assessment, name: str, factor: Factor, fit: Fit | None) -> Profile:
    factor = factor.recode(factor.used())
    found = Profile(assessment, name, factor.codes.astype(float), factor.levels)
    if fit is None:
        return found
    known = fit.sample.table.columns[name]
    places, rows = np.unique(as_factor(known).recode(factor.levels).codes, return_index=True)
    curve = places[places >= 0].astype(float), _predict(fit, name, known.take(rows[places >= 0]))
    return replace(found, curve=curve, stepped=True)


def _predict(fit: Fit, name: str, value: Value) -> Floats:
    return fit.trained.predict(Table({name: value}, len(value), fit.sample.table.header))
