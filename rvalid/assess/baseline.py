"""What a model with no predictors scores on the same rows and folds."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.metrics.catalogue import Metric
from rvalid.resampling.assessment import Held
from rvalid.resampling.record import Run
from rvalid.splits.folds import Splits


def baseline(run: Run, metrics: tuple[Metric, ...]) -> dict[str, float]:
    """Each metric when every fold predicts its training mean, with NaN where that would mislead.

    A fold that tests more events has trained on fewer, so across folds the means rank the cases backwards. Metrics
    of ranking therefore get the value of a constant prediction, which is all that any one fold makes.
    """
    predicted = np.where(np.isnan(run.solved.predicted), np.nan, training_means(run)[run.job.splits.owner])
    threshold = None if run.job.model.gives_scores else run.threshold
    held = replace(run, solved=replace(run.solved, predicted=predicted), threshold=threshold).held()
    return {metric.name: _score(held, metric) for metric in metrics}


def _score(held: Held, metric: Metric) -> float:
    if metric.name in ("auc", "average_precision"):
        return replace(held, predicted=np.zeros(len(held.row))).pooled().estimate(metric)
    straddles = held.predicted.min() < held.cut(None) <= held.predicted.max()
    if metric.name == "calibration_slope" or (metric.needs == "scores" and straddles):
        return np.nan
    with suppress(RvalidError):  # A user's metric may refuse predictions that do not vary.
        return held.pooled().estimate(metric)
    return np.nan


def training_means(run: Run) -> Floats:
    """Each fold's mean response over its training cases."""
    outcome, splits = run.job.sample.outcome, run.job.splits
    cases = np.ones(splits.n) if outcome.trials is None else outcome.trials
    with np.errstate(all="ignore"):
        return _training_totals(splits, outcome.values * cases) / _training_totals(splits, cases)


def _training_totals(splits: Splits, values: Floats) -> Floats:
    if splits.draws is not None:
        return np.array([drawn @ values for drawn in splits.draws])
    if splits.blocks is not None:
        return np.asarray(np.cumsum(np.bincount(splits.blocks, values))[splits.fold - 1], float)
    return np.asarray(values.sum() - np.bincount(splits.owner, values[splits.test], len(splits)))
