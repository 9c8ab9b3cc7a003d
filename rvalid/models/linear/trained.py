"""A trained lm or glm, with all that the verbs may ask of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice
from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError, warn
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import (
    HasCoefficients,
    HasDiagnostics,
    HasInference,
    HasIntervals,
    HasLink,
    HasResiduals,
    LogLikelihood,
)
from rvalid.models.base.printing import coefficient_lines
from rvalid.models.base.term_tests import Deviance, HasDeviance
from rvalid.models.linear import inference, printout, submodels
from rvalid.models.linear.estimates import Estimates
from rvalid.models.linear.profiles import confidence_limits
from rvalid.quantiles import critical, p_value
from rvalid.text import counted, quoted


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedRegression(
    Estimates, HasCoefficients, HasDeviance, HasDiagnostics, HasInference, HasIntervals, HasLink, HasResiduals
):
    def coefficients(self) -> pd.Series:
        return pd.Series(self.spread(self.beta), pd.Index(self.design.names, name="term", dtype=str), name="estimate")

    def link(self, table: Table) -> Floats:
        return self.linear_predictor(*self.matrix(table))

    def doubts(self, table: Table) -> list[str]:
        if not (doubtful := inference.count_inestimable(self, table)):
            return []
        return [
            f"{counted(doubtful, 'row')} of newdata need a coefficient that is aliased, as for a combination of levels "
            "that was never seen, so the prediction there is arbitrary."
        ]

    def std_errors(self, table: Table, on_link: bool) -> Floats:
        columns, offset = self.matrix(table)
        eta = self.linear_predictor(columns, offset)
        errors = np.where(np.isnan(eta), np.nan, np.sqrt(self.dispersion * inference.variance_factor(self, columns)))
        with np.errstate(all="ignore"):
            return errors if on_link else errors * np.abs(self.family.curve.slope(eta))

    def intervals(self, table: Table, kind: str, level: float, on_link: bool) -> dict[str, Floats]:
        columns, offset = self.matrix(table)
        eta = self.linear_predictor(columns, offset)
        factor = inference.variance_factor(self, columns)
        if kind == "prediction":
            factor = factor + self._noise(table)
        half = critical(level, inference.wald_df(self)) * np.sqrt(self.dispersion * factor)
        low, high = eta - half, eta + half
        if on_link:
            return {"fit": eta, "lwr": low, "upr": high}
        if self.family.curve.folds_at_zero:
            low = np.where(eta > 0, np.maximum(low, 0), low)
            high = np.where(eta < 0, np.minimum(high, -0.0), high)
        ends = self.mean(low), self.mean(high)
        return {"fit": self.mean(eta), "lwr": np.minimum(*ends), "upr": np.maximum(*ends)}

    def _noise(self, table: Table) -> Floats | float:
        """The variance of a new response, as a multiple of the dispersion. Only the fit's own rows have weights."""
        if not self.family.is_linear:
            raise RvalidError("A prediction interval needs an lm. For the mean of a glm use interval='confidence'.")
        weights = self.model.prior_weights(table)
        if weights is not None:
            with np.errstate(divide="ignore"):
                return 1 / weights
        if self.model.weights is not None:
            warn("The fit is weighted, and the prediction interval assumes a weight of 1 for each new row.")
        return 1.0

    @property
    def usual_residual(self) -> str:
        return "response" if self.is_lm else "deviance"

    def residuals(self, kind: str) -> Floats:
        if choice("type", kind, (*inference.RESIDUALS, "rstudent")) == "rstudent":
            return inference.studentised(self)
        return inference.residuals_of(self, kind)

    def diagnostics(self) -> dict[str, Floats]:
        return {"fitted": self.eta, "resid": self.residuals(self.usual_residual)} | inference.diagnostics(self)

    def log_likelihood(self) -> LogLikelihood:
        # R counts a glm's rows of zero weight here, though not an lm's.
        n = np.count_nonzero(self.weights) if self.is_lm else len(self.weights)
        return LogLikelihood(inference.log_likelihood(self), len(self.beta) + self.family.has_dispersion, int(n))

    def deviances(self, subsets: Sequence[Ints]) -> list[Deviance]:
        return submodels.deviances(self, subsets)

    def test_dispersion(self) -> float:
        return self.dispersion

    @property
    def ratio_name(self) -> str:
        return self.family.ratio_name

    def covariance(self) -> pd.DataFrame:
        names = [self.design.names[j] for j in self.kept]
        return pd.DataFrame(self.dispersion * self.root @ self.root.T, names, names)

    def tidy(self, level: float | None) -> pd.DataFrame:
        errors = inference.std_errors(self)
        if self.family.is_linear and self.dispersion < 1e-28 * np.mean(self.working * self.eta**2):
            warn("The fit is perfect but for rounding, so its standard errors and p-values mean nothing.")
        with np.errstate(all="ignore"):
            statistic = self.beta / errors
        columns = {
            "estimate": self.beta,
            "std_error": errors,
            "statistic": statistic,
            "p_value": p_value(statistic, inference.wald_df(self)),
        }
        if level is not None:
            low, high = confidence_limits(self, level)
            columns |= {"conf_low": low, "conf_high": high}
            if len(open_ended := self.kept[np.isnan(low + high) & (errors > 0)]):
                warn(f"The profile of {quoted(self.design.names[j] for j in open_ended)} is too flat for a limit.")
        spread = {name: self.spread(values) for name, values in columns.items()}
        return pd.DataFrame({"term": pd.Series(self.design.names, dtype=str)} | spread)

    def glance(self) -> dict[str, Any]:
        likelihood = self.log_likelihood()
        nobs = int(np.count_nonzero(self.weights))
        if self.is_lm:
            own = inference.explained(self)
        else:
            own = {"null_deviance": inference.null_deviance(self), "df_null": nobs - self.design.terms.intercept}
        return own | {
            "log_lik": likelihood.value,
            "aic": likelihood.aic,
            "bic": likelihood.bic,
            "deviance": inference.deviance(self),
            "df_residual": self.df_residual,
            "nobs": nobs,
        }

    def printout(self, coefficients: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
        table = coefficient_lines(coefficients, "t" if self.family.has_dispersion else "z")
        if self.is_lm:
            return [printout.residual_lines(self), table, printout.least_squares_lines(self.glance(), deleted)]
        return [table, printout.deviance_lines(self, self.glance(), deleted)]

    @cached_property
    def statsmodels(self) -> Any:
        from rvalid.models.linear.statsmodels_results import results_of

        return results_of(self)
