"""The gaussian loss from the moments of its rows, so that a path costs no more for many rows than for few."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.models.glmnet.problem import CannotFitError, Loss, Point

CONSTANT_RESPONSE = "The response has the same value in every row, so glmnet has nothing to fit."


class Moments(NamedTuple):
    """All that least squares needs of some rows. The response, less its offset, is the last column."""

    n: int
    weight: float
    means: Floats
    products: Floats
    lowest: Floats
    highest: Floats


def moments_of(block: Floats, weights: Floats) -> Moments:
    """The block has a row for each column, and is overwritten."""
    lowest = block.min(axis=1)
    highest = block.max(axis=1)
    weight = float(weights.sum())
    means = block @ weights / weight
    block -= means[:, None]
    block *= np.sqrt(weights)
    return Moments(len(weights), weight, means, block @ block.T, lowest, highest)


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


class LeastSquaresLoss(Loss):
    """For a model with an intercept, which on centred columns is the mean response at every penalty."""

    is_quadratic = True

    def __init__(self, moments: Sequence[Moments]) -> None:
        varies = np.array([each.highest > each.lowest for each in moments])
        if not varies[:, -1].all():
            raise CannotFitError(CONSTANT_RESPONSE, int(varies[:, -1].argmin()))
        means = np.array([each.means for each in moments])
        covariance = np.array([each.products / each.weight for each in moments])
        spread = np.where(varies, np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)), np.inf)
        self.sizes = np.array([each.n for each in moments])
        self.centre = means[:, :-1]
        self.spread = spread[:, :-1]
        self.residual_spread = spread[:, -1]
        self.hessians: Floats = covariance[:, :-1, :-1] / self.spread[:, :, None] / self.spread[:, None, :]
        self._null_descent = covariance[:, -1, :-1] / self.spread
        self.null = self.at(np.zeros_like(self.spread), means[:, -1])

    def at(self, beta: Floats, intercept: Floats) -> Point:
        descent = self._null_descent - (self.hessians @ beta[:, :, None])[:, :, 0]
        no_rows = np.empty((len(beta), 0))
        return Point(beta, intercept, no_rows, no_rows, descent, np.zeros(len(beta)))

    def deviance(self, point: Point) -> Floats:
        return np.asarray(self.residual_spread**2 - (point.beta * (self._null_descent + point.descent)).sum(axis=1))

    def refresh(self, fits: Ints, point: Point) -> None:
        """They are the same everywhere."""
