"""A design: a formula's terms, learned on training rows, from which any rows get the same columns."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.contrasts import coding, with_usable_reference
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.functions.memory import Effect
from rvalid.formula.limits import check_size
from rvalid.formula.syntax import Name, names_in
from rvalid.formula.terms import Term, Terms
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor, numeric
from rvalid.text import clip, quoted

_MOST_SINGLETONS = 100
"""A factor with a level for each of more rows than this is taken for an identifier."""
_MERGE_STRATA = "A stratum needs training rows of its own: merge the rare ones, or spread them with strata=."
DECLARE_LEVELS = (
    "Check the spelling. To have a new level predicted as the mean of the others, make the column a Categorical "
    "that declares it, before fitting."
)

Variables = dict[str, Value]
Coded = tuple[tuple[str, bool], ...]
"""A term's variables, each with a flag: True for a factor that takes a dummy for every level, and not contrasts."""


@dataclass(frozen=True, eq=False)
class Design:
    """Terms as learned on the table `source`.

    `store` has what calls such as poly() learned there, and `effects` how other rows would change that. `factors`
    has each factor in the training rows. `coded` says how each term is coded, and `widths` in how many columns.
    """

    terms: Terms
    source: Table
    env: Mapping[str, Any]
    store: dict[str, Any]
    factors: dict[str, Factor]
    effects: dict[str, dict[str, Effect]]
    coded: tuple[Coded, ...]
    names: tuple[str, ...]
    widths: tuple[int, ...] = ()

    @property
    def learns_from_rows(self) -> bool:
        """Whether other training rows, with the same levels, would give other columns."""
        return any(effect != "levels" for effects in self.effects.values() for effect in effects.values())

    def term_positions(self) -> dict[str, Ints]:
        """Each term's label, with the positions of its columns."""
        edges = np.cumsum([1 if self.terms.intercept else 0, *self.widths])
        return {":".join(term): np.arange(edges[i], edges[i + 1]) for i, term in enumerate(self.terms.terms)}

    def variables(self, table: Table) -> Variables:
        """Replay the terms on new rows."""
        evaluator = Evaluator(table, self.env, self.store, new_rows=table is not self.source)
        values = {label: _logical_as_factor(evaluator.variable(node)) for label, node in self.terms.variables.items()}
        for label, value in values.items():
            if isinstance(value, Factor) != (label in self.factors):
                raise RvalidError(f"{clip(label)} has another type in the new data than in the training rows.")
            if isinstance(value, Factor):
                values[label] = self._on_training_levels(label, value, table)
        return values

    def factors_in(self, table: Table) -> dict[str, Factor]:
        """As `variables`, for the factors alone."""
        terms = replace(self.terms, variables={label: self.terms.variables[label] for label in self.factors})
        values = replace(self, terms=terms).variables(table)
        return {label: value for label, value in values.items() if isinstance(value, Factor)}

    def _on_training_levels(self, label: str, value: Factor, table: Table) -> Factor:
        """A level that the training rows lack gets the mean of their coding, if it was to be expected."""
        known = self.factors[label]
        size = len(known.levels)
        recoded = value.recode(known.levels, keep_others=True)
        if len(recoded.levels) == size:
            return replace(known, codes=recoded.codes)
        if label in self.terms.strata:  # A stratum has no coding to average, only a baseline hazard of its own.
            recoded.conform(known.levels, label, _MERGE_STRATA)
        if self.source.whole is None or table.whole is not self.source.whole:
            recoded.conform(list(dict.fromkeys([*known.levels, *self._expected_levels(label)])), label, DECLARE_LEVELS)
        return replace(known, codes=np.minimum(recoded.codes, size), shares=known.counts() / len(known))

    def _expected_levels(self, label: str) -> list[str]:
        """The levels that a Categorical declares, and those in the table that the training rows were taken from."""
        node = self.terms.variables[label]
        columns = (self.source.columns.get(name) for name in names_in(node))
        declared = [column for column in columns if isinstance(column, Factor) and column.origin == "declared"]
        levels = [level for column in declared for level in column.levels]
        if self.source.whole is not None:
            levels += as_factor(Evaluator(self.source.whole, self.env, self.store, new_rows=True).variable(node)).used()
        return levels

    def columns(self, variables: Variables, n: int, places: Ints | None = None) -> Floats:
        """The model matrix, transposed so that each column is contiguous, with its rows moved to `places` if given."""
        check_size(n, len(self.names))
        out = np.empty((len(self.names), n))
        first = 1 if self.terms.intercept else 0
        out[:first] = 1
        made = itertools.chain.from_iterable(term_columns(term, variables) for term in self.coded)
        with np.errstate(all="ignore"):
            for row, values in zip(out[first:], made, strict=True):
                row[slice(None) if places is None else places] = values
        return out

    def offset(self, variables: Variables, n: int) -> Floats:
        """The sum of the offsets, which is 0 if there are none."""
        return sum((numeric(variables[label]) for label in self.terms.offsets), np.zeros(n))

    def offset_of_new(self, variables: Variables, n: int) -> Floats:
        """The same, with NaN where any predictor is missing, so that such a row gets no prediction."""
        offset = self.offset(variables, n)
        for value in variables.values():
            offset[value.missing()] = np.nan
        return offset

    def strata(self, variables: Variables, n: int) -> Ints:
        """A code for each row's stratum, which is the same on any rows, or −1 if it is missing."""
        codes = np.zeros(n, np.int64)
        missing = np.zeros(n, bool)
        for label in self.terms.strata:
            factor = as_factor(variables[label])
            codes = codes * len(factor.levels) + factor.codes
            missing |= factor.missing()
        return np.where(missing, -1, codes)


