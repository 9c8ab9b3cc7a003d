"""A model matrix for our own solver: roughly centred, and with a factor of many levels kept as codes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.families import Family
from rvalid.formula.contrasts import coding
from rvalid.formula.design import Coded, Design, Variables, term_columns
from rvalid.formula.values.vectors import Factor
from rvalid.models.linear.irls import NewtonSolution
from rvalid.models.linear.likelihood import GroupedLikelihood, Likelihood
from rvalid.numerics.linalg import combine

_MANY_LEVELS = 30
_MOST_INFLATION = 1e8  # The variance inflation up to which the normal equations keep enough digits.


def widest_factor(design: Design) -> Coded | None:
    """The main effect with the most levels, if they are many and the model gives each a free coefficient."""
    levels = {}
    for term in design.coded:
        label, has_every_dummy = term[0]
        if len(term) == 1 and label in design.factors and (has_every_dummy or design.terms.intercept):
            levels[term] = len(design.factors[label].levels)
    widest = max(levels, key=levels.__getitem__, default=None)
    return widest if widest and levels[widest] >= _MANY_LEVELS else None


def columns_of(terms: list[Coded], variables: Variables) -> Iterator[Any]:
    for term in terms:
        yield from term_columns(term, variables)


@dataclass(frozen=True, eq=False)
class CentredMatrix:
    """`columns` holds the constant, if one is needed, and then the terms' columns, each less its `shifts`.

    A wide factor is not among them, and stands in for the constant: it has `levels` levels, and the rows' `codes`.
    """

    columns: Floats
    shifts: Floats
    codes: Ints | None = None
    levels: int = 0

    @classmethod
    def build(cls, design: Design, variables: Variables, n: int, terms: list[Coded], wide: Coded | None) -> Self:
        """The columns of the terms, in the order given, and of the wide factor."""
        has_constant = design.terms.intercept and wide is None
        made = [np.ones(n)] if has_constant else []
        made.extend(columns_of(terms, variables))
        columns = np.array(made, float).reshape(len(made), n)
        shifts = np.zeros(len(columns))
        if design.terms.intercept or wide:
            # Any shift leaves the span alone, so a rough mean will do, and only where it is large.
            some = columns[:, :: n // 1000 + 1]
            means = some.mean(axis=1)
            is_far = np.abs(means) > 3 * some.std(axis=1)
            is_far[: int(has_constant)] = False
            shifts[is_far] = means[is_far]
            columns[is_far] -= shifts[is_far, None]
        if wide is None:
            return cls(columns, shifts)
        factor = variables[wide[0][0]]
        assert isinstance(factor, Factor)
        return cls(columns, shifts, factor.codes.astype(np.intp), len(factor.levels))

    def take(self, rows: Ints, last: list[Floats]) -> Self:
        """Some rows, with other values for the last columns."""
        columns = np.empty((len(self.columns), len(rows)))
        kept = len(columns) - len(last)
        self.columns[:kept].take(rows, axis=1, out=columns[:kept], mode="clip")
        for j, values in enumerate(last, kept):
            np.subtract(values, self.shifts[j], out=columns[j])
        return replace(self, columns=columns, codes=None if self.codes is None else self.codes[rows])

    def problem(self, y: Floats, weights: Floats, offset: Floats, family: Family) -> Likelihood:
        if self.codes is None:
            return Likelihood(self.columns, y, weights, offset, family)
        return GroupedLikelihood(self.columns, y, weights, offset, family, self.codes, self.levels)

    def times(self, beta: Floats) -> Floats:
        """Xβ, with equal results for equal rows."""
        total = combine(self.columns, beta[self.levels :])
        return total if self.codes is None else total + beta[self.codes]

    def model_coefficients(self, beta: Floats, design: Design) -> Floats:
        """The same fit on the design's own columns, provided that the terms were laid out in their order."""
        slopes = beta[self.levels :].copy()
        constant = -self.shifts @ slopes
        wide = None if self.codes is None else widest_factor(design)
        if wide is None:
            slopes[0] += constant
            return slopes
        label, has_every_dummy = wide[0]
        effects = beta[: self.levels] + constant
        intercept = np.empty(0)
        if not has_every_dummy:
            contrasts = coding(design.factors[label], False)[0]
            intercept, effects = np.split(
                np.linalg.solve(np.column_stack([np.ones(self.levels), contrasts]), effects), [1]
            )
        before = sum(design.widths[: design.coded.index(wide)])
        return np.concatenate([intercept, slopes[:before], effects, slopes[before:]])

    def is_clearly_of_full_rank(self, found: NewtonSolution, tolerance: float) -> bool:
        """Whether a solution is accurate, and no column is near the `tolerance` at which R would call it aliased."""
        information = found.information
        squares = information.squares
        unexplained = information.unexplained()
        unshifted = squares + self.shifts**2 * information.constant_square
        return bool(np.all(unexplained > np.maximum(squares / _MOST_INFLATION, unshifted * (100 * tolerance) ** 2)))
