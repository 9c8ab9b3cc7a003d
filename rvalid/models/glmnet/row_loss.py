"""Losses that are computed from the rows. All the fits share one matrix, and give no weight to the rows they omit."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.models.glmnet.problem import Loss, Point, Problem

_ROWS_FOR_MEDIAN = 101
_LEAST_WOODBURY_RIDGE = 1e-8
"""The identity divides by the ridge penalty, and so loses its digits to a smaller one."""


class RowLoss(Loss):
    """`shares` are each fit's weights, which sum to 1. The working columns are moved to the front of the matrix."""

    def __init__(self, problem: Problem, training: Sequence[Ints], centred: bool) -> None:
        self.sizes = np.array([len(rows) for rows in training])
        self.shares = np.zeros((len(training), len(problem.weights)))
        for shares, rows in zip(self.shares, training, strict=True):
            shares[rows] = problem.weights[rows] / problem.weights[rows].sum()
        self._is_used = 1.0 * (self.shares > 0)
        self._offset = problem.offset
        # Measuring from a typical value keeps the digits of a column such as a date.
        some_rows = problem.columns[:, :: len(problem.weights) // _ROWS_FOR_MEDIAN + 1]
        origin = np.median(some_rows, axis=1) if centred else np.zeros(len(some_rows))
        self._matrix = problem.columns - origin[:, None]
        self.centre = np.tile(origin, (len(training), 1))
        by_row = np.ascontiguousarray(self._matrix.T)
        self.spread = np.array([_spread(by_row[rows], problem.weights[rows]) for rows in training])
        self._order = np.arange(len(origin))
        self._scales = 1 / self.spread
        # With more columns than rows, most never come near the model.
        self._set_width(0 if len(origin) > len(by_row) else len(origin))

    def _set_width(self, width: int) -> None:
        self.columns = self._matrix[:width]
        self.scales = self._scales[:, :width].copy()

    def steepest_descent(self, point: Point) -> Floats:
        return np.asarray(np.abs(point.residuals @ self._matrix.T * self._scales).max(axis=1, initial=0))

    def admit(self, point: Point, thresholds: Floats) -> Point | None:
        old = len(self.columns)
        if old == len(self._matrix):
            return None
        descents = point.residuals @ self._matrix[old:].T
        descents *= self._scales[:, old:]
        near = np.flatnonzero((np.abs(descents) > thresholds).any(axis=0))
        if len(near) == 0:
            return None
        near = near[self._order[old + near].argsort()]  # So that of two copies the first is still the first.
        self._work_on(old + near)
        beta = np.hstack([point.beta, np.zeros((len(descents), len(near)))])
        return point._replace(beta=beta, descent=np.hstack([point.descent, descents[:, near]]))

    def _work_on(self, more: Ints) -> None:
        """The columns at these places change places with those just behind the working ones."""
        width = len(self.columns) + len(more)
        front = np.arange(len(self.columns), width)
        sources = np.concatenate([more, np.delete(front, more[more < width] - front[0])])
        places = np.concatenate([front, more[more >= width]])
        for array in (self._matrix, self._order, self._scales.T):
            array[places] = array[sources]
        self._set_width(width)

    def _slopes(self, betas: Sequence[Floats]) -> Floats:
        slopes = np.zeros((len(betas), *self.spread.shape))
        for own, beta in zip(slopes, betas, strict=True):
            own[:, self._order[: beta.shape[1]]] = beta * self.scales[:, : beta.shape[1]]
        return slopes

    def linear(self, beta: Floats, intercept: Floats) -> Floats:
        """It is 0 in the rows that a fit omits, which therefore cannot overflow."""
        eta: Floats = (beta * self.scales) @ self.columns
        eta += intercept[:, None]
        eta += self._offset
        eta *= self._is_used
        return eta

    def products(self, by_row: Floats) -> Floats:
        """Of each fit's vector with its standardised columns."""
        return np.asarray(by_row @ self.columns.T * self.scales)

    @abstractmethod
    def weigh(self, fit: int, block: Floats) -> Floats:
        """Multiply each row of a block by the Hessian in the linear predictor."""

    def second_derivatives(self, fit: int, rows: Ints, columns: Ints) -> Floats:
        if self.hessians is not None:
            return super().second_derivatives(fit, rows, columns)
        scales = self.scales[fit]
        block = self.columns.take(rows, axis=0)
        weighed = self.weigh(fit, block if columns is rows else self.columns.take(columns, axis=0))
        weighed *= scales.take(columns)[:, None]
        return np.asarray((weighed @ block.T * scales.take(rows)).T)

    def wide_solver(self, fit: int, columns: Ints, ridge: float) -> Callable[[Floats], Floats] | None:
        """With more columns than rows, Woodbury's identity leaves a system with an equation for each row."""
        from scipy.linalg import lu_factor, lu_solve

        if len(columns) <= self.columns.shape[1] or ridge < _LEAST_WOODBURY_RIDGE:
            return None
        block = self.columns.take(columns, axis=0)
        block *= self.scales[fit].take(columns)[:, None]
        kernel = self.weigh(fit, block.T @ block).T
        factors = lu_factor(kernel + ridge * np.eye(len(kernel)), check_finite=False)

        def solve(target: Floats) -> Floats:
            weighed = self.weigh(fit, (target @ block)[None])[0]
            return np.asarray((target - block @ lu_solve(factors, weighed, check_finite=False)) / ridge)

        return solve


def _spread(rows: Floats, weights: Floats) -> Floats:
    """The standard deviation of each column, overwriting the rows. Measured from a row, a constant is exactly 0."""
    shares = weights / weights.sum()
    rows -= rows[0].copy()
    rows -= shares @ rows
    spread = np.sqrt(shares @ np.square(rows, out=rows))
    return np.where(spread > 0, spread, np.inf)
