"""Fisher scoring with step halving, for likelihoods beyond the one fit that statsmodels makes.

It tells whether a maximum exists, profiles the deviance, and starts the shortcuts.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.families import Family
from rvalid.models.linear.linalg import gram

_MAX_STEPS = 100
_MAX_HALVINGS = 40

Status = Literal["converged", "separated", "unconverged"]


class Maximum(NamedTuple):
    beta: Floats
    status: Status


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A glm on well-conditioned columns."""

    columns: Floats
    y: Floats
    weights: Floats
    offset: Floats
    family: Family

    def eta(self, beta: Floats) -> Floats:
        eta = beta @ self.columns
        eta += self.offset
        return eta

    def deviance(self, eta: Floats) -> float:
        """Infinite where the family does not allow the means."""
        with np.errstate(all="ignore"):
            mu = self.family.curve.inverse(eta)
            return self.family.deviance(self.y, mu, self.weights) if self.family.allows(eta, mu).all() else np.inf

    def unit(self, eta: Floats) -> float:
        """The size of a large change in the linear predictor."""
        return float(np.sqrt(np.mean(eta**2))) if self.family.curve.has_units else 1.0

    def thinned(self, step: int) -> "Likelihood":
        rows = slice(None, None, step)
        columns = np.ascontiguousarray(self.columns[:, rows])
        return replace(self, columns=columns, y=self.y[rows], weights=self.weights[rows], offset=self.offset[rows])

    def start(self) -> Floats:
        """R's first step, and then, should that leave the range of the means, the nearest thing to a constant."""
        family = self.family
        with np.errstate(all="ignore"):
            mean = np.full_like(self.y, np.average(family.start(self.y, self.weights), weights=self.weights))
            for mu in (family.start(self.y, self.weights), mean):
                eta = family.curve.apply(mu)
                score, information = family.working(eta, self.y if mu is not mean else mu)
                target = self.columns @ (self.weights * (information * (eta - self.offset) + score))
                beta = _solve(gram(self.columns, self.weights * information), target)
                if np.isfinite(self.deviance(self.eta(beta))):
                    break
        return beta

    def maximise(self, beta: Floats | None = None, tolerance: float = 1e-11) -> Maximum:
        """Climb from `beta`, or from a start of its own, until the linear predictor stops moving."""
        if beta is None:
            beta = self.start()
        eta = self.eta(beta)
        deviance, previous, drifting = self.deviance(eta), np.inf, 0
        with np.errstate(all="ignore"):
            for _ in range(_MAX_STEPS if np.isfinite(deviance) else 0):
                score, information = self.family.working(eta, self.y)
                step = _solve(gram(self.columns, self.weights * information), self.columns @ (self.weights * score))
                move = step @ self.columns
                size = np.abs(move).max() / (self.unit(eta) or 1)
                if size <= tolerance or previous / 2 < size < 1e-9:
                    return Maximum(beta + step if self._inside(eta + move) else beta, "converged")
                share, lower = self._halve(eta, move, deviance)
                # A likelihood that has gone flat while the fit marches on has its maximum at infinity.
                flat = deviance - lower < 1e-7 * (deviance + 0.1)
                drifting = drifting + 1 if flat and size > max(0.01, 0.7 * previous) else 0
                if share == 0 or (drifting >= 3 and self._at_limit(eta)):
                    break
                beta, eta, deviance, previous = beta + share * step, eta + share * move, lower, size
            else:
                if previous < 1e-6:
                    return Maximum(beta, "converged")
            return Maximum(beta, "separated" if self._at_limit(eta) else "unconverged")

    def _halve(self, eta: Floats, move: Floats, deviance: float) -> tuple[float, float]:
        for share in 0.5 ** np.arange(_MAX_HALVINGS if np.isfinite(move).all() else 0):
            there = eta + share * move
            trial = self.deviance(there)
            if trial <= deviance + 1e-12 * (abs(deviance) + len(eta)) and self._inside(there):
                return share, trial
        return 0, deviance

    def _inside(self, eta: Floats) -> bool:
        """Whether eta is so far within its range that rounding in the coefficients cannot take it out."""
        if not self.family.is_bounded:
            return True
        margin = 1e-12 * np.abs(eta).max()
        ends = np.array([eta.min() - margin, eta.max() + margin])
        return bool(self.family.allows(ends, self.family.curve.inverse(ends)).all())

    def _at_limit(self, eta: Floats) -> bool:
        return bool(self.family.at_limit(self.family.curve.inverse(eta)).any())


def _solve(matrix: Floats, vector: Floats) -> Floats:
    try:
        return np.linalg.solve(matrix, vector)
    except np.linalg.LinAlgError:
        return np.full(len(vector), np.nan)
