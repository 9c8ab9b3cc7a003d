"""One model's predictions beside the truth, as arrays: what every metric and verb starts from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.metrics.cases import Cases, split_trials
from rvalid.metrics.catalogue import Metric
from rvalid.metrics.intervals import Pooled
from rvalid.models.outcomes import Outcome
from rvalid.text import clip, listing


@dataclass(frozen=True, eq=False)
class Held:
    """Entry i predicts row `row[i]` of `outcome`, `labels` and `groups`, and belongs to fold `part[i]`.

    `reps` and `folds` give each fold's repeat and number; `folds` is None where there are no folds to speak of.
    `trees` holds a forest's single trees, which serve as its folds.
    """

    label: Any
    outcome: Outcome
    labels: pd.Index
    row: Ints
    predicted: Floats
    part: Ints
    reps: Ints
    folds: Ints | None
    groups: pd.Series | None = None
    threshold: float | None = None
    trees: "Held | None" = None

    def take(self, entries: Any) -> Self:
        return replace(self, row=self.row[entries], predicted=self.predicted[entries], part=self.part[entries])

    @cached_property
    def actual(self) -> Floats:
        return self.outcome.values[self.row]

    @cached_property
    def repeats(self) -> int:
        return len(np.unique(self.reps)) if self.reps.min() < self.reps.max() else 1

    @cached_property
    def rows_repeat(self) -> bool:
        return bool(np.bincount(self.row).max() > 1)

    @cached_property
    def expanded(self) -> tuple[Ints | slice, Floats, Floats | None]:
        """Each case's entry, actual value and weight. Binomial trials become events and non-events."""
        trials = self.outcome.trials
        if trials is None or self.outcome.kind != "binary":
            return slice(None), self.actual, None if trials is None else trials[self.row]
        return split_trials(self.actual, trials[self.row])

    def cut(self, threshold: float | None) -> float:
        """The threshold asked for, or else the run's, or else one half."""
        return next(value for value in (threshold, self.threshold, 0.5) if value is not None)

    def cases(self, by: Literal["fold", "rep", "all"], threshold: float | None = None) -> Cases:
        """The cases, in a part for each fold, for each repeat, or all in one."""
        entries, actual, weight = self.expanded
        if by == "fold":
            part, parts = self.part[entries], len(self.reps)
        elif by == "rep" and self.repeats > 1:
            part, parts = np.unique(self.reps, return_inverse=True)[1][self.part[entries]], self.repeats
        else:
            part, parts = np.broadcast_to(np.intp(0), len(actual)), 1
        return Cases(actual, self.predicted[entries], part, parts, weight, self.cut(threshold), self.outcome.family)

    def pooled(self, threshold: float | None = None) -> Pooled:
        """The cases by repeat, knowing which are the same row or in the same group."""
        cases, row = self.cases("rep", threshold), self.row[self.expanded[0]]
        split = self.outcome.trials is not None and self.outcome.kind == "binary"
        unit = None if not self.rows_repeat else 2 * row + (cases.actual == 1) if split else row
        return Pooled(cases, unit, None if self.groups is None else pd.factorize(self.groups)[0][row])

    def by_fold(self, metrics: tuple[Metric, ...], threshold: float | None = None) -> dict[str, Floats]:
        """Each metric in each fold."""
        cases = (self.trees or self).cases("fold", threshold)
        return {metric.name: metric(cases) for metric in metrics}

    @property
    def leaves_one_out(self) -> bool:
        return self.folds is not None and len(self.reps) > 2 and bool(np.bincount(self.part).max() == 1)

    @property
    def pooling_misleads(self) -> bool:
        """Whether most folds hold one class. Each is then predicted from training rows that are short of it."""
        if self.folds is None or len(self.reps) < 3:
            return False
        cases = self.cases("fold")
        events, sizes = cases.total(cases.actual), cases.size
        return bool(np.mean(((events == 0) | (events == sizes))[sizes > 0]) > 0.5)

    @cached_property
    def are_probabilities(self) -> bool:
        return bool(self.predicted.min() >= 0 and self.predicted.max() <= 1)

    def require(self, needs: str, purpose: str) -> None:
        """Refuse predictions that a metric or a verb cannot use."""
        name, values = clip(self.outcome.name), self.outcome.values
        if (
            needs in ("scores", "probabilities")
            and self.outcome.kind != "binary"
            and len(odd := values[(values != 0) & (values != 1)])
        ):
            raise RvalidError(
                f"{purpose} needs a binary response, but {name!r} is numeric, with values such as {odd[0]:g}."
            )
        if needs == "probabilities" and not self.are_probabilities:
            raise RvalidError(
                f"{purpose} needs probabilities, but the predictions run from {self.predicted.min():.4g} to "
                f"{self.predicted.max():.4g}. For other scores use roc, auc, or metrics such as 'auc'."
            )
        if needs == "counts" and self.outcome.family == "binomial":
            self.require("probabilities" if self.outcome.kind == "binary" else "", purpose)
        if (
            needs == "counts"
            and self.outcome.family == "gaussian"
            and len(odd := values[(values < 0) | (values % 1 != 0)])
        ):
            raise RvalidError(f"{purpose} is for counts, but {name!r} has values such as {odd[0]:g}.")

    def require_all(self, metrics: tuple[Metric, ...]) -> None:
        for metric in metrics:
            self.require(metric.needs, f"The metric {metric.name!r}")


def single_fold(label: Any, outcome: Outcome, labels: pd.Index, predicted: Floats, **more: Any) -> Held:
    """Predictions for each row of an outcome, made once and in no fold."""
    n = len(predicted)
    return Held(
        label, outcome, labels, np.arange(n), predicted, np.broadcast_to(np.intp(0), n), np.ones(1, int), None, **more
    )


def check_one_deviance(metrics: tuple[Metric, ...], outcomes: Iterable[Outcome]) -> None:
    """Each family's deviance has a scale of its own."""
    families = sorted({"poisson" if outcome.family == "gaussian" else outcome.family for outcome in outcomes})
    if len(families) > 1 and any(metric.needs == "counts" for metric in metrics):
        raise RvalidError(f"The {listing(families)} deviances cannot be set side by side. Use a metric such as 'mse'.")
