"""Candidates for a generalised linear model, fitted all at once from the present model's fit."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.terms import Term, Terms
from rvalid.models.linear.likelihood import Likelihood
from rvalid.procedures.stepwise.column_space import ColumnSpace
from rvalid.procedures.stepwise.matrix import TermMatrix
from rvalid.procedures.stepwise.search import Trial

_MAX_STEPS = 20
_MOST_AT_ONCE = 32
_MOST_VALUES = 1_000_000
_LEAST_WEIGHT = 1e-6
_LONGEST_SHARE = 10
_PRECISION = 1e-11


class GlmFitter:
    """Fits one set of terms after another, each from where the last one ended. `problem` has no columns."""

    def __init__(self, matrix: TermMatrix, problem: Likelihood, n: int, k: float, tolerance: float) -> None:
        self.matrix = matrix
        self.problem = problem
        self.n = n
        self.k = k
        self.tolerance = tolerance
        self._eta: Floats | None = None

    def __call__(self, terms: Terms) -> "GlmFit":
        root = np.sqrt(self.problem.weights)
        space = ColumnSpace([block * root for block in self.matrix.blocks(terms)], self.tolerance)
        near = None if self._eta is None else space.basis @ (root * (self._eta - self.problem.offset))
        self._eta = self.maximum(space.basis / root, near)
        return GlmFit(self, terms, self._eta)

    def maximum(self, columns: Floats, near: Floats | None = None) -> Floats:
        """The linear predictor of the best fit on some columns."""
        if len(columns) == 0:
            return self.problem.offset
        problem = replace(self.problem, columns=columns)
        if near is not None:
            found = problem.maximise(near, 1e-5)
            if found.status == "converged":
                return problem.eta(found.beta)
        return problem.eta(problem.maximise(None, 1e-5).beta)


class GlmFit:
    """Every candidate differs from this fit by a few directions, so this fit's information serves them all.

    Their steps need only first derivatives and matrix products. One that is slow to settle is fitted on its own.
    """

    def __init__(self, fitter: GlmFitter, terms: Terms, eta: Floats) -> None:
        problem = fitter.problem
        family = problem.family
        self._fitter = fitter
        self._terms = terms
        self._eta = eta
        with np.errstate(all="ignore"):
            information = np.nan_to_num(family.working(eta, problem.y)[1], nan=1.0)
            mu = family.curve.inverse(eta)
        self._root = np.sqrt(problem.weights * np.maximum(information, _LEAST_WEIGHT * information.mean() + 1e-300))
        self._space = ColumnSpace([block * self._root for block in fitter.matrix.blocks(terms)], fitter.tolerance)
        self._deviance = problem.deviance(eta)
        rank = len(self._space.basis)
        if family.has_dispersion:
            pearson = float(problem.weights @ ((problem.y - mu) ** 2 / family.variance(mu)))
            self._dispersion = pearson / max(len(eta) - rank, 1)
            self.aic = -2 * family.log_likelihood(problem.y, mu, problem.weights) + fitter.k * rank
        else:
            self._dispersion = 1.0
            self.aic = self._deviance + fitter.k * rank

    def dropping(self, terms: Sequence[Term]) -> list[Trial]:
        return self._trials([self._space.lost(1 + self._terms.terms.index(term)) for term in terms], -1)

    def adding(self, terms: Sequence[Term]) -> list[Trial]:
        if not terms:
            return []
        extra = self._fitter.matrix.extra_blocks(self._terms, terms)
        return self._trials(self._space.gained([block * self._root for block in extra]), 1)

    def _trials(self, directions: list[Floats], sign: int) -> list[Trial]:
        """`sign` is 1 where the directions are gained, and −1 where they are lost."""
        trials = []
        size = min(_MOST_AT_ONCE, 1 + _MOST_VALUES // len(self._eta))
        for start in range(0, len(directions), size):
            batch = directions[start : start + size]
            for own, deviance in zip(batch, self._deviances(batch, sign), strict=True):
                trials.append(Trial(len(own), self._scaled(deviance) + sign * self._fitter.k * len(own)))
        return trials

    def _scaled(self, deviance: float) -> float:
        """R's `drop1` and `add1` hold the dispersion at this fit's, unless the errors are gaussian."""
        if self._fitter.problem.family.has_own_deviance:
            return (deviance - self._deviance) / self._dispersion
        return self._fitter.n * math.log(deviance / self._deviance) if deviance > 0 else -math.inf

    def _deviances(self, directions: list[Floats], sign: int) -> list[float]:
        problem = self._fitter.problem
        basis = self._space.basis / self._root
        stacked = np.concatenate(directions) / self._root
        owner = np.repeat(np.arange(len(directions)), [len(own) for own in directions])
        signs = sign * (owner == np.arange(len(directions))[:, None])
        etas = np.tile(self._eta, (len(directions), 1))
        if sign < 0:
            etas += (signs * (stacked @ (self._root**2 * (self._eta - problem.offset)))) @ stacked
        moving = np.arange(len(directions))
        with np.errstate(all="ignore"):
            for _ in range(_MAX_STEPS):
                score, information = problem.family.working(etas[moving], problem.y)
                score *= problem.weights
                moves = (score @ basis.T) @ basis + (signs[moving] * (score @ stacked.T)) @ stacked
                slopes = np.einsum("ci,ci->c", score, moves)
                curvatures = (information * moves * moves) @ problem.weights
                shares = np.clip(slopes / (curvatures + 1e-300), 0, _LONGEST_SHARE)
                etas[moving] += shares[:, None] * moves
                gains = np.maximum(shares, 1) * np.abs(slopes)
                moving = moving[gains > _PRECISION * (self._deviance + 0.1 * self._dispersion)]
                if len(moving) == 0:
                    break
            means = problem.family.curve.inverse(etas)
            totals = problem.family.unit_deviance(problem.y, means) @ problem.weights
            deviances: list[float] = np.where(problem.family.allows(etas, means).all(axis=1), totals, np.inf).tolist()
        for candidate, deviance in enumerate(deviances):
            if candidate in moving or not np.isfinite(deviance):
                deviances[candidate] = self._fitted_alone(directions[candidate], sign)
        return deviances

    def _fitted_alone(self, own: Floats, sign: int) -> float:
        basis = self._space.basis
        if sign > 0:
            columns = np.vstack([basis, own])
        else:
            columns = np.linalg.qr(basis @ own.T, mode="complete")[0][:, len(own) :].T @ basis
        near = columns @ (self._root * (self._eta - self._fitter.problem.offset))
        return self._fitter.problem.deviance(self._fitter.maximum(columns / self._root, near))
