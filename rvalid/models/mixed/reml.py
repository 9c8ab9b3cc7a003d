"""The linear mixed model: its deviance or REML criterion, profiled over the fixed effects and the residual variance."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.models.linear.likelihood import PERFECT_FIT
from rvalid.models.mixed.bfgs import Objective, differences, minimise
from rvalid.models.mixed.effects import log_det_gradient, sandwich
from rvalid.models.mixed.likelihood import MixedLikelihood, MixedSolution, round_to_zero
from rvalid.models.mixed.precision import Precision


class _CrossProducts(NamedTuple):
    """All that the deviance needs of the rows. D is the fixed columns and then the residuals of least squares."""

    least_squares: Floats
    d_d: Floats
    z_d: Floats
    z_z: Any
    cells: Floats
    log_weights: float
    n: int


class _PenalisedLeastSquares(NamedTuple):
    """Penalised least squares at one Λ. D times `combination` is what the fixed effects leave of the response."""

    precision: Precision
    spherical: Floats
    fixed_inverse: Floats
    combination: Floats
    squares: float
    deviance: float


@dataclass(frozen=True, eq=False)
class ProfiledLikelihood(MixedLikelihood):
    """Section 3 of Bates et al., with the exact gradient. After the sums, no step looks at the rows."""

    reml: bool

    def solve(self, start: Floats) -> MixedSolution:
        def hessian_at(theta: Floats, gradient: Floats) -> Floats:
            return differences(self.objective, theta, gradient, len(theta))

        theta, converged = minimise(self.objective, self.effects.parameters(start), hessian_at)
        return self.solution_at(round_to_zero(theta), "converged" if converged else "unconverged")

    def solution_at(self, theta: Floats, status: str = "converged") -> MixedSolution:
        factor = self.effects.factor(theta)
        fit = self._penalised(factor)
        return MixedSolution(
            factor=factor,
            beta=self._sums.least_squares - fit.combination[:-1],
            spherical=fit.spherical @ fit.combination,
            sigma=float(np.sqrt(fit.squares / self.df)),
            deviance=fit.deviance,
            status=status,
        )

    def objective_at(self, solution: MixedSolution) -> Objective:
        return self.objective

    def working_weights(self, solution: MixedSolution) -> Floats:
        return self.weights

    def objective(self, theta: Floats) -> tuple[float, Floats]:
        effects, sums = self.effects, self._sums
        factor = effects.factor(theta)
        try:
            fit = self._penalised(factor)
        except np.linalg.LinAlgError:
            return np.inf, np.full(len(theta), np.nan)
        # D'V⁻¹D is a minimum over the spherical effects, so they may be held fixed when differentiating it.
        z_residuals = sums.z_d - sums.z_z @ effects.multiply(factor, fit.spherical)
        slopes = np.outer(fit.combination, fit.combination) * (self.df / fit.squares)
        if self.reml:
            slopes[:-1, :-1] += fit.fixed_inverse
        gradient = log_det_gradient(sums.cells, factor, fit.precision.cell_inverses)
        gradient -= 2 * effects.factor_gradient(z_residuals @ slopes, fit.spherical)
        return fit.deviance, effects.parameters(gradient)

    def _penalised(self, factor: Floats) -> _PenalisedLeastSquares:
        sums = self._sums
        precision = Precision(self.pattern, sandwich(sums.cells, factor))
        right = self.effects.multiply(factor.T, sums.z_d)
        spherical = precision.solve(right)
        reduced = sums.d_d - right.T @ spherical
        pivots = np.linalg.cholesky(reduced).diagonal() ** 2
        fixed_inverse = np.linalg.inv(reduced[:-1, :-1])
        combination = np.append(-fixed_inverse @ reduced[:-1, -1], 1)
        squares = float(pivots[-1])
        deviance = precision.log_det - sums.log_weights + self.df * (1 + np.log(2 * np.pi * squares / self.df))
        if self.reml:
            deviance += np.log(pivots[:-1]).sum()
        return _PenalisedLeastSquares(precision, spherical, fixed_inverse, combination, squares, float(deviance))

    @property
    def df(self) -> int:
        """The divisor of the residual variance."""
        return self._sums.n - len(self.basis) if self.reml else self._sums.n

    @cached_property
    def _sums(self) -> _CrossProducts:
        weights, effects = self.weights, self.effects
        target = self.y - self.offset
        least_squares = self.basis @ (weights * target) / weights.sum()
        residuals = target - least_squares @ self.basis
        if weights @ residuals**2 <= PERFECT_FIT * (weights @ target**2):
            raise RvalidError(
                "The fixed effects fit the response exactly, which leaves no variance to share out. "
                "Check that the response varies, and that no predictor is a copy of it."
            )
        columns = np.vstack([self.basis, residuals])
        weighted = (columns * weights).T
        cells = effects.cell_products(weights)
        return _CrossProducts(
            least_squares=least_squares,
            d_d=columns @ weighted,
            z_d=effects.z_transposed @ weighted,
            z_z=effects.assemble(cells),
            cells=cells,
            log_weights=float(np.log(weights[weights > 0]).sum()),
            n=int(np.count_nonzero(weights)),
        )
