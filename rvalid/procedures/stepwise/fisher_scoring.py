"""Candidates for a generalised linear model, fitted all at once from the present model's fit."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.terms import Term, Terms
from rvalid.models.linear.irls import find_maximum
from rvalid.models.linear.likelihood import Likelihood
from rvalid.procedures.stepwise.column_space import ColumnSpace
from rvalid.procedures.stepwise.matrix import TermMatrix
from rvalid.procedures.stepwise.search import Trial

_MAX_STEPS = 20
_MOST_AT_ONCE = 32
_MOST_VALUES = 1_000_000
_LONGEST_SHARE = 10
_LEAST_WEIGHT = 1e-6
"""As a share of the mean weight, so that rows at the limits of the mean still count in the columns' rank."""
_PRECISION = 1e-11
"""A fit has settled when a step would gain less than this share of the deviance."""
_ROUGH = 1e-3
_CLEAR_LOSS = 1.0
"""Dropping a strong term is slow to settle, and need only be shown to raise the AIC by this much. So its fit stops at
a gain of `_ROUGH`, and is made again if it turns out to be any nearer."""
_OUTSIDE = 1e-9
"""The share of a linear predictor that some columns may leave unexplained through rounding."""
_TINY = np.finfo(float).tiny


class GlmFitter:
    """Fits one set of terms after another, each from the last fit or its best candidate. `problem` has no columns."""

    def __init__(self, matrix: TermMatrix, problem: Likelihood, n: int, k: float, tolerance: float) -> None:
        self.matrix = matrix
        self.problem = problem
        self.n = n
        self.k = k
        self.tolerance = tolerance
        self._last: GlmFit | None = None

    def __call__(self, terms: Terms) -> "GlmFit":
        last = self._last
        # The best candidate is usually these very terms, unless their coding changed.
        fit = None if last is None or last.best is None else GlmFit(self, terms, *last.best)
        if fit is None or not fit.is_maximum():
            root = np.sqrt(self.problem.weights)
            basis = ColumnSpace([block * root for block in self.matrix.blocks(terms)], self.tolerance).basis
            fit = GlmFit(self, terms, self.maximum(basis / root, None if last is None else last.eta))
        self._last = fit
        return fit

    def maximum(self, columns: Floats, near: Floats | None = None) -> Floats:
        """The linear predictor of the best fit on some columns, starting `near` that of a similar fit."""
        if len(columns) == 0:
            return self.problem.offset
        problem = replace(self.problem, columns=columns)
        return problem.eta((find_maximum(problem, near) or problem.maximise()).beta)


