"""Undoing the functions around a response, as in log(y + 1), from the outside in."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.syntax import Call, Chain, Name, Node, Unary, deparse, names_in
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import scalar, vector
from rvalid.links import LINKS
from rvalid.text import clip

_ROUND_TRIP = 1e-6
"""The share of the largest response by which rounding may move one that is transformed and brought back."""


class InverseStep(NamedTuple):
    """One function's inverse. A smooth one has no kink, pole or bound anywhere.

    An even or a negative power has another inverse, `if_negative`, for an argument that is below 0. `written` is the
    inverse in R, with {} for its argument.
    """

    apply: Callable[[Floats], Floats]
    written: str
    is_smooth: bool = True
    if_negative: "InverseStep | None" = None


class Inverse(NamedTuple):
    """The response within the functions, and the steps that lead back to it, each with the node that it gives."""

    original: Node
    steps: tuple[tuple[InverseStep, Node], ...]

    @property
    def is_smooth(self) -> bool:
        return all(step.is_smooth for step, _ in self.steps)

    def apply(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            for step, _ in self.steps:
                values = step.apply(values)
        return values

    def written(self, name: str) -> str:
        """In R, as a function of that name."""
        text = name
        for step, _ in self.steps:
            text = step.written.replace("({})", f"({text})").replace("{}", name if text == name else f"({text})")
        return text

    def for_rows(self, response: Node, evaluator: Evaluator) -> "Inverse":
        """With the roots that have the signs of these rows. It is refused unless it gives their values back."""
        steps = []
        for step, node in self.steps:
            if step.if_negative and vector(evaluator.variable(node)).max() <= 0:
                step = step.if_negative
            steps.append((step, node))
        inverse = Inverse(self.original, tuple(steps))
        original = vector(evaluator.variable(self.original))
        returned = inverse.apply(vector(evaluator.variable(response)))
        if len(lost := original[~(np.abs(returned - original) <= _ROUND_TRIP * np.abs(original).max())]):
            raise RvalidError(
                f"original_scale cannot undo {clip(deparse(response))}, which has no inverse over the values of "
                f"{clip(deparse(self.original))}: {lost[0]:.4g} does not come back. Use a transformation that only "
                "rises, or only falls, over those values."
            )
        return inverse


def _root(power: float, values: Floats) -> Floats:
    """The positive root. Below 0, where no response lies, it is 0 for a positive power and else undefined."""
    if power > 0:
        return np.asarray(np.maximum(values, 0) ** (1 / power))
    return np.asarray(np.where(values > 0, values, np.nan) ** (1 / power))


def _inverse_of_power(power: float, factor: float = 1) -> InverseStep:
    """Of factor × y^power."""
    if power > 0 and math.isclose(1 / power, round(1 / power)):
        return InverseStep(lambda values: values ** round(1 / power), f"{{}}^{round(1 / power)}")
    if power > 0 and power % 2 == 1:
        written = f"sign({{}}) * abs({{}})^{1 / power!r}"
        return InverseStep(lambda values: np.sign(values) * _root(power, np.abs(values)), written, is_smooth=False)
    sign = -1 if power % 2 == 1 else 1
    negative = InverseStep(
        lambda values: -_root(power, sign * values / factor), "-" + _written_root(power, sign * factor), is_smooth=False
    )
    return InverseStep(
        lambda values: _root(power, values / factor),
        _written_root(power, factor),
        is_smooth=False,
        if_negative=negative,
    )


def _written_root(power: float, divisor: float) -> str:
    x = "{}" if divisor == 1 else f"{{}}/{divisor!r}"
    return f"pmax({x}, 0)^{1 / power!r}" if power > 0 else f"ifelse({x} > 0, {x}, NA)^{1 / power!r}"


_FUNCTIONS: dict[str, tuple[InverseStep, ...]] = {
    "I": (),
    "log": (InverseStep(np.exp, "exp({})"),),
    "log1p": (InverseStep(np.expm1, "expm1({})"),),
    "log2": (InverseStep(np.exp2, "2^{}"),),
    "log10": (InverseStep(partial(np.power, 10.0), "10^{}"),),
    "sqrt": (InverseStep(np.square, "{}^2"),),
    "asin": (InverseStep(np.sin, "sin({})"),),
    "asinh": (InverseStep(np.sinh, "sinh({})"),),
    "atanh": (InverseStep(np.tanh, "tanh({})", is_smooth=False),),
    "exp": (InverseStep(np.log, "log({})", is_smooth=False),),
    "qlogis": (InverseStep(LINKS["logit"].inverse, "plogis({})", is_smooth=False),),
    "qnorm": (InverseStep(LINKS["probit"].inverse, "pnorm({})", is_smooth=False),),
}


_OTHER_OPERAND: dict[str, tuple[Callable[[Floats, Floats], Floats], ...]] = {
    "+": (np.subtract, np.subtract),
    "-": (np.add, lambda result, left: left - result),
    "*": (np.divide, np.divide),
    "/": (np.multiply, lambda result, left: left / result),
}
"""From a result and its right operand to the left one, and from a result and its left operand to the right one."""


def inverse_of(response: Node, env: Mapping[str, Any]) -> Inverse:
    """It stops at a name, or at arithmetic on several columns, so that log(cases / people) gives the rate."""
    steps: list[tuple[InverseStep, Node]] = []
    node = response
    while (peeled := _peel(node, env)) is not None:
        node, more = peeled
        steps += [(step, node) for step in more]
    if isinstance(node, Call):
        raise RvalidError(
            f"original_scale cannot undo {clip(deparse(node))}. It knows {', '.join(list(_FUNCTIONS)[1:])}, powers, "
            "and arithmetic with constants."
        )
    if isinstance(node, Chain) and len(set(names_in(node)) - set(env)) < 2:
        raise RvalidError(f"original_scale cannot undo {clip(deparse(node))}. The response may appear in it only once.")
    return Inverse(node, tuple(steps))


def _peel(node: Node, env: Mapping[str, Any]) -> tuple[Node, tuple[InverseStep, ...]] | None:
    match node:
        case Unary("(" | "+", operand):
            return operand, ()
        case Unary("-", operand):
            return operand, (InverseStep(np.negative, "-{}"),)
        case Call(function, ((_, argument),)) if function in _FUNCTIONS:
            return argument, _FUNCTIONS[function]
        case Call("log", ((None | "x", argument), (_, base))) | Call("log", (("base", base), (_, argument))):
            if (number := _constant(base, env)) is not None:
                return argument, (InverseStep(partial(np.power, number), f"{number!r}^{{}}"),)
        case Chain(first, rest):
            operator, right = rest[-1]
            return _peel_arithmetic(Chain(first, rest[:-1]) if len(rest) > 1 else first, operator, right, env)
    return None


def _peel_arithmetic(
    left: Node, operator: str, right: Node, env: Mapping[str, Any]
) -> tuple[Node, tuple[InverseStep, ...]] | None:
    if (after := _constant(right, env)) is not None:
        if after == 0 and operator not in "+-":
            return None
        undo = {
            "+": InverseStep(lambda values: values - after, f"{{}} - {after!r}"),
            "-": InverseStep(lambda values: values + after, f"{{}} + {after!r}"),
            "*": InverseStep(lambda values: values / after, f"{{}}/{after!r}"),
            "/": InverseStep(lambda values: values * after, f"{{}} * {after!r}"),
            "^": _inverse_of_power(after),
        }
        return (left, (undo[operator],)) if operator in undo else None
    if (before := _constant(left, env)) is not None:
        undo = {
            "+": InverseStep(lambda values: values - before, f"{{}} - {before!r}"),
            "-": InverseStep(lambda values: before - values, f"{before!r} - {{}}"),
            "*": InverseStep(lambda values: values / before, f"{{}}/{before!r}"),
            "/": _inverse_of_power(-1, before),
        }
        return (right, (undo[operator],)) if operator in undo else None
    return None


def _constant(node: Node, env: Mapping[str, Any]) -> float | None:
    """The value of an expression that uses no column."""
    if any(name not in env and name != "pi" for name in names_in(node)):
        return None
    try:
        return scalar(Evaluator(Table({}, 1, ()), env, {}).variable(node), "it")
    except RvalidError:
        return None


def solve_for(name: str, response: Node, values: Floats, evaluator: Evaluator) -> Floats | None:
    """The column `name` that gives the response those values, as in y / people, or None if that cannot be had.

    The evaluator has the response's other columns. Of two roots, this is the positive one.
    """
    try:
        inverse = inverse_of(response, evaluator.env)
    except RvalidError:
        return None
    values, node = inverse.apply(values), inverse.original
    if not isinstance(node, Chain):
        return values if node == Name(name) else None
    operator, right = node.rest[-1]
    left = Chain(node.first, node.rest[:-1]) if len(node.rest) > 1 else node.first
    is_on_left = name in names_in(left)
    if operator not in _OTHER_OPERAND or is_on_left == (name in names_in(right)):
        return None
    unknown, known = (left, right) if is_on_left else (right, left)
    with np.errstate(all="ignore"):
        values = _OTHER_OPERAND[operator][not is_on_left](values, vector(evaluator.value(known)))
    return solve_for(name, unknown, values, evaluator)
