"""The criteria that choose the smoothing, with their derivatives in ρ, the logs of the smoothing parameters.

The derivatives are implicit (Wood 2011, JRSS B 73). With S the penalty, Sⱼ smooth j's part of it, and A = X'WX + S,
the coefficients move by dβ/dρⱼ = −A⁻¹Sⱼβ. Each criterion is on the scale of minus a log-likelihood.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.families import Gamma
from rvalid.models.gam.penalised import PenalisedFit, PenalisedProblem, Weights, inverse_and_log_determinant
from rvalid.numerics.linalg import blocks, gram

_NORMAL_SHAPE = 1e6  # A gamma of this shape is normal, and the terms of its own likelihood cancel to rounding.
_MOST_STEPS = 50
_LAST_STEP = 1e-8  # In the log of the dispersion, where the criterion is flat to its square.
_PERFECT = 1e-24  # A deviance below this share of Σ y² / V(y) is rounding.


class Taylor(NamedTuple):
    """A function of ρ, to the second order."""

    value: float
    gradient: Floats
    hessian: Floats

    def through(self, value: float, slope: float, bend: float) -> "Taylor":
        """The chain rule, for an outer function with that value and those two derivatives."""
        return Taylor(
            value, slope * self.gradient, slope * self.hessian + bend * np.outer(self.gradient, self.gradient)
        )

    def plus(self, other: "Taylor") -> "Taylor":
        return Taylor(self.value + other.value, self.gradient + other.gradient, self.hessian + other.hessian)


class _Curvature:
    """A for one kind of weights, with its inverse."""

    def __init__(self, problem: PenalisedProblem, weights: Weights | None, penalty: Floats) -> None:
        self.weights = weights
        self.information = problem.cross_products(problem.weights if weights is None else weights.value)
        self.inverse, self.log_determinant = inverse_and_log_determinant(self.information + np.diag(penalty))


class Sensitivity:
    """A penalised fit, and how it changes with ρ. An array's leading axes run over the smoothing parameters."""

    def __init__(self, problem: PenalisedProblem, rho: Floats, fit: PenalisedFit) -> None:
        self.problem = problem
        self.rho = rho
        self.fit = fit
        self.parts = np.exp(rho)[:, None] * problem.penalties
        self.penalty = self.parts.sum(axis=0)
        family = problem.family
        weigh = problem.fisher_weights if family.is_canonical else problem.observed_weights
        self.observed = _Curvature(problem, None if family.is_linear else weigh(fit.eta), self.penalty)
        self.beta_slopes: Floats = -(self.parts * fit.beta) @ self.observed.inverse

    @cached_property
    def _eta_slopes(self) -> Floats:
        return self.beta_slopes @ self.problem.columns

    def _slopes_of(self, curvature: _Curvature) -> Floats:
        """dA/dρⱼ."""
        slopes = self.parts[:, :, None] * np.eye(len(self.penalty))
        if curvature.weights is not None:
            for slope, eta_slope in zip(slopes, self._eta_slopes, strict=True):
                slope += gram(self.problem.columns, curvature.weights.slope * eta_slope)
        return slopes

    @cached_property
    def _observed_slopes(self) -> Floats:
        return self._slopes_of(self.observed)

    @cached_property
    def _beta_bends(self) -> Floats:
        """d²β/dρⱼdρₖ."""
        pulls = np.einsum("kab,jb->jka", self._observed_slopes, self.beta_slopes)
        pulls += self.parts[:, None, :] * self.beta_slopes
        pulls[np.diag_indices(len(self.rho))] += self.parts * self.fit.beta
        return np.asarray(-pulls @ self.observed.inverse)

    def _trace_with_bends(self, matrix: Floats, curvature: _Curvature) -> Floats:
        """tr(M · d²A/dρⱼdρₖ)."""
        traces = np.diag(self.parts @ np.diagonal(matrix))
        if curvature.weights is None:
            return traces
        columns = self.problem.columns
        leverage = quadratic_forms(matrix, columns)
        traces += self._eta_slopes * (leverage * curvature.weights.bend) @ self._eta_slopes.T
        return np.asarray(traces + self._beta_bends @ (columns @ (leverage * curvature.weights.slope)))

    def deviance(self) -> Taylor:
        pull = -2 * self.penalty * self.fit.beta
        hessian = 2 * self.beta_slopes @ self.observed.information @ self.beta_slopes.T + self._beta_bends @ pull
        return Taylor(self.fit.deviance + self._rounding(), self.beta_slopes @ pull, hessian)

    def penalised_deviance(self) -> Taylor:
        gradient = self.parts @ self.fit.beta**2
        hessian = np.diag(gradient) + 2 * (self.parts * self.fit.beta) @ self.beta_slopes.T
        return Taylor(self.fit.deviance + gradient.sum() + self._rounding(), gradient, hessian)

    def _rounding(self) -> float:
        """What keeps the log of a perfect fit's deviance finite."""
        family = self.problem.family
        mu = family.curve.inverse(self.fit.eta)
        size = self.problem.weights @ (mu**2 / family.variance(mu))
        return float(_PERFECT * size) or _PERFECT

    def log_determinant(self) -> Taylor:
        """Of A, less that of the penalised part of S, up to a constant."""
        inverse = self.observed.inverse
        turned = inverse @ self._observed_slopes
        ranks = np.count_nonzero(self.problem.penalties, axis=1)
        hessian = self._trace_with_bends(inverse, self.observed) - _traces(turned, turned)
        value = self.observed.log_determinant - ranks @ self.rho
        return Taylor(value, np.trace(turned, axis1=1, axis2=2) - ranks, hessian)

    def edf(self) -> Taylor:
        """The effective degrees of freedom: the number of columns, less tr(A⁻¹S)."""
        curvature, slopes = self.observed, self._observed_slopes
        if not self.problem.family.is_canonical:
            curvature = _Curvature(self.problem, self.problem.fisher_weights(self.fit.eta), self.penalty)
            slopes = self._slopes_of(curvature)
        inverse = curvature.inverse
        shrinkage = inverse * self.penalty
        sandwich = shrinkage @ inverse
        turned = inverse @ slopes
        own = self.parts @ np.diagonal(inverse)
        half = _traces(turned, inverse * self.parts[:, None, :] - turned @ shrinkage)
        hessian = half + half.T - np.diag(own) + self._trace_with_bends(sandwich, curvature)
        return Taylor(len(inverse) - np.trace(shrinkage), np.einsum("ab,jab->j", sandwich, slopes) - own, hessian)

    def wiggliness(self) -> Floats:
        """The effective degrees of freedom of each smooth's penalised functions."""
        return np.asarray((self.parts > 0) @ (1 - np.diagonal(self.observed.inverse) * self.penalty))


