"""The fit of an lm or a glm as tables, after R's broom."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import flag, fraction
from rvalid.arrays import Floats
from rvalid.assess.predicting import predict
from rvalid.assess.sources import as_fit, stack
from rvalid.errors import RvalidError
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.reading import read_new
from rvalid.formula.syntax import names_in
from rvalid.formula.values.vectors import vector
from rvalid.frames import as_frame
from rvalid.models.abilities import HasCoefficients, HasDiagnostics, HasInference, HasResiduals
from rvalid.models.model import Fit
from rvalid.models.trained import Ability
from rvalid.resampling.loop import run_folds
from rvalid.resampling.record import Record, Run
from rvalid.resampling.validation import record_of


def able(fit: Any, ability: type[Ability], verb: str) -> Ability:
    """A fit as one of the abilities, or an error for the verb that needs it."""
    found = as_fit(fit, verb).trained.can(ability)
    if found is None:
        remedy = " For a forest or a learner see fit.estimator." if hasattr(fit, "estimator") else ""
        raise RvalidError(f"{verb} needs a fit such as that of an lm or a glm, and {fit.model!r} has none.{remedy}")
    return found


def coef(x: Any) -> Any:
    """The coefficients of a fit, or of every fold of a result. In R: ``coef``.

    Parameters
    ----------
    x
        A fit gives a Series, with NaN for aliased columns. A result gives a frame of `model`, `rep`, `fold`,
        `term` and `estimate`.

    Examples
    --------
    >>> coef(lm("mpg ~ factor(origin)", dataset("auto"))).round(2).to_dict()
    {'(Intercept)': 20.03, 'factor(origin)2': 7.57, 'factor(origin)3': 10.42}
    """
    if not isinstance(x, pd.DataFrame):
        return able(x, HasCoefficients, "coef").coefficients()
    record = record_of(x, "coef")
    runs = [run for run in record.runs if run.model.traits.has_coefficients]
    if not runs:
        raise RvalidError("No model in this result has coefficients, as an lm or a glm has.")
    return stack((run.label, _by_fold(record, run)) for run in runs)


def _by_fold(record: Record, run: Run) -> dict[str, Any]:
    table = run_folds(replace(run.job, want="coefficients"), record.n_jobs, record.progress).coefficients
    assert table is not None
    folds, splits = table.index.to_numpy(int), run.job.splits
    return {"rep": splits.rep[folds], "fold": splits.fold[folds]} | {name: table[name].array for name in table}


def tidy(fit: Fit, conf_int: bool = False, *, level: float = 0.95, exponentiate: bool = False) -> pd.DataFrame:
    """A row for each coefficient. In R: ``broom::tidy``.

    Parameters
    ----------
    fit
        The fit of an lm or a glm.
    conf_int, level
        Add confidence intervals: from the t distribution for an lm, and from the profile likelihood for a glm.
    exponentiate
        Give the estimate and its interval as odds or rate ratios.

    Examples
    --------
    >>> tidy(lm("mpg ~ horsepower", dataset("auto"))).round(3)
              term  estimate  std_error  statistic  p_value
    0  (Intercept)    39.936      0.717     55.660      0.0
    1   horsepower    -0.158      0.006    -24.489      0.0
    """
    inference = able(fit, HasInference, "tidy")
    level = fraction("level", level)
    table = inference.tidy(level if flag("conf_int", conf_int) else None)
    if flag("exponentiate", exponentiate):
        ratios = table.columns.intersection(["estimate", "conf_low", "conf_high"])
        with np.errstate(over="ignore"):
            table[ratios] = np.exp(table[ratios])
        table.attrs["estimate"] = inference.ratio_name
    if conf_int:
        table.attrs["level"] = level
    if fit.trained.caveats:
        table.attrs["notes"] = list(fit.trained.caveats)
    return table


def glance(fit: Fit) -> pd.DataFrame:
    """One row of statistics for the whole fit. In R: ``broom::glance``.

    Parameters
    ----------
    fit
        The fit of an lm or a glm.

    Examples
    --------
    >>> glance(lm("mpg ~ horsepower", dataset("auto")))[["r_squared", "sigma", "aic", "nobs"]].round(3)
       r_squared  sigma       aic  nobs
    0      0.606  4.906  2363.324   392
    """
    return pd.DataFrame([able(fit, HasInference, "glance").glance()])


def augment(fit: Fit, newdata: Any = None) -> pd.DataFrame:
    """The rows that were fitted, with their fitted values and diagnostics. In R: ``broom::augment``.

    Parameters
    ----------
    fit
        The fit of an lm or a glm. It adds `fitted`, `resid`, `hat`, `sigma`, `cooks_d` and `std_resid`; as in R,
        a glm's are on the link scale and from deviance residuals. A column of the data that has one of those
        names gets the ending "_data".
    newdata
        Other rows, for any fit. They get `fitted`, and for an lm `resid` if they hold the response.

    Examples
    --------
    >>> augment(lm("mpg ~ horsepower", dataset("auto"))).cooks_d.max().round(3).item()
    0.1
    """
    if newdata is None:
        added = able(fit, HasDiagnostics, "augment").diagnostics()
        frame = fit.frame.iloc[fit.rows]
    else:
        frame = as_frame(newdata, "newdata")
        added = {"fitted": predict(fit, frame).to_numpy()} | _new_residuals(fit, frame)
    return frame.rename(columns={name: f"{name}_data" for name in added}).assign(**added)


def _new_residuals(fit: Fit, frame: pd.DataFrame) -> dict[str, Floats]:
    design, response = fit.trained.design, fit.trained.design.terms.response
    has_residuals = fit.trained.can(HasResiduals)
    if has_residuals is None or has_residuals.usual_residual != "response" or response is None:
        return {}
    if not all(name in frame.columns for name in names_in(response) if name in design.source.columns):
        return {}
    # The response learns on the training rows, as the terms do, and is then replayed.
    learned = Evaluator(design.source, design.env, {})
    learned.variable(response)
    actual = Evaluator(read_new(frame, design.source, [response]), design.env, learned.store, True).variable(response)
    return {"resid": vector(actual) - fit.trained.predict(fit.read(frame))}
