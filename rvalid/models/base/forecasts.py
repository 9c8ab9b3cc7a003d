"""Past an origin, a lag of the response is the model's own forecast. This feeds those forecasts back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.errors import RvalidError
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.functions.catalogue import MAKES_FACTOR
from rvalid.formula.history import History, LaggedTable
from rvalid.formula.inverses import solve_for
from rvalid.formula.lags import LagColumn
from rvalid.formula.syntax import Call, Name, Node, deparse, names_in, walk, without_wrapping
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Numbers
from rvalid.models.base.abilities import HasDistribution
from rvalid.models.base.specification import Specification
from rvalid.models.base.trained import Trained
from rvalid.responses.response import Response
from rvalid.text import clip, counted


@dataclass(frozen=True, eq=False)
class Feedback:
    """How one model's forecasts reach the later rows of a history. `part` has the response as it is predicted."""

    history: History
    part: Specification
    response: Response
    miss: tuple[int, float] | None = None
    """A time whose forecasts are fed back too high, by half of their prediction interval at this level."""

    @cached_property
    def _node(self) -> Node:
        return self.part.response_node(self.history.table.header)

    @cached_property
    def _outcome(self) -> str:
        """The column that a forecast stands in for: y in log(y) or y / people."""
        return self.history.responses[0]

    @property
    def _predicts_numbers(self) -> bool:
        """Whether a prediction could be a value of the response, as the probability of an event could not."""
        return self.response.predicts_values and self.response.events is None

    @cached_property
    def lags(self) -> list[LagColumn]:
        """Those that are made from the response."""
        # A survival time and its status, or events and failures, are outcomes alike.
        outcomes = {self._outcome} if self._predicts_numbers else set(self.history.responses)
        return [lag for lag in self.history.lags if outcomes & set(self.history.columns_behind(names_in(lag.of)))]

    def reaches_past(self, positions: Ints, origins: Ints | int) -> Mask:
        """Which of these rows of the history have a lag of the response that is later than their origin."""
        reaches = np.zeros(len(positions), bool)
        for lag in self.lags:
            sources = self.history.sources[lag.name][positions]
            reaches |= (sources >= 0) & (self.history.times[sources] > origins)
        return reaches

    def carried_error(self, trained: Trained, table: LaggedTable, origin: int, level: float) -> Floats:
        """How far the errors of the forecasts that are fed back can move each row's, as half an interval's width.

        The forecasts of each time in turn miss by half their own interval. Those misses are independent, so their
        effects add in squares. For a linear model the effects are the ψ-weights of Box and Jenkins.
        """
        usual = trained.predict(self.as_forecast(trained, table, origin))
        times = self.history.times
        squares = np.zeros(table.n)
        for time in np.unique(times[(times > origin) & (times < table.times.max())]).tolist():
            missed = replace(self, miss=(time, level)).as_forecast(trained, table, origin)
            squares += (trained.predict(missed) - usual) ** 2
        return np.sqrt(squares)

    def as_forecast(self, trained: Trained, table: LaggedTable, origin: int) -> Table:
        """Some rows of the history, with no lag of the response that was observed after the origin."""
        positions = table.positions
        lags = self._lags_behind(trained.needs())
        is_unknown = self.history.times > origin
        if self._predicts_numbers:  # A gap before the origin is bridged by a forecast too.
            is_unknown |= self.history.table.columns[self._outcome].missing()
        sources = (self.history.sources[lag.name][positions] for lag in lags)
        if not any(is_unknown[each[each >= 0]].any() for each in sources):
            return table
        rows, depths = self._chain(lags, positions, is_unknown)
        self._check(lags, trained, rows, is_unknown)
        chain = self._forecast(trained, self._rows(table, rows), lags, rows, depths, is_unknown)
        places = np.searchsorted(rows, positions)
        fed = {lag.name: chain.columns[lag.name].take(places) for lag in lags if lag.name in table.columns}
        return replace(table, columns={**table.columns, **fed}, is_forecast=True)

    def _lags_behind(self, nodes: list[Node]) -> list[LagColumn]:
        """The lags of the response that the expressions use, or that turning a forecast into the outcome does."""
        wanted = {name for node in nodes for name in names_in(node)}
        if wanted & {lag.name for lag in self.lags}:
            wanted.update(names_in(self._node))
        for lag in reversed(self.lags):
            if lag.name in wanted:
                wanted.update(names_in(lag.of))
        return [lag for lag in self.lags if lag.name in wanted]

    def _chain(self, lags: list[LagColumn], positions: Ints, is_unknown: Mask) -> tuple[Ints, Ints]:
        """The rows and all those whose forecasts they need, with how many forecasts in a row each waits for."""
        sources = [self.history.sources[lag.name] for lag in lags]
        waits_for: dict[int, list[int]] = {}
        pending = positions.tolist()
        while pending:
            if (row := pending.pop()) not in waits_for:
                waits_for[row] = [int(each[row]) for each in sources if each[row] >= 0 and is_unknown[each[row]]]
                pending += waits_for[row]
        rows = np.array(sorted(waits_for))
        depths: dict[int, int] = {}
        for row in rows[np.argsort(self.history.times[rows])].tolist():
            depths[row] = 1 + max((depths[earlier] for earlier in waits_for[row]), default=-1)
        return rows, np.array([depths[row] for row in rows.tolist()])

    def _rows(self, table: LaggedTable, rows: Ints) -> Table:
        """Those rows of the history. Where the table has them all its columns serve, since a wrapper may fill them."""
        columns = dict(self.history.table.take(rows).columns)
        own, places = np.unique(table.positions, return_index=True)
        if len(own) == len(rows):
            columns |= table.take(places).columns
        return Table(columns, len(rows), table.header, table.whole)

    def _forecast(
        self, trained: Trained, table: Table, lags: list[LagColumn], rows: Ints, depths: Ints, is_unknown: Mask
    ) -> Table:
        """Fill in the lags step by step. `table` holds the `rows`, and all rows of one depth are predicted at once."""
        sources = {lag.name: self.history.sources[lag.name][rows] for lag in lags}
        is_awaited = is_unknown[rows] & np.isin(rows, np.concatenate(list(sources.values())))
        lagged = {lag.name: _numbers(table, lag.name).copy() for lag in lags}
        unlagged = {name: np.full_like(values, np.nan) for name, values in lagged.items()}

        def current(some: Ints) -> Table:
            part = table.take(some)
            fed = {name: _like(table, name, values[some]) for name, values in lagged.items()}
            return replace(part, columns={**part.columns, **fed})

        order = np.argsort(depths, kind="stable")
        for step in np.split(order, np.cumsum(np.bincount(depths))[:-1]):
            for name, source in sources.items():
                waiting = step[(source[step] >= 0) & is_unknown[source[step]]]
                lagged[name][waiting] = unlagged[name][np.searchsorted(rows, source[waiting])]
            if len(awaited := step[is_awaited[step]]):
                for name, values in self._passed_on(trained, current(awaited), lags, rows[awaited]).items():
                    unlagged[name][awaited] = values
        return current(np.arange(len(rows)))

    def _passed_on(self, trained: Trained, table: Table, lags: list[LagColumn], rows: Ints) -> Mapping[str, Floats]:
        """Forecast some rows, and give what each lag takes from them."""
        forecast = trained.predict(table)
        if forecast.ndim > 1:
            raise RvalidError("Only one forecast for each row can be fed back.")
        if self.miss and (spread := trained.can(HasDistribution)):
            time, level = self.miss
            half = np.ptp(spread.prediction_bounds(trained.inputs(table), level), axis=1) / 2
            forecast = forecast + half * (self.history.times[rows] == time)
        passed = {lag.name: forecast for lag in lags if self._is_response(lag)}
        if others := [lag for lag in lags if lag.name not in passed]:
            outcome = Numbers(self._solved(forecast, table, others[0]))
            table = replace(table, columns={**table.columns, self._outcome: outcome})
            passed |= {lag.name: _values(lag.unlagged(table)) for lag in others}
        return passed

    def _is_response(self, lag: LagColumn) -> bool:
        return without_wrapping(lag.of) == without_wrapping(self._node)

    def _solved(self, forecast: Floats, table: Table, lag: LagColumn) -> Floats:
        """The outcome that would give these values of the response."""
        outcome = solve_for(self._outcome, self._node, forecast, Evaluator(table, self.part.env, {}))
        if outcome is None:
            raise self._refusal(lag, f"a forecast of {clip(deparse(self._node))} does not give {self._outcome!r} back")
        return outcome

    def _check(self, lags: list[LagColumn], trained: Trained, rows: Ints, is_unknown: Mask) -> None:
        as_classes = {
            argument.name
            for node in trained.needs()
            for call in walk(node)
            if isinstance(call, Call) and call.function in MAKES_FACTOR
            for _, argument in call.arguments
            if isinstance(argument, Name)
        }
        for lag in lags:
            sources = self.history.sources[lag.name][rows]
            if not is_unknown[sources[sources >= 0]].any():
                continue
            if not self._predicts_numbers:
                raise self._refusal(lag, f"the model gives a probability, not a value of {clip(self.response.name)!r}")
            if lag.name in as_classes or isinstance(self.history.table.columns[lag.name], Factor):
                raise self._refusal(lag, "a forecast is a mean, which is no level of a factor")

    def _refusal(self, lag: LagColumn, cause: str) -> RvalidError:
        return RvalidError(
            f"{clip(lag.name)} reaches past the origin of a forecast, where it would have to be the model's own "
            f"forecast, but {cause}. Use longer lags, or forecast no more than {counted(lag.steps, 'step')} ahead."
        )


def _values(value: Any) -> Floats:
    assert isinstance(value, Numbers)
    return value.values


def _numbers(table: Table, name: str) -> Floats:
    return _values(table.columns[name])


def _like(table: Table, name: str, values: Floats) -> Numbers:
    """A lag's column with other values. Forecasts of a count are not whole."""
    own = table.columns[name]
    assert isinstance(own, Numbers)
    return replace(own, values=values, kind="numeric" if own.kind == "integer" else own.kind)


def with_forecasts(trained: Trained, table: Table, part: Specification, response: Response) -> Table:
    """New rows that carry on from the training rows, with the model's forecasts in the lags of its response."""
    if not isinstance(table, LaggedTable) or table.history.origin is None:
        return table
    return Feedback(table.history, part, response).as_forecast(trained, table, table.history.origin)
