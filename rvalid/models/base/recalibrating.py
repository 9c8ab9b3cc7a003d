"""The ability of a model that is no glm to be recalibrated."""

from abc import ABC, abstractmethod

from rvalid.formula.values.columns import Table
from rvalid.models.base.model import Model


class HasOwnRecalibration(ABC):
    @property
    def intercept_words(self) -> str:
        """What is estimated afresh even if the slope is kept, in a sentence."""
        return "intercept"

    def completed(self, table: Table) -> Table:
        """New rows, with any gaps filled in the columns that `recalibration` adds."""
        return table

    @abstractmethod
    def recalibration(self, formula: str) -> Model:
        """A model of its own kind for a formula whose right side is `lp` or `offset(lp)`, its linear predictor.

        It may add terms in the columns that it was trained on.
        """
