"""The ability of a model that is no glm to be recalibrated."""

from abc import ABC, abstractmethod
from typing import ClassVar

from rvalid.models.model import Model


class HasOwnRecalibration(ABC):
    intercept_words: ClassVar[str] = "intercept"
    """What is estimated afresh even if the slope is kept, in a sentence."""

    @abstractmethod
    def recalibration(self, formula: str) -> Model:
        """A model of its own kind for a formula whose right side is `lp` or `offset(lp)`, its linear predictor.

        It may add terms in the columns that it was trained on.
        """
