"""Performance against the number of training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import OneMetric, whole
from rvalid.assess.chosen_metrics import main_among
from rvalid.errors import RvalidError, warn
from rvalid.frames import Data, PerRow
from rvalid.intervals.naive import naive_interval
from rvalid.metrics.catalogue import resolve_one
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import defined_mean, pooled_estimate
from rvalid.resampling.given_models import Models
from rvalid.resampling.runner import Options, Runner, runner_for
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.results.scheme import Scheme
from rvalid.results.sources import held_out_of
from rvalid.results.stacking import stack
from rvalid.results.validation import Validation, warnings_of
from rvalid.splits.folds import MAX_PREDICTIONS, Splits
from rvalid.splits.pairs import folds_for_pairs, hold_pairs
from rvalid.splits.partitions import kfold
from rvalid.splits.subsamples import subsamples
from rvalid.text import clip
from rvalid.threads import captured_warnings, keeping_filters

_SHARES = (0.2, 0.3, 0.45, 0.6, 0.8, 1.0)
_MOST_SIZES = 100


@keeping_filters()
def learning_curve(
    model: Models,
    data: Data | None = None,
    *,
    sizes: Sequence[float] | None = None,
    k: int = 10,
    reps: int = 1,
    seed: int | None = None,
    strata: PerRow | None = None,
    groups: PerRow | None = None,
    metric: OneMetric | None = None,
    threshold: float | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    errors: str = "raise",
) -> pd.DataFrame:
    """Cross-validate on ever more of each fold's training rows. In R: ``caret::learning_curve_dat``.

    Every size is tested on the same folds, those of `cv`. A curve that still falls at its end says that more rows
    would help, and a wide gap from `apparent` that the model overfits.

    Parameters
    ----------
    sizes
        Numbers of training rows, or shares of the most that a fold has. By default six, from a fifth to all.
    metric
        Any one metric. By default as for `plot_folds`.
    model, data, k, reps, seed, strata, groups, threshold, n_jobs, progress, errors
        As for `cv`. Groups are drawn whole. Small sizes vary most by luck, which `reps` evens out.

    Returns
    -------
    DataFrame
        `model`; `n_train`, the mean over folds; `metric`; `estimate` and `std_error`, as in `summary`; and
        `apparent`, the mean of each fit's value on its own training rows. The seed is in ``attrs["seed"]``.

    Examples
    --------
    >>> curve = learning_curve(lm("mpg ~ poly(weight, 3) + year"), dataset("auto"), sizes=[20, 300], seed=1)
    >>> curve.n_train.tolist(), curve.estimate.is_monotonic_decreasing
    ([20, 300], True)
    """
    metrics = None if metric is None else [resolve_one(metric)]
    options = Options(seed, metrics, threshold, n_jobs, progress, errors)
    runner = runner_for(model, data, options, strata=strata, groups=groups)
    splits = kfold(runner.structure, whole("k", k, 2), options.seed, reps)
    response = runner.training.prepared.samples[0].response
    if any(each.compares_pairs for each in metrics or ()) and not hold_pairs(splits, runner.structure, response):
        splits = folds_for_pairs(runner.structure, response)
    if len(splits) * splits.n > MAX_PREDICTIONS:
        raise RvalidError(f"{len(splits):,} folds of {splits.n:,} rows are too many for a curve. Lower k or reps.")
    counts = _counts(_SHARES if sizes is None else sizes, splits)
    rows: dict[Any, list[dict[str, Any]]] = {label: [] for label in runner.models}
    for count, smaller in zip(counts, subsamples(splits, runner.structure, counts, options.seed), strict=True):
        by_model = held_out_of(_validate(runner, smaller, count))
        chosen = main_among(runner.metrics, by_model)
        for held_out in by_model:
            rows[held_out.label].append(_point(held_out, chosen))
    table = stack((label, pd.DataFrame(points)) for label, points in rows.items())
    table.attrs["seed"] = options.seed
    return table


def _counts(sizes: Any, splits: Splits) -> list[int]:
    """A share of 1 is all of every fold's training rows."""
    most = int(splits.n_train.max())
    given = np.atleast_1d(sizes)
    if given.dtype.kind not in "iuf" or given.ndim > 1 or not 0 < len(given) <= _MOST_SIZES or not np.all(given > 0):
        raise RvalidError(
            f"sizes must be up to {_MOST_SIZES} positive numbers, such as [50, 100], not {clip(repr(sizes))}."
        )
    if given.max() <= 1:
        given = np.ceil(given * most)
    if given.max() > most:
        raise RvalidError(
            f"sizes has {given.max():g}, but a fold has at most {most:,} training rows. Raise k for more."
        )
    return sorted({whole("Each of sizes", size, 2) for size in given.tolist()})


def _validate(runner: Runner, splits: Splits, count: int) -> Validation:
    where = f"With {count:,} training rows"
    try:
        with captured_warnings():
            result = runner.run(Scheme(description="learning curve", want="everywhere"), splits)
    except RvalidError as error:
        raise RvalidError(f"{where}, which may be too few: {error}") from error
    for message in warnings_of(result)[len(runner.warned) :]:
        warn(f"{where}: {message}")
    return result


def _point(held_out: HeldOut, metric: Metric) -> dict[str, Any]:
    run = held_out.require_run("learning_curve")
    cases = held_out.pooled()
    estimate = pooled_estimate(metric, cases)
    return {
        "n_train": round(run.splits.n_train.mean()),
        "metric": metric.name,
        "estimate": estimate,
        "std_error": naive_interval(metric, cases, estimate, 0.95).std_error,
        "apparent": _apparent(held_out, run, metric),
        **held_out.keys,
    }


def _apparent(held_out: HeldOut, run: Run, metric: Metric) -> float:
    """A sum is scaled to all the rows, as the estimate's is."""
    splits = run.splits
    assert run.results.everywhere is not None
    trained_on = splits.counts(np.arange(len(splits))).ravel() > 0
    own = Splits(
        splits.n, splits.rep, splits.fold, np.flatnonzero(trained_on) % splits.n, np.append(0, splits.n_train.cumsum())
    )
    in_sample = held_out.alike(HeldOut.scoring(run, own, run.results.everywhere.take(trained_on)))
    values = in_sample.made().by_fold([metric])[metric.name]
    return defined_mean(values * splits.n / splits.n_train if metric.form == "sum" else values)
