"""One fit by statsmodels, with R's start and R's rule for stopping."""

from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.models.linear.likelihood import Likelihood, Maximum, Solution, Status
from rvalid.threads import captured_warnings


def solve(problem: Likelihood, polish: bool) -> Solution:
    """Fit as R does. With `polish`, go on past R's stopping rule to the maximum itself."""
    if len(problem.columns) == 0:
        return Solution(np.empty(0), problem.working_weights(np.empty(0)), 0)
    if problem.family.is_linear:
        from statsmodels.regression.linear_model import WLS

        model = WLS(problem.y - problem.offset, problem.columns.T, problem.weights, hasconst=False)
        return Solution(model.fit().params, problem.weights)
    found = _iterate(problem, None)
    best = problem.maximise(found.beta) if found and found.status == "converged" else None
    if found is None or best is None or best.status != "converged":
        found, best = _recover(problem, found)
    if polish and best.status == "converged":
        return Solution(best.beta, problem.working_weights(best.beta), found.iterations)
    return found._replace(status=best.status)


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
    return Solution(best.beta, problem.working_weights(best.beta), 25), best


def statsmodels_family(family: Family) -> Any:
    from statsmodels.genmod import families

    link = getattr(families.links, family.curve.statsmodels)()
    return getattr(families, family.statsmodels)(link, check_link=False, **family.statsmodels_arguments)


def _iterate(problem: Likelihood, start: Floats | None) -> Solution | None:
    from statsmodels.genmod.generalized_linear_model import GLM

    with captured_warnings(), np.errstate(all="ignore"):
        family = statsmodels_family(problem.family)
        family.starting_mu = lambda y: problem.family.start(y, problem.weights)
        model = GLM(problem.y, problem.columns.T, family, problem.offset, var_weights=problem.weights, hasconst=False)
        try:
            # A fixed scale makes the stopping rule R's, which is on the unscaled deviance.
            results = model.fit(start, maxiter=25, scale=1.0, atol=1e-9, rtol=1e-8)
        except ValueError:
            return None
    if not np.isfinite(problem.deviance(problem.eta(results.params))):
        return None
    status: Status = "converged" if results.converged else "unconverged"
    return Solution(results.params, model.weights, results.fit_history["iteration"], status)
