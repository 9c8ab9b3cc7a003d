"""Cox's proportional hazards model."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.terms import Terms
from rvalid.formula.values.vectors import Value
from rvalid.frames import Data, PerRow
from rvalid.models.base.aliasing import fit_notes
from rvalid.models.base.fold_results import FoldResults, Want
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.model import Fit, Model, Setting, fit_or_specify
from rvalid.models.base.model_functions import model_function
from rvalid.models.base.notes import Note
from rvalid.models.base.sample import Sample
from rvalid.models.base.traits import Traits
from rvalid.models.cox.competing import TrainedCompetingRisks
from rvalid.models.cox.engine import CoxData, CoxSolution
from rvalid.models.cox.folds import solve_folds
from rvalid.models.cox.strata import Strata
from rvalid.models.cox.trained import TrainedCox, as_seen_by, predictors
from rvalid.numerics.linalg import require_finite
from rvalid.responses.follow_up import Horizons, checked_horizon, written
from rvalid.responses.response import Response
from rvalid.responses.survival import Survival, survival_response
from rvalid.splits.folds import Splits

_MONOTONE = (
    "A coefficient may be infinite{where}: the likelihood has no maximum, as when a level has no events. Its "
    "standard error means nothing. Merge rare levels or drop terms."
)
_UNCONVERGED = (
    "The Cox model did not converge{where}. Its coefficients are the best that were found, and have no standard "
    "errors. Try fewer terms."
)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ProportionalHazards(FormulaModel):
    """What the specifications of Cox models share, with a penalty or without."""

    specials = ("Surv", "strata")

    horizon: Horizons | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.horizon is not None:
            object.__setattr__(self, "horizon", checked_horizon(self.horizon))

    def terms(self, header: tuple[str, ...]) -> Terms:
        """The baseline hazard does an intercept's work, so as in R `- 1` changes nothing."""
        return replace(super().terms(header), intercept=True)

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        if weights is not None and not weights.all():
            raise RvalidError("The weights of a Cox model must be above 0. Leave rows out with subset=.")
        return survival_response(name, value, self.horizon, self.event)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Cox(ProportionalHazards):
    """The specification of a `coxph`."""

    start: Mapping[tuple[str, tuple[str, ...]], Floats] = field(default_factory=dict)
    """Coefficients to start from, by the cause and the names of the columns."""

    def __repr__(self) -> str:
        return self.describe("coxph", *([] if self.horizon is None else [f"horizon={written(self.horizon)}"]))

    @property
    def traits(self) -> Traits:
        return Traits(has_coefficients=True, proportional_hazards=True)

    def kind(self, setting: Setting) -> str:
        each = " of each cause" if isinstance(setting.response, Survival) and setting.response.states else ""
        return f"a Cox proportional hazards model{each} (Efron's method for tied times)"

    def shortcut(self, sample: Sample, splits: Splits, want: Want, tick: Callable[[int], Any]) -> FoldResults | str:
        if want == "coefficients":
            return "each fold's coefficients come from its own fit"
        try:
            full = self.train(sample)
        except RvalidError:
            return "the model cannot be fitted to all the rows"
        if full.design.learns_from_rows:
            return "a term learns from the training rows"
        if full.notes or full.strata.names or len(full.causes) > 1 or not len(full.solution.beta):
            return "the shortcut is for one cause, one stratum and finite coefficients"
        return solve_folds(full.solution, full.horizons, splits, want == "everywhere", tick)

    def primed(self, sample: Sample) -> Self:
        finite = [each for each in self.train(sample).causes if not each.notes]
        return replace(self, start={(each.cause, each.design.names): each.solution.beta for each in finite})

    def train(self, sample: Sample) -> TrainedCox:
        times = sample.response
        assert isinstance(times, Survival)
        if not times.events.any():
            raise RvalidError("The training rows have no events. Spread the events over the folds with strata=.")
        own = self._train_cause(sample, times, times.event_code)
        if not times.states:
            return own
        codes = np.setdiff1d(times.status, [0, times.event_code]).astype(int)
        competing = [self._train_cause(sample, times, code) for code in codes]
        parts = {item.name: getattr(own, item.name) for item in fields(own)}
        parts["notes"] = list(dict.fromkeys(note for cause in (own, *competing) for note in cause.notes))
        return TrainedCompetingRisks(**parts, competing=competing)

    def _train_cause(self, sample: Sample, times: Survival, code: int) -> TrainedCox:
        """The model of the hazard of one value of the status, with every other counted as censoring."""
        cause = times.states[code] if times.states else ""
        variables, design = self.learn(replace(sample, table=as_seen_by(cause, sample.table)) if cause else sample)
        strata = Strata.learn(design, variables, len(times))
        columns, offset = predictors(design, variables, len(times))
        require_finite(columns)
        sets = times.risk_sets(strata.of(variables, len(times)), len(strata.seen))
        weights = self.row_weights(sample)
        data = CoxData(columns, sets, 1.0 * (times.status == code), weights, offset)
        solution = CoxSolution(data, self.start.get((cause, design.names)))
        return TrainedCox(
            design=design,
            notes=_fitting_notes(solution, design.names[1:], cause),
            model=self,
            sample=sample,
            horizons=times.horizons,
            strata=strata,
            solution=solution,
            cause=cause,
        )


def _fitting_notes(solution: CoxSolution, names: tuple[str, ...], cause: str) -> list[Note]:
    notes = fit_notes(names, solution.kept)
    causes, which = ((cause,), " for the cause {details}") if cause else ((), "")
    if solution.is_monotone:
        notes.append(Note("monotone", causes, _MONOTONE.replace("{where}", which + "{where}")))
    elif not solution.converged:
        notes.append(Note("unconverged", message=_UNCONVERGED))
    return notes


@model_function
def coxph(
    formula: str,
    data: Data | None = None,
    *,
    horizon: Horizons | None = None,
    event: Hashable = None,
    weights: PerRow | None = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, object] | None = None,
) -> Model | Fit:
    """A Cox proportional hazards model, with Efron's method for ties. In R: ``survival::coxph``.

    `predict` gives R's linear predictor, and with ``type="response"`` the chance of the event by the horizon, as from
    ``survfit``. That chance is what is validated. As in R, ``type="risk"`` is a hazard ratio.

    Parameters
    ----------
    formula
        Such as ``"Surv(time, status) ~ age + strata(site)"``. The times are right-censored, and the status is 0/1,
        1/2 or logical. Each stratum has its own baseline hazard.
    horizon
        The time by which risks are predicted, or a list of times, which one fit then serves. By default the median
        of all the times, before any split.
    event
        The value of the status to predict. A status of three or more values has competing risks, and 0 or a
        factor's first level is censoring. Each cause then gets a Cox model, and the risk is the cumulative incidence,
        as from ``riskRegression::CSC``. `coef` and `tidy` give the event's model, and `summary` every cause's.
    weights
        Above 0. As in R, any that are not whole numbers make the standard errors robust.
    data, subset, offset, env
        As for `lm`.

    Examples
    --------
    >>> fit = coxph("Surv(years, died) ~ age + stage", dataset("patients"), horizon=5)
    >>> predict(fit, {"age": [60], "stage": ["II"]}, type="response").round(2).item()
    0.33
    """
    model = Cox(
        formula=formula,
        horizon=horizon,
        event=event,
        weights=weights,
        subset=subset,
        offset=offset,
        env=env,
    )
    return fit_or_specify(model, data)
