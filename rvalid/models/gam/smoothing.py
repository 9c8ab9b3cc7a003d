"""Newton's method for the smoothing parameters.

A criterion can have several minima, so every fit starts from its own rows alone: a start taken from the fit to all
the rows could carry the test rows into a fold's choice.
"""

from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Mask
from rvalid.models.gam.criteria import Criterion, Sensitivity, Taylor
from rvalid.models.gam.penalised import PenalisedProblem

_MOST_STEPS = 200
_MOST_HALVINGS = 12
_LONGEST_STEP = 2.0  # A longer one can leap over the nearest minimum.
_STRIDE = 5.0
_LEVEL = 1e-6  # A slope in log-likelihood for each unit of ρ. The fitted values are then right to about as much.
_ROUGHLY_LEVEL = 1e-2  # Enough where rounding stops the search: no test could tell such fits apart.
_NEARLY_STRAIGHT = 0.02  # Effective degrees of freedom.
_LOWEST = -25.0  # Below the start by this much, a penalty is lost in rounding.


class Smoothing(NamedTuple):
    found: Sensitivity
    score: Taylor
    converged: bool


def choose_smoothing(problem: PenalisedProblem, criterion: Criterion) -> Smoothing:
    rho = _starting_rho(problem)
    lowest = rho + _LOWEST

    def tried(rho: Floats, beta: Floats) -> tuple[Sensitivity, Taylor]:
        found = Sensitivity(problem, rho, problem.fit(np.exp(rho) @ problem.penalties, beta))
        return found, criterion(found) if len(rho) else Taylor(0.0, np.empty(0), np.empty((0, 0)))

    found, score = tried(rho, problem.start(np.exp(rho) @ problem.penalties))
    for _ in range(_MOST_STEPS):
        slopes = np.where((found.rho <= lowest) & (score.gradient > 0), 0, np.abs(score.gradient))
        if not (slopes > _LEVEL).any():
            break
        step = _step(found, score, slopes > _LEVEL / 10)
        for share in 0.5 ** np.arange(_MOST_HALVINGS):
            rho = np.maximum(found.rho + share * step, lowest)
            trial, trial_score = tried(rho, _extrapolated(found, rho))
            if trial_score.value < score.value:
                break
        else:
            break
        found, score = trial, trial_score
    return Smoothing(found, score, bool(np.all(slopes < _ROUGHLY_LEVEL)))


def _starting_rho(problem: PenalisedProblem) -> Floats:
    """The mean information in each smooth's columns, against which its penalty was scaled."""
    information = np.einsum(
        "an,an,n->a", problem.columns, problem.columns, problem.expected_weights(problem.starting_eta())
    )
    own = (problem.penalties > 0) @ information
    return np.asarray(np.log(np.where(own > 0, own, 1) / np.count_nonzero(problem.penalties, axis=1)))


def _step(found: Sensitivity, score: Taylor, free: Mask) -> Floats:
    """Newton's step in the `free` parameters, made to go downhill where the criterion is not convex."""
    values, vectors = np.linalg.eigh(score.hessian[np.ix_(free, free)])
    values = np.maximum(np.abs(values), _LEVEL / 100)
    step = np.zeros(len(free))
    step[free] = -vectors @ (score.gradient[free] @ vectors / values)
    step *= min(1, _LONGEST_STEP / np.abs(step).max())
    # Near a straight line the criterion falls as exp(−ρ), down which Newton's steps would creep by 1 at a time.
    creeping = (found.wiggliness() < _NEARLY_STRAIGHT) & (step > 0.9) & (score.gradient < 0)
    return np.where(creeping, _STRIDE, step)


def _extrapolated(found: Sensitivity, rho: Floats) -> Floats:
    """Starting coefficients for the next fit. They follow their slopes for a short way only."""
    change = rho - found.rho
    if found.problem.family.is_bounded:
        return found.fit.beta
    return np.asarray(
        found.fit.beta + np.where(change > 0, -np.expm1(-change), np.maximum(change, -1)) @ found.beta_slopes
    )
