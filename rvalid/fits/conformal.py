"""Prediction intervals for new rows, from the folds of a validation."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.reading import read_new
from rvalid.formula.values.columns import Table
from rvalid.intervals.conformal import cv_plus, fewest_units, jackknife_plus
from rvalid.models.base.abilities import HasLeaveOneOut
from rvalid.models.base.model import Fit
from rvalid.models.base.wrappers import without_random_effects
from rvalid.resampling.loop import run_again
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.splits.folds import from_pairs
from rvalid.text import clip, counted

_MOST_PREDICTIONS = 100_000_000


def conformal_bounds(run: Run, fit: Fit, frame: pd.DataFrame, level: float) -> Floats:
    """The lower and the upper bound for each row of the frame. `fit` is the run's final one.

    Of repeated folds, the first repeat serves.
    """
    _require_exchangeable(run)
    folds = np.flatnonzero(run.splits.rep == run.splits.rep[0])
    held_out = HeldOut.in_folds(run, folds)
    residuals = np.abs(held_out.actual - held_out.predicted)
    units = held_out.row if run.groups is None else pd.factorize(run.groups)[0][held_out.row]
    _require_enough(len(np.unique(units)), "row" if run.groups is None else "group", level)
    nodes = [node for part in run.model.parts() for node in part.variables(run.sample.table.header).values()]
    if run.scheme.scores_one_fit:
        centres = fit.trained.predict(fit.read(frame))[None]
    else:
        table = read_new(frame, run.sample.table, [*fit.trained.needs(), *nodes])
        if run.groups is None:
            _require_known_clusters(fit, table)
        if held_out.leaves_one_out and run.groups is None:
            bounds = jackknife_plus(_without_each_row(run, fit, held_out, table), table.n, residuals, level)
            return np.clip(bounds, *run.tested.response.limits)
        centres = _by_fold(run, folds, table)
    scored, fold = np.unique(held_out.part, return_inverse=True)
    bounds = cv_plus(centres[scored], residuals, fold, 1 / np.bincount(units)[units], level)
    return np.clip(bounds, *run.tested.response.limits)


def _require_exchangeable(run: Run) -> None:
    """The method holds if a new row, or a new group, could as well have been one of those that were scored."""
    scheme, response = run.scheme, run.tested.response
    if response.scale != "responses":
        raise RvalidError(f"A prediction interval is for a number, which {clip(response.name)!r} is not.")
    if scheme.goes_forward_in_time or "time" in scheme.columns or run.sample.table.has_lags:
        raise RvalidError(
            "Conformal intervals need rows whose order does not matter, and these follow each other in time. Judge the "
            "model's own intervals with summary(result, metrics='coverage', by='ahead')."
        )
    if run.tested.sampling_weights is not None and np.ptp(run.tested.sampling_weights) > 0:
        raise RvalidError("Conformal intervals need a simple sample, and this one has sampling_weights.")
    if scheme.scores_one_fit:
        return
    if not scheme.folds_train_on_each_other:
        raise RvalidError(
            f"Conformal intervals need the result of cv, loocv, holdout or external, not of {scheme.description}."
        )
    if not scheme.random and run.groups is None and run.splits.n_test.max() > 1:
        raise RvalidError(
            "The folds were given, so their rows may be alike, as those of one site are. For conformal intervals in "
            "a new site validate with groups=, and for a new row of these sites with random folds."
        )


def _require_known_clusters(fit: Fit, table: Table) -> None:
    """Folds of single rows show a mixed model's errors where it knows the cluster, and those are the smaller."""
    fixed = without_random_effects(fit.trained)
    if fixed is None or np.array_equal(fixed.predict(fit.sample.table), fit.trained.predict(fit.sample.table)):
        return
    if count := np.count_nonzero(fixed.predict(table) == fit.trained.predict(table)):
        raise RvalidError(
            f"newdata has {counted(int(count), 'row')} from new clusters, but these folds tested rows of known "
            "clusters, whose errors are smaller. Validate with groups= set to the cluster."
        )


def _require_enough(count: int, noun: str, level: float) -> None:
    if count < fewest_units(level):
        raise RvalidError(
            f"A conformal interval at level={level:g} needs at least {counted(fewest_units(level), f'scored {noun}')}, "
            f"and there are {count}. Lower level to {np.floor(100 * count / (count + 1)) / 100:g} or less."
        )


def _by_fold(run: Run, folds: Ints, table: Table) -> Floats:
    """What each of these folds' fits predicts for the new rows."""
    if len(folds) * table.n > _MOST_PREDICTIONS:
        raise RvalidError(
            f"{counted(len(folds), 'fold')} would make {len(folds) * table.n:,} predictions for newdata; the limit is "
            f"{_MOST_PREDICTIONS:,}. Pass newdata in parts, or validate with fewer folds."
        )
    own = run.splits.subset(folds)
    splits = from_pairs(own.n, [(own.train_rows(i), np.arange(table.n)) for i in range(len(own))])
    # The folds keep their numbers, and so their seeds. A new row that lacks a predictor gets no prediction.
    splits = replace(splits, rep=own.rep, fold=own.fold)
    sample = replace(run.sample, errors="skip")
    predictions = run_again(run, sample=sample, splits=splits, target=table, want="test").predictions
    return np.where(predictions.made, predictions.numbers, np.nan).reshape(len(folds), table.n)


def _without_each_row(run: Run, fit: Fit, held_out: HeldOut, table: Table) -> Callable[[slice], Floats]:
    """For some of the new rows, the prediction of the fit without each scored row.

    Least squares has a closed form. It serves each fold whose held-out prediction it reproduces, which it does not
    where leaving the row out moves a knot or loses a level.
    """
    linear = fit.trained.can(HasLeaveOneOut)
    closed = linear.leave_one_out() if linear else None
    if linear is None or closed is None:
        refitted = _by_fold(run, held_out.part, table).T
        return lambda some: refitted[some]
    holds = run.results.exact[held_out.part] & closed.reproduces(held_out.row, held_out.predicted)
    others = np.flatnonzero(~holds)
    refitted = _by_fold(run, held_out.part[others], table).T if len(others) else np.empty((table.n, 0))
    columns, offset = linear.fixed_columns(fit.trained.inputs(table))
    coefficients = closed.coefficients[:, held_out.row]

    def centres(some: slice) -> Floats:
        predicted = columns[:, some].T @ coefficients + offset[some, None]
        predicted[:, others] = refitted[some]
        return np.asarray(predicted)

    return centres
