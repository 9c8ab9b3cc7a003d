"""The naive forecast, which carries the last value seen forward. A model of a series has this to beat."""

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.formula.history import LaggedTable
from rvalid.formula.values.columns import Table
from rvalid.models.base.sample import Sample
from rvalid.splits.folds import Splits


def is_forecast(sample: Sample, target: Table | None) -> bool:
    """Whether numbers are predicted for later rows: by a scheme's time, or as another table that carries on."""
    is_number = sample.response.predicts_values and sample.response.events is None
    return is_number and (sample.time is not None or isinstance(target, LaggedTable))


def last_values(sample: Sample, splits: Splits, target: Table | None) -> Floats:
    """For each entry of `splits.test`, the response at the last time up to its fold's origin.

    In a panel that is the last value of the row's own series. Where rows share a time and no lag tells their series
    apart, or a series has no past, it is the mean of the rows at the last time.
    """
    times = np.arange(sample.table.n) if sample.time is None else sample.time.astype(np.int64)
    origins = splits.origins(times)[splits.owner]
    values, one_series = sample.response.values, np.zeros(len(times), np.int64)
    overall = _last_means(values, one_series, times, np.zeros_like(origins), origins)
    tested = target or sample.table
    if not (isinstance(tested, LaggedTable) and isinstance(sample.table, LaggedTable)):
        return overall
    series = tested.history.series().astype(np.int64) + 1
    own = _last_means(values, series[sample.table.positions], times, series[tested.positions[splits.test]], origins)
    return np.where(np.isnan(own), overall, own)


def _last_means(values: Floats, series: Ints, times: Ints, wanted: Ints, origins: Ints) -> Floats:
    """For each `wanted` series, the mean of its values at its last time up to an origin, or NaN if it has none."""
    span = int(max(times.max(), origins.max())) + 1
    keys, cell = np.unique(series * span + times, return_inverse=True)
    means = np.bincount(cell, values) / np.bincount(cell)
    last = np.searchsorted(keys, wanted * span + origins, side="right") - 1
    return np.where((last >= 0) & (keys[last] // span == wanted), means[last], np.nan)
