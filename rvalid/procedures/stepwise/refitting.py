"""Candidates for any model that has a likelihood, judged by fitting each of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rvalid.families import Family
from rvalid.formula.terms import Term, Terms
from rvalid.procedures.stepwise.search import CurrentFit, Scope, Trial


class Criterion(NamedTuple):
    """A fit's AIC, and the number of parameters that it counts. A kind of glm also gives its fitted family."""

    aic: float
    parameters: int
    family: Family | None


class RefittedFit:
    """`measure` fits the model with some terms. It had better remember them, since the winner is asked for twice."""

    def __init__(self, measure: Callable[[tuple[Term, ...]], Criterion], scope: Scope, terms: Terms) -> None:
        self._measure = measure
        self._scope = scope
        self._terms = terms
        size = measure(terms.terms)
        self.aic = size.aic
        self._parameters = size.parameters

    def dropping(self, terms: Sequence[Term]) -> list[Trial]:
        sizes = [self._measure(self._scope.changed(self._terms, term).terms) for term in terms]
        return [Trial(abs(size.parameters - self._parameters), size.aic - self.aic) for size in sizes]

    adding = dropping


class FixedFamilyFit:
    """A glm that estimates its family, as `glm_nb` does theta. As in R, `trials` keep the present fit's family."""

    def __init__(self, aic: float, trials: CurrentFit) -> None:
        self.aic = aic
        self.dropping = trials.dropping
        self.adding = trials.adding
