"""The AIC of a search's candidates: from one matrix for an lm or a glm, and otherwise by fitting each of them."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.formula.terms import Term, Terms
from rvalid.formula.writing import write_formula
from rvalid.models.base.abilities import HasLikelihood
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.sample import Sample
from rvalid.models.base.term_tests import HasDeviance, HasKnownFamily
from rvalid.models.linear.likelihood import Likelihood
from rvalid.numerics.linalg import GLM_TOLERANCE
from rvalid.procedures.stepwise.fisher_scoring import GlmFitter
from rvalid.procedures.stepwise.least_squares import LeastSquaresFit
from rvalid.procedures.stepwise.matrix import RotatedMatrix, TermMatrix
from rvalid.procedures.stepwise.search import CurrentFit, Scope, Trial
from rvalid.text import clip

Fitter = Callable[[Terms], CurrentFit]


class Criterion(NamedTuple):
    """A fit's AIC, and the number of parameters that it counts. A kind of glm also gives its fitted family."""

    aic: float
    parameters: float
    family: Family | None


class RefittedFit:
    """`criterion_of` fits the model with some terms, and remembers the result, since the winner is asked for twice."""

    def __init__(self, criterion_of: Callable[[tuple[Term, ...]], Criterion], scope: Scope, terms: Terms) -> None:
        self._criterion_of = criterion_of
        self._scope = scope
        self._terms = terms
        fit = criterion_of(terms.terms)
        self.aic = fit.aic
        self._parameters = fit.parameters

    def dropping(self, terms: Sequence[Term]) -> list[Trial]:
        others = [self._criterion_of(self._scope.changed(self._terms, term).terms) for term in terms]
        return [Trial(abs(fit.parameters - self._parameters), fit.aic - self.aic) for fit in others]

    adding = dropping


class FixedFamilyFit:
    """A glm that estimates its family, as `glm_nb` does theta. As in R, `trials` keep the present fit's family."""

    def __init__(self, aic: float, trials: CurrentFit) -> None:
        self.aic = aic
        self.dropping = trials.dropping
        self.adding = trials.adding


def fitter_for(largest: FormulaModel, sample: Sample, scope: Scope, k: float) -> Fitter:
    """`largest` is the model with every term of the scope."""
    if isinstance(largest, HasKnownFamily):
        return _by_updating(largest, sample, scope, k, largest.distribution, largest.tolerance)
    criterion_of = _by_refitting(largest, sample, scope, k)

    def fitter(terms: Terms) -> CurrentFit:
        fit = criterion_of(terms.terms)
        if fit.family is None:
            return RefittedFit(criterion_of, scope, terms)
        return FixedFamilyFit(fit.aic, _by_updating(largest, sample, scope, k, fit.family, GLM_TOLERANCE)(terms))

    return fitter


def _by_updating(
    largest: FormulaModel, sample: Sample, scope: Scope, k: float, family: Family, tolerance: float
) -> Fitter:
    variables, design = largest.learn(sample)
    n = sample.table.n
    weights = largest.row_weights(sample)
    used = weights > 0
    offset = design.offset(variables, n)
    y = sample.response.values
    if family.is_linear:
        rotated = RotatedMatrix(variables, used, scope.upper, (y - offset)[used], weights[used])
        return partial(LeastSquaresFit, rotated, n, k, tolerance)
    problem = Likelihood(np.empty((0, np.count_nonzero(used))), y[used], weights[used], offset[used], family)
    return GlmFitter(TermMatrix(variables, used, scope.upper), problem, n, k, tolerance)


def _by_refitting(
    largest: FormulaModel, sample: Sample, scope: Scope, k: float
) -> Callable[[tuple[Term, ...]], Criterion]:
    comparable = largest.for_likelihood_ratio()

    @cache
    def criterion_of(terms: tuple[Term, ...]) -> Criterion:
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
        return Criterion(aic, likelihood.parameters, None if glm is None else glm.family)

    return criterion_of


def no_likelihood(model: object) -> RvalidError:
    return RvalidError(
        f"step chooses by the AIC, and {clip(repr(model), 120)} has none. Use a model with a likelihood, such as lm, "
        "glm or coxph, or compare formulas with tune."
    )
