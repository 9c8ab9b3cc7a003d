"""A mixed model fitted to arrays. The solvers see standardised columns, so the units of the data do not matter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.models.linear.linalg import independent, lengths, triangle
from rvalid.models.mixed.design import TermRows
from rvalid.models.mixed.effects import Block, RandomEffects, sandwich
from rvalid.models.mixed.identifiability import check_terms
from rvalid.models.mixed.laplace import GeneralisedProblem
from rvalid.models.mixed.precision import Pattern
from rvalid.models.mixed.profiled import LinearProblem
from rvalid.models.mixed.solution import Problem, Solution

_ALIASED = 1e-7
_LEAST_START = 0.05
_FAR_START = 8

Roots = Mapping[tuple[str, tuple[str, ...]], Floats]
"""By a term's group and names, a matrix T for which T T' is its covariance, relative to the residual variance."""


class Inputs(NamedTuple):
    """What is fitted. `columns` has a row for each fixed effect."""

    columns: Floats
    terms: list[TermRows]
    y: Floats
    weights: Floats
    offset: Floats
    family: Family
    reml: bool


class Scaling(NamedTuple):
    """The `kept` columns are `upper`' times orthonormal ones. `back` turns coefficients of those into the user's."""

    kept: Ints
    upper: Floats
    back: Floats


class Placed(NamedTuple):
    """A random term, with the place of its columns in a cell."""

    rows: TermRows
    scaling: Scaling
    columns: slice


@dataclass(frozen=True, eq=False)
class Estimates:
    """The solution, in the user's units. Lists have an item for each random term."""

    inputs: Inputs
    problem: Problem
    solution: Solution
    fixed: Scaling
    terms: list[Placed]

    @cached_property
    def beta(self) -> Floats:
        """The fixed effects, with 0 for an aliased one."""
        return self.fixed.back @ self.solution.beta

    @cached_property
    def covariance(self) -> Floats:
        """Of the fixed effects that are not aliased."""
        back = self.fixed.back[self.fixed.kept]
        return back @ self.problem.covariance(self.solution) @ back.T

    def conditional_covariance(self) -> Floats:
        back = self.fixed.back[self.fixed.kept]
        return back @ self.problem.conditional_covariance(self.solution) @ back.T

    @property
    def criterion(self) -> float:
        """The deviance, or the REML criterion, which depends on the units of the fixed columns."""
        units = 2 * np.log(np.abs(self.fixed.upper.diagonal())).sum() if self.inputs.reml else 0
        return self.solution.deviance + float(units)

    @cached_property
    def eta(self) -> Floats:
        return self.problem.eta(self.solution.factor, self.solution.beta, self.solution.spherical)

    @property
    def roots(self) -> list[Floats]:
        return [term.scaling.back @ self.solution.factor[term.columns, term.columns] for term in self.terms]

    def as_start(self) -> Roots:
        """A start for a fit to similar rows."""
        return {(term.group, term.names): root for term, root in zip(self.inputs.terms, self.roots, strict=True)}

    @property
    def singular(self) -> list[str]:
        """The groups in which some combination of effects has no variance."""
        varies = ~self.solution.vanished
        return [term.rows.group for term in self.terms if varies[term.columns].sum() < len(term.rows.names)]

    @cached_property
    def modes(self) -> list[Floats]:
        """The conditional modes, as levels × effects."""
        effects = self.problem.effects
        by_cell = effects.multiply(self.solution.factor, self.solution.spherical)[effects.cell_effects]
        return [self.by_level(term, by_cell[:, term.columns]) @ term.scaling.back.T for term in self.terms]

    def mode_variances(self) -> list[Floats]:
        """The modes' variances given the data and the estimates, as levels × effects."""
        factor = self.solution.factor
        precision = self.problem.precision(factor, self.problem.working_weights(self.solution))
        by_cell = sandwich(precision.cell_inverses, factor.T) * self.solution.sigma**2
        variances = []
        for term in self.terms:
            by_level = self.by_level(term, by_cell[:, term.columns, term.columns])
            variances.append(np.einsum("ai,lij,aj->la", term.scaling.back, by_level, term.scaling.back))
        return variances

    def by_level(self, term: Placed, by_cell: NDArray[Any]) -> NDArray[Any]:
        """For each level of the term's factor, the value of one of its cells."""
        first_effects = self.problem.effects.cell_effects[:, term.columns.start]
        return by_cell[np.unique(first_effects, return_index=True)[1]]


