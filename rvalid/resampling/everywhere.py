"""Each fold's predictions for all the rows, a batch of folds at a time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rvalid.arrays import Ints
from rvalid.resampling.assessment import Assessment
from rvalid.resampling.loop import run_folds
from rvalid.resampling.record import Record, Run

_AT_ONCE = 2_000_000


def batches(folds: int, n: int) -> Iterator[Ints]:
    """Runs of folds whose predictions for all n rows fit comfortably in memory."""
    step = max(2, _AT_ONCE // n)
    return (np.arange(start, min(start + step, folds)) for start in range(0, folds, step))


def on_all_rows(record: Record, run: Run) -> Iterator[tuple[Ints, Assessment]]:
    """Some folds, and their predictions with a part for each. A fold that could not predict every row is left out.

    They come from the run if it kept them, and are otherwise made again.
    """
    splits = run.job.splits
    n = splits.n
    template = run.scoring(splits, run.results.predictions)
    for batch in batches(len(splits), n):
        if run.results.everywhere is None:
            job = replace(run.job, splits=splits.subset(batch), want="everywhere")
            predictions = run_folds(job, record.n_jobs, record.progress).everywhere
            assert predictions is not None
        else:
            predictions = run.results.everywhere.take(slice(batch[0] * n, (batch[-1] + 1) * n))
        whole = predictions.made.reshape(len(batch), n).all(axis=1)
        if not whole.all():
            predictions = predictions.take(np.repeat(whole, n))
        if count := int(whole.sum()):
            rows, parts = np.tile(np.arange(n), count), np.repeat(np.arange(count), n)
            scored = replace(template, predictions=predictions, row=rows, part=parts)
            yield batch[whole], replace(scored, reps=np.ones(count, int), folds=None)
