"""Refitting one fold: the work that goes to a worker, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.history import LaggedTable
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, UnseenLevelError
from rvalid.models.base.abilities import HasCoefficients
from rvalid.models.base.fold_results import Trees, Want, predictions_of, trees_of
from rvalid.models.base.forecasts import Feedback
from rvalid.models.base.model import Model
from rvalid.models.base.notes import Note
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Choice, Trained
from rvalid.models.base.wrappers import as_for_new_groups
from rvalid.responses.predicted import Predictions, Scale
from rvalid.results.run import Run
from rvalid.splits.folds import Splits
from rvalid.splits.times import forward_origins


@dataclass(frozen=True, eq=False)
class Job:
    """Everything that all folds share. The test rows come from `target` if it is given, else from the sample."""

    model: Model
    sample: Sample
    splits: Splits
    want: Want = "test"
    target: Table | None = None
    is_inner: bool = False
    """Whether these folds lie within a training set, as those of `tune` do."""

    @classmethod
    def of(cls, run: Run) -> Self:
        """The job that made a run."""
        return cls(run.model, run.sample, run.splits, run.scheme.want, run.target)

    def __sizeof__(self) -> int:
        """joblib's Dask backend sends an argument once, not with every task, if it reports a large size."""
        columns = self.sample.table.columns.values()
        return 4096 + sum((value.codes if isinstance(value, Factor) else value.values).nbytes for value in columns)

    @property
    def tested(self) -> Table:
        return self.target or self.sample.table

    @property
    def scale(self) -> Scale:
        return self.model.scale(self.sample.response)

    @cached_property
    def origins(self) -> Ints | None:
        """For a model with lags, each fold's last known time, if the folds go forward in time."""
        table = self.tested
        if not isinstance(table, LaggedTable) or table.is_forecast:
            return None
        if self.target is not None:
            return None if table.history.origin is None else np.full(len(self.splits), table.history.origin)
        if self.sample.groups is not None:
            return None
        origins = forward_origins(self.splits, table.times)
        if origins is None and self.sample.time is not None:
            raise RvalidError("The lags follow the order of the rows, but the folds another time. Sort the rows by it.")
        return origins

    @cached_property
    def feedback(self) -> Feedback:
        assert isinstance(self.tested, LaggedTable)
        return Feedback(self.tested.history, self.model.parts()[0], self.sample.response)

    @property
    def feeds_back(self) -> bool:
        """Whether some test rows need the model's own forecasts, which no shortcut gives."""
        if not isinstance(self.tested, LaggedTable) or self.origins is None or self.want == "coefficients":
            return False
        positions = self.tested.positions[self.splits.test]
        return bool(self.feedback.reaches_past(positions, self.origins[self.splits.owner]).any())

    def seen_from(self, i: int, trained: Trained, rows: Ints) -> Table:
        """Some test rows as fold i's fit gets them: past its origin, a lag of the response is its own forecast."""
        table = self.tested.take(rows)
        if not isinstance(table, LaggedTable) or self.origins is None:
            return table
        return self.feedback.as_forecast(trained, table, int(self.origins[i]))

    def widened(self, i: int, trained: Trained, rows: Ints, predictions: Predictions) -> Predictions:
        """Fold i's forecasts, whose intervals then take in the errors of the forecasts that were fed back."""
        distribution = predictions.distribution
        if distribution.bounds is None or distribution.level is None or self.origins is None:
            return predictions
        table = self.tested.take(rows)
        assert isinstance(table, LaggedTable)
        carried = self.feedback.carried_error(trained, table, int(self.origins[i]), distribution.level)
        reaches = np.hypot(distribution.bounds - predictions.values, carried[:, None])
        bounds = np.clip(predictions.values + reaches * [-1, 1], *self.sample.response.limits)
        return replace(predictions, distribution=replace(distribution, bounds=bounds))

    def blank(self, n: int) -> Predictions:
        """Room for n of the model's predictions."""
        return Predictions.blank(n, self.model.width(self.sample.response), self.scale)

    def training(self, i: int) -> Sample:
        """Fold i's training rows. A forest's out-of-bag run grows its trees from the run's own seed."""
        return self.sample if self.want == "out_of_bag" else self.sample.of_fold(self.splits, i)


class Refit(NamedTuple):
    """`failure` says why some of the predictions were not made."""

    fold: int
    predictions: Predictions
    failure: str = ""
    notes: Sequence[Note] = ()
    choices: tuple[Choice, ...] = ()
    coefficients: pd.Series | None = None
    trees: Trees | None = None
    apparent: Floats | None = None


def refit(job: Job, i: int) -> Refit:
    """Train on fold i's training rows, and find what the job wants."""
    rows = np.arange(job.tested.n) if job.want == "everywhere" else job.splits.test_rows(i)
    try:
        trained = job.model.train(job.training(i))
    except RvalidError as error:
        return Refit(i, job.blank(len(rows)), str(error))
    if job.want == "coefficients":
        linear = trained.can(HasCoefficients)
        return Refit(i, job.blank(len(rows)), coefficients=linear.coefficients() if linear else None)
    if job.want == "out_of_bag":
        trees = trees_of(trained, job.sample.table, job.scale)
        apparent = trained.fitted(job.sample)
        return Refit(i, trees.pooled(), "", trained.notes, trained.choices, trees=trees, apparent=apparent)
    if job.want == "everywhere":
        trained = as_for_new_groups(trained, job.sample)
    table, places = job.tested, rows
    if job.origins is not None:
        try:
            table, places = job.seen_from(i, trained, rows), np.arange(len(rows))
        except UnseenLevelError as error:
            return Refit(i, job.blank(len(rows)), str(error))
    predictions, failure = predict_rows(trained, table, places, job.blank(len(rows)), job.sample.prediction_level)
    if table.is_forecast:
        predictions = job.widened(i, trained, rows, predictions)
    return Refit(i, predictions, failure, trained.notes, trained.choices)


def predict_rows(
    trained: Trained, table: Table, rows: Ints, blank: Predictions, level: float | None = None
) -> tuple[Predictions, str]:
    """Predict as many of the rows as can be, and say what stopped the others."""
    live = np.arange(len(rows))
    failure = ""
    while len(live):
        part = table.take(rows[live])
        try:
            found = predictions_of(trained, part, trained.predict(part), blank.scale, level)
        except UnseenLevelError as error:
            live = live[~np.broadcast_to(error.rows, len(live))]
            failure = failure or str(error)
            continue
        except RvalidError as error:
            return blank, failure or str(error)
        if not found.made.all():
            variables = trained.final.design.variables(trained.inputs(part))
            cause = next((label for label, value in variables.items() if value.missing().any()), "the prediction")
            failure = failure or f"{cause} is undefined or infinite for some test rows."
            if table.is_forecast:
                failure += " A forecast needs a response before its origin, and the predictors of every step since."
        return blank.filled(live[found.made], found.take(found.made)), failure
    return blank, failure
