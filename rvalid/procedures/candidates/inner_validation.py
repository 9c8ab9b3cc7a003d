"""The candidates' cross-validation within a training set. One fit serves those that share a path of penalties."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import Table
from rvalid.metrics.metric import Metric
from rvalid.models.base.model import Model
from rvalid.models.base.notes import Note
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.wrappers import Wrapper
from rvalid.resampling.loop import run_folds
from rvalid.resampling.refits import Job
from rvalid.responses.predicted import Predictions
from rvalid.responses.response import Response
from rvalid.results.held_out import HeldOut
from rvalid.results.scheme import ForwardInTime
from rvalid.results.weights import refuse_frequency_weights
from rvalid.splits.folds import MAX_PREDICTIONS, Splits
from rvalid.splits.units import Structure

_MARKED = (
    "While tuning{where}, some candidates' inner fits were marked {details}. Validate the candidates with cv to see "
    "which."
)
_SKIPPED = Note("skipped", message="Tuning{where} left out rows that an inner fold could not fit or predict.")


class InnerPredictions(NamedTuple):
    """Each candidate's inner predictions, on the rows that all of them could predict."""

    by_model: list[HeldOut]
    notes: list[Note]


def try_candidates(
    candidates: Mapping[Any, Model], sample: Sample, splits: Splits, structure: Structure, n_jobs: int | None
) -> InnerPredictions:
    _check_total(len(candidates), splits)
    if sample.sampling_weights is None and not sample.is_resample:
        for model in candidates.values():
            refuse_frequency_weights(model, sample)
    predictions: dict[Any, Predictions] = {}
    notes = []
    # Each candidate feeds its own forecasts back, so with lags they cannot predict together.
    for names in [[name] for name in candidates] if sample.table.has_lags else _by_path(candidates):
        found, kinds = _predict([candidates[name] for name in names], sample, splits, n_jobs, str(names[0]))
        predictions.update(zip(names, found, strict=True))
        notes += [Note("inner", (kind,), _MARKED) for kind in kinds]
    made = np.all([each.made for each in predictions.values()], axis=0)
    if not made.any():
        raise RvalidError("Tuning failed: no row could be predicted by every candidate.")
    if not made.all():
        notes.append(_SKIPPED)
    scoring: dict[str, Any] = {
        "groups": None if structure.groups is None else pd.Series(structure.groups),
        "threshold": sample.threshold,
        "sampling_weights": sample.sampling_weights,
    }
    if structure.time is not None:
        scoring["scheme"] = ForwardInTime(description="inner folds in time")
    by_model = [
        HeldOut.of_folds(name, sample.response, splits, predictions[name], **scoring).take(made) for name in candidates
    ]
    return InnerPredictions(by_model, notes)


def _check_total(count: int, splits: Splits) -> None:
    if (total := count * len(splits.test)) > MAX_PREDICTIONS:
        raise RvalidError(
            f"{count:,} candidates would make {total:,} predictions in the inner folds; the limit is "
            f"{MAX_PREDICTIONS:,}. Use a smaller grid, or fewer reps."
        )


def _predict(
    models: list[Model], sample: Sample, splits: Splits, n_jobs: int | None, label: str
) -> tuple[list[Predictions], list[str]]:
    """The predictions of models that share a path, and the kinds of their notes."""
    together = SharedPath(inner=models[0], models=models)
    job = Job(together if len(models) > 1 else models[0], sample, splits, is_inner=True)
    try:
        results = run_folds(job, n_jobs, False if sample.is_resample else None, label)
    except RvalidError as error:
        raise RvalidError(f"Tuning failed. {error}") from error
    return together.apart(results.predictions), [note.kind for note, folds in results.notes if len(folds)]


def training_losses(candidates: Mapping[Any, Model], sample: Sample, metric: Metric) -> dict[Any, float]:
    """How far each candidate, fitted to all the rows, is from predicting them perfectly."""
    losses = {}
    for names in _by_path(candidates):
        models = [candidates[name] for name in names]
        scale = models[0].scale(sample.response)
        for name, fit in zip(names, models[0].train_path(models, sample), strict=True):
            predictions = Predictions.of(fit.predict(sample.table), scale, fit.classify(sample.table))
            estimates = [each.estimate(metric) for each in HeldOut.of_rows(name, sample.response, predictions).apart()]
            losses[name] = float(np.mean(np.abs(np.subtract(estimates, metric.ideal or 0))))
    return losses


def _by_path(candidates: Mapping[Any, Model]) -> list[list[Any]]:
    """The candidates' names, in groups that share a path."""
    groups: list[list[Any]] = []
    paths: list[list[Any]] = []
    for name, model in candidates.items():
        group = next((names for names in paths if candidates[names[0]].shares_path(model)), None)
        if group is None:
            group = []
            groups.append(group)
            if model.shares_path(model):
                paths.append(group)
        group.append(name)
    return groups


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class SharedPath(Wrapper):
    """Its predictions have the columns of each of the `models` in turn. `inner` is the first of them."""

    models: Sequence[Model]

    def width(self, response: Response) -> int:
        return len(self.models) * self.inner.width(response)

    def train(self, sample: Sample) -> Trained:
        fits = self.inner.train_path(self.models, sample)
        notes = list(dict.fromkeys(note for fit in fits for note in fit.notes))
        return _TrainedPath(design=fits[0].design, notes=notes, fits=fits)

    def apart(self, predictions: Predictions) -> list[Predictions]:
        return [replace(predictions, values=own) for own in np.hsplit(predictions.values, len(self.models))]


@dataclass(frozen=True, eq=False, kw_only=True)
class _TrainedPath(Trained):
    fits: Sequence[Trained]

    def predict(self, table: Table) -> Floats:
        return np.column_stack([fit.predict(table) for fit in self.fits])
