"""A response of two classes, or of binomial trials."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import check_class
from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.families import Family, binomial
from rvalid.formula.values.collation import sort_key
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor
from rvalid.responses.numbers import Numeric, family_residuals, one_column, predicted_numbers
from rvalid.responses.predicted import Predictions, Scale
from rvalid.responses.response import EventView, PredictionTable, Response
from rvalid.responses.two_levels import called_positions, event_position, one_class_error, two_levels
from rvalid.text import Numerals, clip, named

_ROUNDING = 1e-6  # The error of events that are worked back from their share of the trials.
_WHOLE = 1e-3  # R's glm warns of successes that are further than this from a whole number.


@dataclass(frozen=True, eq=False, kw_only=True)
class Binary(Response):
    """1 for the event and 0 for the other class, or with no `levels`, the share of `trials` that were events."""

    kind = "binary"
    default_metrics = ("accuracy", "precision", "recall", "specificity", "f1", "auc", "brier", "log_loss")
    main_metric = "log_loss"
    usual_error = "error_rate"
    figures = ("roc", "calibration", "decision_curve")
    calibration_metrics = ("calibration_intercept", "calibration_slope", "oe_ratio")
    predicts_values = True
    is_discrete = True
    scale = "probabilities"
    null_words = "the event rate"

    family: Family = binomial
    classes: tuple[Any, ...] = (0, 1)
    trials_are_weights: bool = False

    @property
    def event(self) -> Any:
        return self.classes[1] if self.levels else None

    @property
    def events(self) -> Floats:
        return self.values if self.trials is None else self.values * self.trials

    @property
    def needs_weights(self) -> bool:
        return self.trials_are_weights

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ("response", "prob", "class") if self.levels else ("response",)

    def code(self, value: Value, weights: Floats | None) -> Response:
        if isinstance(value, Numbers) and not self.levels:
            return _trials_response(self.name, value, weights)
        return replace(self, values=as_factor(value).conform(self.levels, self.name).codes.astype(float))

    def objection(self, kind: str) -> str:
        if kind == "survival":
            remedy = "For two classes use 'auc'. A table of censored times needs the columns 'time' and 'horizon'."
            return f"{super().objection(kind)} {remedy}"
        return "" if kind == Numeric.kind else super().objection(kind)

    def shared_with(self, other: Response) -> Response | None:
        return super().shared_with(other) if self.needs_weights == other.needs_weights else None

    def cases(self, rows: Ints) -> tuple[Ints | slice, Response, Floats | None]:
        """A row of trials becomes its events and its non-events, each with their number."""
        if self.trials is None:
            return super().cases(rows)
        trials = self.trials[rows]
        events = self.values[rows] * trials
        events = np.where(np.abs(events - np.rint(events)) < _ROUNDING, np.rint(events), events)
        copies = np.column_stack([events, trials - events]).reshape(-1)
        kept = np.flatnonzero(copies > 0)
        return kept // 2, replace(self, values=1.0 - kept % 2, trials=None), copies[kept]

    def event_views(self, weights: Floats, purpose: str) -> list[EventView]:
        return [EventView(None, self)]

    def residuals(self, predicted: Floats, kind: str) -> Floats:
        return family_residuals(self, predicted, kind)

    def presented(self, predictions: Predictions, kind: str, index: pd.Index) -> pd.Series | pd.DataFrame:
        if kind != "class":
            return super().presented(predictions, kind, index)
        called = predictions.called
        if called is None:
            called = self.classify(predictions.numbers, predictions.usual_threshold)
        codes = np.where(np.isnan(predictions.numbers), -1, called)
        return pd.Series(pd.Categorical.from_codes(codes, list(self.classes)), index, name="predicted")

    def headline(self, threshold: float | None) -> str:
        if not self.levels:
            return ""
        line = f"Event: {self.name} = {self.event!r}"
        return line if threshold is None else f"{line}, at a threshold of {threshold:g}"

    def sentence(self, threshold: float | None, scale: Scale, numerals: Numerals) -> str:
        if threshold is None:
            rule = "the estimator's own rule decided which cases were classed as events"
        else:
            what = "score" if scale == "scores" else "predicted probability"
            rule = f"a {what} of {numerals.number(threshold)} or more was classed as an event"
        if not self.levels:
            return f"Each binomial trial counted as one case, and {rule}."
        other, event = (named(value) if isinstance(value, str) else value for value in self.classes)
        return f"The event was {self.name} = {event} (against {other}), and {rule}."

    def saved_columns(self, predictions: Predictions) -> dict[str, Any]:
        return {"actual": self.values.astype(int) if self.levels else self.values, "predicted": predictions.numbers}

    def saved_settings(self) -> dict[str, Any]:
        if not self.levels or (self.levels, self.classes) == (("0", "1"), (0, 1)):
            return {}
        return {"response": self.name, "classes": self.classes, "levels": self.levels}

    @classmethod
    def read(cls, table: PredictionTable) -> tuple[Response, Predictions] | None:
        if "family" in table.saved and table.event is None:
            return None
        is_coded = table.is_saved and isinstance(table.actual, Numbers) and is_classes(table.actual)
        if is_coded and (table.event is not None or "classes" in table.saved):
            return _saved_response(table), Predictions.given(predicted_numbers(table.predicted), "probabilities")
        response = _foreign_response(table)
        return None if response is None else (response, _foreign_predictions(table.predicted, response))


def _saved_response(table: PredictionTable) -> Binary:
    """In a table from `predictions`, 1 stands for the model's event, whatever that is called."""
    response = replace(binary_response("actual", table.actual, None, one_class=True), trials=table.trials)
    if "classes" in table.saved:
        classes, levels = tuple(table.saved["classes"]), tuple(table.saved["levels"])
        response = replace(response, name=table.saved["response"], classes=classes, levels=levels)
    means_the_code = table.event == 1 and response.levels[0] not in ("1", "TRUE")
    if table.event is not None and not means_the_code and not response.is_event(table.event):
        raise RvalidError(
            "In a table from predictions(), actual is 1 for the model's own event, and predicted is for that event. "
            f"Leave out event={clip(repr(table.event))}, or pass it to the model."
        )
    return response


