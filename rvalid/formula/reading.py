"""From a frame, the columns that some expressions use."""

import copy
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.formula.environment import from_python
from rvalid.formula.evaluator import find_function
from rvalid.formula.functions.catalogue import CONSTANTS, MAKES_FACTOR, MAY_GIVE_FACTOR
from rvalid.formula.history import LaggedTable, carried_on
from rvalid.formula.lags import LagColumn, lag_columns, with_lags
from rvalid.formula.syntax import Call, Chain, Lag, Literal, Name, Node, names_in, walk
from rvalid.formula.terms import Terms
from rvalid.formula.values.columns import Table, conform, to_value
from rvalid.formula.values.misreads import misspelt, twins
from rvalid.formula.values.vectors import Contrast, Factor, Numbers, Value
from rvalid.frames import check_same_order, column, unchanged, unknown_column

_TAKE_VECTORS = ("cut", "ns", "bs", "rcs", "factor", "ordered", "quantile")
_MANY_COLUMNS = 50
_MANY_ROWS = 20_000
"""Beyond this the copying takes longer than the handing over."""


def read_columns(nodes: Iterable[Node], frame: pd.DataFrame, env: Mapping[str, Any]) -> dict[str, Value]:
    """The columns named in the expressions, with lags in the order of the rows."""
    nodes = list(nodes)
    columns = _read_unlagged(nodes, frame, env)
    if lags := lag_columns(nodes, env):
        table = Table(read_behind_lags(lags, frame), len(frame), ())
        lagged = with_lags(table, lags, np.arange(len(frame)))[0].columns
        columns |= {
            name: lagged[name] for node in nodes for name in names_in(node) if name not in columns and name in lagged
        }
    return columns


def read_behind_lags(lags: Iterable[LagColumn], frame: pd.DataFrame) -> dict[str, Value]:
    """The data's own columns that some lags are made from."""
    read = (_read_unlagged(list(filter(None, [lag.of, lag.by])), frame, lag.env) for lag in lags)
    return {name: value for columns in read for name, value in columns.items()}


def _read_unlagged(nodes: list[Node], frame: pd.DataFrame, env: Mapping[str, Any]) -> dict[str, Value]:
    """A vector in `env` with a value for each row counts as a column."""
    columns: dict[str, Value] = {}
    at_once = _read_at_once([node.name for node in nodes if type(node) is Name], frame)
    for node in nodes:
        if isinstance(node, Name) and node.name in at_once:
            columns[node.name] = at_once[node.name]
            continue
        contrasts = _contrast_names(node)
        for part in walk(node):
            if isinstance(part, Call) and not callable(env.get(part.function)):
                find_function(part.function)
            if not isinstance(part, Name) or isinstance(part, Lag) or part.name in columns:
                continue
            name = part.name
            if name in frame.columns:
                columns[name] = to_value(column(frame, name), name)
            elif name in env:
                value = from_python(env[name], f"env[{name!r}]")
                if len(value) == len(frame) > 1 and name not in _setting_names(node):
                    if isinstance(env[name], pd.Series | pd.DataFrame):
                        check_same_order(frame.index, env[name].index, f"The data and env[{name!r}]")
                    columns[name] = value
            elif name not in contrasts and (part is node or not isinstance(CONSTANTS.get(name), Numbers)):
                raise unknown_column(frame, name)
    return columns


def _read_at_once(names: list[str], frame: pd.DataFrame) -> dict[str, Value]:
    """The plain float columns among many, since pandas takes long to hand over each by itself."""
    if len(names) < _MANY_COLUMNS or len(frame) > _MANY_ROWS or not frame.columns.is_unique:
        return {}
    floats = set(frame.columns[frame.dtypes == np.float64])
    wanted = [name for name in names if name in floats]
    block = np.array(unchanged(frame, wanted)[wanted].to_numpy(float).T, order="C")
    return {name: Numbers(values) for name, values in zip(wanted, block, strict=True)}


