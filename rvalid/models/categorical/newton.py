"""Newton's method with step halving, which tells a maximum from separation and stays finite under both."""

from typing import Literal, NamedTuple, Protocol

import numpy as np

from rvalid.arrays import Floats

_MAX_STEPS = 200
_MAX_HALVINGS = 40

Status = Literal["converged", "separated", "unconverged"]


class Likelihood(Protocol):
    """A concave log-likelihood, on well-conditioned columns."""

    def start(self) -> Floats:
        """Parameters at which the deviance is finite."""

    def deviance(self, parameters: Floats) -> float:
        """Minus twice the log-likelihood, which is infinite where the parameters are not allowed."""

    def derivatives(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The score and the observed information."""

    def largest_move(self, step: Floats) -> float:
        """The most that a step changes any row's log odds."""


class Maximum(NamedTuple):
    parameters: Floats
    status: Status


def maximise(likelihood: Likelihood) -> Maximum:
    """Climb until the log odds stop moving, or until they move on without making the fit any better."""
    parameters = likelihood.start()
    deviance = likelihood.deviance(parameters)
    drifting = 0
    for _ in range(_MAX_STEPS):
        step = _newton_step(*likelihood.derivatives(parameters))
        move = likelihood.largest_move(step)
        if move < 1e-7:
            return Maximum(parameters + step, "converged")
        step, lower = _halve(likelihood, parameters, step, deviance)
        is_flat = deviance - lower < 1e-8 * (min(deviance, 100) + 0.1)
        drifting = drifting + 1 if is_flat else 0
        parameters, deviance = parameters + step, lower
        if drifting == 3:
            return Maximum(parameters, "separated" if move > 0.01 else "converged")
    return Maximum(parameters, "unconverged")


def _newton_step(score: Floats, information: Floats) -> Floats:
    """Under separation the information becomes singular, so its diagonal is raised by a rounding error."""
    ridge = 1e-14 * max(np.trace(information), 1e-8) * np.eye(len(score))
    return np.linalg.solve(information + ridge, score)


def _halve(likelihood: Likelihood, parameters: Floats, step: Floats, deviance: float) -> tuple[Floats, float]:
    """The step, halved until it does no harm, and the deviance at its end."""
    for _ in range(_MAX_HALVINGS):
        trial = likelihood.deviance(parameters + step)
        if trial <= deviance * (1 + 1e-13):
            return step, trial
        step = step / 2
    return np.zeros_like(step), deviance