def estimate(inputs: Inputs, start: Roots) -> Estimates:
    """Fit by REML or maximum likelihood if the family is linear, and else by Laplace's approximation."""
    columns, terms, y, weights, offset, family, reml = inputs
    if not weights.any():
        raise RvalidError("Every training row has a weight of zero.")
    check_terms(terms, y - offset, weights, family)
    fixed = _scaling(columns, weights / weights.sum())
    # θ is relative to the residual deviation at a weight of 1, so a linear model's weights set its units.
    total = np.count_nonzero(weights) if family.is_linear else weights.sum()
    effects, placed = _place(terms, [_scaling(term.columns, weights / total) for term in terms])
    parts = (fixed.back.T @ columns, y, weights, offset, effects, Pattern(effects))
    problem = LinearProblem(*parts, reml) if family.is_linear else GeneralisedProblem(*parts, family)

    factor = np.eye(effects.width)
    for term in placed:
        if (root := start.get((term.rows.group, term.rows.names))) is not None:
            factor[term.columns, term.columns] = _off_the_boundary(term.scaling.upper @ root[term.scaling.kept])
    solution = problem.solve(factor) if start else _solve_afresh(problem)
    return Estimates(inputs, problem, solution, fixed, placed)


def _solve_afresh(problem: Problem) -> Solution:
    """A variance of zero can be a lesser peak of the likelihood, so it is checked by a search from far away."""
    identity = np.eye(problem.effects.width)
    first = problem.solve(identity)
    if not first.vanished.any():
        return first
    try:
        second = problem.solve(_FAR_START * identity)
    except RvalidError:  # So far away, a bounded link may leave no means in range.
        return first
    return second if second.status == "converged" and second.deviance < first.deviance - 1e-4 else first


def _scaling(columns: Floats, shares: Floats) -> Scaling:
    upper = triangle(columns, shares)
    if not np.isfinite(upper).all():
        raise RvalidError("Products of the predictors are too large to compute. Rescale them.")
    kept, upper, _ = independent(upper, lengths(upper), _ALIASED)
    back = np.zeros((len(columns), len(kept)))
    back[kept] = np.linalg.inv(upper)
    return Scaling(kept, upper, back)


def _place(terms: Sequence[TermRows], scalings: Sequence[Scaling]) -> tuple[RandomEffects, list[Placed]]:
    """Gather the terms of each grouping factor into a block, and put the block with the most effects first."""
    members: dict[str, list[int]] = {}
    for i, term in enumerate(terms):
        members.setdefault(term.group, []).append(i)
    gathered = sorted(members.values(), key=lambda own: -sum(terms[i].n_levels * len(scalings[i].kept) for i in own))
    blocks = [
        Block(terms[own[0]].codes, terms[own[0]].n_levels, [terms[i].columns.T @ scalings[i].back for i in own])
        for own in gathered
    ]
    effects = RandomEffects(blocks)
    order = [i for own in gathered for i in own]
    columns = dict(zip(order, effects.term_columns, strict=True))
    return effects, [Placed(term, scalings[i], columns[i]) for i, term in enumerate(terms)]


def _off_the_boundary(root: Floats) -> Floats:
    """A triangular factor of nearly the same covariance. At a variance of zero the gradient is always zero too."""
    values, vectors = np.linalg.eigh(root @ root.T)
    values = np.maximum(values, max(_LEAST_START**2, 1e-12 * values.max()))
    return np.linalg.cholesky((vectors * values) @ vectors.T)
