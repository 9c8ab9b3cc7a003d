"""`lag()`: columns made from earlier rows, on a whole table, before it is split or loses its incomplete rows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.formula.evaluator import Evaluator, match_arguments
from rvalid.formula.syntax import Lag, Literal, Name, Node, deparse, names_in, walk, with_names_replaced
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor, count
from rvalid.text import clip

MAX_STEPS = 1_000_000


@dataclass(frozen=True, eq=False)
class LagColumn:
    """The column `name` holds the value that `of` had `steps` rows earlier, within the series that `by` tells apart."""

    name: str
    of: Node
    steps: int
    by: Node | None
    env: Mapping[str, Any]

    def series(self, table: Table) -> Ints:
        """A code for each row's series, or −1 if `by` is missing."""
        return np.zeros(table.n, int) if self.by is None else as_factor(self._evaluate(self.by, table)).codes

    def sources(self, table: Table, times: Ints) -> Ints:
        """For each row, the row whose value it takes, or −1. A row with a time of −1 is in no series."""
        series = self.series(table)
        placed = np.flatnonzero((series >= 0) & (times >= 0))
        order = placed[np.lexsort((times[placed], series[placed]))]
        if np.any((np.diff(times[order]) == 0) & (np.diff(series[order]) == 0)):
            within = "" if self.by is None else f" within one {clip(deparse(self.by))}"
            raise RvalidError(
                f"{clip(self.name)} needs one row for each time, but some rows share a time{within}. Say what tells "
                f"the series apart, as in lag({clip(deparse(self.of))}, by = site), or merge those rows."
            )
        earlier, later = order[: max(len(order) - self.steps, 0)], order[self.steps :]
        is_same_series = series[earlier] == series[later]
        sources = np.full(table.n, -1)
        sources[later[is_same_series]] = earlier[is_same_series]
        return sources

    def unlagged(self, table: Table) -> Value:
        """The expression in each row itself."""
        return self._evaluate(self.of, table)

    def _evaluate(self, node: Node, table: Table) -> Value:
        evaluator = Evaluator(table, self.env, {})
        value = evaluator.variable(node)
        for call, effect in evaluator.effects.items():
            if effect != "levels" and evaluator.store[call] is not True:
                raise RvalidError(
                    f"In {clip(self.name)}, {clip(call)} would learn from later rows too. Put the lag innermost, as "
                    "in scale(lag(x)), so that it learns from the training rows alone."
                )
        return value


def lag_columns(nodes: Iterable[Node], env: Mapping[str, Any]) -> list[LagColumn]:
    """The lags in some expressions, each after any that it is built on."""
    found: dict[str, LagColumn] = {}
    for node in nodes:
        for part in walk(node):
            if isinstance(part, Lag) and part.name not in found:
                column = _lag_column(part, env)
                inner = lag_columns(filter(None, [column.of, column.by]), env)
                found |= {each.name: each for each in [*inner, column] if each.name not in found}
    return list(found.values())


def _signature(x: Node, k: Node | None = None, by: Node | None = None) -> None:
    """The arguments of lag(). dplyr's `n` may stand for `k`."""


def _lag_column(node: Lag, env: Mapping[str, Any]) -> LagColumn:
    try:
        if callable(env.get(node.call.function)):
            raise RvalidError("formulas have a lag() of their own, so give the function in env another name")
        arguments = tuple(("k" if name == "n" else name, value) for name, value in node.call.arguments)
        bound = {
            name: nodes[0]
            for name, nodes in match_arguments(replace(node.call, arguments=arguments), _signature).items()
        }
        steps = 1 if "k" not in bound else _steps(bound["k"], env)
    except RvalidError as error:
        raise RvalidError(f"Cannot evaluate {clip(deparse(node))}: {str(error).rstrip('.')}.") from error
    by = bound.get("by")
    if isinstance(by, Literal):  # by = "site" means the column.
        by = None if by.value is None else Name(str(by.value))
    return LagColumn(node.name, bound["x"], steps, by, env)


def _steps(node: Node, env: Mapping[str, Any]) -> int:
    if strangers := [name for name in names_in(node) if name not in env]:
        raise RvalidError(
            f"k must be a number, not {clip(strangers[0])!r}; for a panel write by = {clip(strangers[0])}"
        )
    return count(Evaluator(Table({}, 1, ()), env, {}).value(node), "k", 1, MAX_STEPS)


def named_for(node: Node, env: Mapping[str, Any]) -> Node:
    """An expression whose lags have columns of their own for each value in `env`, as candidates for tuning need."""

    def renamed(part: Name) -> Node:
        if not isinstance(part, Lag):
            return part
        call = named_for(part.call, env)
        used = [name for name in names_in(part, within_lags=True) if isinstance(env.get(name), int | float | np.number)]
        settings = "".join(f", {name} = {env[name]:g}" for name in used)
        return replace(part, name=deparse(part) + settings, call=call)  # type: ignore[arg-type]

    return with_names_replaced(node, renamed)


def with_lags(table: Table, lags: Iterable[LagColumn], times: Ints) -> tuple[Table, dict[str, Ints]]:
    """The table with those columns, and for each its `sources`."""
    sources = {}
    for lag in lags:
        sources[lag.name] = lag.sources(table, times)
        table = replace(
            table, columns={**table.columns, lag.name: taken_or_missing(lag.unlagged(table), sources[lag.name])}
        )
    return table, sources


def taken_or_missing(value: Value, rows: Ints) -> Value:
    """Some rows of a column, with a missing value wherever the row is −1."""
    taken = value.take(rows)
    if isinstance(taken, Factor):
        return replace(taken, codes=np.where(rows < 0, -1, taken.codes))
    is_absent = (rows < 0).reshape(-1, *[1] * (taken.values.ndim - 1))
    return Numbers(np.where(is_absent, np.nan, taken.values), taken.kind, taken.names).with_exact(taken.exact)
