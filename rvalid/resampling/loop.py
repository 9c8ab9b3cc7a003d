"""The one loop behind every scheme: take what the model's shortcut can solve, and refit the rest."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.models.base.fold_results import FoldResults
from rvalid.models.base.notes import Note
from rvalid.resampling.progress import progress_bar
from rvalid.resampling.refits import Job, Refit
from rvalid.resampling.workers import refit_all
from rvalid.responses.ties import restore_ties
from rvalid.results.run import Run
from rvalid.splits.folds import Splits
from rvalid.text import clip, listing
from rvalid.threads import keeping_filters

_MOST_NAMED = 8


@keeping_filters()
def run_folds(job: Job, n_jobs: int | None = None, progress: bool | None = False, label: str = "") -> FoldResults:
    """Solve every fold of a job. A fold that fails raises, unless the sample says to skip errors."""
    with progress_bar(len(job.splits), clip(job.model.label, 30), progress) as tick:
        results = _shortcut(job, tick)
        pending = np.flatnonzero(~results.exact)
        if len(pending):
            _refit(job, pending, results, n_jobs, tick, label)
    if job.model.traits.blurs_ties and (job.scale == "probabilities" or len(pending)):
        restore_ties(results.predictions)
    return results


def run_again(run: Run, **changes: Any) -> FoldResults:
    """Solve a run's folds again, with some fields of its `Job` changed."""
    return run_folds(replace(Job.of(run), **changes), run.n_jobs, run.progress)


def _shortcut(job: Job, tick: Callable[[int], Any]) -> FoldResults:
    splits = job.splits
    found: FoldResults | str = ""
    if job.feeds_back:
        found = "the model's forecasts are fed back into its lags"
    elif job.sample.method != "refit" and len(splits) > 1 and job.target is None:
        found = job.model.shortcut(job.sample, splits, job.want, tick)
    if isinstance(found, str):
        everywhere = job.blank(len(splits) * splits.n) if job.want == "everywhere" else None
        return FoldResults(np.zeros(len(splits), bool), job.blank(len(splits.test)), everywhere, reason=found)
    # Refitting says why a prediction is undefined.
    found.predictions = replace(found.predictions, scale=job.scale)
    found.exact[np.searchsorted(splits.bounds, np.flatnonzero(~found.predictions.made), side="right") - 1] = False
    if found.everywhere is not None:
        found.everywhere = replace(found.everywhere, scale=job.scale)
        found.exact &= found.everywhere.made.reshape(len(splits), -1).all(axis=1)
    if found.coefficients is not None:
        found.coefficients = found.coefficients[found.exact[found.coefficients.index]]
    return found


def _refit(
    job: Job, folds: Ints, results: FoldResults, n_jobs: int | None, tick: Callable[[int], Any], label: str
) -> None:
    """Refit some folds, and add them to the results."""
    if job.sample.method != "refit" and len(job.splits) > 1:
        with suppress(RvalidError):  # Each fold then says what is wrong with it.
            job = replace(job, model=job.model.primed(job.sample))
    noted: dict[Note, list[int]] = {}
    coefficients = [] if results.coefficients is None else [results.coefficients]
    with closing(refit_all(job, folds, n_jobs)) as refits:
        for refit in refits:
            if refit.failure and job.sample.errors == "raise":
                raise _failure(job, refit, label)
            _store(results, job.splits, refit)
            for note in refit.notes:
                noted.setdefault(note, []).append(refit.fold)
            if refit.coefficients is not None:
                table = refit.coefficients.reset_index()
                coefficients.append(table.set_axis([refit.fold] * len(table)))
            tick(1)
    results.choices = dict(sorted(results.choices.items()))
    results.notes += [(note, np.array(where)) for note, where in noted.items()]
    results.coefficients = pd.concat(coefficients).sort_index(kind="stable") if coefficients else None


def _failure(job: Job, refit: Refit, label: str) -> RvalidError:
    if job.want == "out_of_bag":
        return RvalidError(refit.failure)
    where = ("inner " if job.is_inner else "") + name_folds(job.splits, [refit.fold])
    if label:
        where += f" of {clip(label)!r}"
    advice = " errors='skip' leaves out what fails."
    return RvalidError(f"In {where}: {refit.failure.removesuffix(advice)}{advice}")


def _store(results: FoldResults, splits: Splits, refit: Refit) -> None:
    i, tested = refit.fold, refit.predictions
    if results.everywhere is not None:
        results.everywhere = results.everywhere.filled(slice(i * splits.n, (i + 1) * splits.n), refit.predictions)
        tested = refit.predictions.take(splits.test_rows(i))
    results.predictions = results.predictions.filled(slice(splits.bounds[i], splits.bounds[i + 1]), tested)
    if refit.failure:
        results.failures[i] = refit.failure
    if refit.choices:
        results.choices[i] = refit.choices
    if refit.trees is not None:
        results.trees, results.apparent = refit.trees, refit.apparent


def name_folds(splits: Splits, folds: Ints | list[int]) -> str:
    """'fold 3', 'folds 1, 2 and 4' or 'all 10 folds', with the repeat if there are several."""
    if len(folds) == len(splits) > 1:
        return f"all {len(splits):,} folds"
    pattern = "{fold} (repeat {rep})" if splits.rep.max() > 1 else "{fold}"
    names = [pattern.format(fold=splits.fold[i], rep=splits.rep[i]) for i in folds[:_MOST_NAMED]]
    if len(folds) == 1:
        return f"fold {names[0]}"
    if len(folds) > _MOST_NAMED:
        return f"folds {', '.join(names)} and {len(folds) - _MOST_NAMED:,} more"
    return f"folds {listing(names)}"
