"""A predictor that was made by shifting the response holds, past an origin, the very values that are being forecast."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.history import LaggedTable
from rvalid.formula.syntax import Name, deparse, names_in
from rvalid.formula.values.vectors import Factor, Value
from rvalid.models.base.forecasts import Feedback
from rvalid.models.base.model import Model
from rvalid.models.base.sample import Sample
from rvalid.text import clip, counted

_MOST_ROWS = 200_000
"""Of a longer table, only this many of the earliest rows are put in order."""
_ROWS_COMPARED = 400
_LONGEST_SHIFT = 400
"""A year of days, and a little more."""
_LONGEST_WINDOW = 31
_FEWEST_CHANGES = 8
"""The response must change this often among the rows compared, or agreement may be chance."""
_FEWEST_VALUES = 20
"""A column with fewer, such as the season, may rank the rows as the last outcome does by mere dependence."""
_SHARE_EQUAL = 0.9
"""Rows that were dropped after the shift break a few pairs."""
_EXACT = 1e-6
"""Relative. A column may have been through a file, or through single precision."""


@dataclass(frozen=True, eq=False)
class _Ordering:
    """Rows in `order` of series and then of time. `place` counts each within its own series, which `by` names."""

    order: Ints
    place: Ints
    by: str

    def earlier(self, values: Floats, compared: Ints, steps: int) -> Floats:
        """The values that many steps before the `compared` places in the order."""
        found = values[self.order[np.maximum(compared - steps, 0)]]
        return np.where(self.place[compared] >= steps, found, np.nan)


def refuse_shifted_response(model: Model, sample: Sample, frame: pd.DataFrame, times: Ints, ahead: int) -> None:
    """`times` has a rank for every row of the frame, and `ahead` is the most steps that any fold forecasts."""
    if ahead < 2:
        return
    table, first = sample.whole_table, model.parts()[0]
    response = first.response_node(table.header)
    outcomes = [name for name in names_in(response) if name in table.columns and name in frame.columns]
    nodes = [node for part in model.parts() for node in part.variables(table.header).values()]
    fed = (
        [lag.name for lag in Feedback(table.history, first, sample.response).lags]
        if isinstance(table, LaggedTable)
        else []
    )
    names = dict.fromkeys(name for node in nodes for name in names_in(node) if name not in (*outcomes, *fed))
    columns = {name: _numbers(table.columns[name]) for name in names if name in table.columns}
    columns = {name: values for name, values in columns.items() if values.ndim == 1}
    if not outcomes or not columns:
        return
    outcome = outcomes[0]
    for series in _orderings(frame, times):
        if found := _shifted(_numbers(table.columns[outcome]), columns, series, ahead):
            name, steps = found
            by = f", by = {series.by}" if series.by else ""
            raise RvalidError(
                f"{clip(name)!r} is made from {clip(outcome)!r} of {counted(steps, 'step')} earlier, but the folds "
                f"forecast {ahead:,} steps ahead, so it would hand the model values from after the origin. Write it "
                f"in the formula with lag({deparse(Name(outcome))}, {steps}{by}), which there becomes the model's own "
                f"forecast, or test no more than {counted(steps, 'step')} ahead."
            )


def _numbers(value: Value) -> Floats:
    return value.by_level(np.arange(len(value.levels), dtype=float)) if isinstance(value, Factor) else value.values


def _orderings(frame: pd.DataFrame, times: Ints) -> Iterator[_Ordering]:
    """The one series or, where rows share a time, each way in which they might make up a panel."""
    rows = np.flatnonzero(times >= 0)
    rows = np.sort(rows[np.argsort(times[rows], kind="stable")[:_MOST_ROWS]])
    times = times[rows]
    for by, series in _panels(frame, rows, times):
        order = np.lexsort((times, series))
        starts = np.append(True, np.diff(series[order]) != 0)
        if np.all(starts[1:] | (np.diff(times[order]) > 0)):
            counter = np.arange(len(order))
            yield _Ordering(rows[order], counter - np.maximum.accumulate(counter * starts), by)


def _panels(frame: pd.DataFrame, rows: Ints, times: Ints) -> Iterator[tuple[str, Ints]]:
    widest = np.bincount(times).max()
    if widest == 1:
        yield "", np.zeros(len(rows), int)
        return
    for name, values in frame.items():
        try:
            codes, distinct = pd.factorize(values.iloc[rows])
        except (TypeError, NotImplementedError):  # Its cells are lists or the like.
            continue
        if widest <= len(distinct) <= len(rows) // 2:
            yield deparse(Name(str(name))), codes
    # No one column may tell the series apart, but they often come one after another, or in one order at each time.
    yield "...", np.cumsum(np.append(0, np.diff(times) <= 0))
    yield "...", pd.Series(times).groupby(times).cumcount().to_numpy()


def _shifted(outcome: Floats, columns: dict[str, Floats], series: _Ordering, ahead: int) -> tuple[str, int] | None:
    """The first column that needs the outcome of fewer steps earlier than `ahead`, and that number of steps."""
    compared = np.flatnonzero(series.place > 0)
    compared = compared[:: len(compared) // _ROWS_COMPARED + 1]
    longest = min(_LONGEST_SHIFT, int(series.place.max()))
    values = np.array([each[series.order[compared]] for each in columns.values()])
    names = list(columns)
    for steps in range(1, min(ahead - 1, longest) + 1):
        earlier, next_ = (series.earlier(outcome, compared, each) for each in (steps, steps - 1))
        for name, column in zip(names, values, strict=True):
            if any(is_made(column, earlier, next_) for is_made in (_is_copy, _is_transformation, _is_rounding)):
                return name, steps
    for width in dict.fromkeys(min(longest // 2, each) for each in (2, 13, _LONGEST_WINDOW)):
        window = np.array([series.earlier(outcome, compared, steps) for steps in range(1, width + 1)])
        for name, column in zip(names, values, strict=True) if width else ():
            if 0 < (steps := _nearest_in_combination(column, window) or _nearest_picked(column, window)) < ahead:
                return name, steps
    return None


def _is_copy(column: Floats, earlier: Floats, next_: Floats) -> bool:
    """Whether the column is the earlier outcome, also where the outcome then changed."""
    known = np.isfinite(column + earlier + next_)
    changed = known & (earlier != next_)
    if changed.sum() < _FEWEST_CHANGES:
        return False
    equal = np.abs(column - earlier) <= _EXACT * np.abs(earlier)
    return bool(min(equal[known].mean(), equal[changed].mean()) >= _SHARE_EQUAL)


def _is_transformation(column: Floats, earlier: Floats, next_: Floats) -> bool:
    """Whether the column ranks the rows as the earlier outcome does, as its log would.

    So does a mere trend if the outcome only rises, and so the outcome must both rise and fall.
    """
    known = np.isfinite(column + earlier + next_)
    if min(np.sum(known & (next_ > earlier)), np.sum(known & (next_ < earlier))) < _FEWEST_CHANGES:
        return False
    order = np.argsort(earlier[known])
    rises, follows = (np.sign(np.diff(each[known][order])) for each in (earlier, column))
    return np.array_equal(rises, follows) or np.array_equal(rises, -follows)


def _is_rounding(column: Floats, earlier: Floats, next_: Floats) -> bool:
    """The same with ties, as from rounding or capping. The column must then fall too, unlike a year."""
    known = np.isfinite(column + earlier + next_)
    in_time = np.diff(column[known])
    if min(np.sum(in_time > 0), np.sum(in_time < 0)) < _FEWEST_CHANGES:
        return False
    order = np.argsort(earlier[known])
    rises, follows = (np.diff(each[known][order]) for each in (earlier, column))
    return bool(np.all(follows >= 0) and not follows[rises == 0].any() and np.count_nonzero(follows) >= _FEWEST_VALUES)


def _nearest_picked(column: Floats, window: Floats) -> int:
    """If the column is always one of the earlier outcomes, as a moving maximum or median is, its shortest lag."""
    known = np.isfinite(column) & np.isfinite(window).all(axis=0)
    equal = np.abs(window[:, known] - column[known]) <= _EXACT * np.abs(column[known])
    is_distinct = len(np.unique(window[0, known])) >= max(_SHARE_EQUAL * known.sum(), _FEWEST_VALUES)
    if not is_distinct or equal.any(axis=0).mean() < _SHARE_EQUAL:
        return 0
    alone = equal[:, equal.sum(axis=0) == 1].any(axis=1)
    return int(np.argmax(alone)) + 1 if alone.any() else 0


def _nearest_in_combination(column: Floats, window: Floats) -> int:
    """If the column is a linear combination of the earlier outcomes, as a moving average is, its shortest lag."""
    known = np.isfinite(column) & np.isfinite(window).all(axis=0)
    if known.sum() < len(window) + 2 * _FEWEST_CHANGES:
        return 0
    x, y = window[:, known].T, column[known]
    x, y = x - x.mean(axis=0), y - y.mean()
    weights, _, rank, _ = np.linalg.lstsq(x, y, rcond=_EXACT)
    if rank < len(window) or not y.any() or np.linalg.norm(y - x @ weights) > _EXACT * np.linalg.norm(y):
        return 0
    return int(np.argmax(np.abs(weights) > np.sqrt(_EXACT) * np.abs(weights).max())) + 1
