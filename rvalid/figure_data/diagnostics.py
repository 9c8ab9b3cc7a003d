"""The points of R's diagnostic plots for an lm or a glm."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.fits.given_fits import able, as_fit
from rvalid.frames import row_labels
from rvalid.models.base.abilities import HasDiagnostics, HasResiduals
from rvalid.models.base.term_tests import HasDeviance

_MOST_SMOOTHED = 20_000


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """For each row that has weight. A glm's `fitted` is on the link scale, and its residuals are Pearson's.

    `ranked` is what the Q–Q plot sorts: `standard` for an lm, and the size of a glm's standardised deviance residual.
    """

    is_lm: bool
    labels: pd.Index
    fitted: Floats
    residual: Floats
    standard: Floats
    ranked: Floats
    leverage: Floats
    cooks: Floats
    coefficients: int

    def quantiles(self) -> Floats:
        """Where each of `ranked` is expected: a normal quantile at R's `ppoints`, or a half-normal one for a glm."""
        from scipy.special import ndtri

        n = np.count_nonzero(np.isfinite(self.ranked))
        edge = 3 / 8 if n <= 10 else 1 / 2
        places = np.argsort(np.argsort(self.ranked, kind="stable"))
        shares = np.where(places < n, (places + 1 - edge) / (n + 1 - 2 * edge), np.nan)
        return np.asarray(ndtri(shares if self.is_lm else (shares + 1) / 2))

    def reference_line(self) -> tuple[float, float]:
        """The intercept and slope of R's `qqline`, which passes through the quartiles."""
        from scipy.special import ndtri

        shares = np.array([0.25, 0.75])
        x = ndtri(shares if self.is_lm else (shares + 1) / 2)
        y = np.nanquantile(self.ranked, shares)
        slope = (y[1] - y[0]) / (x[1] - x[0])
        return y[0] - slope * x[0], slope

    def contour(self, leverage: Floats, distance: float) -> Floats:
        """The standardised residual at which Cook's distance reaches a value."""
        return np.sqrt(distance * self.coefficients * (1 - leverage) / leverage)

    def smooth(self, x: Floats, y: Floats) -> Floats:
        """R's `lowess`, as rows of x and y. It resists outliers only for an lm, since a glm's may be all its events."""
        from statsmodels.nonparametric.smoothers_lowess import lowess

        rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
        rows = rows[np.argsort(x[rows], kind="stable")][:: 1 + len(rows) // _MOST_SMOOTHED]
        if len(rows) < 3 or np.ptp(x[rows]) == 0:
            return np.empty((0, 2))
        with np.errstate(all="ignore"):
            return np.asarray(lowess(y[rows], x[rows], 2 / 3, 3 if self.is_lm else 0, 0.01 * np.ptp(x[rows])))


def diagnose(fit: Any) -> Diagnosis:
    linear = as_fit(fit, "plot_diagnostics").trained.can(HasDeviance)
    if linear is None:
        cause = fit.trained.why_not(HasDeviance) or f"For {fit.model!r} see plot_residuals."
        raise RvalidError(f"plot_diagnostics is for the fit of lm, glm or glm_nb. {cause}")
    columns = able(fit, HasDiagnostics, "plot_diagnostics").diagnostics()
    residuals = able(fit, HasResiduals, "plot_diagnostics").residuals
    pearson = residuals("pearson")
    weights = linear.model.fitting_weights(linear.sample)
    used = np.ones(len(pearson), bool) if weights is None else weights > 0
    with np.errstate(all="ignore"):
        standard = np.where(
            columns["hat"] < 1, pearson / np.sqrt(linear.test_dispersion() * (1 - columns["hat"])), np.nan
        )
    if not np.isfinite(standard[used]).any():
        raise RvalidError("The model fits every row perfectly, so its residuals show nothing.")
    return Diagnosis(
        is_lm=linear.is_lm,
        labels=row_labels(fit.frame)[fit.rows][used],
        fitted=columns["fitted"][used],
        residual=(residuals("response") if linear.is_lm else pearson)[used],
        standard=standard[used],
        ranked=(standard if linear.is_lm else np.abs(columns["std_resid"]))[used],
        leverage=columns["hat"][used],
        cooks=columns["cooks_d"][used],
        coefficients=round(columns["hat"].sum()),
    )
