"""A response of three or more classes, with or without an order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.syntax import number_text
from rvalid.formula.values.misreads import is_plain_number, misspelt, twins
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor
from rvalid.responses import class_tables
from rvalid.responses.binary import Binary, binary_response
from rvalid.responses.numbers import one_column
from rvalid.responses.predicted import Predictions, Scale
from rvalid.responses.response import EventView, PredictionTable, Response, TrainingMean
from rvalid.text import Numerals, clip, listing, named, quoted

MAX_CLASSES = 100
_TIED = 1e-11  # Probabilities this close differ by a solver's rounding.


@dataclass(frozen=True, eq=False, kw_only=True)
class Classes(Response):
    """The position of each row's class. A prediction has a column for each class, which holds its probability.

    A model that has no probabilities gives a score of 1 to the class that it calls, and 0 to the others.
    """

    kind = "classes"
    default_metrics: ClassVar[tuple[str, ...]] = ("accuracy", "kappa", "auc", "brier", "log_loss")
    main_metric = "log_loss"
    is_discrete = True
    usual_error = "error_rate"
    figures = ("roc", "calibration")
    scale = "probabilities"
    has_threshold = False
    needs_probabilities = ("probabilities", "ranks")
    null_words = "the shares of the classes"
    matching_advice = "Give every model the same classes, in the same order."

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def prediction_types(self) -> tuple[str, ...]:
        return ("class", "prob", "probs", "response")

    def code(self, value: Value, weights: Floats | None) -> Response:
        return replace(self, values=as_factor(value).conform(self.levels, self.name).codes.astype(float))

    def objection(self, kind: str) -> str:
        name = clip(self.name)
        if kind == Classes.kind or (kind == Ordered.kind and self._has_order):
            return ""
        if kind == Ordered.kind:
            return f"needs ordered classes. Give {name!r} an order, as in ordered({name}, levels=c(...))."
        if kind == Binary.kind:
            return f"is for two classes, but {name!r} has {self.width}. Pass event= to set one class against the rest."
        return f"is for numbers, but {name!r} holds classes."

    @property
    def _has_order(self) -> bool:
        """Numbers that stand for classes, such as grades, bring their own."""
        return not isinstance(self.classes[0], str) and list(self.classes) == sorted(self.classes)

    def same_values(self, other: Response) -> bool:
        if not isinstance(other, Classes) or set(self.levels) != set(other.levels):
            return False
        return np.array_equal(np.array(self.levels)[self.positions], np.array(other.levels)[other.positions])

    def as_predictions_of(self, other: Response, predictions: Predictions) -> Predictions:
        order = np.array([self.levels.index(level) for level in other.levels])
        called = None if predictions.called is None else np.argsort(order)[predictions.called]
        return replace(predictions, values=predictions.values[:, order], called=called)

    def shared_with(self, other: Response) -> Response | None:
        if self.levels != other.levels or not self.same_values(other):
            return None
        return self if self.kind == Classes.kind else other

    @property
    def positions(self) -> Ints:
        return self.values.astype(np.intp)

    def for_own_metric(self, rows: Ints) -> Ints:
        return self.values[rows].astype(np.intp)

    def null_prediction(self, training_mean: TrainingMean) -> Floats:
        return np.column_stack([training_mean(is_class) for is_class in self.perfect_prediction().T])

    def perfect_prediction(self) -> Floats:
        return np.eye(self.width)[self.positions]

    def classify(self, predicted: Floats, threshold: float = 0.5) -> Ints:
        """The likeliest class. Of those that tie, but for rounding, it is the first."""
        return np.asarray(np.argmax(predicted >= predicted.max(axis=1, keepdims=True) - _TIED, axis=1))

    def confusion_cells(self) -> dict[str, list[Any]]:
        predicted, actual = np.divmod(np.arange(self.width**2), self.width)
        return {"predicted": predicted.tolist(), "actual": actual.tolist()}

    def event_views(self, weights: Floats, purpose: str) -> list[EventView]:
        return [self._against_the_rest(position) for position in range(self.width)]

    def check_event(self, event: Any) -> None:
        self.narrowed_to(event)

    def narrowed_to(self, event: Any) -> EventView:
        found = class_tables.position_of(str(event), self.levels)
        if found is None:
            shown = quoted(self.classes)
            raise RvalidError(f"event={clip(repr(event))} is not a class of {self.name!r}, which holds {shown}.")
        return self._against_the_rest(found)

    def _against_the_rest(self, position: int) -> EventView:
        event, level = self.classes[position], self.levels[position]
        is_event = (self.values == position).astype(float)
        rest = f"not {level}"
        binary = Binary(
            name=self.name, values=is_event, trials=self.trials, classes=(rest, event), levels=(rest, level)
        )
        return EventView(event, binary, position)

    def residuals(self, predicted: Floats, kind: str) -> Floats:
        raise RvalidError(f"Predictions of {self.width} classes have no residuals. Use confusion or calibration.")

    def _labels(self, positions: Ints) -> pd.Categorical:
        return pd.Categorical.from_codes(positions, list(self.classes), ordered=self.kind == Ordered.kind)

    def _called(self, predictions: Predictions) -> pd.Categorical:
        called = self.classify(predictions.values) if predictions.called is None else predictions.called
        return self._labels(np.where(predictions.made, called, -1))

    def presented(self, predictions: Predictions, kind: str, index: pd.Index) -> pd.Series | pd.DataFrame:
        if kind == "class":
            return pd.Series(self._called(predictions), index, name="predicted")
        if predictions.scale != "probabilities":
            raise RvalidError("This model predicts classes alone, with no probabilities. Use type='class'.")
        return pd.DataFrame(predictions.values, index, list(self.classes))

    def headline(self, threshold: float | None) -> str:
        return f"Classes of {self.name}: {quoted(self.classes)}"

    def sentence(self, threshold: float | None, scale: Scale, numerals: Numerals) -> str:
        classes = listing((named(level) for level in self.levels), 12)
        order = ", in that order" if self.kind == Ordered.kind else ""
        rule = "each case was assigned to the class that the model favoured"
        sentences = [f"The classes of {self.name} were {classes}{order}, and {rule}."]
        if scale == "probabilities":
            sentences.append(
                "The AUC is the mean over pairs of classes (Hand and Till 2001), and the Brier score is half the "
                "squared error summed over the classes."
            )
        return " ".join(sentences)

    def saved_columns(self, predictions: Predictions) -> dict[str, Any]:
        labels = {"actual": self._labels(self.positions), "predicted": self._called(predictions)}
        if predictions.scale != "probabilities":
            return labels
        names = [class_tables.PREFIX + level for level in self.levels]
        return labels | dict(zip(names, predictions.values.T, strict=True))

    def saved_settings(self) -> dict[str, Any]:
        return {"response": self.name, "levels": self.levels, "ordered": self.kind == Ordered.kind}

    @classmethod
    def restored(cls, frame: pd.DataFrame) -> pd.DataFrame:
        return class_tables.with_likeliest(frame)

    @classmethod
    def read(cls, table: PredictionTable) -> tuple[Response, Predictions] | None:
        levels = class_tables.levels_in(table)
        if len(levels) < 3:
            return None
        _check_count("actual", len(levels))
        actual = class_tables.coded(table.actual, levels, "actual")
        called = class_tables.coded(table.predicted, levels, "predicted")
        is_ordered = table.saved.get("ordered", isinstance(table.actual, Factor) and table.actual.ordered)
        response = _of_levels(table.saved.get("response", "actual"), actual, levels, is_ordered)
        response = replace(response, trials=table.trials)
        chances = class_tables.probabilities(table.frame, levels)
        if chances is None:
            return response, Predictions.given(np.eye(len(levels))[called], "scores", called)
        return response, Predictions.given(chances, "probabilities", called)


@dataclass(frozen=True, eq=False, kw_only=True)
class Ordered(Classes):
    """Classes in rising order, so that a near miss is better than a far one."""

    kind = "ordered"
    default_metrics = (*Classes.default_metrics, "rps", "weighted_kappa")

    @property
    def _has_order(self) -> bool:
        return True

    def headline(self, threshold: float | None) -> str:
        return f"Classes of {self.name}: {clip(' < '.join(map(repr, self.classes)), 200)}"


def class_response(name: str, value: Value, event: Any = None, *, ordered: bool = False) -> Response:
    """A response of any number of classes, which is binary if there are two. Levels that never occur are dropped."""
    if isinstance(value, Numbers):
        value = replace(value, values=one_column(name, value))
    factor = as_factor(value)
    levels = factor.used()
    if len(levels) <= 2:
        return binary_response(name, value, event)
    if factor.suspicion:
        raise RvalidError(factor.suspicion)
    if isinstance(value, Numbers) and len(fractions := value.values[value.values % 1 != 0]):
        raise RvalidError(
            f"The response {name!r} must hold classes, but it has values such as {fractions[0]:g}. For a measurement "
            f"use a regression, or make classes with cut({name}, ...) or factor({name})."
        )
    _check_count(name, len(levels))
    if event is not None:
        raise RvalidError(
            f"event= is for two classes, but {name!r} has {len(levels)}: {quoted(levels, 5)}. Leave it out, or "
            f"predict one class against the rest with I({name} == {event!r})."
        )
    used = factor.recode(levels)
    caution = misspelt(name, used) if factor.origin == "text" else ""
    if caution and twins(name, used):
        raise RvalidError(caution)
    return replace(_of_levels(name, used.codes, levels, ordered or factor.ordered), caution=caution)


def _of_levels(name: str, positions: Ints, levels: tuple[str, ...], ordered: bool) -> Classes:
    kind = Ordered if ordered else Classes
    return kind(name=name, values=positions.astype(float), classes=as_typed(levels), levels=levels)


def as_typed(levels: Sequence[str]) -> tuple[Any, ...]:
    """R's labels as numbers, if they were all made from numbers, or else as they are."""
    if not all(is_plain_number(level) for level in levels):
        return tuple(levels)
    if all(level.removeprefix("-").isdecimal() and str(int(level)) == level for level in levels):
        return tuple(int(level) for level in levels)
    if all(number_text(float(level)) == level for level in levels):
        return tuple(float(level) for level in levels)
    return tuple(levels)


def _check_count(name: str, classes: int) -> None:
    if classes > MAX_CLASSES:
        raise RvalidError(
            f"{name!r} has {classes:,} classes, and at most {MAX_CLASSES} can be validated. If it is an identifier or "
            "a measurement, it is not a response of classes; otherwise merge the rare ones."
        )
