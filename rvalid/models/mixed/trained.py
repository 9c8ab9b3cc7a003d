"""A trained lmer or glmer, with its predictions and tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.errors import RvalidError, warn
from rvalid.formula.syntax import Node
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import (
    HasDiagnostics,
    HasInference,
    HasProfile,
    HasRandomEffects,
    LogLikelihood,
)
from rvalid.models.base.printing import coefficient_lines, quartiles
from rvalid.models.base.sample import Sample
from rvalid.models.base.term_tests import HasVariances
from rvalid.models.linear.linear_predictor import LinearPredictor
from rvalid.models.mixed import printout
from rvalid.models.mixed.components import mode_table, parameter_table
from rvalid.models.mixed.design import RandomDesign, TermRows
from rvalid.models.mixed.estimates import MixedEstimates
from rvalid.models.mixed.identifiability import has_ridge
from rvalid.models.mixed.prediction_variance import leverages, mean_variances, new_level_variances, satterthwaite_df
from rvalid.models.mixed.rule import cluster_effects
from rvalid.numerics.linalg import combine
from rvalid.quantiles import critical, wald_columns
from rvalid.rules.score import Score

_UNDETERMINED = (
    "These data cannot determine all the variances and correlations: other values fit equally well. Look for a random "
    "slope of something that never varies within a cluster, or a grouping factor that is also another term."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedMixed(LinearPredictor, HasDiagnostics, HasInference, HasProfile, HasRandomEffects, HasVariances):
    """A known level is predicted with its modes, and a new or missing one with 0. `design` has the fixed effects.

    Every level of the grouping factors in `as_new` counts as new. Without `uses_modes`, the factors are not even read.
    """

    random: RandomDesign
    estimates: MixedEstimates
    uses_modes: bool = True
    as_new: tuple[str, ...] = ()

    @property
    def eta(self) -> Floats:
        return self.estimates.eta

    def needs(self) -> list[Node]:
        return super().needs() + (self.random.needs() if self.uses_modes else [])

    def fitted(self, sample: Sample) -> Floats:
        inputs = self.estimates.inputs
        return self.family.mean(self._linear_predictor(inputs.columns[self.kept], inputs.offset, inputs.terms))

    def link(self, table: Table) -> Floats:
        return self._linear_predictor(*self.fixed_columns(table), self._random_terms(table))

    def score(self) -> Score:
        random = cluster_effects(self.random, self.estimates.modes) if self.uses_modes else ()
        return replace(super().score(), random=random)

    def _random_terms(self, table: Table) -> list[TermRows]:
        return self.random.rows(table) if self.uses_modes else []

    def _linear_predictor(self, columns: Floats, offset: Floats, terms: list[TermRows]) -> Floats:
        with np.errstate(all="ignore"):
            eta = combine(columns, self.beta) + offset
            for term, modes in zip(terms, self.estimates.modes, strict=False):
                is_known = (term.codes >= 0) & (term.group not in self.as_new)
                eta += combine(term.columns, np.where(is_known, modes[term.codes].T, 0))
        return eta

    def link_variances(self, table: Table) -> Floats:
        return mean_variances(self.estimates, self.fixed_columns(table)[0], self._random_terms(table))

    def half_widths(self, table: Table, new_weights: Floats | None, level: float) -> Floats:
        from scipy.stats import t

        if new_weights is not None and not self.uses_modes:
            raise RvalidError(
                "A prediction interval needs the random effects. For a new cluster, leave out random_effects=False "
                "and give the row a level that the fit has not seen."
            )
        columns, terms = self.fixed_columns(table)[0], self._random_terms(table)

        def variances(estimates: MixedEstimates) -> Floats:
            of_mean = mean_variances(estimates, columns, terms)
            if new_weights is None:
                return of_mean
            return of_mean + new_level_variances(estimates, terms) + estimates.solution.sigma**2 / new_weights

        df = satterthwaite_df(self.estimates, variances)
        return np.asarray(t.ppf((1 + level) / 2, df) * np.sqrt(variances(self.estimates)))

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

    def diagnostics(self) -> dict[str, Floats]:
        estimates = self.estimates
        hat = leverages(estimates)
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

    def covariance(self) -> pd.DataFrame:
        return pd.DataFrame(self.estimates.covariance, self.kept_names, self.kept_names)

    def conditional_covariance(self) -> pd.DataFrame:
        return pd.DataFrame(self.estimates.conditional_covariance(), self.kept_names, self.kept_names)

    def tidy(self, level: float | None) -> pd.DataFrame:
        """As in lme4, an lmer has no p-values, since its t statistics have no known degrees of freedom."""
        columns = wald_columns(self.beta, np.sqrt(self.estimates.covariance.diagonal()), level)
        if self.family.has_dispersion:
            del columns["p_value"]
        return self.coefficient_table(columns)

    def profile_limits(self, terms: Sequence[str], level: float) -> Floats:
        best = self.estimates.by_maximum_likelihood()
        wanted = np.array([self.design.names.index(term) for term in terms], int)
        limits = np.full((len(self.design.names), 2), np.nan)
        for j in np.intersect1d(wanted, self.kept):
            limits[j] = best.profile_limits(j, critical(level))
        self.warn_of_flat_profiles(np.isin(self.kept, wanted) & np.isnan(limits[self.kept]).any(axis=1))
        return np.asarray(limits[wanted])

    def log_likelihood(self) -> LogLikelihood:
        value = -self.estimates.criterion / 2
        if not self.family.is_linear:
            # The solver's deviance is measured from the saturated model's, and this puts that constant back.
            value += self.family_log_likelihood() + self.deviance() / 2
        n_variances = sum(len(term.names) * (len(term.names) + 1) // 2 for term in self.estimates.inputs.terms)
        parameters = len(self.kept) + n_variances + self.family.has_dispersion
        return LogLikelihood(value, parameters, int(np.count_nonzero(self.weights)))

    def glance(self) -> dict[str, Any]:
        likelihood = self.log_likelihood()
        if not self.family.is_linear:
            criterion = {"deviance": self.deviance()}
        else:
            criterion = {"reml_criterion" if self.estimates.inputs.reml else "deviance": -2 * likelihood.value}
        return {
            "sigma": self.estimates.solution.sigma,
            **likelihood.columns(),
            **criterion,
            "df_residual": likelihood.n - likelihood.parameters,
            "nobs": likelihood.n,
        }

    def printout(self, coefficients: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
        estimates = self.estimates
        scaled = self.residuals("pearson")[self.weights > 0] / estimates.solution.sigma
        return [
            printout.method_lines(estimates.inputs),
            printout.likelihood_lines(self.glance()),
            ["Scaled residuals:", *quartiles(scaled)],
            printout.random_lines(estimates) + deleted,
            coefficient_lines(coefficients, "t" if self.family.has_dispersion else "z", "Fixed effects:"),
            printout.correlation_lines(self.covariance()),
            ["The fit is singular: a variance is zero, or a correlation is ±1."] if estimates.singular else [],
        ]
