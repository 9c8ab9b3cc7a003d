"""Intervals by nested cross-validation: Bates, Hastie and Tibshirani (2024), JASA 119, 1434–1445.

Each fold in turn is set aside and the others are cross-validated. How far that inner estimate falls from the error
on the fold set aside, beyond the fold's own sampling noise, measures the error of cross-validation itself.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.intervals.fold_pairs import AT_ONCE, PairFits, pair_fits
from rvalid.intervals.full import Full
from rvalid.intervals.method import Estimate
from rvalid.intervals.naive import Interval, critical_for, qualified, sandwich_error
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_estimate, population
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.rng import derive_seed
from rvalid.splits.partitions import kfold
from rvalid.text import series_of

_MOST_FOLDS = 50


@dataclass(frozen=True)
class Nested(Full):
    """It serves the metrics that average a casewise loss. The others keep the full interval."""

    repeats: int

    def estimates(
        self, held_out: HeldOut, metrics: Sequence[Metric], threshold: float | None, level: float
    ) -> list[Estimate]:
        run = held_out.require_run("interval='nested'")
        k = int(run.splits.fold.max())
        if not (run.scheme.folds_train_on_each_other and run.scheme.random and 3 <= k <= _MOST_FOLDS):
            raise RvalidError(
                f"interval='nested' needs cross-validation on 3 to {_MOST_FOLDS} random folds, "
                f"not {run.scheme.description}."
            )
        casewise = [metric for metric in metrics if metric.loss]
        if not casewise:
            raise RvalidError(
                "interval='nested' needs a metric that averages a casewise loss, such as mse or log_loss. "
                "The default interval serves any metric."
            )
        groups = run.scheme.structure.groups
        rounds = [_by_fold(fits, casewise, threshold, groups) for fits in self._fits(held_out, run, k)]
        cases = held_out.pooled(threshold)
        found = {
            metric: Estimate(pooled_estimate(metric, cases), _interval(metric, cases, folds, k, level))
            for metric, folds in zip(casewise, np.concatenate(rounds, axis=2), strict=True)
        }
        if others := [metric for metric in metrics if not metric.loss]:
            found |= zip(others, super().estimates(held_out, others, threshold, level), strict=True)
        return [found[metric] for metric in metrics]

    def _fits(self, held_out: HeldOut, run: Run, k: int) -> Iterator[PairFits]:
        """Fresh partitions that respect the run's groups and strata, as many at a time as fit comfortably in memory."""
        structure = run.scheme.structure
        step = max(1, AT_ONCE // (structure.n * k))
        for start in range(0, self.repeats, step):
            base = kfold(structure, k, derive_seed(run.scheme.seed, 0, start), min(step, self.repeats - start))
            try:
                fits = pair_fits(run, base, run.sample.errors)
            except RvalidError as error:
                message = f"interval='nested' leaves out two folds at a time, and that failed. {error}"
                raise RvalidError(message) from error
            yield fits._replace(held_out=held_out.alike(fits.held_out))

    def sentences(self, held_out: HeldOut, metrics: Sequence[Metric], level: str) -> str:
        used = "nested cross-validation (Bates, Hastie and Tibshirani 2024)"
        if not all(metric.loss for metric in metrics):
            casewise = series_of(metric.words for metric in metrics if metric.loss)
            used += f" for {casewise}, and otherwise {self.words}"
        return f"Confidence intervals, at the {level} level, used {used}."


def _interval(metric: Metric, cases: Cases, folds: Floats, k: int, level: float) -> Interval:
    inner, outer, noise, size = folds[:, np.isfinite(folds).all(axis=0)]
    if len(inner) == 0:
        return Interval()
    loss = _losses(metric, cases)
    naive = sandwich_error(cases, (loss - cases.each(cases.mean(loss))) / cases.size.sum())
    squared_error = np.mean((inner - outer) ** 2 - noise) * (k - 1) / k
    error = np.clip(np.sqrt(max(squared_error, 0)), naive, np.sqrt(k) * naive)
    # The inner fits are two folds short and the outer ones a fold short: extrapolate to no shortfall.
    bias = (1 + (k - 2) / k) * (inner.mean() - np.average(outer, weights=size))
    ends = inner.mean() - bias + critical_for(cases, level) * error * np.array([-1, 1])
    low, high = np.clip(metric.from_mean_loss(ends, population(cases)), *metric.limits)
    return Interval(error * _change_per_mean_loss(metric, cases), low, high, qualified("nested", cases))


def _change_per_mean_loss(metric: Metric, cases: Cases) -> float:
    """The derivative that turns the standard error of the mean loss into the metric's."""
    if metric.form == "mean":
        return 1.0
    if metric.form == "sum":
        return population(cases)
    root = pooled_estimate(metric, cases)
    return 0.5 / root if root else 0.0


def _losses(metric: Metric, cases: Cases) -> Floats:
    assert metric.loss is not None
    with np.errstate(all="ignore"):
        return metric.loss(cases)


def _by_fold(fits: PairFits, metrics: list[Metric], threshold: float | None, groups: Ints | None) -> Floats:
    """For each metric and fold: the inner estimate, the fold's own mean loss, that mean's variance, and its size."""
    made = fits.held_out.predictions.made
    alone = fits.own == fits.held_out.part
    inner = fits.held_out.take(made & ~alone).cases("fold", threshold)
    set_aside = fits.held_out.take(made & alone)
    outer = set_aside.cases("fold", threshold)
    clusters = None if groups is None else groups[set_aside.case_rows]
    found = []
    with np.errstate(all="ignore"):
        for metric in metrics:
            loss = _losses(metric, outer)
            means = outer.mean(loss)
            noise = _variance_of_means(outer, loss - outer.each(means), clusters)
            found.append([inner.mean(_losses(metric, inner)), means, noise, outer.size])
    return np.array(found)


def _variance_of_means(cases: Cases, centred: Floats, clusters: Ints | None) -> Floats:
    """The sampling variance of each part's mean."""
    if clusters is None:
        copies = np.bincount(cases.part, cases.copies, cases.parts)
        squares = centred**2 if cases.sampling is None else centred**2 * cases.sampling
        return cases.total(squares) / cases.size**2 * copies / (copies - 1)
    span = int(clusters.max()) + 1
    keys, member = np.unique(cases.part * span + clusters, return_inverse=True)
    part_of_cluster = keys // span
    totals = np.bincount(member, centred if cases.weight is None else centred * cases.weight)
    count = np.bincount(part_of_cluster, minlength=cases.parts)
    variance = np.bincount(part_of_cluster, totals**2, cases.parts) / cases.size**2 * count / (count - 1)
    return np.where(count > 1, variance, np.nan)
