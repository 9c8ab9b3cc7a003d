"""The calls into statsmodels, which fits an orthonormal basis of the model matrix so that scale does no harm."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.models.linear.likelihood import Likelihood, Maximum, Solution, Status


def solve(problem: Likelihood, polish: bool) -> Solution:
    """Fit as R does. With `polish`, go on past R's stopping rule to the maximum itself."""
    if len(problem.columns) == 0:
        with np.errstate(all="ignore"):
            return Solution(np.empty(0), problem.weights * problem.family.working(problem.offset, problem.y)[1], 0)
    if problem.family.is_linear:
        from statsmodels.regression.linear_model import WLS

        model = WLS(problem.y - problem.offset, problem.columns.T, problem.weights, hasconst=False)
        return Solution(model.fit().params, problem.weights)
    found = _iterate(problem, None)
    best = problem.maximise(found.beta) if found and found.status == "converged" else None
    if found is None or best is None or best.status != "converged":
        found, best = _recover(problem, found)
    exact = polish and best.status == "converged"
    return found._replace(beta=best.beta if exact else found.beta, status=best.status)


def _recover(problem: Likelihood, first: Solution | None) -> tuple[Solution, Maximum]:
    """statsmodels never halves a step, so it can leave the range of the means, oscillate or overshoot for good.

    A careful climb tells that from separation, and gives statsmodels a start if there is a maximum.
    """
    best = problem.maximise()
    lowest = problem.deviance(problem.eta(best.beta))
    if best.status == "converged":
        first = _iterate(problem, best.beta)
    if first and (best.status == "converged" or problem.deviance(problem.eta(first.beta)) < lowest + 0.01):
        return first, best
    if not np.isfinite(lowest):
        raise RvalidError(
            f"No coefficients were found that keep the fitted means within the range of {problem.family!r}. "
            "Try another link."
        )
    with np.errstate(all="ignore"):
        return Solution(
            best.beta, problem.weights * problem.family.working(problem.eta(best.beta), problem.y)[1], 25
        ), best


def _family(family: Family) -> Any:
    from statsmodels.genmod import families

    kind = getattr(families, family.statsmodels)
    return kind(getattr(families.links, family.curve.statsmodels)(), check_link=False)


def _glm(y: Any, x: Any, family: Family, weights: Floats, offset: Floats, constant: bool) -> Any:
    from statsmodels.genmod.generalized_linear_model import GLM

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return GLM(y, x, _family(family), offset=offset, var_weights=weights, hasconst=constant)


def _iterate(problem: Likelihood, start: Floats | None) -> Solution | None:
    model = _glm(problem.y, problem.columns.T, problem.family, problem.weights, problem.offset, False)
    model.family.starting_mu = lambda y: problem.family.start(y, problem.weights)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            # A fixed scale makes the stopping rule R's, which is on the unscaled deviance.
            results = model.fit(start, maxiter=25, scale=1.0, atol=1e-9, rtol=1e-8)
        except ValueError:
            return None
    if not np.isfinite(problem.deviance(problem.eta(results.params))):
        return None
    status: Status = "converged" if results.converged else "unconverged"
    return Solution(results.params, model.weights, results.fit_history["iteration"], status)


def results_object(
    y: pd.Series,
    x: pd.DataFrame,
    weights: Floats,
    offset: Floats,
    family: Family | None,
    beta: Floats,
    unscaled: Floats,
    dispersion: float,
) -> Any:
    """The solution as a statsmodels results object, in the user's own columns. No family means least squares."""
    from statsmodels.genmod.generalized_linear_model import GLMResults, GLMResultsWrapper
    from statsmodels.regression import linear_model

    constant = "(Intercept)" in x.columns
    if family is not None:
        model = _glm(y, x, family, weights, offset, constant)
        model.df_model, model.df_resid, model.scale = len(beta) - constant, len(y) - len(beta), dispersion
        model.scaletype, model.mu = dispersion, model.predict(beta)
        model.weights = weights * model.family.weights(model.mu)
        results = GLMResults(model, beta, unscaled, dispersion, use_t=family.has_dispersion)
        results.method, results.fit_history, results.mle_settings = "IRLS", {}, {"optimizer": "IRLS"}
        return GLMResultsWrapper(results)
    plain = np.all(weights == 1)
    model = (
        linear_model.OLS(y - offset, x, hasconst=constant)
        if plain
        else linear_model.WLS(y - offset, x, weights, hasconst=constant)
    )
    model.rank, model.normalized_cov_params, model.pinv_wexog = len(beta), unscaled, unscaled @ model.wexog.T
    kind = linear_model.OLSResults if plain else linear_model.RegressionResults
    return linear_model.RegressionResultsWrapper(kind(model, beta, normalized_cov_params=unscaled))
