"""The `scope` of `step`: the smallest and the largest model that it may reach."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from rvalid.errors import RvalidError
from rvalid.formula.parser import parse_formula
from rvalid.formula.syntax import deparse
from rvalid.formula.terms import Term
from rvalid.formula.writing import update_formula, write_formula
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.model import Fit, Model
from rvalid.procedures.stepwise.search import Scope, without
from rvalid.text import clip, quoted

Bound = str | Model | Fit
_Read = str | FormulaModel | None


@dataclass(frozen=True, eq=False)
class Bounds:
    """Each is a model, or text that updates the starting formula. `extra` terms join the upper one."""

    lower: _Read = None
    upper: _Read = None
    extra: tuple[str, ...] = ()

    @property
    def written(self) -> str:
        """As an argument in a call."""
        if self.lower is not None:
            return f", scope={ {'lower': self.lower, 'upper': self.upper}!r}"
        return "" if self.upper is None else f", scope={self.upper!r}"

    def in_words(self, start: FormulaModel) -> str:
        words = "" if self.upper is None else f", with candidates from {self.upper_model(start).formula}"
        if self.lower is not None:
            words += f", always keeping those of {_model(self.lower, start).formula}"
        return words

    def widened(self, extra: list[str]) -> Self:
        return replace(self, extra=(*self.extra, *extra))

    def upper_model(self, start: FormulaModel) -> FormulaModel:
        if self.upper is None:
            return start
        model = _model(self.upper, start)
        return model.with_arguments({"formula": " + ".join([model.formula, *self.extra])}) if self.extra else model

    def _lower_terms(self, start: FormulaModel, header: tuple[str, ...]) -> tuple[Term, ...]:
        return () if self.lower is None else _model(self.lower, start).terms(header).terms

    def check(self, start: FormulaModel, header: tuple[str, ...]) -> None:
        """As in R, the starting model must lie between the bounds."""
        own = start.terms(header).terms
        if absent := without(self._lower_terms(start, header), own):
            raise RvalidError(
                f"The lower scope has {quoted(map(':'.join, absent))}, which the starting model lacks. Add "
                "what must stay to the model's formula."
            )
        upper = self.upper_model(start).terms(header).terms
        if upper and (absent := without(own, upper)):
            raise RvalidError(
                f"The starting model has {quoted(map(':'.join, absent))}, which the upper scope lacks. To add terms "
                "to the model's own, write the scope as '~ . + a + b'."
            )

    def scope(self, start: FormulaModel, header: tuple[str, ...], direction: str) -> tuple[FormulaModel, Scope]:
        """The model with every term, and with the intercept and offsets of the start; and the scope of the search."""
        largest = start
        terms = start.terms(header)
        if self.upper is not None:
            upper = self.upper_model(start)
            offered = upper.terms(header).terms
            every = (*offered, *without(terms.terms, offered))
            env = {**upper.env, **start.env}
            largest = start.with_arguments({"formula": write_formula(terms, every), "env": env})
            terms = replace(largest.terms(header), terms=every)
        return largest, Scope(self._lower_terms(start, header), terms, direction != "forward", direction != "backward")


def _model(bound: str | FormulaModel, start: FormulaModel) -> FormulaModel:
    """The starting model with the predictors of a bound. The response is always its own."""
    if isinstance(bound, str):
        predictors = deparse(parse_formula(bound).predictors)
        return start.with_arguments({"formula": update_formula(start.formula, f"~ {predictors}")})
    response = parse_formula(start.formula).response
    assert response is not None
    formula = f"{deparse(response)} ~ {deparse(parse_formula(bound.formula).predictors)}"
    return start.with_arguments({"formula": formula, "env": {**bound.env, **start.env}})


def read_scope(scope: Any) -> Bounds:
    if not isinstance(scope, Mapping):
        return Bounds(upper=_read(scope))
    if unknown := [name for name in scope if name not in ("lower", "upper")]:
        raise RvalidError(f"A dict for scope has the keys 'lower' and 'upper', not {quoted(unknown)}.")
    return Bounds(_read(scope.get("lower")), _read(scope.get("upper")))


def _read(bound: object) -> _Read:
    if isinstance(bound, Fit):
        bound = bound.model
    if isinstance(bound, FormulaModel | None):
        return bound
    if not isinstance(bound, str):
        raise RvalidError(
            f"scope must be a formula such as '~ a * b + c', a model, or a dict of 'lower' and 'upper', not "
            f"{clip(repr(bound))}."
        )
    formula = bound if "~" in bound else f"~ {bound}"
    parse_formula(formula)
    return formula
