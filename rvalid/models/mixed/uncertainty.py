"""The variance of a linear predictor, with the variance parameters taken as known."""

from collections.abc import Sequence

import numpy as np

from rvalid.arrays import Floats
from rvalid.models.linear.linalg import blocks
from rvalid.models.mixed.design import TermRows
from rvalid.models.mixed.effects import sandwich
from rvalid.models.mixed.estimates import Estimates


def leverages(estimates: Estimates) -> Floats:
    """The diagonal of the matrix that takes the working response to the fitted linear predictor."""
    problem, factor = estimates.problem, estimates.solution.factor
    weights = problem.working_weights(estimates.solution)
    information, left = problem.fixed_information(factor, weights)
    of_random = problem.effects.row_variances(sandwich(problem.precision(factor, weights).cell_inverses, factor.T))
    return np.asarray(weights * (of_random + np.sum(left * np.linalg.solve(information, left), axis=0)))


def mean_variances(estimates: Estimates, columns: Floats, terms: Sequence[TermRows]) -> Floats:
    """The variance of each new row's x'β + z'b, from the joint covariance of the fixed effects and the modes.

    With a = Λ'z, it is σ² (a'M⁻¹a + r'(X'V⁻¹X)⁻¹r), where r = x − X'WZΛM⁻¹a. A new level adds nothing to z.
    """
    problem, factor = estimates.problem, estimates.solution.factor
    effects = problem.effects
    weights = problem.working_weights(estimates.solution)
    precision = problem.precision(factor, weights)
    links = effects.multiply(factor.T, effects.z_transposed @ (problem.basis * weights).T) if len(columns) else None
    left = estimates.fixed.back.T @ columns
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


def _loadings(estimates: Estimates, terms: Sequence[TermRows], rows: slice) -> Floats:
    """Λ'z, with a column for each of some rows."""
    effects = estimates.problem.effects
    loadings = np.zeros((effects.size, len(terms[0].codes[rows])))
    for term, placed, root in zip(terms, estimates.terms, estimates.roots, strict=True):
        codes = term.codes[rows]
        known = np.flatnonzero(codes >= 0)
        places = estimates.by_level(placed, effects.cell_effects[:, placed.columns])
        loadings[places[codes[known]], known[:, None]] = term.columns[:, rows][:, known].T @ root
    return loadings


def new_level_variances(estimates: Estimates, terms: Sequence[TermRows]) -> Floats:
    """The variance of the random effects that each row has at levels that were never seen."""
    parts = [
        np.where(term.codes < 0, np.sum((root.T @ term.columns) ** 2, axis=0), 0)
        for term, root in zip(terms, estimates.roots, strict=True)
    ]
    return np.asarray(estimates.solution.sigma**2 * np.sum(parts, axis=0))
