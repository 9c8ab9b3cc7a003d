"""A mixed model fitted to arrays. The solvers see standardised columns, so the units of the data do not matter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.models.mixed.design import TermRows
from rvalid.models.mixed.effects import FactorBlock, RandomEffects, sandwich
from rvalid.models.mixed.identifiability import check_terms
from rvalid.models.mixed.laplace import LaplaceLikelihood
from rvalid.models.mixed.likelihood import MixedLikelihood, MixedSolution
from rvalid.models.mixed.precision import SparsityPattern
from rvalid.models.mixed.reml import ProfiledLikelihood
from rvalid.numerics.linalg import LM_TOLERANCE, QRDecomposition, orthonormalise
from rvalid.numerics.profile_likelihood import profile_limits

_LEAST_START = 0.05
_FAR_START = 8
"""Standard deviations to start from, relative to the residual one."""
_PROFILE_PRECISION = 1e-5  # Of a limit, as a share of its distance. Each trial is a whole fit.
_MOST_CONDITION = 1e12  # Of a starting covariance, so that it has a Cholesky factor.
_SAME_PEAK = 1e-4  # Two searches whose deviances are this close found the same maximum.

Roots = Mapping[tuple[str, tuple[str, ...]], Floats]
"""By a term's group and names, a matrix T for which T T' is its covariance, relative to the residual variance."""


class MixedData(NamedTuple):
    """What is fitted. `columns` has a row for each fixed effect."""

    columns: Floats
    terms: list[TermRows]
    y: Floats
    weights: Floats
    offset: Floats
    family: Family
    reml: bool


class StandardisedTerm(NamedTuple):
    """A random term, the decomposition that standardises its columns, and their place among a cell's effects."""

    rows: TermRows
    qr: QRDecomposition
    columns: slice


@dataclass(frozen=True, eq=False)
class MixedEstimates:
    """The solution, in the user's units. Lists have an item for each random term."""

    inputs: MixedData
    problem: MixedLikelihood
    solution: MixedSolution
    fixed: QRDecomposition
    terms: list[StandardisedTerm]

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
        return [term.qr.back @ self.solution.factor[term.columns, term.columns] for term in self.terms]

    def as_start(self) -> Roots:
        """A start for a fit to similar rows."""
        return {(term.group, term.names): root for term, root in zip(self.inputs.terms, self.roots, strict=True)}

    @property
    def singular(self) -> list[str]:
        """The groups in which some combination of effects has no variance."""
        varies = ~self.solution.has_no_variance
        return [term.rows.group for term in self.terms if varies[term.columns].sum() < len(term.rows.names)]

    @cached_property
    def modes(self) -> list[Floats]:
        """The conditional modes, as levels × effects."""
        effects = self.problem.effects
        by_cell = effects.multiply(self.solution.factor, self.solution.spherical)[effects.cell_effects]
        return [self.by_level(term, by_cell[:, term.columns]) @ term.qr.back.T for term in self.terms]

    def mode_variances(self) -> list[Floats]:
        """The modes' variances given the data and the estimates, as levels × effects."""
        factor = self.solution.factor
        precision = self.problem.precision(factor, self.problem.working_weights(self.solution))
        by_cell = sandwich(precision.cell_inverses, factor.T) * self.solution.sigma**2
        variances = []
        for term in self.terms:
            by_level = self.by_level(term, by_cell[:, term.columns, term.columns])
            variances.append(np.einsum("ai,lij,aj->la", term.qr.back, by_level, term.qr.back))
        return variances

    def by_level(self, term: StandardisedTerm, by_cell: NDArray[Any]) -> NDArray[Any]:
        """For each level of the term's factor, the value of one of its cells."""
        first_effects = self.problem.effects.cell_effects[:, term.columns.start]
        return by_cell[np.unique(first_effects, return_index=True)[1]]

    def by_maximum_likelihood(self) -> "MixedEstimates":
        """REML criteria cannot be compared across fixed effects, so lme4 profiles the likelihood itself."""
        return estimate(self.inputs._replace(reml=False), self.as_start()) if self.inputs.reml else self

    def profile_limits(self, j: int, cutoff: float) -> tuple[float, float]:
        """For the fixed effect of a column that was kept, with everything else fitted afresh."""
        inputs, kept = self.inputs, self.fixed.kept
        others = inputs._replace(columns=inputs.columns[kept[kept != j]])

        def rise(value: float) -> float:
            held = estimate(others._replace(offset=inputs.offset + value * inputs.columns[j]), self.as_start())
            return held.criterion - self.criterion

        half_width = cutoff * np.sqrt(self.covariance.diagonal()[kept == j].item())
        # A little beyond Wald's limit, the first fit usually brackets the profile's.
        return profile_limits(rise, self.beta[j], cutoff, 1.1 * half_width, _PROFILE_PRECISION)


