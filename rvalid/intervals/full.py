"""The full interval: the naive variance, plus the covariance of folds that each train the others' models."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.intervals.fold_covariance import FEWEST_FOLDS, fold_covariance, overstatement, shortfall_bias
from rvalid.intervals.fold_pairs import AT_ONCE, PairFits, pair_fits
from rvalid.intervals.naive import Interval
from rvalid.intervals.widened import scoring_luck, widened_interval
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import defined_mean, pooled_estimate
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.splits.units import units_of
from rvalid.text import counted

_PARTITIONS = 3
_FOLDS = (5, 10)
_MOST_MISSING = 0.2

# Refitting is slow, and a report wants the same fits for its summary and its comparisons.
_REFITS: WeakKeyDictionary[Run, list[PairFits]] = WeakKeyDictionary()


class FoldEffects(NamedTuple):
    """What the fits without pairs of folds show of one metric, in each partition.

    `changes` is D(k, l): the pooled metric's change when fold k's model also lacks fold l. `unpooled` is the mean
    value of each pair's fit on its own two folds, for a metric of ranks, and otherwise NaN.
    """

    changes: Floats
    unpooled: Floats


def full_intervals(run: Run, metrics: tuple[Metric, ...], threshold: float | None, level: float) -> dict[str, Interval]:
    """An interval for each metric."""
    cases = HeldOut.of_run(run).pooled(threshold)
    found = {}
    for metric, (changes, unpooled) in zip(metrics, fold_effects(run, metrics, threshold), strict=True):
        estimate = pooled_estimate(metric, cases)
        k = changes.shape[1]
        centres = [
            estimate,
            estimate - shortfall_bias(changes, _trained_share(run)),
            defined_mean(unpooled) - shortfall_bias(changes, (k - 2) / k),
        ]
        scoring = scoring_luck(metric, cases)
        training = training_variance(run, metric, changes)
        found[metric.name] = widened_interval(
            metric, scoring, training, centres, level, "full", run.scheme.scores_one_fit
        )
    return found


def training_variance(run: Run, metric: Metric, changes: Floats) -> float:
    """What the covariance between folds adds to the variance of a metric, or of a difference in it."""
    covariance = fold_covariance(changes)
    if metric.uses == "threshold" or metric.pooling_biases:
        # These are far from linear in a fold's effect, and in simulation they need the whole of it.
        return covariance
    return covariance / overstatement(changes.shape[1], _trained_share(run))


def _trained_share(run: Run) -> float:
    if not run.scheme.folds_train_on_each_other:  # A forest's out-of-bag run has one training set, of all the rows.
        return 1.0
    return float(run.splits.n_train.mean()) / run.splits.n


def fold_effects(run: Run, metrics: tuple[Metric, ...], threshold: float | None) -> list[FoldEffects]:
    """Those of each metric. There are no partitions where one fit is scored on rows that trained nothing."""
    scheme = run.scheme
    if scheme.corrects_optimism:
        raise RvalidError("interval='full' is not for the bootstrap. optimism(result) gives its intervals.")
    if run.scheme.scores_one_fit:
        return [FoldEffects(np.zeros((0, FEWEST_FOLDS, FEWEST_FOLDS)), np.zeros(0))] * len(metrics)
    if not (scheme.folds_train_on_each_other or scheme.has_trees):
        raise RvalidError(
            f"interval='full' needs folds that each train on all the other rows, not {scheme.description}. "
            "Leave interval out."
        )
    changes = []
    unpooled = []
    for fits in _fits(run):
        for partition in range(len(fits.held_out.reps) // fits.k):
            changes.append(_changes(fits, partition, metrics, threshold))
            unpooled.append([_unpooled(fits, partition, metric) for metric in metrics])
    return [FoldEffects(*each) for each in zip(np.stack(changes, axis=1), np.transpose(unpooled), strict=True)]


def _fits(run: Run) -> Iterable[PairFits]:
    if run in _REFITS:
        yield from _REFITS[run]
        return
    units = units_of(run.scheme.structure)
    if units.count < FEWEST_FOLDS:
        raise RvalidError(
            f"interval='full' needs at least {counted(FEWEST_FOLDS, units.noun)}, but there are {units.count}. "
            "Leave interval out."
        )
    own_folds = int(run.splits.fold.max()) if run.scheme.folds_train_on_each_other else max(_FOLDS)
    k = min(int(np.clip(own_folds, *_FOLDS)), units.count)
    partitions = _PARTITIONS if k < units.count else 1
    refits = []
    for fits in pair_fits(run, k, partitions, errors="skip"):
        if (missing := 1 - fits.held_out.predictions.made.mean()) > _MOST_MISSING:
            raise RvalidError(
                f"interval='full' leaves out two of {k} folds at a time, and {missing:.0%} of those predictions "
                f"failed. {fits.failure}"
            )
        if fits.refitted:
            refits.append(fits)
        yield fits
    if sum(len(fits.held_out.reps) for fits in refits) == k * partitions:
        _REFITS[run] = refits


def _changes(fits: PairFits, partition: int, metrics: tuple[Metric, ...], threshold: float | None) -> Floats:
    """One partition's D(k, l) for each metric. A prediction that failed, or an undefined value, changes nothing."""
    k, every = fits.k, fits.held_out
    entries = np.flatnonzero(fits.own // k == partition)
    rows = every.row[entries]
    # Where in `every` to find each row's prediction from the fit that also lacks each fold.
    also_without = np.empty((k, len(every.response)), np.intp)
    also_without[every.part[entries] % k, rows] = entries
    fold = np.empty(len(every.response), np.intp)
    fold[rows] = fits.own[entries] % k
    usual = also_without[fold, np.arange(len(fold))]
    also_without = np.where(every.predictions.made[also_without], also_without, usual)
    scored = every.predictions.made[usual]
    also_without, fold, usual = also_without[:, scored], fold[scored], usual[scored]

    # The pair (0, 0) changes no prediction, and so gives the value to measure from.
    pairs = np.argwhere(~np.eye(k, dtype=bool))
    pairs = np.vstack([[0, 0], pairs])
    values = np.full((len(metrics), k, k), np.nan)
    step = max(1, AT_ONCE // every.predictions.values.shape[1] // len(fold))
    for start in range(0, len(pairs), step):
        changed, lacking = pairs[start : start + step].T
        chosen = np.where(fold == changed[:, None], also_without[lacking], usual)
        part = np.repeat(np.arange(len(changed)), len(fold))
        versions = replace(every.take(chosen.ravel()), part=part, reps=np.ones(len(changed), int), folds=None)
        cases = versions.cases("fold", threshold)
        values[:, changed, lacking] = [metric(cases) for metric in metrics]
    with np.errstate(invalid="ignore"):
        changes = values - values[:, :1, :1]
    return np.where(np.isfinite(changes), changes, 0)


def _unpooled(fits: PairFits, partition: int, metric: Metric) -> float:
    """Pooling ranks the predictions of different fits against each other, which biases a metric of ranks down."""
    if metric.uses != "ranks":
        return np.nan
    other = fits.held_out.part
    entries = np.flatnonzero((fits.own // fits.k == partition) & (fits.own != other))
    low, high = np.sort([fits.own[entries], other[entries]], axis=0)
    pairs, part = np.unique(low * fits.k + high, return_inverse=True)
    by_pair = replace(fits.held_out.take(entries), part=part, reps=np.ones(len(pairs), int), folds=None)
    return defined_mean(metric(by_pair.cases("fold")))