def evaluate(terms: Terms, table: Table, env: Mapping[str, Any]) -> tuple[Variables, Design]:
    """Learn the terms on a table. The design has no columns yet: `lay_out` adds them."""
    evaluator = Evaluator(table, env, {} if table.observed is None else _learned_where_seen(terms, table.observed, env))
    variables = {}
    effects = {}
    for label, node in terms.variables.items():
        value = variables[label] = _logical_as_factor(evaluator.variable(node))
        effects[label] = evaluator.effects
        if isinstance(value, Factor) and value.suspicion:
            raise RvalidError(value.suspicion)
    return variables, Design(terms, table, env, evaluator.store, {}, effects, (), ())


def _learned_where_seen(terms: Terms, table: Table, env: Mapping[str, Any]) -> dict[str, Any]:
    """What each variable learns where its own columns have values. Levels are left to be learned from all rows."""
    store: dict[str, Any] = {}
    for node in terms.variables.values():
        if isinstance(node, Name):
            continue
        gaps = np.any([table.columns[name].missing() for name in names_in(node) if name in table.columns], axis=0)
        if gaps.any() and not gaps.all():
            evaluator = Evaluator(table.take(np.flatnonzero(~gaps)), env, {})
            evaluator.variable(node)
            store |= {call: state for call, state in evaluator.store.items() if evaluator.effects.get(call) != "levels"}
    return store


def lay_out(evaluated: Variables, design: Design, n: int, rows: Ints | None = None) -> tuple[Variables, Design]:
    """Fix the levels and columns on the n rows that are kept. As in R, the terms have learned from all rows."""
    terms = design.terms
    variables = {}
    for label, value in evaluated.items():
        if rows is not None:
            value = value.take(rows)
        if isinstance(value, Factor) and value.origin != "logical":
            value = value.recode(value.used())
            if design.source.whole is not None:
                value = with_usable_reference(value)
        check_finite(label, value)
        variables[label] = value
    factors = {label: value for label, value in variables.items() if isinstance(value, Factor)}
    coded = choose_codings(terms, set(factors))
    widths = term_widths(coded, variables)
    names = ["(Intercept)"] if terms.intercept else []
    check_size(n, len(names) + sum(widths), _widest_factor_advice(factors))
    if n > _MOST_SINGLETONS and any(len(factor.levels) == n for factor in factors.values()):
        advice = _widest_factor_advice(factors)
        raise RvalidError(f"A factor cannot have a level for each of more than {_MOST_SINGLETONS} rows.{advice}")
    names += [name for term in coded for name in _term_names(term, variables)]
    return variables, replace(design, factors=factors, coded=coded, names=tuple(names), widths=tuple(widths))


