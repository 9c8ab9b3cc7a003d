"""The searches of many folds as one stack. Each fold's arithmetic is that of a refit, on a matrix that is made once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.formula.design import Variables
from rvalid.formula.values.vectors import Factor
from rvalid.models.base.fold_results import FoldResults
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.models.regsubsets.training import ReducedRows, search, with_response
from rvalid.numerics.linalg import combine
from rvalid.responses.predicted import Predictions
from rvalid.splits.folds import Splits

_CELLS_AT_ONCE = 1 << 15


def search_folds(
    model: Specification,
    sample: Sample,
    splits: Splits,
    tick: Callable[[int], Any],
    *,
    method: str,
    size: int | None,
    nvmax: int,
) -> FoldResults | str:
    """Predictions for the test rows of the folds whose columns are those of all the rows."""
    variables, design = model.learn(sample)
    if design.learns_from_rows:
        return "a term learns from the training rows"
    columns = with_response(design, variables, sample.response.values)
    weights = model.fitting_weights(sample)
    offset = design.offset(variables, splits.n)
    exact, predicted, choices = np.zeros(len(splits), bool), np.full(len(splits.test), np.nan), {}
    complete = _with_every_level(variables, splits)
    step = _CELLS_AT_ONCE // len(columns) ** 2 + 1
    for folds in (complete[start : start + step].tolist() for start in range(0, len(complete), step)):
        try:
            trainings = [
                ReducedRows.of(design, columns[:, rows], None if weights is None else weights[rows])
                for rows in map(splits.train_rows, folds)
            ]
            fits = [found.fit(size, nvmax) for found in search(trainings, method, size or nvmax)]
        except RvalidError:
            continue  # Refitting says which fold fails, and why.
        for i, fit in zip(folds, fits, strict=True):
            rows = splits.test_rows(i)
            own = combine(columns[np.ix_(fit.kept, rows)], fit.beta)
            predicted[splits.bounds[i] : splits.bounds[i + 1]] = own + offset[rows]
            choices[i] = fit.choices
        exact[folds] = True
        tick(len(folds))
    reason = "" if exact.all() else "a fold loses a level, or has too few rows"
    return FoldResults(exact, Predictions.of(predicted), reason=reason, choices=choices)


def _with_every_level(variables: Variables, splits: Splits) -> Ints:
    complete = np.ones(len(splits), bool)
    for value in variables.values():
        if isinstance(value, Factor) and value.origin != "logical":
            complete &= ~splits.lack_a_level(value.codes)
    return np.flatnonzero(complete)
