"""A model, which is a specification, and its fit to a frame."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError, warn
from rvalid.families import Family
from rvalid.formula.reading import read_new
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Value
from rvalid.frames import own_frame
from rvalid.habits import AdvisesOnAttributes
from rvalid.metrics.metric import Measure
from rvalid.models.base.abilities import HasCoefficients
from rvalid.models.base.fold_results import FoldResults, Want, predictions_of
from rvalid.models.base.forecasts import with_forecasts
from rvalid.models.base.notes import describe
from rvalid.models.base.preparation import prepare
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.models.base.trained import Trained, chosen_in_words
from rvalid.models.base.traits import Traits
from rvalid.responses.predicted import Predictions, Scale
from rvalid.responses.response import Response
from rvalid.rng import resolve_seed
from rvalid.splits.folds import Splits
from rvalid.text import Numerals, counted
from rvalid.threads import keeping_filters


@dataclass(frozen=True, eq=False)
class Setting:
    """What a model must know to describe itself in a report. `respected` has the run's strata, groups or time."""

    numerals: Numerals
    response: Response
    training_set: str = "each training set"
    respected: Collection[str] = ()


class Model(AdvisesOnAttributes, ABC):
    """An immutable specification. Only the abstract methods must be written: the others have safe defaults."""

    @property
    @abstractmethod
    def label(self) -> str:
        """The name of the model in results."""

    @abstractmethod
    def parts(self) -> Sequence[Specification]:
        """The formulas that training may fit."""

    @abstractmethod
    def train(self, sample: Sample) -> Trained:
        """Fit without warning: what went amiss is in the result's notes."""

    def read(self, frame: pd.DataFrame) -> dict[str, Value]:
        """The columns that training needs."""
        return {name: value for part in self.parts() for name, value in part.read(frame).items()}

    @property
    def traits(self) -> Traits:
        return Traits()

    def earlier_fits(self) -> Sequence["Fit"]:
        """The fits that it builds on and never refits, whose rows therefore cannot test it."""
        return []

    def width(self, response: Response) -> int:
        """The columns of one prediction."""
        return response.width

    def scale(self, response: Response) -> Scale:
        if self.traits.only_calls and not response.has_several_classes:
            return response.scale
        return "scores" if self.traits.gives_scores else response.scale

    def phrase(self, setting: Setting) -> str:
        """What the model is, as a noun phrase."""
        return f"the model {self.label}"

    def steps(self, setting: Setting) -> list[str]:
        """Sentences on what else was done within a training set, in the order in which it was done."""
        return []

    def sentence(self, subject: str, setting: Setting) -> str:
        """What a report's methods say of the model."""
        return " ".join([f"{subject} was {self.phrase(setting)}.", *self.steps(setting)])

    def question(self, sample: Sample, splits: Splits, target: Table | None) -> str:
        """What a validation with these splits estimates, if that can be more than one thing.

        The test rows are rows of `target`, or if there is none, of the sample.
        """
        return ""

    def training_sizes(self, splits: Splits) -> Ints:
        """The number of rows that each fold trains on."""
        return splits.n_train

    def shortcut(self, sample: Sample, splits: Splits, want: Want, tick: Callable[[int], Any]) -> FoldResults | str:
        """What refitting would give, for the folds where that can be had exactly, or else why not."""
        return "this model has no shortcut"

    def losses_on_all_rows(self, sample: Sample, splits: Splits) -> dict[Measure, Floats]:
        """For the casewise losses that have a closed form, their mean over all the rows under each fold's fit."""
        return {}

    def primed(self, sample: Sample) -> "Model":
        """The same model, with starting values from all the rows, which may speed a fold but never change it."""
        return self

    def shares_path(self, other: "Model") -> bool:
        """Whether the two differ only in a setting whose values one fit can serve."""
        return False

    def train_path(self, models: Sequence["Model"], sample: Sample) -> list[Trained]:
        """Train models that share this one's path."""
        return [model.train(sample) for model in models]

    def for_likelihood_ratio(self) -> "Model":
        """The same model, fitted so that its likelihood can be set against that of other terms."""
        return self

    def baseline(self, null_of: "NullOf") -> "Model | None":
        """The model with no predictors, where that is more than the response's `null_prediction`."""
        return null_of(self.parts()[0], self.traits.family)

    def with_arguments(self, arguments: Mapping[str, Any]) -> "Model":
        """A copy with other arguments, among them `formula`, or with other values for names in its formula."""
        raise RvalidError(f"The arguments of {self!r} cannot be changed. Make the model again.")

    @keeping_filters()
    def fit(self, data: Any) -> "Fit":
        """Fit the model to a table."""
        frame = own_frame(data)
        prepared = prepare([self], frame)
        for message in prepared.messages:
            warn(message)
        sample = replace(prepared.samples[0], seed=resolve_seed(None))
        return self.fit_sample(frame, prepared.rows, sample, prepared.dropped)

    def fit_sample(self, frame: pd.DataFrame, rows: Ints, sample: Sample, dropped: int = 0) -> "Fit":
        """Fit the model to a sample, which holds those rows of the frame."""
        trained = self.train(sample)
        for note in trained.notes:
            warn(describe([note]))
        return Fit(self, frame, rows, sample, trained, dropped)


