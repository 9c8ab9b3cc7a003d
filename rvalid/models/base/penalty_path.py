"""The ability of a penalised model to give its coefficients at every penalty."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from rvalid.arrays import Floats


class PenaltyPath(NamedTuple):
    """`slopes` has a row for each of the falling `penalties` and a column for each name, in the columns' own units.

    `chosen` is the fit's own penalty.
    """

    penalties: Floats
    slopes: Floats
    names: tuple[str, ...]
    chosen: float


class HasPenaltyPath(ABC):
    @abstractmethod
    def penalty_path(self) -> PenaltyPath: ...
