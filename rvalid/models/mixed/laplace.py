"""The generalised linear mixed model: Laplace's approximation to its deviance, with the exact gradient."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.models.linear.likelihood import Likelihood
from rvalid.models.mixed.bfgs import (
    DIFFERENCE_STEP,
    FLAT_CURVATURE,
    Objective,
    central_differences,
    differences,
    minimise,
)
from rvalid.models.mixed.effects import log_det_gradient, sandwich
from rvalid.models.mixed.likelihood import MixedLikelihood, MixedSolution, round_to_zero
from rvalid.models.mixed.precision import Precision
from rvalid.numerics.newton import halve_step

_MAX_STEPS = 100
_TOLERANCE = 1e-11  # Of the modes. The gradient is only as exact as they are.
_NOISE = 1e-7  # A step this small that has stopped shrinking is rounding.
_ROUNDING = 1e-9  # The relative error of the penalised deviance.
_ETA_STEP = 1e-5  # For central differences in the linear predictor.


@dataclass(frozen=True, eq=False)
class LaplaceLikelihood(MixedLikelihood):
    """The deviance is measured from the saturated model's. As in lme4, its determinant has the expected information."""

    family: Family

    def solve(self, start: Floats) -> MixedSolution:
        # Fixed effects that separate the response alone also do so beside random ones.
        beta, status = Likelihood(self.basis, self.y, self.weights, self.offset, self.family).maximise()
        laplace = _LaplaceDeviance(self, np.zeros(self.effects.size))
        point = np.concatenate([self.effects.parameters(start), beta])
        point, converged = minimise(laplace.objective, point, laplace.rough_hessian)
        point[: laplace.n_theta] = round_to_zero(point[: laplace.n_theta])
        deviance = laplace.objective(point)[0]
        if not np.isfinite(deviance):
            raise RvalidError(
                f"No random effects keep the means in range under {self.family!r}. Use the family's default link."
            )
        if status != "separated":
            status = "converged" if converged else "unconverged"
        factor, beta = laplace.split(point)
        return MixedSolution(factor, beta, laplace.spherical, 1.0, deviance, status)

    def objective_at(self, solution: MixedSolution) -> Objective:
        laplace = _LaplaceDeviance(self, solution.spherical)

        def objective(theta: Floats) -> tuple[float, Floats]:
            deviance, gradient = laplace.objective(np.concatenate([theta, solution.beta]))
            return deviance, gradient[: len(theta)]

        return objective

    def working_weights(self, solution: MixedSolution) -> Floats:
        return self.working(self.eta(solution.factor, solution.beta, solution.spherical))[1]

    def covariance(self, solution: MixedSolution) -> Floats:
        """As in lme4 2.0: from the Hessian in θ and β together, but at the fitted θ if the fit is large or singular."""
        point = np.concatenate([self.effects.parameters(solution.factor), solution.beta])
        if len(self.y) >= 10_000 or len(point) >= 20 or solution.has_no_variance.any():
            return self.conditional_covariance(solution)
        laplace = _LaplaceDeviance(self, solution.spherical)
        hessian = central_differences(laplace.objective, point, np.full(len(point), DIFFERENCE_STEP))
        if not np.isfinite(hessian).all() or np.linalg.eigvalsh(hessian)[0] < FLAT_CURVATURE:
            return self.conditional_covariance(solution)
        return 2 * np.linalg.inv(hessian)[laplace.n_theta :, laplace.n_theta :]

    def working(self, eta: Floats) -> tuple[Floats, Floats]:
        """Each row's score and expected information."""
        with np.errstate(all="ignore"):
            score, information = self.family.working(eta, self.y)
        return self.weights * score, self.weights * information

    def slopes(self, eta: Floats) -> tuple[Floats, Floats]:
        """Each row's observed information, and the slope of its expected information."""
        above, below = self.working(eta + _ETA_STEP), self.working(eta - _ETA_STEP)
        return (below[0] - above[0]) / (2 * _ETA_STEP), (above[1] - below[1]) / (2 * _ETA_STEP)


