"""The ability of a model that is no glm to be recalibrated."""

from abc import ABC, abstractmethod

from rvalid.models.model import Model


class HasOwnRecalibration(ABC):
    @abstractmethod
    def recalibration(self, formula: str) -> Model:
        """A model of its own kind for a formula whose right side is `lp` or `offset(lp)`, its linear predictor."""
