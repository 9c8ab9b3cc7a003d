"""One model's validation: what it was given, and what its folds yielded."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Ints
from rvalid.formula.values.columns import Table
from rvalid.models.base.fold_results import FoldResults, predictions_of
from rvalid.models.base.model import Model
from rvalid.models.base.sample import Sample
from rvalid.models.base.unseen_levels import unseen_in_folds, unseen_in_new_rows
from rvalid.models.base.wrappers import as_for_new_groups
from rvalid.responses.predicted import Predictions, Scale
from rvalid.responses.ties import restore_ties
from rvalid.results.scheme import Scheme
from rvalid.results.weights import refuse_frequency_weights
from rvalid.splits.folds import Splits
from rvalid.splits.times import times_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    """`splits` divides `sample`, which holds the positions `rows` of `frame`. Everything needed to refit is here.

    `tested` holds the positions `test_rows` of `test_frame`, and `labels` and `groups` describe those rows. They are
    the same as the sample's, unless the test rows came as another table, whose columns are then `target`.
    `dropped` counts the incomplete rows of both.
    """

    label: Any
    scheme: Scheme
    model: Model
    splits: Splits
    results: FoldResults

    sample: Sample
    frame: pd.DataFrame
    rows: Ints

    tested: Sample
    test_frame: pd.DataFrame
    test_rows: Ints
    target: Table | None
    labels: pd.Index
    groups: pd.Series | None

    dropped: int
    n_jobs: int | None
    progress: bool | None

    @property
    def scale(self) -> Scale:
        return self.model.scale(self.sample.response)

    @property
    def listed_splits(self) -> Splits:
        """The folds that the result lists, which for a forest's out-of-bag rows are its trees."""
        return self.splits if self.results.trees is None else self.results.trees.splits

    @property
    def uses_seed(self) -> bool:
        return self.scheme.random or (self.scheme.trains and self.model.traits.random)

    def ahead(self, folds: Ints, rows: Ints) -> Ints | None:
        """If the scheme goes forward in time, how many steps past those folds' origins those test rows lie."""
        times = self.scheme.structure.time
        if times is None:
            return None
        if self.target is not None:
            return times_of(self.test_frame, self.scheme.columns["time"])[self.test_rows[rows]] + 1
        return np.asarray(times[rows] - self.splits.origins(times)[folds], int)

    @property
    def has_count_distribution(self) -> bool:
        return self.results.predictions.distribution.dispersion is not None

    def training(self) -> tuple[Ints, Sample]:
        """All the training rows: every row, except that a holdout's test rows stay untouched."""
        rows = self.scheme.final_rows(self.splits)
        if rows is None:
            return np.arange(self.sample.table.n), self.sample
        return rows, replace(self.sample.of_fold(self.splits, 0), source=None)

    @cached_property
    def apparent(self) -> Predictions:
        """In-sample predictions from the fit to all the training rows, which is made only when they are wanted."""
        if self.tested.sampling_weights is None:
            refuse_frequency_weights(self.model, self.sample)
        if self.results.apparent is None or self.sample.prediction_level or self.has_count_distribution:
            rows, sample = self.training()
            resample = replace(sample, source=rows, prediction_level=None)
            trained = as_for_new_groups(self.model.train(resample), self.sample)
            fitted = predictions_of(
                trained, sample.table, trained.fitted(resample), self.scale, self.sample.prediction_level
            )
        else:
            fitted = Predictions.of(self.results.apparent.copy(), self.scale)
        if self.model.traits.blurs_ties:
            restore_ties(fitted)
        return fitted

    def question(self) -> str:
        """What the model says that this validation estimates, or nothing."""
        return self.model.question(self.sample, self.splits, self.target)

    def unseen_levels(self) -> str:
        """A sentence that counts the predictions for levels that their training rows lacked, or nothing."""
        if self.scheme.trains:
            return unseen_in_folds(self.model, self.sample.table, self.splits, self.target).sentence()
        return unseen_in_new_rows(
            self.model.fit_sample(self.frame, self.rows, self.sample), self.tested.table
        ).sentence()
