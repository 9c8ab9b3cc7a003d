"""One fit by statsmodels, with R's start and R's rule for stopping.

Our own Fisher scoring only tells whether a maximum exists, and stands in where statsmodels cannot follow.
"""

from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.models.linear.likelihood import R_EPSILON, R_MAX_ITERATIONS, GlmSolution, Likelihood
from rvalid.numerics.newton import Maximum, Status
from rvalid.threads import captured_warnings

_R_RULE = {"maxiter": R_MAX_ITERATIONS, "atol": R_EPSILON / 10, "rtol": R_EPSILON}
_SETTLED = 1e-11  # A change in the coefficients, relative to the largest, that no prediction shows.
_SAME_DEVIANCE = 0.01  # Far less than any test could tell apart.


def solve(problem: Likelihood, to_maximum: bool) -> GlmSolution:
    """Fit as R does. With `to_maximum`, statsmodels goes on past R's stopping rule, as the shortcuts do."""
    if len(problem.columns) == 0:
        return GlmSolution(np.empty(0), problem.working_weights(np.empty(0)), 0)
    if problem.family.is_linear:
        from statsmodels.regression.linear_model import WLS

        model = WLS(problem.y - problem.offset, problem.columns.T, problem.weights, hasconst=False)
        return GlmSolution(model.fit().params, problem.weights)
    fit = _iterate(problem, None, _R_RULE)
    best = problem.maximise(fit.beta) if fit and fit.status == "converged" else None
    if fit is None or best is None or best.status != "converged":
        fit, best = _recover(problem, fit)
    if to_maximum and best.status == "converged":
        rule = {"maxiter": 200, "tol_criterion": "params", "atol": _SETTLED * (np.abs(fit.beta).max() or 1)}
        further = _iterate(problem, fit.beta, rule)
        if further and further.status == "converged":
            return GlmSolution(further.beta, problem.working_weights(further.beta), fit.iterations)
    return fit._replace(status=best.status)


def _recover(problem: Likelihood, first: GlmSolution | None) -> tuple[GlmSolution, Maximum]:
    """statsmodels never halves a step, so it can leave the range of the means, oscillate or overshoot for good.

    Scoring with step halving tells that from separation, and gives statsmodels a start if there is a maximum.
    """
    best = problem.maximise()
    lowest = problem.deviance(problem.eta(best.beta))
    if best.status == "converged":
        first = _iterate(problem, best.beta, _R_RULE)
    if first and (best.status == "converged" or problem.deviance(problem.eta(first.beta)) < lowest + _SAME_DEVIANCE):
        return first, best
    if not np.isfinite(lowest):
        raise RvalidError(
            f"No coefficients were found that keep the fitted means within the range of {problem.family!r}. "
            "Try another link."
        )
    return GlmSolution(best.beta, problem.working_weights(best.beta), R_MAX_ITERATIONS), best


def statsmodels_family(family: Family) -> Any:
    from statsmodels.genmod import families

    link = getattr(families.links, family.curve.statsmodels)()
    return getattr(families, family.statsmodels)(link, check_link=False, **family.statsmodels_arguments)


def _iterate(problem: Likelihood, start: Floats | None, rule: dict[str, Any]) -> GlmSolution | None:
    from statsmodels.genmod.generalized_linear_model import GLM

    with captured_warnings(), np.errstate(all="ignore"):
        family = statsmodels_family(problem.family)
        family.starting_mu = lambda y: problem.family.start(y, problem.weights)
        model = GLM(problem.y, problem.columns.T, family, problem.offset, var_weights=problem.weights, hasconst=False)
        try:
            # A fixed scale makes the stopping rule R's, which is on the unscaled deviance.
            results = model.fit(start, scale=1.0, **rule)
        except ValueError:
            return None
    if not np.isfinite(problem.deviance(problem.eta(results.params))):
        return None
    status: Status = "converged" if results.converged else "unconverged"
    return GlmSolution(results.params, model.weights, results.fit_history["iteration"], status)
