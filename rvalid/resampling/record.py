"""The frozen record of a run, which a `Validation` carries for the verbs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Ints
from rvalid.metrics.metric import Metric
from rvalid.models.base.fold_results import FoldResults
from rvalid.models.base.model import Model
from rvalid.models.base.sample import Sample
from rvalid.models.base.wrappers import as_for_new_groups
from rvalid.resampling.assessment import Assessment
from rvalid.resampling.refits import Job
from rvalid.resampling.scheme import Scheme
from rvalid.resampling.ties import restore_ties
from rvalid.responses.predicted import Predictions
from rvalid.splits.folds import Splits
from rvalid.splits.units import Structure


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    """One model's part of a run. `tested`, `labels` and `groups` describe the rows that can be tested."""

    label: Any
    scheme: Scheme
    job: Job
    results: FoldResults
    tested: Sample
    labels: pd.Index
    groups: pd.Series | None

    @property
    def model(self) -> Model:
        return self.job.model

    @property
    def splits(self) -> Splits:
        """The folds that the result shows, which for a forest's out-of-bag rows are its trees."""
        return self.job.splits if self.results.trees is None else self.results.trees.splits

    def scoring(self, splits: Splits, predictions: Predictions) -> Assessment:
        """Any predictions for the test rows of some folds, to be scored as the run's are. Some may be skipped."""
        return Assessment.of_folds(
            self.label,
            self.tested.response,
            splits,
            predictions,
            labels=self.labels,
            groups=self.groups,
            sampling_weights=self.tested.sampling_weights,
            threshold=self.job.sample.threshold,
        )

    def by_fold(self) -> Assessment:
        """The predictions that were made, fold after fold, as far as the scheme pools them."""
        if self.scheme.pooled_folds is not None:
            return self.in_folds(np.arange(self.scheme.pooled_folds))
        return self.scoring(self.splits, (self.results.trees or self.results).predictions).made()

    def in_folds(self, folds: Ints) -> Assessment:
        """The predictions that were made in some of the folds."""
        predictions = (self.results.trees or self.results).predictions.take(self.splits.entries(folds))
        return self.scoring(self.splits.subset(folds), predictions).made()

    def assessment(self) -> Assessment:
        """The predictions by repeat and row. For a forest's out-of-bag rows, they are the whole forest's."""
        folds = self.by_fold()
        if self.results.trees is None:
            return folds.take(np.argsort(folds.reps[folds.part] * len(self.labels) + folds.row, kind="stable"))
        return replace(self.scoring(self.job.splits, self.results.predictions), folds=None, trees=folds).made()

    def training(self) -> tuple[Ints, Sample]:
        """All the training rows: every row, except that a holdout's test rows stay untouched."""
        rows = self.scheme.final_rows()
        if rows is None:
            return np.arange(self.job.sample.table.n), self.job.sample
        return rows, replace(self.job.training(0), source=None)

    @cached_property
    def apparent(self) -> Assessment:
        """In-sample predictions from the fit to all the training rows, which is made only when they are wanted."""
        rows, sample = self.training()
        if self.results.apparent is None:
            resample = replace(sample, source=rows)
            trained = as_for_new_groups(self.model.train(resample), self.job.sample)
            fitted = Predictions.of(trained.fitted(resample), self.job.scale, trained.classify(sample.table))
        else:
            fitted = Predictions.of(self.results.apparent.copy(), self.job.scale)
        if self.model.traits.blurs_ties:
            restore_ties(fitted)
        settings = {"threshold": sample.threshold, "sampling_weights": sample.sampling_weights}
        return Assessment.of_rows(self.label, sample.response, fitted, in_sample=True, **settings)

    def question(self) -> str:
        """What the model says that this validation estimates, or nothing."""
        return self.model.question(self.job.sample, self.job.splits, self.job.target)


@dataclass(frozen=True, eq=False, kw_only=True)
class Record:
    """`rows` are the positions in `frame` that were used, and `test_rows` those in `test_frame`, which is the same
    frame unless the test rows came separately. `dropped` counts the incomplete rows of both. `respected` names what
    was given as strata, groups or time."""

    scheme: Scheme
    structure: Structure
    respected: dict[str, str]
    seed: int
    frame: pd.DataFrame
    rows: Ints
    test_frame: pd.DataFrame
    test_rows: Ints
    dropped: int
    runs: tuple[Run, ...]
    metrics: tuple[Metric, ...]
    warnings: tuple[str, ...]
    n_jobs: int | None
    progress: bool | None

    @property
    def method(self) -> str:
        exact = np.concatenate([run.results.exact for run in self.runs])
        if exact.all():
            return "exact"
        return "mixed" if exact.any() else "refit"

    @property
    def uses_seed(self) -> bool:
        return self.scheme.random or (self.scheme.fits and any(run.model.traits.random for run in self.runs))

    @property
    def share_tested(self) -> float:
        """The share of the rows that a fold tests, on average."""
        return float(np.concatenate([run.splits.n_test / len(run.labels) for run in self.runs]).mean())

    @property
    def expected_out_of_bag(self) -> float:
        """(1 − 1/n)ⁿ, for the n rows or groups that are drawn from."""
        groups = self.structure.groups
        n = self.structure.n if groups is None else len(np.unique(groups))
        return (1 - 1 / n) ** n
