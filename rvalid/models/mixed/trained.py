"""A trained lmer or glmer, with all that the verbs may ask of it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rvalid.arguments import choice
from rvalid.arrays import Floats
from rvalid.errors import RvalidError, warn
from rvalid.families import Family
from rvalid.formula.syntax import Node
from rvalid.formula.values.columns import Table
from rvalid.metrics.intervals import critical, p_value
from rvalid.models.abilities import (
    HasCoefficients,
    HasDiagnostics,
    HasInference,
    HasIntervals,
    HasLikelihood,
    HasLink,
    HasRandomEffects,
    HasResiduals,
    LogLikelihood,
)
from rvalid.models.formula_model import FormulaModel
from rvalid.models.linear.inference import RESIDUALS
from rvalid.models.linear.linalg import combine
from rvalid.models.mixed import printout, uncertainty
from rvalid.models.mixed.components import mode_table, parameter_table
from rvalid.models.mixed.design import RandomDesign, TermRows
from rvalid.models.mixed.estimates import Estimates
from rvalid.models.printing import coefficient_lines, quartiles
from rvalid.models.sample import Sample
from rvalid.models.trained import Trained


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedMixed(
    Trained,
    HasCoefficients,
    HasDiagnostics,
    HasInference,
    HasIntervals,
    HasLikelihood,
    HasLink,
    HasRandomEffects,
    HasResiduals,
):
    """`design` is that of the fixed effects. Without `uses_modes`, it predicts from those alone."""

    model: FormulaModel
    sample: Sample
    random: RandomDesign
    estimates: Estimates
    uses_modes: bool = True

    @property
    def family(self) -> Family:
        return self.estimates.inputs.family

    def needs(self) -> list[Node]:
        return super().needs() + (self.random.needs() if self.uses_modes else [])

    def predict(self, table: Table) -> Floats:
        return self._mean(self.link(table))

    def fitted(self, sample: Sample) -> Floats:
        inputs = self.estimates.inputs
        return self._mean(self._linear_predictor(inputs.columns, inputs.offset, inputs.terms))

    def link(self, table: Table) -> Floats:
        return self._linear_predictor(*self._read(table))

    def _read(self, table: Table) -> tuple[Floats, Floats, list[TermRows]]:
        """The fixed columns, the offset and the random terms of new rows."""
        variables = self.design.variables(table)
        offset = self.design.offset(variables, table.n)
        terms = self.random.rows(table) if self.uses_modes else []
        return self.design.columns(variables, table.n), np.zeros(table.n) if offset is None else offset, terms

    def _linear_predictor(self, columns: Floats, offset: Floats, terms: list[TermRows]) -> Floats:
        with np.errstate(all="ignore"):
            eta = combine(columns, self.estimates.beta) + offset
            for term, modes in zip(terms, self.estimates.modes, strict=False):
                eta += combine(term.columns, np.where(term.codes >= 0, modes[term.codes].T, 0))
        return eta

    def _mean(self, eta: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(self.family.curve.inverse(eta))

    def fixed_part(self) -> Self:
        return replace(self, uses_modes=False)

    def random_parameters(self) -> pd.DataFrame:
        return parameter_table(self.estimates)

    def modes(self) -> pd.DataFrame:
        return mode_table(self.estimates, self.random)

    def std_errors(self, table: Table, on_link: bool) -> Floats:
        columns, offset, terms = self._read(table)
        eta = self._linear_predictor(columns, offset, terms)
        with np.errstate(all="ignore"):
            errors = np.sqrt(uncertainty.mean_variances(self.estimates, columns, terms))
            errors[np.isnan(eta)] = np.nan
            return errors if on_link else errors * np.abs(self.family.curve.slope(eta))

    def intervals(self, table: Table, kind: str, level: float, on_link: bool) -> dict[str, Floats]:
        variances = self.std_errors(table, on_link=True) ** 2
        if kind == "prediction":
            variances += self._noise(table)
        eta = self.link(table)
        half = critical(level) * np.sqrt(variances)
        if on_link:
            return {"fit": eta, "lwr": eta - half, "upr": eta + half}
        lowest = self.family.curve.lowest_eta
        ends = self._mean(np.maximum(eta - half, lowest)), self._mean(eta + half)
        return {"fit": self._mean(eta), "lwr": np.minimum(*ends), "upr": np.maximum(*ends)}

    def _noise(self, table: Table) -> Floats:
        """The variance of a new response about its predicted mean. Only the fit's own rows have weights."""
        if not self.family.is_linear:
            raise RvalidError("A prediction interval needs an lmer. For the mean of a glmer use interval='confidence'.")
        if not self.uses_modes:
            raise RvalidError(
                "A prediction interval needs the random effects. For a new cluster, leave out random_effects=False "
                "and give the row a level that the fit has not seen."
            )
        weights = self.model.prior_weights(table)
        if weights is None and self.model.weights is not None:
            warn("The fit is weighted, and the prediction interval assumes a weight of 1 for each new row.")
        with np.errstate(divide="ignore"):
            residual = self.estimates.solution.sigma**2 / (1 if weights is None else weights)
        return residual + uncertainty.new_level_variances(self.estimates, self.random.rows(table))

    @property
    def usual_residual(self) -> str:
        return "response" if self.family.is_linear else "deviance"

    def residuals(self, kind: str) -> Floats:
        choice("type", kind, RESIDUALS)
        inputs, eta = self.estimates.inputs, self.estimates.eta
        mu = self._mean(eta)
        errors = inputs.y - mu
        with np.errstate(all="ignore"):
            if kind == "deviance":
                return np.sign(errors) * np.sqrt(np.maximum(inputs.weights * self.family.unit_deviance(inputs.y, mu), 0))
            if kind == "pearson":
                return errors * np.sqrt(inputs.weights / self.family.variance(mu))
            return errors if kind == "response" else errors / self.family.curve.slope(eta)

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

    def log_likelihood(self) -> LogLikelihood:
        estimates, inputs = self.estimates, self.estimates.inputs
        used = inputs.weights > 0
        value = -estimates.solution.deviance / 2
        if not self.family.is_linear:
            # The solver's deviance is measured from the saturated model's, and this puts that constant back.
            y, mu, weights = inputs.y[used], self._mean(estimates.eta[used]), inputs.weights[used]
            value += self.family.log_likelihood(y, mu, weights, self._trials()) + self.family.deviance(y, mu, weights) / 2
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
