"""The bias adjustment of boot::cv.glm (Burman 1989; Davison and Hinkley 1997, section 6.4)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.metrics.cases import Cases
from rvalid.metrics.catalogue import Metric
from rvalid.resampling.assessment import Held
from rvalid.resampling.loop import run_folds
from rvalid.resampling.record import Record, Run

_MOST_PREDICTIONS = 2_000_000_000
_AT_ONCE = 2_000_000


def batches(folds: int, n: int) -> Iterator[Ints]:
    """Runs of folds whose predictions for all n rows fit comfortably in memory."""
    step = max(2, _AT_ONCE // n)
    return (np.arange(start, min(start + step, folds)) for start in range(0, folds, step))


def on_all_rows(run: Run, everywhere: Floats) -> Held:
    """Some folds' predictions for every row, with each fold as a part."""
    folds, n = everywhere.shape
    rows, parts = np.tile(np.arange(n), folds), np.repeat(np.arange(folds), n)
    return replace(
        run.by_fold(), row=rows, predicted=everywhere.reshape(-1), part=parts, reps=np.ones(folds, int), folds=None
    )


def _mean_losses(cases: Cases, metrics: list[Metric]) -> Floats:
    with np.errstate(all="ignore"):
        return np.array([cases.mean(metric.loss(cases)) for metric in metrics if metric.loss])


def adjusted_estimates(record: Record, run: Run, metrics: tuple[Metric, ...], threshold: float | None) -> list[float]:
    """The estimate, plus the full fit's loss, less the fold fits' mean loss, both of those on all rows."""
    splits = run.job.splits
    if record.scheme.name not in ("k-fold", "leave-one-out", "given folds"):
        raise RvalidError(
            f"adjust corrects folds that each train on all other rows, which {record.scheme.description} has not."
        )
    if np.isnan(run.solved.predicted).any():
        raise RvalidError("adjust needs every fold to predict every row, but some were skipped.")
    if len(splits) * splits.n > _MOST_PREDICTIONS:
        raise RvalidError(
            f"adjust would need {len(splits) * splits.n:,} predictions; the limit is {_MOST_PREDICTIONS:,}. "
            "With so many folds the bias is negligible."
        )
    casewise, held = [metric for metric in metrics if metric.loss], run.held()
    if not casewise:
        return [np.nan] * len(metrics)
    sizes = held.cases("fold").size
    losses = (
        _mean_losses(held.cases("all", threshold), casewise)[:, 0]
        + _mean_losses(run.apparent().cases("all", threshold), casewise)[:, 0]
    )
    for folds in batches(len(splits), splits.n):
        solved = run_folds(
            replace(run.job, splits=splits.subset(folds), want="everywhere"), record.n_jobs, record.progress
        )
        assert solved.everywhere is not None
        losses -= (
            _mean_losses(on_all_rows(run, solved.everywhere).cases("fold", threshold), casewise)
            @ sizes[folds]
            / sizes.sum()
        )
    found = {
        metric.name: float(metric.from_mean_loss(loss, sizes.sum() / held.repeats))
        for metric, loss in zip(casewise, losses, strict=True)
    }
    return [found.get(metric.name, np.nan) for metric in metrics]
