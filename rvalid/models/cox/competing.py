"""Competing risks, by a Cox model of each cause's hazard. In R: `riskRegression::CSC`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.censoring.incidence import cumulative_incidence
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Numbers
from rvalid.models.base.abilities import LogLikelihood
from rvalid.models.base.trained import Trained
from rvalid.models.cox import inference
from rvalid.models.cox.trained import TrainedCox, own_score_column
from rvalid.rules.competing import CompetingRule, incidence_by
from rvalid.rules.rule import Rule
from rvalid.text import Numerals


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedCompetingRisks(TrainedCox):
    """The event's own model, whose coefficients, link and residuals it gives, with those of the `competing` causes.

    The risk depends on them all. So does the likelihood by which terms are tested, as in R's multi-state `coxph`.
    """

    competing: Sequence[TrainedCox]

    @property
    def causes(self) -> list[TrainedCox]:
        return [self, *self.competing]

    def predict(self, table: Table) -> Floats:
        rows = [cause.rows_of(table) for cause in self.causes]
        linear = np.array([cause.solution.linear(*own) for cause, own in zip(self.causes, rows, strict=True)])
        baselines = [cause.baseline for cause in self.causes]
        risks = cumulative_incidence(baselines, linear, rows[0].stratum, self.horizons)
        return risks[:, 0] if len(self.horizons) == 1 else risks

    def pooled(self, fits: Sequence[Trained], table: Table) -> Floats:
        return Trained.pooled(self, fits, table)

    def rule(self, training: Table) -> Rule:
        scores, shifts, (strata, *_) = zip(*(cause.written_link(training) for cause in self.causes), strict=True)
        baselines = [cause.baseline for cause in self.causes]
        incidences = [
            [incidence_by(baselines, own, stratum, horizon) for horizon in self.horizons]
            for stratum, own in enumerate(np.transpose(shifts))
        ]
        others = {own_score_column(cause.cause): score for cause, score in zip(self.competing, scores[1:], strict=True)}
        return CompetingRule(scores[0], others, incidences, strata)

    def hazard_errors(self, table: Table) -> Floats:
        raise RvalidError(
            "A cumulative incidence under competing risks has no standard error or interval here. Those of the "
            "event's hazard ratio are given with type='lp', and stability(bootstrap(...)) shows how much a risk varies."
        )

    def completed(self, table: Table) -> Table:
        """Each competing cause is recalibrated on its own linear predictor."""
        scores = {own_score_column(cause.cause): Numbers(cause.link(table)) for cause in self.competing}
        return replace(table, columns={**table.columns, **scores})

    def rest_of_equation(self, numerals: Numerals) -> str:
        return (
            "These are the coefficients of the event's cause-specific hazard. The risk also depends on the model of "
            "each competing cause, and on the baseline hazards at every time."
        )

    def log_likelihood(self) -> LogLikelihood:
        return inference.log_likelihood([cause.solution for cause in self.causes])

    def glance(self) -> dict[str, Any]:
        return inference.statistics([cause.solution for cause in self.causes])

    def printout(self, coefficients: pd.DataFrame, deleted: list[str]) -> list[list[str]]:
        blocks = [[self.sample.response.headline(None), *deleted]]
        for cause in self.causes:
            sizes, *rest = inference.printout(cause.solution, cause.tidy(0.95), [])
            blocks += [[f"Cause {cause.cause}:", *sizes], *rest]
        return blocks
