"""The one loop behind every scheme: take what the model's shortcut can solve, and refit the rest."""

from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.models.linear.regression import Regression
from rvalid.models.model import Solved
from rvalid.models.notes import Note
from rvalid.resampling.progress import progress_bar
from rvalid.resampling.refits import Job, Refit
from rvalid.resampling.workers import refit_all
from rvalid.splits.folds import Splits
from rvalid.text import clip, listing


def run_folds(job: Job, n_jobs: int | None = None, progress: bool | None = False, label: str = "") -> Solved:
    """Solve every fold of a job. A fold that fails raises, unless the sample says to skip errors."""
    splits = job.splits
    with progress_bar(len(splits), clip(job.model.label, 30), progress) as tick:
        solved = _shortcut(job, tick)
        if len(pending := np.flatnonzero(~solved.exact)):
            noted: dict[Note, list[int]] = {}
            coefficients = [] if solved.coefficients is None else [solved.coefficients]
            with closing(refit_all(job, pending, n_jobs)) as results:
                for result in results:
                    if result.failure and job.sample.errors == "raise":
                        where = f"{name_folds(splits, [result.fold])}{label and f' of {clip(label)!r}'}"
                        raise RvalidError(f"In {where}: {result.failure} errors='skip' leaves out what fails.")
                    _store(solved, splits, result)
                    for note in result.notes:
                        noted.setdefault(note, []).append(result.fold)
                    if result.coefficients is not None:
                        table = result.coefficients.reset_index()
                        coefficients.append(table.set_axis([result.fold] * len(table)))
                    tick(1)
            solved.notes += [(note, np.array(folds)) for note, folds in noted.items()]
            solved.coefficients = pd.concat(coefficients).sort_index(kind="stable") if coefficients else None
    binary = job.sample.outcome.kind == "binary"
    if (binary or len(pending)) and all(isinstance(part, Regression) for part in job.model.parts()):
        settle(solved.predicted, binary)
    return solved


def _shortcut(job: Job, tick: Any) -> Solved:
    splits = job.splits
    if job.sample.method == "refit" or len(splits) == 1:
        found: Solved | str = ""
    else:
        found = job.model.shortcut(job.sample, splits, job.want, tick)
    if isinstance(found, str):
        everywhere = np.full((len(splits), splits.n), np.nan) if job.want == "everywhere" else None
        return Solved(np.zeros(len(splits), bool), np.full(len(splits.test), np.nan), everywhere, reason=found)
    # Refitting says why a prediction is undefined.
    found.exact[splits.owner[~np.isfinite(found.predicted)]] = False
    if found.everywhere is not None:
        found.exact &= np.isfinite(found.everywhere).all(axis=1)
    if found.coefficients is not None:
        found.coefficients = found.coefficients[found.exact[found.coefficients.index]]
    return found


def _store(solved: Solved, splits: Splits, result: Refit) -> None:
    i, predicted = result.fold, result.predicted
    if solved.everywhere is not None:
        solved.everywhere[i], predicted = predicted, predicted[splits.test_rows(i)]
    solved.predicted[splits.bounds[i] : splits.bounds[i + 1]] = predicted
    if result.failure:
        solved.failures[i] = result.failure
    if result.choice is not None:
        solved.choices[i] = result.choice


def settle(predicted: Floats, probabilities: bool) -> None:
    """Make predictions equal, in place, where they differ only by a solver's rounding.

    Two folds that each fit a cell's rate as 3 in 10 must tie, and 5 in 10 must reach a threshold of 0.5.
    """
    if probabilities:
        rounded = np.round(predicted, 3)
        near = (np.abs(predicted - rounded) < 1e-11) & (rounded > 0) & (rounded < 1)
        predicted[near] = rounded[near]
    ordered = np.sort(predicted)
    gaps = np.diff(ordered)
    slack = 4e-11 * np.minimum(ordered[1:], 1 - ordered[1:]) if probabilities else 1e-14 * np.abs(ordered[1:])
    close = np.flatnonzero((gaps > 0) & (gaps <= slack))
    if len(close):
        higher, lower = ordered[close + 1], ordered[close]
        starts = np.append(True, lower[1:] != higher[:-1])
        chain = np.cumsum(starts) - 1
        lowest = lower[starts][chain]
        # A long chain of close values is real spread, not rounding.
        tied = np.isin(chain, chain[higher - lowest > 3 * slack[close]], invert=True)
        moved = np.flatnonzero(np.isin(predicted, higher[tied]))
        predicted[moved] = lowest[np.searchsorted(higher, predicted[moved])]


def name_folds(splits: Splits, folds: Ints | list[int]) -> str:
    """'fold 3', 'folds 1, 2 and 4' or 'all 10 folds', with the repeat if there are several."""
    if len(folds) == len(splits) > 1:
        return f"all {len(splits):,} folds"
    repeated = splits.rep.max() > 1
    names = [f"{splits.fold[i]}{f' (repeat {splits.rep[i]})' * int(repeated)}" for i in folds[:8]]
    return f"fold{'s' * (len(folds) > 1)} {listing(names + [''] * (len(folds) - len(names)))}"
