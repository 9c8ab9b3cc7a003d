"""Fitting a Cox model. A matrix of predictors has a row for each of its columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.censoring.events import Events
from rvalid.censoring.partial_likelihood import PartialLikelihood, maximise, newton_step, safe_inverse
from rvalid.censoring.risk_sets import EVENT, RiskSets, group_sums
from rvalid.numerics.linalg import combine, independent, lengths, triangle

_ALIAS_TOLERANCE = float(np.finfo(float).eps ** 0.375)
"""The square root of that of R's coxph, which is for variances."""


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
        if self.strata == 1:
            return np.asarray(values @ self.weight / self.weight.sum())[..., None]
        sizes = group_sums(self.weight, self.stratum, self.strata)
        return group_sums(values * self.weight, self.stratum, self.strata) / np.where(sizes > 0, sizes, np.nan)

    def centred(self, values: Floats) -> Floats:
        """Less the mean of their stratum. Measuring from one of its rows first makes a constant exactly 0."""
        member = np.zeros(self.strata, np.intp)
        member[self.stratum] = np.arange(len(self.stratum))
        shifted = values - _of_rows(values[..., member], self.stratum)
        shifted -= _of_rows(self.stratum_means(shifted), self.stratum)
        return shifted

    def take(self, rows: Ints) -> "CoxData":
        return CoxData(
            columns=self.columns.take(rows, axis=1),
            time=self.time[rows],
            status=self.status[rows],
            weight=self.weight[rows],
            offset=self.offset[rows],
            stratum=self.stratum[rows],
            strata=self.strata,
        )


def _of_rows(by_stratum: Floats, stratum: Ints) -> Floats:
    """A value for each row, or one that broadcasts to them all."""
    return by_stratum if by_stratum.shape[-1] == 1 else by_stratum[..., stratum]


class CoxSolution:
    """The maximum of the partial likelihood.

    It is sought on a `basis` of orthonormal columns, so that raw powers and dates lose no precision.
    """

    def __init__(self, data: CoxData) -> None:
        self.data = data
        self.events = Events(RiskSets.of(data.time, data.stratum, data.strata), data.status, data.weight)
        self.kept, self._from_basis = _orthonormalise(data)
        self.basis = self._from_basis.T @ data.centred(data.columns[self.kept])
        with np.errstate(all="ignore"):
            self.null = PartialLikelihood(self.events, data.centred(data.offset))
            self.likelihood, self._estimates, self.converged, self.is_monotone = maximise(self.null, self.basis)
        self.beta = self._from_basis @ self._estimates
        """The coefficients of the columns that were `kept`, which are those that are not aliased."""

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
        with np.errstate(all="ignore"):
            inverse = safe_inverse(self.likelihood.information(self.basis))
        if not self.is_robust:
            return inverse
        changes = inverse @ (self.likelihood.score_residuals(self.basis) * self.data.weight)
        return changes @ changes.T

    @property
    def covariance(self) -> Floats:
        return self._from_basis @ self._basis_covariance @ self._from_basis.T

    def tests(self) -> dict[str, float]:
        """The three chi-squared statistics for all the coefficients being 0."""
        return {
            "likelihood ratio": 2 * (self.log_lik - self.null_log_lik),
            "Wald": float(self._estimates @ safe_inverse(self._basis_covariance) @ self._estimates),
            "score": float(self.null.score(self.basis) @ newton_step(self.null, self.basis)),
        }

    def linear(self, columns: Floats, offset: Floats, stratum: Ints) -> Floats:
        """Log hazard ratios against the mean of each row's stratum, on which the baseline hazard is measured."""
        centres, offset_centres = self._centres
        centred = columns[self.kept] - _of_rows(centres, stratum)
        return combine(centred, self.beta[:, None]) + offset - _of_rows(offset_centres, stratum)

    @cached_property
    def _centres(self) -> tuple[Floats, Floats]:
        return self.data.stratum_means(self.data.columns[self.kept]), self.data.stratum_means(self.data.offset)


def _orthonormalise(data: CoxData) -> tuple[Ints, Floats]:
    """The columns that are not aliased, and the matrix that makes them orthonormal.

    The likelihood compares rows of one stratum that are at risk of an event, so only their differences count.
    """
    first_event = np.full(data.strata, np.inf)
    happened = np.flatnonzero(data.status == EVENT)
    np.minimum.at(first_event, data.stratum[happened], data.time[happened])
    compared = data.take(np.flatnonzero(data.time >= first_event[data.stratum]))
    upper = triangle(compared.centred(compared.columns), None)
    kept, upper, _ = independent(upper, lengths(upper), _ALIAS_TOLERANCE)
    return kept, np.linalg.inv(upper[: len(kept)])
