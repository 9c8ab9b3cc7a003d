"""A response of two classes, or of binomial trials."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.families import Family, binomial
from rvalid.formula.values.misreads import twins, without_escape
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor
from rvalid.responses.numbers import Numeric, family_residuals, one_column, predicted_numbers
from rvalid.responses.predicted import Predictions, Scale
from rvalid.responses.response import EventView, PredictionTable, Response
from rvalid.text import Numerals, clip, listing, named, quoted


@dataclass(frozen=True, eq=False, kw_only=True)
class Binary(Response):
    """1 for the event and 0 for the other class, or with no `levels`, the share of `trials` that were events."""

    kind = "binary"
    default_metrics = ("accuracy", "precision", "recall", "specificity", "f1", "auc", "brier", "log_loss")
    main_metric = "log_loss"
    usual_error = "error_rate"
    figures = ("roc", "pr", "calibration", "decision_curve")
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
        return "" if kind == Numeric.kind else super().objection(kind)

    def shared_with(self, other: Response) -> Response | None:
        return super().shared_with(other) if self.needs_weights == other.needs_weights else None

    def cases(self, rows: Ints) -> tuple[Ints | slice, Response, Floats | None]:
        """A row of trials becomes its events and its non-events, each with their number."""
        if self.trials is None:
            return super().cases(rows)
        trials = self.trials[rows]
        events = self.values[rows] * trials
        events = np.where(np.abs(events - np.rint(events)) < 1e-6, np.rint(events), events)
        copies = np.column_stack([events, trials - events]).reshape(-1)
        kept = np.flatnonzero(copies > 0)
        return kept // 2, replace(self, values=1.0 - kept % 2, trials=None), copies[kept]

    def confusion_cells(self) -> dict[str, list[Any]]:
        outcomes = ["true positive", "false positive", "true negative", "false negative"]
        return {"predicted": [1, 1, 0, 0], "actual": [1, 0, 0, 1], "outcome": outcomes}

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

    @classmethod
    def read(cls, table: PredictionTable) -> tuple[Response, Predictions] | None:
        actual, predicted = table.actual, table.predicted
        may_be_classes = table.wants_classes is not False
        if isinstance(actual, Factor) or table.event is not None or (may_be_classes and is_classes(actual)):
            response = replace(binary_response("actual", actual, table.event, one_class=True), trials=table.trials)
        elif table.trials is not None and _in_unit(actual) and (may_be_classes or "row" in table.frame):
            response = Binary(name="actual", values=actual.values, trials=table.trials)
        elif table.wants_classes and len(np.unique(actual.values)) == 2:
            response = binary_response("actual", actual, None)  # It refuses, and asks which is the event.
        else:
            return None
        if isinstance(predicted, Factor) and response.levels and set(predicted.used()) <= set(response.levels):
            return response, Predictions.given(predicted.recode(response.levels).codes.astype(float), "classes")
        return response, Predictions.given(predicted_numbers(predicted), "probabilities")


def is_classes(value: Value) -> bool:
    """Whether a response is text, logical or 0/1."""
    return isinstance(value, Factor) or bool(np.all((value.values == 0) | (value.values == 1)))


def binary_response(name: str, value: Value, event: Any, one_class: bool = False) -> Binary:
    """A response of two classes. The event is 1, True or the second level, unless it is named."""
    if isinstance(value, Factor) and value.suspicion and event is None:
        raise RvalidError(value.suspicion)
    levels: tuple[str, ...]
    classes: tuple[Any, ...]
    if isinstance(value, Numbers) and is_classes(value):
        values = one_column(name, value)
        levels = ("FALSE", "TRUE") if value.kind == "logical" else ("0", "1")
        classes = (False, True) if value.kind == "logical" else (0, 1)
        if not one_class and values.min() == values.max():
            raise _one_class(name, classes[int(values[0])])
    else:
        factor = as_factor(value if isinstance(value, Factor) else replace(value, values=one_column(name, value)))
        classes = levels = _two_levels(name, factor, isinstance(value, Numbers), event, one_class)
        values = factor.recode(levels).codes.astype(float)
    if event is not None and _position(name, event, levels) == 0:
        return Binary(name=name, values=1 - values, classes=classes[::-1], levels=levels[::-1])
    return Binary(name=name, values=values, classes=classes, levels=levels)


def _two_levels(name: str, factor: Factor, is_numeric: bool, event: Any, one_class: bool) -> tuple[str, ...]:
    levels = factor.used()
    shown = listing(levels, 5) if is_numeric else quoted(levels, 5)
    if len(levels) > 2:
        remedy = without_escape(twins(name, factor) or f"Compare it with one value, as in I({name} == ...)")
        raise RvalidError(
            f"The response {name!r} must be binary, but it has {len(levels):,} values: {shown}. "
            f"For more than two classes use multinom, polr or random_forest. {remedy}"
        )
    if is_numeric and event is None and len(levels) == 2:
        raise RvalidError(
            f"The response {name!r} holds {shown}, where a binary one holds 0 and 1. Recode it, or name the event, "
            f"as in event={levels[1]}."
        )
    if len(levels) == 2:
        return levels
    if one_class and len(factor.levels) == 2:
        return factor.levels
    if one_class and event is not None and str(event) == levels[0]:
        return (f"not {levels[0]}", levels[0])
    raise _one_class(name, levels[0])


def _one_class(name: str, only: Any) -> RvalidError:
    return RvalidError(f"The response {name!r} is {only!r} in every row, but two classes are needed.")


def _position(name: str, event: Any, levels: tuple[str, ...]) -> int:
    spellings = [str(event)]
    if isinstance(event, int | float | np.number | np.bool_):
        spellings += [f"{float(event):.15g}", {0: "FALSE", 1: "TRUE"}.get(event, "")]  # type: ignore[arg-type]
    for spelling in spellings:
        if spelling in levels:
            return levels.index(spelling)
    raise RvalidError(f"event={clip(repr(event))} is not a value of {name!r}, which holds {quoted(levels)}.")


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
    return np.allclose(counts, np.rint(counts), 0, 1e-3)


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
