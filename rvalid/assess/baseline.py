"""What a model with no predictors scores on the same rows and folds."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.formula.syntax import deparse
from rvalid.formula.values.vectors import Numbers
from rvalid.metrics.metric import Metric
from rvalid.models.base.last_value import is_forecast, last_values
from rvalid.models.base.model import Model
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.models.linear.regression import Regression
from rvalid.resampling.loop import run_folds
from rvalid.resampling.pairs import for_pairs
from rvalid.resampling.refits import Job
from rvalid.responses.predicted import Predictions
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run


def baseline(held_out: HeldOut, metrics: tuple[Metric, ...]) -> dict[str, float]:
    """Each metric when every fold predicts its training mean, or its training rate if the model has an offset.

    A forecast of a number with no offset predicts the last value seen instead.

    A fold that tests more events has trained on fewer, so across folds the means rank the cases backwards. Metrics
    of ranking therefore get the value of a constant prediction, which is all that any one fold makes. NaN stands
    where a value would mislead, and for a model that came without its training rows.
    """
    run = held_out.run
    if run is None or len(run.sample.response) == 0:
        return {metric.name: np.nan for metric in metrics}
    of_pairs = tuple(metric for metric in metrics if metric.compares_pairs)
    if of_pairs and (paired := for_pairs(held_out)) is not held_out:
        found = _baseline(held_out, run, metrics)
        return found | _baseline(paired, paired.require_run("baseline"), of_pairs)
    return _baseline(held_out, run, metrics)


def _baseline(held_out: HeldOut, run: Run, metrics: tuple[Metric, ...]) -> dict[str, float]:
    run = replace(run, sample=replace(run.sample, threshold=held_out.threshold))
    forecasts = is_forecast(run.sample, run.target)
    if (fitted := _fitted_intercept(run, always=held_out.has_count_distribution and not forecasts)) is not None:
        return {metric.name: _estimate(held_out.alike(fitted), metric) for metric in metrics}
    if forecasts:
        naive = replace(run.results.predictions, values=last_values(run.sample, run.splits, run.target)[:, None])
        scored = HeldOut.of_run(replace(run, results=replace(run.results, predictions=naive)))
        values = {metric.name: _estimate(scored, metric) for metric in metrics}
        # A last count of 0 has an infinite deviance.
        return {name: value if np.isfinite(value) else np.nan for name, value in values.items()}
    null = held_out.alike(_with_no_predictors(run))
    return {metric.name: _score(null, metric) for metric in metrics}


def _intercept_model(part: Specification, family: Family | None, header: tuple[str, ...], always: bool) -> Model | None:
    terms = part.terms(header)
    if not (terms.offsets or always) or family is None or terms.response is None:
        return None
    formula = f"{deparse(terms.response)} ~ {' + '.join(['1', *terms.offsets])}"
    return Regression(formula=formula, family=family, env=part.env, weights="weight in the metrics")


def _fitted_intercept(run: Run, always: bool) -> HeldOut | None:
    """The predictions of an intercept beside the model's offsets, if it has any or if a mean would not do.

    A mean alone gives no count a probability, and so has no log loss.
    """
    sample = run.sample
    null = run.model.baseline(partial(_intercept_model, header=sample.table.header, always=always))
    if null is None:
        return None
    # Where trials are given as weights, a model's weights stand in for them.
    weights = _case_weights(sample) if sample.response.needs_weights else sample.sampling_weights
    column = Numbers(np.ones(sample.table.n) if weights is None else weights)
    table = replace(sample.table, columns={**sample.table.columns, null.parts()[0].weights_key: column})
    job = Job(null, replace(sample, table=table, context=None, errors="skip"), run.splits, "test", run.target)
    predictions = run_folds(job).predictions
    made = predictions.made & run.results.predictions.made
    return HeldOut.scoring(run, run.splits, replace(predictions, made=made)).made() if made.any() else None


def _with_no_predictors(run: Run) -> HeldOut:
    response = run.sample.response
    by_fold = response.null_prediction(lambda values: training_means(run, values))
    predictions = Predictions.of(np.repeat(by_fold, run.listed_splits.n_test, axis=0), response.scale)
    if run.results.trees is None:
        results = replace(run.results, predictions=replace(predictions, made=run.results.predictions.made))
    else:
        trees = replace(run.results.trees, predictions=predictions)
        results = replace(run.results, predictions=trees.pooled(), trees=trees)
    sample = replace(run.sample, threshold=None) if run.model.traits.gives_scores else run.sample
    return HeldOut.of_run(replace(run, results=results, sample=sample))


def _score(null: HeldOut, metric: Metric) -> float:
    if metric.uses == "ranks":
        return null.predicting(np.zeros_like(null.predicted)).estimate(metric)
    if metric.needs_spread or (metric.uses == "threshold" and np.ptp(null.cases("all").called) > 0):
        return np.nan
    return _estimate(null, metric)


def _estimate(null: HeldOut, metric: Metric) -> float:
    with suppress(RvalidError):  # A user's metric may refuse predictions that do not vary.
        return null.estimate(metric)
    return np.nan


def training_means(run: Run, values: Floats) -> Floats:
    """Each fold's mean of a value over its training cases."""
    weights = _case_weights(run.sample)
    with np.errstate(all="ignore"):
        return run.listed_splits.training_totals(values * weights) / run.listed_splits.training_totals(weights)


def _case_weights(sample: Sample) -> Floats:
    """What each row counts for in the metrics."""
    weights = np.ones(len(sample.response)) if sample.response.trials is None else sample.response.trials
    return weights if sample.sampling_weights is None else weights * sample.sampling_weights
