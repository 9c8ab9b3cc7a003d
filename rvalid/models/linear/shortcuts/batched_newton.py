"""Newton's method for many folds at once.

Least squares needs one step, with the full cross-product less the fold's. A glm repeats that step until it
converges, and corrects each fold's information by BFGS, which costs far less than computing it again.
"""

from collections.abc import Iterator

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.models.linear.shortcuts.downdates import held_out_sums, weighted_crosses
from rvalid.models.linear.shortcuts.full_fit import FullFit
from rvalid.numerics.linalg import CACHE, blocks
from rvalid.splits.folds import Splits

_TOLERANCE = 1e-12  # The error left in a linear predictor, as a root mean square.
_NOISE = 1e-10  # A step this small that has stopped shrinking is rounding.
_SMALL = 1e-8  # A step small enough to predict the next from.
_MAX_STEPS = 60


def batches(full: FullFit, splits: Splits, folds: Ints) -> Iterator[Ints]:
    """The folds to solve together. Each holds a p × p matrix and, unless downdating suffices, n counts."""
    size = len(full.beta)
    if full.problem.family.is_linear and splits.complementary:
        step = max(1, CACHE // 2 // size**2)
    else:
        step = max(1, min(256, 8 * CACHE // size**2, max(size, 16 * CACHE // splits.n)))
    return (folds[start : start + step] for start in range(0, len(folds), step))


def solve_batch(full: FullFit, splits: Splits, folds: Ints, constraints: Floats | None = None) -> tuple[Floats, Mask]:
    """Each fold's coefficients on the shared basis, and whether they are exact.

    `constraints` has for each fold a matrix T, where the penalty β'Tβ / 2 settles what its training rows leave free.
    """
    linear = full.problem.family.is_linear
    counts = None if linear and splits.complementary else splits.counts(folds)
    hessians, gradients = _training_sums(full, splits, folds, counts)
    if constraints is not None:
        hessians, gradients = hessians + constraints, gradients - constraints @ full.beta
    if linear or counts is None:
        steps, is_safe = full.solve(hessians, gradients)
        return full.beta + steps, is_safe
    inverses, is_safe = full.invert(hessians)
    return _iterate(full, counts, inverses, gradients, is_safe, constraints)


def _training_sums(full: FullFit, splits: Splits, folds: Ints, counts: Ints | None) -> tuple[Floats, Floats]:
    """The information and the gradient at the full fit, over each fold's training rows."""
    columns = full.basis.columns
    if full.basis.bounds is not None:
        return full.hessian - full.hessians[folds], full.gradient - full.gradients[folds]
    if counts is None or splits.complementary:
        hessians, gradients = held_out_sums(columns, full.information, full.score, splits, folds)
        return full.hessian - hessians, full.gradient - gradients
    hessians = np.zeros((len(folds), *full.hessian.shape))
    gradients = np.zeros((len(folds), len(columns)))
    for rows in blocks(splits.n, len(folds), least=4096):
        weights = counts[:, rows] * (1.0 if full.information is None else full.information[rows])
        hessians += weighted_crosses(columns[:, rows], weights)
        gradients += (counts[:, rows] * full.score[rows]) @ columns[:, rows].T
    return hessians, gradients


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[:, :, None])[:, :, 0]


def _iterate(
    full: FullFit, counts: Ints, inverses: Floats, gradients: Floats, is_safe: Mask, constraints: Floats | None
) -> tuple[Floats, Mask]:
    """Step all folds together. One that slows down has its information recomputed; one that fails is given up."""
    assert full.information is not None
    unit = full.problem.unit(full.eta) * np.sqrt(full.information.sum())

    def length(change: Floats) -> Floats:
        return np.asarray(np.sqrt(np.sum((change @ full.hessian) * change, axis=1)) / unit)

    steps = _apply(inverses, gradients)
    betas = full.beta + steps
    previous = length(steps)
    converged = np.zeros(len(betas), bool)
    active = np.flatnonzero(is_safe)
    steps, gradients = steps[active], gradients[active]
    for _ in range(_MAX_STEPS):
        if len(active) == 0:
            break
        before = gradients
        gradients = gradients_at(full, betas[active], counts if len(active) == len(counts) else counts[active])
        if constraints is not None:
            gradients -= _apply(constraints[active], betas[active])
        inverses[active] = _bfgs_update(inverses[active], steps, before - gradients)
        steps = _apply(inverses[active], gradients)
        slow = np.flatnonzero(length(steps) > np.maximum(0.3 * previous[active], _NOISE))
        if len(slow):
            hessians = _hessians(full, betas[active[slow]], counts[active[slow]])
            inverses[active[slow]], fine = full.invert(
                hessians if constraints is None else hessians + constraints[active[slow]]
            )
            steps[slow] = np.where(fine[:, None], _apply(inverses[active[slow]], gradients[slow]), np.nan)
        betas[active] += steps
        size = length(steps)
        ratio = size / previous[active]
        # Steps shrink geometrically, so the distance still to go is about size × ratio.
        done = (size < _TOLERANCE) | ((size < _SMALL) & (size * ratio < _TOLERANCE)) | ((size < _NOISE) & (ratio > 0.9))
        converged[active[done]] = True
        previous[active] = size
        goes_on = ~done & np.isfinite(size)
        active, steps, gradients = active[goes_on], steps[goes_on], gradients[goes_on]
    return betas, converged


def _bfgs_update(inverses: Floats, steps: Floats, falls: Floats) -> Floats:
    """Each inverse information, corrected by how far the gradient fell along the last step, if it did."""
    curvatures = np.sum(steps * falls, axis=1, keepdims=True)
    scaled = np.where(curvatures > 0, steps / curvatures, 0)
    gap = steps - _apply(inverses, falls)
    half = gap - scaled * np.sum(gap * falls, axis=1, keepdims=True) / 2
    change = half[:, :, None] * scaled[:, None, :]
    return np.asarray(inverses + change + change.swapaxes(1, 2))


def gradients_at(full: FullFit, betas: Floats, counts: Ints | None) -> Floats:
    """The gradient at each row of `betas`, over the rows that `counts` says it trains on, or else over all."""
    problem = full.problem
    total = np.zeros(betas.shape)
    for rows in blocks(len(problem.y), 2 * len(betas)):
        block = problem.columns[:, rows]
        eta = betas @ block
        if full.has_offset:
            eta += problem.offset[rows]
        score = problem.family.score(eta, problem.y[rows])
        if counts is not None:
            score *= counts[:, rows]
        total += score @ (block * problem.weights[rows] if full.weighted else block).T
    return total


def _hessians(full: FullFit, betas: Floats, counts: Ints) -> Floats:
    problem = full.problem
    total = np.zeros((len(betas), *full.hessian.shape))
    for rows in blocks(len(problem.y), len(betas), least=1024):
        block = problem.columns[:, rows]
        information = problem.family.working(betas @ block + problem.offset[rows], problem.y[rows])[1]
        total += weighted_crosses(block, information * problem.weights[rows] * counts[:, rows])
    return total
