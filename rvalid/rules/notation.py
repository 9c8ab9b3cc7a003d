"""Arithmetic as text, which means the same in R and in a formula, and loses no digit."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.parser import parse_expression
from rvalid.formula.syntax import Call, Chain, Lag, Literal, Name, Node, Unary, deparse, names_in, with_names_replaced
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Value, vector

Env = Mapping[str, Any]

_NEEDS_BACKTICKS = re.compile(r"True|False|NA_\w+_|\.\.[.\d]+")
_NOT_IN_BACKTICKS = re.compile(r"[`\\\x00-\x1f]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]")

parsed = lru_cache(maxsize=8192)(parse_expression)


def numeral(value: float) -> str:
    """The shortest text that reads back as the same number."""
    if not math.isfinite(value):
        return "NA" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    return repr(float(value) + 0.0).removesuffix(".0")


def string(label: str) -> str:
    escaped = label.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", escaped) + '"'


def constant(value: Value) -> str:
    """One or several numbers, logicals or labels. A date is its number of days."""
    if isinstance(value, Factor):
        items = [string(value.levels[code]) if code >= 0 else "NA" for code in value.codes]
    elif value.kind == "logical":
        items = ["NA" if np.isnan(item) else "TRUE" if item else "FALSE" for item in vector(value)]
    else:
        items = [numeral(item) for item in vector(value)]
    return items[0] if len(items) == 1 else f"c({', '.join(items)})"


def fits_in_backticks(name: str) -> bool:
    """R reads a backslash within backticks as an escape, and a formula does not."""
    return not _NOT_IN_BACKTICKS.search(name)


def written(node: Node) -> str:
    """As `deparse`, with every digit."""
    match node:
        case Lag(_, call):
            return written(call)
        case Name(name) if not fits_in_backticks(name):
            return f"Q({string(name)})"
        case Name(name):
            return f"`{name}`" if _NEEDS_BACKTICKS.fullmatch(name) else deparse(node)
        case Literal(str(label)):
            return string(label)
        case Literal(float(value)):
            return numeral(value)
        case Literal():
            return node.text
        case Unary(operator, inner):
            return f"({written(inner)})" if operator == "(" else operator + written(inner)
        case Call("[", ((_, matrix), (_, column))):
            return f"{written(matrix)}[, {written(column)}]"
        case Call(function, arguments):
            return call_of(function, [(name, written(value)) for name, value in arguments])
        case Chain(first, rest):
            return written(first) + "".join(spaced(operator) + written(right) for operator, right in rest)


def spaced(operator: str) -> str:
    return operator if operator in ("/", "^", ":") else f" {operator} "


def call_of(function: str, arguments: Iterable[tuple[str | None, str]]) -> str:
    parts = [f"{written(Name(name))} = {text}" if name else text for name, text in arguments]
    return f"{function}({', '.join(parts)})"


def operand(text: str) -> str:
    """In parentheses, unless it can stand beside any operator as it is."""
    node = parsed(text)
    return f"({text})" if isinstance(node, Chain) or (isinstance(node, Unary) and node.operator != "(") else text


def multiplier(text: str) -> str:
    """In parentheses, unless it can follow a `*` as it is."""
    node = parsed(text)
    return text if isinstance(node, Chain) and node.rest[0][0] in ("*", "/", "^") else operand(text)


def less(text: str, value: float) -> str:
    """The text minus a number."""
    if value == 0:
        return text
    return f"{multiplier(text)} {'-' if value > 0 else '+'} {numeral(abs(value))}"


def any_of(conditions: Iterable[str]) -> str:
    return " | ".join(conditions) or "FALSE"


def substituted(text: str, meanings: Mapping[str, str]) -> str:
    """With other arithmetic in place of some columns. That arithmetic may be of any length."""
    node = parsed(text)
    if meanings.keys().isdisjoint(names_in(node)):
        return text
    return written(
        with_names_replaced(node, lambda name: _verbatim(meanings[name.name]) if name.name in meanings else name)
    )


def _verbatim(text: str) -> Literal:
    """A node that `written` gives back as it is."""
    return Literal(None, text)


def value_of(text: str, table: Table, env: Env) -> Value:
    """Its value in each row. The text may call only the functions that formulas know, and those in `env`."""
    return Evaluator(table, env, {}, new_rows=True).variable(parsed(text))


def numbers_of(text: str, table: Table, env: Env) -> Floats:
    return vector(value_of(text, table, env))
