"""What a model with no predictors scores on the same rows and folds."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.metrics.metric import Metric
from rvalid.resampling.assessment import Assessment
from rvalid.resampling.record import Run
from rvalid.responses.predicted import Predictions


def baseline(run: Run, metrics: tuple[Metric, ...]) -> dict[str, float]:
    """Each metric when every fold predicts its training mean, with NaN where that would mislead.

    A fold that tests more events has trained on fewer, so across folds the means rank the cases backwards. Metrics
    of ranking therefore get the value of a constant prediction, which is all that any one fold makes.
    """
    null = _null_assessment(run)
    return {metric.name: _score(null, metric) for metric in metrics}


def _null_assessment(run: Run) -> Assessment:
    response = run.job.sample.response
    by_fold = response.null_prediction(lambda values: training_means(run, values))
    predictions = Predictions.of(by_fold[run.splits.owner], response.scale)
    if run.results.trees is None:
        results = replace(run.results, predictions=replace(predictions, made=run.results.predictions.made))
    else:
        trees = replace(run.results.trees, predictions=predictions)
        results = replace(run.results, predictions=trees.pooled(), trees=trees)
    sample = replace(run.job.sample, threshold=None) if run.model.traits.gives_scores else run.job.sample
    return replace(run, results=results, job=replace(run.job, sample=sample)).assessment()


def _score(null: Assessment, metric: Metric) -> float:
    if metric.uses == "ranks":
        return null.predicting(np.zeros_like(null.predicted)).estimate(metric)
    if metric.needs_spread or (metric.uses == "threshold" and np.ptp(null.cases("all").called) > 0):
        return np.nan
    with suppress(RvalidError):  # A user's metric may refuse predictions that do not vary.
        return null.estimate(metric)
    return np.nan


def training_means(run: Run, values: Floats) -> Floats:
    """Each fold's mean of a value over its training cases."""
    sample, splits = run.job.sample, run.splits
    weights = np.ones(splits.n) if sample.response.trials is None else sample.response.trials
    if sample.sampling_weights is not None:
        weights = weights * sample.sampling_weights
    with np.errstate(all="ignore"):
        return splits.training_totals(values * weights) / splits.training_totals(weights)
