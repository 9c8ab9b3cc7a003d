"""An lm or a glm fitted again to some of its columns."""

from collections.abc import Sequence

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import warn
from rvalid.models.base.notes import Note, describe
from rvalid.models.base.term_tests import Deviance
from rvalid.models.linear.estimates import Estimates
from rvalid.models.linear.fitting import GLM_TOLERANCE, LM_TOLERANCE
from rvalid.models.linear.inference import deviance, likelihood_on
from rvalid.models.linear.linalg import independent, lengths, triangle


def deviances(fit: Estimates, subsets: Sequence[Ints]) -> list[Deviance]:
    """The subsets count aliased columns too, since one may come back when another is dropped."""
    columns = fit.design.columns(fit.variables, len(fit.y))
    # One decomposition serves every subset: it keeps the lengths of the columns and the angles between them.
    rotated = triangle(np.vstack([columns, fit.y - fit.offset]), fit.weights)
    found = []
    for subset in subsets:
        kept = subset
        upper = np.asarray(np.linalg.qr(rotated[:, subset], mode="r"))
        if len(subset):
            positions, upper, _ = independent(upper, lengths(upper), LM_TOLERANCE if fit.is_lm else GLM_TOLERANCE)
            kept = subset[positions]
        if len(subset) == len(columns):
            value = deviance(fit)
        elif fit.family.is_linear:
            value = _residual_sum_of_squares(rotated[:, kept], rotated[:, -1])
        else:
            value = _least_deviance(fit, columns[kept], upper)
        found.append(Deviance(value, int(np.count_nonzero(fit.weights)) - len(kept)))
    return found


def _residual_sum_of_squares(matrix: Floats, y: Floats) -> float:
    basis = np.linalg.qr(matrix).Q
    return float(np.sum((y - basis @ (y @ basis)) ** 2))


def _least_deviance(fit: Estimates, columns: Floats, upper: Floats) -> float:
    from scipy.linalg import solve_triangular

    if len(columns) == 0:
        return likelihood_on(fit, columns).deviance(fit.offset[fit.weights > 0])
    problem = likelihood_on(fit, solve_triangular(upper, columns, trans="T"))
    best = problem.maximise()
    if best.status == "unconverged":
        warn(describe([Note("unconverged")], ["a model with fewer terms"]))
    return problem.deviance(problem.eta(best.beta))
