"""X'WX, held so that equations in it can be solved."""

from dataclasses import dataclass

import numpy as np

from rvalid.arrays import Floats


@dataclass(frozen=True, eq=False)
class Information:
    """The weighted cross-product of some columns."""

    cross: Floats

    @property
    def squares(self) -> Floats:
        """Each column's weighted sum of squares."""
        return np.diagonal(self.cross)

    @property
    def constant_square(self) -> float:
        """The total weight, provided that the first column is the constant."""
        return float(self.cross[0, 0])

    def solve(self, totals: Floats) -> Floats:
        """NaN if the matrix is singular."""
        try:
            return np.linalg.solve(self.cross, totals)
        except np.linalg.LinAlgError:
            return np.full(totals.shape, np.nan)

    def unexplained(self) -> Floats:
        """Each column's residual sum of squares, when it is regressed on all the others."""
        try:
            return 1 / np.diagonal(np.linalg.inv(self.cross))
        except np.linalg.LinAlgError:
            return np.zeros(len(self.cross))


@dataclass(frozen=True, eq=False)
class GroupedInformation(Information):
    """The same, with a dummy for every level of a factor before the columns. `cross` is taken within the levels.

    `sizes` is the weight in each level, and `means` holds each column's mean in each level.
    """

    sizes: Floats
    means: Floats

    @property
    def squares(self) -> Floats:
        return np.asarray(np.diagonal(self.cross) + self.means**2 @ self.sizes)

    @property
    def constant_square(self) -> float:
        return float(self.sizes.sum())

    def solve(self, totals: Floats) -> Floats:
        by_level, by_column = totals[: len(self.sizes)], totals[len(self.sizes) :]
        slopes = super().solve(by_column - self.means @ by_level)
        return np.concatenate([by_level / self.sizes - slopes @ self.means, slopes])
