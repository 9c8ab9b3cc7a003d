"""Which way a model's candidates are judged."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from rvalid.errors import RvalidError
from rvalid.formula.terms import Term, Terms
from rvalid.formula.writing import write_formula
from rvalid.models.abilities import HasLikelihood
from rvalid.models.formula_model import FormulaModel
from rvalid.models.linear.likelihood import Likelihood
from rvalid.models.linear.regression import Regression
from rvalid.models.sample import Sample
from rvalid.procedures.stepwise.least_squares import LeastSquaresFit
from rvalid.procedures.stepwise.matrix import RotatedMatrix, TermMatrix
from rvalid.procedures.stepwise.refitting import Refitted, Size
from rvalid.procedures.stepwise.scoring import ScoringJudge
from rvalid.procedures.stepwise.search import Judged, Scope
from rvalid.text import clip


def judge_for(largest: FormulaModel, sample: Sample, scope: Scope, k: float) -> Callable[[Terms], Judged]:
    """`largest` is the model with every term of the scope."""
    if isinstance(largest, Regression):
        return _by_updating(largest, sample, scope, k)
    return _by_refitting(largest, sample, scope, k)


def _by_updating(largest: Regression, sample: Sample, scope: Scope, k: float) -> Callable[[Terms], Judged]:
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
    family = largest.distribution
    if family.is_linear:
        rotated = RotatedMatrix(variables, used, scope.upper, (y - offset)[used], weights[used])
        return partial(LeastSquaresFit, rotated, n, k, largest.tolerance)
    problem = Likelihood(np.empty((0, np.count_nonzero(used))), y[used], weights[used], offset[used], family)
    return ScoringJudge(TermMatrix(variables, used, scope.upper), problem, n, k, largest.tolerance)


def _by_refitting(largest: FormulaModel, sample: Sample, scope: Scope, k: float) -> Callable[[Terms], Judged]:
    comparable = largest.for_likelihood_ratio()

    @cache
    def measure(terms: tuple[Term, ...]) -> Size:
        formula = write_formula(scope.upper, terms)
        try:
            fit = comparable.with_arguments({"formula": formula}).train(sample).can(HasLikelihood)
        except RvalidError as error:
            raise RvalidError(f"step could not fit {clip(formula)!r}. {error}") from error
        if fit is None:
            raise no_likelihood(largest)
        likelihood = fit.log_likelihood()
        return Size(k * likelihood.parameters - 2 * likelihood.value, round(likelihood.parameters))

    return partial(Refitted, measure, scope)


def no_likelihood(model: object) -> RvalidError:
    return RvalidError(
        f"step chooses by the AIC, and {clip(repr(model), 120)} has none. Use a model with a likelihood, such as lm, "
        "glm or coxph, or compare formulas with tune."
    )
