"""The bias adjustment of boot::cv.glm (Burman 1989; Davison and Hinkley 1997, section 6.4)."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.resampling.everywhere import on_all_rows
from rvalid.resampling.record import Record, Run

_MOST_PREDICTIONS = 2_000_000_000


def _mean_losses(cases: Cases, metrics: list[Metric]) -> Floats:
    with np.errstate(all="ignore"):
        return np.array([cases.mean(metric.loss(cases)) for metric in metrics if metric.loss])


def adjusted_estimates(record: Record, run: Run, metrics: tuple[Metric, ...], threshold: float | None) -> list[float]:
    """The estimate, plus the full fit's loss, less the fold fits' mean loss, both of those on all rows."""
    splits = run.job.splits
    if not record.scheme.partitions:
        raise RvalidError(
            f"adjust corrects folds that each train on all other rows, which {record.scheme.description} has not."
        )
    if not run.results.predictions.made.all():
        raise RvalidError("adjust needs every fold to predict every row, but some were skipped.")
    if len(splits) * splits.n > _MOST_PREDICTIONS:
        raise RvalidError(
            f"adjust would need {len(splits) * splits.n:,} predictions; the limit is {_MOST_PREDICTIONS:,}. "
            "With so many folds the bias is negligible."
        )
    casewise = [metric for metric in metrics if metric.loss]
    if not casewise:
        return [np.nan] * len(metrics)
    assessment = run.assessment()
    sizes = assessment.cases("fold").size
    losses = _mean_losses(assessment.cases("all", threshold), casewise)[:, 0]
    losses += _mean_losses(run.apparent.cases("all", threshold), casewise)[:, 0]
    for folds, everywhere in on_all_rows(record, run):
        losses -= _mean_losses(everywhere.cases("fold", threshold), casewise) @ sizes[folds] / sizes.sum()
    found = {
        metric.name: float(metric.from_mean_loss(loss, sizes.sum() / assessment.repeats))
        for metric, loss in zip(casewise, losses, strict=True)
    }
    return [found.get(metric.name, np.nan) for metric in metrics]
