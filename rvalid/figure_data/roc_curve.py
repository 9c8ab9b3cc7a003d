"""The ROC curve whose area is the estimate of the AUC, where that is not the curve of the pooled predictions."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.intervals.bootstrap import apparent_of, resampled_and_original, subtracts_optimism
from rvalid.metrics.ranks import class_sizes
from rvalid.resampling.pairs import for_pairs
from rvalid.results.held_out import HeldOut

_STEPS = 2000
_RATES = (np.arange(_STEPS) + 0.5) / _STEPS
"""The false positive rates at which curves are averaged. The area is then right to within half a step."""


def estimated_roc(held_out: HeldOut) -> Floats | None:
    """Points (false positive rate, sensitivity), or None where the pooled curve will do."""
    if subtracts_optimism(held_out):
        sensitivity = _corrected(held_out)
    elif (paired := for_pairs(held_out)).compares_within_folds:
        sensitivity = _mean_over_folds(paired)
    else:
        return None
    if np.isnan(sensitivity).any():
        return None
    heights = np.concatenate([[0], sensitivity[:1], sensitivity, sensitivity[-1:], [1]])
    return np.column_stack([np.concatenate([[0, 0], _RATES, [1, 1]]), heights])


def _mean_over_folds(held_out: HeldOut) -> Floats:
    """Within its repeat a fold counts by its pairs."""
    total, repeats = np.zeros(_STEPS), 0
    for rep in np.unique(held_out.reps):
        curves, pairs = _by_fold(held_out.within(np.flatnonzero(held_out.reps[held_out.part] == rep)))
        if pairs.any():
            total, repeats = total + np.average(curves[pairs > 0], axis=0, weights=pairs[pairs > 0]), repeats + 1
    return total / (repeats or np.nan)


def _corrected(held_out: HeldOut) -> Floats:
    """The apparent curve less its optimism. Sorting the heights makes it rise steadily, and keeps its area."""
    total, count = np.zeros(_STEPS), 0
    for _, resampled, original in resampled_and_original(held_out):
        gaps = _by_fold(resampled)[0] - _by_fold(original)[0]
        total, count = total + np.nansum(gaps, axis=0), count + int(np.isfinite(gaps[:, 0]).sum())
    apparent = _by_fold(apparent_of(held_out))[0][0]
    return np.asarray(np.clip(np.sort(apparent - total / (count or np.nan)), 0, 1))


def _by_fold(held_out: HeldOut) -> tuple[Floats, Floats]:
    """Each fold's sensitivity at each rate, and the weight of its pairs."""
    (view,) = held_out.as_events("plot_roc")
    cases = view.counted().cases("fold")
    runs = cases.ranking
    events, others = class_sizes(cases)
    curves = np.full((cases.parts, _STEPS), np.nan)
    starts = np.searchsorted(runs.part, np.arange(cases.parts + 1))
    for part in np.flatnonzero(events * others > 0):
        own = slice(starts[part], starts[part + 1])
        curves[part] = np.interp(_RATES * others[part], np.append(0, runs.fp[own]), np.append(0, runs.tp[own]))
        curves[part] /= events[part]
    return curves, events * others
