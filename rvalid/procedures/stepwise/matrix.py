"""The columns of every term in a scope, built once for a whole search."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats, Mask
from rvalid.formula.design import Coded, Variables, choose_codings, term_columns
from rvalid.formula.terms import Term, Terms
from rvalid.formula.values.vectors import Factor
from rvalid.numerics.linalg import require_finite, triangle

_INTERCEPT: Coded = ()


class TermMatrix:
    """A block of columns for each term, on the rows that are `used`.

    A factor's coding depends on the other terms, so one term can have several blocks.
    """

    def __init__(self, variables: Variables, used: Mask, upper: Terms) -> None:
        self._upper = upper
        self._variables = variables
        self._factors = {label for label, value in variables.items() if isinstance(value, Factor)}
        self._used = used
        self._built: dict[Coded, Floats] = {_INTERCEPT: np.ones((1, np.count_nonzero(used)))}

    def blocks(self, terms: Terms) -> list[Floats]:
        """The intercept's block, which is empty if there is none, and then each term's."""
        intercept, *others = self._blocks([_INTERCEPT, *self._codings(terms)])
        return [intercept if terms.intercept else intercept[:0], *others]

    def extra_blocks(self, terms: Terms, extra: Sequence[Term]) -> list[Floats]:
        """The blocks of further terms. As in R, they are coded as if all were added at once."""
        together = tuple(sorted([*terms.terms, *extra], key=len))
        codings = dict(zip(together, self._codings(replace(self._upper, terms=together)), strict=True))
        return self._blocks([codings[term] for term in extra])

    def _codings(self, terms: Terms) -> list[Coded]:
        return [tuple(sorted(coded)) for coded in choose_codings(terms, self._factors)]

    def _blocks(self, codings: Sequence[Coded]) -> list[Floats]:
        for coded in codings:
            if coded not in self._built:
                with np.errstate(over="ignore", invalid="ignore"):
                    columns = np.array(list(term_columns(coded, self._variables)), float).reshape(-1, len(self._used))
                self._built[coded] = _rescaled(columns[:, self._used])
        return [self._built[coded] for coded in codings]


class RotatedMatrix(TermMatrix):
    """For least squares: the weighted columns and response, rotated so that there are no more rows than columns."""

    def __init__(self, variables: Variables, used: Mask, upper: Terms, y: Floats, weights: Floats) -> None:
        super().__init__(variables, used, upper)
        self._y = y
        self._weights = weights
        self._rotated: dict[Coded, Floats] = {}
        self.blocks(upper)

    def _blocks(self, codings: Sequence[Coded]) -> list[Floats]:
        super()._blocks(codings)
        if len(self._rotated) < len(self._built):
            rotated = triangle(np.vstack([*self._built.values(), self._y]), self._weights).T
            ends = np.cumsum([len(block) for block in self._built.values()])
            *blocks, response = np.split(rotated, ends)
            self._rotated = dict(zip(self._built, blocks, strict=True))
            self.response: Floats = response[0]
        return [self._rotated[coded] for coded in codings]


def _rescaled(columns: Floats) -> Floats:
    """Each column times a power of 2, which rounds nothing, so that its squares neither overflow nor vanish."""
    require_finite(columns)
    exponents = np.frexp(np.abs(columns).max(axis=1, keepdims=True))[1]
    return np.asarray(np.ldexp(columns, -exponents))
