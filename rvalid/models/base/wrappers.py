"""A model around another model, and its trained form. Each hands on whatever it does not do itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.formula.syntax import Node
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Value
from rvalid.models.base.abilities import HasIntervals, HasRandomEffects
from rvalid.models.base.model import Fit, Model, NullOf, Setting
from rvalid.models.base.notes import Note
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.models.base.trained import Ability, Choice, Trained
from rvalid.models.base.traits import Traits
from rvalid.splits.folds import Splits


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Wrapper(Model):
    """A subclass writes `train`, and adds its own sentence to `steps`."""

    inner: Model

    @property
    def label(self) -> str:
        return self.inner.label

    def parts(self) -> Sequence[Specification]:
        return self.inner.parts()

    def read(self, frame: pd.DataFrame) -> dict[str, Value]:
        return self.inner.read(frame)

    @property
    def traits(self) -> Traits:
        return self.inner.traits

    def earlier_fits(self) -> Sequence[Fit]:
        return self.inner.earlier_fits()

    def phrase(self, setting: Setting) -> str:
        return self.inner.phrase(setting)

    def steps(self, setting: Setting) -> list[str]:
        return self.inner.steps(setting)

    def question(self, sample: Sample, splits: Splits, target: Table | None) -> str:
        return self.inner.question(sample, splits, target)

    def for_likelihood_ratio(self) -> Model:
        inner = self.inner.for_likelihood_ratio()
        return self if inner is self.inner else replace(self, inner=inner)

    def baseline(self, null_of: NullOf) -> Model | None:
        return self.inner.baseline(null_of)

    def with_arguments(self, arguments: Mapping[str, Any]) -> Self:
        """An argument that the wrapper has is its own, and any other is the inner model's."""
        own = {item.name for item in fields(self)}
        changes = {name: value for name, value in arguments.items() if name in own}
        if others := {name: value for name, value in arguments.items() if name not in own}:
            changes["inner"] = self.inner.with_arguments(others)
        return replace(self, **changes)


@dataclass(frozen=True, eq=False, kw_only=True)
class Wrapped(Trained):
    """A subclass that changes the predictors writes `passed_on`. One that changes the predictions writes `predict`,
    `fitted`, `pooled` and `can`."""

    inner: Trained

    @classmethod
    def around(cls, inner: Trained, notes: Sequence[Note] = (), choices: Sequence[Choice] = (), **more: Any) -> Self:
        """With the inner model's design, and its notes and choices beside the wrapper's own."""
        every_note = [*inner.notes, *notes]
        return cls(inner=inner, design=inner.design, notes=every_note, choices=(*choices, *inner.choices), **more)

    def passed_on(self, table: Table) -> Table:
        """Rows as the inner model gets them."""
        return table

    def predict(self, table: Table) -> Floats:
        return self.inner.predict(self.passed_on(table))

    def classify(self, table: Table) -> Ints | None:
        return self.inner.classify(self.passed_on(table))

    def fitted(self, sample: Sample) -> Floats:
        return self.inner.fitted(replace(sample, table=self.passed_on(sample.table)))

    def pooled(self, fits: Sequence[Trained], table: Table) -> Floats:
        return self.inner.pooled(fits, table)

    def needs(self) -> list[Node]:
        return self.inner.needs()

    def check_new_rows(self, table: Table) -> list[str]:
        return self.inner.check_new_rows(self.passed_on(table))

    @property
    def caveats(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, [self.why_no_inference, *self.inner.caveats])))

    @property
    def why_no_inference(self) -> str:
        return self.inner.why_no_inference

    def why_not(self, ability: type) -> str:
        if ability is HasIntervals and self.why_no_inference and self.inner.can(HasIntervals) is not None:
            return self.why_no_inference
        return self.inner.why_not(ability)

    @property
    def final(self) -> Trained:
        return self.inner.final

    def inputs(self, table: Table) -> Table:
        return self.inner.inputs(self.passed_on(table))

    def can(self, ability: type[Ability]) -> Ability | None:
        if isinstance(self, ability):
            return self
        return None if ability is HasIntervals and self.why_no_inference else self.inner.can(ability)


@dataclass(frozen=True, eq=False, kw_only=True)
class Selected(Wrapped):
    """A model that was chosen among others on the rows that it was then fitted to."""

    @property
    def why_no_inference(self) -> str:
        return (
            "The model was selected on these rows, so its standard errors, tests and intervals would overstate the "
            "evidence, and are withheld. For those, fit a formula that was fixed beforehand, or fit this one to other "
            "rows."
        )


def without_random_effects(trained: Trained, within: Sample | None = None) -> Trained | None:
    """The model's `fixed_part`, inside any wrappers, or None if it has no random effects."""
    mixed = trained.can(HasRandomEffects)
    if mixed is None:
        return None
    if isinstance(trained, Wrapped):
        return replace(trained, inner=without_random_effects(trained.inner, within) or trained.inner)
    return mixed.fixed_part(within)


def as_for_new_groups(trained: Trained, sample: Sample) -> Trained:
    """The model as it predicts a group that it never saw.

    Where whole groups are held out, only such predictions for the training rows can be set against the held-out ones.
    """
    if sample.groups is None:
        return trained
    return without_random_effects(trained, sample) or trained