class GlmFit:
    """Every candidate differs from this fit by a few directions, so this fit's information serves them all.

    Their steps need only first derivatives and matrix products. One that is slow to settle is fitted on its own.
    """

    def __init__(self, fitter: GlmFitter, terms: Terms, eta: Floats, deviance: float | None = None) -> None:
        problem = fitter.problem
        family = problem.family
        self._fitter = fitter
        self._terms = terms
        self.eta = eta
        self.best: tuple[Floats, float] | None = None
        """The linear predictor and the deviance of the best candidate so far."""
        self._best_change = 0.0
        with np.errstate(all="ignore"):
            self._score, information = family.working(eta, problem.y)
            information = information if np.isfinite(information).all() else np.nan_to_num(information, nan=1.0)
        self._root = np.sqrt(problem.weights * np.maximum(information, _LEAST_WEIGHT * information.mean() + _TINY))
        self._space = ColumnSpace([block * self._root for block in fitter.matrix.blocks(terms)], fitter.tolerance)
        self._deviance = problem.deviance(eta) if deviance is None else deviance
        rank = len(self._space.basis)
        if family.has_dispersion:
            mu = family.curve.inverse(eta)
            pearson = float(problem.weights @ ((problem.y - mu) ** 2 / family.variance(mu)))
            self._dispersion = pearson / max(len(eta) - rank, 1)
            self.aic = -2 * family.log_likelihood(problem.y, mu, problem.weights) + fitter.k * rank
        else:
            self._dispersion = 1.0
            self.aic = self._deviance + fitter.k * rank
        self._least_gain = _PRECISION * (self._deviance + 0.1 * self._dispersion)

    def is_maximum(self) -> bool:
        """Whether the terms can make this linear predictor, and no step from it would gain anything."""
        problem, basis = self._fitter.problem, self._space.basis
        linear = self._root * (self.eta - problem.offset)
        outside = linear - (basis @ linear) @ basis
        step = basis @ (problem.weights * self._score / self._root)
        return bool(outside @ outside <= _OUTSIDE**2 * (linear @ linear) and step @ step <= self._least_gain)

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
        size = min(_MOST_AT_ONCE, 1 + _MOST_VALUES // len(self.eta))
        for start in range(0, len(directions), size):
            batch = directions[start : start + size]
            etas, deviances = self._fitted_together(batch, sign)
            for own, eta, deviance in zip(batch, etas, deviances.tolist(), strict=True):
                has_settled = math.isfinite(deviance)
                deviance = deviance if has_settled else self._fitted_alone(own, sign)
                change = self._scaled(deviance) + sign * self._fitter.k * len(own)
                if change < self._best_change:
                    self._best_change, self.best = change, (eta, deviance) if has_settled else None
                trials.append(Trial(len(own), change))
        return trials

    def _scaled(self, deviance: float) -> float:
        """R's `drop1` and `add1` hold the dispersion at this fit's, unless the errors are gaussian."""
        if self._fitter.problem.family.has_own_deviance:
            return (deviance - self._deviance) / self._dispersion
        return self._fitter.n * math.log(deviance / self._deviance) if deviance > 0 else -math.inf

    def _fitted_together(self, directions: list[Floats], sign: int) -> tuple[Floats, Floats]:
        """Each candidate's linear predictor and deviance, which is infinite if it has not settled."""
        problem = self._fitter.problem
        rank = len(self._space.basis)
        stacked = np.concatenate([self._space.basis, *directions]) / self._root
        weighted = (stacked * problem.weights).T
        # Each candidate moves along this fit's basis, plus or minus its own directions.
        owner = np.repeat(np.arange(len(directions)), [len(own) for own in directions])
        signs = np.ones((len(directions), len(stacked)))
        signs[:, rank:] = sign * (owner == np.arange(len(directions))[:, None])
        lost = np.minimum(signs, 0) * (stacked @ (self._root**2 * (self.eta - problem.offset)))
        etas = self.eta + lost @ stacked
        clear_rise = (self._fitter.k * np.bincount(owner, minlength=len(directions)) + _CLEAR_LOSS) * self._dispersion
        is_strong = (lost**2).sum(axis=1) > 2 * clear_rise  # By Wald's statistic.
        least_gains = np.where(is_strong, _ROUGH * self._dispersion, self._least_gain)
        is_moving = np.ones(len(directions), bool)
        with np.errstate(all="ignore"):
            for _ in range(_MAX_STEPS):
                score, information = problem.family.working(etas, problem.y)
                gradients = score @ weighted
                steps = signs * gradients
                moves = steps @ stacked
                slopes = np.abs((steps * gradients).sum(axis=1))
                curvatures = (information * moves * moves) @ problem.weights
                shares = np.minimum(slopes / (curvatures + _TINY), _LONGEST_SHARE)
                etas += shares[:, None] * moves
                is_moving &= np.maximum(shares, 1) * slopes > least_gains
                if not is_moving.any():
                    break
            means = problem.family.curve.inverse(etas)
            totals = problem.family.unit_deviance(problem.y, means) @ problem.weights
            deviances = np.where(problem.family.allows(etas, means).all(axis=1), totals, np.inf)
        deviances[is_moving | is_strong & (deviances < self._deviance + clear_rise)] = np.inf
        return etas, deviances

    def _fitted_alone(self, own: Floats, sign: int) -> float:
        basis = self._space.basis
        if sign > 0:
            columns = np.vstack([basis, own])
        else:
            columns = np.linalg.qr(basis @ own.T, mode="complete")[0][:, len(own) :].T @ basis
        return self._fitter.problem.deviance(self._fitter.maximum(columns / self._root, self.eta))
