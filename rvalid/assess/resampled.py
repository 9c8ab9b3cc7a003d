"""Each resample's fit, scored on the resample and on the original rows."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.resampling.all_rows import on_all_rows
from rvalid.resampling.record import Record, Run


def scaled(metric: Metric, cases: Cases, n: float) -> Floats:
    """The metric in each part, with a sum taken over n cases."""
    return metric(cases) * n / cases.size if metric.form == "sum" else metric(cases)


def optimism_by_resample(record: Record, run: Run, metrics: tuple[Metric, ...], threshold: float | None) -> Floats:
    """For each metric and resample, the value on the resample less the value on the original rows."""
    splits = run.job.splits
    gaps = np.full((len(metrics), len(splits)), np.nan)
    for folds, everywhere in on_all_rows(record, run):
        drawn = everywhere.take(np.repeat(np.arange(len(everywhere.row)), splits.counts(folds).ravel()))
        original, resampled = everywhere.cases("fold", threshold), drawn.cases("fold", threshold)
        gaps[:, folds] = [scaled(metric, resampled, original.size[0]) - metric(original) for metric in metrics]
    return gaps