NullOf = Callable[[Specification, Family | None], Model | None]
"""From a formula and its family to the model of its intercept and offsets alone, if it has offsets."""


def fit_or_specify(model: Model, data: Any) -> "Model | Fit":
    """As in R, a model given data is fitted at once."""
    return model if data is None else model.fit(data)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(AdvisesOnAttributes):
    """A fitted model. Use `coef`, `predict`, `residuals`, `summary`, `tidy`, `glance` and `augment` on it."""

    model: Model
    frame: pd.DataFrame
    rows: Ints
    sample: Sample
    trained: Trained
    dropped: int = 0

    @property
    def statsmodels(self) -> Any:
        """The statsmodels results of a model that it fitted, without any aliased columns."""
        return self._engine("statsmodels", "an lm or a glm")

    @property
    def estimator(self) -> Any:
        """The fitted scikit-learn estimator of a forest or a learner."""
        return self._engine("estimator", "a forest or a learner")

    @property
    def event(self) -> Any:
        """The class whose probability is predicted, or None if there is no one such class."""
        return self.sample.response.event

    @property
    def seed(self) -> int | None:
        """The seed that was given or drawn, or None for a model that draws no random numbers."""
        traits = self.model.traits
        if not traits.random:
            return None
        return self.sample.seed if traits.seed is None else int(traits.seed)

    def _engine(self, name: str, owner: str) -> Any:
        if name not in dir(self.trained.final):
            raise AttributeError(f"Only the fit of {owner} has .{name}.")
        return getattr(self.trained.final, name)

    def read(self, frame: pd.DataFrame, trained: Trained | None = None) -> Table:
        """The columns of new rows that the fit needs, or that some part of it does. Lags carry on from its own."""
        trained = trained or self.trained
        table = read_new(frame, self.sample.table, trained.needs())
        return with_forecasts(trained, table, self.model.parts()[0], self.sample.response)

    def in_sample(self) -> Predictions:
        """Predictions for the rows that were fitted."""
        scale = self.model.scale(self.sample.response)
        means = self.trained.fitted(self.sample)
        return predictions_of(self.trained, self.sample.table, means, scale, self.sample.prediction_level)

    @property
    def _first_line(self) -> str:
        return f"{self.model!r}, fitted to {counted(len(self.rows), 'row')}"

    def __repr__(self) -> str:
        lines = [self._first_line]
        if headline := self.sample.response.headline(None):
            lines.append(headline)
        if self.trained.choices:
            lines.append(f"Chosen: {chosen_in_words(self.trained.choices)}")
        linear = self.trained.can(HasCoefficients)
        if linear and len(estimates := linear.coefficients()):
            unnamed = estimates.rename_axis([None] * estimates.index.nlevels)
            lines += ["", unnamed.to_string(float_format="{:.6g}".format)]
        return "\n".join(lines)
