"""The fit to all rows, from which a shortcut starts every fold."""

from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Mask
from rvalid.families import Family
from rvalid.models.linear.irls import find_maximum
from rvalid.models.linear.likelihood import Likelihood
from rvalid.models.linear.shortcuts.shared_basis import DeclinedError, SharedBasis
from rvalid.numerics.linalg import grams_by_part, parts

_MOST_INFLATION = 1e5
_MOST_CONDITION = 1e7
_MOST_AMPLIFICATION = 1e8  # Of rounding, by the inflation and the condition number together: half the digits remain.
_RIDGE = 1.3e-14  # Keeps an exactly singular fold from stopping the whole batch.


class SeparatedError(DeclinedError):
    """The fit to all rows has no maximum. R stops at the linear predictor `eta`, which is still moving by `drift`."""

    def __init__(self, eta: Floats, drift: Floats) -> None:
        super().__init__("the fit to all rows does not converge")
        self.eta = eta
        self.drift = drift


class FullFit:
    """`hessian` H is the information, and `hessians` that of each run of rows. `whitener` W makes W H W' the identity.

    A fold is refitted if leaving its rows out inflates the variance in some direction by more than `most_inflation`.
    """

    def __init__(
        self,
        basis: SharedBasis,
        y: Floats,
        weights: Floats | None,
        offset: Floats | None,
        family: Family,
        intercept: bool,
    ) -> None:
        self.basis = basis
        self.weighted = weights is not None
        self.has_offset = offset is not None
        prior = np.broadcast_to(1.0, len(y)) if weights is None else weights
        self.problem = Likelihood(
            basis.columns, y, prior, np.broadcast_to(0.0, len(y)) if offset is None else offset, family
        )
        if family.is_linear:
            self.information = weights
            self.hessians = basis.crosses
            self.beta = _least_squares(basis, y if offset is None else y - offset, weights, intercept)
        else:
            self.beta = _maximum(self.problem)
            self.information = prior * family.working(self.eta, y)[1]
            self.hessians = grams_by_part(basis.columns, self.information, basis.bounds)
        self.hessian: Floats = self.hessians.sum(axis=0)
        scales = np.sqrt(np.diagonal(self.hessian))
        values, vectors = np.linalg.eigh(np.nan_to_num(self.hessian / np.outer(scales, scales)))
        if not values[0] > values[-1] / _MOST_CONDITION or basis.clearance < 4:
            raise DeclinedError("the model matrix is badly conditioned")
        # A column's clearance shrinks with the root of the inflation.
        self.most_inflation = min(
            _MOST_INFLATION, _MOST_AMPLIFICATION * values[0] / values[-1], basis.clearance**2 / 10
        )
        self.whitener: Floats = (vectors / np.sqrt(values)).T / scales

    @cached_property
    def eta(self) -> Floats:
        return self.problem.eta(self.beta)

    @cached_property
    def score(self) -> Floats:
        problem = self.problem
        score = problem.y - self.eta if problem.family.is_linear else problem.family.score(self.eta.copy(), problem.y)
        return score * problem.weights if self.weighted else score

    @cached_property
    def gradients(self) -> Floats:
        return np.array([self.basis.columns[:, rows] @ self.score[rows] for rows in parts(self.basis.bounds)])

    @cached_property
    def gradient(self) -> Floats:
        """Zero but for rounding, which the folds' first step takes out."""
        return np.asarray(self.gradients.sum(axis=0))

    def solve(self, hessians: Floats, gradients: Floats) -> tuple[Floats, Mask]:
        """Each fold's Newton step, and whether that fold is safely of full rank."""
        try:
            # This succeeds just when no fold in the batch is too inflated, and costs far less than the inverses.
            np.linalg.cholesky(hessians - self.hessian / self.most_inflation)
        except np.linalg.LinAlgError:
            inverses, is_safe = self.invert(hessians)
            return (inverses @ gradients[:, :, None])[:, :, 0], is_safe
        return np.linalg.solve(hessians, gradients[:, :, None])[:, :, 0], np.ones(len(hessians), bool)

    def invert(self, hessians: Floats) -> tuple[Floats, Mask]:
        """Each fold's inverse information, and whether that fold is safely of full rank."""
        white = self.whitener @ np.nan_to_num(hessians, posinf=0, neginf=0) @ self.whitener.T
        inverses = np.linalg.inv(white + _RIDGE * np.eye(len(self.beta)))
        is_safe = np.sqrt(np.einsum("fij,fij->f", inverses, inverses)) < self.most_inflation
        return self.whitener.T @ inverses @ self.whitener, is_safe


def _least_squares(basis: SharedBasis, y: Floats, weights: Floats | None, intercept: bool) -> Floats:
    """The response is centred first, so that the rounding of the normal equations scales with its spread."""
    level = y.mean() if intercept else 0.0
    beta = np.linalg.solve(basis.cross, basis.columns @ (y - level if weights is None else weights * (y - level)))
    beta[0] += level / basis.transform[0, 0]
    return beta


def _maximum(problem: Likelihood) -> Floats:
    found = find_maximum(problem)
    beta, status = problem.maximise() if found is None else (found.beta, found.status)
    if found and status == "separated":
        eta = problem.eta(beta)
        raise SeparatedError(eta, problem.times(problem.scoring_step(eta)))
    if status != "converged":
        raise DeclinedError("the fit to all rows does not converge")
    return beta
