"""The likelihood of a glm, its information, and Fisher scoring with step halving.

It tells whether a maximum exists, profiles the deviance, and starts the shortcuts.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.families import Family
from rvalid.numerics.linalg import gram
from rvalid.numerics.newton import DIVERGING, Maximum, Status, halve_step

R_EPSILON = 1e-8
R_MAX_ITERATIONS = 25
"""R's glm stops at this relative change in deviance, or after this many iterations."""
PERFECT_FIT = 1e-28
"""A residual sum of squares below this share of the response's is rounding."""

_MAX_STEPS = 100
_TOLERANCE = 1e-11  # The error left in a linear predictor.
_NOISE = 1e-9  # A move this small that has stopped shrinking is rounding.
_NEAR_ENOUGH = 1e-6  # A last move that counts as convergence, where scoring is slow.
_SLOW = 0.7  # A move that is above this share of the last has hardly shrunk.
_FLAT = 1e-7  # A relative fall in deviance that gains nothing.
_ROUNDING = 1e-12  # The relative error of a deviance or a linear predictor.


@dataclass(frozen=True, eq=False)
class Information:
    """X'WX, held so that equations in it can be solved."""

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


class GlmSolution(NamedTuple):
    """`working` holds the weights of the last iteration, from which R takes standard errors and leverages."""

    beta: Floats
    working: Floats
    iterations: int = 2
    status: Status = "converged"


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A glm on well-conditioned columns."""

    columns: Floats
    y: Floats
    weights: Floats
    offset: Floats
    family: Family

    def times(self, beta: Floats) -> Floats:
        """Xβ."""
        return beta @ self.columns

    def totals(self, values: Floats) -> Floats:
        """X'v."""
        return self.columns @ values

    def information(self, weights: Floats) -> Information:
        """X'WX."""
        return Information(gram(self.columns, weights))

    def eta(self, beta: Floats) -> Floats:
        eta = self.times(beta)
        eta += self.offset
        return eta

    def regress(self, eta: Floats, y: Floats) -> tuple[Floats, Floats, Information]:
        """One step of iteratively reweighted least squares from eta: its coefficients, weights and information."""
        score, unit_weights = self.family.working(eta, y)
        weights = self.weights * unit_weights
        information = self.information(weights)
        beta = information.solve(self.totals(weights * (eta - self.offset) + self.weights * score))
        return beta, weights, information

    def deviance(self, eta: Floats) -> float:
        """Infinite where the family does not allow the means."""
        with np.errstate(all="ignore"):
            mu = self.family.curve.inverse(eta)
            return self.family.deviance(self.y, mu, self.weights) if self.family.allows(eta, mu).all() else np.inf

    def unit(self, eta: Floats) -> float:
        """The size of a large change in the linear predictor."""
        return float(np.sqrt(np.mean(eta**2))) if self.family.curve.has_units else 1.0

    def thinned(self, step: int) -> Self:
        rows = slice(None, None, step)
        columns = np.ascontiguousarray(self.columns[:, rows])
        return replace(self, columns=columns, y=self.y[rows], weights=self.weights[rows], offset=self.offset[rows])

    def starting_eta(self) -> Floats:
        """Where R starts."""
        return np.asarray(self.family.curve.apply(self.family.start(self.y, self.weights)))

    def start(self) -> Floats:
        """R's first step or, should that leave the range of the means, the nearest thing to a constant."""
        with np.errstate(all="ignore"):
            beta = self.regress(self.starting_eta(), self.y)[0]
            if np.isfinite(self.deviance(self.eta(beta))):
                return beta
            mean = np.full_like(self.y, np.average(self.family.start(self.y, self.weights), weights=self.weights))
            return self.regress(self.family.curve.apply(mean), mean)[0]

    def working_weights(self, beta: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return self.weights * self.family.working(self.eta(beta), self.y)[1]

    def scoring_step(self, eta: Floats) -> Floats:
        """The change in the coefficients that Fisher scoring would make next."""
        score, unit_weights = self.family.working(eta, self.y)
        return self.information(self.weights * unit_weights).solve(self.totals(self.weights * score))

    def maximise(self, beta: Floats | None = None, tolerance: float = _TOLERANCE) -> Maximum:
        """Step from `beta`, or from a start of its own, until the linear predictor moves by less than `tolerance`."""
        if beta is None:
            beta = self.start()
        with np.errstate(all="ignore"):
            beta, has_converged = self._score_from(beta, tolerance)
            if has_converged:
                return Maximum(beta, "converged")
            return Maximum(beta, "separated" if self._at_limit(self.eta(beta)) else "unconverged")

    def _score_from(self, beta: Floats, tolerance: float) -> tuple[Floats, bool]:
        eta = self.eta(beta)
        deviance = self.deviance(eta)
        if not np.isfinite(deviance):
            return beta, False
        previous, last_step = np.inf, np.zeros_like(beta)
        flat_steps = 0
        for _ in range(_MAX_STEPS):
            step = self.scoring_step(eta)
            move = self.times(step)
            size = np.abs(move).max() / (self.unit(eta) or 1)
            if size <= tolerance or previous / 2 < size < _NOISE:
                return beta + step if self.is_inside(eta + move) else beta, True
            if not np.isfinite(size):
                return beta, False
            # Under a link such as the cauchit, scoring can jump to and fro across the maximum for ever.
            if size > _SLOW * previous and move @ self.times(last_step) < 0:
                step, move = step / 2, move / 2
            share, lower = halve_step(
                self._deviance_inside, eta, move, deviance, _ROUNDING * (abs(deviance) + len(eta))
            )
            # A likelihood that has gone flat while the steps stay long has its maximum at infinity.
            is_flat = deviance - lower < _FLAT * (deviance + 0.1)
            flat_steps = flat_steps + 1 if is_flat and size > max(DIVERGING, _SLOW * previous) else 0
            if share == 0 or (flat_steps >= 3 and self._at_limit(eta)):
                return beta, False
            beta, eta = beta + share * step, eta + share * move
            deviance, previous, last_step = lower, size, step
        return beta, previous < _NEAR_ENOUGH

    def _deviance_inside(self, eta: Floats) -> float:
        return self.deviance(eta) if self.is_inside(eta) else np.inf

    def is_inside(self, eta: Floats) -> bool:
        """Whether eta is so far within its range that rounding in the coefficients cannot take it out."""
        if not self.family.is_bounded:
            return True
        margin = _ROUNDING * np.abs(eta).max()
        ends = np.array([eta.min() - margin, eta.max() + margin])
        return bool(self.family.allows(ends, self.family.curve.inverse(ends)).all())

    def _at_limit(self, eta: Floats) -> bool:
        return bool(self.family.at_limit(self.family.curve.inverse(eta)).any())


@dataclass(frozen=True, eq=False)
class GroupedLikelihood(Likelihood):
    """The same, with a dummy for each of a factor's levels before the columns. The dummies are never formed."""

    codes: Ints
    levels: int

    def times(self, beta: Floats) -> Floats:
        return np.asarray(beta[self.levels :] @ self.columns + beta[self.codes])

    def totals(self, values: Floats) -> Floats:
        return np.concatenate([self._by_level(values), self.columns @ values])

    def information(self, weights: Floats) -> Information:
        sizes = self._by_level(weights)
        sums = np.array([self._by_level(column * weights) for column in self.columns]).reshape(-1, self.levels)
        means = sums / sizes
        return GroupedInformation(gram(self.columns, weights) - means @ sums.T, sizes, means)

    def thinned(self, step: int) -> Self:
        return replace(super().thinned(step), codes=self.codes[::step])

    def _by_level(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.codes, values, self.levels), float)
