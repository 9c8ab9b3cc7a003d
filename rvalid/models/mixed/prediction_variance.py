"""The variance of a mixed model's linear predictor, and the degrees of freedom of that variance."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats
from rvalid.models.mixed.bfgs import DIFFERENCE_STEP, FLAT_CURVATURE
from rvalid.models.mixed.design import TermRows
from rvalid.models.mixed.effects import sandwich
from rvalid.models.mixed.estimates import MixedEstimates
from rvalid.models.mixed.reml import ProfiledLikelihood
from rvalid.numerics.linalg import blocks


def leverages(estimates: MixedEstimates) -> Floats:
    """The diagonal of the matrix that takes the working response to the fitted linear predictor."""
    problem, factor = estimates.problem, estimates.solution.factor
    weights = problem.working_weights(estimates.solution)
    information, left = problem.fixed_information(factor, weights)
    of_random = problem.effects.row_variances(sandwich(problem.precision(factor, weights).cell_inverses, factor.T))
    return np.asarray(weights * (of_random + np.sum(left * np.linalg.solve(information, left), axis=0)))


def mean_variances(estimates: MixedEstimates, columns: Floats, terms: Sequence[TermRows]) -> Floats:
    """The variance of each new row's x'β + z'b, from the joint covariance of the fixed effects and the modes.

    With a = Λ'z, it is σ² (a'M⁻¹a + r'(X'V⁻¹X)⁻¹r), where r = x − X'WZΛM⁻¹a. A new level adds nothing to z.
    `columns` are the fixed ones that were kept.
    """
    problem, factor = estimates.problem, estimates.solution.factor
    effects = problem.effects
    weights = problem.working_weights(estimates.solution)
    precision = problem.precision(factor, weights)
    links = effects.multiply(factor.T, effects.z_transposed @ (problem.basis * weights).T) if len(columns) else None
    left = estimates.fixed.back[estimates.fixed.kept].T @ columns
    variances = np.zeros(columns.shape[1])
    for rows in blocks(len(variances) if terms else 0, effects.size, least=32):
        loadings = _loadings(estimates, terms, rows)
        solved = precision.solve(loadings)
        variances[rows] = np.sum(loadings * solved, axis=0)
        if links is not None:
            left[:, rows] -= links.T @ solved
    information = problem.fixed_information(factor, weights)[0]
    variances += np.sum(left * np.linalg.solve(information, left), axis=0)
    return estimates.solution.sigma**2 * variances


def _loadings(estimates: MixedEstimates, terms: Sequence[TermRows], rows: slice) -> Floats:
    """Λ'z, with a column for each of some rows."""
    effects = estimates.problem.effects
    loadings = np.zeros((effects.size, len(terms[0].codes[rows])))
    for term, standardised, root in zip(terms, estimates.terms, estimates.roots, strict=True):
        codes = term.codes[rows]
        known = np.flatnonzero(codes >= 0)
        places = estimates.by_level(standardised, effects.cell_effects[:, standardised.columns])
        loadings[places[codes[known]], known[:, None]] = term.columns[:, rows][:, known].T @ root
    return loadings


def new_level_variances(estimates: MixedEstimates, terms: Sequence[TermRows]) -> Floats:
    """The variance of the random effects that each row has at levels that were never seen."""
    parts = [
        np.where(term.codes < 0, np.sum((root.T @ term.columns) ** 2, axis=0), 0)
        for term, root in zip(terms, estimates.roots, strict=True)
    ]
    return np.asarray(estimates.solution.sigma**2 * np.sum(parts, axis=0))


def satterthwaite_df(estimates: MixedEstimates, variances_under: Callable[[MixedEstimates], Floats]) -> Floats:
    """2v² / var(v) for each estimated variance v, by the delta method (Satterthwaite 1946). Infinite for a glmer.

    v varies with θ, and independently with the residual variance at a given θ, to which it is proportional.
    """
    problem, variances = estimates.problem, variances_under(estimates)
    if not isinstance(problem, ProfiledLikelihood):
        return np.full(len(variances), np.inf)
    theta = problem.effects.parameters(estimates.solution.factor)
    hessian, sizes = problem.scaled_hessian(estimates.solution)
    curvatures, directions = np.linalg.eigh(np.nan_to_num(hessian))
    relative_variance = np.full(len(variances), 2 / problem.df)
    for curvature, step in zip(curvatures, DIFFERENCE_STEP * sizes * directions.T, strict=True):
        if curvature > FLAT_CURVATURE:
            above, below = (replace(estimates, solution=problem.solution_at(theta + way * step)) for way in (1, -1))
            slope = (variances_under(above) - variances_under(below)) / (2 * DIFFERENCE_STEP)
            relative_variance += 2 / curvature * np.where(variances > 0, slope / variances, 0) ** 2
    return np.asarray(2 / relative_variance)
