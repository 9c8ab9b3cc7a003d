"""The rows that an elastic net is fitted to, and the summaries of them that its solvers start from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.families import Family


@dataclass(frozen=True, eq=False)
class Problem:
    """`columns` is the model matrix, transposed and without its intercept. Weights are positive."""

    columns: Floats
    y: Floats
    weights: Floats
    offset: Floats
    family: Family
    alpha: float
    intercept: bool = True

    def take(self, rows: Ints) -> "Problem":
        columns = self.columns.take(rows, axis=1)
        return replace(self, columns=columns, y=self.y[rows], weights=self.weights[rows], offset=self.offset[rows])


class Scaling(NamedTuple):
    """How the columns that vary were standardised. The penalty applies on that scale."""

    varying: Mask
    centre: Floats
    spread: Floats

    def undo(self, intercepts: Floats, betas: Floats) -> tuple[Floats, Floats]:
        """Intercepts and slopes in the columns' own units, for a row of `betas` at each penalty."""
        slopes = np.zeros((len(betas), len(self.varying)))
        slopes[:, self.varying] = betas / self.spread
        return intercepts - slopes[:, self.varying] @ self.centre, slopes


def standardise(problem: Problem) -> tuple[Floats, Scaling]:
    """The columns that vary, with unit variance on divisor n. They are centred only if there is an intercept."""
    shares = problem.weights / problem.weights.sum()
    varying = np.ptp(problem.columns, axis=1) > 0
    columns = problem.columns[varying]
    centre = columns @ shares
    columns -= centre[:, None]
    spread = np.sqrt(np.einsum("ji,ji,i->j", columns, columns, shares))
    if not problem.intercept:
        columns += centre[:, None]
        centre = np.zeros_like(centre)
    columns /= spread[:, None]
    return columns, Scaling(varying, centre, spread)


class Moments(NamedTuple):
    """All that least squares needs of some rows. The response, less its offset, is the last column."""

    n: int
    weight: float
    means: Floats
    products: Floats
    lowest: Floats
    highest: Floats


def moments_of(problem: Problem) -> Moments:
    block = np.vstack([problem.columns, problem.y - problem.offset])
    lowest = block.min(axis=1)
    highest = block.max(axis=1)
    weight = float(problem.weights.sum())
    means = block @ problem.weights / weight
    block -= means[:, None]
    block *= np.sqrt(problem.weights)
    return Moments(len(problem.y), weight, means, block @ block.T, lowest, highest)


def pooled(parts: Sequence[Moments]) -> Moments:
    """The moments of all the parts' rows: the products within the parts, plus those between them."""
    weights = np.array([part.weight for part in parts])
    means = np.array([part.means for part in parts])
    centre = weights @ means / weights.sum()
    between = (means - centre).T * np.sqrt(weights)
    return Moments(
        sum(part.n for part in parts),
        float(weights.sum()),
        centre,
        sum((part.products for part in parts), between @ between.T),
        np.min([part.lowest for part in parts], axis=0),
        np.max([part.highest for part in parts], axis=0),
    )