def _traces(first: Floats, second: Floats) -> Floats:
    """tr(firstⱼ · secondₖ)."""
    return np.asarray(first.reshape(len(first), -1) @ second.swapaxes(1, 2).reshape(len(second), -1).T)


def quadratic_forms(matrix: Floats, columns: Floats) -> Floats:
    """x'Mx for each row."""
    forms = np.empty(columns.shape[1])
    for rows in blocks(len(forms), len(columns)):
        forms[rows] = np.einsum("an,an->n", matrix @ columns[:, rows], columns[:, rows])
    return forms


def gcv_or_cp(found: Sensitivity) -> Taylor:
    """Mallows's Cp, deviance + 2 · edf, if the dispersion is known. Otherwise GCV, n · deviance / (n − edf)²."""
    deviance, edf = found.deviance(), found.edf()
    if not found.problem.family.has_dispersion:
        return deviance.through(deviance.value / 2, 0.5, 0).plus(edf)
    n = len(found.problem.y)
    left = n - edf.value
    return _half_log(deviance, n).plus(edf.through(-n * np.log(left), n / left, n / left**2))


def reml(found: Sensitivity) -> Taylor:
    """Laplace's approximation to the restricted likelihood, at the dispersion that maximises it."""
    problem = found.problem
    deviance, determinant = found.penalised_deviance(), found.log_determinant()
    unpenalised = int(np.count_nonzero(found.penalty == 0))
    if not problem.family.has_dispersion:
        misfit = deviance.through(deviance.value / 2, 0.5, 0)
    elif problem.family.plain == Gamma:
        misfit = _gamma_profile(deviance, problem.weights, unpenalised)
    else:
        misfit = _half_log(deviance, len(problem.y) - unpenalised)
    return misfit.plus(determinant.through(determinant.value / 2, 0.5, 0))


def _half_log(deviance: Taylor, n: float) -> Taylor:
    """What is left of deviance / 2φ + n/2 · log φ at its best φ."""
    return deviance.through(n / 2 * np.log(deviance.value), n / 2 / deviance.value, -n / 2 / deviance.value**2)


def _gamma_profile(deviance: Taylor, weights: Floats, unpenalised: int) -> Taylor:
    """The gamma is the one family whose saturated likelihood is not a power of the dispersion, 1 / precision."""
    from scipy.special import digamma, gammaln, polygamma

    sizes, counts = np.unique(weights, return_counts=True)
    precision = (len(weights) - unpenalised) / deviance.value
    if precision * sizes[0] > _NORMAL_SHAPE:
        return _half_log(deviance, len(weights) - unpenalised)
    for _ in range(_MOST_STEPS):
        shapes = sizes * precision
        slope = deviance.value / 2 + counts @ (sizes * (digamma(shapes) - np.log(shapes))) + unpenalised / 2 / precision
        bend = counts @ (sizes**2 * (polygamma(1, shapes) - 1 / shapes)) - unpenalised / 2 / precision**2
        step = np.clip(slope / abs(bend) / precision, -1, 1)
        if abs(step) < _LAST_STEP:
            break
        precision *= np.exp(-step)
    saturated = counts @ (shapes * np.log(shapes) - shapes - gammaln(shapes))
    value = deviance.value * precision / 2 - saturated + unpenalised / 2 * np.log(precision)
    return deviance.through(value, precision / 2, -1 / (4 * bend))


Criterion = Callable[[Sensitivity], Taylor]
CRITERIA: dict[str, Criterion] = {"GCV.Cp": gcv_or_cp, "REML": reml}
