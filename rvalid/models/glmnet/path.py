"""Fits along a falling sequence of penalties, by the rules of R's glmnet (Friedman et al. 2010, JSS 33)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import binomial, gaussian, poisson
from rvalid.models.glmnet.problem import Problem, moments_of
from rvalid.models.glmnet.quadratic import Penalty
from rvalid.models.glmnet.solvers import LeastSquares, Newton, Solver

PRECISION = 1e-11
"""How near to zero the gradient is brought, relative to the spread of the response."""

_LENGTH = 100
_SHORTEST = 5
_LEAST_ALPHA = 1e-3
_MOST_COLUMNS_FOR_MOMENTS = 500


class Rules(NamedTuple):
    """What glmnet does differently for each family.

    `has_stalled` says from the shares of deviance explained so far whether the path has stopped gaining.
    Held-out means are kept within `scored_means`.
    """

    has_stalled: Callable[[Sequence[float]], bool]
    scored_means: tuple[float, float] = (-np.inf, np.inf)


RULES = {
    gaussian: Rules(lambda explained: explained[-1] - explained[-2] < 1e-5 * explained[-1]),
    binomial: Rules(lambda explained: explained[-1] - explained[-2] < 1e-5, (1e-5, 1 - 1e-5)),
    poisson: Rules(lambda explained: explained[-1] - explained[-5] < 1e-4 * explained[-1]),
}


@dataclass(frozen=True, eq=False)
class Path:
    """An intercept and a row of slopes for each penalty, in the columns' own units."""

    penalties: Floats
    intercepts: Floats
    slopes: Floats
    explained: Floats
    converged: bool

    def links(self, columns: Floats, penalties: Floats) -> Floats:
        """Linear predictors, a row for each of other penalties: linear between the path's own, constant beyond."""
        used = self.slopes.any(axis=0)
        own = self.slopes[:, used] @ columns[used] + self.intercepts[:, None]
        places = np.interp(-penalties, -self.penalties, np.arange(len(self.penalties)))
        before = np.floor(places).astype(int)
        after = np.ceil(places).astype(int)
        return np.asarray(own[before] + (places - before)[:, None] * (own[after] - own[before]))


def suits_moments(problem: Problem) -> bool:
    """Whether the problem is least squares, and narrow enough that all its cross-products are worth having."""
    narrow = len(problem.columns) <= min(len(problem.y), _MOST_COLUMNS_FOR_MOMENTS)
    return problem.family.is_linear and problem.intercept and narrow


def solver_for(problem: Problem, precision: float = PRECISION) -> Solver:
    return LeastSquares(moments_of(problem), precision) if suits_moments(problem) else Newton(problem, precision)


def whole_path(solver: Solver, problem: Problem) -> Path:
    """glmnet's own sequence, from the null model until the fit stops gaining."""
    largest = _largest_penalty(solver, problem.alpha)
    if largest == 0:
        raise RvalidError("No predictor varies with the response, so glmnet has no penalty to choose. Give s a number.")
    ratio = 0.01 if solver.n < len(problem.columns) else 1e-4
    penalties = largest * ratio ** np.linspace(0, 1, _LENGTH)
    stalled = RULES[problem.family].has_stalled
    intercepts = [solver.intercept]
    betas = [solver.beta]
    explained = [0.0]
    converged = True
    for penalty in penalties[1:]:
        converged &= solver.move_to(_split(penalty, problem.alpha, solver))
        intercepts.append(solver.intercept)
        betas.append(solver.beta)
        explained.append(solver.explained())
        if len(explained) >= _SHORTEST and (explained[-1] > 0.999 or stalled(explained)):
            break
    unscaled = solver.scaling.undo(np.array(intercepts), np.array(betas))
    return Path(penalties[: len(betas)], *unscaled, np.array(explained), converged)


def path_through(solver: Solver, problem: Problem, penalties: Sequence[float]) -> Path:
    """Exact fits at given penalties, largest first. A long way between two is covered in halvings, which is quicker."""
    reached = largest = _largest_penalty(solver, problem.alpha)
    intercepts, betas, explained = [], [], []
    converged = True
    for penalty in penalties:
        while problem.alpha > 0 and reached / 2 > max(penalty, 1e-6 * largest):
            reached /= 2
            solver.move_to(_split(reached, problem.alpha, solver))
        converged &= solver.move_to(_split(penalty, problem.alpha, solver))
        intercepts.append(solver.intercept)
        betas.append(solver.beta)
        explained.append(solver.explained())
    unscaled = solver.scaling.undo(np.array(intercepts), np.array(betas))
    return Path(np.array(penalties, float), *unscaled, np.array(explained), converged)


def _largest_penalty(solver: Solver, alpha: float) -> float:
    """The least penalty at which every slope is zero. Ridge has none, so it borrows that of a small alpha."""
    return float(np.abs(solver.descent).max(initial=0)) / max(alpha, _LEAST_ALPHA)


def _split(penalty: float, alpha: float, solver: Solver) -> Penalty:
    """R standardises a gaussian response too, which divides the ridge part by its spread."""
    return Penalty(penalty * alpha, penalty * (1 - alpha) / solver.unit)
