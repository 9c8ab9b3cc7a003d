"""Exact refits of an lm or a glm for many folds: on one model matrix if they can share it, else fold by fold."""

import numpy as np

from rvalid.models.base.fold_results import FoldResults
from rvalid.models.linear.model_matrix import widest_factor
from rvalid.models.linear.shortcuts.fold_by_fold import solve_fold_by_fold
from rvalid.models.linear.shortcuts.fold_problem import FoldProblem
from rvalid.models.linear.shortcuts.shared_basis import DeclinedError
from rvalid.models.linear.shortcuts.shared_matrix import solve_on_shared_matrix
from rvalid.responses.predicted import Predictions

_COST_OF_ONE_FOLD = 1500
"""For each row, in the units in which a cross-product of p columns costs p²."""


def solve_folds(task: FoldProblem) -> FoldResults | str:
    """Solve the folds that can be solved exactly, or say why none can."""
    splits = task.splits
    results = FoldResults(np.zeros(len(splits), bool), Predictions.blank(len(splits.test), 1, "responses"))
    if task.want == "everywhere":
        results.everywhere = Predictions.blank(len(splits) * splits.n, 1, "responses")
    folds = np.arange(len(splits))
    reason = "a fold loses a level or rank, or its fit does not settle"
    start = None
    with np.errstate(all="ignore"):
        is_wide = _is_quicker_fold_by_fold(task)
        if is_wide:
            solve_fold_by_fold(task, folds, results, start)
        if results.apparent is None:
            try:
                start = solve_on_shared_matrix(task, folds, results)
            except DeclinedError as declined:
                reason = str(declined)
        left = folds[~results.exact[folds]]
        is_aliased = any(note.kind == "aliased" for note, _ in results.notes)
        if len(left) and not is_wide and not is_aliased and task.want != "coefficients" and task.design.names:
            solve_fold_by_fold(task, left, results, start)
    if results.apparent is None:
        return reason
    results.reason = "" if results.exact.all() else reason
    return results


def _is_quicker_fold_by_fold(task: FoldProblem) -> bool:
    """Folds solved one by one never form a wide factor's dummies, which can outweigh sharing one cross-product."""
    if task.want == "coefficients" or widest_factor(task.design) is None:
        return False
    folds = len(task.splits)
    cross_products = 1 if task.splits.complementary else folds
    return cross_products * len(task.design.names) ** 2 > folds * _COST_OF_ONE_FOLD
