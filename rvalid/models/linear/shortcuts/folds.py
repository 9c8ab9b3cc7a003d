"""Exact refits of an lm or a glm for many folds at about the price of one fit, or a reason why not."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.families import Family
from rvalid.formula.design import Design, Variables
from rvalid.formula.values.vectors import Factor
from rvalid.models.fold_results import FoldResults, Want
from rvalid.models.linear.linalg import CACHE, blocks, combine
from rvalid.models.linear.shortcuts.conditioning import DeclinedError, check_margins, shared_basis, shifting_variables
from rvalid.models.linear.shortcuts.downdates import LARGE_FOLD, predict_tests
from rvalid.models.linear.shortcuts.full_fit import FullFit
from rvalid.models.linear.shortcuts.newton import leave_one_out, solve_batch
from rvalid.models.notes import Note
from rvalid.responses.predicted import Predictions
from rvalid.splits.folds import Splits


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
) -> FoldResults | str:
    """Solve the folds that can be solved exactly, or say why none can."""
    try:
        with np.errstate(all="ignore"):
            shifting = shifting_variables(design)
            if shifting and want == "coefficients":
                raise DeclinedError("each fold has its own basis")
            complete = np.ones(len(splits), bool)
            for value in variables.values():
                if isinstance(value, Factor) and value.origin != "logical":
                    complete &= ~splits.lack_a_level(value.codes)
            n, order, offset = len(y), _fold_order(splits, want), design.offset(variables, len(y))
            places = None
            if order is not None:
                y, splits, places = y[order], replace(splits, test=np.arange(n)), np.empty_like(order)
                places[order] = splits.test
                weights, offset = (None if values is None else values[order] for values in (weights, offset))
            basis = shared_basis(design.columns(variables, n, places), weights, design.terms.intercept, tolerance)
            if shifting and len(basis.kept) < len(design.names):
                raise DeclinedError("aliased columns depend on the training rows")
            check_margins(design, variables, order, shifting, basis, weights)
            full = FullFit(basis, y, weights, offset, family, design.terms.intercept)
            if family.is_linear and want == "test" and _leaves_one_out(splits):
                predicted, fitted, sound = leave_one_out(full)
                solved = FoldResults(sound & complete, Predictions.of(predicted), apparent=fitted)
                tick(int(solved.exact.sum()))
            else:
                solved = _solve(full, design, splits, np.flatnonzero(complete), want, tick)
                solved.apparent = family.curve.inverse(full.eta if places is None else full.eta[places])
    except DeclinedError as declined:
        return str(declined)
    if aliased := tuple(np.delete(np.array(design.names, object), basis.kept)):
        solved.notes.append((Note("aliased", aliased), np.flatnonzero(solved.exact)))
    if not solved.exact.all():
        solved.reason = "a fold loses a level or rank, or its fit does not settle"
    return solved


def _fold_order(splits: Splits, want: Want) -> Ints | None:
    """Where large folds test each row once, the rows are laid out fold after fold, which saves gathering them."""
    once = splits.complementary and len(splits.test) == splits.n and splits.rep[0] == splits.rep[-1]
    return splits.test if once and want == "test" and splits.n_test.min() >= LARGE_FOLD else None


def _leaves_one_out(splits: Splits) -> bool:
    """Whether fold i leaves out row i alone."""
    return (
        splits.complementary
        and len(splits) == len(splits.test) == splits.n
        and bool(np.all(splits.test[1:] > splits.test[:-1]))
    )


def _solve(
    full: FullFit, design: Design, splits: Splits, folds: Ints, want: Want, tick: Callable[[int], Any]
) -> FoldResults:
    columns, family, offset = full.basis.columns, full.problem.family, full.problem.offset
    exact, eta = np.zeros(len(splits), bool), np.full(len(splits.test), np.nan)
    betas = np.full((len(splits) * (want != "test"), len(columns)), np.nan)
    step = _batch_size(full, splits)
    for batch in (folds[start : start + step] for start in range(0, len(folds), step)):
        found, exact[batch] = solve_batch(full, splits, batch)
        predict_tests(columns, found, splits, batch, eta)
        if want != "test":
            betas[batch] = found
        tick(int(exact[batch].sum()))
    if full.has_offset:
        eta += offset[splits.test]
    solved = FoldResults(exact, Predictions.of(family.curve.inverse(eta)))
    if want == "everywhere":
        everywhere = np.empty((len(splits), splits.n))
        for some in blocks(len(splits), splits.n, least=1):
            everywhere[some] = family.curve.inverse(combine(columns[:, None], betas[some].T[:, :, None]) + offset)
        solved.everywhere = Predictions.of(everywhere.reshape(-1))
    if want == "coefficients":
        estimates = np.full((int(exact.sum()), len(design.names)), np.nan)
        estimates[:, full.basis.kept] = betas[exact] @ full.basis.transform.T
        index, terms = np.repeat(np.flatnonzero(exact), len(design.names)), list(design.names) * len(estimates)
        solved.coefficients = pd.DataFrame({"term": pd.array(terms, str), "estimate": estimates.reshape(-1)}, index)
    return solved


def _batch_size(full: FullFit, splits: Splits) -> int:
    """How many folds to solve together. Each holds a p × p matrix and, unless downdating suffices, n counts."""
    size = len(full.beta)
    if full.problem.family.is_linear and splits.complementary:
        return max(1, CACHE // 2 // size**2)
    return max(1, min(256, 8 * CACHE // size**2, max(size, 16 * CACHE // splits.n)))
