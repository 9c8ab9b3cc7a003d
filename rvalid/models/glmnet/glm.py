"""The gaussian, binomial and Poisson families, with R's rules for each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError
from rvalid.families import Family, as_family, binomial, gaussian, poisson
from rvalid.models.glmnet.least_squares import CONSTANT_RESPONSE, LeastSquaresLoss, Moments, moments_of, pooled
from rvalid.models.glmnet.problem import CannotFitError, InnerFold, Loss, Point, Problem, batches
from rvalid.models.glmnet.row_loss import RowLoss
from rvalid.text import clip, suggestion

_NAMES = ["gaussian", "binomial", "poisson", "cox"]
_FAMILIES_OF_R_ALONE = {
    "multinomial": "For three or more classes use multinom(formula, data), or for a penalty "
    "learner(formula, make_pipeline(StandardScaler(), LogisticRegressionCV())) with scikit-learn.",
    "mgaussian": "Fit each response in a model of its own, with the family gaussian.",
}

# R's rules: when a path has stopped gaining deviance, and the limits of a held-out probability.
_LEAST_GAIN = 1e-5
_LEAST_GAIN_IN_FOUR_STEPS = 1e-4
_HAS_STALLED: dict[Family, Callable[[Sequence[Floats]], Mask]] = {
    gaussian: lambda explained: explained[-1] - explained[-2] < _LEAST_GAIN * explained[-1],
    binomial: lambda explained: explained[-1] - explained[-2] < _LEAST_GAIN,
    poisson: lambda explained: explained[-1] - explained[-5] < _LEAST_GAIN_IN_FOUR_STEPS * explained[-1],
}
_SCORED_MEANS = {binomial: (1e-5, 1 - 1e-5)}
_LEAST_ROWS_PER_FOLD = 3
"""With fewer, R takes the standard error over the rows rather than over the folds."""

# The memory that may be spent on products of columns.
_MOST_COLUMNS_FOR_MOMENTS = 500
_MOST_MOMENTS_KEPT = 20_000_000
_MOST_PAIR_CELLS = 2_000_000

_LARGE_LOGIT = 40
"""Past this, log(1 + exp(x)) rounds to x."""
_TINY = float(np.finfo(float).tiny)
_EDGE_VARIANCE = 1e-8
"""A mean with less variance than this has run to the edge of its range."""
_ROUNDING = 1e-14
"""Residuals that are this small beside the response are rounding errors."""
_MAX_STEPS = 200
_INTERCEPT_TOLERANCE = 1e-13


def net_family(given: Any) -> Family:
    """One of the three families, from itself or its name."""
    if isinstance(given, str) and given in _FAMILIES_OF_R_ALONE:
        raise RvalidError(f"rvalid's glmnet has no {given!r} family. {_FAMILIES_OF_R_ALONE[given]}")
    offered = "glmnet takes the family gaussian, binomial or poisson with its usual link, or 'cox'"
    try:
        family = as_family(given)
    except RvalidError as error:
        if not isinstance(given, str):
            raise
        raise RvalidError(f"{offered}, not {clip(given)!r}.{suggestion(given, _NAMES)}") from error
    if family in _HAS_STALLED:
        return family
    if family.is_quasi and family.is_canonical:
        raise RvalidError(f"{offered}, not {family.name}. Use {family.base}, which gives the same coefficients.")
    raise RvalidError(f"{offered}, not {family!r}. To fit that without a penalty use glm.")


@dataclass(frozen=True, eq=False, kw_only=True)
class GlmProblem(Problem):
    y: Floats
    family: Family

    @property
    def metric(self) -> str:
        return "deviance" if self.family.has_own_deviance else "mse"

    @property
    def _suits_moments(self) -> bool:
        """Whether this is least squares, and narrow enough that all its cross-products are worth having."""
        is_narrow = len(self.columns) <= min(len(self.y), _MOST_COLUMNS_FOR_MOMENTS)
        return self.family.is_linear and self.intercept and is_narrow

    def _moments(self, rows: Ints) -> Moments:
        block = np.vstack([self.columns.take(rows, axis=1), self.y[rows] - self.offset[rows]])
        return moments_of(block, self.weights[rows])

    def loss(self, training: Sequence[Ints]) -> Loss:
        if self._suits_moments:
            return LeastSquaresLoss([self._moments(rows) for rows in training])
        return GlmLoss(self, training)

    def losses(self, folds: Sequence[InnerFold]) -> Iterator[Loss]:
        """Where the folds partition the rows, one pass over them gives the moments of every fit."""
        is_partition = all(len(fold.train) + len(fold.test) == len(self.y) for fold in folds)
        if not (self._suits_moments and is_partition and len(folds) * len(self.columns) ** 2 <= _MOST_MOMENTS_KEPT):
            return super().losses(folds)
        parts = [self._moments(fold.test) for fold in folds]
        unions = [parts, *(parts[:i] + parts[i + 1 :] for i in range(len(parts)))]
        return (LeastSquaresLoss([*map(pooled, batch)]) for batch in batches(unions, len(self.columns) + 1))

    def has_stalled(self, explained: Sequence[Floats]) -> Mask:
        return _HAS_STALLED[self.family](explained)

    def held_out_deviance(self, fold: InnerFold, links: Callable[[Ints], Floats], folds: int) -> tuple[Floats, Floats]:
        means = self.family.curve.inverse(links(fold.test))
        means = np.clip(means, *_SCORED_MEANS.get(self.family, (-np.inf, np.inf)))
        deviances = self.family.unit_deviance(self.y[fold.test], means)
        weights = self.weights[fold.test]
        if len(self.y) < _LEAST_ROWS_PER_FOLD * folds:
            return deviances, weights
        return np.average(deviances, axis=1, weights=weights, keepdims=True), weights.sum(keepdims=True)

    def is_separated(self, eta: Floats) -> bool:
        with np.errstate(all="ignore"):
            return bool(self.family.variance(self.family.curve.inverse(eta)).min() < _EDGE_VARIANCE)


class GlmLoss(RowLoss):
    """Centring the columns by the working weights takes the intercept out of Newton's equations."""

    def __init__(self, problem: GlmProblem, training: Sequence[Ints]) -> None:
        super().__init__(problem, training, centred=problem.intercept)
        self.is_quadratic = problem.family.is_linear
        self._family = problem.family
        self._has_intercept = problem.intercept
        self._y = problem.y
        intercept = self._null_intercept() if problem.intercept else np.zeros(len(training))
        beta = np.zeros_like(self.scales)
        residuals, information = self._family.working(self.linear(beta, intercept), self._y)
        self.residual_spread = np.sqrt((self.shares * residuals**2).sum(axis=1))
        _refuse_constant(self.residual_spread <= _ROUNDING * (np.abs(self._y) * self._is_used).max(axis=1))
        self._pairs = None
        if len(training) > 1 and 0 < self.columns.size * len(self.columns) <= _MOST_PAIR_CELLS:
            self._pairs = _ColumnPairs(self.columns, self.spread)
        self._working_weights = self.shares * information
        self._reweigh()
        self.null = self.at(beta, intercept)
        deviances = self._family.unit_deviance(self._y, self._family.curve.inverse(self.null.eta))
        # The deviance is twice minus the log-likelihood, plus this.
        self._saturated = (self.shares * deviances).sum(axis=1) - 2 * self._minus_log_lik(self.null.eta)

    def _null_intercept(self) -> Floats:
        """An offset leaves it no closed form."""
        intercept: Floats = self._family.curve.apply(self.shares @ self._y) - self.shares @ self._offset
        _refuse_constant(~np.isfinite(intercept))
        for _ in range(_MAX_STEPS):
            score, information = self._family.working((self._offset + intercept[:, None]) * self._is_used, self._y)
            step = (self.shares * score).sum(axis=1) / (self.shares * information).sum(axis=1)
            intercept = intercept + step.clip(-1, 1)
            if (np.abs(step) < _INTERCEPT_TOLERANCE * (1 + np.abs(intercept))).all():
                break
        return intercept

    def at(self, beta: Floats, intercept: Floats) -> Point:
        eta = self.linear(beta, intercept)
        residuals = self._y - eta if self.is_quadratic else self._family.score(eta.copy(), self._y)
        residuals *= self.shares
        total = residuals.sum(axis=1) * self._has_intercept
        return Point(beta, intercept, eta, residuals, self.products(residuals), total)

    def deviance(self, point: Point) -> Floats:
        if self.is_quadratic:
            return np.asarray(np.einsum("ki,ki->k", self.shares, (self._y - point.eta) ** 2))
        return np.asarray(self._saturated + 2 * self._minus_log_lik(point.eta))

    def _minus_log_lik(self, eta: Floats) -> Floats:
        cumulant = np.exp(eta)
        if self._family == binomial:
            cumulant = np.where(eta < _LARGE_LOGIT, np.log(1 + cumulant), eta)
        return np.asarray(np.einsum("ki,ki->k", self.shares, cumulant - self._y * eta))

    def profiled_descent(self, point: Point) -> Floats:
        return np.asarray(point.descent - point.intercept_descent[:, None] * self._means)

    def intercept_step(self, point: Point, step: Floats) -> Floats:
        return np.asarray(point.intercept_descent / self._total - np.einsum("kj,kj->k", self._means, step))

    def refresh(self, fits: Ints, point: Point) -> None:
        information = self._family.working(point.eta[fits], self._y)[1]
        self._working_weights[fits] = self.shares[fits] * information
        self._reweigh()

    def _reweigh(self) -> None:
        self._total = np.maximum(self._working_weights.sum(axis=1), _TINY)
        sums = self.products(self._working_weights) * self._has_intercept
        self._means: Floats = sums / self._total[:, None]
        if self._pairs:
            self.hessians = self._pairs.weighted(self._working_weights) - sums[:, :, None] * self._means[:, None, :]

    def _work_on(self, more: Ints) -> None:
        super()._work_on(more)
        new = slice(-len(more), None)
        sums = self._working_weights @ self.columns[new].T * self.scales[:, new] * self._has_intercept
        self._means = np.hstack([self._means, sums / self._total[:, None]])

    def weigh(self, fit: int, block: Floats) -> Floats:
        weights = self._working_weights[fit]
        means = block @ weights * (self._has_intercept / self._total[fit])
        weighed: Floats = block - means[:, None]
        weighed *= weights
        return weighed


class _ColumnPairs:
    """The product of each pair of columns, from which one matrix product gives the Hessians of a whole batch."""

    def __init__(self, columns: Floats, spread: Floats) -> None:
        first, second = np.triu_indices(len(columns))
        self._products = (columns[first] * columns[second]).T
        self._place = np.empty((len(columns), len(columns)), np.intp)
        self._place[first, second] = self._place[second, first] = np.arange(len(first))
        self._scale = 1 / spread[:, first] / spread[:, second]

    def weighted(self, weights: Floats) -> Floats:
        """Z W Z' for each fit's weights W and standardised columns Z."""
        return np.asarray((weights @ self._products * self._scale).take(self._place, axis=1))


def _refuse_constant(is_constant: Mask) -> None:
    if is_constant.any():
        raise CannotFitError(CONSTANT_RESPONSE, int(is_constant.argmax()))
