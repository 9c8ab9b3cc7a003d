"""Folds solved one at a time, each from the fit to all rows. Only the columns that learn from the rows are remade."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables, check_finite, evaluate
from rvalid.formula.syntax import names_in
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor
from rvalid.models.linear.layout import Layout, columns_of, widest_factor
from rvalid.models.linear.likelihood import Likelihood
from rvalid.models.linear.shortcuts.task import Answers, Task
from rvalid.models.linear.solver import Found, find_maximum, stop_where_r_stops


class Rows(NamedTuple):
    """Some rows' columns and offset, as one fold's training rows define them."""

    layout: Layout
    offset: Floats


class Relearner:
    """Lays out any rows for any fold. The terms that learn come last, and are all that it evaluates again."""

    def __init__(self, task: Task) -> None:
        design = task.design
        self.task = task
        learning = {label for label, effects in design.effects.items() if set(effects.values()) - {"levels"}}
        self.terms = [term for term in design.coded if any(label in learning for label, _ in term)]
        wide = widest_factor(design)
        if wide in self.terms:
            wide = None
        fixed = [term for term in design.coded if term not in self.terms and term != wide]
        self.layout = Layout.build(design, task.variables, len(task.y), fixed + self.terms, wide)
        self.width = sum(1 for _ in columns_of(self.terms, task.variables))
        self.partners = {label for term in self.terms for label, _ in term}.union(design.terms.offsets) - learning
        nodes = {label: node for label, node in design.terms.variables.items() if label in learning}
        self.learning_terms = replace(design.terms, variables=nodes)
        names = {name for node in nodes.values() for name in names_in(node)}
        columns = {name: value for name, value in task.table.columns.items() if name in names}
        self.table = Table(columns, task.table.n, task.table.header)

    def learn(self, train: Ints) -> tuple[Rows, Design]:
        variables, design = evaluate(self.learning_terms, self.table.take(train), self.task.design.env)
        for label, value in variables.items():
            check_finite(label, value)
        factors = {label: value for label, value in variables.items() if isinstance(value, Factor)}
        return self._lay_out(variables, train), replace(design, factors=factors)

    def replay(self, design: Design, rows: Ints) -> Rows:
        return self._lay_out(design.variables(self.table.take(rows)), rows)

    def _lay_out(self, learned: Variables, rows: Ints) -> Rows:
        variables = learned | {label: self.task.variables[label].take(rows) for label in self.partners}
        columns = list(columns_of(self.terms, variables))
        if len(columns) != self.width:
            raise RvalidError("The fold has another number of columns.")
        offset = self.task.design.offset(variables, len(rows))
        return Rows(self.layout.take(rows, columns), np.zeros(len(rows)) if offset is None else offset)


def solve_separately(task: Task, folds: Ints, answers: Answers) -> None:
    """Fill in the answers for those of the folds that are clearly of full rank."""
    relearner = Relearner(task)
    if answers.eta is None:
        _fit_all_rows(task, relearner.layout, answers)
    if answers.eta is None:
        return
    for fold in folds:
        try:
            _solve_fold(relearner, fold, answers)
        except RvalidError:
            # Refitting will meet the same fault, and report it in its place.
            continue


def _fit_all_rows(task: Task, layout: Layout, answers: Answers) -> None:
    offset = np.zeros(len(task.y)) if task.offset is None else task.offset
    problem, _ = _problem(task, Rows(layout, offset), np.arange(len(task.y)))
    found = find_maximum(problem) if len(problem.y) else None
    if found and layout.is_clearly_of_full_rank(found, task.tolerance):
        answers.eta = layout.times(found.beta) + offset
        answers.is_separated = found.status == "separated"


def _problem(task: Task, laid_out: Rows, rows: Ints) -> tuple[Likelihood, Ints]:
    """The likelihood of some rows, and those of them that are in it, for having weight."""
    layout, offset = laid_out
    if task.weights is None:
        return layout.problem(task.y[rows], np.ones(len(rows)), offset, task.family), rows
    used = np.flatnonzero(task.weights[rows])
    if len(used) < len(rows):
        layout = layout.take(used, [])
    return layout.problem(task.y[rows[used]], task.weights[rows[used]], offset[used], task.family), rows[used]


def _fit(task: Task, training: Rows, train: Ints, start: Floats | None) -> Found | None:
    problem, used = _problem(task, training, train)
    if len(used) == 0:
        return None
    found = stop_where_r_stops(problem) if start is None else find_maximum(problem, start[used])
    return found if found and training.layout.is_clearly_of_full_rank(found, task.tolerance) else None


def _solve_fold(relearner: Relearner, fold: int, answers: Answers) -> None:
    task = relearner.task
    splits = task.splits
    train, test = splits.train_rows(fold), splits.test_rows(fold)
    training, design = relearner.learn(train)
    found = _fit(task, training, train, None if answers.is_separated else answers.eta)
    if found is None:
        return
    target = relearner.replay(design, test if answers.everywhere is None else np.arange(splits.n))
    predicted = task.family.curve.inverse(target.layout.times(found.beta) + target.offset)
    if answers.everywhere is not None:
        answers.everywhere[fold] = predicted
        predicted = predicted[test]
    answers.predicted[splits.bounds[fold] : splits.bounds[fold + 1]] = predicted
    answers.exact[fold] = True
    if found.status == "separated":
        answers.separated.append(fold)
    task.tick(1)
