"""A model given by its coefficients alone, as a paper reports it."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import number
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.contrasts import coding
from rvalid.formula.design import Design, Variables, choose_codings, evaluate
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.syntax import names_in
from rvalid.formula.terms import Term, Terms
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Numbers, Value
from rvalid.text import clip, quoted, suggestion

INTERCEPT = "(Intercept)"
_COHORT = 50


@dataclass(frozen=True, eq=False)
class Equation:
    """`by_term` has each term's coefficients, keyed by what R adds to each variable's label to name the column."""

    terms: Terms
    env: Mapping[str, Any]
    coefficients: pd.Series
    by_term: dict[Term, dict[tuple[str, ...], float]]

    @property
    def design(self) -> Design:
        """With no levels, since any data bring their own."""
        return Design(self.terms, Table({}, 0, ()), self.env, {}, {}, {}, (), tuple(self.coefficients.index))

    def linear_predictor(self, table: Table) -> Floats:
        if table.n == 0:
            raise RvalidError("A published model has no rows of its own. Give it data, as in external(fit, data).")
        variables, design = evaluate(self.terms, table, self.env)
        _refuse_learning(design.effects)
        eta = self.coefficients.get(INTERCEPT, 0.0) + design.offset(variables, table.n)
        factors = {label for label, value in variables.items() if isinstance(value, Factor)}
        for term, coded in zip(self.terms.terms, choose_codings(self.terms, factors), strict=True):
            columns = [self._columns(label, variables[label], full) for label, full in coded]
            given = self.by_term[term]
            wanted = list(itertools.product(*columns))
            _check_names([_name(term, each) for each in wanted], [_name(term, each) for each in given])
            with np.errstate(all="ignore"):
                for suffixes, coefficient in given.items():
                    eta += coefficient * math.prod(own[key] for own, key in zip(columns, suffixes, strict=True))
        return np.asarray(eta)

    def named_levels(self, label: str) -> list[str]:
        """The levels of a factor that have a coefficient in some term."""
        found = (key[term.index(label)] for term, given in self.by_term.items() if label in term for key in given)
        return list(dict.fromkeys(found))

    def _columns(self, label: str, value: Value, full: bool) -> dict[str, Floats]:
        """A variable's columns, by the ending of their names."""
        if isinstance(value, Numbers):
            columns = value.values.reshape(len(value), -1).T
            names = [""] if len(columns) == 1 else value.names or [str(j + 1) for j in range(len(columns))]
            return dict(zip(names, columns, strict=True))
        named = self.named_levels(label)
        if value.contrast or value.origin == "logical" or (value.ordered and ".L" in named):
            matrix, names = coding(value, full)
            return {name: value.by_level(column) for name, column in zip(names, matrix.T, strict=True)}
        others = [level for level in value.used() if level not in named]
        misspelt = {level.casefold().strip() for level in others} & {level.casefold().strip() for level in named}
        if len(others) > 1 or (others and (full or misspelt)) or "" in named:
            raise RvalidError(
                f"The coefficients lack {quoted([label + level for level in others], last='or')}. Every level of "
                f"{clip(label)!r} needs one, but for a single reference; they have {quoted(named)}."
            )
        main = self.by_term.get((label,))
        levels = named if full or main is None else [key[0] for key in main]
        return {level: value.by_level([1.0 * (each == level) for each in value.levels]) for level in levels}

    def unused_levels(self, table: Table) -> list[str]:
        """A warning if a cohort has no row at a level with a coefficient, which may be a misspelling."""
        variables: Variables = evaluate(self.terms, table, self.env)[0] if table.n >= _COHORT else {}
        unused = [
            label + level
            for label, value in variables.items()
            if isinstance(value, Factor) and not (value.contrast or value.ordered)
            for level in self.named_levels(label)
            if level not in value.levels
        ]
        if not unused:
            return []
        return [f"No row has the level of {quoted(unused, last='or')}. Check that the data spell it as the paper does."]


def read_equation(terms: Terms, env: Mapping[str, Any], coefficients: Any) -> Equation:
    """Check as much as can be without data."""
    if not isinstance(coefficients, Mapping | pd.Series):
        raise RvalidError("coefficients must be a dict by R's names, such as {'(Intercept)': -2.1, 'age': 0.03}.")
    values = {str(name): number(f"The coefficient of {name}", value) for name, value in coefficients.items()}
    if len(values) < len(coefficients) or not np.isfinite(list(values.values())).all():
        raise RvalidError("Each coefficient must be given once, as a finite number.")
    _refuse_learning(_effects_on_numbers(terms, env))
    by_term: dict[Term, dict[tuple[str, ...], float]] = {term: {} for term in terms.terms}
    # The longest labels come first, so that 'x2' is not taken for a level of 'x'.
    patterns = {term: _pattern(term) for term in sorted(terms.terms, key=lambda term: -len(":".join(term)))}
    placed = [INTERCEPT] if terms.intercept and INTERCEPT in values else []
    for name, value in values.items():
        for term, pattern in patterns.items():
            if match := pattern.fullmatch(name):
                by_term[term][match.groups()] = value
                placed.append(name)
                break
    lacking = [":".join(term) for term, given in by_term.items() if not given]
    _check_names([*placed, *lacking, *([INTERCEPT] if terms.intercept else [])], values)
    return Equation(terms, env, pd.Series(values, name="estimate", dtype=float).rename_axis("term"), by_term)


def _pattern(term: Term) -> re.Pattern[str]:
    return re.compile(":".join(f"{re.escape(label)}(.*?)" for label in term), re.DOTALL)


def _name(term: Term, suffixes: tuple[str, ...]) -> str:
    return ":".join(label + suffix for label, suffix in zip(term, suffixes, strict=True))


def _check_names(wanted: Iterable[str], given: Iterable[str]) -> None:
    wanted, given = list(dict.fromkeys(wanted)), list(given)
    lacking = [name for name in wanted if name not in given]
    spare = [name for name in given if name not in wanted]
    faults = []
    if lacking:
        faults.append(f"The coefficients lack {quoted(lacking)}.")
    if spare:
        faults.append(f"The formula has no column {quoted(spare, last='or')}.{suggestion(spare[0], lacking)}")
    if faults:
        raise RvalidError(" ".join(faults))


def _effects_on_numbers(terms: Terms, env: Mapping[str, Any]) -> dict[str, Any]:
    """What each variable learns from made-up numbers. One that needs real data is checked when it gets them."""
    made_up = Numbers(np.arange(1.0, 101))
    effects = {}
    for label, node in terms.variables.items():
        columns = {name: replace(made_up) for name in names_in(node) if name not in env}
        evaluator = Evaluator(Table(columns, len(made_up), ()), env, {})
        try:
            evaluator.variable(node)
        except RvalidError:
            continue
        effects[label] = evaluator.effects
    return effects


def _refuse_learning(effects: Mapping[str, Mapping[str, str]]) -> None:
    for label, calls in effects.items():
        if any(effect != "levels" for effect in calls.values()):
            raise RvalidError(
                f"{clip(label)} learns from the data, so it would not be the paper's term. Write the paper's own "
                "numbers into it, as in I((age - 60) / 10), rcs(age, c(45, 60, 75)) or poly(age, 2, raw = TRUE)."
            )
