"""Fits along a falling sequence of penalties, by the rules of R's glmnet (Friedman et al. 2010, JSS 33)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.models.glmnet.newton import NewtonSolver
from rvalid.models.glmnet.problem import CannotFitError, Loss, Problem

# How near to zero the gradient is brought, relative to the spread of the response. The fits along a path are only
# scored or drawn, so they need fewer digits than one whose coefficients are shown.
_PRECISION = 1e-11
_PATH_PRECISION = 1e-8

# R's sequence: its length, how far down it goes, and when it may end early.
_LENGTH = 100
_LAST_SHARE = 1e-4
_LAST_SHARE_IF_WIDE = 0.01
_SHORTEST = 5
_MOST_EXPLAINED = 0.999
_LEAST_ALPHA = 1e-3

_LAST_HALVING = 1e-6
"""Below this share of the largest penalty, a fit is so near the unpenalised one that one move will do."""


class NetFit(NamedTuple):
    """The coefficients at one penalty, in the columns' own units."""

    penalty: float
    intercept: float
    slopes: Floats

    def linear(self, problem: Problem) -> Floats:
        return np.asarray(self.intercept + self.slopes @ problem.columns + problem.offset)


@dataclass(frozen=True, eq=False)
class FittedPath:
    """An intercept and a row of slopes for each penalty, in the columns' own units."""

    penalties: Floats
    intercepts: Floats
    slopes: Floats

    def links(self, columns: Floats, penalties: Floats) -> Floats:
        """Linear predictors, a row for each of other penalties: linear between the path's own, constant beyond."""
        own = self.slopes @ columns + self.intercepts[:, None]
        places = np.interp(-penalties, -self.penalties, np.arange(len(self.penalties)))
        before = np.floor(places).astype(int)
        after = np.ceil(places).astype(int)
        return np.asarray(own[before] + (places - before)[:, None] * (own[after] - own[before]))


@np.errstate(all="ignore")
def whole_paths(problem: Problem, loss: Loss, alpha: float) -> list[FittedPath]:
    """For each fit of a batch, glmnet's own sequence, from the null model until the fit stops gaining.

    As in R, a path also ends before a penalty at which it does not converge.
    """
    largest = _largest_penalty(loss, alpha)
    if not largest.all():
        message = "No predictor varies with the response, so glmnet has no penalty to choose. Give s a number."
        raise CannotFitError(message, int(largest.argmin()))
    last_share = np.where(loss.sizes < len(problem.columns), _LAST_SHARE_IF_WIDE, _LAST_SHARE)
    penalties = largest * last_share ** np.linspace(0, 1, _LENGTH)[:, None]
    solver = NewtonSolver(loss, alpha, _PATH_PRECISION)
    null_deviance = loss.deviance(loss.null)
    intercepts, betas = [loss.null.intercept], [loss.null.beta]
    explained: list[Floats] = [np.zeros(len(largest))]
    lengths = np.ones(len(largest), int)
    moving = np.ones(len(largest), bool)
    while moving.any() and len(betas) < _LENGTH:
        moving = solver.move_to(penalties[len(betas)], moving)
        lengths += moving
        intercepts.append(solver.point.intercept)
        betas.append(solver.point.beta)
        explained.append(1 - loss.deviance(solver.point) / null_deviance)
        if len(betas) >= _SHORTEST:
            moving &= ~((explained[-1] > _MOST_EXPLAINED) | problem.has_stalled(explained))
    all_intercepts, slopes = loss.in_own_units(np.array(intercepts), betas)
    return [
        FittedPath(penalties[:length, fit], all_intercepts[:length, fit], slopes[:length, fit])
        for fit, length in enumerate(lengths)
    ]


@np.errstate(all="ignore")
def fits_at(problem: Problem, alpha: float, penalties: Sequence[float]) -> dict[float, NetFit]:
    """The exact fit to all the rows at each penalty. A long way between two is quicker when covered in halvings."""
    if not penalties:
        return {}
    if 0 in penalties and len(problem.columns) + problem.intercept > len(problem.weights):
        raise RvalidError(
            f"With s=0, {len(problem.weights):,} rows cannot determine the coefficients of {len(problem.columns):,} "
            "columns. Use a positive s."
        )
    loss = problem.loss([problem.all_rows])
    solver = NewtonSolver(loss, alpha, _PRECISION)
    moving = np.array([True])
    reached = largest = _largest_penalty(loss, alpha)[0]
    fits = {}
    for penalty in sorted(set(penalties), reverse=True):
        while alpha > 0 and reached / 2 > max(penalty, _LAST_HALVING * largest):
            reached /= 2
            solver.move_to(np.array([reached]), moving)
        if not solver.move_to(np.array([float(penalty)]), moving)[0]:
            raise RvalidError(
                f"glmnet did not converge at s={penalty:g}, as happens with a small penalty when the predictors are "
                "nearly collinear, or separate the response. Use a larger s."
            )
        intercept, slopes = loss.in_own_units(solver.point.intercept[None], [solver.point.beta])
        fits[penalty] = NetFit(float(penalty), float(intercept[0, 0]), slopes[0, 0])
    return fits


def _largest_penalty(loss: Loss, alpha: float) -> Floats:
    """The least penalty at which every slope is zero. Ridge has none, so it borrows that of a small alpha."""
    return np.asarray(loss.steepest_descent(loss.null) / max(alpha, _LEAST_ALPHA))
