"""A trained lm or glm: its tables of coefficients and statistics, and its summary as R prints it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice
from rvalid.arrays import Floats, Ints
from rvalid.errors import warn
from rvalid.families import RESIDUALS
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import (
    HasDiagnostics,
    HasDistribution,
    HasInference,
    HasLeaveOneOut,
    LeaveOneOut,
    LogLikelihood,
)
from rvalid.models.base.printing import coefficient_lines, p_text, quartiles, together
from rvalid.models.base.term_tests import Deviance, HasDeviance
from rvalid.models.base.trained import Ability
from rvalid.models.linear import inference, submodels
from rvalid.models.linear.estimates import GlmEstimates
from rvalid.models.linear.likelihood import PERFECT_FIT
from rvalid.models.linear.profiles import confidence_limits
from rvalid.quantiles import critical, wald_columns
from rvalid.responses.distribution import count_quantiles

_FULL_LEVERAGE = 1 - 1e-6
"""Above this, dividing by 1 − h loses too many digits."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedRegression(GlmEstimates, HasDeviance, HasDiagnostics, HasDistribution, HasInference, HasLeaveOneOut):
    def residuals(self, kind: str) -> Floats:
        if choice("type", kind, (*RESIDUALS, "rstudent")) == "rstudent":
            return inference.studentised(self)
        return super().residuals(kind)

    def diagnostics(self) -> dict[str, Floats]:
        return {"fitted": self.eta, "resid": self.residuals(self.usual_residual)} | inference.diagnostics(self)

    def can(self, ability: type[Ability]) -> Ability | None:
        return None if ability is HasDistribution and not self.model.traits.has_distribution else super().can(ability)

    @property
    def count_dispersion(self) -> float | None:
        return None if self.family.has_dispersion else 0.0

    def prediction_bounds(self, table: Table, level: float) -> Floats:
        """A gaussian model's allow for the error of its coefficients, as in R. Others are the fitted quantiles."""
        means = self.predict(table)
        tails = np.array([1 - level, 1 + level]) / 2
        if self.count_dispersion is not None:
            return count_quantiles(tails, means[:, None], np.array(self.count_dispersion))
        dispersion = self.dispersion / self.new_weights(table)
        if (skewed := self.family.skewed_quantiles(tails, means[:, None], dispersion[:, None])) is not None:
            return skewed
        half = critical(level, self.wald_df) * np.sqrt(self.std_errors(table, on_link=False) ** 2 + dispersion)
        return np.column_stack([means - half, means + half])

    def leave_one_out(self) -> LeaveOneOut | None:
        """By the formula of Sherman and Morrison. A row with a leverage of 1 gets NaN."""
        if not self.family.is_linear or self.df_residual < 2:
            return None
        rotated = self.root.T @ self.columns
        unscaled = np.sum(rotated**2, axis=0)
        with np.errstate(all="ignore"):
            spare = np.where(self.weights * unscaled < _FULL_LEVERAGE, 1 - self.weights * unscaled, np.nan)
            errors = (self.y - self.eta) / spare
            ssr = self.dispersion * self.df_residual - self.weights * errors**2 * spare
            variances = np.maximum(ssr, 0) / (self.df_residual - 1) / (self.weights * spare)
        coefficients = self.beta[:, None] - self.root @ rotated * (self.weights * errors)
        return LeaveOneOut(coefficients, self.y - errors, variances, self.df_residual - 1)

    def log_likelihood(self) -> LogLikelihood:
        # R counts a glm's rows of zero weight here, though not an lm's.
        n = np.count_nonzero(self.weights) if self.is_lm else len(self.weights)
        return LogLikelihood(self.family_log_likelihood(), len(self.beta) + self.family.has_dispersion, int(n))

    def deviances(self, subsets: Sequence[Ints]) -> list[Deviance]:
        return submodels.deviances(self, subsets)

    def test_dispersion(self) -> float:
        return self.dispersion

    def covariance(self) -> pd.DataFrame:
        return pd.DataFrame(self.dispersion * self.root @ self.root.T, self.kept_names, self.kept_names)

    def tidy(self, level: float | None) -> pd.DataFrame:
        errors = self.coefficient_errors
        if self.family.is_linear and self.dispersion < PERFECT_FIT * np.mean(self.working * self.eta**2):
            warn("The fit is perfect but for rounding, which leaves no error to estimate standard errors from.")
        with np.errstate(all="ignore"):
            columns = wald_columns(self.beta, errors, None, self.wald_df)
        if level is not None:
            low, high = confidence_limits(self, level)
            columns |= {"conf_low": low, "conf_high": high}
            self.warn_of_flat_profiles(np.isnan(low + high) & (errors > 0))
        return self.coefficient_table(columns)

    def glance(self) -> dict[str, Any]:
        nobs = int(np.count_nonzero(self.weights))
        if self.is_lm:
            own = inference.explained(self)
        else:
            own = {"null_deviance": inference.null_deviance(self), "df_null": nobs - self.design.terms.intercept}
        rest = {"deviance": self.deviance(), "df_residual": self.df_residual, "nobs": nobs}
        return own | self.log_likelihood().columns() | rest

    def printout(self, coefficients: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
        table = coefficient_lines(coefficients, "t" if self.family.has_dispersion else "z")
        if not self.is_lm:
            return [table, _deviance_lines(self, self.glance(), deleted)]
        title = "Residuals:" if self.model.weights is None else "Weighted Residuals:"
        residuals = quartiles(self.residuals("pearson")[self.weights > 0])
        return [[title, *residuals], table, _least_squares_lines(self.glance(), deleted)]

    @cached_property
    def statsmodels(self) -> Any:
        from rvalid.models.linear.statsmodels_results import results_of

        return results_of(self)


def _least_squares_lines(row: dict[str, Any], deleted: list[str]) -> list[str]:
    """`row` is that of `glance`."""
    lines = [f"Residual standard error: {row['sigma']:.4g} on {row['df_residual']} degrees of freedom", *deleted]
    if row["df"] > 0:
        lines += [
            f"Multiple R-squared: {row['r_squared']:.4g},  Adjusted R-squared: {row['adj_r_squared']:.4g}",
            f"F-statistic: {row['statistic']:.4g} on {row['df']} and {row['df_residual']} DF,  "
            f"p-value: {p_text(row['p_value'])}",
        ]
    return lines


def _deviance_lines(fit: GlmEstimates, row: dict[str, Any], deleted: list[str]) -> list[str]:
    null, residual = together(np.array([row["null_deviance"], row["deviance"]]), 5)
    return [
        f"(Dispersion parameter for {fit.family.name} family taken to be {fit.dispersion:.7g})",
        "",
        f"    Null deviance: {null}  on {row['df_null']}  degrees of freedom",
        f"Residual deviance: {residual:>{len(null)}}  on {row['df_residual']}  degrees of freedom",
        *deleted,
        f"AIC: {together(np.array([row['aic']]), 5)[0]}",
        "",
        f"Number of Fisher Scoring iterations: {fit.iterations}",
    ]
