"""From a design and its coefficients to a score."""

import itertools
from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.formula.contrasts import coding
from rvalid.formula.design import Design
from rvalid.formula.syntax import Name, Node, names_in
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor
from rvalid.numerics.linalg import triangle
from rvalid.rules.notation import any_of, operand, parsed, string, written
from rvalid.rules.score import Aliased, Levels, Score
from rvalid.rules.spelling import Speller
from rvalid.rules.sums import Sum, product, single, weighted

_ROUNDING = 1e-10
"""A part of an aliased column that is smaller than this share of it is rounding."""


class SpelledDesign:
    """A design whose columns are sums in the data's columns."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.speller = Speller(design.source, design.env, design.store)

    @cached_property
    def levels(self) -> dict[str, dict[str, str]]:
        """For each factor, the condition for each level that it can predict."""
        return {label: self._levels(label, factor) for label, factor in self.design.factors.items()}

    def _levels(self, label: str, factor: Factor) -> dict[str, str]:
        node = self.design.terms.variables[label]
        found = self.speller.levels(node)
        fitted = {level: found[level] for level in factor.levels}
        leaf, *others = self.speller.leaves(node)
        column = self.design.source.columns.get(leaf.name) if isinstance(leaf, Name) else None
        if others or label in self.design.terms.strata or self.speller.is_closed(node):
            return fitted
        if not (isinstance(column, Factor) and column.origin == "declared" and set(fitted) <= set(column.levels)):
            return fitted
        return fitted | {level: f"{written(leaf)} == {string(level)}" for level in column.levels if level not in fitted}

    def variable(self, label: str, full: bool) -> list[Sum]:
        """Its columns. A level that was declared but not fitted has the mean of the others' coding."""
        if label not in self.design.factors:
            return self.speller.columns(self.design.terms.variables[label])
        factor, conditions = self.design.factors[label], self.levels[label]
        matrix = coding(factor, full)[0]
        unfitted = np.tile(factor.counts() / len(factor) @ matrix, (len(conditions) - len(matrix), 1))
        indicators = [single(condition) for condition in conditions.values()]
        return [
            weighted((column[i], indicators[i]) for i in np.flatnonzero(column))
            for column in np.vstack([matrix, unfitted]).T
        ]

    @cached_property
    def columns(self) -> list[Sum]:
        columns: list[Sum] = [{(): 1.0}] if self.design.terms.intercept else []
        for term in self.design.coded:
            parts = [self.variable(label, full) for label, full in term]
            columns += [_product(each[::-1]) for each in itertools.product(*reversed(parts))]
        return columns

    def score(self, beta: Floats, kept: Ints | None = None) -> Score:
        """`beta` has a value for each column, or for each that was `kept`."""
        columns = self.columns if kept is None else [self.columns[j] for j in kept]
        variables = self.design.terms.variables
        offsets = [(1, self.speller.columns(variables[label])[0]) for label in self.design.terms.offsets]
        terms = weighted([*zip(beta, columns, strict=True), *offsets])
        required = dict.fromkeys(text for label, node in variables.items() for text in self._required(label, node))
        factors = [
            Levels(label, self.levels[label])
            for label, factor in self.design.factors.items()
            if factor.origin != "logical" and not self.speller.is_closed(variables[label])
        ]
        return Score(terms, tuple(required), tuple(factors))

    def _required(self, label: str, node: Node) -> list[str]:
        """Expressions, at least one of which is missing wherever the variable is."""
        if label in self.design.factors:
            conditions = list(self.levels[label].values())
            if self.speller.is_closed(node):
                return [f"ifelse({any_of(conditions)}, 1, NA)"]
            if any("is.na(" in condition for condition in conditions):
                return []
            return [self.speller.text(leaf) for leaf in self.speller.leaves(node)]
        columns = self.speller.columns(node)
        simplest = {tuple(names_in(parsed(text))): text for column in columns[::-1] for key in column for text in key}
        return [operand(text) if len(columns) > 1 else text for text in simplest.values()]

    def aliased(self, kept: Ints, training: Table, weights: Floats | None) -> tuple[Aliased, ...]:
        """The columns that were not kept, each with the combination of the others that it equalled in training."""
        design, rank = self.design, len(kept)
        if rank == len(design.names):
            return ()
        dropped = np.delete(np.arange(len(design.names)), kept)
        old = design.columns(design.variables(training), training.n)[np.append(kept, dropped)]
        upper = triangle(old, weights)[:rank]
        relations = np.linalg.solve(upper[:, :rank], upper[:, rank:]).T
        sizes = np.abs(old).max(axis=1)
        found = []
        for j, relation, size in zip(dropped, relations, sizes[rank:], strict=True):
            matter = np.flatnonzero(np.abs(relation) * sizes[:rank] > _ROUNDING * size)
            difference = weighted([(1, self.columns[j]), *((-relation[i], self.columns[kept[i]]) for i in matter)])
            found.append(Aliased(design.names[j], difference, float(size)))
        return tuple(found)


def _product(parts: tuple[Sum, ...]) -> Sum:
    """A lone part keeps its terms of 0, which hold a spline's knots in order."""
    return parts[0] if len(parts) == 1 else product(parts)
