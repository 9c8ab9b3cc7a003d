"""Expressions to R values. Names come from the data, then from `env`, then from the table of functions."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from rvalid.errors import RvalidError
from rvalid.formula.environment import call_python, from_python
from rvalid.formula.functions import operators
from rvalid.formula.functions.advice import advice
from rvalid.formula.functions.arithmetic import cbind
from rvalid.formula.functions.catalogue import CONSTANTS, lookup
from rvalid.formula.functions.memory import Effect, Memory
from rvalid.formula.functions.survival import strata, surv, with_merged_outcomes
from rvalid.formula.syntax import Call, Chain, Literal, Name, Node, Unary, deparse, names_in
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Contrast, Factor, Numbers, UnseenLevelError, Value, logical, text
from rvalid.text import clip, listing


class Evaluator:
    """Evaluates expressions on a table. Whatever they learn goes into `store`, and is replayed if already there."""

    def __init__(self, table: Table, env: Mapping[str, Any], store: dict[str, Any], new_rows: bool = False) -> None:
        self.table = table
        self.env = env
        self.store = store
        self.new_rows = new_rows
        self.effects: dict[str, Effect] = {}

    def variable(self, node: Node) -> Value:
        """A value for each row. Afterwards `effects` says what this variable learned."""
        self.effects = {}
        if isinstance(node, Name) and node.name in self.table.columns:
            return self.table.columns[node.name]
        try:
            with np.errstate(all="ignore"):
                value = self.value(node)
        except UnseenLevelError:
            raise
        except RvalidError as error:
            raise RvalidError(f"Cannot evaluate {clip(deparse(node))}: {str(error).rstrip('.')}.") from error
        if len(value) != self.table.n:
            raise RvalidError(
                f"{clip(deparse(node))} has length {len(value):,}, but the data have {self.table.n:,} rows."
            )
        return value

    def value(self, node: Node) -> Value:
        """An expression's value, of any length."""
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
                return self.value(operand) if symbol == "(" else operators.unary(symbol, self.value(operand))
            case Chain(first, rest):
                result = self.value(first)
                for symbol, right in rest:
                    other = self._members(right) if symbol == "%in%" else self.value(right)
                    result = operators.binary(symbol, result, other)
                return result
            case Call():
                return self._call(node)

    def _members(self, node: Node) -> Value:
        """The right side of %in%. A column there stands for its values in the training rows."""
        if not any(name in self.table.columns for name in names_in(node)):
            return self.value(node)
        return Memory(self.store, f"%in% {deparse(node)}", self.effects).learn("span", lambda: self.value(node))

    def _learned_in_whole_table(self, node: Call) -> Any:
        if self.table.whole is None:
            return None
        evaluator = Evaluator(self.table.whole, self.env, {})
        evaluator.variable(node)
        return evaluator.store[deparse(node)]

    def _call(self, node: Call) -> Any:
        memory = Memory(self.store, deparse(node), self.effects, lambda: self._learned_in_whole_table(node))
        if callable(self.env.get(node.function)):
            arguments = [(name, self.value(value)) for name, value in node.arguments]
            return call_python(self.env[node.function], arguments, memory, self.table.n, self.new_rows)
        function = find_function(node.function)
        if function is cbind:
            return cbind([(name or getattr(value, "name", ""), self.value(value)) for name, value in node.arguments])
        if function is strata:
            return strata([(name or "", deparse(value), self.value(value)) for name, value in node.arguments])
        parameters = _parameters(function)
        bound = match_arguments(node, function)
        positional: list[Any] = [memory] if parameters[0].name == "memory" else []
        keywords: dict[str, Any] = {}
        for parameter in parameters[len(positional) :]:
            required = parameter.default is parameter.empty
            values = [self.value(n) if required else self._evaluate(n) for n in bound.get(parameter.name, [])]
            if parameter.name != "contr" and any(isinstance(value, Contrast) for value in values):
                raise RvalidError("contrasts can only be the second argument of C()")
            if not values and not required:
                values = [parameter.default]
            if parameter.kind is parameter.KEYWORD_ONLY:
                keywords[parameter.name] = values[0]
            else:
                positional += values
        found = function(*positional, **keywords)
        return with_merged_outcomes(found, bound, self.table.columns) if function is surv else found


def find_function(name: str) -> Callable[..., Any]:
    """A function from the table."""
    if (function := lookup(name)) is None:
        raise RvalidError(f"{clip(name)}() is not a function that formulas know. {advice(name)}")
    return function


@cache
def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())


def match_arguments(call: Call, function: Callable[..., Any]) -> dict[str, list[Node]]:
    """R's argument matching: by name, by the start of a name, and then by position."""
    parameters = [p for p in _parameters(function) if p.name != "memory"]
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
            bound[parameter.name] = unnamed
            unnamed = []
        elif parameter.name not in bound and unnamed and parameter.kind is not parameter.KEYWORD_ONLY:
            bound[parameter.name] = [unnamed.pop(0)]
        elif parameter.name not in bound and parameter.default is parameter.empty:
            raise RvalidError(f"{call.function}() lacks its argument {parameter.name.rstrip('_')!r}")
    if unnamed:
        raise RvalidError(f"{call.function}() has too many arguments")
    return bound
