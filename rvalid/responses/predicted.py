"""A model's predictions for some rows."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.responses.distribution import NO_DISTRIBUTION, Distribution

Scale = Literal["responses", "probabilities", "scores", "classes"]
"""What the numbers are. A score points to the event from 0 upwards; "classes" are labels with no probabilities."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """`values` has a row for each prediction, and the columns that the response asks for.

    A row that is not `made` was skipped, and its values mean nothing. `called` is the position of the class that
    the model itself decided on, for a model that has its own rule.
    """

    values: Floats
    made: Mask
    scale: Scale
    called: Ints | None = None
    distribution: Distribution = NO_DISTRIBUTION

    @classmethod
    def of(cls, numbers: Floats, scale: Scale = "responses", called: Ints | None = None) -> Self:
        """From a vector or a matrix, in which a row that is not finite could not be predicted."""
        values = numbers[:, None] if numbers.ndim == 1 else numbers
        made = np.isfinite(values[:, 0]) if values.shape[1] == 1 else np.isfinite(values).all(axis=1)
        return cls(values, np.asarray(made), scale, called)

    @classmethod
    def given(cls, numbers: Floats, scale: Scale, called: Ints | None = None) -> Self:
        """Predictions from elsewhere, which all count, since a score may be infinite."""
        return cls(numbers.reshape(len(numbers), -1), np.ones(len(numbers), bool), scale, called)

    @classmethod
    def blank(cls, n: int, width: int, scale: Scale) -> Self:
        """Room for n predictions, none of them made yet."""
        return cls(np.full((n, width), np.nan), np.zeros(n, bool), scale)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def numbers(self) -> Floats:
        """The values, as a vector if there is one column."""
        return self.values[:, 0] if self.values.shape[1] == 1 else self.values

    @property
    def usual_threshold(self) -> float:
        return 0.0 if self.scale == "scores" else 0.5

    def take(self, rows: Ints | Mask | slice) -> Self:
        values = self.numbers[rows].reshape(-1, self.values.shape[1])
        called = None if self.called is None else self.called[rows]
        return replace(
            self, values=values, made=self.made[rows], called=called, distribution=self.distribution.take(rows)
        )

    def filled(self, rows: Ints | slice, other: "Predictions") -> Self:
        """These predictions with the others at some rows. The arrays are written in place, being large."""
        self.values[rows] = other.values
        self.made[rows] = other.made
        filled = replace(self, distribution=self.distribution.filled(len(self), rows, other.distribution))
        if other.called is None:
            return filled
        called = np.zeros(len(self), np.int16) if self.called is None else self.called
        called[rows] = other.called
        return replace(filled, called=called)
