"""Folds solved together, on one model matrix that they all share."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints, Mask
from rvalid.models.base.aliasing import fit_notes
from rvalid.models.base.fold_results import FoldResults
from rvalid.models.base.notes import Note
from rvalid.models.linear.shortcuts.batched_newton import batches, solve_batch
from rvalid.models.linear.shortcuts.downdates import LARGE_FOLD, predict_tests
from rvalid.models.linear.shortcuts.fold_problem import FoldProblem
from rvalid.models.linear.shortcuts.full_fit import FullFit, SeparatedError
from rvalid.models.linear.shortcuts.leave_one_out import by_leverage, by_likelihood, leaves_one_out
from rvalid.models.linear.shortcuts.lost_levels import LostLevels
from rvalid.models.linear.shortcuts.shared_basis import DeclinedError, check_margins, shared_basis, shifting_variables
from rvalid.numerics.linalg import blocks, combine
from rvalid.numerics.newton import DIVERGING
from rvalid.responses.predicted import Predictions
from rvalid.splits.folds import Splits

_SAME_FIT = 1e-7  # How near R's last iteration is to the limit, in the rows that are not separated.


def solve_on_shared_matrix(task: FoldProblem, folds: Ints, results: FoldResults) -> Floats | None:
    """Add those of the folds that the shared matrix solves exactly to the results, or decline them all.

    Returns the linear predictor of the fit to all rows, unless that is separated.
    """
    order = _fold_order(task)
    places = None
    splits = task.splits
    if order is not None:
        splits = replace(splits, test=np.arange(splits.n))
        places = np.empty_like(order)
        places[order] = splits.test
    back = slice(None) if places is None else places
    try:
        full = fit_all_rows(task, order, places)
    except SeparatedError as separated:
        results.apparent = task.family.curve.inverse(separated.eta[back])
        _solve_without_separated_rows(task, separated.eta[back], separated.drift[back], folds, results)
        return None
    eta = _solve(task, full, splits, folds, results)[back]
    results.apparent = task.family.curve.inverse(eta)
    results.notes += [(note, np.flatnonzero(results.exact)) for note in fit_notes(task.design.names, full.basis.kept)]
    return eta


def _fold_order(task: FoldProblem) -> Ints | None:
    """Where large folds test each row once, the rows are laid out fold after fold, which saves gathering them."""
    splits = task.splits
    is_large = task.want == "test" and splits.n_test.min() >= LARGE_FOLD
    return splits.test if is_large and splits.tests_each_row_once else None


def fit_all_rows(task: FoldProblem, order: Ints | None = None, places: Ints | None = None) -> FullFit:
    """The fit to all rows, which are sorted by `order` if that is given. `places` is its inverse permutation."""
    design, y, weights, offset = task.design, task.y, task.weights, task.offset
    shifting = shifting_variables(design)
    if shifting and task.want == "coefficients":
        raise DeclinedError("each fold has its own basis")
    if order is not None:
        y = y[order]
        weights = None if weights is None else weights[order]
        offset = None if offset is None else offset[order]
    columns = design.columns(task.variables, len(y), places)
    bounds = None if order is None else task.splits.bounds
    basis = shared_basis(columns, weights, design.terms.intercept, task.tolerance, bounds)
    if shifting and len(basis.kept) < len(design.names):
        raise DeclinedError("aliased columns depend on the training rows")
    check_margins(design, task.variables, order, shifting, basis, weights)
    try:
        return FullFit(basis, y, weights, offset, task.family, design.terms.intercept)
    except SeparatedError as separated:
        if len(basis.kept) < len(design.names):
            raise DeclinedError(str(separated)) from None
        raise


def _solve_without_separated_rows(
    task: FoldProblem, eta: Floats, drift: Floats, folds: Ints, results: FoldResults
) -> None:
    """Rows whose fitted values run to their limits, as in a level without events, stop mattering to the others.

    So a fit without them serves the folds that train on all of them and test none.
    """
    weights = np.ones(len(eta)) if task.weights is None else task.weights
    drifting = np.abs(drift) > DIVERGING
    folds = folds[(_only_train_on(task.splits, drifting) & task.has_every_level())[folds]]
    if task.want != "test" or len(folds) == 0:
        return
    rest = np.where(drifting, 0, weights)
    intercept = task.design.terms.intercept
    basis = shared_basis(task.design.columns(task.variables, len(eta)), rest, intercept, task.tolerance)
    full = FullFit(basis, task.y, rest, task.offset, task.family, intercept)
    # This much of the drift leaves the other rows still, and must carry each drifting row towards its response.
    free = drift - np.linalg.solve(basis.cross, basis.columns @ (rest * drift)) @ basis.columns
    towards = np.where(task.y > 0, free, -free)
    is_extreme = np.isin(task.y, task.family.mean_range)
    is_limit = np.abs(full.eta - eta)[~drifting].max() < _SAME_FIT
    if is_limit and np.all((is_extreme & (towards > DIVERGING / 2))[drifting]):
        _solve(task, full, task.splits, folds, results)
        if results.exact.any():
            results.notes.append((Note("separated"), np.flatnonzero(results.exact)))


def _only_train_on(splits: Splits, marked: Mask) -> Mask:
    """Which folds train on every marked row, and test none."""
    chosen = np.bincount(splits.owner[marked[splits.test]], minlength=len(splits)) == 0
    if not splits.complementary:
        for fold in np.flatnonzero(chosen):
            chosen[fold] = splits.counts(np.array([fold]))[0, marked].all()
    return np.asarray(chosen)


def _solve(task: FoldProblem, full: FullFit, splits: Splits, folds: Ints, results: FoldResults) -> Floats:
    """Solve the folds from the full fit, and return its linear predictor."""
    if task.want != "test" or not leaves_one_out(splits):
        _solve_in_batches(task, full, splits, folds, results)
        return full.eta
    is_complete = task.has_every_level()[folds]
    lacking, folds = folds[~is_complete], folds[is_complete]
    if task.family.is_linear:
        predicted, eta, exact = by_leverage(full)
        task.tick(int(exact[folds].sum()))
    else:
        predicted, exact = by_likelihood(full, splits, folds, task.tick)
        eta = full.eta
    if len(lacking):
        _solve_in_batches(task, full, splits, lacking, results)
        predicted[lacking] = results.predictions.numbers[lacking]
    results.predictions, results.exact[folds] = Predictions.of(predicted), exact[folds]
    return eta


def _solve_in_batches(task: FoldProblem, full: FullFit, splits: Splits, folds: Ints, results: FoldResults) -> None:
    basis, offset, names = full.basis, full.problem.offset, task.design.names
    inverse = task.family.curve.inverse
    predicted = results.predictions.numbers
    coefficients = np.full((len(splits) if task.want == "coefficients" else 0, len(names)), np.nan)
    lost_levels = LostLevels(task, full)
    for batch in batches(full, splits, lost_levels.solvable(folds)):
        betas, results.exact[batch] = solve_batch(full, splits, batch, lost_levels.information(batch))
        predict_tests(basis.columns, betas, splits, batch, predicted)
        if results.everywhere is not None:
            for some in blocks(len(batch), splits.n, least=1):
                eta = combine(basis.columns[:, None], betas[some].T[:, :, None]) + offset
                results.everywhere.values.reshape(-1, splits.n)[batch[some]] = inverse(eta)
        if task.want == "coefficients":
            coefficients[np.ix_(batch, basis.kept)] = betas @ basis.transform.T
        task.tick(int(results.exact[batch].sum()))
    for entries in blocks(len(predicted), 1):
        if full.has_offset:
            predicted[entries] += offset[splits.test[entries]]
        predicted[entries] = inverse(predicted[entries])
    results.predictions = Predictions.of(predicted)
    if results.everywhere is not None:
        results.everywhere = Predictions.of(results.everywhere.values)
    if task.want == "coefficients":
        exact = np.flatnonzero(results.exact)
        table = {"term": pd.array(list(names) * len(exact), str), "estimate": coefficients[exact].reshape(-1)}
        results.coefficients = pd.DataFrame(table, np.repeat(exact, len(names)))
