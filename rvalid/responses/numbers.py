"""A response that is a number: a measurement or a count."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family, as_family, gaussian
from rvalid.formula.values.misreads import without_escape
from rvalid.formula.values.vectors import Factor, Numbers, Value
from rvalid.responses.predicted import Predictions
from rvalid.responses.response import EventView, PredictionTable, Response
from rvalid.text import clip, quoted

_FAMILIES_IN_A_COLUMN = ("Gamma", "inverse_gaussian")


@dataclass(frozen=True, eq=False, kw_only=True)
class Numeric(Response):
    """A number. `family` is the one that it was checked for, and gives its deviance."""

    kind = "numeric"
    default_metrics: ClassVar[tuple[str, ...]] = ("ssr", "mse", "rmse", "mae", "r_squared")
    main_metric = "mse"
    matching_advice = "If one is a transformation of another, wrap its model in original_scale."
    figures = ("fit", "residuals")
    predicts_values = True

    def code(self, value: Value, weights: Floats | None) -> Response:
        return replace(self, values=numeric_response(self.name, value, self.family).values)

    def objection(self, kind: str) -> str:
        values, name = self.values, clip(self.name)
        if kind == "binary" and len(odd := values[(values != 0) & (values != 1)]):
            return f"needs a binary response, but {name!r} is numeric, with values such as {odd[0]:g}."
        if (
            kind == "count"
            and not self.family.has_own_deviance
            and len(odd := values[(values < 0) | (values % 1 != 0)])
        ):
            return f"is for counts, but {name!r} has values such as {odd[0]:g}."
        return "" if kind in ("numeric", "count", "binary") else super().objection(kind)

    def shared_with(self, other: Response) -> Response | None:
        if not (isinstance(other, Numeric) and self.same_values(other)):
            return None
        return self if self.family == other.family else Numeric(name=self.name, values=self.values)

    def confusion_cells(self) -> dict[str, list[Any]]:
        if objection := self.objection("binary"):
            raise RvalidError(f"confusion {objection}")
        return super().confusion_cells()

    def event_views(self, weights: Floats, purpose: str) -> list[EventView]:
        if objection := self.objection("binary"):
            raise RvalidError(f"{purpose} {objection}")
        return [EventView(None, self)]

    def residuals(self, predicted: Floats, kind: str) -> Floats:
        return family_residuals(self, predicted, kind)

    def saved_columns(self, predictions: Predictions) -> dict[str, Any]:
        family = {"family": self.family.name} if self.family.name in _FAMILIES_IN_A_COLUMN else {}
        return super().saved_columns(predictions) | family

    def saved_settings(self) -> dict[str, Any]:
        if self.family.name in _FAMILIES_IN_A_COLUMN:
            return {}
        looks_like_classes = np.isin(self.values, (0, 1)).all()
        return {"family": self.family.name} if self.family != gaussian or looks_like_classes else {}

    @classmethod
    def read(cls, table: PredictionTable) -> tuple[Response, Predictions] | None:
        named = table.setting("family")
        family = as_family(named if named in _FAMILIES_IN_A_COLUMN else table.saved.get("family", gaussian))
        response = replace(numeric_response("actual", table.actual, family), trials=table.trials)
        if np.isinf(response.values).any():
            raise RvalidError("The column 'actual' has infinite values.")
        return response, Predictions.given(predicted_numbers(table.predicted), "responses")


@dataclass(frozen=True, eq=False, kw_only=True)
class Count(Numeric):
    """A count, which is scored by its deviance as well."""

    kind = "count"
    default_metrics = (*Numeric.default_metrics, "deviance")
    main_metric = "deviance"
    distribution_metrics = ("log_loss",)
    limits = (0, np.inf)
    is_discrete = True


def numeric_response(name: str, value: Value, family: Family = gaussian) -> Numeric:
    """The response of a regression."""
    if isinstance(value, Factor):
        raise RvalidError(
            value.suspicion
            or f"The response {name!r} must be numeric here, but it holds {quoted(value.used(), 3)}. "
            "For two classes use glm(..., family=binomial), and for more multinom, polr or random_forest."
        )
    values = one_column(name, value)
    family.check_response(name, values)
    kind = Count if family.response_kind == Count.kind else Numeric
    return kind(name=name, values=values, family=family.plain)


def one_column(name: str, value: Numbers) -> Floats:
    """The values of a response that may have only one column."""
    if value.values.size != len(value):
        raise RvalidError(
            f"The response {name!r} has {value.values.shape[1]} columns. Only cbind(successes, failures), with a "
            "binomial family, and Surv(time, status), in coxph, may have more than one."
        )
    return value.values.reshape(-1)


def predicted_numbers(predicted: Value) -> Floats:
    """The column `predicted` of a table, where it must be numbers."""
    if isinstance(predicted, Numbers):
        return predicted.values
    if predicted.suspicion:
        raise RvalidError(without_escape(predicted.suspicion))
    raise RvalidError(
        f"predicted must be numbers, or classes that actual has, but it holds {quoted(predicted.used(), 3)}."
    )


def family_residuals(response: Response, predicted: Floats, kind: str) -> Floats:
    """Residuals by the variance and the deviance of the response's family."""
    errors = response.values - predicted
    if kind == "response":
        return errors
    trials = 1.0 if response.trials is None else response.trials
    with np.errstate(all="ignore"):
        if kind == "pearson":
            return np.where(errors == 0, 0, errors * np.sqrt(trials / response.family.variance(predicted)))
        deviances = trials * response.family.unit_deviance(response.values, predicted)
        return np.asarray(np.sign(errors) * np.sqrt(np.maximum(deviances, 0)))