def _setting_names(node: Node) -> set[str]:
    """Names given as breaks, knots or levels, which are no column even if they have a value for each row."""
    calls = [part for part in walk(node) if isinstance(part, Call) and part.function.split("::")[-1] in _TAKE_VECTORS]
    return {value.name for call in calls for _, value in call.arguments[1:] if isinstance(value, Name)}


def _contrast_names(node: Node) -> set[str]:
    calls = [part for part in walk(node) if isinstance(part, Call) and part.function == "C"]
    names = {value.name for call in calls for _, value in call.arguments[1:] if isinstance(value, Name)}
    return {name for name in names if isinstance(CONSTANTS.get(name), Contrast)}


def read_new(frame: pd.DataFrame, trained: Table, nodes: Iterable[Node]) -> Table:
    """The columns of new rows that the expressions use, in the types that they had in training."""
    names = dict.fromkeys(name for node in nodes for name in names_in(node) if name in trained.columns)
    if isinstance(trained, LaggedTable) and any(lag.name in names for lag in trained.history.lags):
        return carried_on(trained, frame, list(names))
    read = read_columns(map(Name, names), frame, {})
    columns = {name: conform(read[name], trained.columns[name], name) for name in names}
    return Table(columns, len(frame), trained.header)


def may_be_factor(node: Node, table: Table, env: Mapping[str, Any]) -> bool:
    """False where an expression is plainly numeric, so that there is no need to evaluate it."""
    match node:
        case Name(name):
            return isinstance(table.columns.get(name), Factor)
        case Call(function, arguments) if function in ("I", "ifelse", "np.where") and function not in env:
            return any(may_be_factor(value, table, env) for _, value in arguments)
        case Call(function):
            return function in env or function.rpartition("::")[2] in MAY_GIVE_FACTOR
        case Literal(value):
            return isinstance(value, str)
        case Chain(_, rest):
            return rest[0][0] == ":"
    return may_be_factor(node.operand, table, env)


def check_subtracted(terms: Terms, frame: pd.DataFrame, env: Mapping[str, Any]) -> None:
    """A misspelt `. - id` would leave the column in the model."""
    for node in terms.subtracted:
        for name in (part.name for part in walk(node, within_lags=True) if type(part) is Name):
            if name not in frame.columns and name not in env and (isinstance(node, Name) or name not in CONSTANTS):
                raise unknown_column(frame, name)


def data_warnings(terms: Terms, table: Table) -> list[str]:
    """What is odd about a formula and its columns, though they can be fitted as they are.

    A cluster that is spelt in two ways is refused, since it would be on both sides of a split.
    """
    clusters = {name for bar in terms.bars for name in names_in(bar.group)}
    nodes = [*terms.variables.values(), *filter(None, [terms.response]), *(bar.group for bar in terms.bars)]
    meant = {
        name
        for node in nodes
        for part in walk(node)
        if isinstance(part, Call) and part.function in MAKES_FACTOR
        for name in names_in(part)
    }
    notes = []
    if terms.response_repeated:
        notes.append("The response also stands on the right of the formula, where it was dropped.")
    for name, value in table.columns.items():
        if isinstance(value, Factor) and not value.ordered and name not in meant:
            note = misspelt(name, value)
            if note and name in clusters and value.origin == "text" and twins(name, value):
                raise RvalidError(note)
            notes.append(note)
    return [note for note in notes if note]


def check_env(env: Any, nodes: Iterable[Node], weights: Any = None) -> dict[str, Any]:
    """Copies of the entries of `env` that the expressions name. Passing globals() keeps a model small."""
    if env is None:
        return {}
    if not isinstance(env, Mapping):
        raise RvalidError(f"env must be a dict of the names that the formula uses, not {type(env).__name__}.")
    parts = [part for node in nodes for part in walk(node, within_lags=True)]
    named = [part.name for part in parts if isinstance(part, Name)]
    named += [part.function for part in parts if isinstance(part, Call)]
    in_weights = re.findall(r"[\w.]+", weights) if isinstance(weights, str) else []
    used = {name: env[name] for name in [*named, *in_weights] if name in env}
    return {name: item if callable(item) else copy.copy(item) for name, item in used.items()}
