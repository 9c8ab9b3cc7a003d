"""Exact refits of an lm or a glm for many folds: together if they share a model matrix, and else separately."""

import numpy as np
import pandas as pd

from rvalid.arrays import Ints
from rvalid.formula.values.vectors import Factor
from rvalid.models.base.fold_results import FoldResults
from rvalid.models.base.notes import Note
from rvalid.models.linear.layout import widest_factor
from rvalid.models.linear.shortcuts.conditioning import DeclinedError
from rvalid.models.linear.shortcuts.separately import solve_separately
from rvalid.models.linear.shortcuts.streaming import solve_streaming
from rvalid.models.linear.shortcuts.task import Answers, Task
from rvalid.models.linear.shortcuts.together import solve_together
from rvalid.responses.predicted import Predictions

_COST_OF_A_SEPARATE_FOLD = 1500
"""For each row, in the units in which a cross-product of p columns costs p²."""


def solve_folds(task: Task) -> FoldResults | str:
    """Solve the folds that can be solved exactly, or say why none can."""
    answers = Answers.empty(task)
    folds = _with_every_level(task)
    reason = "a fold loses a level or rank, or its fit does not settle"
    with np.errstate(all="ignore"):
        is_wide = _is_quicker_separately(task)
        if is_wide:
            solve_separately(task, folds, answers)
        elif len(folds) == len(task.splits):
            solve_streaming(task, answers)
        if answers.eta is None:
            try:
                solve_together(task, folds, answers)
            except DeclinedError as declined:
                reason = str(declined)
        left = folds[~answers.exact[folds]]
        if len(left) and not is_wide and not answers.aliased and task.want != "coefficients" and task.design.names:
            solve_separately(task, left, answers)
        return reason if answers.eta is None else _results(task, answers, reason)


def _with_every_level(task: Task) -> Ints:
    """The folds that train on every level of every factor."""
    complete = np.ones(len(task.splits), bool)
    for value in task.variables.values():
        if isinstance(value, Factor) and value.origin != "logical":
            complete &= ~task.splits.lack_a_level(value.codes)
    return np.flatnonzero(complete)


def _is_quicker_separately(task: Task) -> bool:
    """Folds solved separately never form a wide factor's dummies, which can outweigh sharing one cross-product."""
    if task.want == "coefficients" or widest_factor(task.design) is None:
        return False
    folds = len(task.splits)
    cross_products = 1 if task.splits.complementary else folds
    return cross_products * len(task.design.names) ** 2 > folds * _COST_OF_A_SEPARATE_FOLD


def _results(task: Task, answers: Answers, reason: str) -> FoldResults:
    results = FoldResults(answers.exact, Predictions.of(answers.predicted))
    if answers.everywhere is not None:
        results.everywhere = Predictions.of(answers.everywhere.reshape(-1))
    results.apparent = task.family.curve.inverse(answers.eta)
    if answers.coefficients is not None:
        exact, names = np.flatnonzero(answers.exact), task.design.names
        table = {"term": pd.array(list(names) * len(exact), str), "estimate": answers.coefficients[exact].reshape(-1)}
        results.coefficients = pd.DataFrame(table, np.repeat(exact, len(names)))
    if answers.aliased:
        results.notes.append((Note("aliased", answers.aliased), np.flatnonzero(answers.exact)))
    if answers.separated:
        results.notes.append((Note("separated"), np.sort(answers.separated)))
    if not answers.exact.all():
        results.reason = reason
    return results