def check_levels(design: Design, before: Variables, why_dropped: str = "") -> None:
    """Refuse a factor that does not vary in the rows used. `before` has the variables before any were dropped."""
    for label, factor in design.factors.items():
        if len(factor.levels) < 2 and label not in design.terms.strata:
            if why_dropped and len(as_factor(before[label]).used()) > 1:
                raise RvalidError(f"{clip(label)!r} has only one level left, {quoted(factor.levels)}: {why_dropped}")
            raise RvalidError(
                f"{clip(label)!r} has only one level, {quoted(factor.levels)}, in the rows used. "
                "A factor needs two or more, so take it out of the formula."
            )


def _logical_as_factor(value: Value) -> Value:
    """In a model a logical is a factor that always has both its levels."""
    if isinstance(value, Numbers) and value.kind == "logical" and value.values.size == len(value):
        return Factor(np.nan_to_num(value.values.reshape(-1), nan=-1).astype(np.int8), ("FALSE", "TRUE"), "logical")
    return value


def check_finite(label: str, value: Value) -> None:
    """Refuse a variable that is infinite, or still missing once incomplete rows are dropped."""
    if isinstance(value, Numbers) and not value.finite:
        what = "missing" if value.missing().any() else "infinite"
        rows = np.count_nonzero(~np.isfinite(value.values).reshape(len(value), -1).all(axis=1))
        raise RvalidError(
            f"{clip(label)} is {what} in {rows:,} of the rows, as log(0) or a division by zero would be. "
            "Change the term or drop those rows."
        )


def choose_codings(terms: Terms, factors: set[str]) -> tuple[Coded, ...]:
    """R's rule: a factor takes contrasts if its term without it is empty or lies within an earlier term."""
    if not factors:
        return tuple(tuple([(label, False) for label in term]) for term in terms.terms)
    holders: dict[str, set[int]] = {label: set() for label in terms.variables}
    needs_constant = not terms.intercept
    coded = []

    def is_covered(rest: Term) -> bool:
        if set(rest) <= set(terms.strata):  # The intercept, or each stratum's own baseline, covers it.
            return True
        return bool(set.intersection(*(holders[label] for label in rest)))

    for position, term in enumerate(terms.terms):
        flags = []
        for label in term:
            is_factor = label in factors
            flags.append(is_factor and (needs_constant or not is_covered(tuple(v for v in term if v != label))))
            needs_constant = needs_constant and not is_factor
        coded.append(tuple(zip(term, flags, strict=True)))
        for label in term:
            holders[label].add(position)
    return tuple(coded)


def term_widths(coded: tuple[Coded, ...], variables: Variables) -> list[int]:
    """The number of columns that each term makes."""
    return [math.prod(_width(variables[label], full) for label, full in term) for term in coded]


def _width(value: Value, full: bool) -> int:
    if isinstance(value, Numbers):
        return math.prod(value.values.shape[1:])
    return len(value.levels) if full else len(value.levels) - 1


def _widest_factor_advice(factors: dict[str, Factor]) -> str:
    label = max(factors, key=lambda name: len(factors[name].levels), default=None)
    if label is None:
        return " Use fewer terms."
    return (
        f" {clip(label)!r} has {len(factors[label].levels):,} levels. An identifier column used as a factor is the "
        f"usual cause: leave it out, as in 'y ~ . - {clip(label)}'."
    )


def _term_names(term: Coded, variables: Variables) -> list[str]:
    """With the first variable changing fastest."""
    names = [""]
    for label, full in term:
        value = variables[label]
        if isinstance(value, Factor):
            suffixes = coding(value, full)[1]
        elif (width := _width(value, full)) == 1:
            suffixes = [""]
        else:
            suffixes = list(value.names) or [str(j + 1) for j in range(width)]
        names = [f"{name}:{label}{suffix}" for suffix in suffixes for name in names]
    return [name.removeprefix(":") for name in names]


def term_columns(term: Coded, variables: Variables) -> Iterator[Any]:
    """A term's columns, with its first variable changing fastest."""
    if len(term) == 1 and isinstance(only := variables[term[0][0]], Numbers):
        yield from only.values.reshape(len(only), -1).T
        return
    parts: list[list[tuple[Floats, Any]]] = []
    for label, full in term:
        value = variables[label]
        if isinstance(value, Factor):
            parts.append([(value.by_code(column), value.codes) for column in coding(value, full)[0].T])
        else:
            parts.append([(row, slice(None)) for row in value.values.reshape(len(value), -1).T])
    for (values, rows), *others in itertools.product(*reversed(parts)):
        yield math.prod((more[where] for more, where in others), start=values[rows])
