"""Exact refits of an lm or a glm for many folds at once, starting from the fit to all rows.

Least squares needs one Newton step, with the full cross-product less the fold's. A glm repeats that step, each
fold's information frozen, until it converges: the frozen matrix sets the pace, not the answer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.formula.design import Design, Variables
from rvalid.formula.values import Factor
from rvalid.models.base import Solved, Want
from rvalid.models.basis import Basis, DeclinedError, check_margins, shared_basis, shifting_variables
from rvalid.models.downdates import held_out_sums, predict_tests, weighted_crosses
from rvalid.models.families import Family
from rvalid.models.linalg import CACHE, blocks, combine, gram
from rvalid.models.notes import Note
from rvalid.models.scoring import Likelihood
from rvalid.splits.folds import Splits

_TOLERANCE = 1e-12
_MAX_STEPS = 60
_MOST_INFLATION = 1e5
"""A fold is refitted if leaving its rows out inflates the variance in some direction by more than this."""


def solve_folds(
    variables: Variables,
    design: Design,
    y: Floats,
    weights: Floats | None,
    family: Family,
    tolerance: float,
    splits: Splits,
    want: Want,
    tick: Callable[[int], Any],
) -> Solved | str:
    """Solve the folds that can be solved exactly, or say why none can."""
    try:
        with np.errstate(all="ignore"):
            shifting = shifting_variables(design)
            if shifting and want == "coefficients":
                raise DeclinedError("each fold has its own basis")
            basis = shared_basis(design.columns(variables, len(y)), weights, design.terms.intercept, tolerance)
            if shifting and len(basis.kept) < len(design.names):
                raise DeclinedError("aliased columns depend on the training rows")
            check_margins(design, variables, shifting, basis, weights)
            full = _fit_all(basis, y, weights, design.offset(variables, len(y)), family)
            complete = np.ones(len(splits), bool)
            for value in variables.values():
                if isinstance(value, Factor) and value.origin != "logical":
                    complete &= ~splits.lack_a_level(value.codes)
            solved = _solve(full, design, splits, np.flatnonzero(complete), want, tick)
    except DeclinedError as declined:
        return str(declined)
    if aliased := tuple(np.delete(np.array(design.names, object), basis.kept)):
        solved.notes.append((Note("aliased", aliased), np.flatnonzero(solved.exact)))
    if not solved.exact.all():
        solved.reason = "a fold loses a level or rank, or its fit does not settle"
    return solved


@dataclass(frozen=True, eq=False)
class _Full:
    """The fit to all rows. `whitener` W makes W H W' the identity, H being its information."""

    basis: Basis
    problem: Likelihood
    weighted: bool
    beta: Floats
    eta: Floats
    score: Floats
    information: Floats | None
    hessian: Floats
    whitener: Floats
    most_inflation: float

    def invert(self, hessians: Floats) -> tuple[Floats, Mask]:
        """Each fold's inverse information, and whether that fold is safely of full rank."""
        white = self.whitener @ np.nan_to_num(hessians, posinf=0, neginf=0) @ self.whitener.T
        # The nudge keeps an exactly singular fold from stopping the whole batch.
        inverses = np.linalg.inv(white + 1.3e-14 * np.eye(len(self.beta)))
        sound = np.sqrt(np.einsum("fij,fij->f", inverses, inverses)) < self.most_inflation
        return self.whitener.T @ inverses @ self.whitener, sound


def _fit_all(basis: Basis, y: Floats, weights: Floats | None, offset: Floats | None, family: Family) -> _Full:
    columns, n = basis.columns, len(y)
    prior = np.broadcast_to(1.0, n) if weights is None else weights
    problem = Likelihood(columns, y, prior, np.broadcast_to(0.0, n) if offset is None else offset, family)
    if family.is_linear:
        hessian, information = basis.cross, weights
        beta = np.linalg.solve(hessian, columns @ (prior * (y - problem.offset)))
        eta = problem.eta(beta)
        score = prior * (y - eta)
    else:
        beta = _maximum(problem)
        eta = problem.eta(beta)
        score, information = (prior * part for part in family.working(eta, y))
        hessian = gram(columns, information)
    scales = np.sqrt(np.diagonal(hessian))
    values, vectors = np.linalg.eigh(np.nan_to_num(hessian / np.outer(scales, scales)))
    if not values[0] > 1e-7 * values[-1] or basis.clearance < 4:
        raise DeclinedError("the model matrix is badly conditioned")
    # Rounding grows with the inflation times the condition number, and a column's clearance shrinks with its root.
    most = min(_MOST_INFLATION, 1e8 * values[0] / values[-1], basis.clearance**2 / 10)
    whitener = (vectors / np.sqrt(values)).T / scales
    return _Full(basis, problem, weights is not None, beta, eta, score, information, hessian, whitener, most)


def _maximum(problem: Likelihood) -> Floats:
    """The fit to all rows. With many rows, a fit to every few of them saves the first steps."""
    start, step = None, len(problem.y) // (400 * len(problem.columns))
    if step > 3 and (thin := problem.thinned(step)).weights.any():
        rough = thin.maximise(tolerance=1e-2)
        if rough.status == "converged" and np.isfinite(problem.deviance(problem.eta(rough.beta))):
            start = rough.beta
    beta, status = problem.maximise(start, tolerance=1e-7 if problem.family.is_canonical else 1e-11)
    if status != "converged":
        raise DeclinedError("the fit to all rows does not converge")
    return beta


