"""Cox's partial likelihood, and its maximum, as in Therneau and Grambsch (2000).

A matrix of predictors has a row for each of its columns.
"""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.censoring.events import Events

# R's limits, which decide where a coefficient that is heading for infinity stops.
_MAX_STEPS = 20
_TOLERANCE = 1e-9
_RUNAWAY = 0.1
"""If a step that gains nothing still moves a log hazard ratio this far, the likelihood has no maximum."""
_NEARLY_SINGULAR = 1e12
"""A condition number past which a plain inverse may be mostly rounding."""


class PartialLikelihood:
    """The likelihood and its derivatives at one linear predictor, which should be centred so that exp is safe."""

    def __init__(self, events: Events, linear: Floats) -> None:
        self.events = events
        self.linear = linear
        self.relative_risk = np.exp(linear)
        self._weighted_risk = events.weight * self.relative_risk
        self._at_risk = events.at_risk(self._weighted_risk)
        self.hazard = events.mean_weight / self._at_risk
        """The step in the baseline hazard at each event."""

    @cached_property
    def log_lik(self) -> Floats:
        """By stratum."""
        events = self.events
        own = (events.weight * self.linear)[events.case]
        return events.by_stratum(own - events.mean_weight * np.log(self._at_risk))

    @cached_property
    def expected(self) -> Floats:
        """The events expected of each case during its follow-up."""
        return self.relative_risk * self.events.while_at_risk(self.hazard)

    @property
    def martingale_residuals(self) -> Floats:
        return np.asarray(self.events.happened - self.expected)

    def means(self, columns: Floats) -> Floats:
        """For each event, the predictors' mean over the cases at risk, weighted by their risk."""
        return self.events.at_risk(columns * self._weighted_risk) / self._at_risk

    def score(self, columns: Floats) -> Floats:
        return columns @ (self.events.weight * self.martingale_residuals)

    def information(self, columns: Floats) -> Floats:
        totals = self.events.at_risk(columns * self._weighted_risk)
        squares = (columns * (self.events.weight * self.expected)) @ columns.T
        return squares - (totals * (self.hazard / self._at_risk)) @ totals.T

    def newton_step(self, columns: Floats) -> Floats:
        return safe_inverse(self.information(columns)) @ self.score(columns)

    def score_residuals(self, columns: Floats) -> Floats:
        """The score's derivative by each case's weight."""
        events = self.events
        means = self.means(columns)
        exposure = columns * self.expected - self.relative_risk * events.while_at_risk(self.hazard * means)
        return np.asarray(events.happened * columns - events.of_own_event(means) - exposure)

    def hazard_residuals(self) -> Floats:
        """The derivative, by each case's weight, of its stratum's total baseline hazard."""
        exposure = self.relative_risk * self.events.while_at_risk(self.hazard / self._at_risk)
        return self.events.of_own_event(1 / self._at_risk) - exposure


class CoxMaximum(NamedTuple):
    """`is_monotone` says that the likelihood rises for ever, as when a level has no events."""

    likelihood: PartialLikelihood
    estimates: Floats
    converged: bool
    is_monotone: bool


def maximise(start: PartialLikelihood, columns: Floats) -> CoxMaximum:
    """Newton's method with R's steps and stopping rule. The linear predictor of `start` serves as an offset."""
    best, estimates = start, np.zeros(len(columns))
    newton = step = best.newton_step(columns)
    is_full_step, converged = True, False
    for _ in range(_MAX_STEPS):
        trial = PartialLikelihood(start.events, best.linear + step @ columns)
        highest = best.log_lik.sum()
        gain = trial.log_lik.sum() - highest
        if is_full_step and abs(gain) <= _TOLERANCE * abs(highest):
            best, estimates, converged = trial, estimates + step, True
            break
        is_full_step = bool(0 <= gain < np.inf and np.isfinite(trial.expected).all())
        if is_full_step:
            best, estimates = trial, estimates + step
            newton = step = best.newton_step(columns)
        else:
            step = step / 2
    return CoxMaximum(best, estimates, converged, not np.ptp(newton @ columns) < _RUNAWAY)


def safe_inverse(information: Floats) -> Floats:
    """Also where a runaway coefficient has left no information in some direction."""
    if not np.isfinite(information).all():
        return np.full_like(information, np.nan)
    with suppress(np.linalg.LinAlgError):
        inverse = np.linalg.inv(information)
        if np.abs(inverse).max(initial=0) * information.trace() < _NEARLY_SINGULAR:
            return inverse
    return np.linalg.pinv(information, hermitian=True)
