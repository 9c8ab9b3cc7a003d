"""Folds solved together, on one model matrix that they all share."""

from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.models.linear.linalg import blocks, combine
from rvalid.models.linear.shortcuts.conditioning import DeclinedError, check_margins, shared_basis, shifting_variables
from rvalid.models.linear.shortcuts.downdates import LARGE_FOLD, predict_tests
from rvalid.models.linear.shortcuts.full_fit import FullFit, SeparatedError
from rvalid.models.linear.shortcuts.leave_one_out import by_leverage, by_likelihood, leaves_one_out
from rvalid.models.linear.shortcuts.newton import batches, solve_batch
from rvalid.models.linear.shortcuts.task import Answers, Task
from rvalid.splits.folds import Splits

_LEAST_DRIFT = 0.01
_SAME_FIT = 1e-7


def solve_together(task: Task, folds: Ints, answers: Answers) -> None:
    """Fill in the answers for those of the folds that the shared matrix solves exactly, or decline them all."""
    order = _fold_order(task)
    places = None
    splits = task.splits
    if order is not None:
        splits = replace(splits, test=np.arange(splits.n))
        places = np.empty_like(order)
        places[order] = splits.test
    try:
        full = fit_all_rows(task, order, places)
    except SeparatedError as separated:
        back = slice(None) if places is None else places
        _solve_without_separated_rows(task, separated.eta[back], separated.drift[back], folds, answers)
        return
    answers.aliased = tuple(np.delete(np.array(task.design.names, object), full.basis.kept))
    eta = _solve(task, full, splits, folds, answers)
    answers.eta = eta if places is None else eta[places]


def _fold_order(task: Task) -> Ints | None:
    """Where large folds test each row once, the rows are laid out fold after fold, which saves gathering them."""
    splits = task.splits
    is_large = task.want == "test" and splits.n_test.min() >= LARGE_FOLD
    return splits.test if is_large and splits.tests_each_row_once else None


def fit_all_rows(task: Task, order: Ints | None = None, places: Ints | None = None) -> FullFit:
    """The fit to all rows, taken in `order`, which moves each to its entry in `places`."""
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


def _solve_without_separated_rows(task: Task, eta: Floats, drift: Floats, folds: Ints, answers: Answers) -> None:
    """Rows whose fitted values run to their limits, as in a level without events, stop mattering to the others.

    So a fit without them serves the folds that train on all of them and test none.
    """
    answers.eta = eta
    answers.is_separated = True
    weights = np.ones(len(eta)) if task.weights is None else task.weights
    drifting = np.abs(drift) > _LEAST_DRIFT
    folds = folds[_only_train_on(task.splits, drifting)[folds]]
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
    if is_limit and np.all((is_extreme & (towards > _LEAST_DRIFT / 2))[drifting]):
        _solve(task, full, task.splits, folds, answers)
        answers.separated += np.flatnonzero(answers.exact).tolist()


def _only_train_on(splits: Splits, marked: Mask) -> Mask:
    """Which folds train on every marked row, and test none."""
    chosen = np.bincount(splits.owner[marked[splits.test]], minlength=len(splits)) == 0
    if not splits.complementary:
        for fold in np.flatnonzero(chosen):
            chosen[fold] = splits.counts(np.array([fold]))[0, marked].all()
    return np.asarray(chosen)


def _solve(task: Task, full: FullFit, splits: Splits, folds: Ints, answers: Answers) -> Floats:
    """Solve the folds from the full fit, and return its linear predictor."""
    if task.want != "test" or not leaves_one_out(splits):
        _solve_in_batches(task, full, splits, folds, answers)
    elif task.family.is_linear:
        answers.predicted, fitted, sound = by_leverage(full)
        answers.exact[folds] = sound[folds]
        task.tick(int(answers.exact.sum()))
        return fitted
    else:
        answers.predicted, answers.exact = by_likelihood(full, splits, folds, task.tick)
    return full.eta


def _solve_in_batches(task: Task, full: FullFit, splits: Splits, folds: Ints, answers: Answers) -> None:
    basis, offset = full.basis, full.problem.offset
    inverse = task.family.curve.inverse
    eta = answers.predicted
    for batch in batches(full, splits, folds):
        betas, answers.exact[batch] = solve_batch(full, splits, batch)
        predict_tests(basis.columns, betas, splits, batch, eta)
        if answers.everywhere is not None:
            for some in blocks(len(batch), splits.n, least=1):
                everywhere = combine(basis.columns[:, None], betas[some].T[:, :, None])
                answers.everywhere[batch[some]] = inverse(everywhere + offset)
        if answers.coefficients is not None:
            answers.coefficients[np.ix_(batch, basis.kept)] = betas @ basis.transform.T
        task.tick(int(answers.exact[batch].sum()))
    for entries in blocks(len(eta), 1):
        if full.has_offset:
            eta[entries] += offset[splits.test[entries]]
        eta[entries] = inverse(eta[entries])