class _LaplaceDeviance:
    """The deviance as a function of θ and then β.

    Each search for the modes starts from the last ones, unless zeros fit better, as they do after a trial far away.
    """

    def __init__(self, problem: LaplaceLikelihood, spherical: Floats) -> None:
        self.problem = problem
        self.effects = problem.effects
        self.spherical = spherical
        self.n_theta = len(self.effects.parameters(np.eye(self.effects.width)))
        self.likelihood = Likelihood(problem.basis, problem.y, problem.weights, problem.offset, problem.family)

    def split(self, point: Floats) -> tuple[Floats, Floats]:
        return self.effects.factor(point[: self.n_theta]), point[self.n_theta :]

    def objective(self, point: Floats) -> tuple[float, Floats]:
        try:
            return self._value_and_gradient(*self.split(point))
        except np.linalg.LinAlgError:
            return np.inf, np.full(len(point), np.nan)

    def rough_hessian(self, point: Floats, gradient: Floats) -> Floats:
        """Differences for θ, and for β the information at that θ, which saves an evaluation for each coefficient."""
        factor, beta = self.split(point)
        weights = self.problem.working(self.problem.eta(factor, beta, self.spherical))[1]
        hessian = np.empty((len(point), len(point)))
        hessian[self.n_theta :, self.n_theta :] = 2 * self.problem.fixed_information(factor, weights)[0]
        hessian[: self.n_theta] = differences(self.objective, point, gradient, self.n_theta)
        hessian[self.n_theta :, : self.n_theta] = hessian[: self.n_theta, self.n_theta :].T
        return hessian

    def _value_and_gradient(self, factor: Floats, beta: Floats) -> tuple[float, Floats]:
        problem, effects = self.problem, self.effects
        penalised, eta, precision = self._find_modes(factor, beta)
        score, expected = problem.working(eta)
        observed, expected_slope = problem.slopes(eta)
        curvature = precision
        if not problem.family.is_canonical:
            precision, curvature = problem.precision(factor, expected), problem.precision(factor, observed)

        # The determinant depends on η through the weights, and η on the modes, which move with θ and β.
        inverses = precision.cell_inverses
        through_weights = effects.row_variances(sandwich(inverses, factor.T)) * expected_slope
        adjoint = curvature.solve(effects.multiply(factor.T, effects.z_transposed @ through_weights))
        in_eta = through_weights - 2 * score - observed * (effects.z @ effects.multiply(factor, adjoint))
        in_factor = log_det_gradient(effects.cell_products(expected), factor, inverses)
        in_factor += effects.factor_gradient(effects.z_transposed @ in_eta, self.spherical)
        in_factor += effects.factor_gradient(effects.z_transposed @ score, adjoint)
        return penalised + precision.log_det, np.concatenate([effects.parameters(in_factor), problem.basis @ in_eta])

    def _find_modes(self, factor: Floats, beta: Floats) -> tuple[float, Floats, Precision]:
        """Newton's method for the spherical effects. Returns the penalised deviance, η and the precision there."""
        problem, effects = self.problem, self.effects
        penalised = partial(self._penalised, factor, beta)
        starts = [(start, penalised(start)) for start in (self.spherical, np.zeros(effects.size))]
        spherical, value = min(starts, key=lambda start: start[1])
        previous = np.inf
        for _ in range(_MAX_STEPS):
            if not np.isfinite(value):
                break
            eta = problem.eta(factor, beta, spherical)
            score, information = problem.working(eta)
            if not problem.family.is_canonical:
                information = np.maximum(problem.slopes(eta)[0], 0)
            precision = problem.precision(factor, information)
            step = precision.solve(effects.multiply(factor.T, effects.z_transposed @ score) - spherical)
            size = np.abs(step).max()
            if size < _TOLERANCE or previous / 2 < size < _NOISE:
                self.spherical = spherical
                return value, eta, precision
            share, value = halve_step(penalised, spherical, step, value, _ROUNDING * (1 + value))
            if share == 0:
                break
            spherical, previous = spherical + share * step, size
        raise np.linalg.LinAlgError

    def _penalised(self, factor: Floats, beta: Floats, spherical: Floats) -> float:
        return self.likelihood.deviance(self.problem.eta(factor, beta, spherical)) + float(spherical @ spherical)
