"""Stepwise selection as a model, so that every fold makes its own choice."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from rvalid.arguments import choice, number
from rvalid.errors import RvalidError
from rvalid.formula.terms import Terms
from rvalid.formula.values.vectors import Value
from rvalid.formula.writing import write_formula
from rvalid.frames import Data
from rvalid.models.base.abilities import HasLikelihood
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.model import Fit, Model, Setting
from rvalid.models.base.notes import Note
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.models.base.trained import Choice, Trained
from rvalid.models.base.wrappers import Selected, Wrapped, Wrapper
from rvalid.procedures.base_models import RewritesFormula, TrainsTogether, map_base_models, wrapped
from rvalid.procedures.stepwise.criteria import fitter_for, no_likelihood
from rvalid.procedures.stepwise.scope import Bound, Bounds, read_scope
from rvalid.procedures.stepwise.search import Scope, search

_DIRECTIONS = {"backward": "backward elimination", "forward": "forward selection", "both": "adding and dropping them"}
_NOTHING_TO_ADD = Note(
    "nothing to add",
    message="step had no term to add or drop{where}. Name the candidates, as in scope='~ a + b', or offer every "
    "column with scope=lm('y ~ .'). As in R, a . in a scope's text stands for the starting model's own terms.",
)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Stepwise(Wrapper, RewritesFormula, TrainsTogether):
    """The specification that `step` makes. `inner` is the model that the search starts from."""

    inner: FormulaModel
    bounds: Bounds
    direction: str
    k: float | str

    def __post_init__(self) -> None:
        choice("direction", self.direction, _DIRECTIONS)
        if isinstance(self.k, str):
            choice("k, if it is not a number,", self.k.lower(), ["aic", "bic"])
        else:
            number("k, the penalty for each coefficient,", self.k, 0, 1e6)
        family = self.inner.traits.family
        if family is not None and family.is_quasi:
            raise RvalidError(f"step chooses by the AIC, which {family.name} lacks. Use family={family.base}.")
        if not self.inner.traits.has_coefficients:
            raise no_likelihood(self.inner)

    def __repr__(self) -> str:
        return f"step({self.inner!r}{self.bounds.written}, direction={self.direction!r}, k={self.k!r})"

    @property
    def label(self) -> str:
        return f"stepwise {self.bounds.upper_model(self.inner).label}"

    def parts(self) -> Sequence[Specification]:
        if self.bounds.upper is None:
            return [self.inner]
        return [self.inner, self.bounds.upper_model(self.inner)]

    def read(self, frame: pd.DataFrame) -> dict[str, Value]:
        columns = {name: value for part in self.parts() for name, value in part.read(frame).items()}
        self.bounds.check(self.inner, tuple(frame.columns))
        return columns

    def with_terms(self, extra: Callable[[Model], list[str]]) -> Self:
        inner = self.inner.with_arguments({"formula": " + ".join([self.inner.formula, *extra(self.inner)])})
        return replace(self, inner=inner, bounds=self.bounds.widened(extra(self.bounds.upper_model(self.inner))))

    def steps(self, setting: Setting) -> list[str]:
        criterion = str(self.k).upper()
        if not isinstance(self.k, str):
            criterion = "AIC" if self.k == 2 else f"AIC with a penalty of {setting.numerals.number(self.k, '.3g')}"
        return [
            f"Its terms were selected within {setting.training_set} by {_DIRECTIONS[self.direction]} "
            f"according to the {criterion}{self.bounds.in_words(self.inner)}."
        ]

    def _penalty(self, sample: Sample) -> float:
        """The BIC's is the log of what `BIC` counts, such as a Cox model's events."""
        if not isinstance(self.k, str):
            return float(self.k)
        if self.k.lower() == "aic":
            return 2.0
        fit = self.inner.train(sample).can(HasLikelihood)
        if fit is None:
            raise no_likelihood(self.inner)
        return math.log(fit.log_likelihood().n)

    def train_together(self, samples: Sequence[Sample]) -> Sequence[Trained]:
        header = samples[0].table.header
        start = self.inner.terms(header)
        largest, scope = self.bounds.scope(self.inner, header, self.direction)
        penalty = self._penalty(samples[0])
        terms = _majority([search(start, scope, fitter_for(largest, each, scope, penalty)) for each in samples], scope)
        final = self.inner
        if terms is not start:
            final = largest.with_arguments({"formula": write_formula(terms, terms.terms)})
        spelling = {frozenset(term): ":".join(term) for term in scope.upper.terms}
        made = Choice(
            chosen=" + ".join(map(":".join, terms.terms)) or "no terms",
            offered=tuple(spelling.values()),
            kept=tuple(spelling[frozenset(term)] for term in terms.terms),
        )
        if scope.may_go(start) or scope.may_come(start):
            return [Selected.around(final.train(each), choices=[made]) for each in samples]
        return [Wrapped.around(final.train(each), [_NOTHING_TO_ADD], [made]) for each in samples]


def _majority(selections: Sequence[Terms], scope: Scope) -> Terms:
    """The terms that at least half of the imputations chose (Wood, White and Royston 2008, Stat Med 27)."""
    votes = Counter(frozenset(term) for terms in selections for term in terms.terms)
    kept = {term for term, count in votes.items() if 2 * count >= len(selections)}
    if kept == set(map(frozenset, selections[0].terms)):
        return selections[0]
    return scope.rewritten(scope.upper, [term for term in scope.upper.terms if frozenset(term) in kept])


def step(
    model: Model | Fit,
    scope: Bound | Mapping[str, Bound] | None = None,
    *,
    direction: str | None = None,
    k: float | str = 2,
    data: Data | None = None,
) -> Model | Fit:
    """Stepwise selection of a model's terms by the AIC. In R: ``step``.

    The result is a model, so ``cv(step(...), data)`` selects afresh in every fold, and `inclusion` shows how often
    each term was kept. A factor comes and goes whole, and an interaction keeps its margins. Offsets, strata and
    random effects stay. All candidates use the rows that are complete for the largest. The fit has no
    standard errors or p-values, since they would ignore the selection.

    Parameters
    ----------
    model
        Where the search starts: a model with a likelihood, or wrappers around one. A fit gives a fit.
    scope
        The largest model, or a dict of `lower` and `upper`. Each is a model, or a formula in which ``.`` stands for
        the starting model's terms, as in ``"~ .^2"``. By default the search runs between no terms and the start.
    direction
        ``"backward"``, ``"forward"`` or ``"both"``. As in R, the default is both if there is a scope, else backward.
    k
        The penalty for each coefficient: 2 for the AIC, or ``"bic"`` for that of `BIC`: the log of the number of
        training rows, or of a Cox model's events.
    data
        If given, the result is a fit.

    Examples
    --------
    >>> fit = step(lm("mpg ~ cylinders + horsepower + weight + year", dataset("auto")))
    >>> list(coef(fit).index)
    ['(Intercept)', 'weight', 'year']
    """
    bounds = read_scope(scope)
    if direction is None:
        direction = "backward" if scope is None else "both"

    def selecting(base: Model) -> Model:
        if isinstance(base, Stepwise):
            raise RvalidError("This model already selects its terms by step. Give one step the whole scope.")
        if not isinstance(base, FormulaModel):
            raise no_likelihood(base)
        return Stepwise(inner=base, bounds=bounds, direction=direction, k=k)

    return wrapped("step", model, data, lambda whole: map_base_models(whole, selecting))
