"""One model's predictions beside the truth, as arrays: what every metric and verb starts from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError
from rvalid.frames import column
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_estimate
from rvalid.responses.predicted import Predictions
from rvalid.responses.response import Response
from rvalid.results.run import Run
from rvalid.results.scheme import IN_SAMPLE, SUPPLIED, Scheme
from rvalid.splits.folds import Splits
from rvalid.text import clip


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut:
    """Entry i of `predictions` is for row `row[i]` of `response`, and belongs to fold `part[i]`.

    `labels`, `groups` and `sampling_weights` have a value for each row. `reps` and `folds` give each fold's repeat
    and number; `folds` is None where there are no folds to speak of. `threshold` is the user's, if one was given.
    `run` is what made the predictions, if they can be made again.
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
    scheme: Scheme = SUPPLIED
    run: Run | None = None
    frame: pd.DataFrame | None = None
    """The table in which `column` looks: the data, or the table of predictions."""
    frame_rows: Ints | None = None
    """Where each row stands in the data."""
    positions: Ints | None = None
    """Where each entry stands in the table of predictions."""
    subset: Ints | None = None
    """Which of the whole's rows these are, for a subgroup."""
    event: Any = None
    """The class, if it is one of several and is set against the rest."""
    keys: Mapping[str, Any] = field(default_factory=dict)
    """Which of the response's `scored_apart` this is, as the columns that say so in a table."""
    trees: "HeldOut | None" = None
    """A forest's single trees. Use `folded`."""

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

    @classmethod
    def scoring(cls, run: Run, splits: Splits, predictions: Predictions) -> Self:
        """Any predictions for the test rows of some folds, to be scored as a run's are. Some may be skipped."""
        return cls.of_folds(
            run.label,
            run.tested.response,
            splits,
            predictions,
            labels=run.labels,
            groups=run.groups,
            sampling_weights=run.tested.sampling_weights,
            threshold=run.sample.threshold,
            scheme=run.scheme,
            run=run,
            frame=run.test_frame,
            frame_rows=run.test_rows,
        )

    @classmethod
    def in_folds(cls, run: Run, folds: Ints | None = None) -> Self:
        """The predictions that a run made in some of its listed folds, fold after fold. By default in all it pools."""
        splits, predictions = run.listed_splits, (run.results.trees or run.results).predictions
        folds = run.scheme.pooled_folds(splits) if folds is None else folds
        if folds is not None:
            splits, predictions = splits.subset(folds), predictions.take(splits.entries(folds))
        return cls.scoring(run, splits, predictions).made()

    @classmethod
    def of_run(cls, run: Run) -> Self:
        """A run's predictions by repeat and row. For a forest's out-of-bag rows, they are the whole forest's."""
        folds = cls.in_folds(run)
        if run.scheme.has_trees:
            return replace(cls.scoring(run, run.splits, run.results.predictions).made(), folds=None, trees=folds)
        return folds.take(np.argsort(folds.reps[folds.part] * len(run.labels) + folds.row, kind="stable"))

    def require_run(self, purpose: str) -> Run:
        """For what must fit the model again."""
        if self.run is None:
            raise RvalidError(
                f"{purpose} fits the model again, so it needs the result of cv, holdout, bootstrap or oob, not "
                f"{self.scheme.description}."
            )
        return self.run

    @cached_property
    def apparent(self) -> "HeldOut | None":
        """The in-sample predictions of the same model, if its training rows are known."""
        if self.scheme.in_sample:
            return self
        if self.run is None or len(self.run.sample.response) == 0:
            return None
        if self.subset is not None and not self.scheme.corrects_optimism:
            return None
        sample = self.run.training()[1]
        settings = {"threshold": sample.threshold, "sampling_weights": sample.sampling_weights}
        return self.alike(HeldOut.of_rows(self.label, sample.response, self.run.apparent, scheme=IN_SAMPLE, **settings))

    def apart(self) -> "list[HeldOut]":
        """One for each thing that the response scores on its own, such as each of several horizons."""
        return [self._of_column(*each) for each in self.response.scored_apart()] or [self]

    def _of_column(self, keys: Mapping[str, Any], response: Response, place: int) -> "HeldOut":
        predictions = replace(self.predictions, values=self.predictions.values[:, [place]])
        trees = self.trees and self.trees._of_column(keys, response, place)
        return replace(self, keys=keys, response=response, predictions=predictions, trees=trees)

    def alike(self, whole: "HeldOut") -> "HeldOut":
        """Other predictions by the same model, narrowed to the same horizon, class and subgroup as these."""
        same = next((each for each in whole.apart() if each.keys == self.keys), whole)
        other = replace(same, keys=self.keys).for_event(self.event)
        return other if self.subset is None else other.within(np.flatnonzero(np.isin(other.row, self.subset)))

    @property
    def rows_of_run(self) -> Ints:
        """Each row's place among all those that were tested."""
        return np.arange(len(self.labels)) if self.subset is None else self.subset

    @property
    def folded(self) -> "HeldOut":
        """The predictions that single folds are scored on: these, or those of a forest's single trees."""
        return self.trees or self

    @property
    def has_folds(self) -> bool:
        return self.folded.folds is not None

    @property
    def ahead(self) -> Ints | None:
        """For each entry of a scheme that goes forward in time, the steps past the last training time."""
        if self.positions is not None and self.frame is not None and self.scheme.saved_as and "ahead" in self.frame:
            return np.asarray(self.frame["ahead"].to_numpy()[self.positions])
        if self.run is None or self.folds is None or self.frame_rows is None or self.scheme.structure.time is None:
            return None
        folds = np.searchsorted(self.run.splits.fold, self.folds[self.part])
        return self.run.ahead(folds, np.searchsorted(self.run.test_rows, self.frame_rows[self.row]))

    def column(self, name: str) -> pd.Series:
        """A value for each entry, from a column of the data or else from one that `predictions` writes."""
        assert self.frame is not None
        own = {
            "rep": self.reps[self.part],
            "fold": None if self.folds is None else self.folds[self.part],
            "group": None if self.groups is None else self.groups.array[self.row],
            "ahead": self.ahead,
        }
        if name not in self.frame.columns and own.get(name) is not None:
            return pd.Series(own[name])
        return column(self.frame, name).iloc[self.positions if self.frame_rows is None else self.frame_rows[self.row]]

    def take(self, entries: Ints | Mask) -> Self:
        """Some entries. A forest's trees are not those of some entries, so they are dropped."""
        return replace(
            self,
            row=self.row[entries],
            predictions=self.predictions.take(entries),
            part=self.part[entries],
            positions=None if self.positions is None else self.positions[entries],
            trees=None,
        )

    def within(self, entries: Ints) -> Self:
        """Some entries, with only their own rows and folds. Within a single group, the cases count as independent."""
        taken = self.take(entries)
        rows, row = np.unique(taken.row, return_inverse=True)
        parts, part = np.unique(taken.part, return_inverse=True)
        groups = None if self.groups is None else self.groups.iloc[rows]
        return replace(
            taken,
            response=self.response.take(rows),
            labels=self.labels[rows],
            row=row,
            part=part,
            reps=self.reps[parts],
            folds=None if self.folds is None else self.folds[parts],
            groups=groups if groups is not None and groups.nunique() > 1 else None,
            sampling_weights=None if self.sampling_weights is None else self.sampling_weights[rows],
            frame_rows=None if self.frame_rows is None else self.frame_rows[rows],
            subset=self.rows_of_run[rows],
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
        fit = None
        if by != "fold" and self.compares_within_folds:
            # The trials of one row share a prediction, so a fold of one row has no pairs worth the name.
            fit = np.arange(len(response)) if self.leaves_one_out else self.part[entries]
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
            distribution=self.predictions.distribution.take(entries),
            fit=fit,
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
        cases = self.folded.cases("fold", threshold)
        return {metric.name: metric(cases) for metric in metrics}

    def as_events(self, purpose: str) -> "list[HeldOut]":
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
        return replace(self.take(self.sampling_weights[self.row] > 0), trees=self.trees)

    @property
    def compares_within_folds(self) -> bool:
        """Whether a metric of pairs must keep to the pairs of each fold."""
        return self.folds is not None and len(self.reps) > self.repeats and not self.scheme.pools_pairs

    @cached_property
    def leaves_one_out(self) -> bool:
        return self.folds is not None and len(self.reps) > 2 and bool(np.bincount(self.part).max() == 1)

    @property
    def pooling_misleads(self) -> bool:
        """Whether most folds hold one class. Each is then predicted from training rows that are short of it."""
        if not self.compares_within_folds or len(self.reps) < 3:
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

    @property
    def has_count_distribution(self) -> bool:
        dispersion = self.predictions.distribution.dispersion
        return dispersion is not None and not np.isnan(dispersion).any()

    def remarks(self, metrics: Iterable[Metric]) -> list[str]:
        """What a reader of these metrics must be told."""
        return [text for metric in metrics if metric.remark and (text := metric.remark(self.cases("all")))]

    def require(self, metrics: Iterable[Metric]) -> None:
        """Refuse predictions that a metric cannot use."""
        for metric in metrics:
            if metric.uses in self.response.needs_probabilities:
                self.require_probabilities(f"The metric {metric.name!r}")


def scored_apart(by_model: Iterable[HeldOut]) -> list[HeldOut]:
    """Each model's `apart`. Models that differ in what they predict, as in their one horizon, get keys too."""
    found = [each for held_out in by_model for each in held_out.apart()]
    if all(each.response.keys == found[0].response.keys for each in found):
        return found
    return [replace(each, keys=each.response.keys) for each in found]
