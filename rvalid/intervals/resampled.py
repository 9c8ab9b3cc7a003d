"""A metric's spread over resamples of the scored rows or groups. It serves metrics that have no influence function."""

from contextlib import suppress
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric

_MOST_RESAMPLES = 1_000
_FEWEST_RESAMPLES = 50
_ENOUGH_FOR_PERCENTILES = 400
_PREDICTIONS_IN_ALL = 10_000_000


def resampled_values(metric: Metric, cases: Cases) -> Floats:
    """The metric on each resample, or NaN. The draws are always the same, so two models' values are paired."""
    times = int(np.clip(_PREDICTIONS_IN_ALL // len(cases.part), _FEWEST_RESAMPLES, _MOST_RESAMPLES))
    values = np.full(times, np.nan)
    if cases.n < 2 or cases.clusters == 1:
        return values
    generator = np.random.default_rng(0)
    for i in range(times):
        with suppress(RvalidError):  # A user's function may refuse a resample that lacks a class.
            by_repeat = metric(replace(cases, copies=_draw_copies(cases, generator)))
            if np.isfinite(by_repeat).any():
                values[i] = by_repeat[np.isfinite(by_repeat)].mean()
    return values


def _draw_copies(cases: Cases, generator: np.random.Generator) -> Floats:
    """How often each prediction is drawn. All the predictions of a case, or of a group, are drawn together."""
    copies = np.ones(len(cases.part)) if cases.copies is None else cases.copies
    if cases.cluster is not None:
        present = np.flatnonzero(np.bincount(cases.cluster))
        drawn = np.bincount(generator.choice(present, len(present)), minlength=present[-1] + 1)
        return np.asarray(copies * drawn[cases.cluster])
    unit = np.arange(len(copies)) if cases.unit is None else cases.unit
    sizes = np.zeros(unit.max() + 1)
    sizes[unit] = copies
    return np.asarray(generator.multinomial(round(cases.n), sizes / sizes.sum())[unit], float)


def resampled_error(values: Floats) -> float:
    """Their standard deviation, or NaN if the metric was undefined in over a fifth of the resamples."""
    defined = values[np.isfinite(values)]
    return float(defined.std(ddof=1)) if len(defined) >= 0.8 * len(values) else np.nan


def percentile_reach(values: Floats, estimate: float, level: float) -> Floats:
    """How far the percentile bounds lie below and above the estimate, as multiples of the normal bounds' distance."""
    z = NormalDist().inv_cdf((1 + level) / 2)
    error = resampled_error(values)
    if len(values) < _ENOUGH_FOR_PERCENTILES or not error > 0:
        return np.array([-1.0, 1.0])
    low, high = np.nanquantile(values, [(1 - level) / 2, (1 + level) / 2])
    return np.asarray(np.array([min(low - estimate, 0), max(high - estimate, 0)]) / (z * error))
