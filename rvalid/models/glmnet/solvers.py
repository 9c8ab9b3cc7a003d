"""Two ways to move from the fit at one penalty to the fit at the next. Each starts at the null model."""

from typing import Protocol

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.models.glmnet.problem import Moments, Problem, Scaling, standardise
from rvalid.models.glmnet.quadratic import Curvature, Gram, Penalty, curvature_of, minimise

_MAX_STEPS = 200
_MAX_HALVINGS = 40
_SAFE_MOVE = 0.1
_SPARE_COLUMNS = 64


class Solver(Protocol):
    """`descent` is minus the gradient of the loss, and `unit` the spread of a gaussian response, or else 1."""

    n: int
    scaling: Scaling
    unit: float
    intercept: float
    beta: Floats
    descent: Floats

    def move_to(self, penalty: Penalty) -> bool:
        """Fit at a penalty, and say whether that converged."""

    def explained(self) -> float:
        """The share of the null deviance that the present fit explains."""


def _constant_response() -> RvalidError:
    return RvalidError("The response has the same value in every row, so glmnet has nothing to fit.")


class LeastSquares:
    """For a gaussian model with an intercept, from its moments alone."""

    def __init__(self, moments: Moments, precision: float) -> None:
        varying = moments.highest > moments.lowest
        if not varying[-1]:
            raise _constant_response()
        covariance = moments.products[np.ix_(varying, varying)] / moments.weight
        spread = np.sqrt(np.diagonal(covariance))
        self.n = moments.n
        self.scaling = Scaling(varying[:-1], moments.means[varying][:-1], spread[:-1])
        self.unit = float(spread[-1])
        self.intercept = float(moments.means[-1])
        self.beta: Floats = np.zeros(len(spread) - 1)
        self.descent: Floats = covariance[-1, :-1] / spread[:-1]
        self._null_descent = self.descent
        self._curvature = Gram(covariance[:-1, :-1] / np.outer(spread[:-1], spread[:-1]))
        self._tolerance = precision * self.unit

    def move_to(self, penalty: Penalty) -> bool:
        self.beta = minimise(self._curvature, self.descent, self.beta, penalty, self._tolerance)
        self.descent = self._null_descent - self._curvature.times(self.beta)
        return bool(penalty.excess(self.descent, self.beta).max(initial=0) <= 2 * self._tolerance)

    def explained(self) -> float:
        return float(self.beta @ (self._null_descent + self.descent)) / self.unit**2


