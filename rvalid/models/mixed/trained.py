"""A trained lmer or glmer, with all that the verbs may ask of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.errors import warn
from rvalid.models.base.abilities import (
    HasCoefficients,
    HasDiagnostics,
    HasInference,
    HasProfile,
    HasRandomEffects,
    HasResiduals,
    LogLikelihood,
)
from rvalid.models.base.printing import coefficient_lines, quartiles
from rvalid.models.base.sample import Sample
from rvalid.models.base.term_tests import HasVariances
from rvalid.models.linear.inference import family_residuals
from rvalid.models.linear.linalg import combine
from rvalid.models.mixed import limits, printout, uncertainty
from rvalid.models.mixed.components import mode_table, parameter_table
from rvalid.models.mixed.identifiability import has_ridge
from rvalid.models.mixed.predictor import MixedPredictor
from rvalid.quantiles import critical, p_value
from rvalid.text import quoted

_UNDETERMINED = (
    "These data cannot determine all the variances and correlations: other values fit equally well. Look for a random "
    "slope of something that never varies within a cluster, or a grouping factor that is also another term."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedMixed(
    MixedPredictor,
    HasCoefficients,
    HasDiagnostics,
    HasInference,
    HasProfile,
    HasRandomEffects,
    HasResiduals,
    HasVariances,
):
    sample: Sample

    def fixed_part(self, within: Sample | None = None) -> Self:
        if within is None or within.groups is None:
            return replace(self, uses_modes=False)
        return replace(self, as_new=self.random.nested_in(within.table, within.groups))

    @cached_property
    def caveats(self) -> tuple[str, ...]:
        return (_UNDETERMINED,) if has_ridge(self.estimates.problem, self.estimates.solution) else ()

    def random_parameters(self) -> pd.DataFrame:
        for caveat in self.caveats:
            warn(caveat)
        return parameter_table(self.estimates)

    def modes(self) -> pd.DataFrame:
        return mode_table(self.estimates, self.random)

    @property
    def usual_residual(self) -> str:
        return "response" if self.family.is_linear else "deviance"

    def residuals(self, kind: str) -> Floats:
        inputs = self.estimates.inputs
        return family_residuals(self.family, inputs.y, self.estimates.eta, inputs.weights, kind)

    def diagnostics(self) -> dict[str, Floats]:
        estimates = self.estimates
        hat = uncertainty.leverages(estimates)
        scaled = self.residuals("pearson") / estimates.solution.sigma
        with np.errstate(all="ignore"):
            return {
                "fitted": estimates.eta,
                "resid": self.residuals(self.usual_residual),
                "hat": hat,
                "cooks_d": (scaled / (1 - hat)) ** 2 * hat / (len(estimates.fixed.kept) or np.nan),
                "std_resid": self.residuals("deviance") / (estimates.solution.sigma * np.sqrt(1 - hat)),
                "fixed": combine(estimates.inputs.columns, estimates.beta) + estimates.inputs.offset,
            }

    def coefficients(self) -> pd.Series:
        estimates = self._spread(self.estimates.beta[self.estimates.fixed.kept])
        return pd.Series(estimates, pd.Index(self.design.names, name="term", dtype=str), name="estimate")

    def _spread(self, values: Floats) -> Floats:
        """From a value for each estimable column to one for each column, with NaN for the aliased."""
        full = np.full(len(self.design.names), np.nan)
        full[self.estimates.fixed.kept] = values
        return full

    @property
    def ratio_name(self) -> str:
        return self.family.ratio_name

    def covariance(self) -> pd.DataFrame:
        names = [self.design.names[j] for j in self.estimates.fixed.kept]
        return pd.DataFrame(self.estimates.covariance, names, names)

    def conditional_covariance(self) -> pd.DataFrame:
        names = self.covariance().index
        return pd.DataFrame(self.estimates.conditional_covariance(), names, names)

    def tidy(self, level: float | None) -> pd.DataFrame:
        """As in lme4, an lmer has no p-values, since its t statistics have no known degrees of freedom."""
        table = self.coefficients().reset_index()
        table["std_error"] = self._spread(np.sqrt(self.estimates.covariance.diagonal()))
        table["statistic"] = table.estimate / table.std_error
        if not self.family.has_dispersion:
            table["p_value"] = p_value(table.statistic)
        if level is not None:
            table["conf_low"] = table.estimate - critical(level) * table.std_error
            table["conf_high"] = table.estimate + critical(level) * table.std_error
        return table

    def profile_limits(self, terms: Sequence[str], level: float) -> Floats:
        best = limits.by_maximum_likelihood(self.estimates)
        columns = np.array([self.design.names.index(term) for term in terms], int)
        found = np.reshape([limits.profile_limits(best, j, critical(level)) for j in columns], (-1, 2))
        if len(open_ended := columns[np.isnan(found).any(axis=1) & np.isin(columns, best.fixed.kept)]):
            warn(f"The profile of {quoted(self.design.names[j] for j in open_ended)} is too flat for a limit.")
        return found

    def log_likelihood(self) -> LogLikelihood:
        estimates, inputs = self.estimates, self.estimates.inputs
        used = inputs.weights > 0
        value = -estimates.criterion / 2
        if not self.family.is_linear:
            # The solver's deviance is measured from the saturated model's, and this puts that constant back.
            y, mu, weights = inputs.y[used], self._mean(estimates.eta[used]), inputs.weights[used]
            value += (
                self.family.log_likelihood(y, mu, weights, self._trials()) + self.family.deviance(y, mu, weights) / 2
            )
        n_spreads = sum(len(term.names) * (len(term.names) + 1) // 2 for term in inputs.terms)
        return LogLikelihood(value, len(estimates.fixed.kept) + n_spreads + self.family.has_dispersion, int(used.sum()))

    def _trials(self) -> Floats | None:
        """The trials of the rows used, where `cbind` gives them apart from the weights."""
        response = self.sample.response
        if response.trials is None or response.needs_weights or response.trials.max() <= 1:
            return None
        return response.trials[self.estimates.inputs.weights > 0]

    def glance(self) -> dict[str, Any]:
        likelihood = self.log_likelihood()
        if not self.family.is_linear:
            criterion = {"deviance": float(np.sum(self.residuals("deviance") ** 2))}
        else:
            criterion = {"reml_criterion" if self.estimates.inputs.reml else "deviance": -2 * likelihood.value}
        return {
            "sigma": self.estimates.solution.sigma,
            "log_lik": likelihood.value,
            "aic": likelihood.aic,
            "bic": likelihood.bic,
            **criterion,
            "df_residual": likelihood.n - likelihood.parameters,
            "nobs": likelihood.n,
        }

    def printout(self, coefficients: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
        estimates = self.estimates
        scaled = self.residuals("pearson")[estimates.inputs.weights > 0] / estimates.solution.sigma
        return [
            printout.method_lines(estimates.inputs),
            printout.likelihood_lines(self.glance()),
            ["Scaled residuals:", *quartiles(scaled)],
            printout.random_lines(estimates) + deleted,
            coefficient_lines(coefficients, "t" if self.family.has_dispersion else "z", "Fixed effects:"),
            printout.correlation_lines(self.covariance()),
            ["The fit is singular: a variance is zero, or a correlation is ±1."] if estimates.singular else [],
        ]
