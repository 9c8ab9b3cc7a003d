"""Each row's place in time, counted before any rows are dropped."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.formula.values.vectors import Factor
from rvalid.splits.folds import Splits
from rvalid.splits.structure import read_labels


def times_of(frame: pd.DataFrame, time: Any) -> Ints:
    """Each row's rank among the distinct times, or −1 if it has none. With no `time`, its position."""
    if time is None:
        return np.arange(len(frame))
    value = read_labels(frame, time, "time")
    present = ~value.missing()
    times = np.full(len(frame), -1)
    times[present] = np.unique(
        (value.codes if isinstance(value, Factor) else value.values)[present], return_inverse=True
    )[1]
    return times


def forward_origins(splits: Splits, times: Ints | Floats) -> Ints | None:
    """Each fold's origin, provided that every fold tests only later times than it trains on."""
    if times[splits.train_rows(0)].max() >= times[splits.test_rows(0)].min(initial=times.max()):
        return None  # This settles random folds at once.
    origins = splits.origins(times)
    return origins if np.all(times[splits.test] > origins[splits.owner]) else None


def most_steps_ahead(splits: Splits, times: Ints | Floats) -> int:
    """The most steps that any fold forecasts, or 0 if the folds do not go forward in time."""
    origins = forward_origins(splits, times)
    return 0 if origins is None else int(np.max(times[splits.test] - origins[splits.owner]))