class Newton:
    """Newton's method on a working set: the columns in the model, and those nearest to entering it.

    Second derivatives cost far more than first ones, so they are kept for as long as they give quick progress.
    """

    def __init__(self, problem: Problem, precision: float) -> None:
        self._family = problem.family
        self._has_intercept = problem.intercept
        self._columns, self.scaling = standardise(problem)
        self._shares = problem.weights / problem.weights.sum()
        self._y = problem.y
        self.n = len(problem.y)
        self.beta: Floats = np.zeros(len(self._columns))
        self.intercept = self._null_intercept(problem)
        self._eta = problem.offset + self.intercept
        self._null_deviance = self._deviance(self._eta)
        residuals = self._family.score(self._eta.copy(), self._y)
        spread = float(np.sqrt(self._shares @ residuals**2))
        if spread <= 1e-14 * np.abs(self._y).max():
            raise _constant_response()
        self.unit = spread if self._family.is_linear else 1.0
        self._tolerance = precision * spread
        self._residuals = self._shares * residuals
        self.descent: Floats = self._columns @ self._residuals
        self._work_on(np.empty(0, int))

    def _null_intercept(self, problem: Problem) -> float:
        if not problem.intercept:
            return 0.0
        with np.errstate(all="ignore"):
            intercept = float(self._family.curve.apply(self._shares @ self._y) - self._shares @ problem.offset)
        if not np.isfinite(intercept):
            raise _constant_response()
        for _ in range(_MAX_STEPS):
            score, information = self._family.working(problem.offset + intercept, self._y)
            step = float(self._shares @ score / (self._shares @ information))
            intercept += min(max(step, -1), 1)
            if abs(step) < 1e-13 * (1 + abs(intercept)):
                break
        return intercept

    def explained(self) -> float:
        return 1 - self._deviance(self._eta) / self._null_deviance

    def move_to(self, penalty: Penalty) -> bool:
        converged = False
        while True:
            wanted = (self.beta != 0) | (np.abs(self.descent) > penalty.lasso + self._tolerance)
            if np.count_nonzero(wanted[self._working]) < np.count_nonzero(wanted):
                size = np.count_nonzero(wanted) * 4 // 3 + _SPARE_COLUMNS
                nearness = np.where(wanted, np.inf, np.abs(self.descent))
                self._work_on(np.sort(np.argsort(-nearness, kind="stable")[:size]))
            elif converged:
                return True
            with np.errstate(over="ignore"):
                converged = self._iterate(penalty)
            if len(self._working) < len(self.beta):
                self.descent = self._columns @ self._residuals
            if not converged:
                return False

    def _work_on(self, working: Ints) -> None:
        self._working = working
        self._block = self._columns if len(working) == len(self._columns) else self._columns[working]
        self._refresh()

    def _refresh(self) -> None:
        """Take second derivatives here. Centring the columns by the working weights removes the intercept."""
        weights = self._shares * self._family.working(self._eta, self._y)[1]
        self._total = max(float(weights.sum()), 1e-300)
        self._centre = self._block @ weights / self._total if self._has_intercept else np.zeros(len(self._block))
        root = self._block - self._centre[:, None]
        root *= np.sqrt(weights)
        self._curvature: Curvature = curvature_of(root)

    def _iterate(self, penalty: Penalty) -> bool:
        beta = self.beta[self._working]
        descent = self.descent[self._working]
        # The more columns, the dearer the second derivatives, and the slower the progress that is put up with.
        slow = min(0.2, len(beta) / 1000)
        previous = np.inf
        for _ in range(_MAX_STEPS):
            imbalance = float(self._residuals.sum()) if self._has_intercept else 0.0
            distance = max(penalty.excess(descent, beta).max(initial=0), abs(imbalance))
            if distance <= self._tolerance:
                break
            if distance > slow * previous and not self._family.is_linear:
                self._refresh()
            previous = distance
            centred = descent - imbalance * self._centre
            step = minimise(self._curvature, centred, beta, penalty, self._tolerance / 2) - beta
            shift = imbalance / self._total - float(self._centre @ step)
            move = step @ self._block + shift
            share = self._share_of(move, beta, step, penalty)
            beta = beta + share * step
            self.intercept += share * shift
            self._eta = self._eta + share * move
            self._residuals = self._shares * self._family.score(self._eta.copy(), self._y)
            descent = self._block @ self._residuals
        self.beta = np.zeros_like(self.beta)
        self.beta[self._working] = beta
        self.descent[self._working] = descent
        return bool(distance <= self._tolerance)

    def _share_of(self, move: Floats, beta: Floats, step: Floats, penalty: Penalty) -> float:
        """How much of a step to take. A long one is halved until it does no harm."""
        if self._family.is_linear or np.abs(move).max() < _SAFE_MOVE:
            return 1.0
        here = self._deviance(self._eta) / 2 + penalty.of(beta)
        for share in 0.5 ** np.arange(_MAX_HALVINGS):
            if self._deviance(self._eta + share * move) / 2 + penalty.of(beta + share * step) <= here * (1 + 1e-12):
                return float(share)
        return 0.0

    def _deviance(self, eta: Floats) -> float:
        with np.errstate(all="ignore"):
            return self._family.deviance(self._y, self._family.curve.inverse(eta), self._shares)
