"""The coefficients at given smoothing parameters: Newton's method on the penalised deviance."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.numerics.linalg import gram

_MOST_STEPS = 100
_MOST_HALVINGS = 30
_LAST_STEP = 1e-6  # Newton's error after a step of this size is about its square.
_FLAT = 1e-11  # A gain of this share of the deviance is rounding.
_DRIFT = 0.01  # A step in the linear predictor this long, for no gain, is on its way to infinity.
_DIFFERENCE = 0.01  # At this step, rounding and truncation both leave errors near 1e-9 in a weight and its slope.


class Weights(NamedTuple):
    """Each row's information about its linear predictor, with its first two derivatives in that predictor."""

    value: Floats
    slope: Floats
    bend: Floats


class PenalisedFit(NamedTuple):
    """`settled` is False if the linear predictor was still moving when the deviance had stopped falling."""

    beta: Floats
    eta: Floats
    deviance: float
    settled: bool


@dataclass(frozen=True, eq=False)
class PenalisedProblem:
    """The rows that have weight. `penalties` has a row for each smoothing parameter: the diagonal it multiplies."""

    columns: Floats
    y: Floats
    weights: Floats
    offset: Floats
    family: Family
    penalties: Floats

    def deviance(self, eta: Floats) -> float:
        """Infinite where the family does not allow the means."""
        mu = self.family.curve.inverse(eta)
        return self.family.deviance(self.y, mu, self.weights) if self.family.allows(eta, mu).all() else np.inf

    def cross_products(self, weights: Floats) -> Floats:
        """X'WX. In a linear model the weights are always the prior ones."""
        return self._fixed_cross_products if self.family.is_linear else gram(self.columns, weights)

    @cached_property
    def _fixed_cross_products(self) -> Floats:
        return gram(self.columns, self.weights)

    def expected_weights(self, eta: Floats) -> Floats:
        return self.weights * self.family.working(eta, self.y)[1]

    def observed_weights(self, eta: Floats) -> Weights:
        """From differences of the score, which serve for any family and link."""
        step = self._steps(eta)
        far_left, left, centre, right, far_right = self._around(eta, step)[0]
        return Weights(
            (8 * (left - right) - (far_left - far_right)) / (12 * step),
            (30 * centre - 16 * (left + right) + far_left + far_right) / (12 * step**2),
            (far_left - far_right - 2 * (left - right)) / (2 * step**3),
        )

    def fisher_weights(self, eta: Floats) -> Weights:
        """The expected information, which under a canonical link is the observed one."""
        step = self._steps(eta)
        far_left, left, centre, right, far_right = self._around(eta, step)[1]
        slope = (8 * (right - left) - (far_right - far_left)) / (12 * step)
        return Weights(centre, slope, (left + right - 2 * centre) / step**2)

    def _around(self, eta: Floats, step: Floats) -> tuple[Floats, Floats]:
        score, information = self.family.working(eta + np.arange(-2, 3)[:, None] * step, self.y)
        return self.weights * score, self.weights * information

    def _steps(self, eta: Floats) -> Floats:
        """Steps that are small beside the distance to the edge of the linear predictor's range."""
        curve = self.family.curve
        reach: Floats = np.full(len(eta), (np.abs(eta).max() or 1.0) if curve.has_units else 1.0)
        edges = np.append(curve.apply(np.array(self.family.mean_range, float)), [0.0] if curve.folds_at_zero else [])
        for edge in edges[np.isfinite(edges)]:
            reach = np.minimum(reach, np.abs(eta - edge))
        return _DIFFERENCE * reach

    def starting_eta(self) -> Floats:
        """Where R starts or, if the link cannot take those means, at their average."""
        means = self.family.start(self.y, self.weights)
        eta = np.asarray(self.family.curve.apply(means))
        return eta if np.isfinite(eta).all() else self._constant_eta()

    def _constant_eta(self) -> Floats:
        mean = np.average(self.family.start(self.y, self.weights), weights=self.weights)
        return np.asarray(self.family.curve.apply(np.full(len(self.y), mean)))

    def start(self, penalty: Floats) -> Floats:
        """One step of reweighted least squares or, should that leave the range of the means, a flat fit."""
        for eta, moves in ((self.starting_eta(), True), (self._constant_eta(), False)):
            score, information = self.family.working(eta, self.y)
            totals = self.columns @ (self.weights * (information * (eta - self.offset) + moves * score))
            if np.isfinite(totals).all():
                beta = inverse(gram(self.columns, self.weights * information) + np.diag(penalty)) @ totals
                if np.isfinite(self.deviance(beta @ self.columns + self.offset)):
                    return np.asarray(beta)
        raise RvalidError(
            f"No coefficients were found that keep the fitted means within the range of {self.family!r}. "
            "Try another link."
        )

    def fit(self, penalty: Floats, beta: Floats) -> PenalisedFit:
        """Minimise deviance + Σ penalty · β², from coefficients that the family allows."""
        eta = beta @ self.columns + self.offset
        deviance = self.deviance(eta)
        unit = (np.abs(eta).max() or 1.0) if self.family.curve.has_units else 1.0
        for _ in range(_MOST_STEPS):
            step = self._newton_step(penalty, beta, eta)
            move = step @ self.columns
            before = deviance + penalty @ beta**2
            is_last = self.family.is_linear or np.abs(move).max() < _LAST_STEP * unit
            for share in 0.5 ** np.arange(_MOST_HALVINGS):
                trial = self.deviance(eta + share * move)
                gain = before - trial - penalty @ (beta + share * step) ** 2
                if gain >= -_FLAT * before or (is_last and np.isfinite(trial)):
                    break
            else:
                break
            beta, eta, deviance = beta + share * step, eta + share * move, trial
            if is_last or gain < _FLAT * (before + self.family.is_discrete):
                return PenalisedFit(beta, eta, deviance, bool(np.abs(move).max() < _DRIFT * unit or is_last))
        return PenalisedFit(beta, eta, deviance, False)

    def _newton_step(self, penalty: Floats, beta: Floats, eta: Floats) -> Floats:
        score, information = self.family.working(eta, self.y)
        weights = self.weights * information if self.family.is_canonical else self.observed_weights(eta).value
        hessian = self.cross_products(weights) + np.diag(penalty)
        return np.asarray(inverse(hessian) @ (self.columns @ (self.weights * score) - penalty * beta))


def inverse(matrix: Floats) -> Floats:
    return inverse_and_log_determinant(matrix)[0]


def inverse_and_log_determinant(matrix: Floats) -> tuple[Floats, float]:
    """Of a symmetric matrix. If it is not positive definite it is made so, and a Newton step still goes downhill."""
    from scipy.linalg.lapack import dpotrf, dtrtri

    upper, failed = dpotrf(matrix)
    if not failed:
        root = dtrtri(upper)[0]
        return root @ root.T, 2 * float(np.log(np.diagonal(upper)).sum())
    scales = np.sqrt(np.maximum(np.abs(np.diagonal(matrix)), np.finfo(float).tiny))
    values, vectors = np.linalg.eigh(matrix / scales / scales[:, None])
    values = np.maximum(np.abs(values), len(matrix) * np.finfo(float).eps)
    root = vectors / np.sqrt(values) / scales[:, None]
    return root @ root.T, float(np.log(values).sum() + 2 * np.log(scales).sum())
