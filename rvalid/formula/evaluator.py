"""Expressions to R values. Names come from the data, then from `env`, then from the table of functions."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.formula.functions import operators
from rvalid.formula.functions.advice import advice
from rvalid.formula.functions.catalogue import CONSTANTS, cbind, lookup
from rvalid.formula.functions.memory import Effect, Memory
from rvalid.formula.functions.survival import strata
from rvalid.formula.syntax import Call, Chain, Literal, Name, Node, Unary, deparse
from rvalid.formula.values.columns import Table, to_value
from rvalid.formula.values.vectors import Contrast, Factor, Numbers, UnseenLevelError, Value, logical, numeric, text
from rvalid.text import clip, listing


class Evaluator:
    """Evaluates expressions on a table. Whatever they learn goes into `store`, and is replayed if already there."""

    def __init__(self, table: Table, env: Mapping[str, Any], store: dict[str, Any], new_rows: bool = False) -> None:
        self.table, self.env, self.store, self.new_rows = table, env, store, new_rows
        self.effects: dict[str, Effect] = {}

    def variable(self, node: Node) -> Value:
        """A value for each row. Afterwards `effects` says what this variable learned."""
        self.effects = {}
        try:
            with np.errstate(all="ignore"):
                value = self._value(node)
        except UnseenLevelError:
            raise
        except RvalidError as error:
            raise RvalidError(f"Cannot evaluate {clip(deparse(node))}: {str(error).rstrip('.')}.") from error
        if len(value) != self.table.n:
            raise RvalidError(
                f"{clip(deparse(node))} has length {len(value):,}, but the data have {self.table.n:,} rows."
            )
        return value

    def _value(self, node: Node) -> Value:
        value = self._evaluate(node)
        if not isinstance(value, Numbers | Factor):
            raise RvalidError(f"{clip(deparse(node))} is not a column or a value")
        return value

    def _evaluate(self, node: Node) -> Any:
        """A value, a contrast, or None for NULL."""
        match node:
            case Literal(None):
                return None
            case Literal(str(string)):
                return text(np.zeros(1, int), [string])
            case Literal(constant):
                return logical([constant]) if isinstance(constant, bool) else Numbers(np.array([constant], float))
            case Name(name) if name in self.table.columns:
                return self.table.columns[name]
            case Name(name):
                return from_python(self.env[name], name) if name in self.env else CONSTANTS[name]
            case Unary(symbol, operand):
                return self._value(operand) if symbol == "(" else operators.unary(symbol, self._value(operand))
            case Chain(first, rest):
                result = self._value(first)
                for symbol, right in rest:
                    result = operators.binary(symbol, result, self._value(right))
                return result
            case Call():
                return self._call(node)

    def _call(self, node: Call) -> Any:
        memory = Memory(self.store, deparse(node), self.effects)
        if callable(self.env.get(node.function)):
            arguments = [(name, self._value(value)) for name, value in node.arguments]
            return _call_python(self.env[node.function], arguments, memory, self.table.n, self.new_rows)
        function = find_function(node.function)
        if function is cbind:
            return cbind([(name or getattr(value, "name", ""), self._value(value)) for name, value in node.arguments])
        if function is strata:
            return strata([(name or "", deparse(value), self._value(value)) for name, value in node.arguments])
        parameters = _parameters(function)
        bound = _match(node, [p for p in parameters if p.name != "memory"])
        positional: list[Any] = [memory] if parameters[0].name == "memory" else []
        keywords: dict[str, Any] = {}
        for parameter in parameters[len(positional) :]:
            required = parameter.default is parameter.empty
            values = [self._value(n) if required else self._evaluate(n) for n in bound.get(parameter.name, [])]
            if parameter.name != "contr" and any(isinstance(value, Contrast) for value in values):
                raise RvalidError("contrasts can only be the second argument of C()")
            if parameter.kind is parameter.KEYWORD_ONLY:
                keywords |= dict(zip([parameter.name], values, strict=False))
            else:
                positional += values if values or required else [parameter.default]
        return function(*positional, **keywords)


def find_function(name: str) -> Callable[..., Any]:
    """A function from the table."""
    if (function := lookup(name)) is None:
        raise RvalidError(f"{clip(name)}() is not a function that formulas know. {advice(name)}")
    return function


@cache
def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def _match(call: Call, parameters: list[inspect.Parameter]) -> dict[str, list[Node]]:
    """R's argument matching: by name, by the start of a name, and then by position."""
    names = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]
    bound: dict[str, list[Node]] = {}
    for given, value in call.arguments:
        if given:
            wanted = given.replace(".", "_")
            matches = [wanted] if wanted in names else [name for name in names if name.startswith(wanted)]
            if len(matches) != 1 or matches[0] in bound:
                known = listing(name.rstrip("_").replace("_", ".") for name in names) or "no named arguments"
                raise RvalidError(f"{call.function}() cannot take the argument {clip(given)!r} here; it takes {known}")
            bound[matches[0]] = [value]
    unnamed = [value for given, value in call.arguments if not given]
    for parameter in parameters:
        if parameter.kind is parameter.VAR_POSITIONAL:
            bound[parameter.name], unnamed = unnamed, []
        elif parameter.name not in bound and unnamed and parameter.kind is not parameter.KEYWORD_ONLY:
            bound[parameter.name] = [unnamed.pop(0)]
        elif parameter.name not in bound and parameter.default is parameter.empty:
            raise RvalidError(f"{call.function}() lacks its argument {parameter.name.rstrip('_')!r}")
    if unnamed:
        raise RvalidError(f"{call.function}() has too many arguments")
    return bound


