"""Candidates that one fit can serve, such as a lasso at several penalties, validated as one model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.values.columns import Table
from rvalid.models.base.model import Model
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.wrappers import Wrapper
from rvalid.responses.predicted import Predictions
from rvalid.responses.response import Response


def by_path(candidates: Mapping[Any, Model]) -> list[list[Any]]:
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
