"""What training gives: a model that can predict. What else it can do is in `abilities`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.formula.design import Design
from rvalid.formula.syntax import Node
from rvalid.formula.values.columns import Table
from rvalid.models.base.notes import Note
from rvalid.models.base.sample import Sample

Ability = TypeVar("Ability")


@dataclass(frozen=True, eq=False, kw_only=True)
class Choice:
    """Something that training chose. `chosen` names it in a table of folds.

    A choice among candidates has their table for `tuning`, with `candidate`, `metric`, `estimate`, `std_error` and
    `chosen`; each one's `settings`; the `rule`; and any `remarks` on the metric.
    They were scored in inner folds, unless `in_sample`, as by the BIC.
    A choice among terms says which were `offered` and `kept`.
    """

    chosen: Any
    candidates: pd.DataFrame | None = None
    settings: Sequence[Mapping[str, Any]] = ()
    rule: str = "best"
    maximize: bool | None = None
    remarks: tuple[str, ...] = ()
    log_axis: bool = False
    in_sample: bool = False
    offered: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()


def chosen_in_words(choices: Sequence[Choice]) -> Any:
    """The one choice as it is, or several joined."""
    if len(choices) == 1:
        return choices[0].chosen
    return "; ".join(str(choice.chosen) for choice in choices) or None


@dataclass(frozen=True, eq=False, kw_only=True)
class Trained(ABC):
    """A model trained on a sample. `notes` say what went amiss, and `choices` run from the outermost inwards."""

    design: Design
    notes: Sequence[Note] = ()
    choices: tuple[Choice, ...] = ()

    @abstractmethod
    def predict(self, table: Table) -> Floats:
        """A number for each row, or the columns that the response asks for. NaN where a predictor is missing."""

    def classify(self, table: Table) -> Ints | None:
        """The position of each row's class, if the model decides that by a rule of its own."""
        return None

    def fitted(self, sample: Sample) -> Floats:
        """Predictions for the training rows."""
        return self.predict(sample.table)

    def pooled(self, fits: Sequence["Trained"], table: Table) -> Floats:
        """One prediction from fits of this kind to several imputations: where it can be, that of their mean
        coefficients."""
        return np.asarray(np.mean([fit.predict(table) for fit in fits], axis=0))

    def needs(self) -> list[Node]:
        """The expressions whose columns new rows must have."""
        return list(self.design.terms.variables.values())

    def check_new_rows(self, table: Table) -> list[str]:
        """Refuse new rows that it cannot predict, and return any warnings about the others."""
        return []

    @property
    def caveats(self) -> tuple[str, ...]:
        """What a reader of its standard errors and p-values should know."""
        return (self.why_no_inference,) if self.why_no_inference else ()

    @property
    def why_no_inference(self) -> str:
        """If its standard errors, tests and intervals would be wrong, and so are withheld: the cause and the remedy."""
        if not any(note.kind == "unconverged" for note in self.notes):
            return ""
        return (
            "The fit did not converge, and standard errors, tests and intervals hold only at a maximum of the "
            "likelihood, so they are withheld. Try another link or fewer terms."
        )

    def why_not(self, ability: type) -> str:
        """The cause and the remedy, if a wrapper takes away an ability that the model within it has."""
        return ""

    @property
    def final(self) -> "Trained":
        """The model within any wrappers."""
        return self

    def inputs(self, table: Table) -> Table:
        """New rows as they reach `final`, which is how an ability's methods take them."""
        return table

    def can(self, ability: type[Ability]) -> Ability | None:
        """The model as one of the `abilities`, or None if it lacks that one."""
        return self if isinstance(self, ability) else None
