"""A trained Cox model, with all that the verbs may ask of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arguments import choice
from rvalid.arrays import Floats, Ints
from rvalid.censoring.baseline import BaselineHazard, risk_from
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables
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
from rvalid.models.base.aliasing import check_same_relation, with_aliased
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.model import Model
from rvalid.models.base.recalibrating import HasOwnRecalibration
from rvalid.models.base.sample import Sample
from rvalid.models.base.term_tests import HasTerms
from rvalid.models.base.trained import Trained
from rvalid.models.base.written_rules import HasRule
from rvalid.models.cox import inference
from rvalid.models.cox.engine import CoxSolution
from rvalid.models.cox.rule import cumulative_hazards, strata_levels
from rvalid.models.cox.strata import Strata
from rvalid.numerics.linalg import combine
from rvalid.quantiles import critical, wald_columns
from rvalid.rules.designs import SpelledDesign
from rvalid.rules.rule import Rule
from rvalid.rules.score import Levels, Score
from rvalid.rules.sums import single, weighted
from rvalid.rules.survival import CoxRule
from rvalid.text import Numerals, listing

SCORE = "lp"
"""The name of the linear predictor in a recalibration's formula."""
_SMALLEST_SHOWN = 1e-12
"""A baseline survival nearer than this to 0 or 1 has too few digits left to be written down."""


def predictors(design: Design, variables: Variables, n: int) -> tuple[Floats, Floats]:
    """The columns, less the intercept, and the offset."""
    return design.columns(variables, n)[1:], design.offset(variables, n)


def pooled_risk(fits: Sequence[Trained], table: Table) -> Floats:
    """The risk of Cox fits to several imputations: by the mean log hazard, which is linear in the coefficients."""
    with np.errstate(divide="ignore"):
        log_hazards = np.log(-np.log1p(-np.array([fit.predict(table) for fit in fits])))
    return risk_from(np.exp(log_hazards.mean(axis=0)))


def baseline_sentence(risks: Floats, horizons: Sequence[float], numerals: Numerals) -> str:
    """The baseline survival in words, from the risk by each horizon with every term at 0."""
    smaller = np.minimum(risks, 1 - risks)
    if smaller.min() <= _SMALLEST_SHOWN:
        return "Centre the predictors to get a baseline survival that can be written down."
    decimals = 3 - np.floor(np.log10(smaller)).astype(int)
    survival = [numerals.number(1 - risk, f".{places}f") for risk, places in zip(risks.tolist(), decimals, strict=True)]
    times = listing(map(numerals.number, horizons), len(risks))
    return (
        f"The baseline survival to time{'s' * (len(risks) > 1)} {times}, with every term at 0, is "
        f"{listing(survival, len(risks))}."
    )


def own_score_column(cause: str) -> str:
    """Where a recalibration finds the linear predictor of a competing cause."""
    return f"({SCORE}) {cause}"


def as_seen_by(cause: str, table: Table) -> Table:
    """The table, with the cause's own linear predictor in place of the event's if it is one for recalibrating."""
    own = table.columns.get(own_score_column(cause))
    return table if own is None else replace(table, columns={**table.columns, SCORE: own})


