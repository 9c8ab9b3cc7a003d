"""Whether predictions can be taken at face value: the outcome beside the prediction, in bins or along a curve."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import flag, fraction, number, whole
from rvalid.arrays import Floats
from rvalid.assess.subgroups import divided
from rvalid.errors import RvalidError
from rvalid.intervals.naive import critical_for, effective_size, sandwich_error, wilson
from rvalid.metrics.miscalibration import smooth_of
from rvalid.metrics.pooling import defined_mean
from rvalid.resampling.all_rows import on_all_rows
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import Source, Vectors, held_out_of
from rvalid.results.stacking import stack_scored

_PURPOSE = "calibration"
_MOST_BINS = 1000
_CORRECTED_AT = 200
_STEPS = 2000
_ROUNDING = 1e-9
"""The error of a rank that should be a whole number."""


def calibration(
    x: Source | Vectors,
    predicted: Vectors | None = None,
    *,
    event: Hashable = None,
    bins: int | Sequence[float] = 10,
    level: float = 0.95,
    smooth: bool = False,
    by: str | None = None,
) -> pd.DataFrame:
    """The mean outcome beside the prediction, in bins or along a curve. In R: ``rms::val.prob``, ``rms::calibrate``.

    Parameters
    ----------
    x, predicted, event
        As for `roc`. The predictions are probabilities, or those of a numeric response.
    bins
        The predictions are cut at this many quantiles; equal predictions share a bin, so there may be fewer. Or the
        edges of the bins, each of which includes its upper edge.
    level
        The confidence level of the interval for `actual`, which in a bin of probabilities is Wilson's.
    smooth
        Give R's ``lowess(predicted, actual, iter = 0)`` at each distinct prediction, with a pointwise band. A
        curve of probabilities is cut off at 0 and 1. For survival times it is a Cox model on a spline of the risk,
        or with competing risks Fine and Gray's. After `bootstrap` it adds the `apparent` curve, and that curve
        `corrected` for optimism.
    by
        A column of the data or of the predictions. Each of its values gets its own bins or curve, named in `subgroup`.

    Examples
    --------
    >>> calibration([0, 0, 1, 0, 1, 1], [0.1, 0.2, 0.3, 0.6, 0.7, 0.8], bins=2).round(2)
           model  bin  n  predicted  actual  conf_low  conf_high
    0  predicted    1  3        0.2    0.33      0.06       0.79
    1  predicted    2  3        0.7    0.67      0.21       0.94
    """
    cutting = _check_bins(bins)
    level = fraction("level", level)
    smooth = flag("smooth", smooth)
    tables = []
    for held_out, subgroup in divided(held_out_of(x, predicted, event), by):
        for which, view in enumerate(_views(held_out)):
            table = _curve(_for_curve(held_out, which), level) if smooth else _bins(held_out, which, cutting, level)
            if smooth and held_out.scheme.corrects_optimism:
                table |= _corrected(held_out, which, table["predicted"])
            tables.append((view, table | subgroup))
    return stack_scored(tables, level)


def _check_bins(bins: Any) -> int | Floats:
    if np.ndim(bins) == 0:
        return whole("bins", bins, 1, _MOST_BINS)
    if not 2 <= len(bins) <= _MOST_BINS + 1:
        raise RvalidError(f"bins must be a number, or from 2 to {_MOST_BINS + 1:,} edges, not {len(bins):,}.")
    edges = np.array([number("Each edge in bins", edge) for edge in bins])
    if not np.all(edges[1:] > edges[:-1]):
        raise RvalidError("The edges in bins must rise, as in bins=[0, 0.1, 0.2, 1].")
    return edges


def _views(held_out: HeldOut) -> list[HeldOut]:
    """A numeric response as it is, and any other as its events."""
    if held_out.response.scale == "responses":
        if np.isinf(held_out.predicted).any():
            raise RvalidError("calibration needs finite predictions, but some are infinite.")
        return [held_out]
    held_out.require_probabilities(_PURPOSE)
    return held_out.as_events(_PURPOSE)


def _cuts(held_out: HeldOut, cutting: int | Floats) -> Floats:
    """The edges between bins."""
    cases = held_out.cases("all")
    if not isinstance(cutting, int):
        low, high = cases.predicted.min(), cases.predicted.max()
        if low < cutting[0] or high > cutting[-1]:
            raise RvalidError(
                f"The edges in bins run from {cutting[0]:g} to {cutting[-1]:g}, but the predictions from {low:.4g} to "
                f"{high:.4g}. Add edges that take them all in."
            )
        return cutting[1:-1]
    # R's default quantile, of a sample in which each case stands as often as its copies say.
    order = np.argsort(cases.predicted)
    ends = np.arange(1, len(order) + 1) if cases.copies is None else np.cumsum(cases.copies[order])
    ranks = np.floor((ends[-1] - 1) * np.arange(1, cutting) / cutting + _ROUNDING)
    return np.asarray(cases.predicted[order[np.searchsorted(ends, ranks, side="right")]])


def _bins(held_out: HeldOut, which: int, cutting: int | Floats, level: float) -> dict[str, Any]:
    view = _views(held_out)[which]
    cuts = _cuts(view, cutting)
    everything = view.pooled()
    bin_of_entry, bin_of_case = np.searchsorted(cuts, view.predicted), np.searchsorted(cuts, everything.predicted)
    rows = []
    for place, code in enumerate(np.unique(bin_of_case), 1):
        # The view is made again within the bin, so that censoring is allowed for there.
        members = replace(held_out.take(bin_of_entry == code), reps=np.ones_like(held_out.reps))
        n = everything.count(bin_of_case == code)
        labels = {"bin": place if isinstance(cutting, int) else code + 1, "n": n if view.rows_repeat else round(n)}
        predicted = members.predicting(view.predicted[bin_of_entry == code]).cases("all")
        mean = {"predicted": predicted.mean(predicted.predicted)[0]}
        rows.append(labels | mean | _mean_outcome(_views(members)[which], n, level))
    return dict(pd.DataFrame(rows).items())


def _mean_outcome(view: HeldOut, n: float, level: float) -> dict[str, float]:
    cases = view.pooled()
    with np.errstate(all="ignore"):
        mean = float(cases.mean(cases.actual)[0])
        error = sandwich_error(cases, (cases.actual - mean) / cases.size[0])
    if np.isnan(mean) or (cases.cluster is not None and cases.clusters < 2):
        return {"actual": mean, "conf_low": np.nan, "conf_high": np.nan}
    critical = critical_for(cases, level)
    low, high = mean - critical * error, mean + critical * error
    if view.response.scale == "probabilities":
        low, high = wilson(mean, effective_size(cases, n, mean, error), critical)
    return {"actual": mean, "conf_low": max(low, view.response.limits[0]), "conf_high": high}


def _for_curve(held_out: HeldOut, which: int) -> HeldOut:
    """One of the `_views`. Censored times have a curve of their own, which takes them whole."""
    return (held_out if held_out.response.censored_events(None) else _views(held_out)[which]).counted()


def _curve(view: HeldOut, level: float) -> dict[str, Any]:
    cases = view.pooled()
    curve = smooth_of(cases)
    enough = cases.n > 2 and (cases.cluster is None or cases.clusters > 1)
    low, high = curve.band(cases, critical_for(cases, level)) if enough else (np.nan, np.nan)
    fitted, low, high = (np.clip(each, *view.response.limits) for each in (curve.fitted, low, high))
    return {"predicted": curve.x, "actual": fitted, "conf_low": low, "conf_high": high}


def _corrected(held_out: HeldOut, which: int, predicted: Floats) -> dict[str, Floats]:
    """Harrell's correction: less the mean gap between a resample's curves on itself and on the original rows.

    For speed, the resamples' lowess curves in a large table are drawn through rounded predictions.
    """
    is_censored = held_out.response.censored_events(None) is not None

    def curve_at(scored: HeldOut, x: Floats, rounded: bool = True) -> Floats:
        cases = _for_curve(scored, which).cases("all")
        if rounded and len(cases.predicted) > _STEPS and not is_censored:
            step = np.ptp(cases.predicted) / _STEPS or 1.0
            cases = replace(cases, predicted=np.rint(cases.predicted / step) * step)
        curve = smooth_of(cases)
        return np.where((x < curve.x[0]) | (x > curve.x[-1]), np.nan, curve.at(x))

    grid = np.unique(np.quantile(predicted, np.linspace(0, 1, _CORRECTED_AT)))
    run = held_out.require_run(_PURPOSE)
    n = run.splits.n
    gaps = []
    for folds, everywhere in on_all_rows(run):
        for i, counts in enumerate(run.splits.counts(folds)):
            original = held_out.alike(everywhere.take(np.arange(i * n, (i + 1) * n)))
            resample = original.take(np.repeat(np.arange(len(original.row)), counts[original.rows_of_run]))
            if len(resample.row):
                gaps.append(curve_at(resample, grid) - curve_at(original, grid))
    optimism = [defined_mean(column) for column in np.reshape(gaps, (-1, len(grid))).T]
    assert held_out.apparent is not None
    apparent = curve_at(held_out.apparent, predicted, rounded=False)
    corrected = apparent - np.interp(predicted, grid, optimism)
    return {
        "apparent": apparent,
        "corrected": np.clip(corrected, 0, 1) if held_out.response.scale == "probabilities" else corrected,
    }
