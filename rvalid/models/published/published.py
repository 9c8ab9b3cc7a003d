"""A fit made from a paper's coefficients."""

from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from rvalid.errors import RvalidError
from rvalid.families import Family, as_family, gaussian
from rvalid.formula.parser import parse_formula
from rvalid.formula.syntax import is_call
from rvalid.models.base.model import Fit
from rvalid.models.published.cox import PublishedCox
from rvalid.models.published.model import Published
from rvalid.responses.by_family import check_event


def published(
    formula: str,
    coefficients: Mapping[str, float] | pd.Series,
    family: Family | str = gaussian,
    *,
    event: Hashable = None,
    env: Mapping[str, object] | None = None,
    baseline_survival: float | Sequence[float] | None = None,
    horizon: float | Sequence[float] | None = None,
) -> Fit:
    """A fit from a paper's coefficients, for `predict`, `external` and `recalibrate`. In R: ``predRupdate``.

    Parameters
    ----------
    formula
        The paper's terms, with the response as the new data will name it. A term that learns from data, such as
        ``scale(age)``, is refused: write the paper's own numbers into it.
    coefficients
        By R's names for the columns, such as ``"(Intercept)"``, ``"sexmale"`` or ``"age:sexmale"``. A factor's one
        level without a coefficient is its reference. A coefficient that is missing or spare is refused.
    family, event, env
        As for `glm`. With competing risks, `event` is as for `coxph`, and the model is one of the cumulative
        incidence, such as Fine and Gray's.
    baseline_survival, horizon
        For a Cox model, whose response is ``Surv(time, status)``: the chance of no event by the horizon, where the
        linear predictor is 0. If the paper subtracts a mean from that, give minus the mean as ``"(Intercept)"``.
        Both may be lists. Without `baseline_survival` there is no risk, but the linear predictor can still be
        validated for its discrimination and its slope, and `recalibrate` gives it a baseline.

    Examples
    --------
    >>> score = published("hurricane ~ temp", {"(Intercept)": -37, "temp": 1.75}, binomial)
    >>> summary(external(score, dataset("hurricanes")), metrics="oe_ratio").estimate.round(2).item()
    0.94
    """
    family = as_family(family)
    given = coefficients.copy() if isinstance(coefficients, dict | pd.Series) else coefficients
    response = parse_formula(formula).response
    if response is not None and is_call(response, "Surv"):
        if family != gaussian:
            raise RvalidError("A Surv response makes a Cox model, which takes no family.")
        return PublishedCox(
            formula=formula,
            coefficients=given,
            event=event,
            env=env,
            baseline_survival=baseline_survival,
            horizon=horizon,
        ).as_fit()
    if baseline_survival is not None or horizon is not None:
        raise RvalidError("baseline_survival and horizon are for a Cox model, whose response is Surv(time, status).")
    check_event(event, family)
    return Published(formula=formula, coefficients=given, family=family, event=event, env=env).as_fit()