def from_python(item: Any, name: str) -> Value:
    """A Python number, text, list or array as an R value."""
    if getattr(item, "ndim", 1) == 2:
        names = tuple(map(str, item.columns)) if isinstance(item, pd.DataFrame) else ()
        columns = [to_value(column, name) for _, column in pd.DataFrame(item).items()]
        if not columns or any(isinstance(column, Factor) for column in columns):
            raise RvalidError(f"{name} is a table, so all its columns must be numeric")
        return Numbers(np.column_stack([numeric(column) for column in columns]), names=names)
    if callable(item) or item is None or getattr(item, "ndim", 1) > 2:
        raise RvalidError(f"{name} must be a number, text or a vector, not {clip(repr(item))}")
    items = item.item() if getattr(item, "ndim", 1) == 0 and hasattr(item, "item") else item
    return to_value(pd.Series(list(items) if isinstance(items, set | frozenset) else items), name)


def _call_python(
    function: Any, arguments: list[tuple[str | None, Value]], memory: Memory, n: int, new_rows: bool
) -> Value:
    """Call a function from `env`. A summary is kept for new rows; otherwise it must treat each row by itself."""

    def apply(rows: slice) -> Value:
        parts = [(name, _to_python(value, rows if len(value) == n else None)) for name, value in arguments]
        try:
            result = function(*(item for name, item in parts if not name), **{k: item for k, item in parts if k})
        except Exception as error:
            raise RvalidError(f"the function raised {type(error).__name__}: {error}") from error
        return from_python(result, "the function's result")

    def learn() -> Value | bool:
        whole = apply(slice(None))
        if len(whole) != n:
            return whole
        probes = [slice(0, n // 2), slice(n // 2, n), *(slice(i, i + 1) for i in range(0, n, n // 8 + 1))]
        try:
            return n < 2 or all(_same(apply(rows), whole.take(rows)) for rows in probes)
        except RvalidError:
            return False

    learned = memory.learn(None if isinstance(function, np.ufunc) else "span", learn)
    if learned is False and new_rows:
        raise RvalidError(
            "the function's result for a row depends on the other rows, so it cannot be applied to new ones. "
            "Build it from mean(), sd(), scale() and the like, which keep their training values"
        )
    return apply(slice(None)) if isinstance(learned, bool) else learned


def _to_python(value: Value, rows: slice | None) -> Any:
    """Some rows of a column as an array, or else a constant, as a scalar if it is one."""
    items = value.by_level(np.array(value.levels, object), None) if isinstance(value, Factor) else value.values
    if rows is not None or len(items) > 1:
        return items[rows or slice(None)].copy()
    return int(items[0]) if isinstance(items[0], float) and items[0].is_integer() else items[0]


def _same(a: Value, b: Value) -> bool:
    first, second = _to_python(a, slice(None)), _to_python(b, slice(None))
    if isinstance(a, Numbers) and isinstance(b, Numbers) and first.shape == second.shape:
        return np.allclose(first, second, rtol=1e-9, atol=1e-12, equal_nan=True)
    return np.array_equal(first, second)
