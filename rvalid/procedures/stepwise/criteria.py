"""Which way a model's candidates are judged."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.formula.terms import Term, Terms
from rvalid.formula.writing import write_formula
from rvalid.models.base.abilities import HasLikelihood
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.sample import Sample
from rvalid.models.base.term_tests import HasDeviance
from rvalid.models.linear.fitting import GLM_TOLERANCE
from rvalid.models.linear.likelihood import Likelihood
from rvalid.models.linear.regression import Regression
from rvalid.procedures.stepwise.fisher_scoring import GlmFitter
from rvalid.procedures.stepwise.least_squares import LeastSquaresFit
from rvalid.procedures.stepwise.matrix import RotatedMatrix, TermMatrix
from rvalid.procedures.stepwise.refitting import Criterion, FixedFamilyFit, RefittedFit
from rvalid.procedures.stepwise.search import CurrentFit, Scope
from rvalid.text import clip

Fitter = Callable[[Terms], CurrentFit]


def fitter_for(largest: FormulaModel, sample: Sample, scope: Scope, k: float) -> Fitter:
    """`largest` is the model with every term of the scope."""
    if isinstance(largest, Regression):
        return _by_updating(largest, sample, scope, k, largest.distribution, largest.tolerance)
    measure = _measurer(largest, sample, scope, k)

    def fitter(terms: Terms) -> CurrentFit:
        size = measure(terms.terms)
        if size.family is None:
            return RefittedFit(measure, scope, terms)
        return FixedFamilyFit(size.aic, _by_updating(largest, sample, scope, k, size.family, GLM_TOLERANCE)(terms))

    return fitter


def _by_updating(
    largest: FormulaModel, sample: Sample, scope: Scope, k: float, family: Family, tolerance: float
) -> Fitter:
    variables, design = largest.learn(sample)
    n = sample.table.n
    weights = largest.fitting_weights(sample)
    weights = np.ones(n) if weights is None else weights
    used = weights > 0
    if not used.any():
        raise RvalidError("Every training row has a weight of zero.")
    offset = design.offset(variables, n)
    offset = np.zeros(n) if offset is None else offset
    y = sample.response.values
    if family.is_linear:
        rotated = RotatedMatrix(variables, used, scope.upper, (y - offset)[used], weights[used])
        return partial(LeastSquaresFit, rotated, n, k, tolerance)
    problem = Likelihood(np.empty((0, np.count_nonzero(used))), y[used], weights[used], offset[used], family)
    return GlmFitter(TermMatrix(variables, used, scope.upper), problem, n, k, tolerance)


def _measurer(largest: FormulaModel, sample: Sample, scope: Scope, k: float) -> Callable[[tuple[Term, ...]], Criterion]:
    comparable = largest.for_likelihood_ratio()

    @cache
    def measure(terms: tuple[Term, ...]) -> Criterion:
        formula = write_formula(scope.upper, terms)
        try:
            trained = comparable.with_arguments({"formula": formula}).train(sample)
        except RvalidError as error:
            raise RvalidError(f"step could not fit {clip(formula)!r}. {error}") from error
        fit = trained.can(HasLikelihood)
        if fit is None:
            raise no_likelihood(largest)
        likelihood = fit.log_likelihood()
        glm = trained.can(HasDeviance)
        aic = k * likelihood.parameters - 2 * likelihood.value
        return Criterion(aic, round(likelihood.parameters), None if glm is None else glm.family)

    return measure


def no_likelihood(model: object) -> RvalidError:
    return RvalidError(
        f"step chooses by the AIC, and {clip(repr(model), 120)} has none. Use a model with a likelihood, such as lm, "
        "glm or coxph, or compare formulas with tune."
    )
