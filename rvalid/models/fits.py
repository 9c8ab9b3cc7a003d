"""A model fitted to a frame: what `lm(formula, data)` returns."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import warn
from rvalid.formula.reading import read_new
from rvalid.formula.values.columns import Table
from rvalid.frames import as_frame
from rvalid.models.model import Model, Sample, Trained
from rvalid.models.notes import describe
from rvalid.models.preparation import prepare
from rvalid.rng import resolve_seed
from rvalid.text import counted


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model. Use `coef`, `predict`, `residuals`, `summary`, `tidy`, `glance` and `augment` on it."""

    model: Model
    _frame: pd.DataFrame
    _rows: Ints
    _sample: Sample
    _trained: Trained

    @property
    def statsmodels(self) -> Any:
        """The statsmodels results of an `lm` or a `glm`, without any aliased columns."""
        return self._engine("statsmodels", "an lm or a glm")

    @property
    def estimator(self) -> Any:
        """The fitted scikit-learn estimator of a forest or a learner."""
        return self._engine("estimator", "a forest or a learner")

    @property
    def event(self) -> Any:
        """The class whose probability is predicted, or None if the response has no classes."""
        return self._sample.outcome.classes[1] if self._sample.outcome.levels else None

    @property
    def seed(self) -> int | None:
        """The seed that was given or drawn for a forest, a learner or `tune`, and None for other models."""
        own = getattr(self.model, "seed", False)
        return None if own is False else self._sample.seed if own is None else int(own)

    def _engine(self, name: str, owner: str) -> Any:
        if not hasattr(type(self._trained.final), name) and name not in vars(self._trained.final):
            raise AttributeError(f"Only the fit of {owner} has .{name}.")
        return getattr(self._trained.final, name)

    def _read(self, frame: pd.DataFrame) -> Table:
        return read_new(frame, self._sample.table, self._trained.final.design.terms.variables.values())

    def _fitted(self) -> Floats:
        return self._trained.fitted(self._sample)

    def __repr__(self) -> str:
        lines = [f"{self.model!r}, fitted to {counted(len(self._rows), 'row')}"]
        if self.event is not None:
            lines.append(f"Event: {self._sample.outcome.name} = {self.event!r}")
        if (choice := self._trained.choice) is not None:
            lines.append(f"Chosen: {choice.candidate[choice.chosen].item()}")
        if hasattr(self._trained.final, "beta"):
            lines += ["", self._trained.coefficients().rename_axis(None).to_string(float_format="{:.6g}".format)]
        return "\n".join(lines)


def fit_model(model: Model, data: Any) -> Fit:
    """Fit a model to the complete rows of a table."""
    frame = as_frame(data)
    prepared = prepare([model], frame)
    for message in prepared.messages:
        warn(message)
    return fit_sample(model, frame, prepared.rows, replace(prepared.samples[0], seed=resolve_seed(None)))


def fit_sample(model: Model, frame: pd.DataFrame, rows: Ints, sample: Sample) -> Fit:
    """Fit a model to a sample, which holds those rows of the frame."""
    trained = model.train(sample)
    for note in trained.notes:
        warn(describe([note]))
    return Fit(model, frame, rows, sample, trained)


def fit_or_specify(model: Model, data: Any) -> Any:
    """As in R, a model given data is fitted at once."""
    return model if data is None else model.fit(data)
