"""The base models within wrappers: those that have a formula of their own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from rvalid.errors import RvalidError
from rvalid.frames import Data
from rvalid.models.base.model import Fit, Model, fit_or_specify
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.wrappers import Wrapper
from rvalid.text import clip


class HoldsCandidates(ABC):
    """A model that chooses among others."""

    candidates: Mapping[Any, Model]

    @abstractmethod
    def with_candidates(self, candidates: Mapping[Any, Model]) -> Model: ...


class RewritesFormula(ABC):
    """A wrapper that fits formulas of its own making, so that a change of formula must go through it."""

    @abstractmethod
    def with_terms(self, extra: Callable[[Model], list[str]]) -> Self:
        """With the further terms that `extra` gives for each of its formulas."""


class TrainsTogether(Model):
    """A model that may choose something, and must then make one choice for all the imputations of its rows."""

    @abstractmethod
    def train_together(self, samples: Sequence[Sample]) -> Sequence[Trained]: ...

    def train(self, sample: Sample) -> Trained:
        return self.train_together([sample])[0]


def train_together(model: Model, samples: Sequence[Sample]) -> Sequence[Trained]:
    """A fit to each of the imputations of some rows."""
    if isinstance(model, TrainsTogether):
        return model.train_together(samples)
    return [model.train(sample) for sample in samples]


def map_base_models(model: Model, change: Callable[[Model], Model]) -> Model:
    """The same procedure, around the changed form of each model that has a formula of its own."""
    if isinstance(model, HoldsCandidates):
        return model.with_candidates({name: map_base_models(each, change) for name, each in model.candidates.items()})
    if isinstance(model, Wrapper) and not isinstance(model, RewritesFormula):
        return replace(model, inner=map_base_models(model.inner, change))
    return change(model)


def base_models(model: Model) -> list[Model]:
    """The models that `map_base_models` would change."""
    if isinstance(model, HoldsCandidates):
        return [base for each in model.candidates.values() for base in base_models(each)]
    if isinstance(model, Wrapper) and not isinstance(model, RewritesFormula):
        return base_models(model.inner)
    return [model]


def wrapped(verb: str, given: Model | Fit, data: Data | None, wrap: Callable[[Model], Model]) -> Model | Fit:
    """A wrapper around a model. It is fitted if there are data, which a fit brings with it."""
    if isinstance(given, Fit):
        if data is None and not given.sample.table.n:
            raise RvalidError(
                f"A saved or published model has no rows for {verb} to learn from. "
                f"Give it some, as in {verb}(fit, data=cohort)."
            )
        return wrap(given.model).fit(given.frame if data is None else data)
    if not isinstance(given, Model):
        found = f"the text {clip(given)!r}" if isinstance(given, str) else f"a {type(given).__name__}"
        raise RvalidError(f"{verb} takes one model or fit, as in {verb}(lm('y ~ x + z')), but was given {found}.")
    return fit_or_specify(wrap(given), data)
