"""Folds solved one at a time, each starting from the fit to all rows."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables, check_finite, evaluate
from rvalid.formula.syntax import names_in
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor
from rvalid.models.base.fold_results import FoldResults
from rvalid.models.base.notes import Note
from rvalid.models.linear.irls import NewtonSolution, find_maximum, stop_where_r_stops
from rvalid.models.linear.model_matrix import CentredMatrix, columns_of, widest_factor
from rvalid.models.linear.shortcuts.fold_problem import FoldProblem
from rvalid.numerics.newton import Status
from rvalid.responses.predicted import Predictions


class FoldMatrix(NamedTuple):
    """Some rows' columns and offset, as one fold's training rows define them."""

    matrix: CentredMatrix
    offset: Floats


class FoldEncoder:
    """Makes a fold's columns. Only the terms that depend on its training rows, such as splines, are made again."""

    def __init__(self, task: FoldProblem) -> None:
        design = task.design
        self.task = task
        learning = {label for label, effects in design.effects.items() if set(effects.values()) - {"levels"}}
        self.terms = [term for term in design.coded if any(label in learning for label, _ in term)]
        wide = widest_factor(design)
        if wide in self.terms:
            wide = None
        self.wide_factor = [] if wide is None else [wide[0][0]]
        fixed = [term for term in design.coded if term not in self.terms and term != wide]
        self.matrix = CentredMatrix.build(design, task.variables, len(task.y), fixed + self.terms, wide)
        self.width = sum(1 for _ in columns_of(self.terms, task.variables))
        self.partners = {label for term in self.terms for label, _ in term}.union(design.terms.offsets) - learning
        nodes = {label: node for label, node in design.terms.variables.items() if label in learning}
        self.learning_terms = replace(design.terms, variables=nodes)
        names = {name for node in nodes.values() for name in names_in(node)}
        columns = {name: value for name, value in task.table.columns.items() if name in names}
        self.table = Table(columns, task.table.n, task.table.header)

    def learn(self, train: Ints) -> tuple[FoldMatrix, Design]:
        variables, design = evaluate(self.learning_terms, self.table.take(train), self.task.design.env)
        for label, value in variables.items():
            check_finite(label, value)
        factors = {label: value for label, value in variables.items() if isinstance(value, Factor)}
        return self._lay_out(variables, train), replace(design, factors=factors)

    def replay(self, design: Design, rows: Ints) -> FoldMatrix:
        return self._lay_out(design.variables(self.table.take(rows)), rows)

    def _lay_out(self, learned: Variables, rows: Ints) -> FoldMatrix:
        variables = learned | {label: self.task.variables[label].take(rows) for label in self.partners}
        columns = list(columns_of(self.terms, variables))
        if len(columns) != self.width:
            raise RvalidError("The fold has another number of columns.")
        offset = self.task.design.offset(variables, len(rows))
        return FoldMatrix(self.matrix.take(rows, columns), offset)


def solve_fold_by_fold(task: FoldProblem, folds: Ints, results: FoldResults, start: Floats | None) -> None:
    """Add those of the folds that are clearly of full rank to the results.

    `start` is the linear predictor of the fit to all rows, if that has been made and has a maximum.
    """
    encoder = FoldEncoder(task)
    if results.apparent is None:
        whole = FoldMatrix(encoder.matrix, np.zeros(len(task.y)) if task.offset is None else task.offset)
        if (found := _fit(task, whole, np.arange(len(task.y)), None)) is None:
            return
        eta = whole.matrix.times(found.beta) + whole.offset
        results.apparent = task.family.curve.inverse(eta)
        start = None if found.status == "separated" else eta
    separated = []
    for fold in folds[task.has_every_level(but_for=encoder.wide_factor)[folds]]:
        with suppress(RvalidError):  # Refitting will meet the same fault, and report it in its place.
            if _solve_fold(encoder, fold, results, start) == "separated":
                separated.append(fold)
    if separated:
        results.notes.append((Note("separated"), np.array(separated)))


def _fit(
    task: FoldProblem, training: FoldMatrix, rows: Ints, start: Floats | None, is_separated: bool = False
) -> NewtonSolution | None:
    """The fit to those of the rows that have weight, if it is clearly of full rank."""
    matrix, offset = training
    weights = np.ones(len(rows)) if task.weights is None else task.weights[rows]
    if not weights.all():
        used = np.flatnonzero(weights)
        matrix, offset, weights, rows = matrix.take(used, []), offset[used], weights[used], rows[used]
    if len(rows) == 0:
        return None
    problem = matrix.problem(task.y[rows], weights, offset, task.family)
    if is_separated:
        found = stop_where_r_stops(problem)
    else:
        found = find_maximum(problem, None if start is None else start[rows])
    return found if found and matrix.is_clearly_of_full_rank(found, task.tolerance) else None


def _solve_fold(encoder: FoldEncoder, fold: int, results: FoldResults, start: Floats | None) -> Status:
    task, splits = encoder.task, encoder.task.splits
    train, test = splits.train_rows(fold), splits.test_rows(fold)
    training, design = encoder.learn(train)
    matrix, counts = _on_levels_seen(training.matrix)
    found = _fit(task, FoldMatrix(matrix, training.offset), train, start, is_separated=start is None)
    if found is None:
        return "unconverged"
    beta = _with_lost_levels(found.beta, counts)
    target = encoder.replay(design, test if results.everywhere is None else np.arange(splits.n))
    predictions = Predictions.of(task.family.curve.inverse(target.matrix.times(beta) + target.offset))
    if results.everywhere is not None:
        results.everywhere.filled(slice(fold * splits.n, (fold + 1) * splits.n), predictions)
        predictions = predictions.take(test)
    results.predictions.filled(slice(splits.bounds[fold], splits.bounds[fold + 1]), predictions)
    results.exact[fold] = True
    task.tick(1)
    return found.status


def _on_levels_seen(matrix: CentredMatrix) -> tuple[CentredMatrix, Ints]:
    """The matrix without the levels of its wide factor that no row has, and the number of rows at every level."""
    if matrix.codes is None:
        return matrix, np.empty(0, np.intp)
    counts = np.bincount(matrix.codes, minlength=matrix.levels)
    places = np.cumsum(counts > 0) - 1
    return replace(matrix, codes=places[matrix.codes], levels=int(places[-1]) + 1), counts


def _with_lost_levels(beta: Floats, counts: Ints) -> Floats:
    """A level of the wide factor that the training rows lack gets the mean of their effects."""
    if counts.all():
        return beta
    seen, slopes = np.split(beta, [np.count_nonzero(counts)])
    effects = np.full(len(counts), np.average(seen, weights=counts[counts > 0]))
    effects[counts > 0] = seen
    return np.concatenate([effects, slopes])