def estimate(inputs: MixedData, start: Roots) -> MixedEstimates:
    """Fit by REML or maximum likelihood if the family is linear, and else by Laplace's approximation."""
    columns, terms, y, weights, offset, family, reml = inputs
    check_terms(terms, y - offset, weights, family)
    fixed = orthonormalise(columns, weights / weights.sum(), LM_TOLERANCE)
    # θ is relative to the residual deviation at a weight of 1, so a linear model's weights set its units.
    total = np.count_nonzero(weights) if family.is_linear else weights.sum()
    effects, standardised = _random_effects(
        terms, [orthonormalise(term.columns, weights / total, LM_TOLERANCE) for term in terms]
    )
    parts = (fixed.back.T @ columns, y, weights, offset, effects, SparsityPattern(effects))
    problem = ProfiledLikelihood(*parts, reml) if family.is_linear else LaplaceLikelihood(*parts, family)

    factor = np.eye(effects.width)
    for term in standardised:
        if (root := start.get((term.rows.group, term.rows.names))) is not None:
            factor[term.columns, term.columns] = _off_the_boundary(term.qr.upper @ root[term.qr.kept])
    solution = problem.solve(factor) if start else _solve_afresh(problem)
    return MixedEstimates(inputs, problem, solution, fixed, standardised)


def _solve_afresh(problem: MixedLikelihood) -> MixedSolution:
    """A variance of zero can be a lesser peak of the likelihood, so it is checked by a search from far away."""
    identity = np.eye(problem.effects.width)
    first = problem.solve(identity)
    if not first.has_no_variance.any():
        return first
    try:
        second = problem.solve(_FAR_START * identity)
    except RvalidError:  # So far away, a bounded link may leave no means in range.
        return first
    return second if second.status == "converged" and second.deviance < first.deviance - _SAME_PEAK else first


def _random_effects(
    terms: Sequence[TermRows], qrs: Sequence[QRDecomposition]
) -> tuple[RandomEffects, list[StandardisedTerm]]:
    """Gather the terms of each grouping factor into a block, and put the block with the most effects first."""
    members: dict[str, list[int]] = {}
    for i, term in enumerate(terms):
        members.setdefault(term.group, []).append(i)
    gathered = sorted(members.values(), key=lambda own: -sum(terms[i].n_levels * len(qrs[i].kept) for i in own))
    blocks = [
        FactorBlock(terms[own[0]].codes, terms[own[0]].n_levels, [terms[i].columns.T @ qrs[i].back for i in own])
        for own in gathered
    ]
    effects = RandomEffects(blocks)
    order = [i for own in gathered for i in own]
    columns = dict(zip(order, effects.term_columns, strict=True))
    return effects, [StandardisedTerm(term, qrs[i], columns[i]) for i, term in enumerate(terms)]


def _off_the_boundary(root: Floats) -> Floats:
    """A triangular factor of nearly the same covariance. At a variance of zero the gradient is always zero too."""
    values, vectors = np.linalg.eigh(root @ root.T)
    values = np.maximum(values, max(_LEAST_START**2, values.max() / _MOST_CONDITION))
    return np.linalg.cholesky((vectors * values) @ vectors.T)
