"""What the likelihoods of lmer and glmer share, and the solution that either gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from rvalid.arrays import Floats, Mask
from rvalid.models.mixed.bfgs import DIFFERENCE_STEP, Objective, central_differences
from rvalid.models.mixed.effects import RandomEffects, sandwich
from rvalid.models.mixed.precision import Precision, SparsityPattern

_ZERO = 1e-6  # The search leaves a θ of zero nearer than this.
_SINGULAR = 1e-4  # lme4's threshold for isSingular.


@dataclass(frozen=True, eq=False)
class MixedSolution:
    """A fit, in terms of the orthonormal fixed columns and the standardised random ones.

    `factor` is Λ for a cell, relative to `sigma`. `deviance` is −2 times the log-likelihood, or the REML criterion.
    """

    factor: Floats
    beta: Floats
    spherical: Floats
    sigma: float
    deviance: float
    status: str

    @property
    def has_no_variance(self) -> Mask:
        """Which of a cell's effects have no variance beyond that of the earlier ones."""
        return np.abs(self.factor.diagonal()) < _SINGULAR


@dataclass(frozen=True, eq=False)
class MixedLikelihood(ABC):
    """A mixed model on some rows. `basis` has a row for each fixed column, and their weighted mean squares are 1."""

    basis: Floats
    y: Floats
    weights: Floats
    offset: Floats
    effects: RandomEffects
    pattern: SparsityPattern

    @abstractmethod
    def solve(self, start: Floats) -> MixedSolution:
        """Maximise the likelihood, from a Λ of full rank."""

    @abstractmethod
    def objective_at(self, solution: MixedSolution) -> Objective:
        """The deviance as a function of θ alone, near a solution."""

    @abstractmethod
    def working_weights(self, solution: MixedSolution) -> Floats:
        """Each row's expected information in its linear predictor, at a dispersion of 1."""

    def covariance(self, solution: MixedSolution) -> Floats:
        """The covariance of the fixed effects."""
        return self.conditional_covariance(solution)

    def conditional_covariance(self, solution: MixedSolution) -> Floats:
        """The same, at the fitted θ."""
        information = self.fixed_information(solution.factor, self.working_weights(solution))[0]
        return solution.sigma**2 * np.linalg.inv(information)

    def scaled_hessian(self, solution: MixedSolution) -> tuple[Floats, Floats]:
        """The deviance's Hessian in θ, with each parameter in units of its size, and those sizes."""
        theta = self.effects.parameters(solution.factor)
        sizes = np.maximum(np.abs(theta), 1)
        hessian = central_differences(self.objective_at(solution), theta, DIFFERENCE_STEP * sizes)
        return hessian * np.outer(sizes, sizes), sizes

    def precision(self, factor: Floats, weights: Floats) -> Precision:
        return Precision(self.pattern, sandwich(self.effects.cell_products(weights), factor))

    def eta(self, factor: Floats, beta: Floats, spherical: Floats) -> Floats:
        return np.asarray(self.offset + beta @ self.basis + self.effects.z @ self.effects.multiply(factor, spherical))

    def fixed_information(self, factor: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """X'V⁻¹X, and what is left of the fixed columns once the random effects have taken their share."""
        effects = self.effects
        if not len(self.basis):
            return np.empty((0, 0)), self.basis
        right = effects.multiply(factor.T, effects.z_transposed @ (self.basis * weights).T)
        spherical = self.precision(factor, weights).solve(right)
        left = self.basis - (effects.z @ effects.multiply(factor, spherical)).T
        return (left * weights) @ left.T + spherical.T @ spherical, left


def round_to_zero(theta: Floats) -> Floats:
    """θ with zeros where the search was closing in on them."""
    return np.where(np.abs(theta) < _ZERO, 0.0, theta)
