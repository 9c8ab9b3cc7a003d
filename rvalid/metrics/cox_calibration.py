"""The smooth calibration curve of censored times (Austin et al. 2020, Statistics in Medicine 39, 2714–2742).

It is a Cox model on a restricted cubic spline, with three knots, of the predicted risk's complementary log-log. With
competing events the model is Fine and Gray's (Austin et al. 2022, Diagnostic and Prognostic Research 6, 2). Unlike a
curve through weighted outcomes, it holds when patients at higher risk are followed for less time.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rvalid.arrays import Floats
from rvalid.censoring.baseline import complementary_log_log
from rvalid.censoring.events import Events
from rvalid.censoring.partial_likelihood import CoxMaximum, PartialLikelihood, maximise, safe_inverse
from rvalid.errors import RvalidError
from rvalid.formula.functions.restricted import default_knots, restricted_basis
from rvalid.metrics.cases import Cases
from rvalid.metrics.smoothing import CalibrationCurve, scaled_errors

_NEARLY_CERTAIN = 1e-4
"""A risk of exactly 0 or 1 has no complementary log-log, so it is moved this far inside, or to the nearest other."""
_ROUNDING = 1e-7
"""A combination of the spline's columns with this little of their size is taken for a constant."""


@dataclass(frozen=True, eq=False)
class _RiskSpline:
    """Columns that are centred and orthonormal at the risks that they were made for."""

    lowest: float
    highest: float
    knots: Floats
    centre: Floats
    rotation: Floats

    @classmethod
    def of(cls, risk: Floats, copies: Floats | None) -> Self:
        inside = risk[(risk > 0) & (risk < 1)]
        lowest, highest = float(inside.min(initial=_NEARLY_CERTAIN)), float(inside.max(initial=1 - _NEARLY_CERTAIN))
        link = complementary_log_log(np.clip(risk, lowest, highest))
        knots = _knots(link if copies is None else np.repeat(link, copies.astype(int)))
        plain = _plain_columns(link, knots)
        centre = plain.mean(axis=1, keepdims=True)
        directions, spreads, _ = np.linalg.svd(plain - centre, full_matrices=False)
        is_kept = spreads > _ROUNDING * np.linalg.norm(plain)
        return cls(lowest, highest, knots, centre, (directions[:, is_kept] / spreads[is_kept]).T)

    def columns(self, risk: Floats) -> Floats:
        link = complementary_log_log(np.clip(risk, self.lowest, self.highest))
        return self.rotation @ (_plain_columns(link, self.knots) - self.centre)


def _knots(link: Floats) -> Floats:
    """Those of rms. A score with too few values for them has its knots at the lowest, the middle and the highest."""
    try:
        return default_knots(link, 3)
    except RvalidError:
        return np.unique(np.quantile(np.unique(link), [0, 0.5, 1], method="lower"))


def _plain_columns(link: Floats, knots: Floats) -> Floats:
    return link[None, :] if len(knots) < 3 else restricted_basis(link, knots).T


@dataclass(frozen=True, eq=False)
class CoxCurve(CalibrationCurve):
    """Its sources of error are the log of the baseline hazard and the spline's coefficients."""

    spline: _RiskSpline
    maximum: CoxMaximum

    @classmethod
    def through(cls, cases: Cases, events: Events) -> Self:
        x, place = np.unique(cases.predicted, return_inverse=True)
        spline = _RiskSpline.of(cases.predicted, cases.copies)
        with np.errstate(all="ignore"):
            maximum = maximise(PartialLikelihood(events, np.zeros(len(place))), spline.columns(x)[:, place])
        return cls(x, np.bincount(place, cases.weight).astype(float), place, spline, maximum)

    def _hazard(self, x: Floats) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):
            log_baseline = np.log(self.maximum.likelihood.hazard.sum())
            return np.asarray(np.exp(log_baseline + self.maximum.estimates @ self.spline.columns(x)))

    def at(self, x: Floats) -> Floats:
        return np.asarray(-np.expm1(-self._hazard(x)))

    def _log_hazard_gradient(self, x: Floats) -> Floats:
        return np.column_stack([np.ones(len(x)), self.spline.columns(x).T])

    @cached_property
    def bin_kernels(self) -> Floats:
        hazard = self._hazard(self.bin_x)[:, None]
        return np.asarray(hazard * np.exp(-hazard) * self._log_hazard_gradient(self.bin_x))

    @cached_property
    def _influence(self) -> Floats:
        """The derivative of each source (rows) by each case's weight."""
        likelihood, columns = self.maximum.likelihood, self.spline.columns(self.x)[:, self.place]
        with np.errstate(all="ignore"):
            of_coefficients = safe_inverse(likelihood.information(columns)) @ likelihood.score_residuals(columns)
            through_coefficients = (likelihood.means(columns) @ likelihood.hazard) @ of_coefficients
            of_baseline = (likelihood.hazard_residuals() - through_coefficients) / likelihood.hazard.sum()
        return np.vstack([of_baseline, of_coefficients])

    def influence(self, by_source: Floats, actual: Floats) -> Floats:
        return by_source @ self._influence

    def error_covariance(self, cases: Cases) -> Floats:
        errors, together = scaled_errors(cases, self._influence)
        totals = errors if together is None else np.array([np.bincount(together, row) for row in errors])
        return totals @ totals.T

    def band(self, cases: Cases, critical: float) -> tuple[Floats, Floats]:
        """Symmetric in the log of the hazard."""
        gradient = self._log_hazard_gradient(self.x)
        half = critical * np.sqrt(np.maximum(np.sum(gradient @ self.error_covariance(cases) * gradient, axis=1), 0))
        with np.errstate(over="ignore", invalid="ignore"):
            low, high = -np.expm1(-self._hazard(self.x) * np.exp([-half, half]))
        return low, high
