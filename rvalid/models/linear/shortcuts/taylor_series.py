"""Leave-one-out for logistic and Poisson regression in linear time, with a bound on each row's error.

Whiten the rows z so that the information is the identity. Leaving a row out moves the coefficients by the d for which

    d + T[d, d] / 2 + ... = s z,

where T holds the likelihood's third derivatives, and s is the row's weighted residual, fitted less observed, in the
fit without it. With v = T[z, z], the row's linear predictor therefore moves by

    t = s z·z − s² z·v / 2 + s³ v·v / 2 + remainder.

As s depends only on t, that is one equation in one unknown. The second and third derivatives of the mean are no larger
than the first. So if no row's linear predictor moves by more than m ≤ 0.1, Taylor's theorem and Cauchy–Schwarz put the
remainder below |s|³ K (1/6 + 3m), where K is the information-weighted sum of (z·z')⁴ over the rows z'.

Where that is too large, one Newton step, which visits every row, leaves less than 2 |s| √K times its own length.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.families import Family
from rvalid.models.linear.shortcuts.batched_newton import gradients_at
from rvalid.models.linear.shortcuts.full_fit import FullFit
from rvalid.numerics.linalg import padded_blocks

_MOST_COLUMNS = 150
_LARGEST_MOVE = 0.1
_OUTLIERS = 16
_SOLVED = 1e-12  # What may be left of a row's equation.


def has_series(family: Family, size: int, n: int) -> bool:
    """Whether the expansion applies, and costs less than visiting every row for every fold."""
    return family.is_canonical and family.is_discrete and size <= _MOST_COLUMNS and size**2 <= n


class Expansion(NamedTuple):
    """For each row: its held-out linear predictor, a bound on the error of that, its s and its K."""

    eta: Floats
    error: Floats
    residual: Floats
    quartic: Floats


class TaylorSeries:
    """The sums over all rows that the expansion needs."""

    def __init__(self, full: FullFit) -> None:
        assert full.information is not None
        self.full = full
        family, n = full.problem.family, len(full.eta)
        size = len(full.beta)
        mu = family.curve.inverse(full.eta)
        # These variances are at most quadratic, so a central difference is their exact slope.
        third = full.information * (family.variance(mu + 1) - family.variance(mu - 1)) / 2
        first, second = np.triu_indices(size)
        self.lengths = np.empty(n)
        self.tensor = np.zeros((size, len(first)))
        self.spread = np.zeros((size, size))
        for rows, z, pairs in self._whitened(full.problem.columns):
            count = rows.stop - rows.start
            z, pairs = z[:, :count], pairs[:, :count]
            self.lengths[rows] = np.einsum("ji,ji->i", z, z)
            self.tensor += (z * third[rows]) @ pairs.T
            self.spread += (z * (full.information[rows] * self.lengths[rows])) @ z.T
        self.tensor[:, first != second] *= 2

    def _whitened(self, columns: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """Blocks of whitened rows, with the product of each pair of their columns."""
        size = len(columns)
        pairs = None
        for rows, block in padded_blocks(columns, size * (size + 1) // 2):
            z = self.full.whitener @ block
            if pairs is None:
                pairs = np.empty((size * (size + 1) // 2, z.shape[1]))
            start = 0
            for j in range(size):
                np.multiply(z[j], z[j:], out=pairs[start : start + size - j])
                start += size - j
            yield rows, z, pairs

    def expand(self) -> Expansion:
        problem = self.full.problem
        lengths = np.where(problem.weights > 0, self.lengths, 0)
        # A few long rows, such as those of a rare level, would spoil a bound by lengths, so their moves are computed.
        outliers = np.argpartition(lengths, -min(_OUTLIERS, len(lengths)))[-_OUTLIERS:]
        maps = np.vstack([self.spread, (self.full.whitener @ problem.columns[:, outliers]).T])
        size = len(self.spread)
        sums = np.empty((5, len(lengths)))
        for rows, z, pairs in self._whitened(problem.columns):
            v = self.tensor @ pairs
            mapped = maps @ z
            products = [np.einsum("ji,ji->i", a, b) for a, b in ((z, z), (z, v), (v, v), (z, mapped[:size]))]
            sums[:, rows] = np.array([*products, np.abs(mapped[size:]).max(axis=0)])[:, : rows.stop - rows.start]
        zz, zv, vv, spread, outlier_reach = sums
        move, residual, unsolved, leverage = self._solve(zz, zv, vv)
        quartic = zz * spread
        reach = np.maximum(outlier_reach, np.sqrt(zz * lengths[outliers].min()))
        largest_move = np.abs(residual) * reach + residual**2 * np.sqrt(quartic * lengths.max())
        remainder = np.abs(residual) * residual**2 * quartic * (1 / 6 + 3 * largest_move)
        is_bounded = (largest_move <= _LARGEST_MOVE) & (leverage < 0.5)
        error = np.where(is_bounded, (remainder + unsolved) / (1 - 1.5 * leverage), np.inf)
        return Expansion(self.full.eta + move, error, residual, quartic)

    def _solve(self, zz: Floats, zv: Floats, vv: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Each row's t and s by Newton's method, with what is left of its equation, and its leverage."""
        problem = self.full.problem
        move = np.zeros(len(zz))
        for step in range(6):
            score, unit_weights = problem.family.working(self.full.eta + move, problem.y)
            residual = -problem.weights * score
            gap = residual * (zz + residual * (residual * vv - zv) / 2) - move
            leverage = problem.weights * unit_weights * zz
            if step == 5 or np.count_nonzero(~(np.abs(gap) < _SOLVED)) < 10:
                break
            move += gap / (1 - leverage)
        return move, residual, np.abs(gap), leverage

    def refine(self, expansion: Expansion, rows: Ints) -> None:
        """Improve some rows' results in place, by a Newton step from the expansion to second order."""
        full, problem = self.full, self.full.problem
        columns = problem.columns[:, rows]
        z = full.whitener @ columns
        v = np.hstack([self.tensor @ pairs for _, _, pairs in self._whitened(columns)])[:, : len(rows)]
        residual = expansion.residual[rows]
        d = residual * z - residual**2 * v / 2
        eta = full.eta[rows] + np.sum(z * d, axis=0)
        score, information = problem.weights[rows] * np.array(problem.family.working(eta, problem.y[rows]))
        gradient = full.whitener @ gradients_at(full, full.beta + d.T @ full.whitener, None).T - score * z
        # The information without the row is the identity less a matrix of rank one (Sherman–Morrison).
        one_less_hat = 1 - information * self.lengths[rows]
        move = np.sum(z * gradient, axis=0) / one_less_hat
        length = np.linalg.norm(gradient + information * move * z, axis=0)
        expansion.eta[rows] = eta + move
        expansion.error[rows] = 2 * np.abs(residual) * np.sqrt(expansion.quartic[rows]) * length / one_less_hat
