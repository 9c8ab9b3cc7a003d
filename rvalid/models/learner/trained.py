"""A fitted estimator's predictions, classes and coefficients, in the terms of the response."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import HasCoefficients
from rvalid.models.base.estimators import catching_complaints
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.trained import Trained
from rvalid.models.learner.meta_estimators import last_step, names_at_last_step


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedLearner(Trained):
    """`features` makes the estimator's frame, whose columns it knows as `columns`.

    `classes` are the response's, of which a regressor has none, and `labels` are what the estimator knows them as.
    `present` has the positions of those that it saw, in the order of its own columns of probabilities.
    """

    model: FormulaModel
    estimator: Any
    features: Callable[[Design, Variables, int], pd.DataFrame]
    columns: list[str]
    takes_gaps: bool
    classes: tuple[Any, ...]
    labels: NDArray[Any]
    present: Ints

    def _frame(self, table: Table) -> tuple[pd.DataFrame, Mask]:
        """The rows that the estimator can be given, and which those are."""
        frame = self.features(self.design, self.design.variables(table), table.n).set_axis(self.columns, axis=1)
        usable = np.ones(table.n, bool) if self.takes_gaps else np.isfinite(frame.to_numpy()).all(axis=1)
        return frame if usable.all() else frame[usable], usable

    def predict(self, table: Table) -> Floats:
        frame, usable = self._frame(table)
        predicted = np.full((table.n, len(self.classes)) if len(self.classes) > 2 else table.n, np.nan)
        if usable.any():
            with catching_complaints(self.estimator):
                predicted[usable] = self._respond(frame)
        return predicted

    def _respond(self, frame: pd.DataFrame) -> Floats:
        """Probabilities if there are any, or else the event's score, or else a 1 for the class that is called."""
        if not self.classes:
            return np.asarray(self.estimator.predict(frame), float).reshape(-1)
        is_binary = len(self.classes) == 2
        by_class = np.zeros((len(frame), len(self.classes)))
        if len(self.present) == 1:
            by_class[:, self.present] = 1
        elif not self.model.traits.gives_scores:
            by_class[:, self.present] = self._probabilities(frame)
        elif is_binary and hasattr(self.estimator, "decision_function"):
            return self._towards_event(np.asarray(self.estimator.decision_function(frame), float).reshape(-1))
        else:
            by_class[np.arange(len(frame)), self._calls(frame)] = 1
        return by_class[:, 1] if is_binary else by_class

    def _probabilities(self, frame: pd.DataFrame) -> Floats:
        if not hasattr(self.estimator, "predict_proba"):
            raise RvalidError(f"{type(self.estimator).__name__} has predict_proba before it is fitted, but not after.")
        return np.asarray(self.estimator.predict_proba(frame), float)

    def _towards_event(self, values: Floats) -> Floats:
        """scikit-learn's scores and coefficients point to the label that sorts last."""
        return values if self.present[-1] == 1 else -values

    def _calls(self, frame: pd.DataFrame) -> Ints:
        called = np.asarray(self.estimator.predict(frame)).reshape(-1).astype(self.labels.dtype)
        places = pd.Index(self.labels[self.present]).get_indexer(called)
        if (places < 0).any():
            raise RvalidError(f"The estimator predicted {called[places < 0][0]!r}, which is no class that it saw.")
        return np.asarray(self.present[places])

    def classify(self, table: Table) -> Ints | None:
        if not self.classes:
            return None
        frame, usable = self._frame(table)
        called = np.zeros(table.n, np.int16)
        if usable.any():
            with catching_complaints(self.estimator):
                called[usable] = self._calls(frame)
        return called


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedLinearLearner(TrainedLearner, HasCoefficients):
    """A learner whose last step has a coefficient for each of some named columns."""

    def coefficients(self) -> pd.Series:
        """Of the last step, on the scale of the columns that reach it. Of more than two classes, each has its own."""
        last = last_step(self.estimator)
        terms = list(names_at_last_step(self.estimator, self.columns))
        estimates = np.asarray(last.coef_, float).reshape(-1, len(terms))
        if getattr(last, "fit_intercept", True):
            terms.insert(0, "(Intercept)")
            estimates = np.column_stack([np.reshape(last.intercept_, -1), estimates])
        if len(self.classes) <= 2:
            row = self._towards_event(estimates[0]) if self.classes else estimates[0]
            return pd.Series(row, pd.Index(terms, name="term", dtype=str), name="estimate")
        levels = [self.classes[position] for position in np.sort(self.present)]
        index = pd.MultiIndex.from_product([levels, terms], names=["y_level", "term"])
        return pd.Series(estimates[np.argsort(self.present)].reshape(-1), index, name="estimate")


def has_named_coefficients(fitted: Any, columns: list[str], classes: int) -> bool:
    """Whether a linear estimator's columns can be named, and its coefficients are not for pairs of several classes."""
    last = last_step(fitted)
    if not isinstance(getattr(last, "coef_", None), np.ndarray):
        return False
    if classes > 2 and (hasattr(last, "kernel") or last.coef_.ndim < 2 or len(last.coef_) < 2):
        return False
    try:
        names_at_last_step(fitted, columns)
    except (AttributeError, ValueError):  # Some step does not say what columns it makes.
        return False
    return True


def is_linear(estimator: Any) -> bool:
    """Whether the last step will have a coefficient for each column."""
    last = last_step(estimator)
    kind = type(last)
    is_named_so = kind.__module__.startswith("sklearn.linear_model") or kind.__name__.startswith("Linear")
    return (is_named_so and not hasattr(last, "estimator")) or getattr(last, "kernel", None) == "linear"