class CoxRows(NamedTuple):
    """A row whose stratum is missing has a missing offset, and so no prediction."""

    columns: Floats
    offset: Floats
    stratum: Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedCox(
    Trained,
    HasCoefficients,
    HasDiagnostics,
    HasInference,
    HasIntervals,
    HasLink,
    HasOwnRecalibration,
    HasResiduals,
    HasTerms,
    HasRule,
):
    model: FormulaModel
    sample: Sample
    horizons: tuple[float, ...]
    strata: Strata
    solution: CoxSolution
    cause: str = ""
    """Its label, if this is the model of one of several causes."""

    @property
    def intercept_words(self) -> str:
        return "baseline hazard"

    @property
    def causes(self) -> "list[TrainedCox]":
        """The model of each cause, the event's first."""
        return [self]

    def rows_of(self, table: Table) -> CoxRows:
        variables = self.design.variables(as_seen_by(self.cause, table))
        columns, offset = predictors(self.design, variables, table.n)
        stratum = self.strata.of(variables, table.n)
        is_complete = (stratum >= 0) & np.isfinite(columns).all(axis=0)
        return CoxRows(columns, np.where(is_complete, offset, np.nan), stratum)

    def predict(self, table: Table) -> Floats:
        return self._risk(self.rows_of(table))

    @cached_property
    def baseline(self) -> BaselineHazard:
        """On the scale of `solution.linear`."""
        return BaselineHazard.of(self.solution.likelihood, self.strata.names)

    def _risk(self, rows: CoxRows) -> Floats:
        return self.baseline.risk(self.solution.linear(*rows), rows.stratum, self.horizons)

    def pooled(self, fits: Sequence[Trained], table: Table) -> Floats:
        return pooled_risk(fits, table)

    def rule(self, training: Table) -> Rule:
        score, shifts, strata = self.written_link(training)
        return CoxRule(score, cumulative_hazards(self.baseline, self.horizons) * np.exp(shifts)[:, None], 0.0, strata)

    def written_link(self, training: Table) -> tuple[Score, Floats, Levels | None]:
        """With the strata, and in each what is to be added to the link to give `solution.linear`."""
        spelled, kept = SpelledDesign(self.design), self.solution.kept + 1
        score, strata = spelled.score(self.solution.beta, kept), strata_levels(self.strata, spelled)
        size = len(self.strata.seen)
        at_zero = CoxRows(np.zeros((len(self.design.names) - 1, size)), np.zeros(size), np.arange(size))
        constants = self._link(at_zero)
        if strata is None:
            aliased = spelled.aliased(
                np.append(0, kept), self.sample.table, self.model.prior_weights(self.sample.table)
            )
            score = replace(score.plus({(): constants[0]}), aliased=aliased)
        else:
            score = score.plus(weighted(zip(constants, map(single, strata.conditions.values()), strict=True)))
        if (own := own_score_column(self.cause)) in training.columns:
            score = score.renamed(SCORE, own)
        return score, self.solution.linear(*at_zero) - constants, strata

    def check_new_rows(self, table: Table) -> list[str]:
        """Refuse rows that need an aliased coefficient. Only differences within a stratum count."""
        solution, data = self.solution, self.solution.data
        if len(solution.kept) < len(data.columns):
            rows = self.rows_of(table)
            old = solution.centred(data.columns, data.stratum)[:, solution.events.are_ever_at_risk]
            new = solution.centred(rows.columns, rows.stratum)[:, rows.stratum >= 0]
            check_same_relation(self.design.names[1:], solution.kept, old, None, new)
        return []

    def link(self, table: Table) -> Floats:
        return self._link(self.rows_of(table))

    def fitted_link(self) -> Floats:
        """R's `linear.predictors`, which unlike its predictions are centred on all the strata together."""
        data = self.solution.data
        columns = data.columns[self.solution.kept]
        means = np.average(columns, axis=1, weights=data.weight)
        means[np.isin(columns, (-1, 0, 1)).all(axis=1)] = 0
        return np.asarray(self.solution.beta @ (columns - means[:, None]) + data.offset)

    def _link(self, rows: CoxRows) -> Floats:
        """R centres the offset only if there are strata."""
        centre = self.solution.data.offset.mean() if self.design.terms.strata else 0
        return np.asarray(combine(self._centred(rows), self.solution.beta[:, None]) + rows.offset - centre)

    def _centred(self, rows: CoxRows) -> Floats:
        return rows.columns[self.solution.kept] - self._reference[:, rows.stratum]

    @cached_property
    def _reference(self) -> Floats:
        """Where R's linear predictor is 0: at each stratum's means, or without strata, at 0 for an indicator."""
        columns = self.solution.data.columns[self.solution.kept]
        means = self.solution.data.stratum_means(columns)
        if not self.design.terms.strata:
            means[np.isin(columns, (-1, 0, 1)).all(axis=1)] = 0
        return means

    def _link_errors(self, rows: CoxRows) -> Floats:
        centred = self._centred(rows)
        errors = np.sqrt(np.sum(centred * (self.solution.covariance @ centred), axis=0))
        return np.where(np.isnan(rows.offset), np.nan, errors)

    def hazard_errors(self, table: Table) -> Floats:
        """Of each row's cumulative hazard, laid out as the risks are."""
        rows = self.rows_of(table)
        errors = [inference.hazard_errors(self.solution, *rows, horizon) for horizon in self.horizons]
        return errors[0] if len(errors) == 1 else np.column_stack(errors)

    def std_errors(self, table: Table, on_link: bool) -> Floats:
        if on_link:
            return self._link_errors(self.rows_of(table))
        with np.errstate(invalid="ignore"):
            return self.hazard_errors(table) * (1 - self.predict(table))

    def intervals(self, table: Table, kind: str, level: float, on_link: bool) -> dict[str, Floats]:
        """A risk's interval is survfit's, which is symmetric in the log of survival."""
        if kind == "prediction":
            raise RvalidError("A prediction interval needs an lm. For a Cox model use interval='confidence'.")
        if on_link:
            rows = self.rows_of(table)
            link, half = self._link(rows), critical(level) * self._link_errors(rows)
            return {"fit": link, "lwr": link - half, "upr": link + half}
        half = critical(level) * self.hazard_errors(table)
        risk = self.predict(table)
        with np.errstate(divide="ignore", invalid="ignore"):
            hazard = -np.log1p(-risk)
            return {"fit": risk, "lwr": -np.expm1(-np.maximum(hazard - half, 0)), "upr": -np.expm1(-hazard - half)}

    def recalibration(self, formula: str) -> Model:
        in_strata = " + ".join([formula, *self.design.terms.strata])
        plain = {"weights": None, "subset": None, "offset": None}
        return self.model.with_arguments({"formula": in_strata, "horizon": self.horizons, **plain})

    @property
    def usual_residual(self) -> str:
        return "martingale"

    def residuals(self, kind: str) -> Floats:
        martingale = self.solution.likelihood.martingale_residuals
        if choice("type", kind, ["martingale", "deviance"]) == "martingale":
            return martingale
        return inference.deviance_residuals(martingale, self.solution.data.status)

    def diagnostics(self) -> dict[str, Floats]:
        data = self.solution.data
        rows = CoxRows(data.columns, data.offset, data.stratum)
        return {"fitted": self._link(rows), "se_fit": self._link_errors(rows), "resid": self.residuals("martingale")}

    def _spread(self, of_kept: Floats) -> Floats:
        """With NaN for the aliased columns."""
        return with_aliased(of_kept, self.solution.kept, len(self.solution.data.columns))

    def coefficients(self) -> pd.Series:
        terms = pd.Index(self.design.names[1:], name="term", dtype=str)
        return pd.Series(self._spread(self.solution.beta), terms, name="estimate")

    def rest_of_equation(self, numerals: Numerals) -> str:
        if self.design.terms.strata:
            return "Each stratum has its own baseline survival."
        zeros = np.zeros((len(self.design.names) - 1, 1))
        risks = np.ravel(self._risk(CoxRows(zeros, np.zeros(1), np.zeros(1, int))))
        return baseline_sentence(risks, self.horizons, numerals)

    def covariance(self) -> pd.DataFrame:
        names = self.coefficients().index[self.solution.kept].tolist()
        return pd.DataFrame(self.solution.covariance, names, names)

    @property
    def has_robust_variance(self) -> bool:
        return self.solution.is_robust

    def log_likelihood(self) -> LogLikelihood:
        return inference.log_likelihood([self.solution])

    @property
    def ratio_name(self) -> str:
        return "Hazard ratio"

    def tidy(self, level: float | None) -> pd.DataFrame:
        table = self.coefficients().reset_index()
        errors = self._spread(np.sqrt(np.diag(self.solution.covariance)))
        return table.assign(**wald_columns(table.estimate, errors, level))

    def glance(self) -> dict[str, Any]:
        return inference.statistics([self.solution])

    def printout(self, coefficients: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
        blocks = inference.printout(self.solution, self.tidy(0.95), deleted)
        return [[self.sample.response.headline(None)], *blocks]
