"""Newton's method for many folds at once.

Least squares needs one step, with the full cross-product less the fold's. A glm repeats that step, each fold's
information frozen, until it converges: the frozen matrix sets the pace, not the answer.
"""

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.models.linear.linalg import CACHE, blocks
from rvalid.models.linear.shortcuts.downdates import held_out_sums, weighted_crosses
from rvalid.models.linear.shortcuts.full_fit import FullFit
from rvalid.splits.folds import Splits

_TOLERANCE = 1e-12
_MAX_STEPS = 60


def leave_one_out(full: FullFit) -> tuple[Floats, Floats, Mask]:
    """Least squares without each row, whose residual then grows by 1 / (1 − its leverage).

    Returns the held-out predictions, the fitted values, and which rows' leverage is safely below 1.
    """
    problem, n = full.problem, len(full.problem.y)
    maps = np.vstack([full.whitener, full.beta])
    width = 256 * max(1, min(2 * CACHE // len(maps), n + 255) // 256)
    predicted, fitted, sound = np.empty(n), np.empty(n), np.empty(n, bool)
    for start in range(0, n, width):
        rows = slice(start, start + width)
        block, y = problem.columns[:, rows], problem.y[rows]
        # BLAS rounds a ragged edge differently, so the last block is padded, and equal rows stay equal.
        mapped = (maps @ (block if len(y) == width else np.pad(block, ((0, 0), (0, width - len(y))))))[:, : len(y)]
        room = 1 - np.einsum("ji,ji->i", mapped[:-1], mapped[:-1]) * problem.weights[rows]
        fitted[rows] = mapped[-1] + problem.offset[rows]
        predicted[rows], sound[rows] = y - (y - fitted[rows]) / room, room > 1 / full.most_inflation
    return predicted, fitted, sound


def solve_batch(full: FullFit, splits: Splits, folds: Ints) -> tuple[Floats, Mask]:
    """Each fold's coefficients on the shared basis, and whether they are exact."""
    columns, linear = full.basis.columns, full.problem.family.is_linear
    counts = None if linear and splits.complementary else splits.counts(folds)
    if counts is None or splits.complementary:
        held, pull = held_out_sums(columns, full.information, full.score, splits, folds)
        hessians, gradients = full.hessian - held, full.gradient - pull
    else:
        hessians, gradients = np.zeros((len(folds), *full.hessian.shape)), np.zeros((len(folds), len(columns)))
        for rows in blocks(splits.n, len(folds), least=4096):
            weights = counts[:, rows] * (1.0 if full.information is None else full.information[rows])
            hessians += weighted_crosses(columns[:, rows], weights)
            gradients += (counts[:, rows] * full.score[rows]) @ columns[:, rows].T
    if linear or counts is None:
        steps, sound = full.solve(hessians, gradients)
        return full.beta + steps, sound
    inverses, sound = full.invert(hessians)
    return _iterate(full, counts, inverses, _apply(inverses, gradients), sound)


def _apply(inverses: Floats, gradients: Floats) -> Floats:
    return (inverses @ gradients[:, :, None])[:, :, 0]


def _iterate(full: FullFit, counts: Ints, inverses: Floats, steps: Floats, sound: Mask) -> tuple[Floats, Mask]:
    """Step all folds together. One that slows down has its information recomputed; one that fails is given up."""
    assert full.information is not None
    unit = full.problem.unit(full.eta) * np.sqrt(full.information.sum())

    def length(change: Floats) -> Floats:
        return np.asarray(np.sqrt(np.sum((change @ full.hessian) * change, axis=1)) / unit)

    betas, previous = full.beta + steps, length(steps)
    converged, active = np.zeros(len(betas), bool), np.flatnonzero(sound)
    for _ in range(_MAX_STEPS):
        if len(active) == 0:
            break
        gradients = _gradients(full, betas[active], counts if len(active) == len(counts) else counts[active])
        steps = _apply(inverses[active], gradients)
        slow = np.flatnonzero(length(steps) > np.maximum(0.3 * previous[active], 1e-10))
        if len(slow):
            inverses[active[slow]], fine = full.invert(_hessians(full, betas[active[slow]], counts[active[slow]]))
            steps[slow] = np.where(fine[:, None], _apply(inverses[active[slow]], gradients[slow]), np.nan)
        betas[active] += steps
        size = length(steps)
        ratio = size / previous[active]
        # Steps shrink geometrically, so the distance still to go is about size × ratio.
        done = (size < _TOLERANCE) | ((size < 1e-8) & (size * ratio < _TOLERANCE)) | ((size < 1e-10) & (ratio > 0.9))
        converged[active[done]], previous[active] = True, size
        active = active[~done & np.isfinite(size)]
    return betas, converged


def _gradients(full: FullFit, betas: Floats, counts: Ints) -> Floats:
    problem, total = full.problem, np.zeros(betas.shape)
    for rows in blocks(len(problem.y), 2 * len(betas)):
        block = problem.columns[:, rows]
        eta = betas @ block
        if full.has_offset:
            eta += problem.offset[rows]
        score = problem.family.score(eta, problem.y[rows])
        score *= counts[:, rows]
        total += score @ (block * problem.weights[rows] if full.weighted else block).T
    return total


def _hessians(full: FullFit, betas: Floats, counts: Ints) -> Floats:
    problem, total = full.problem, np.zeros((len(betas), *full.hessian.shape))
    for rows in blocks(len(problem.y), len(betas), least=1024):
        block = problem.columns[:, rows]
        information = problem.family.working(betas @ block + problem.offset[rows], problem.y[rows])[1]
        total += weighted_crosses(block, information * problem.weights[rows] * counts[:, rows])
    return total
