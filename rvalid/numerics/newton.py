"""Newton's method with step halving, which tells a maximum from separation and stays finite under both."""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

import numpy as np

from rvalid.arrays import Floats

_MAX_STEPS = 200
_MAX_HALVINGS = 40
_LAST_MOVE = 1e-7  # Newton's method squares its error, so after this move only rounding is left.
_FLAT = 1e-8  # R's relative change in deviance, below which a step has gained nothing.
_ROUNDING = 1e-13  # The relative error of a deviance.
_RIDGE = 1e-14  # Keeps the information invertible under separation, as a share of its trace.
DIVERGING = 0.01
"""A linear predictor that still moves this far in a step, with the deviance flat, is on its way to infinity."""

Status = Literal["converged", "separated", "unconverged"]


class Maximum(NamedTuple):
    beta: Floats
    status: Status


class ConcaveLikelihood(Protocol):
    """A concave log-likelihood, on well-conditioned columns."""

    def start(self) -> Floats:
        """Parameters at which the deviance is finite."""

    def deviance(self, parameters: Floats) -> float:
        """Minus twice the log-likelihood, which is infinite where the parameters are not allowed."""

    def derivatives(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The score and the observed information."""

    def largest_move(self, step: Floats) -> float:
        """The most that a step changes any row's linear predictor."""


def maximise(likelihood: ConcaveLikelihood, start: Floats | None = None) -> Maximum:
    """Step until the linear predictor stops moving, or until it moves on without making the fit any better."""
    beta = likelihood.start() if start is None else start
    deviance = likelihood.deviance(beta)
    flat_steps = 0
    for _ in range(_MAX_STEPS):
        score, information = likelihood.derivatives(beta)
        ridge = _RIDGE * max(np.trace(information), _FLAT) * np.eye(len(score))
        step = np.linalg.solve(information + ridge, score)
        move = likelihood.largest_move(step)
        if move < _LAST_MOVE:
            return Maximum(beta + step, "converged")
        share, lower = halve_step(likelihood.deviance, beta, step, deviance, _ROUNDING * deviance)
        flat_steps = flat_steps + 1 if deviance - lower < _FLAT * (min(deviance, 100) + 0.1) else 0
        beta, deviance = beta + share * step, lower
        if flat_steps == 3:
            return Maximum(beta, "separated" if move > DIVERGING else "converged")
    return Maximum(beta, "unconverged")


def halve_step(
    objective: Callable[[Floats], float], point: Floats, step: Floats, value: float, slack: float
) -> tuple[float, float]:
    """The share of a step that raises the objective from `value` by at most `slack`, or 0, and the objective there."""
    for halvings in range(_MAX_HALVINGS):
        share = 0.5**halvings
        if (trial := objective(point + share * step)) <= value + slack:
            return share, trial
    return 0, value
