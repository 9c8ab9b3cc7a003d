"""The ROC curve whose area is the estimate of the AUC, where that is not the curve of the pooled predictions.

Curves are averaged along the lines that cross the diagonal at right angles. That averages their areas, and unlike a
vertical mean it does not lift the left end of a curve whose folds each have few non-events.
"""

import numpy as np

from rvalid.arrays import Floats
from rvalid.intervals.bootstrap import apparent_of, resampled_and_original, subtracts_optimism
from rvalid.intervals.choice import estimate_of
from rvalid.metrics.catalogue import METRICS, suited
from rvalid.metrics.ranks import class_sizes
from rvalid.resampling.pairs import for_pairs
from rvalid.results.held_out import HeldOut

_STEPS = 1001
_ALONG = np.linspace(0, 2, _STEPS)
"""The values of sensitivity + false positive rate at which a curve's height, their difference, is taken."""


def estimated_roc(held_out: HeldOut) -> Floats | None:
    """Points (false positive rate, sensitivity), or None where the pooled curve will do."""
    if subtracts_optimism(held_out):
        height = _corrected(held_out)
    elif (paired := for_pairs(held_out)).compares_within_folds:
        height = _mean_over_folds(paired)
    else:
        return None
    if np.isnan(height).any():
        return None
    # A corrected curve can step back a little, or leave the square.
    return np.asarray(np.sort(np.column_stack([_ALONG - height, _ALONG + height]) / 2, axis=0).clip(0, 1))


def corrected_point(held_out: HeldOut, threshold: float) -> tuple[float, float]:
    """The false positive rate and the sensitivity at a threshold, as `summary` gives them."""
    specificity, sensitivity = (
        estimate_of(held_out, suited(METRICS[name], held_out.response), threshold) for name in ("specificity", "recall")
    )
    return 1 - specificity, sensitivity


def _mean_over_folds(held_out: HeldOut) -> Floats:
    """Within its repeat a fold counts by its pairs."""
    total, repeats = np.zeros(_STEPS), 0
    for rep in np.unique(held_out.reps):
        curves, pairs = _by_fold(held_out.within(np.flatnonzero(held_out.reps[held_out.part] == rep)))
        if pairs.any():
            total, repeats = total + np.average(curves[pairs > 0], axis=0, weights=pairs[pairs > 0]), repeats + 1
    return total / (repeats or np.nan)


def _corrected(held_out: HeldOut) -> Floats:
    """The apparent curve less its optimism."""
    total, count = np.zeros(_STEPS), 0
    for _, resampled, original in resampled_and_original(held_out):
        gaps = _by_fold(resampled)[0] - _by_fold(original)[0]
        total, count = total + np.nansum(gaps, axis=0), count + int(np.isfinite(gaps[:, 0]).sum())
    apparent = _by_fold(apparent_of(held_out))[0][0]
    return np.asarray(apparent - total / (count or np.nan))


def _by_fold(held_out: HeldOut) -> tuple[Floats, Floats]:
    """The heights of each fold's curve, and the weight of its pairs."""
    (view,) = held_out.as_events("plot_roc")
    cases = view.counted().cases("fold")
    runs = cases.ranking
    events, others = class_sizes(cases)
    curves = np.full((cases.parts, _STEPS), np.nan)
    starts = np.searchsorted(runs.part, np.arange(cases.parts + 1))
    for part in np.flatnonzero(events * others > 0):
        own = slice(starts[part], starts[part + 1])
        fpr, sensitivity = np.append(0, runs.fp[own]) / others[part], np.append(0, runs.tp[own]) / events[part]
        curves[part] = np.interp(_ALONG, sensitivity + fpr, sensitivity - fpr)
    return curves, events * others
