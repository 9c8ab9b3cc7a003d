"""Least squares on many rows, in two passes over blocks of them, so that the data's own columns are never copied whole.

It takes only the easy case, in which the matrix is well conditioned in every fold.
"""

from collections.abc import Iterator

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.models.linear.layout import columns_of
from rvalid.models.linear.linalg import CACHE, cross, parts
from rvalid.models.linear.shortcuts.conditioning import WELL_CONDITIONED, condition
from rvalid.models.linear.shortcuts.leave_one_out import leaves_one_out
from rvalid.models.linear.shortcuts.task import Answers, Task
from rvalid.splits.folds import stable_order

_MANY_ROWS = 20_000
_MOST_FOLDS = 30
_MOST_INFLATION = 1e3


class Blocks:
    """Blocks of the model matrix, with the response less the offset as a last column. Each is roughly centred."""

    def __init__(self, task: Task) -> None:
        self.task = task
        n = len(task.y)
        has_intercept = task.design.terms.intercept
        self.columns = [np.broadcast_to(1.0, n)] if has_intercept else []
        self.columns += columns_of(list(task.design.coded), task.variables)
        self.columns.append(task.y if task.offset is None else task.y - task.offset)
        self.shifts = np.zeros(len(self.columns))
        if has_intercept:
            self.shifts[1:] = [column[:: n // 1000 + 1].mean() for column in self.columns[1:]]

    def _padded(self) -> Iterator[tuple[slice, Floats, int]]:
        """Each block overwrites the one before, and fills `count` places of it."""
        step = 256 * max(4, 2 * CACHE // len(self.columns) // 256)
        block = np.zeros((len(self.columns), step))
        for start in range(0, len(self.task.y), step):
            rows = slice(start, start + step)
            count = len(self.task.y[rows])
            for column, shift, out in zip(self.columns, self.shifts, block[:, :count], strict=True):
                np.subtract(column[rows], shift, out=out)
            yield rows, block, count

    def weighted(self) -> Iterator[tuple[slice, Floats]]:
        """Each block, times the roots of its weights."""
        weights = self.task.weights
        for rows, block, count in self._padded():
            yield rows, block[:, :count] if weights is None else block[:, :count] * np.sqrt(weights[rows])

    def mapped(self, maps: Floats) -> Iterator[tuple[slice, Floats]]:
        """A matrix times each block's predictors. BLAS would round a ragged edge differently, and so break ties."""
        for rows, block, count in self._padded():
            yield rows, (maps @ block[:-1])[:, :count]

    def predictions(self, rows: slice, centred: Floats) -> Floats:
        offset = self.task.offset
        level = float(self.shifts[-1])
        return centred + level if offset is None else centred + level + offset[rows]


def solve_streaming(task: Task, answers: Answers) -> None:
    """Fill in the answers for all the folds, or for none."""
    splits = task.splits
    learns = any(set(effects.values()) - {"levels"} for effects in task.design.effects.values())
    if splits.n < _MANY_ROWS or not task.family.is_linear or task.want != "test" or learns or not task.design.names:
        return
    if leaves_one_out(splits):
        _leave_one_out(task, answers)
    elif splits.tests_each_row_once and len(splits) <= _MOST_FOLDS:
        _leave_folds_out(task, answers)
    task.tick(int(answers.exact.sum()))


def _leave_one_out(task: Task, answers: Answers) -> None:
    blocks = Blocks(task)
    total = np.zeros((len(blocks.columns), len(blocks.columns)))
    for _, block in blocks.weighted():
        total += cross(block, None)
    if not _is_easy(total, blocks):
        return
    whitener = np.linalg.inv(np.linalg.cholesky(total[:-1, :-1]))
    eta = np.empty(len(task.y))
    for rows, mapped in blocks.mapped(np.vstack([whitener, _coefficients(total)])):
        leverage = np.einsum("ji,ji->i", mapped[:-1], mapped[:-1])
        room = 1 - (leverage if task.weights is None else leverage * task.weights[rows])
        if room.min() < 1 / _MOST_INFLATION:
            return
        eta[rows] = blocks.predictions(rows, mapped[-1])
        answers.predicted[rows] = task.y[rows] - (task.y[rows] - eta[rows]) / room
    answers.eta = eta
    answers.exact[:] = True


def _leave_folds_out(task: Task, answers: Answers) -> None:
    splits = task.splits
    blocks = Blocks(task)
    fold_of = np.empty(splits.n, np.uint8)
    for fold in range(len(splits)):
        fold_of[splits.test_rows(fold)] = fold
    held_out = _crosses_by_fold(blocks, fold_of)
    total = held_out.sum(axis=0)
    crosses = [*(total - held_out), total]
    # A fold with little left of a column would have lost it in the subtraction.
    is_kept = np.all(np.diagonal(crosses, axis1=1, axis2=2) >= np.diagonal(total) / _MOST_INFLATION)
    if not is_kept or not all(_is_easy(each, blocks) for each in crosses):
        return
    by_row = np.empty(splits.n)
    answers.eta = np.empty(splits.n)
    for rows, mapped in blocks.mapped(np.array([_coefficients(each) for each in crosses])):
        by_row[rows] = blocks.predictions(rows, mapped[fold_of[rows], np.arange(mapped.shape[1])])
        answers.eta[rows] = blocks.predictions(rows, mapped[-1])
    by_row.take(splits.test, out=answers.predicted, mode="clip")
    answers.exact[:] = True


def _crosses_by_fold(blocks: Blocks, fold_of: Ints) -> Floats:
    """The weighted cross-product over each fold's test rows."""
    crosses = np.zeros((len(blocks.task.splits), len(blocks.columns), len(blocks.columns)))
    for rows, block in blocks.weighted():
        by_fold = block.take(stable_order(fold_of[rows]), axis=1)
        for fold, run in enumerate(parts(np.append(0, np.cumsum(np.bincount(fold_of[rows]))))):
            crosses[fold] += cross(by_fold[:, run], None)
    return crosses


def _coefficients(with_response: Floats) -> Floats:
    return np.asarray(np.linalg.solve(with_response[:-1, :-1], with_response[:-1, -1]), float)


def _is_easy(with_response: Floats, blocks: Blocks) -> bool:
    """Whether the normal equations are accurate, and no column is near being aliased, as with the intercept."""
    matrix = with_response[:-1, :-1]
    squares = np.diagonal(matrix)
    least = 1e-200 + matrix[0, 0] * (1e4 * blocks.task.tolerance * blocks.shifts[:-1]) ** 2
    return bool(np.isfinite(with_response).all() and np.all(squares > least) and condition(matrix) < WELL_CONDITIONED)
