"""A Cox model as a paper reports it: coefficients, and the baseline survival at one horizon."""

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
from rvalid.formula.values.vectors import Value
from rvalid.models.base.model import Model, Setting
from rvalid.models.base.recalibrating import HasOwnRecalibration
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Trained
from rvalid.models.base.traits import Traits
from rvalid.models.cox.regression import Cox, checked_horizon
from rvalid.models.published.coefficients import INTERCEPT, read_equation
from rvalid.models.published.model import Published, TrainedEquation
from rvalid.responses.response import Response
from rvalid.responses.survival import Survival, survival_response


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class PublishedCox(Published):
    """The risk is 1 − baseline_survival ^ exp(linear predictor)."""

    specials = Cox.specials

    baseline_survival: Any
    horizon: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.baseline_survival is None or self.horizon is None:
            raise RvalidError(
                "A published Cox model needs baseline_survival= and horizon=: the chance of no event by the horizon "
                "where the linear predictor is 0, as in baseline_survival=0.9, horizon=5."
            )
        object.__setattr__(self, "horizon", checked_horizon(self.horizon))
        if not 0 < number("baseline_survival", self.baseline_survival) < 1:
            raise RvalidError(f"baseline_survival must lie between 0 and 1, not {self.baseline_survival:g}.")
        if strata := self.terms(()).strata:
            raise RvalidError(
                f"A published model has one baseline survival, so it cannot have {strata[0]}. Write the variable as "
                "a factor, whose coefficients are log(log(survival) / log(baseline_survival)) for each stratum."
            )

    def __repr__(self) -> str:
        return self.describe("published", f"baseline_survival={self.baseline_survival:g}", f"horizon={self.horizon:g}")

    @property
    def traits(self) -> Traits:
        return Traits(is_fixed=True, has_coefficients=True)

    def kind(self, setting: Setting) -> str:
        return f"a published Cox model (baseline survival {setting.numerals.number(self.baseline_survival)})"

    def terms(self, header: tuple[str, ...]) -> Terms:
        return replace(super().terms(header), intercept=True)

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        return survival_response(name, value, self.horizon)

    def no_rows(self, name: str) -> Response:
        nothing = np.empty(0)
        return Survival(name=name, values=nothing, time=nothing, status=nothing, horizon=self.horizon)

    def mean(self, eta: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return risk_from(-np.log(self.baseline_survival) * np.exp(eta))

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

    def recalibration(self, formula: str) -> Model:
        return Cox(formula=formula, horizon=self.model.horizon)