def _solve(full: _Full, design: Design, splits: Splits, folds: Ints, want: Want, tick: Callable[[int], Any]) -> Solved:
    columns, family, offset = full.basis.columns, full.problem.family, full.problem.offset
    exact, eta = np.zeros(len(splits), bool), np.full(len(splits.test), np.nan)
    betas = np.full((len(splits) * (want != "test"), len(columns)), np.nan)
    if family.is_linear and want == "test" and splits.complementary and np.all(splits.n_test == 1):
        predicted, sound = _leave_one_out(full)
        eta, exact[folds] = predicted[splits.test], sound[splits.test[folds]]
        tick(int(exact.sum()))
    else:
        step = max(1, min(8 * CACHE // len(columns) ** 2, _batch_limit(full, splits)))
        for batch in (folds[start : start + step] for start in range(0, len(folds), step)):
            found, exact[batch] = _solve_batch(full, splits, batch)
            predict_tests(columns, found, splits, batch, eta)
            if want != "test":
                betas[batch] = found
            tick(int(exact[batch].sum()))
        if offset.strides[0]:
            eta += offset[splits.test]
    solved = Solved(exact, family.curve.inverse(eta), apparent=family.curve.inverse(full.eta))
    if want == "everywhere":
        solved.everywhere = np.empty((len(splits), splits.n))
        for some in blocks(len(splits), splits.n, least=1):
            solved.everywhere[some] = family.curve.inverse(
                combine(columns[:, None], betas[some].T[:, :, None]) + offset
            )
    if want == "coefficients":
        estimates = np.full((int(exact.sum()), len(design.names)), np.nan)
        estimates[:, full.basis.kept] = betas[exact] @ full.basis.transform.T
        index, terms = np.repeat(np.flatnonzero(exact), len(design.names)), list(design.names) * len(estimates)
        solved.coefficients = pd.DataFrame({"term": pd.array(terms, str), "estimate": estimates.reshape(-1)}, index)
    return solved


def _batch_limit(full: _Full, splits: Splits) -> int:
    """How many folds may hold a count for every row at once. Least squares on complements holds none."""
    if full.problem.family.is_linear and splits.complementary:
        return len(splits)
    return min(256, max(len(full.beta), 16 * CACHE // splits.n))


def _leave_one_out(full: _Full) -> tuple[Floats, Mask]:
    """Without row i, its residual grows by 1 / (1 − its leverage)."""
    columns, y = full.basis.columns, full.problem.y
    leverage = np.empty(len(y))
    for rows in blocks(len(y), len(columns)):
        white = full.whitener @ columns[:, rows]
        leverage[rows] = np.einsum("ji,ji->i", white, white)
    # One step of refinement removes the rounding of the normal equations.
    fitted = full.eta + (full.whitener.T @ (full.whitener @ (columns @ full.score))) @ columns
    leverage *= full.problem.weights
    return fitted - (y - fitted) * leverage / (1 - leverage), (1 - leverage) * full.most_inflation > 1


def _solve_batch(full: _Full, splits: Splits, folds: Ints) -> tuple[Floats, Mask]:
    columns, linear = full.basis.columns, full.problem.family.is_linear
    counts = None if linear and splits.complementary else splits.counts(folds)
    if counts is None or splits.complementary:
        held, pull = held_out_sums(columns, full.information, full.score, splits, folds)
        hessians, gradients = full.hessian - held, columns @ full.score - pull
    else:
        hessians, gradients = np.zeros((len(folds), *full.hessian.shape)), np.zeros((len(folds), len(columns)))
        for rows in blocks(splits.n, len(folds), least=4096):
            weights = counts[:, rows] * (1.0 if full.information is None else full.information[rows])
            hessians += weighted_crosses(columns[:, rows], weights)
            gradients += (counts[:, rows] * full.score[rows]) @ columns[:, rows].T
    inverses, sound = full.invert(hessians)
    steps = _apply(inverses, gradients)
    if linear or counts is None:
        return full.beta + steps, sound
    return _iterate(full, counts, inverses, steps, sound)


def _apply(inverses: Floats, gradients: Floats) -> Floats:
    return (inverses @ gradients[:, :, None])[:, :, 0]


def _iterate(full: _Full, counts: Ints, inverses: Floats, steps: Floats, sound: Mask) -> tuple[Floats, Mask]:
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


def _gradients(full: _Full, betas: Floats, counts: Ints) -> Floats:
    problem, total = full.problem, np.zeros(betas.shape)
    for rows in blocks(len(problem.y), 2 * len(betas)):
        block = problem.columns[:, rows]
        eta = betas @ block
        if problem.offset.strides[0]:
            eta += problem.offset[rows]
        score = problem.family.score(eta, problem.y[rows])
        score *= counts[:, rows]
        total += score @ (block * problem.weights[rows] if full.weighted else block).T
    return total


def _hessians(full: _Full, betas: Floats, counts: Ints) -> Floats:
    problem, total = full.problem, np.zeros((len(betas), *full.hessian.shape))
    for rows in blocks(len(problem.y), len(betas), least=1024):
        block = problem.columns[:, rows]
        information = problem.family.working(betas @ block + problem.offset[rows], problem.y[rows])[1]
        total += weighted_crosses(block, information * problem.weights[rows] * counts[:, rows])
    return total
