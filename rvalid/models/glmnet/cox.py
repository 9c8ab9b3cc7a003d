"""The Cox family: the partial likelihood with Efron's ties, and R's rules for it (Simon et al. 2011, JSS 39)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.censoring.events import Events
from rvalid.censoring.partial_likelihood import PartialLikelihood
from rvalid.censoring.risk_sets import RiskSets
from rvalid.models.cox.strata import Strata
from rvalid.models.glmnet.problem import CannotFitError, InnerFold, Loss, Point, Problem
from rvalid.models.glmnet.row_loss import RowLoss

_LEAST_GAIN = 1e-3
"""R ends a path when four steps add less than this share to the deviance explained."""
_SEPARATED_RANGE = float(np.log(1e8))
"""Log hazard ratios that are this far apart were on their way to infinity."""
_ROUNDING = 1e-12
"""Martingale residuals that are this small are rounding errors."""


@dataclass(frozen=True, eq=False, kw_only=True)
class CoxProblem(Problem):
    """`status` is 1 for an event, and `stratum` is each row's position among the `strata`."""

    time: Floats
    status: Floats
    stratum: Ints
    strata: Strata

    @cached_property
    def sets(self) -> RiskSets:
        return RiskSets.of(self.time, self.stratum, len(self.strata.seen))

    def loss(self, training: Sequence[Ints]) -> Loss:
        return CoxLoss(self, training)

    def has_stalled(self, explained: Sequence[Floats]) -> Mask:
        return explained[-1] - explained[-5] < _LEAST_GAIN * explained[-1]

    def held_out_deviance(self, fold: InnerFold, links: Callable[[Ints], Floats], folds: int) -> tuple[Floats, Floats]:
        """What the fold's rows add to the deviance of its training rows (Verweij and van Houwelingen 1993).

        A fold alone may have too few rows for a partial likelihood.
        """
        eta = centred(links(self.all_rows))
        together = np.concatenate([fold.train, fold.test])
        added = self._breslow_deviance(eta, together) - self._breslow_deviance(eta, fold.train)
        weight = self.weights[fold.test].sum(keepdims=True)
        return added[:, None] / weight, weight

    def _breslow_deviance(self, eta: Floats, rows: Ints) -> Floats:
        """At each penalty. R scores with Breslow's ties even where it fits with Efron's."""
        weights = np.zeros(len(self.weights))
        weights[rows] = self.weights[rows]
        events = Events(self.sets, self.status, weights)
        # Breslow's risk set for all of some tied events is Efron's for the first of them.
        is_first = events.share == 0
        at_risk = events.at_risk(weights * np.exp(eta))[:, is_first]
        tied_weight = (events.mean_weight * events.tied[events.set])[is_first]
        return np.asarray(2 * (np.log(at_risk / tied_weight) @ tied_weight - eta @ (weights * self.status)))

    def is_separated(self, eta: Floats) -> bool:
        return bool(np.ptp(eta - self.offset) > _SEPARATED_RANGE)


class CoxLoss(RowLoss):
    is_quadratic = False

    def __init__(self, problem: CoxProblem, training: Sequence[Ints]) -> None:
        super().__init__(problem, training, centred=True)
        self._events = [Events(problem.sets, problem.status, shares) for shares in self.shares]
        for fit, events in enumerate(self._events):
            if not events.happened.any():
                raise CannotFitError("The training rows have no events.", fit)
        self._saturated = np.array([_saturated_log_lik(events) for events in self._events])
        self.null = self.at(np.zeros_like(self.scales), np.zeros(len(training)))
        self._refreshed = self._likelihoods(self.null.eta)
        residuals = np.array([likelihood.martingale_residuals for likelihood in self._refreshed])
        self.residual_spread = np.sqrt((self.shares * residuals**2).sum(axis=1))
        if self.residual_spread.min() < _ROUNDING:
            message = "No row outlasts another's event, so the partial likelihood has nothing to compare."
            raise CannotFitError(message, int(self.residual_spread.argmin()))

    def _likelihoods(self, eta: Floats) -> list[PartialLikelihood]:
        return [PartialLikelihood(events, linear) for events, linear in zip(self._events, eta, strict=True)]

    def at(self, beta: Floats, intercept: Floats) -> Point:
        eta = centred(self.linear(beta, intercept)) * self._is_used
        residuals = np.array([likelihood.martingale_residuals for likelihood in self._likelihoods(eta)])
        residuals *= self.shares
        return Point(beta, intercept, eta, residuals, self.products(residuals), np.zeros(len(beta)))

    def deviance(self, point: Point) -> Floats:
        log_lik = np.array([likelihood.log_lik.sum() for likelihood in self._likelihoods(point.eta)])
        return np.asarray(2 * (self._saturated - log_lik))

    def refresh(self, fits: Ints, point: Point) -> None:
        for fit in fits.tolist():
            self._refreshed[fit] = PartialLikelihood(self._events[fit], point.eta[fit])

    def weigh(self, fit: int, block: Floats) -> Floats:
        """A row's value, less the mean of each risk set that it is in, times the events expected of it there."""
        likelihood = self._refreshed[fit]
        means = likelihood.events.while_at_risk(likelihood.hazard * likelihood.means(block))
        return np.asarray(self.shares[fit] * (block * likelihood.expected - likelihood.relative_risk * means))


def centred(eta: Floats) -> Floats:
    """A shift changes no partial likelihood, and the one to the middle of the range leaves exp the most room."""
    return np.asarray(eta - (eta.max(axis=-1, keepdims=True) + eta.min(axis=-1, keepdims=True)) / 2)


def _saturated_log_lik(events: Events) -> float:
    """Its value when each set of tied events has all the risk, in equal parts."""
    at_risk = events.mean_weight * events.tied[events.set] * (1 - events.share)
    return float(-events.mean_weight @ np.log(at_risk))
