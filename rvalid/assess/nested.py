"""Intervals by nested cross-validation: Bates, Hastie and Tibshirani (2024), JASA 119, 1434–1445.

Each fold in turn is set aside and the others are cross-validated. How far that inner estimate falls from the error
on the fold set aside, beyond the fold's own sampling noise, measures the error of cross-validation itself.
"""

from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.metrics.cases import Cases
from rvalid.metrics.intervals import Interval, critical_for, method_for, pooled_estimate, population, sandwich_error
from rvalid.metrics.metric import Metric
from rvalid.resampling.loop import run_folds
from rvalid.resampling.record import Record, Run
from rvalid.rng import derive_seed
from rvalid.splits.folds import Splits
from rvalid.splits.partitions import kfold

_MOST_FOLDS = 50
_AT_ONCE = 4_000_000


def nested_intervals(
    record: Record, run: Run, metrics: tuple[Metric, ...], threshold: float | None, level: float, repeats: int
) -> dict[str, Interval]:
    """An interval for each metric that averages a casewise loss."""
    k, structure = int(run.job.splits.fold.max()), record.structure
    if not (record.scheme.partitions and record.scheme.random) or not 3 <= k <= _MOST_FOLDS:
        raise RvalidError(
            f"interval='nested' needs cross-validation on 3 to {_MOST_FOLDS} random folds, "
            f"not {record.scheme.description}."
        )
    casewise = [metric for metric in metrics if metric.loss]
    if not casewise:
        raise RvalidError("interval='nested' needs a metric that averages a casewise loss, such as mse or log_loss.")
    step = max(1, _AT_ONCE // (structure.n * k))
    rounds = [
        _round(
            record,
            run,
            casewise,
            threshold,
            kfold(structure, k, derive_seed(record.seed, 0, start), min(step, repeats - start)),
        )
        for start in range(0, repeats, step)
    ]
    cases = run.assessment().pooled(threshold)
    found = {}
    for metric, (inner, outer, noise, size) in zip(casewise, np.concatenate(rounds, axis=2), strict=True):
        assert metric.loss is not None
        with np.errstate(all="ignore"):
            loss = metric.loss(cases)
        naive = sandwich_error(cases, (loss - cases.each(cases.mean(loss))) / cases.size.sum())
        scored = np.isfinite(inner - outer - noise)
        if not scored.any():
            found[metric.name] = Interval()
            continue
        squared_error = np.mean(((inner - outer) ** 2 - noise)[scored]) * (k - 1) / k
        se = np.clip(np.sqrt(max(squared_error, 0)), naive, np.sqrt(k) * naive)
        # The inner fits are two folds short and the outer ones a fold short: extrapolate to no shortfall.
        nested, plain = inner[scored].mean(), np.average(outer[scored], weights=size[scored])
        centre = nested - (1 + (k - 2) / k) * (nested - plain)
        ends = metric.from_mean_loss(centre + critical_for(cases, level) * se * np.array([-1, 1]), population(cases))
        estimate = pooled_estimate(metric, cases)
        slope = {"mean": 1, "sum": population(cases), "root": 0.5 / (estimate or np.inf)}[metric.form]
        low, high = np.clip(ends, *metric.limits)
        found[metric.name] = Interval(se * slope, low, high, method_for(cases, "nested"))
    return found


def _pairs(base: Splits) -> tuple[Splits, Ints, Ints]:
    """A fold for each pair of folds, and for each one alone. With each test entry, its own fold and the other one."""
    k, repeats = int(base.fold.max()), int(base.rep.max())
    label = np.empty((repeats, base.n), np.intp)
    label[base.rep[base.owner] - 1, base.test] = base.fold[base.owner] - 1
    first, second = np.triu_indices(k)
    tested = (label[:, None] == first[:, None]) | (label[:, None] == second[:, None])
    rep, pair, row = np.nonzero(tested)
    bounds = np.append(0, np.cumsum(tested.sum(axis=2)))
    reps, folds = np.repeat(np.arange(repeats), len(first)), np.tile(np.arange(len(first)), repeats)
    own = label[rep, row]
    return Splits(base.n, reps + 1, folds + 1, row, bounds), rep * k + own, rep * k + first[pair] + second[pair] - own


def _round(record: Record, run: Run, metrics: list[Metric], threshold: float | None, base: Splits) -> Floats:
    """For each metric and fold: the inner estimate, the fold's own mean loss, that mean's variance, and its size."""
    splits, own, other = _pairs(base)
    try:
        results = run_folds(replace(run.job, splits=splits, want="test"), record.n_jobs, record.progress)
    except RvalidError as error:
        raise RvalidError(f"interval='nested' leaves out two folds at a time, and that failed. {error}") from error
    made = results.predictions.made
    template = replace(run.scoring(splits, results.predictions), part=other, reps=base.rep, folds=base.fold)
    inner, outer = template.take(made & (own != other)), template.take(made & (own == other))
    inside, outside = inner.cases("fold", threshold), outer.cases("fold", threshold)
    groups = record.structure.groups
    clusters = None if groups is None else groups[outer.case_rows]
    summaries = []
    with np.errstate(all="ignore"):
        for metric in metrics:
            assert metric.loss is not None
            loss = metric.loss(outside)
            means = outside.mean(loss)
            summaries.append(
                [
                    inside.mean(metric.loss(inside)),
                    means,
                    _variance(outside, loss - outside.each(means), clusters),
                    outside.size,
                ]
            )
    return np.array(summaries)


def _variance(cases: Cases, centred: Floats, clusters: Ints | None) -> Floats:
    """The sampling variance of each part's mean."""
    if clusters is None:
        return cases.mean(centred**2) / (cases.size - 1)
    span = int(clusters.max()) + 1
    keys, member = np.unique(cases.part * span + clusters, return_inverse=True)
    totals = np.bincount(member, centred if cases.weight is None else centred * cases.weight)
    count = np.bincount(keys // span, minlength=cases.parts)
    return np.where(
        count > 1, np.bincount(keys // span, totals**2, cases.parts) * count / (count - 1) / cases.size**2, np.nan
    )
