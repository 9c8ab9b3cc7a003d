"""Which rows train and which test in each fold, for as many folds and rows as a figure can show."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Ints
from rvalid.resampling.final_fit import choose_run
from rvalid.results.validation import runs_of
from rvalid.splits.folds import Splits
from rvalid.splits.units import Structure

MOST_DRAWS = 3
TEST = MOST_DRAWS + 1


class Memberships(NamedTuple):
    """`roles` has, for each fold and row shown, the times that the row trains, up to `MOST_DRAWS`, or `TEST`.

    `reps` and `folds` number the folds shown. `n_folds` and `n_rows` count all that there are.
    """

    roles: Ints
    reps: Ints
    folds: Ints
    n_folds: int
    n_rows: int
    order: str
    drawn: bool
    fold_name: str


def memberships(x: Any, model: Any, some_folds: Callable[[int], Ints], some_rows: Callable[[int], Ints]) -> Memberships:
    """The two functions choose the positions to show, out of so many."""
    runs = runs_of(x, "plot_splits")
    run = runs[0] if model is None else choose_run(runs, model)
    splits = run.listed_splits
    folds = some_folds(len(splits))
    if run.target is None:
        n = splits.n
        rows, order = _order(run.scheme.structure)
        roles = _roles(splits, folds, rows, some_rows(n))
    else:
        n = run.splits.n + run.target.n
        order = "Row of the training data, then of the test data"
        roles = np.where(some_rows(n) < run.splits.n, 1, TEST)[None]
    drawn = run.scheme.corrects_optimism or run.scheme.has_trees
    return Memberships(roles, splits.rep[folds], splits.fold[folds], len(splits), n, order, drawn, run.scheme.fold_name)


def _order(structure: Structure) -> tuple[Ints, str]:
    if structure.time is not None:
        return np.argsort(structure.time, kind="stable"), "Row, in order of time"
    if structure.groups is not None:
        return np.argsort(structure.groups, kind="stable"), "Row, sorted by group"
    return np.arange(structure.n), "Row"


def _roles(splits: Splits, folds: Ints, order: Ints, shown: Ints) -> Ints:
    rows = order[shown]
    rank = np.argsort(order)
    # A fold of a few rows would otherwise seem to test nothing, so one of them stands in for the nearest row shown.
    for tested in map(splits.test_rows, folds):
        if len(tested) and not np.isin(rows, tested).any():
            rows[round(rank[tested[0]] * (len(rows) - 1) / (splits.n - 1))] = tested[0]
    roles = []
    for fold in folds:
        draws = splits.counts(np.array([fold]))[0, rows]
        roles.append(np.where(np.isin(rows, splits.test_rows(fold)), TEST, np.minimum(draws, MOST_DRAWS)))
    return np.array(roles)
