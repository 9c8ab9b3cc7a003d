"""A result's response and held-out predictions, in order of time, and its error by steps ahead."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.vectors import Numbers
from rvalid.frames import column
from rvalid.metrics.metric import Metric
from rvalid.models.base.last_value import is_forecast, last_values
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.text import clip

_MOST_STEPS = 1000


class Axis(NamedTuple):
    """The time of each row that can be tested. Dates are days since 1970, and `levels` are counted from 0."""

    name: str
    values: Floats
    is_date: bool = False
    levels: tuple[str, ...] = ()


def time_axis(run: Run, name: Any) -> Axis:
    """The column named, or else the run's own time, or else the order of the rows."""
    if name is None:
        name = run.scheme.columns.get("time")
    if name is None:
        if "time" in run.scheme.columns:
            assert run.scheme.structure.time is not None
            return Axis("Place in time", np.unique(run.scheme.structure.time, return_inverse=True)[1] + 1.0)
        return Axis("Position of row", run.test_rows.astype(float))
    if not isinstance(name, str):
        raise RvalidError(f"time must be the name of a column, not {type(name).__name__}.")
    value = to_value(column(run.test_frame, name), name).take(run.test_rows)
    if isinstance(value, Numbers):
        return Axis(name, value.values, value.kind == "date")
    if not value.ordered:
        raise RvalidError(f"time must be numbers, dates or an ordered Categorical, but {clip(name)!r} is text.")
    return Axis(name, np.where(value.missing(), np.nan, value.codes), levels=value.levels)


def observed(run: Run, axis: Axis) -> Floats:
    """Rows of a time and the mean response then."""
    response = run.tested.response
    if response.has_several_classes or not response.has_threshold or run.scale == "scores":
        raise RvalidError("plot_forecasts needs predictions of a number, or of the probability of one of two classes.")
    return _means(np.zeros(len(response)), axis.values, response.values, _weights(run))[:, 1:]


def forecasts(run: Run, axis: Axis) -> Floats:
    """Rows of a fold, a time and the fold's mean prediction then."""
    made = HeldOut.of_run(run)
    return _means(made.part, axis.values[made.row], made.predicted, _weights(run)[made.row])


class ByStep(NamedTuple):
    """A metric's value at each number of steps ahead."""

    ahead: Ints
    estimates: Floats


def by_step(held_out: HeldOut, metric: Metric) -> ByStep:
    """The estimates of ``summary(by="ahead")``."""
    ahead = held_out.ahead
    if ahead is None:
        raise RvalidError(
            f"by='ahead' needs a scheme that goes forward in time, not {held_out.scheme.description}. Use "
            "rolling_origin, or pass time= to cv or holdout."
        )
    steps, sizes = np.unique(ahead, return_counts=True)
    if len(steps) > _MOST_STEPS:
        raise RvalidError(f"The forecasts reach {len(steps):,} steps ahead, but at most {_MOST_STEPS:,} can be drawn.")
    parts = np.split(np.argsort(ahead, kind="stable"), np.cumsum(sizes)[:-1])
    return ByStep(steps, np.array([held_out.within(entries).estimate(metric) for entries in parts]))


def naive_by_step(run: Run, metric: Metric) -> ByStep | None:
    """The same for the last value seen, on the rows that the run predicted, if its response is a number."""
    if not is_forecast(run.sample, run.target):
        return None
    naive = replace(run.results.predictions, values=last_values(run.sample, run.splits, run.target)[:, None])
    return by_step(HeldOut.scoring(run, run.splits, naive).made(), metric)


def _weights(run: Run) -> Floats:
    weights = np.ones(len(run.tested.response))
    for each in (run.tested.response.trials, run.tested.sampling_weights):
        weights = weights if each is None else weights * each
    return weights


def _means(part: Any, time: Floats, values: Floats, weights: Floats) -> Floats:
    known = np.isfinite(time) & (weights > 0)
    keys, cell = np.unique(np.column_stack([part, time])[known], axis=0, return_inverse=True)
    totals = np.bincount(cell.ravel(), (values * weights)[known])
    return np.column_stack([keys, totals / np.bincount(cell.ravel(), weights[known])])
