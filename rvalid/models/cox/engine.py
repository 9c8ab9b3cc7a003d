"""Fitting a Cox model. A matrix of predictors has a row for each of its columns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.censoring.events import Events
from rvalid.censoring.partial_likelihood import CoxMaximum, PartialLikelihood, maximise, safe_inverse
from rvalid.censoring.risk_sets import RiskSets, group_sums
from rvalid.numerics.linalg import combine, orthonormalise

_ALIAS_TOLERANCE = float(np.finfo(float).eps ** 0.375)
"""The square root of that of R's coxph, which is for variances."""


@dataclass(frozen=True, eq=False)
class CoxData:
    """The arrays that a Cox model is fitted to. Weights are positive, and every stratum of the `sets` has a row."""

    columns: Floats
    sets: RiskSets
    status: Floats
    weight: Floats
    offset: Floats

    @property
    def stratum(self) -> Ints:
        return self.sets.stratum_of_case

    def stratum_means(self, values: Floats, weight: Floats | None = None) -> Floats:
        """By default with the rows' own weights."""
        weight = self.weight if weight is None else weight
        if self.sets.strata == 1:
            return np.asarray(values @ weight / weight.sum())[..., None]
        return group_sums(values * weight, self.stratum, self.sets.strata) / np.bincount(self.stratum, weight)


def _of_rows(by_stratum: Floats, stratum: Ints) -> Floats:
    """A value for each row, or one that broadcasts to them all."""
    return by_stratum if by_stratum.shape[-1] == 1 else by_stratum[..., stratum]


class CoxSolution:
    """The maximum of the partial likelihood.

    It is sought on a `basis` of orthonormal columns, so that raw powers and dates lose no precision. The likelihood
    compares rows of one stratum that are at risk of an event, so only their differences decide what is aliased.
    """

    def __init__(self, data: CoxData, start: Floats | None = None) -> None:
        """`start` is a guess at each column's coefficient."""
        self.data = data
        self.events = Events(data.sets, data.status, data.weight)
        compared = self.events.are_ever_at_risk
        centred, self._centres = _centred(data, np.vstack([data.columns, data.offset]), compared)
        decomposition = orthonormalise(centred[:-1] * compared, None, _ALIAS_TOLERANCE)
        self.kept = decomposition.kept
        self._from_basis = decomposition.back[self.kept]
        self.basis = self._from_basis.T @ centred[self.kept]
        self._offset = centred[-1].copy()
        guess = None if start is None else decomposition.upper @ start[self.kept]
        with np.errstate(all="ignore"):
            self.likelihood, self._estimates, self.converged, self.is_monotone = self._maximum(guess)
        self.beta = self._from_basis @ self._estimates
        """The coefficients of the columns that were `kept`, which are those that are not aliased."""

    def _maximum(self, guess: Floats | None) -> CoxMaximum:
        """A finite coefficient is the same from any start. A runaway one must start at 0 to stop where R's does."""
        if guess is not None:
            found = maximise(PartialLikelihood(self.events, self._offset + guess @ self.basis), self.basis)
            if found.converged and not found.is_monotone:
                return found._replace(estimates=guess + found.estimates)
        return maximise(self.null, self.basis)

    @cached_property
    def null(self) -> PartialLikelihood:
        with np.errstate(all="ignore"):
            return PartialLikelihood(self.events, self._offset)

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
    def information(self) -> Floats:
        """About the coefficients of the `basis`."""
        with np.errstate(all="ignore"):
            return self.likelihood.information(self.basis)

    @cached_property
    def _basis_covariance(self) -> Floats:
        with np.errstate(all="ignore"):
            inverse = safe_inverse(self.information)
        if not self.is_robust:
            return inverse
        changes = inverse @ (self.likelihood.score_residuals(self.basis) * self.data.weight)
        return changes @ changes.T

    @property
    def covariance(self) -> Floats:
        return self._from_basis @ self._basis_covariance @ self._from_basis.T

    def tests(self) -> dict[str, float]:
        """The three chi-squared statistics for all the coefficients being 0."""
        score = self.null.score(self.basis)
        return {
            "likelihood ratio": 2 * (self.log_lik - self.null_log_lik),
            "Wald": float(self._estimates @ safe_inverse(self._basis_covariance) @ self._estimates),
            "score": float(score @ safe_inverse(self.null.information(self.basis)) @ score),
        }

    def linear(self, columns: Floats, offset: Floats, stratum: Ints) -> Floats:
        """Log hazard ratios against the centre of each row's stratum, on which the baseline hazard is measured."""
        linear = combine(self.centred(columns, stratum)[self.kept], self.beta[:, None])
        return np.asarray(linear + offset - _of_rows(self._centres[-1], stratum))

    def linear_after(self, changes: Floats) -> Floats:
        """The training rows' log hazard ratios after each of some changes to the coefficients of the `basis`."""
        betas = self.beta + changes @ self._from_basis.T
        columns = self.centred(self.data.columns, self.data.stratum)[self.kept]
        return np.asarray(combine(columns, betas.T[:, :, None]) + self._offset)

    def centred(self, columns: Floats, stratum: Ints) -> Floats:
        return columns - _of_rows(self._centres[:-1], stratum)


def _centred(data: CoxData, values: Floats, compared: Mask) -> tuple[Floats, Floats]:
    """The values, which are overwritten, less their mean over the compared rows of their stratum; and those means.

    Measuring first from the row that stayed longest makes a constant exactly 0.
    """
    sets = data.sets
    row_of_set = np.empty(len(sets), np.intp)
    row_of_set[sets.of_case] = np.arange(len(compared))
    longest = row_of_set[sets.edges[1:] - 1]
    origins = values[:, longest]
    values -= _of_rows(origins, data.stratum)
    weight = 1.0 * compared
    weight[longest] = 1  # A stratum with no events still needs a centre.
    means = data.stratum_means(values, weight)
    values -= _of_rows(means, data.stratum)
    return values, origins + means
