"""Each fold's predictions for all the rows, a batch of folds at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rvalid.arrays import Ints
from rvalid.resampling.loop import run_again
from rvalid.resampling.refits import Job
from rvalid.responses.predicted import Predictions
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run

_SOLVED_AT_ONCE = 2_000_000
_SCORED_AT_ONCE = 32_000
"""Few enough predictions for the metrics' work to stay in the cache."""


def batches(folds: int, n: int, at_once: int = _SOLVED_AT_ONCE, least: int = 2) -> Iterator[Ints]:
    """Runs of folds that make about `at_once` predictions for all n rows."""
    step = max(least, at_once // n)
    return (np.arange(start, min(start + step, folds)) for start in range(0, folds, step))


def on_all_rows(run: Run) -> Iterator[tuple[Ints, HeldOut]]:
    """Some folds, and their predictions with a part for each. A fold that could not predict every row is left out."""
    n = run.splits.n
    template = HeldOut.scoring(run, run.splits.subset(np.arange(1)), Job.of(run).blank(0))
    for folds, predictions in _predictions(run):
        whole = predictions.made.reshape(len(folds), n).all(axis=1)
        if not whole.all():
            predictions = predictions.take(np.repeat(whole, n))
        if count := int(whole.sum()):
            rows, parts = np.tile(np.arange(n), count), np.repeat(np.arange(count), n)
            scored = replace(template, predictions=predictions, row=rows, part=parts)
            yield folds[whole], replace(scored, reps=np.ones(count, int), folds=None)


def _predictions(run: Run) -> Iterator[tuple[Ints, Predictions]]:
    """They come from the run if it kept them, and are otherwise made again."""
    splits = run.splits
    for batch in batches(len(splits), splits.n):
        if run.results.everywhere is None:
            solved = run_again(run, splits=splits.subset(batch), want="everywhere").everywhere
            assert solved is not None
        else:
            solved = _of_folds(run.results.everywhere, batch, splits.n)
        for some in batches(len(batch), splits.n, _SCORED_AT_ONCE, least=1):
            yield batch[some], _of_folds(solved, some, splits.n)


def _of_folds(everywhere: Predictions, consecutive: Ints, n: int) -> Predictions:
    return everywhere.take(slice(consecutive[0] * n, (consecutive[-1] + 1) * n))
