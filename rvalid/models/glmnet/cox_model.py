"""An elastic net for censored times, whose risks come from a baseline hazard at its penalised coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.censoring.baseline import BaselineHazard
from rvalid.censoring.events import Events
from rvalid.censoring.partial_likelihood import PartialLikelihood
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables
from rvalid.formula.functions.survival import SurvivalTimes
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Value
from rvalid.models.base.model import Model, Setting
from rvalid.models.base.recalibrating import HasOwnRecalibration
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.traits import Traits
from rvalid.models.base.written_rules import HasRule
from rvalid.models.cox.regression import Cox, ProportionalHazards
from rvalid.models.cox.rule import cumulative_hazards, strata_levels
from rvalid.models.cox.strata import Strata
from rvalid.models.cox.trained import baseline_sentence, pooled_risk
from rvalid.models.glmnet.cox import CoxProblem
from rvalid.models.glmnet.model import ElasticNet
from rvalid.models.glmnet.path import NetFit
from rvalid.models.glmnet.problem import Problem
from rvalid.models.glmnet.trained import TrainedNet
from rvalid.responses.follow_up import written
from rvalid.responses.response import Response
from rvalid.responses.survival import Survival
from rvalid.rules.designs import SpelledDesign
from rvalid.rules.rule import Rule
from rvalid.rules.survival import CoxRule
from rvalid.text import Numerals, clip, quoted


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class CoxNet(ProportionalHazards, ElasticNet):
    """The specification that `glmnet` makes for the family "cox"."""

    @property
    def traits(self) -> Traits:
        return replace(super().traits, proportional_hazards=True)

    def __repr__(self) -> str:
        horizon = [] if self.horizon is None else [f"horizon={written(self.horizon)}"]
        return self.describe("glmnet", "family='cox'", f"alpha={self.alpha:g}", f"s={self.s!r}", *horizon)

    def kind(self, setting: Setting) -> str:
        return f"a Cox proportional hazards model (Efron's method for tied times), with {self.penalty_words(setting)},"

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        if isinstance(value, SurvivalTimes) and len(value.states) > 2:
            raise RvalidError(
                f"The status of {clip(name)} holds {quoted(value.states)}, so there are competing risks, which glmnet "
                "does not fit. Use coxph(..., event=) for the risk of one of them, or write Surv(time, status > 0) "
                "for the risk of any."
            )
        return super().code_response(name, value, weights)

    def problem(self, sample: Sample, design: Design, variables: Variables, **shared: Any) -> Problem:
        times = sample.response
        assert isinstance(times, Survival)
        strata = Strata.learn(design, variables, len(times))
        stratum = strata.of(variables, len(times))
        return CoxProblem(
            time=times.time, status=times.status, stratum=stratum, strata=strata, intercept=False, **shared
        )

    def trained(self, net: NetFit, problem: Problem, sample: Sample, **shared: Any) -> TrainedNet:
        assert isinstance(problem, CoxProblem)
        assert isinstance(sample.response, Survival)
        link = net.slopes @ problem.columns + problem.offset
        centre = float(link.max() + link.min()) / 2
        likelihood = PartialLikelihood(Events(problem.sets, problem.status, problem.weights), link - centre)
        return TrainedCoxNet(
            net=net,
            strata=problem.strata,
            centre=centre,
            baseline=BaselineHazard.of(likelihood, problem.strata.names),
            horizons=sample.response.horizons,
            event=self.event,
            **shared,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedCoxNet(TrainedNet, HasOwnRecalibration, HasRule):
    """As in R's glmnet, the link is not centred. The `baseline` is the hazard where the link equals `centre`."""

    strata: Strata
    centre: float
    baseline: BaselineHazard
    horizons: tuple[float, ...]
    event: object

    @property
    def beta(self) -> Floats:
        return np.append(0, self.net.slopes)

    def coefficients(self) -> pd.Series:
        return super().coefficients().iloc[1:]

    def predict(self, table: Table) -> Floats:
        stratum = self.strata.of(self.design.variables(table), table.n)
        return self.baseline.risk(self.link(table) - self.centre, stratum, self.horizons)

    def rule(self, training: Table) -> Rule:
        spelled = SpelledDesign(self.design)
        hazards = cumulative_hazards(self.baseline, self.horizons)
        return CoxRule(spelled.score(self.beta), hazards, self.centre, strata_levels(self.strata, spelled))

    def pooled(self, fits: Sequence[Trained], table: Table) -> Floats:
        return pooled_risk(fits, table)

    def rest_of_equation(self, numerals: Numerals) -> str:
        if self.design.terms.strata:
            return "Each stratum has its own baseline survival."
        risks = self.baseline.risk(np.array([-self.centre]), np.zeros(1, int), self.horizons)
        return baseline_sentence(np.ravel(risks), self.horizons, numerals)

    @property
    def intercept_words(self) -> str:
        return "baseline hazard"

    def recalibration(self, formula: str) -> Model:
        in_strata = " + ".join([formula, *self.design.terms.strata])
        return Cox(formula=in_strata, horizon=self.horizons, event=self.event)
