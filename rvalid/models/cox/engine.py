"""Fitting a Cox model by Newton's method. A matrix of predictors has a row for each of its columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.censoring.partial_likelihood import Events, PartialLikelihood
from rvalid.censoring.risk_sets import RiskSets, group_sums
from rvalid.models.linear.linalg import combine, independent, lengths, triangle

# R's limits, which decide where a coefficient that is heading for infinity stops.
_MAX_STEPS = 20
_TOLERANCE = 1e-9
_ALIAS_TOLERANCE = float(np.finfo(float).eps ** 0.375)
_RUNAWAY = 0.1
"""If one more step would still move a log hazard ratio this far, the likelihood has no maximum."""


@dataclass(frozen=True, eq=False)
class CoxData:
    """The arrays that a Cox model is fitted to. Weights are positive, and `stratum` counts from 0 to `strata`."""

    columns: Floats
    time: Floats
    status: Floats
    weight: Floats
    offset: Floats
    stratum: Ints
    strata: int

    def stratum_means(self, values: Floats) -> Floats:
        """Weighted, and NaN for a stratum with no rows."""
        sizes = group_sums(self.weight, self.stratum, self.strata)
        return group_sums(values * self.weight, self.stratum, self.strata) / np.where(sizes > 0, sizes, np.nan)

    def centred(self, values: Floats) -> Floats:
        """Less the mean of their stratum. Measuring from one of its rows first makes a constant exactly 0."""
        member = np.zeros(self.strata, np.intp)
        member[self.stratum] = np.arange(len(self.stratum))
        shifted = values - values[..., member][..., self.stratum]
        return np.asarray(shifted - self.stratum_means(shifted)[..., self.stratum])

    def take(self, rows: Mask) -> "CoxData":
        return CoxData(
            columns=self.columns[:, rows],
            time=self.time[rows],
            status=self.status[rows],
            weight=self.weight[rows],
            offset=self.offset[rows],
            stratum=self.stratum[rows],
            strata=self.strata,
        )


class CoxSolution:
    """The maximum of the partial likelihood.

    It is sought on a `basis` of orthonormal columns, so that raw powers and dates lose no precision.
    """

    def __init__(self, data: CoxData) -> None:
        self.data = data
        self.kept, self._from_basis = _orthonormalise(data)
        self.basis = self._from_basis.T @ data.centred(data.columns[self.kept])
        self.events = Events(RiskSets.of(data.time, data.stratum, data.strata), data.status, data.weight)
        self._offset = data.centred(data.offset)
        with np.errstate(all="ignore"):
            self.null = PartialLikelihood(self.events, self._offset)
            self.likelihood, self._estimates, self.converged = self._maximise()
            self._inverse = _inverse(self.likelihood.information(self.basis))
        self.beta = self._from_basis @ self._estimates
        """The coefficients of the columns that were `kept`, which are those that are not aliased."""

    def _maximise(self) -> tuple[PartialLikelihood, Floats, bool]:
        best = self.null
        estimates = np.zeros(len(self.basis))
        step = self._newton_step(best)
        is_full_step = True
        for _ in range(_MAX_STEPS):
            trial = PartialLikelihood(self.events, self._offset + (estimates + step) @ self.basis)
            gain = trial.log_lik.sum() - best.log_lik.sum()
            if is_full_step and abs(gain) <= _TOLERANCE * abs(best.log_lik.sum()):
                return trial, estimates + step, True
            is_full_step = bool(0 <= gain < np.inf and np.isfinite(trial.expected).all())
            if is_full_step:
                best = trial
                estimates = estimates + step
                step = self._newton_step(best)
            else:
                step = step / 2
        return best, estimates, False

    def _newton_step(self, likelihood: PartialLikelihood) -> Floats:
        return _inverse(likelihood.information(self.basis)) @ likelihood.score(self.basis)

    @property
    def is_monotone(self) -> bool:
        """Whether the likelihood rises for ever, as when a level has no events."""
        next_step = self._inverse @ self.likelihood.score(self.basis)
        return not np.ptp(next_step @ self.basis) < _RUNAWAY

    @property
    def log_lik(self) -> float:
        return float(self.likelihood.log_lik.sum())

    @property
    def null_log_lik(self) -> float:
        return float(self.null.log_lik.sum())

    @cached_property
    def is_robust(self) -> bool:
        """R takes weights that are not whole numbers for sampling weights, and gives sandwich errors."""
        return bool(np.any(self.data.weight != np.floor(self.data.weight)))

    @cached_property
    def _basis_covariance(self) -> Floats:
        if not self.is_robust:
            return self._inverse
        changes = self._inverse @ (self.likelihood.score_residuals(self.basis) * self.data.weight)
        return changes @ changes.T

    @property
    def covariance(self) -> Floats:
        return self._from_basis @ self._basis_covariance @ self._from_basis.T

    def tests(self) -> dict[str, float]:
        """The three chi-squared statistics for all the coefficients being 0."""
        return {
            "likelihood ratio": 2 * (self.log_lik - self.null_log_lik),
            "Wald": float(self._estimates @ _inverse(self._basis_covariance) @ self._estimates),
            "score": float(self.null.score(self.basis) @ self._newton_step(self.null)),
        }

    def linear(self, columns: Floats, offset: Floats, stratum: Ints) -> Floats:
        """Log hazard ratios against the mean of each row's stratum, on which the baseline hazard is measured."""
        centres, offset_centres = self._centres
        return combine(columns[self.kept] - centres[:, stratum], self.beta[:, None]) + offset - offset_centres[stratum]

    @cached_property
    def _centres(self) -> tuple[Floats, Floats]:
        return self.data.stratum_means(self.data.columns[self.kept]), self.data.stratum_means(self.data.offset)


def _orthonormalise(data: CoxData) -> tuple[Ints, Floats]:
    """The columns that are not aliased, and the matrix that makes them orthonormal.

    The likelihood compares rows of one stratum that are at risk of an event, so only their differences count.
    """
    first_event = np.full(data.strata, np.inf)
    np.minimum.at(first_event, data.stratum[data.status == 1], data.time[data.status == 1])
    compared = data.take(data.time >= first_event[data.stratum])
    upper = triangle(compared.centred(compared.columns), None)
    kept, upper, _ = independent(upper, lengths(upper), _ALIAS_TOLERANCE)
    return kept, np.linalg.inv(upper[: len(kept)])


def _inverse(information: Floats) -> Floats:
    """Safe where a runaway coefficient has left no information in some direction."""
    if not np.isfinite(information).all():
        return np.full_like(information, np.nan)
    return np.linalg.pinv(information, hermitian=True)
