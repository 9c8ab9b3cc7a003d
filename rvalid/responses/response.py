"""What every kind of response provides. The core asks these things of it, and never which kind it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.censoring.events import Events
from rvalid.errors import RvalidError
from rvalid.families import Family, gaussian
from rvalid.formula.values.vectors import Value
from rvalid.responses.predicted import Predictions, Scale
from rvalid.text import Numerals, clip

_ROUNDING = 1e-12  # Two ways to compute the same response differ by less than this share.

TrainingMean = Callable[[Floats], Floats]
"""From a value for each row to its mean over each fold's training rows."""


@dataclass(frozen=True, eq=False)
class PredictionTable:
    """One model's rows of a table that was saved or made elsewhere.

    `trials` is its column `weight`. `wants_classes` says whether the verb at hand needs classes, or numbers, or
    leaves that to the values. `saved` has the `saved_settings` that it was written with, and `is_saved` says that it
    has the columns of `predictions`.
    """

    frame: pd.DataFrame
    actual: Value
    predicted: Value
    trials: Floats | None
    event: Any
    wants_classes: bool | None
    saved: Mapping[str, Any] = field(default_factory=dict)
    is_saved: bool = False

    def setting(self, name: str) -> Any:
        """The value of a column that says the same in every row, or None if there is none."""
        if name not in self.frame.columns:
            return None
        values = self.frame[name].dropna().unique()
        if len(values) > 1:
            raise RvalidError(f"The column {name!r} varies within one model. Give each run its own 'model'.")
        return values[0] if len(values) else None


