"""The fit of an lm or a glm as tables, after R's broom."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import flag, fraction
from rvalid.arrays import Floats
from rvalid.assess.predicting import as_fit, predict
from rvalid.assess.sources import stack
from rvalid.errors import RvalidError, warn
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.reading import read_new
from rvalid.formula.syntax import names_in
from rvalid.formula.values.vectors import vector
from rvalid.frames import as_frame
from rvalid.metrics.intervals import p_value
from rvalid.models.fits import Fit
from rvalid.models.linear import inference
from rvalid.models.linear.regression import Regression, TrainedRegression
from rvalid.resampling.loop import run_folds
from rvalid.resampling.record import Record, Run
from rvalid.resampling.validation import record_of
from rvalid.text import quoted


def _regression(fit: Any, verb: str) -> TrainedRegression:
    trained = as_fit(fit, verb)._trained.final
    if not isinstance(trained, TrainedRegression):
        raise RvalidError(f"{verb} needs the fit of an lm or a glm. For a forest or a learner see fit.estimator.")
    return trained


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
        return as_fit(x, "coef")._trained.coefficients()
    record = record_of(x, "coef")
    runs = [run for run in record.runs if all(isinstance(part, Regression) for part in run.job.model.parts())]
    if not runs:
        raise RvalidError("Only an lm or a glm has coefficients, and this result has neither.")
    return stack((run.label, _by_fold(record, run)) for run in runs)


def _by_fold(record: Record, run: Run) -> dict[str, Any]:
    table = run_folds(replace(run.job, want="coefficients"), record.n_jobs, record.progress).coefficients
    assert table is not None
    folds, splits = table.index.to_numpy(int), run.job.splits
    return {
        "rep": splits.rep[folds],
        "fold": splits.fold[folds],
        "term": table.term.array,
        "estimate": table.estimate.to_numpy(),
    }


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
    trained, level = _regression(fit, "tidy"), fraction("level", level)
    errors = inference.std_errors(trained)
    if trained.model.distribution.is_linear and trained.dispersion < 1e-28 * np.mean(trained.working * trained.eta**2):
        warn("The fit is perfect but for rounding, so its standard errors and p-values mean nothing.")
    with np.errstate(all="ignore"):
        statistic = trained.beta / errors
    columns = {
        "estimate": trained.beta,
        "std_error": errors,
        "statistic": statistic,
        "p_value": p_value(statistic, inference.wald_df(trained)),
    }
    if flag("conf_int", conf_int):
        columns["conf_low"], columns["conf_high"] = inference.confidence_limits(trained, level)
        if len(open_ended := trained.kept[np.isnan(columns["conf_low"] + columns["conf_high"]) & (errors > 0)]):
            warn(f"The profile of {quoted(trained.design.names[j] for j in open_ended)} is too flat for a limit.")
    if flag("exponentiate", exponentiate):
        with np.errstate(over="ignore"):
            columns |= {
                name: np.exp(columns[name]) for name in ("estimate", "conf_low", "conf_high") if name in columns
            }
    table = pd.DataFrame(
        {"term": pd.array(trained.design.names, str)}
        | {name: trained.spread(values) for name, values in columns.items()}
    )
    if conf_int:
        table.attrs["level"] = level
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
    trained = _regression(fit, "glance")
    (log_lik, parameters), n = inference.log_likelihood(trained), int(np.count_nonzero(trained.weights))
    if trained.model.family is None:
        own = inference.explained(trained)
    else:
        own = {"null_deviance": inference.null_deviance(trained), "df_null": n - trained.design.terms.intercept}
    shared = {
        "log_lik": log_lik,
        "aic": 2 * parameters - 2 * log_lik,
        # R counts a glm's rows of zero weight here, though not an lm's.
        "bic": np.log(n if trained.model.family is None else len(trained.weights)) * parameters - 2 * log_lik,
        "deviance": inference.deviance(trained),
        "df_residual": trained.df_residual,
        "nobs": n,
    }
    return pd.DataFrame([own | shared])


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
        trained, frame = _regression(fit, "augment"), fit._frame.iloc[fit._rows]
        added = {"fitted": trained.eta, "resid": inference.residuals_of(trained, None)} | inference.diagnostics(trained)
    else:
        frame = as_frame(newdata, "newdata")
        added = {"fitted": predict(fit, frame).to_numpy()} | _new_residuals(fit, frame)
    return frame.rename(columns={name: f"{name}_data" for name in added}).assign(**added)


def _new_residuals(fit: Fit, frame: pd.DataFrame) -> dict[str, Floats]:
    trained = fit._trained.final
    design, response = trained.design, trained.design.terms.response
    if not isinstance(trained, TrainedRegression) or trained.model.family or response is None:
        return {}
    if not all(name in frame.columns for name in names_in(response) if name in design.source.columns):
        return {}
    # The response learns on the training rows, as the terms do, and is then replayed.
    learned = Evaluator(design.source, design.env, {})
    learned.variable(response)
    actual = Evaluator(read_new(frame, design.source, [response]), design.env, learned.store, True).variable(response)
    return {"resid": vector(actual) - trained.predict(fit._read(frame))}
