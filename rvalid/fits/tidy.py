"""A fit as tables, after R's broom."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice, flag, fraction
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.fits.fold_coefficients import bootstrap_intervals, coefficients_by_fold
from rvalid.fits.given_fits import Fits, able, comparable_fits, is_one, why_likelihoods_differ
from rvalid.fits.predict import predict
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.reading import read_new
from rvalid.formula.syntax import names_in
from rvalid.formula.values.vectors import vector
from rvalid.frames import Data, as_frame
from rvalid.models.base.abilities import (
    HasCoefficients,
    HasDiagnostics,
    HasInference,
    HasProfile,
    HasRandomEffects,
    HasResiduals,
)
from rvalid.models.base.model import Fit
from rvalid.models.base.traits import common_traits
from rvalid.results.validation import Validation, runs_of
from rvalid.text import clip, quoted

_INFERENCE = ("std_error", "statistic", "p_value", "conf_low", "conf_high")


def is_inference(column: str) -> bool:
    """Whether a column of `tidy`, `glance` or `anova` is a standard error, a test or a bound."""
    return column.startswith(_INFERENCE)


def with_notes(table: pd.DataFrame, *fits: Fit) -> pd.DataFrame:
    """The table with what its reader should know of the fits, and with NaN for any inference that they withhold."""
    if any(fit.trained.why_no_inference for fit in fits):
        table[list(filter(is_inference, table.columns))] = np.nan
    caveats = [caveat for fit in fits for caveat in fit.trained.caveats]
    if notes := list(dict.fromkeys([*table.attrs.get("notes", ()), *caveats])):
        table.attrs["notes"] = notes
    return table


def coef(x: Fit | Validation) -> pd.Series | pd.DataFrame:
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
    return coefficients_by_fold(runs_of(x, "coef"))


def tidy(
    fit: Fit | Validation,
    conf_int: bool = False,
    *,
    level: float = 0.95,
    exponentiate: bool = False,
    effects: str = "fixed",
) -> pd.DataFrame:
    """A row for each coefficient. In R: ``broom::tidy``, and for a bootstrap ``rsample::int_pctl``.

    Parameters
    ----------
    fit
        A fit, or the result of `bootstrap`. That gives each `estimate` on all the rows, its `bias` and `std_error`
        over the resamples, and always their percentile interval. A `glmnet` has only estimates. So has
        a fit that was selected by `step` or `tune`, or imputed only once: its other columns are NaN.
    conf_int, level
        Add confidence intervals: from the t distribution for an lm, and from the profile likelihood for a glm.
    exponentiate
        Give the estimate and its interval as odds, rate or hazard ratios.
    effects
        ``"ran_pars"`` gives a mixed model's standard deviations and correlations.

    Examples
    --------
    >>> tidy(lm("mpg ~ horsepower", dataset("auto"))).round(3)
              term  estimate  std_error  statistic  p_value
    0  (Intercept)    39.936      0.717     55.660      0.0
    1   horsepower    -0.158      0.006    -24.489      0.0
    """
    level = fraction("level", level)
    conf_int = flag("conf_int", conf_int)
    exponentiate = flag("exponentiate", exponentiate)
    if choice("effects", effects, ["fixed", "ran_pars"]) == "ran_pars":
        if conf_int or exponentiate:
            raise RvalidError("conf_int and exponentiate are for fixed effects. Leave them out with 'ran_pars'.")
        return able(fit, HasRandomEffects, "effects='ran_pars'", "lmer or glmer").random_parameters()
    if isinstance(fit, pd.DataFrame):
        runs = runs_of(fit, "tidy")
        table = bootstrap_intervals(runs, level)
        return _as_ratios(table, common_traits(run.model.traits for run in runs).ratio_name) if exponentiate else table
    if not conf_int and _has_only_estimates(fit):
        table = coef(fit).reset_index()
        return _as_ratios(table, fit.model.traits.ratio_name) if exponentiate else table
    inference = able(fit, HasInference, "tidy(conf_int=True)" if conf_int else "tidy")
    table = inference.tidy(level if conf_int and not fit.trained.why_no_inference else None)
    if conf_int:
        table = table.assign(**{name: np.nan for name in ("conf_low", "conf_high") if name not in table})
        table.attrs["level"] = level
    table = with_notes(table, fit)
    return _as_ratios(table, inference.ratio_name) if exponentiate else table


def _has_only_estimates(fit: Any) -> bool:
    return isinstance(fit, Fit) and bool(fit.trained.can(HasCoefficients)) and not fit.trained.can(HasInference)


def confint(fit: Fit | Validation, parm: str | Sequence[str] | None = None, level: float = 0.95) -> pd.DataFrame:
    """The intervals of `tidy` alone: `term`, `conf_low` and `conf_high`. In R: ``confint``.

    As in R, a mixed model's come from the profile likelihood here, and are Wald's in `tidy`.

    Parameters
    ----------
    fit, level
        As for `tidy`.
    parm
        The name of a coefficient, or a list of them. By default all.

    Examples
    --------
    >>> confint(lm("mpg ~ horsepower", dataset("auto"))).round(3)
              term  conf_low  conf_high
    0  (Intercept)    38.525     41.347
    1   horsepower    -0.171     -0.145
    """
    if not isinstance(parm, str | list | tuple | None):
        raise RvalidError(f"parm must name coefficients, not be {clip(repr(parm))}. Pass a level as level=0.9.")
    if not isinstance(fit, pd.DataFrame):
        able(fit, HasInference, "confint")
        if cause := fit.trained.why_no_inference:
            raise RvalidError(f"confint does not apply to {fit.model!r}. {cause}")
    table = tidy(fit, conf_int=True, level=level)
    table = table.drop(columns=["estimate", "bias", "std_error", "statistic", "df", "p_value"], errors="ignore")
    if parm is not None:
        table = _rows_of(table, [parm] if isinstance(parm, str) else list(parm))
    if isinstance(fit, Fit) and (profiled := fit.trained.can(HasProfile)):
        table[["conf_low", "conf_high"]] = profiled.profile_limits(list(table.term), level)
    return table


def _rows_of(table: pd.DataFrame, terms: list[str]) -> pd.DataFrame:
    if unknown := [name for name in terms if name not in set(table.term)]:
        raise RvalidError(f"There is no coefficient {quoted(unknown, last='or')}. The fit has {quoted(table.term)}.")
    return table[table.term.isin(terms)].reset_index(drop=True)


def _as_ratios(table: pd.DataFrame, name: str) -> pd.DataFrame:
    ratios = table.columns.intersection(["estimate", "conf_low", "conf_high"])
    with np.errstate(over="ignore"):
        table[ratios] = np.exp(table[ratios])
    table.attrs["estimate"] = name
    return table


def glance(fit: Fits, *fits: Fit) -> pd.DataFrame:
    """One row of statistics for each whole fit. In R: ``broom::glance``.

    Parameters
    ----------
    fit, fits
        One fit that has standard errors, or several fitted to the same rows and response, which may come in a list or
        a dict. Several get a `model` column.

    Examples
    --------
    >>> glance(lm("mpg ~ horsepower", dataset("auto")))[["r_squared", "sigma", "aic", "nobs"]].round(3)
       r_squared  sigma       aic  nobs
    0      0.606  4.906  2363.324   392
    """
    if is_one(fit, fits):
        return pd.DataFrame([_statistics(fit)])
    named = comparable_fits(fit, fits, "glance")
    table = pd.DataFrame([{"model": label} | _statistics(each) for label, each in named])
    if cause := why_likelihoods_differ(named):
        raise RvalidError(cause)
    return table


def _statistics(fit: Any) -> dict[str, Any]:
    row = able(fit, HasInference, "glance").glance()
    return row | dict.fromkeys(filter(is_inference, row), np.nan) if fit.trained.why_no_inference else row


def augment(fit: Fit, newdata: Data | None = None) -> pd.DataFrame:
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
