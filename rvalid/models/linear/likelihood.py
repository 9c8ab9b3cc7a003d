"""Fisher scoring with step halving, for likelihoods beyond the one fit that statsmodels makes.

It tells whether a maximum exists, profiles the deviance, and starts the shortcuts.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.families import Family
from rvalid.models.linear.information import GroupedInformation, Information
from rvalid.models.linear.linalg import gram

_MAX_STEPS = 100
_MAX_HALVINGS = 40

Status = Literal["converged", "separated", "unconverged"]


class Maximum(NamedTuple):
    beta: Floats
    status: Status


class Solution(NamedTuple):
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

    def maximise(self, beta: Floats | None = None, tolerance: float = 1e-11) -> Maximum:
        """Climb from `beta`, or from a start of its own, until the linear predictor stops moving."""
        if beta is None:
            beta = self.start()
        eta = self.eta(beta)
        deviance = self.deviance(eta)
        previous = np.inf
        drifting = 0
        with np.errstate(all="ignore"):
            for _ in range(_MAX_STEPS if np.isfinite(deviance) else 0):
                step = self.scoring_step(eta)
                move = self.times(step)
                size = np.abs(move).max() / (self.unit(eta) or 1)
                if size <= tolerance or previous / 2 < size < 1e-9:
                    return Maximum(beta + step if self.is_inside(eta + move) else beta, "converged")
                share, lower = self._halve(eta, move, deviance)
                # A likelihood that has gone flat while the fit marches on has its maximum at infinity.
                flat = deviance - lower < 1e-7 * (deviance + 0.1)
                drifting = drifting + 1 if flat and size > max(0.01, 0.7 * previous) else 0
                if share == 0 or (drifting >= 3 and self._at_limit(eta)):
                    break
                beta = beta + share * step
                eta = eta + share * move
                deviance = lower
                previous = size
            else:
                if previous < 1e-6:
                    return Maximum(beta, "converged")
            return Maximum(beta, "separated" if self._at_limit(eta) else "unconverged")

    def _halve(self, eta: Floats, move: Floats, deviance: float) -> tuple[float, float]:
        for share in 0.5 ** np.arange(_MAX_HALVINGS if np.isfinite(move).all() else 0):
            there = eta + share * move
            trial = self.deviance(there)
            if trial <= deviance + 1e-12 * (abs(deviance) + len(eta)) and self.is_inside(there):
                return share, trial
        return 0, deviance

    def is_inside(self, eta: Floats) -> bool:
        """Whether eta is so far within its range that rounding in the coefficients cannot take it out."""
        if not self.family.is_bounded:
            return True
        margin = 1e-12 * np.abs(eta).max()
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
