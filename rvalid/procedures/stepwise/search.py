"""The search of R's `step`: which terms may come and go, which one does, and the order in which they are left."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from rvalid.errors import RvalidError
from rvalid.formula.terms import Term, Terms, droppable

_MAX_STEPS = 1000
_LEAST_GAIN = 1e-7
"""R's allowance for rounding, when it asks whether a step lowered the AIC."""
_ROUNDING = 1e-9
"""Candidates whose AICs differ by less are equals."""


class Trial(NamedTuple):
    """What dropping or adding one term would do: how many coefficients it concerns, and the change in the AIC."""

    df: float
    change: float


class CurrentFit(Protocol):
    """The fit of some terms. Its `aic` may leave out a constant."""

    @property
    def aic(self) -> float: ...

    def dropping(self, terms: Sequence[Term]) -> list[Trial]: ...

    def adding(self, terms: Sequence[Term]) -> list[Trial]: ...


@dataclass(frozen=True)
class Scope:
    """The terms that must stay, the largest model, and the directions in which to move."""

    lower: tuple[Term, ...]
    upper: Terms
    backward: bool
    forward: bool

    def may_go(self, terms: Terms) -> list[Term]:
        if not self.backward:
            return []
        return droppable(without(terms.terms, self.lower))

    def may_come(self, terms: Terms) -> list[Term]:
        """An interaction waits for those of its margins that the scope offers."""
        if not self.forward:
            return []
        absent = without(self.upper.terms, terms.terms)
        highest = max(map(len, absent), default=0)
        margins = [set(term) for term in absent if len(term) < highest]
        return [term for term in absent if not any(margin < set(term) for margin in margins)]

    def changed(self, terms: Terms, term: Term) -> Terms:
        """The terms without this one if they have it, and otherwise with it."""
        if term in terms.terms:
            return self.rewritten(terms, [other for other in terms.terms if other != term])
        return self.rewritten(terms, [*terms.terms, term])

    def rewritten(self, terms: Terms, chosen: Sequence[Term]) -> Terms:
        """As R's `update` leaves a formula: sorted by degree, with each term's variables in their earlier order."""
        places = {label: place for place, label in enumerate(terms.variables)}
        written = [sorted(term, key=lambda label: places.get(label, len(places))) for term in sorted(chosen, key=len)]
        labels = [label for term in written for label in term] + [*terms.strata, *terms.offsets]
        variables = {label: self.upper.variables[label] for label in labels}
        order = {label: place for place, label in enumerate(variables)}
        read_back = tuple(tuple(sorted(term, key=order.__getitem__)) for term in written)
        return replace(terms, variables=variables, terms=read_back)


def without(terms: Sequence[Term], others: Sequence[Term]) -> list[Term]:
    """The terms that are not among the others, where a:b is b:a."""
    unwanted = set(map(frozenset, others))
    return [term for term in terms if frozenset(term) not in unwanted]


def search(start: Terms, scope: Scope, fitter: Callable[[Terms], CurrentFit]) -> Terms:
    """Make the best single change for as long as one lowers the AIC."""
    terms = start
    fit = fitter(terms)
    if not np.isfinite(fit.aic):
        raise RvalidError(
            "step cannot start from a model that fits its rows perfectly, since its AIC is not finite. Start from "
            "fewer terms, as in step(lm('y ~ 1'), scope='~ a + b + c'), or use glmnet."
        )
    for _ in range(_MAX_STEPS):
        term = _best_change(terms, scope, fit)
        if term is None:
            break
        before = fit.aic
        terms = scope.changed(terms, term)
        fit = fitter(terms)
        # A trial can promise more than the refit gives. R then stops, and keeps the change.
        if not -np.inf < fit.aic < before + _LEAST_GAIN:
            break
    return terms


def _best_change(terms: Terms, scope: Scope, fit: CurrentFit) -> Term | None:
    """The last term that is wholly aliased, or else the term that lowers the AIC most, or the first of equals."""
    going = scope.may_go(terms)
    trials = list(zip(going, fit.dropping(going), strict=True))
    if idle := [term for term, trial in trials if trial.df == 0]:
        return idle[-1]
    coming = scope.may_come(terms)
    trials += zip(coming, fit.adding(coming), strict=True)
    best = None
    lowest = 0.0
    for term, trial in trials:
        if trial.df != 0 and trial.change < lowest - _ROUNDING:
            best = term
            lowest = trial.change
    return best
