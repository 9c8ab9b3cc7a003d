"""A trained gam, with all that the verbs may ask of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import Table
from rvalid.models.base.abilities import (
    HasCoefficients,
    HasInference,
    HasLikelihood,
    LogLikelihood,
)
from rvalid.models.base.smooth_terms import HasSmooths, PenalisedDeviance, SmoothVariables
from rvalid.models.base.written_rules import HasRule
from rvalid.models.gam import printout
from rvalid.models.gam.criteria import quadratic_forms
from rvalid.models.gam.fitting import GamEstimates
from rvalid.models.gam.penalised import PenalisedProblem
from rvalid.models.gam.rule import additive_score
from rvalid.models.gam.uncertainty import flat_smooth_test, smooth_test, wald_test
from rvalid.models.linear.linear_predictor import FamilyFit
from rvalid.quantiles import critical, wald_columns
from rvalid.rules.rule import MeanRule, Rule
from rvalid.text import Numerals, series_of


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedGam(FamilyFit, HasCoefficients, HasInference, HasLikelihood, HasSmooths, HasRule):
    """Its coefficients are the parametric ones: those of a smooth mean nothing without its basis."""

    estimate: GamEstimates

    @property
    def eta(self) -> Floats:
        return self.estimate.eta

    def link(self, table: Table) -> Floats:
        return self.estimate.predictor.link(self.design, table)

    def rule(self, training: Table) -> Rule:
        return MeanRule(additive_score(self.estimate.predictor, self.design), self.family.link)

    def smooth_variables(self) -> list[SmoothVariables]:
        return [SmoothVariables(smooth.covariates, smooth.by) for smooth in self.estimate.predictor.smooths]

    def basis(self, table: Table) -> tuple[Floats, Floats, Floats]:
        predictor = self.estimate.predictor
        with np.errstate(all="ignore"):
            columns = predictor.columns(self.design, self.design.variables(table), table.n)
        return columns, predictor.beta, predictor.covariance

    def link_variances(self, table: Table) -> Floats:
        columns, _, covariance = self.basis(table)
        return quadratic_forms(covariance, columns)

    def intervals(self, table: Table, kind: str, level: float, on_link: bool) -> dict[str, Floats]:
        if kind == "prediction":
            raise RvalidError("A gam has no prediction interval of its own. For its mean use interval='confidence'.")
        half = critical(level, self._wald_df) * self.std_errors(table, on_link=True)
        return self.bounds_about(self.link(table), half, on_link)

    @property
    def usual_residual(self) -> str:
        return "deviance"

    @property
    def _nobs(self) -> int:
        return int(np.count_nonzero(self.weights))

    @property
    def _edf(self) -> float:
        return float(self.estimate.freedom.edf.sum())

    @property
    def _wald_df(self) -> Any:
        return self._nobs - self._edf if self.family.has_dispersion else None

    def penalised_deviance(self) -> PenalisedDeviance:
        freedom = self.estimate.freedom
        df_residual = self._nobs - freedom.ref_df.sum() - freedom.for_smoothing
        return PenalisedDeviance(self.deviance(), df_residual, self.estimate.dispersion)

    def log_likelihood(self) -> LogLikelihood:
        parameters = self._edf + self.estimate.freedom.for_smoothing + self.family.has_dispersion
        return LogLikelihood(self.family_log_likelihood(), parameters, self._nobs)

    @cached_property
    def _estimable(self) -> list[str]:
        """The parametric columns that are not aliased, which come first among those kept."""
        return [self.design.names[j] for j in self.estimate.predictor.kept if j < len(self.design.names)]

    def coefficients(self) -> pd.Series:
        estimates = pd.Series(self.estimate.predictor.beta[: len(self._estimable)], self._estimable, name="estimate")
        return estimates.reindex(pd.Index(self.design.names, name="term", dtype=str))

    def rest_of_equation(self, numerals: Numerals) -> str:
        edf = self.estimate.freedom.edf
        smooths = [
            f"{label} ({numerals.number(edf[own].sum(), '.1f')} effective degrees of freedom)"
            for label, own in self.estimate.positions.items()
        ]
        return f"The linear predictor also has {series_of(smooths)}." if smooths else ""

    def covariance(self) -> pd.DataFrame:
        names = self._estimable
        return pd.DataFrame(self.estimate.predictor.covariance[: len(names), : len(names)], names, names, copy=True)

    @cached_property
    def _smooth_table(self) -> pd.DataFrame:
        """As mgcv prints it: the statistic is F where the dispersion is estimated, and otherwise chi-squared."""
        found = self.estimate
        rows = [self._smooth_row(own) for own in found.positions.values()]
        table = pd.DataFrame(rows, columns=["statistic", "p_value", "edf", "ref_df"], dtype=float)
        return table.assign(term=pd.Series(list(found.positions), dtype=str))

    def _smooth_row(self, own: Ints) -> tuple[float, float, float, float]:
        found, block, df = self.estimate, np.ix_(own, own), self._wald_df or np.inf
        beta, covariance = found.predictor.beta[own], found.predictor.covariance
        if found.is_penalised[own].all():
            rank = float(len(own))
            sampling = covariance[own] @ found.information @ covariance[:, own] / found.dispersion
            statistic, p = flat_smooth_test(beta, covariance[block], sampling, df)
        else:
            rank = min(len(own), found.freedom.ref_df[own].sum())
            statistic, p = smooth_test(beta, covariance[block], found.information[block], rank, df)
        return (
            statistic / max(rank, 1) if self.family.has_dispersion else statistic,
            p,
            found.freedom.edf[own].sum(),
            rank,
        )

    def tidy(self, level: float | None) -> pd.DataFrame:
        table = self.coefficients().to_frame()
        errors = pd.Series(np.sqrt(np.diagonal(self.covariance())), self._estimable).reindex(table.index)
        table = table.assign(**wald_columns(table.estimate, errors, level, self._wald_df))
        return pd.concat([table.reset_index(), self._smooth_table], ignore_index=True)

    def term_tests(self) -> pd.DataFrame:
        estimates, covariance = self.coefficients().dropna(), self.covariance()
        rows = []
        for term, positions in self.design.term_positions().items():
            if names := [name for j in positions if (name := self.design.names[j]) in estimates.index]:
                statistic, p = wald_test(
                    estimates[names].to_numpy(), covariance.loc[names, names].to_numpy(), self._wald_df or np.inf
                )
                df = len(names)
                rows.append((term, df, df, statistic / df if self.family.has_dispersion else statistic, p))
        columns = ["term", "df", "edf", "statistic", "p_value"]
        rows += self._smooth_table.rename(columns={"ref_df": "df"})[columns].itertuples(index=False, name=None)
        return pd.DataFrame(rows, columns=columns)

    def glance(self) -> dict[str, Any]:
        null_deviance = self._null_deviance()
        with np.errstate(all="ignore"):
            explained = 1 - np.float64(self.deviance()) / null_deviance
        return {
            "df": self._edf,
            **self.log_likelihood().columns(),
            "deviance": self.deviance(),
            "df_residual": self._nobs - self._edf,
            "nobs": self._nobs,
            "adj_r_squared": self._adj_r_squared(),
            "null_deviance": null_deviance,
            "deviance_explained": explained,
            "dispersion": self.estimate.dispersion,
        }

    def _adj_r_squared(self) -> float:
        """mgcv's, which is on the scale of the response in every family."""
        used = self.weights > 0
        y, weights = self.y[used], self.weights[used]
        errors = np.sqrt(weights) * (y - self.family.mean(self.eta[used]))
        spread = np.sqrt(weights) * (y - np.average(y, weights=weights))
        with np.errstate(all="ignore"):
            return float(1 - errors.var() / spread.var() * (len(y) - 1) / (len(y) - self._edf))

    def _null_deviance(self) -> float:
        """With only the intercept, if there is one, and the offset."""
        found = self.estimate
        used = self.weights > 0
        y, no_penalty = self.y[used], np.zeros(1)
        constant = np.ones((1, len(y)))
        null = PenalisedProblem(constant, y, self.weights[used], found.offset[used], self.family, np.empty((0, 1)))
        with np.errstate(all="ignore"):
            if not self.design.terms.intercept:
                return null.deviance(null.offset)
            return null.fit(no_penalty, null.start(no_penalty)).deviance

    def printout(self, coefficients: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
        return printout.blocks(coefficients, self.glance(), self.family, deleted)
