"""Checks that the data can identify the variances of the random effects."""

from collections.abc import Sequence

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.models.mixed.bfgs import DIFFERENCE_STEP, FLAT_CURVATURE
from rvalid.models.mixed.design import TermRows
from rvalid.models.mixed.likelihood import MixedLikelihood, MixedSolution
from rvalid.text import clip, quoted


def check_terms(terms: Sequence[TermRows], y: Floats, weights: Floats, family: Family) -> None:
    """lme4's checks. Counts may have an effect for each row, which is how overdispersion is modelled."""
    used = weights > 0
    n = int(used.sum())
    is_yes_or_no = family.response_kind == "binary" and weights.max() <= 1
    for term in terms:
        group = repr(clip(term.group))
        n_levels = np.count_nonzero(np.bincount(term.codes[used]))
        if n_levels < 2:
            raise RvalidError(
                f"The grouping factor {group} has only one level in the rows used, so it has no variance to estimate. "
                "Take its term out of the formula."
            )
        if n_levels == n and (family.has_dispersion or is_yes_or_no):
            raise RvalidError(
                f"The grouping factor {group} has a level for every row, {n:,} in all, so its variance cannot be told "
                "from that of the rows themselves. Group by a column whose values repeat, or use lm() or glm()."
            )
        if family.has_dispersion and np.ptp(y[used]) > 0 and constant_within(term, y, weights):
            raise RvalidError(
                f"The response never varies within a level of {group}, which leaves no residual variance. "
                "If it belongs to the whole cluster, give lm() one row for each."
            )
        n_effects = n_levels * len(term.names)
        if len(term.names) > 1 and (n_effects > n or (n_effects == n and family.has_dispersion)):
            raise RvalidError(
                f"The effects {quoted(term.names)} for {n_levels:,} levels of {group} make {n_effects:,} random "
                f"effects, too many for {n:,} rows to tell their variances. Drop a random slope."
            )
        if not term.columns[:, used].any():
            raise RvalidError(
                f"The random effect {quoted(term.names)} of {group} is zero in every row used. "
                "Take it out of the formula."
            )


def constant_within(term: TermRows, y: Floats, weights: Floats) -> bool:
    """Whether all the rows of a level have the same response."""
    codes, y = term.codes[weights > 0], y[weights > 0]
    one_of_each = np.empty(term.n_levels)
    one_of_each[codes] = y
    return bool(np.all(y == one_of_each[codes]))


def has_ridge(problem: MixedLikelihood, solution: MixedSolution) -> bool:
    """Whether the likelihood is level along some change in θ. That of a singular fit often is, to no harm."""
    if solution.has_no_variance.any() or solution.status != "converged":
        return False
    hessian = problem.scaled_hessian(solution)[0]
    if not np.isfinite(hessian).all():
        return False
    return bool(np.linalg.eigvalsh(hessian)[0] < FLAT_CURVATURE + DIFFERENCE_STEP**2 * np.abs(hessian).max())
