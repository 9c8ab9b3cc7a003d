"""What folds share by training each other's models, measured by leaving out two folds at a time.

D(k, l) is the change in a metric when the fit that predicts fold k lacks fold l as well. Two folds' errors are
correlated as far as D(k, l) and D(l, k) agree, and the mean of D is what a fit loses with a fifth of the rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.intervals.fold_pairs import AT_ONCE, pair_fits
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import over_n_cases
from rvalid.models.base.sample import Sample
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.rng import derive_seed
from rvalid.splits.partitions import kfold
from rvalid.splits.units import Structure, units_of

FOLDS = 5
"""Five folds and their ten pairs take 15 fits. Four would leave the covariance two degrees of freedom."""
ONE_SHORT, TWO_SHORT = (FOLDS - 1) / FOLDS, (FOLDS - 2) / FOLDS
"""The shares of the rows that those fits train on."""
_MOST_MISSING = 0.2
_MOST_ROWS = 4_000
"""A model that is not flexible is refitted on no more, since all that is measured here shrinks with the rows."""


class FoldEffects(NamedTuple):
    """A metric's `value` over the five folds, and D. `share` is that of the run's rows, or groups, which were used."""

    value: float
    changes: Floats
    share: float


class _Refits(NamedTuple):
    """Repeat l of `held_out` has each row's prediction from the fit that lacks fold l, besides the row's own."""

    held_out: HeldOut
    share: float


_REFITS: WeakKeyDictionary[Sample, _Refits | None] = WeakKeyDictionary()


def covariance(changes: Floats) -> float:
    """The sum of D(k, l) D(l, k), after removing what is common to a row or a column.

    A fold that helps every model helps the final one too. That sum is the squares of D's symmetric part less those
    of the rest, and each is scaled up for the degrees of freedom that centring took.
    """
    k = len(changes)
    symmetric = (changes + changes.T) / 2
    skew = changes - symmetric
    totals = symmetric.sum(axis=1)
    symmetric = symmetric - np.add.outer(totals, totals) / (k - 2) + totals.sum() / ((k - 1) * (k - 2))
    np.fill_diagonal(symmetric, 0)
    totals = skew.sum(axis=1)
    skew = skew - np.subtract.outer(totals, totals) / k
    return float(np.sum(symmetric**2) * (k - 1) / (k - 3) - np.sum(skew**2) * k / (k - 2))


def fold_effects(
    held_out: HeldOut, metrics: Sequence[Metric], threshold: float | None, n: float
) -> Sequence[FoldEffects | None]:
    """Those of each metric, with a sum taken over n cases. There are none where the model cannot be refitted so."""
    run = held_out.require_run("interval='full'")
    if run.sample not in _REFITS:
        _REFITS[run.sample] = _refit(run)
    refits = _REFITS[run.sample]
    if refits is None:
        return [None] * len(metrics)
    own = held_out.alike(refits.held_out)
    if len(own.row) == 0:
        return [FoldEffects(np.nan, np.zeros((FOLDS, FOLDS)), refits.share)] * len(metrics)
    values = _with_each_change(own, metrics, threshold, n)
    with np.errstate(invalid="ignore"):
        changes = values - values[:, :1, :1]
    changes[~np.isfinite(changes)] = 0
    return [FoldEffects(value, each, refits.share) for value, each in zip(values[:, 0, 0], changes, strict=True)]


def _with_each_change(refits: HeldOut, metrics: Sequence[Metric], threshold: float | None, n: float) -> Floats:
    """Each metric when fold k's predictions come from the fit that also lacks fold l. At (0, 0) nothing changes."""
    assert refits.folds is not None
    entries = np.arange(len(refits.row)).reshape(FOLDS, -1)
    fold = refits.folds[refits.part[entries[0]]] - 1
    usual = entries[fold, entries[0]]
    pairs = np.vstack([[0, 0], np.argwhere(~np.eye(FOLDS, dtype=bool))])
    values = np.full((len(metrics), FOLDS, FOLDS), np.nan)
    step = max(1, AT_ONCE // refits.predictions.values.shape[1] // len(fold))
    for start in range(0, len(pairs), step):
        changed, lacking = pairs[start : start + step].T
        chosen = np.where(fold == changed[:, None], entries[lacking], usual)
        cases = _as_repeats(refits.take(chosen.ravel()), fold, len(changed)).cases("rep", threshold)
        values[:, changed, lacking] = [over_n_cases(metric, cases, n) for metric in metrics]
    return values


def _as_repeats(held_out: HeldOut, fold: Ints, repeats: int) -> HeldOut:
    """Entries that go through the same rows several times, as repeats of the same five folds."""
    reps, folds = np.divmod(np.arange(repeats * FOLDS), FOLDS)
    part = np.add.outer(np.arange(repeats) * FOLDS, fold).ravel()
    return replace(held_out, part=part, reps=reps + 1, folds=folds + 1)


def _refit(run: Run) -> _Refits | None:
    structure = run.scheme.structure
    if (blocks := run.scheme.blocks(run.splits)) is not None and len(run.splits) >= FOLDS:
        structure = replace(structure, groups=blocks)
    # The models of a result share these folds, so that `compare` can pair their changes.
    seed = derive_seed(run.scheme.seed if run.scheme.random else 0, 0)
    rows = np.arange(structure.n)
    if structure.n > _MOST_ROWS and not run.model.traits.flexible:
        rows = np.sort(np.random.default_rng(seed).choice(structure.n, _MOST_ROWS, replace=False))
    used = _of_rows(structure, rows)
    if units_of(used).count < FOLDS:
        return None
    fits = pair_fits(run, kfold(used, FOLDS, seed), "skip", rows)
    made = fits.held_out.predictions.made
    if 1 - made.mean() > _MOST_MISSING:
        return None
    place = np.searchsorted(rows, fits.held_out.row)
    entries = np.empty((FOLDS, len(rows)), np.intp)
    entries[fits.held_out.part, place] = np.arange(len(place))
    fold = fits.own[entries[0]]
    usual = entries[fold, np.arange(len(rows))]
    entries = np.where(made[entries], entries, usual)[:, made[usual]]  # A prediction that failed changes nothing.
    held_out = _as_repeats(fits.held_out.take(entries.ravel()), fold[made[usual]], FOLDS)
    return _Refits(replace(held_out, run=None), _units(used) / _units(structure))


def _of_rows(structure: Structure, rows: Ints) -> Structure:
    strata = None if structure.strata is None else structure.strata[rows]
    return Structure(len(rows), strata, None if structure.groups is None else structure.groups[rows])


def _units(structure: Structure) -> int:
    return structure.n if structure.groups is None else len(np.unique(structure.groups))
