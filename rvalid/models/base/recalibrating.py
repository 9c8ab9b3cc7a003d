"""The ability of a model that is no glm to be recalibrated."""

from abc import ABC, abstractmethod

from rvalid.formula.values.columns import Table
from rvalid.models.base.model import Model
from rvalid.responses.response import Response


class HasOwnRecalibration(ABC):
    @property
    def intercept_words(self) -> str:
        """What is estimated afresh even if the slope is kept, in a sentence."""
        return "intercept"

    def completed(self, table: Table) -> Table:
        """New rows, with the columns that `recalibration` adds, and no gaps in them."""
        return table

    def recalibrated_response(self, response: Response) -> Response:
        """The response as the recalibration predicts it, which for a mere score is with a risk."""
        return response

    @abstractmethod
    def recalibration(self, formula: str) -> Model:
        """A model of its own kind for a formula whose right side is `lp` or `offset(lp)`, its linear predictor.

        It may add terms in the columns that it was trained on.
        """
