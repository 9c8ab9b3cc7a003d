"""A Cox model as a paper reports it: coefficients, and perhaps the baseline survival at some horizons."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import number
from rvalid.arrays import Floats
from rvalid.censoring.baseline import risk_from
from rvalid.errors import RvalidError
from rvalid.formula.terms import Terms
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Value
from rvalid.models.base.model import Model, Setting
from rvalid.models.base.recalibrating import HasOwnRecalibration
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.traits import Traits
from rvalid.models.cox.regression import Cox
from rvalid.models.published.coefficients import INTERCEPT, read_equation
from rvalid.models.published.model import Published, TrainedEquation
from rvalid.models.published.rule import published_score
from rvalid.responses.follow_up import checked_horizon, checked_horizons, written
from rvalid.responses.response import Response
from rvalid.responses.survival import Survival, SurvivalScores, survival_response
from rvalid.rules.rule import Rule
from rvalid.rules.survival import CoxRule, CoxScoreRule
from rvalid.text import series_of


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class PublishedCox(Published):
    """The risk is 1 − baseline_survival ^ exp(linear predictor). With no baseline, it predicts the linear predictor."""

    specials = Cox.specials

    baseline_survival: Any
    horizon: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.baseline_survival is not None:
            object.__setattr__(self, "baseline_survival", _checked_baseline(self.baseline_survival, self.horizon))
        if self.horizon is not None:
            object.__setattr__(self, "horizon", checked_horizon(self.horizon))
        if strata := self.terms(()).strata:
            raise RvalidError(
                f"A published model has one baseline survival, so it cannot have {strata[0]}. Write the variable as "
                "a factor, whose coefficients are log(log(survival) / log(baseline_survival)) for each stratum."
            )

    def __repr__(self) -> str:
        given = {"baseline_survival": self.baseline_survival, "horizon": self.horizon}
        return self.describe("published", *(f"{name}={written(value)}" for name, value in given.items() if value))

    @property
    def traits(self) -> Traits:
        gives_scores = self.baseline_survival is None
        return Traits(is_fixed=True, has_coefficients=True, proportional_hazards=True, gives_scores=gives_scores)

    def kind(self, setting: Setting) -> str:
        if self.baseline_survival is None:
            return "a published Cox score (no baseline survival)"
        survival = series_of(map(setting.numerals.number, np.ravel(self.baseline_survival)))
        return f"a published Cox model (baseline survival {survival})"

    def terms(self, header: tuple[str, ...]) -> Terms:
        return replace(super().terms(header), intercept=True)

    @property
    def _response_kind(self) -> type[Survival]:
        return SurvivalScores if self.baseline_survival is None else Survival

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        return survival_response(name, value, self.horizon, self.event, self._response_kind)

    def no_rows(self, name: str) -> Response:
        nothing, horizons = np.empty(0), () if self.horizon is None else checked_horizons(self.horizon)
        return self._response_kind(
            name=name,
            values=nothing,
            times=nothing,
            rank=np.arange(0),
            status=nothing,
            horizons=horizons,
            named_event=self.event,
        )

    def mean(self, eta: Floats) -> Floats:
        if self.baseline_survival is None:
            return np.multiply.outer(eta, np.ones(np.shape(self.horizon)))
        with np.errstate(over="ignore"):
            return risk_from(np.multiply.outer(np.exp(eta), -np.log(self.baseline_survival)))

    def train(self, sample: Sample) -> Trained:
        """An intercept may be given, to centre the linear predictor, but need not be."""
        given = self.coefficients
        lacks_intercept = isinstance(given, Mapping | pd.Series) and INTERCEPT not in given
        equation = read_equation(self.terms(()), self.env, {INTERCEPT: 0, **given} if lacks_intercept else given)
        if lacks_intercept:
            equation = replace(equation, coefficients=equation.coefficients.drop(INTERCEPT))
        return _TrainedCoxEquation(design=equation.design, model=self, equation=equation)


@dataclass(frozen=True, eq=False, kw_only=True)
class _TrainedCoxEquation(TrainedEquation, HasOwnRecalibration):
    model: PublishedCox

    @property
    def intercept_words(self) -> str:
        return "baseline hazard"

    def rule(self, training: Table) -> Rule:
        score, survival = published_score(self.equation), self.model.baseline_survival
        if survival is None:
            return CoxScoreRule(score, int(np.size(self.model.horizon)))
        return CoxRule(score, -np.log(np.atleast_2d(survival)))

    def recalibration(self, formula: str) -> Model:
        return Cox(formula=formula, horizon=self.model.horizon, event=self.model.event)

    def recalibrated_response(self, response: Response) -> Response:
        return response.as_risks() if isinstance(response, SurvivalScores) else response


def _checked_baseline(survival: Any, horizon: Any) -> float | tuple[float, ...]:
    """One chance, or one for each horizon in the horizons' rising order."""
    if horizon is None:
        raise RvalidError(
            "baseline_survival needs horizon=, the time by which it is the chance of no event where the linear "
            "predictor is 0, as in baseline_survival=0.9, horizon=5."
        )
    chances, times = (list(each) if pd.api.types.is_list_like(each) else [each] for each in (survival, horizon))
    if len(chances) != len(checked_horizons(times)):
        raise RvalidError(
            f"baseline_survival needs a value for each horizon, but has {len(chances):,} for {len(times):,}."
        )
    ordered = [number("baseline_survival", chances[i]) for i in np.argsort(times)]
    if outside := [chance for chance in ordered if not 0 < chance < 1]:
        raise RvalidError(f"baseline_survival must lie between 0 and 1, not {outside[0]:g}.")
    if ordered != sorted(ordered, reverse=True):
        raise RvalidError(
            f"baseline_survival cannot rise with the horizon, as {written(ordered)} does. For baseline risks, give 1 "
            "minus each."
        )
    return ordered[0] if len(ordered) == 1 else tuple(ordered)
