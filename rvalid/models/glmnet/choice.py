"""The cross-validated deviance along a path, and the two penalties that R's cv.glmnet picks from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.models.glmnet.path import PRECISION, RULES, Path, solver_for, suits_moments, whole_path
from rvalid.models.glmnet.problem import Problem, moments_of, pooled
from rvalid.models.glmnet.solvers import LeastSquares, Solver

_FOLD_PRECISION = 1e-8
_LEAST_ROWS_PER_FOLD = 3
_MOST_MOMENTS = 20_000_000


class Fold(NamedTuple):
    train: Ints
    test: Ints


@dataclass(frozen=True, eq=False)
class Curve:
    """The path on all the rows, with the mean held-out deviance at each penalty and its standard error."""

    path: Path
    estimate: Floats
    std_error: Floats
    converged: bool

    def position(self, rule: str) -> int:
        """Where on the path "lambda.min" or "lambda.1se" is."""
        best = int(np.argmin(self.estimate))
        if rule == "lambda.min":
            return best
        return int(np.argmax(self.estimate <= self.estimate[best] + self.std_error[best]))


def cross_validate(problem: Problem, folds: Sequence[Fold]) -> Curve:
    """Each fold fits a sequence of penalties of its own, which is interpolated onto that of all the rows."""
    tests = [problem.take(fold.test) for fold in folds]
    is_partition = all(len(fold.train) + len(fold.test) == len(problem.y) for fold in folds)
    is_small = len(folds) * len(problem.columns) ** 2 <= _MOST_MOMENTS
    parts = [moments_of(test) for test in tests] if is_partition and is_small and suits_moments(problem) else []

    def solver_without(fold: int) -> Solver:
        if parts:
            return LeastSquares(pooled(parts[:fold] + parts[fold + 1 :]), _FOLD_PRECISION)
        return solver_for(problem.take(folds[fold].train), _FOLD_PRECISION)

    path = whole_path(LeastSquares(pooled(parts), PRECISION) if parts else solver_for(problem), problem)
    converged = path.converged
    by_row = len(problem.y) < _LEAST_ROWS_PER_FOLD * len(folds)
    losses, weights = [], []
    for fold, test in enumerate(tests):
        try:
            own = whole_path(solver_without(fold), problem)
        except RvalidError as error:
            raise RvalidError(f"In inner fold {fold + 1} of glmnet: {error}") from error
        converged &= own.converged
        deviances = _deviances(test, own.links(test.columns, path.penalties) + test.offset)
        # With so few rows in a fold, R takes the standard error over the rows rather than over the folds.
        losses.append(deviances if by_row else np.average(deviances, axis=1, weights=test.weights, keepdims=True))
        weights.append(test.weights if by_row else test.weights.sum(keepdims=True))
    loss = np.hstack(losses)
    weight = np.concatenate(weights)
    estimate = np.average(loss, axis=1, weights=weight)
    with np.errstate(all="ignore"):
        variance = np.average((loss - estimate[:, None]) ** 2, axis=1, weights=weight)
    return Curve(path, estimate, np.sqrt(variance / (len(weight) - 1)), converged)


def _deviances(test: Problem, links: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        means = np.clip(test.family.curve.inverse(links), *RULES[test.family].scored_means)
        deviances = test.family.unit_deviance(test.y, means)
    return np.where(np.isnan(deviances), np.inf, deviances)