class EventView(NamedTuple):
    """A response seen as one event against the rest, as curves need it.

    `event` names the view if there are several, and `column` is that of the event's probability. `weights`
    multiply each row's own, and are 0 where it is unknown whether the event happened.
    """

    event: Any
    response: "Response"
    column: int = 0
    weights: Floats | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Response(ABC):
    """A response, checked and coded as a number for each row.

    A row stands for `trials` cases. `classes` are as the user knows them, in the order of their codes, and
    `levels` R's labels for them. `caution` is a warning about the values.
    """

    kind: ClassVar[str]
    """The word by which a metric says that it suits this response."""
    default_metrics: ClassVar[tuple[str, ...]] = ()
    main_metric: ClassVar[str]
    """The metric that tuning and comparisons use unless told otherwise."""
    distribution_metrics: ClassVar[tuple[str, ...]] = ()
    """Further defaults for models that give a distribution. The first is then the main metric."""
    usual_error: ClassVar[str] = "mse"
    """The metric that R's randomForest prints."""
    figures: ClassVar[tuple[str, ...]]
    """The figures of a report, from "roc", "calibration", "decision_curve", "fit" and "residuals"."""
    calibration_metrics: ClassVar[tuple[str, ...]] = ()
    """What a report adds to a run's metrics, for each model that gives probabilities."""
    predicts_values: ClassVar[bool] = False
    """Whether a prediction is the expected value of the row's response, so that the two share an axis."""
    scale: ClassVar[Scale] = "responses"
    limits: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    """The least and the most that a value, or a mean of values, can be."""
    is_discrete: ClassVar[bool] = False
    """Whether it takes few values, so that its rows may come as a frequency table."""
    has_threshold: ClassVar[bool] = True
    """Whether a threshold on its predictions means anything."""
    needs_probabilities: ClassVar[tuple[str, ...]] = ("probabilities",)
    """The `uses` of the metrics that a model with no probabilities must go without."""
    null_words: ClassVar[str] = "the mean response"
    """What `null_prediction` is, in a sentence."""
    matching_advice: ClassVar[str] = ""
    """A sentence on how to make two models' responses of this kind the same."""

    name: str
    values: Floats
    family: Family = gaussian
    trials: Floats | None = None
    classes: tuple[Any, ...] = ()
    levels: tuple[str, ...] = ()
    caution: str = ""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        """The columns of one prediction."""
        return 1

    @property
    def has_several_classes(self) -> bool:
        """Whether there are three or more, so that a prediction has a probability for each."""
        return len(self.classes) > 2

    @property
    def event(self) -> Any:
        """The one class whose probability is predicted, if there is such a class."""
        return None

    @property
    def events(self) -> Floats | None:
        """The events in each row, if this response has events to count."""
        return None

    @property
    def follow_up(self) -> tuple[Floats, Floats, tuple[float, ...]] | None:
        """If it is a time to an event: each row's time, how its follow-up ended, and the horizons."""
        return None

    @property
    def timing(self) -> str:
        """By when the event must come, as in "by time 5", if that is part of what is predicted."""
        return ""

    @property
    def remarks(self) -> tuple[str, ...]:
        """Sentences on what was predicted, for the notes under a table."""
        return ()

    @property
    def keys(self) -> Mapping[str, Any]:
        """What tells its figures from those of the same model asked another question, such as {"horizon": 5}."""
        return {}

    @property
    def needs_weights(self) -> bool:
        """Whether test rows need the model's prior weights to be coded."""
        return False

    @property
    def prediction_types(self) -> tuple[str, ...]:
        """The values of `type` in `predict`, the default first."""
        return ("response",)

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values[rows], trials=None if self.trials is None else self.trials[rows])

    @abstractmethod
    def code(self, value: Value, weights: Floats | None) -> "Response":
        """The response of test rows, coded as it was for the training rows."""

    def objection(self, kind: str) -> str:
        """Why a metric or a verb for that kind of response cannot serve, as the end of a sentence, or nothing."""
        if kind == self.kind:
            return ""
        return f"is for {_with_article(kind)} response, but {clip(self.name)!r} is {_with_article(self.kind)} one."

    def is_event(self, event: Any) -> bool:
        """Whether a user's `event` names the class that is predicted."""
        return bool(event == self.event or str(event) in self.levels[1:2])

    def check_event(self, event: Any) -> None:
        """Refuse a verb's `event` unless it is the one that the model predicted."""
        if not self.is_event(event):
            own = "response has no event" if self.event is None else f"event is {self.event!r}"
            raise RvalidError(f"The model's {own}. For another, pass event= to the model.")

    def same_values(self, other: "Response") -> bool:
        """Whether errors in predicting the two can be compared."""
        return bool(np.allclose(self.values, other.values, rtol=_ROUNDING, atol=0))

    def as_predictions_of(self, other: "Response", predictions: Predictions) -> Predictions:
        """Its predictions, laid out for a response of the same values whose classes may be in another order."""
        return predictions

    def same_trials(self, other: "Response") -> bool:
        """Whether each row counts as the same number of cases."""
        if self.trials is None or other.trials is None:
            return self.trials is other.trials
        return np.array_equal(self.trials, other.trials)

    def shared_with(self, other: "Response") -> "Response | None":
        """The response on which to choose between models of the two, if there is one."""
        alike = self.kind == other.kind and self.same_values(other) and self.same_trials(other)
        return self if alike else None

    def cases(self, rows: Ints) -> "tuple[Ints | slice, Response, Floats | None]":
        """The cases that some rows stand for: each one's place in `rows`, their response, and their copies."""
        taken = self.take(rows)
        return slice(None), taken, taken.trials

    def for_own_metric(self, rows: Ints) -> Any:
        """Some rows, as a user's metric gets them in its first argument."""
        return self.values[rows]

    def as_predictors(self) -> Floats | None:
        """A row for each column that stands for it when gaps are imputed, if its values alone will not do."""
        return None

    def censored_events(self, weights: Floats | None) -> Events | None:
        """If some of its values are unknown through censoring, the events that a calibration curve is fitted to."""
        return None

    def null_prediction(self, training_mean: TrainingMean) -> Floats:
        """Each fold's prediction when there are no predictors."""
        return training_mean(self.values)

    def perfect_prediction(self) -> Floats:
        return self.values

    def classify(self, predicted: Floats, threshold: float) -> Ints:
        """The position of the class that each prediction calls."""
        return (predicted >= threshold).view(np.int8)

    def confusion_cells(self) -> dict[str, list[Any]]:
        """The rows of a confusion table: the positions `predicted` and `actual`, and any further columns."""
        outcomes = ["true positive", "false positive", "true negative", "false negative"]
        return {"predicted": [1, 1, 0, 0], "actual": [1, 0, 0, 1], "outcome": outcomes}

    @abstractmethod
    def event_views(self, weights: Floats, purpose: str) -> list[EventView]:
        """The response as one or more events. `weights` are each row's, and 0 for a row that was not scored."""

    def scored_apart(self) -> "list[tuple[Mapping[str, Any], Response, int]]":
        """Where one prediction answers several questions, such as the risk at several horizons: for each, the columns
        that name it in a table, its own response, and its column of the prediction. Otherwise nothing."""
        return []

    def narrowed_to(self, event: Any) -> EventView | None:
        """One class against the rest, or None unless there are several such views to choose from."""
        return None

    def residuals(self, predicted: Floats, kind: str) -> Floats:
        """Residuals of one of R's types."""
        raise RvalidError(f"{clip(self.name)!r} is a {self.kind} response, whose predictions have no residuals.")

    def presented(self, predictions: Predictions, kind: str, index: pd.Index) -> pd.Series | pd.DataFrame:
        """What `predict` returns for one of `prediction_types`."""
        return pd.Series(predictions.numbers, index, name="predicted")

    def headline(self, threshold: float | None) -> str:
        """A line for a printed result or fit. There is no threshold for a fit, or a model with its own rule."""
        return ""

    def sentence(self, threshold: float | None, scale: Scale, numerals: Numerals) -> str:
        """What a report's methods say of the response."""
        return ""

    def saved_columns(self, predictions: Predictions) -> dict[str, Any]:
        """`actual`, `predicted` and any columns that go with them, given a prediction for each row."""
        return {"actual": self.values, "predicted": predictions.numbers}

    def saved_settings(self) -> dict[str, Any]:
        """What else `read` needs, as values that JSON can hold. It finds them in the table's `saved`."""
        return {}

    @classmethod
    def restored(cls, frame: pd.DataFrame) -> pd.DataFrame:
        """A table of this kind with what a file lost put back, or any other table as it is."""
        return frame

    @classmethod
    @abstractmethod
    def read(cls, table: PredictionTable) -> "tuple[Response, Predictions] | None":
        """The response and the predictions in a table, or None if it is of another kind."""


def common_kind(responses: Iterable[Response]) -> type[Response] | None:
    """The most special kind that all the responses are of, whose default metrics then suit them all."""
    first, *others = responses
    for kind in type(first).__mro__:
        if issubclass(kind, Response) and kind.default_metrics and all(isinstance(each, kind) for each in others):
            return kind
    return None


def _with_article(word: str) -> str:
    return f"an {word}" if word[0] in "aeiou" else f"a {word}"
