"""A model's response and predictions along one axis, with the fitted curve if that axis alone decides it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.assess.sources import helds_of
from rvalid.errors import RvalidError
from rvalid.formula.syntax import names_in
from rvalid.formula.values.columns import Table, to_value
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor
from rvalid.frames import column
from rvalid.models.fits import Fit
from rvalid.models.linear.regression import Regression, TrainedRegression
from rvalid.models.model import Model
from rvalid.resampling.assessment import Held
from rvalid.resampling.holdouts import choose_run, final_fit
from rvalid.resampling.validation import record_of
from rvalid.text import clip, quoted

_GRID = 400
_MOST_STEPS = 20
_EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Profile:
    """`position` places each entry of `held` on the axis `name`. On an axis of `levels` it counts from 0.

    `curve` is fitted to the training rows, and `stepped` if it has values only at its own positions. `on_curve`
    says that the axis is the prediction itself, and `first_only` that later predictions of a row were left out.
    """

    held: Held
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
        held, spec, table, frame, rows = helds_of(x)[0], x.model, x._sample.table, x._frame, x._rows
        if model is not None and model != held.label:
            raise RvalidError(f"There is no model {clip(repr(model))}. A fit has only one, so leave model= out.")
    else:
        record = record_of(x, "plot_fit")
        run = choose_run(record, model)
        held, spec, table = run.held(), run.job.model, run.job.target or run.job.sample.table
        frame, rows = None if run.job.target else record.frame, record.rows
    first_only = held.rows_repeat
    held = held.take(np.unique(held.row, return_index=True)[1]) if first_only else held
    predictors = _predictors(x._trained.final.model if isinstance(x, Fit) else spec, table)  # type: ignore[attr-defined]
    alone = predictors[0] if len(predictors) == 1 and not spec.gives_scores else None
    name = alone if against is None else against
    if name is None:
        found = _along_predictions(held, spec, x)
    else:
        value = table.columns.get(name) or _other_column(frame, name, predictors).take(rows)
        found = _along_column(
            held, name, value, (x if isinstance(x, Fit) else final_fit(x, model)) if name == alone else None
        )
    return replace(found, first_only=first_only, scores=spec.gives_scores)


def _predictors(model: Model, table: Table) -> list[str]:
    """The columns on which the predictions depend, offsets included."""
    nodes = [node for part in model.parts() for node in part.terms(table.header).variables.values()]
    return list(dict.fromkeys(name for node in nodes for name in names_in(node) if name in table.columns))


def _other_column(frame: Any, name: str, predictors: list[str]) -> Value:
    if frame is None:
        raise RvalidError(
            f"Of a separate test set only the model's columns are kept. Use {quoted(predictors, last='or')}."
        )
    return to_value(column(frame, name), name)


def _along_predictions(held: Held, model: Model, x: Any) -> Profile:
    trained = x._trained.final if isinstance(x, Fit) else None
    model = trained.model if isinstance(trained, TrainedRegression) else model
    if isinstance(model, Regression) and held.outcome.kind == "binary":
        link = model.distribution.curve
        inside = np.clip(held.predicted, _EPSILON, 1 - _EPSILON)
        eta = trained.eta if isinstance(trained, TrainedRegression) else link.apply(inside)
        grid = np.linspace(eta.min(), eta.max(), _GRID)
        with np.errstate(all="ignore"):
            curve = grid, link.inverse(grid)
        return Profile(held, f"Linear predictor ({model.distribution.link})", eta, curve=curve, on_curve=True)
    if model.gives_scores:
        return Profile(held, "Score", held.predicted, on_curve=True)
    ends = np.array([held.predicted.min(), held.predicted.max()])
    name = "Predicted probability" if held.outcome.kind == "binary" else "Predicted value"
    return Profile(held, name, held.predicted, curve=(ends, ends), on_curve=True)


def _along_column(held: Held, name: str, value: Value, fit: Fit | None) -> Profile:
    if isinstance(value, Numbers) and value.values.ndim > 1:
        raise RvalidError(f"{clip(name)!r} is a matrix, so it cannot be an axis. Name a column with against=.")
    held = held.take((~value.missing() if isinstance(value, Factor) else np.isfinite(value.values))[held.row])
    if len(held.row) == 0:
        raise RvalidError(f"{clip(name)!r} is missing in every row that was predicted. Name another column.")
    if isinstance(value, Factor) or value.kind == "logical":
        return _along_levels(held, name, as_factor(value).take(held.row), fit)
    found = Profile(held, name, value.values[held.row], is_date=value.kind == "date")
    if fit is None:
        return found
    known = fit._sample.table.columns[name]
    assert isinstance(known, Numbers)
    # factor(x) has no value between those on which it was trained.
    discrete = bool(fit._trained.final.design.factors)
    if discrete:
        seen = np.unique(known.values)
        grid = seen[np.unique(np.linspace(0, len(seen) - 1, _GRID).astype(int))]
    else:
        ends = [end(each) for end in (np.min, np.max) for each in (known.values, found.position)]
        grid = np.linspace(min(ends), max(ends), _GRID)
        known = replace(known, kind="date" if found.is_date else "numeric")
    curve = grid, _predict(fit, name, replace(known, values=grid))
    return replace(found, curve=curve, stepped=discrete and len(grid) <= _MOST_STEPS)


def _along_levels(held: Held, name: str, factor: Factor, fit: Fit | None) -> Profile:
    factor = factor.recode(factor.used())
    found = Profile(held, name, factor.codes.astype(float), factor.levels)
    if fit is None:
        return found
    known = fit._sample.table.columns[name]
    places, rows = np.unique(as_factor(known).recode(factor.levels).codes, return_index=True)
    curve = places[places >= 0].astype(float), _predict(fit, name, known.take(rows[places >= 0]))
    return replace(found, curve=curve, stepped=True)


def _predict(fit: Fit, name: str, value: Value) -> Floats:
    return fit._trained.predict(Table({name: value}, len(value), fit._sample.table.header))
