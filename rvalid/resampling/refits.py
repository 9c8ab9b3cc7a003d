"""Refitting one fold: the work that goes to a worker, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, UnseenLevelError
from rvalid.models.model import Model, Sample, Trained, Want
from rvalid.models.notes import Note
from rvalid.rng import derive_seed
from rvalid.splits.folds import Splits

_UNSEEN = " Merge rare levels, leave an identifier out of the formula, or spread the levels with strata=."


@dataclass(frozen=True, eq=False)
class Job:
    """Everything that all folds share. The test rows come from `target` if it is given, else from the sample."""

    model: Model
    sample: Sample
    splits: Splits
    want: Want = "test"
    target: Table | None = None

    def __sizeof__(self) -> int:
        """joblib's Dask backend sends an argument once, not with every task, if it reports a large size."""
        columns = self.sample.table.columns.values()
        return 4096 + sum((value.codes if isinstance(value, Factor) else value.values).nbytes for value in columns)

    def training(self, i: int) -> Sample:
        """Fold i's training rows, with a seed of its own."""
        seed = derive_seed(self.sample.seed or 0, int(self.splits.rep[i]), int(self.splits.fold[i]))
        return replace(self.sample.take(self.splits.train_rows(i)), seed=seed)


class Refit(NamedTuple):
    """Predictions are NaN where they could not be made, and `failure` then says why."""

    fold: int
    predicted: Floats
    failure: str = ""
    notes: Sequence[Note] = ()
    coefficients: pd.Series | None = None
    choice: pd.DataFrame | None = None


def refit(job: Job, i: int) -> Refit:
    """Train on fold i's training rows and predict its test rows, or all rows."""
    table = job.target or job.sample.table
    rows = np.arange(table.n) if job.want == "everywhere" else job.splits.test_rows(i)
    predicted = np.full(len(rows), np.nan)
    try:
        trained = job.model.train(job.training(i))
    except RvalidError as error:
        return Refit(i, predicted, str(error))
    if job.want == "coefficients":
        return Refit(i, predicted, coefficients=trained.coefficients())
    failure = _predict(trained, table, rows, predicted)
    return Refit(i, predicted, failure, trained.notes, choice=trained.choice)


def _predict(trained: Trained, table: Table, rows: Ints, out: Floats) -> str:
    """Predict as many of the rows as can be, and say what stopped the others."""
    live, failure = np.arange(len(rows)), ""
    while len(live):
        part = table.take(rows[live])
        try:
            out[live] = trained.predict(part)
        except UnseenLevelError as error:
            live, failure = live[~np.broadcast_to(error.rows, len(live))], failure or f"{error}{_UNSEEN}"
            continue
        except RvalidError as error:
            return failure or str(error)
        if not np.isfinite(out[live]).all():
            out[~np.isfinite(out)] = np.nan
            variables = trained.final.design.variables(part)
            cause = next((label for label, value in variables.items() if value.missing().any()), "the prediction")
            return failure or f"{cause} is undefined or infinite for some test rows."
        break
    return failure
