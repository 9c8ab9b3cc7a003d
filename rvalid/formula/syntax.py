"""The tree of an R expression, and the text that R would print for it."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Literal:
    """A number, a string, TRUE, FALSE, NA or NULL, with R's spelling of it."""

    value: float | str | bool | None
    text: str


@dataclass(frozen=True)
class Call:
    """A function and its arguments, each with its name or None."""

    function: str
    arguments: tuple[tuple[str | None, "Node"], ...]


@dataclass(frozen=True)
class Lag(Name):
    """A call of lag(). It is made into a column before any rows are split off, and is then read like any other."""

    call: Call


@dataclass(frozen=True)
class Unary:
    """A prefix operator, or "(" for parentheses."""

    operator: str
    operand: "Node"


@dataclass(frozen=True)
class Chain:
    """Operators of one precedence, applied from the left. Being flat, a long sum needs no deep recursion."""

    first: "Node"
    rest: tuple[tuple[str, "Node"], ...]


Node = Name | Literal | Call | Unary | Chain

_SYNTACTIC = re.compile(r"(?:[^\W\d_]|\.(?!\d))[\w.]*")
_RESERVED = frozenset(
    [
        "if",
        "else",
        "repeat",
        "while",
        "function",
        "for",
        "next",
        "break",
        "in",
        "TRUE",
        "FALSE",
        "NULL",
        "Inf",
        "NaN",
        "NA",
    ]
)


def deparse(node: Node) -> str:
    """R's own spelling of an expression, which names its columns."""
    match node:
        case Lag(_, call):
            return deparse(call)
        case Name(name):
            return name if _SYNTACTIC.fullmatch(name) and name not in _RESERVED else f"`{name}`"
        case Literal():
            return node.text
        case Unary("(", operand):
            return f"({deparse(operand)})"
        case Unary(operator, operand):
            return operator + deparse(operand)
        case Call("[", ((_, matrix), (_, column))):
            return f"{deparse(matrix)}[, {deparse(column)}]"
        case Call(function, arguments):
            parts = [
                f"{deparse(Name(name))} = {deparse(value)}" if name else deparse(value) for name, value in arguments
            ]
            return f"{function}({', '.join(parts)})"
        case Chain(first, rest):
            tight = ("/", "^", ":", "%%", "%/%")
            return deparse(first) + "".join((op if op in tight else f" {op} ") + deparse(right) for op, right in rest)


def is_call(node: Node, function: str) -> bool:
    """Whether an expression calls that function, with or without its package's name."""
    return isinstance(node, Call) and node.function.rpartition("::")[2] == function


def is_bar(node: Chain) -> bool:
    """Whether the operators are `|` or `||`."""
    return node.rest[0][0] in ("|", "||")


def children(node: Node) -> list[Node]:
    """The expressions directly inside a node."""
    match node:
        case Unary(_, operand):
            return [operand]
        case Call(_, arguments):
            return [value for _, value in arguments]
        case Chain(first, rest):
            return [first, *(right for _, right in rest)]
    return []


def walk(node: Node, within_lags: bool = False) -> Iterator[Node]:
    """The node and everything inside it."""
    yield node
    for child in [node.call] if within_lags and isinstance(node, Lag) else children(node):
        yield from walk(child, within_lags)


def names_in(node: Node, within_lags: bool = False) -> list[str]:
    """The variable names in an expression, in order of appearance. A lag counts as a column of its own."""
    return list(dict.fromkeys(part.name for part in walk(node, within_lags) if isinstance(part, Name)))


def with_names_replaced(node: Node, replacement: Callable[[Name], Node]) -> Node:
    """The expression with something else in place of each name."""
    match node:
        case Name():
            return replacement(node)
        case Call(function, arguments):
            return Call(function, tuple((name, with_names_replaced(value, replacement)) for name, value in arguments))
        case Unary(operator, operand):
            return Unary(operator, with_names_replaced(operand, replacement))
        case Chain(first, rest):
            others = tuple((operator, with_names_replaced(right, replacement)) for operator, right in rest)
            return Chain(with_names_replaced(first, replacement), others)
    return node


def without_wrapping(node: Node) -> Node:
    """What stands inside any I() and parentheses."""
    match node:
        case Unary("(", inner) | Call("I", ((_, inner),)):
            return without_wrapping(inner)
    return node


def number_text(value: float, digits: int = 15) -> str:
    """A number as R writes it: up to `digits` significant digits, in the shorter of the two notations."""
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    value += 0.0  # Turns -0 into 0.
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if "." in mantissa:
        mantissa = mantissa.rstrip("0").rstrip(".")
    decimals = max(0, len(mantissa.partition(".")[2]) - int(exponent))
    fixed = f"{value:.{decimals}f}"
    scientific = f"{mantissa}e{exponent}"
    return fixed if len(fixed) <= len(scientific) else scientific
