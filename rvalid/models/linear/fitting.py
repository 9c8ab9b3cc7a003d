"""From a sample to the estimates of an lm or a glm.

A plain fit, and every fit under method="refit", is statsmodels'. The other fits of a resampling try our own solver.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.families import Family
from rvalid.formula.design import Coded, Design, Variables
from rvalid.models.base.aliasing import fit_notes
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.notes import Note
from rvalid.models.base.sample import Sample
from rvalid.models.linear import statsmodels_fit
from rvalid.models.linear.irls import NewtonSolution, find_maximum
from rvalid.models.linear.likelihood import GlmSolution, Likelihood
from rvalid.models.linear.model_matrix import CentredMatrix, widest_factor
from rvalid.numerics.linalg import orthonormalise, without_exact_aliases


@dataclass(frozen=True, eq=False)
class _TrainingRows:
    """The training rows. Those that are `used` have weight."""

    variables: Variables
    design: Design
    y: Floats
    weights: Floats
    offset: Floats
    used: Ints | slice
    family: Family
    tolerance: float

    def arrays(self) -> tuple[Floats, Floats, Floats]:
        return self.y[self.used], self.weights[self.used], self.offset[self.used]

    def matrix(self, wide: Coded | None) -> CentredMatrix:
        terms = [term for term in self.design.coded if term != wide]
        matrix = CentredMatrix.build(self.design, self.variables, len(self.y), terms, wide)
        return matrix if isinstance(self.used, slice) else matrix.take(self.used, [])


def estimate(
    model: FormulaModel, sample: Sample, family: Family, tolerance: float, to_maximum: bool = False
) -> dict[str, Any]:
    """The fields of `GlmEstimates`. With `to_maximum`, even a plain fit goes past R's stopping rule."""
    variables, design = model.learn(sample)
    n = sample.table.n
    weights = model.row_weights(sample)
    offset = design.offset(variables, n)
    used = slice(None) if weights.all() else np.flatnonzero(weights)
    training = _TrainingRows(variables, design, sample.response.values, weights, offset, used, family, tolerance)
    tries_own = sample.is_resample and sample.method != "refit"
    own = _by_normal_equations(training) if tries_own and design.names else None
    kept, solution = own or _on_orthonormal_basis(training, tries_own, to_maximum or sample.is_resample)
    working = np.zeros(n)
    working[used] = solution.working
    notes = fit_notes(design.names, kept, solution.status)
    if len(kept) == len(solution.working) and not sample.is_resample and family.has_dispersion:
        notes.append(Note("saturated"))
    return {
        "design": design,
        "notes": notes,
        "model": model,
        "family": family,
        "sample": sample,
        "variables": variables,
        "kept": kept,
        "beta": solution.beta,
        "weights": weights,
        "offset": offset,
        "working": working,
        "iterations": solution.iterations,
    }


@np.errstate(all="ignore")
def _by_normal_equations(training: _TrainingRows) -> tuple[Ints, GlmSolution] | None:
    """Our own solution, without decomposing the matrix, if each column is clearly aliased or clearly not."""
    matrix = training.matrix(widest_factor(training.design))
    if solution := _at_full_rank(training, matrix):
        return np.arange(len(training.design.names)), solution
    matrix = matrix if matrix.codes is None else training.matrix(None)
    kept = without_exact_aliases(matrix.columns, training.weights[training.used], training.tolerance)
    if kept is None or not 0 < len(kept) < len(matrix.columns):
        return None
    solution = _at_full_rank(training, CentredMatrix(matrix.columns[kept], matrix.shifts[kept]))
    return (kept, solution) if solution else None


def _at_full_rank(training: _TrainingRows, matrix: CentredMatrix) -> GlmSolution | None:
    problem = matrix.problem(*training.arrays(), training.family)
    found = find_maximum(problem)
    if found is None or not matrix.is_clearly_of_full_rank(found, training.tolerance):
        return None
    beta = matrix.model_coefficients(found.beta, training.design)
    return _as_solution(problem, found)._replace(beta=beta)


def _as_solution(problem: Likelihood, found: NewtonSolution) -> GlmSolution:
    return GlmSolution(found.beta, problem.working_weights(found.beta), status=found.status)


def _on_orthonormal_basis(training: _TrainingRows, tries_own: bool, to_maximum: bool) -> tuple[Ints, GlmSolution]:
    """The columns that are not aliased, and the solution on them."""
    columns = training.design.columns(training.variables, len(training.y))
    qr = orthonormalise(columns, None if np.all(training.weights == 1) else training.weights, training.tolerance)
    problem = Likelihood(qr.basis(columns[:, training.used]), *training.arrays(), training.family)
    found = find_maximum(problem) if tries_own and len(qr.kept) else None
    solution = _as_solution(problem, found) if found else statsmodels_fit.solve(problem, to_maximum)
    return qr.kept, solution._replace(beta=np.linalg.solve(qr.upper, solution.beta))
