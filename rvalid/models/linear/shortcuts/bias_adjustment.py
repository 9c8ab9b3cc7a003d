"""For the bias adjustment: each leave-one-out lm's error on all the rows, without making those n² predictions.

With whitened rows z, leaving out row i adds z·d to every residual e, where d is z w e / (1 − leverage) for that row.
"""

import numpy as np

from rvalid.arrays import Floats
from rvalid.metrics import losses
from rvalid.metrics.metric import Measure
from rvalid.models.linear.shortcuts.fold_problem import FoldProblem
from rvalid.models.linear.shortcuts.leave_one_out import leaves_one_out
from rvalid.models.linear.shortcuts.shared_basis import DeclinedError
from rvalid.models.linear.shortcuts.shared_matrix import fit_all_rows
from rvalid.numerics.linalg import blocks, gram

_FOLDS_AT_ONCE = 256


def mean_losses(task: FoldProblem, sampling_weights: Floats | None) -> dict[Measure, Floats]:
    """Each fold's mean squared and absolute error over all the rows, or nothing where they need the predictions."""
    if not task.family.is_linear or not leaves_one_out(task.splits):
        return {}
    try:
        full = fit_all_rows(task)
    except DeclinedError:
        return {}
    z = full.whitener @ full.basis.columns
    residuals = task.y - full.eta
    one_less_hat = 1 - full.problem.weights * np.einsum("ji,ji->i", z, z)
    if not np.all(one_less_hat > 1 / full.most_inflation):
        return {}
    moves = z * (full.score / one_less_hat)
    shares = np.ones(len(one_less_hat)) if sampling_weights is None else sampling_weights
    shares = shares / shares.sum()
    return {
        losses.squared: _mean_squares(z, residuals, moves, shares),
        losses.absolute: _mean_absolutes(z, residuals, moves, shares),
    }


def _mean_squares(z: Floats, residuals: Floats, moves: Floats, shares: Floats) -> Floats:
    linear = (z @ (shares * residuals)) @ moves
    quadratic = np.einsum("ji,ji->i", moves, gram(z, shares) @ moves)
    return np.asarray(shares @ residuals**2 + 2 * linear + quadratic)


def _mean_absolutes(z: Floats, residuals: Floats, moves: Floats, shares: Floats) -> Floats:
    """The mean is linear in the move but for residuals that change sign, and only those below |z| |d| can."""
    signs = np.where(residuals < 0, -1.0, 1.0)
    means: Floats = shares @ np.abs(residuals) + (z @ (shares * signs)) @ moves
    with np.errstate(all="ignore"):
        margins = np.abs(residuals) / np.linalg.norm(z, axis=0)
    nearest_first = np.argsort(margins)
    lengths = np.linalg.norm(moves, axis=0)
    shortest_first = np.argsort(lengths)
    at_risk = np.searchsorted(margins[nearest_first], lengths)
    for start in range(0, len(means), _FOLDS_AT_ONCE):
        folds = shortest_first[start : start + _FOLDS_AT_ONCE]
        candidates = nearest_first[: at_risk[folds].max()]
        for some in blocks(len(candidates), len(folds)):
            rows = candidates[some]
            moved = signs[rows] * (residuals[rows] + moves[:, folds].T @ z[:, rows])
            means[folds] -= 2 * np.minimum(moved, 0) @ shares[rows]
    return means