def _foreign_response(table: PredictionTable) -> Binary | None:
    actual = table.actual
    may_be_classes = table.wants_classes is not False
    if isinstance(actual, Factor) and isinstance(table.predicted, Factor) and len(actual.used()) == 1:
        both = sorted({*actual.used(), *table.predicted.used()}, key=sort_key)
        actual = actual.recode(both) if len(both) == 2 else actual
    if isinstance(actual, Factor) or table.event is not None or (may_be_classes and is_classes(actual)):
        return replace(binary_response("actual", actual, table.event, one_class=True), trials=table.trials)
    if table.trials is not None and _in_unit(actual) and (may_be_classes or "row" in table.frame):
        return Binary(name="actual", values=actual.values, trials=table.trials)
    if table.wants_classes and len(np.unique(actual.values)) == 2:
        return binary_response("actual", actual, None)  # It refuses, and asks which is the event.
    return None


def _foreign_predictions(predicted: Value, response: Binary) -> Predictions:
    """Classes in any coding, the ranks of an ordered factor, or numbers that point to the event."""
    if response.levels and (called := called_positions(predicted, response.levels)) is not None:
        unchanged = isinstance(predicted, Numbers) and np.array_equal(called, predicted.values)
        return Predictions.given(called, "probabilities" if unchanged else "classes")
    if isinstance(predicted, Factor) and predicted.ordered:
        return Predictions.given(predicted.codes + 1.0, "probabilities")
    return Predictions.given(predicted_numbers(predicted), "probabilities")


def is_classes(value: Value) -> bool:
    """Whether a response is text, logical or 0/1."""
    return isinstance(value, Factor) or bool(np.all((value.values == 0) | (value.values == 1)))


def binary_response(name: str, value: Value, event: Any, one_class: bool = False) -> Binary:
    """A response of two classes. The event is 1, True or the second level, unless it is named."""
    check_class("event", event)
    if isinstance(value, Factor) and value.suspicion and event is None:
        raise RvalidError(value.suspicion)
    levels: tuple[str, ...]
    classes: tuple[Any, ...]
    if isinstance(value, Numbers) and is_classes(value):
        values = one_column(name, value)
        levels = ("FALSE", "TRUE") if value.kind == "logical" else ("0", "1")
        classes = (False, True) if value.kind == "logical" else (0, 1)
        if not one_class and values.min() == values.max():
            raise one_class_error(name, classes[int(values[0])])
    else:
        factor = as_factor(value if isinstance(value, Factor) else replace(value, values=one_column(name, value)))
        classes = levels = two_levels(name, factor, isinstance(value, Numbers), event, one_class)
        values = factor.recode(levels).codes.astype(float)
    if event is not None and event_position(name, event, levels) == 0:
        return Binary(name=name, values=1 - values, classes=classes[::-1], levels=levels[::-1])
    return Binary(name=name, values=values, classes=classes, levels=levels)


def binomial_response(name: str, value: Value, event: Any, weights: Floats | None, quasi: bool) -> Response:
    """Two classes, `cbind(successes, failures)`, or proportions, whose weights are then their trials."""
    if isinstance(value, Factor) or (value.values.size == len(value) and (is_classes(value) or not _in_unit(value))):
        return binary_response(name, value, event)
    if event is not None:
        raise RvalidError(f"event= applies to a response of two classes, but {name!r} already counts the events.")
    response = _trials_response(name, value, weights)
    if quasi or _counts_are_whole(response):
        return response
    remedy = "Pass the numbers of trials as weights=, or use family=quasibinomial."
    return replace(response, caution=f"The response {name!r} does not give whole numbers of successes. {remedy}")


def _counts_are_whole(response: Response) -> bool:
    if response.trials is None:
        return False
    counts = np.append(response.values * response.trials, response.trials)
    return np.allclose(counts, np.rint(counts), 0, _WHOLE)


def _in_unit(value: Numbers) -> bool:
    return bool(value.values.min() >= 0 and value.values.max() <= 1)


def _trials_response(name: str, value: Numbers, weights: Floats | None) -> Response:
    """Proportions whose trials are unknown, or not whole, can only be scored as numbers."""
    if value.values.shape[1:] != (2,):
        shares = one_column(name, value)
        if not _in_unit(value):
            raise RvalidError(f"The response {name!r} must lie between 0 and 1.")
        if weights is None or np.any(weights != np.rint(weights)):
            return Numeric(name=name, values=shares, family=binomial)
        return Binary(name=name, values=shares, trials=weights, trials_are_weights=True)
    if (value.values < 0).any():
        raise RvalidError(f"The response {name!r} has negative counts. Its columns are successes and failures.")
    trials = value.values.sum(axis=1)
    return Binary(name=name, values=value.values[:, 0] / np.where(trials > 0, trials, 1), trials=trials)
