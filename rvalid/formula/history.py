"""All the rows of a table that has lags, in order of time, so that later rows can carry on from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Ints, Mask
from rvalid.errors import RvalidError
from rvalid.formula.lags import LagColumn, taken_or_missing, with_lags
from rvalid.formula.syntax import names_in
from rvalid.formula.values.columns import Table, conform, to_value
from rvalid.formula.values.vectors import Factor, Numbers, Value
from rvalid.frames import column


class Clock(NamedTuple):
    """The column that puts the rows in order of time."""

    name: str
    values: Value


@dataclass(frozen=True, eq=False)
class History:
    """`table` has a model's columns and those that its `lags` are made from, in every row, complete or not.

    `times` ranks the rows in time, with −1 for a row that has no time. `sources` has, for each lag, the row from
    which each row takes its value. `labels` is the frame's index, and `responses` names the response's columns.
    If later rows have been added, `origin` is the last time before them.
    """

    table: Table
    lags: Sequence[LagColumn]
    times: Ints
    sources: Mapping[str, Ints]
    labels: pd.Index
    responses: Sequence[str]
    clock: Clock | None = None
    origin: int | None = None

    def rows(self, positions: Ints, names: Sequence[str]) -> "LaggedTable":
        columns = {name: self.table.columns[name].take(positions) for name in names}
        return LaggedTable(columns, len(positions), self.table.header, history=self, positions=positions)

    def series(self) -> Ints:
        """A code for each row's series, by the lag that tells the most apart."""
        return max((lag.series(self.table) for lag in self.lags), key=lambda codes: int(codes.max()))

    def columns_behind(self, names: Sequence[str]) -> list[str]:
        """The data's own columns that these columns are, or are made from."""
        lags = {lag.name: lag for lag in self.lags}
        found = []
        for name in names:
            if name in lags:
                parts = [*names_in(lags[name].of), *(names_in(by) if (by := lags[name].by) else ())]
                found += self.columns_behind([part for part in parts if part in self.table.columns])
            else:
                found.append(name)
        return list(dict.fromkeys(found))


@dataclass(frozen=True, eq=False, kw_only=True)
class LaggedTable(Table):
    """Rows that have lags, and remember their `positions` in the history that those came from."""

    has_lags = True

    history: History
    positions: Ints

    def take(self, rows: Ints) -> Self:
        return replace(super().take(rows), positions=self.positions[rows])

    def series_starts(self) -> dict[str, Value]:
        """For each lag, a column that is missing where a series is too young to have it. That is no gap to fill."""
        sources = {name: rows[self.positions] for name, rows in self.history.sources.items() if name in self.columns}
        return {name: Numbers(np.where(rows < 0, np.nan, 0.0)) for name, rows in sources.items()}

    @property
    def times(self) -> Ints:
        return self.history.times[self.positions]


def carried_on(trained: LaggedTable, frame: pd.DataFrame, names: Sequence[str]) -> Table:
    """Those columns of new rows that follow the training rows. Any that are training rows keep their own place."""
    history = trained.history
    # Rows that were held out for testing are not yet known.
    last = int((history.times if trained.whole is None else trained.times).max())
    past = np.flatnonzero(history.times <= last)
    needed = history.columns_behind(names)
    # A forecast needs no future response.
    given = [
        name
        for name in dict.fromkeys([*needed, *history.responses])
        if name in frame.columns or name in names or name not in history.responses
    ]
    new = {name: conform(to_value(column(frame, name), name), history.table.columns[name], name) for name in given}
    positions = _among_past(history, past, new, frame.index)
    later = np.flatnonzero(positions < 0)
    positions[later] = len(past) + np.arange(len(later))

    columns = {}
    for name in dict.fromkeys([*needed, *history.responses]):
        known = history.table.columns[name]
        added = new[name].take(later) if name in new else taken_or_missing(known, np.full(len(later), -1))
        columns[name] = _stacked(known.take(past), added)
    times = np.concatenate([history.times[past], last + 1 + _later_times(history, past, frame, later)])
    lags = [lag for lag in history.lags if set(history.columns_behind([lag.name])) <= columns.keys()]
    table, sources = with_lags(Table(columns, len(times), trained.header), lags, times)
    labels = history.labels[past].append(frame.index[later])
    return History(table, lags, times, sources, labels, history.responses, origin=last).rows(positions, names)


def _among_past(history: History, past: Ints, new: Mapping[str, Value], labels: pd.Index) -> Ints:
    """Each new row's place among the `past` rows, or −1.

    An index may well start again from 0, so it counts only if the response and every other value agree too.
    """
    none = np.full(len(labels), -1)
    own = history.labels[past]
    if not own.is_unique or own.nlevels != labels.nlevels or not set(history.responses) <= new.keys():
        return none
    places = np.asarray(own.get_indexer(labels))
    shared = np.flatnonzero(places >= 0)
    if all(new[name].missing()[shared].all() for name in history.responses):
        return none
    agree = (
        _equal(value.take(shared), history.table.columns[name].take(past[places[shared]]))
        for name, value in new.items()
    )
    return places if all(agree) else none


def _equal(a: Value, b: Value) -> bool:
    first, second = (value.codes if isinstance(value, Factor) else value.values for value in (a, b))
    return np.array_equal(first, second, equal_nan=True)


def _later_times(history: History, past: Ints, frame: pd.DataFrame, later: Ints) -> Ints:
    """The later rows' ranks in time: by the column that ordered the history, if they have it, or else as they stand."""
    if history.clock is None or history.clock.name not in frame.columns:
        return np.arange(len(later))
    name, known = history.clock
    new = conform(to_value(column(frame, name), name), known, name).take(later)
    before, after = (value.codes if isinstance(value, Factor) else value.values for value in (known.take(past), new))
    is_late: Mask = ~new.missing() & (after > np.nanmax(before))
    if not is_late.all():
        raise RvalidError(
            f"The lags of new rows carry on from the training rows, so {name!r} must be later in every new row than "
            f"in those. It is not in {np.count_nonzero(~is_late):,} of them."
        )
    return np.unique(after, return_inverse=True)[1]


def _stacked(first: Value, second: Value) -> Value:
    """One column above another that has been conformed to it."""
    if isinstance(first, Factor):
        assert isinstance(second, Factor)
        return replace(second, codes=np.concatenate([first.codes, second.codes]))
    assert isinstance(second, Numbers)
    stacked = replace(second, values=np.concatenate([first.values, second.values]))
    if first.exact is None and second.exact is None:
        return stacked
    parts = [
        np.nan_to_num(each.values).astype(np.int64) if each.exact is None else each.exact for each in (first, second)
    ]
    return stacked.with_exact(np.concatenate(parts, dtype=object))
