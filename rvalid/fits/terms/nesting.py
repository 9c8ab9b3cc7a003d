"""Whether fits can be tested against one another."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.fits.given_fits import both
from rvalid.models.base.term_tests import HasTerms
from rvalid.models.mixed.terms import random_terms

ADVICE = "Compare them by cv and compare, or by AIC."
OUTSIDE = 1e-6
"""The share of a column that other columns must leave unexplained for it to lie outside them, beyond rounding."""


def check_nested(fits: Sequence[tuple[Any, HasTerms]]) -> None:
    """Refuse likelihoods of different things, and neighbours of which neither lies within the other."""
    for (first, a), (second, b) in pairwise(fits):
        names = both(first, second)
        if not a.sample.response.same_values(b.sample.response):
            raise RvalidError(f"{names} model different responses, or have their rows in another order.")
        if not _same_distribution(a, b):
            raise RvalidError(f"{names} differ in their distribution or link, so no test can compare them. {ADVICE}")
        if not np.array_equal(a.model.row_weights(a.sample), b.model.row_weights(b.sample)):
            raise RvalidError(f"{names} have different weights, so no test can compare them.")
        if set(a.design.terms.strata) != set(b.design.terms.strata):
            raise RvalidError(f"{names} have different strata, so their partial likelihoods cannot be compared.")
        if not (_lies_within(a, b) or _lies_within(b, a)):
            raise RvalidError(f"{names} are not nested: neither is a special case of the other. {ADVICE}")


def _same_distribution(a: HasTerms, b: HasTerms) -> bool:
    """Models that have no family must be made by one function."""
    family = a.model.traits.family
    return family == b.model.traits.family and (family is not None or type(a.model) is type(b.model))


def _lies_within(small: HasTerms, large: HasTerms) -> bool:
    """Whether the larger's columns can make the smaller's, as those of ns(x, 4) can make x."""
    if not _random_effects(small) <= _random_effects(large):
        return False
    inner, inner_offset = _columns(small)
    outer, outer_offset = _columns(large)
    wanted = _unit_length(np.vstack([inner, inner_offset - outer_offset])).T
    basis = _unit_length(outer).T
    solution, _, rank, _ = np.linalg.lstsq(basis, wanted, rcond=None)
    if np.linalg.norm(wanted - basis @ solution, axis=0).max() > OUTSIDE:
        return False
    # Nor may the smaller have a parameter of another kind that the larger lacks, such as a theta or a correlation.
    more_columns = rank - np.linalg.matrix_rank(wanted[:, :-1])
    return bool(large.log_likelihood().parameters - small.log_likelihood().parameters >= more_columns)


def _random_effects(fit: HasTerms) -> set[tuple[frozenset[str], frozenset[str]]]:
    """The grouping factors and the term of each random effect. An intercept is the empty term."""
    return {
        (frozenset(random.factors), frozenset(term))
        for random in random_terms(fit.design.terms.bars)
        for term in [*random.effects.terms, *[()] * random.effects.intercept]
    }


def _columns(fit: HasTerms) -> tuple[Floats, Floats]:
    variables, design = fit.model.learn(fit.sample)
    n = fit.sample.table.n
    return design.columns(variables, n), design.offset(variables, n)


def _unit_length(columns: Floats) -> Floats:
    sizes = np.linalg.norm(columns, axis=1, keepdims=True)
    return np.asarray(columns / np.where(sizes > 0, sizes, 1))
