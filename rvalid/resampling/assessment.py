"""One model's predictions beside the truth, as arrays: what every metric and verb starts from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError
from rvalid.metrics.cases import Cases
from rvalid.metrics.intervals import pooled_estimate
from rvalid.metrics.metric import Metric
from rvalid.responses.predicted import Predictions
from rvalid.responses.response import Response
from rvalid.splits.folds import Splits
from rvalid.text import clip


@dataclass(frozen=True, eq=False, kw_only=True)
class Assessment:
    """Entry i of `predictions` is for row `row[i]` of `response`, and belongs to fold `part[i]`.

    `labels`, `groups` and `sampling_weights` have a value for each row. `reps` and `folds` give each fold's repeat
    and number; `folds` is None where there are no folds to speak of. `threshold` is the user's, if one was given.
    `trees` holds a forest's single trees, which serve as its folds.
    """

    label: Any
    response: Response
    labels: pd.Index
    row: Ints
    predictions: Predictions
    part: Ints
    reps: Ints
    folds: Ints | None
    groups: pd.Series | None = None
    sampling_weights: Floats | None = None
    threshold: float | None = None
    in_sample: bool = False
    positions: Ints | None = None
    """Where each entry stood in the frame that it was read from."""
    event: Any = None
    """The class or the horizon, if this is one of several views made by `as_events`."""
    trees: "Assessment | None" = None

    @classmethod
    def of_rows(cls, label: Any, response: Response, predictions: Predictions, **more: Any) -> Self:
        """A prediction for each row, made once and in no fold."""
        n = len(predictions)
        more.setdefault("labels", pd.RangeIndex(n))
        more |= {"row": np.arange(n), "part": np.broadcast_to(np.intp(0), n), "reps": np.ones(1, int), "folds": None}
        return cls(label=label, response=response, predictions=predictions, **more)

    @classmethod
    def of_folds(cls, label: Any, response: Response, splits: Splits, predictions: Predictions, **more: Any) -> Self:
        """A prediction for each test row of each fold."""
        if "labels" not in more:
            more["labels"] = pd.RangeIndex(len(response))
        more |= {"row": splits.test, "part": splits.owner, "reps": splits.rep, "folds": splits.fold}
        return cls(label=label, response=response, predictions=predictions, **more)

    def take(self, entries: Ints | Mask) -> Self:
        predictions = self.predictions.take(entries)
        positions = None if self.positions is None else self.positions[entries]
        return replace(
            self, row=self.row[entries], predictions=predictions, part=self.part[entries], positions=positions
        )

    def made(self) -> Self:
        """Without the predictions that were skipped."""
        return self if self.predictions.made.all() else self.take(self.predictions.made)

    def predicting(self, numbers: Floats) -> Self:
        """The same entries with other predictions, on the response's own scale."""
        return replace(self, predictions=Predictions.given(numbers, self.response.scale), trees=None)

    @property
    def predicted(self) -> Floats:
        return self.predictions.numbers

    @cached_property
    def actual(self) -> Floats:
        return self.response.values[self.row]

    @cached_property
    def repeats(self) -> int:
        return len(np.unique(self.reps)) if self.reps.min() < self.reps.max() else 1

    @cached_property
    def rows_repeat(self) -> bool:
        return bool(np.bincount(self.row).max() > 1)

    @cached_property
    def _as_cases(self) -> tuple[Ints | slice, Response, Floats | None]:
        return self.response.cases(self.row)

    @property
    def case_rows(self) -> Ints:
        """The row of each case. A row of binomial trials makes two cases: its events and its non-events."""
        return self.row[self._as_cases[0]]

    def uses_own_rule(self, threshold: float | None) -> bool:
        """Whether the model's own calls stand, no threshold having been asked for."""
        return self.predictions.called is not None and threshold is None and self.threshold is None

    def cut(self, threshold: float | None) -> float:
        """The threshold asked for, or else the run's, or else the usual one."""
        for given in (threshold, self.threshold):
            if given is not None:
                return given
        return self.predictions.usual_threshold

    def cases(self, by: Literal["fold", "rep", "all"], threshold: float | None = None) -> Cases:
        """The cases, in a part for each fold, for each repeat, or all in one."""
        entries, response, copies = self._as_cases
        if not response.has_threshold and (threshold is not None or self.threshold is not None):
            raise RvalidError(f"threshold= is for two classes, which {clip(response.name)!r} is not. Leave it out.")
        if by == "fold":
            part, parts = self.part[entries], len(self.reps)
        elif by == "rep" and self.repeats > 1:
            part, parts = np.unique(self.reps, return_inverse=True)[1][self.part[entries]], self.repeats
        else:
            part, parts = np.broadcast_to(np.intp(0), len(response)), 1
        called = self.predictions.called if self.uses_own_rule(threshold) else None
        return Cases(
            response,
            self.predicted[entries],
            part,
            parts,
            copies=copies,
            sampling=None if self.sampling_weights is None else self.sampling_weights[self.case_rows],
            threshold=self.cut(threshold),
            own_calls=None if called is None else called[entries],
        )

    def pooled(self, threshold: float | None = None) -> Cases:
        """The cases by repeat, knowing which are the same case or in the same group."""
        cases = self.cases("rep", threshold)
        unit = None
        if self.rows_repeat:
            one_case_a_row = isinstance(self._as_cases[0], slice)
            unit = self.row if one_case_a_row else 2 * self.case_rows + cases.actual.astype(int)
        cluster = None if self.groups is None else pd.factorize(self.groups)[0][self.case_rows]
        return replace(cases, unit=unit, cluster=cluster)

    def estimate(self, metric: Metric, threshold: float | None = None) -> float:
        return pooled_estimate(metric, self.pooled(threshold))

    def by_fold(self, metrics: Iterable[Metric], threshold: float | None = None) -> dict[str, Floats]:
        """Each metric in each fold."""
        cases = (self.trees or self).cases("fold", threshold)
        return {metric.name: metric(cases) for metric in metrics}

    def as_events(self, purpose: str) -> "list[Assessment]":
        """The predictions as scores for one event against the rest, once for each event that the response has."""
        if "ranks" in self.response.needs_probabilities:
            self.require_probabilities(purpose)
        weights = np.bincount(self.row, minlength=len(self.response)).astype(float)
        if self.sampling_weights is not None:
            weights *= self.sampling_weights
        views = self.response.event_views(weights, purpose)
        if views[0].response is self.response:
            return [self]
        trees = self.trees.as_events(purpose) if self.trees else [None] * len(views)
        found = []
        for view, own_trees in zip(views, trees, strict=True):
            sampling = self.sampling_weights
            if view.weights is not None:
                sampling = view.weights if sampling is None else view.weights * sampling
            predictions = Predictions.given(self.predictions.values[:, view.column], self.predictions.scale)
            as_event = replace(self, response=view.response, predictions=predictions, event=view.event)
            found.append(replace(as_event, sampling_weights=sampling, trees=own_trees))
        return found

    def for_event(self, event: Any) -> Self:
        """Of several classes, one against the rest. A case is called an event if that is its predicted class."""
        view = None if event is None else self.response.narrowed_to(event)
        if view is None:
            return self
        every = self.predictions
        called = self.response.classify(every.values, self.cut(None)) if every.called is None else every.called
        own = replace(every, values=every.values[:, [view.column]], called=(called == view.column).astype(np.int8))
        trees = None if self.trees is None else self.trees.for_event(event)
        return replace(self, response=view.response, predictions=own, event=view.event, trees=trees)

    def counted(self) -> Self:
        """Without the entries that have no weight, such as those of rows censored too early to tell."""
        if self.sampling_weights is None or self.sampling_weights.all():
            return self
        return self.take(self.sampling_weights[self.row] > 0)

    @property
    def leaves_one_out(self) -> bool:
        return self.folds is not None and len(self.reps) > 2 and bool(np.bincount(self.part).max() == 1)

    @property
    def pooling_misleads(self) -> bool:
        """Whether most folds hold one class. Each is then predicted from training rows that are short of it."""
        if self.folds is None or len(self.reps) < 3:
            return False
        cases = self.cases("fold")
        member = np.zeros(cases.parts)
        member[cases.part] = cases.actual
        one_class = cases.total(cases.actual != cases.each(member)) == 0
        return bool(np.mean(one_class[cases.size > 0]) > 0.5)

    @cached_property
    def are_probabilities(self) -> bool:
        values = self.predictions.values
        return self.predictions.scale != "scores" and bool(values.min() >= 0 and values.max() <= 1)

    def require_probabilities(self, purpose: str) -> None:
        if self.are_probabilities:
            return
        values = self.predictions.values
        if np.isin(values, (0, 1)).all():
            raise RvalidError(f"{purpose} needs probabilities, but the predictions are classes alone. Use confusion.")
        raise RvalidError(
            f"{purpose} needs probabilities, but the predictions run from {values.min():.4g} to "
            f"{values.max():.4g}. For other scores use roc, auc, or metrics such as 'auc'."
        )

    def require(self, metrics: Iterable[Metric]) -> None:
        """Refuse predictions that a metric cannot use."""
        for metric in metrics:
            if metric.uses in self.response.needs_probabilities:
                self.require_probabilities(f"The metric {metric.name!r}")
