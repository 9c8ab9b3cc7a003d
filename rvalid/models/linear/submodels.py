"""An lm or a glm fitted again to some of its columns."""

from collections.abc import Sequence

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.models.base.term_tests import Deviance
from rvalid.models.linear.estimates import GlmEstimates
from rvalid.numerics.linalg import GLM_TOLERANCE, LM_TOLERANCE, orthonormalise, triangle


def deviances(fit: GlmEstimates, subsets: Sequence[Ints]) -> list[Deviance]:
    """The subsets count aliased columns too, since one may come back when another is dropped."""
    columns = fit.design.columns(fit.variables, len(fit.y))
    # One decomposition serves every subset: it keeps the lengths of the columns and the angles between them.
    rotated = triangle(np.vstack([columns, fit.y - fit.offset]), fit.weights)
    found = []
    for subset in subsets:
        qr = orthonormalise(rotated[:, subset].T, None, LM_TOLERANCE if fit.is_lm else GLM_TOLERANCE)
        if len(subset) == len(columns):
            value = fit.deviance()
        elif fit.family.is_linear:
            value = _residual_sum_of_squares(rotated[:, subset[qr.kept]], rotated[:, -1])
        else:
            value = _least_deviance(fit, qr.basis(columns[subset]))
        found.append(Deviance(value, int(np.count_nonzero(fit.weights)) - len(qr.kept)))
    return found


def _residual_sum_of_squares(matrix: Floats, y: Floats) -> float:
    basis = np.linalg.qr(matrix).Q
    return float(np.sum((y - basis @ (y @ basis)) ** 2))


def _least_deviance(fit: GlmEstimates, basis: Floats) -> float:
    """NaN, and so no test, where the likelihood's maximum was not found."""
    problem = fit.likelihood_on(basis)
    if len(basis) == 0:
        return problem.deviance(problem.offset)
    best = problem.maximise()
    if best.status == "unconverged":
        return np.nan
    return problem.deviance(problem.eta(best.beta))
