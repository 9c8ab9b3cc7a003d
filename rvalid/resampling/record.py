"""The frozen record of a run, which a `Validation` carries for the verbs."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.metrics.catalogue import Metric
from rvalid.models.forests import pool_trees
from rvalid.models.linear.regression import Regression
from rvalid.models.model import Sample, Solved
from rvalid.models.outcomes import Outcome
from rvalid.resampling.assessment import Held, single_fold
from rvalid.resampling.loop import settle
from rvalid.resampling.refits import Job
from rvalid.splits.units import Structure

SchemeName = Literal["k-fold", "leave-one-out", "given folds", "time", "holdout", "bootstrap", "oob"]


@dataclass(frozen=True, eq=False)
class Scheme:
    """How the rows were split. `respected` names the columns given as strata, groups or time."""

    name: SchemeName
    description: str
    random: bool
    structure: Structure
    respected: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Run:
    """One model's part of a run. `outcome`, `labels` and `groups` describe the rows that can be tested."""

    label: Any
    job: Job
    solved: Solved
    outcome: Outcome
    labels: pd.Index
    groups: pd.Series | None
    threshold: float | None
    scheme: SchemeName

    def by_fold(self) -> Held:
        """The predictions that were made, fold after fold."""
        splits = self.job.splits
        held = Held(
            self.label,
            self.outcome,
            self.labels,
            splits.test,
            self.solved.predicted,
            splits.owner,
            splits.rep,
            splits.fold,
            self.groups,
            self.threshold,
        )
        skipped = np.isnan(held.predicted)
        return held.take(~skipped) if skipped.any() else held

    def held(self) -> Held:
        """The predictions by repeat and row. For a forest's out-of-bag run, they are the forest's own."""
        folds = self.by_fold()
        if self.scheme != "oob":
            return folds.take(np.argsort(folds.reps[folds.part] * len(self.labels) + folds.row, kind="stable"))
        forest = pool_trees(self.job.splits, self.solved.predicted)
        whole = single_fold(self.label, self.outcome, self.labels, forest, threshold=self.threshold, trees=folds)
        return whole.take(~np.isnan(forest))

    def training(self) -> tuple[Ints, Sample]:
        """All the training rows: every row, except that a holdout's test rows stay untouched."""
        if self.scheme == "holdout":
            return self.job.splits.train_rows(0), replace(self.job.training(0), source=None)
        return np.arange(self.job.splits.n), self.job.sample

    @cached_property
    def fitted(self) -> Floats:
        """In-sample predictions from the fit to all the training rows, which is made only when they are wanted."""
        rows, sample = self.training()
        if self.solved.apparent is None:
            fitted = self.job.model.train(resample := replace(sample, source=rows)).fitted(resample)
        else:
            fitted = self.solved.apparent.copy()
        if isinstance(self.job.model, Regression):
            settle(fitted, sample.outcome.kind == "binary")
        return fitted

    def apparent(self) -> Held:
        outcome = self.job.sample.outcome
        outcome = outcome.take(self.job.splits.train_rows(0)) if self.scheme == "holdout" else outcome
        return single_fold(self.label, outcome, pd.RangeIndex(len(self.fitted)), self.fitted, threshold=self.threshold)


@dataclass(frozen=True, eq=False)
class Record:
    """`rows` are the positions in `frame` that were used, and `dropped` counts the others, in test data too."""

    scheme: Scheme
    seed: int
    frame: pd.DataFrame
    rows: Ints
    dropped: int
    runs: tuple[Run, ...]
    metrics: tuple[Metric, ...]
    warnings: tuple[str, ...]
    n_jobs: int | None
    progress: bool | None

    @property
    def method(self) -> str:
        exact = np.concatenate([run.solved.exact for run in self.runs])
        return "exact" if exact.all() else "mixed" if exact.any() else "refit"

    @property
    def uses_seed(self) -> bool:
        return self.scheme.random or not all(isinstance(run.job.model, Regression) for run in self.runs)

    def oob_share(self) -> tuple[float, float]:
        """The mean share of rows left out of a resample, and (1 − 1/n)ⁿ for the n rows or groups drawn from."""
        groups, splits = self.scheme.structure.groups, [run.job.splits for run in self.runs]
        n = splits[0].n if groups is None else len(np.unique(groups))
        return float(np.concatenate([each.n_test / each.n for each in splits]).mean()), (1 - 1 / n) ** n
