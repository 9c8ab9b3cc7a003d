"""Sums of products, which every linear predictor is once its terms are spelled out."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.values.columns import Table
from rvalid.rules.notation import Env, multiplier, numbers_of, numeral, substituted

Sum = dict[tuple[str, ...], float]
"""A coefficient for each product of expressions. The product of none is the constant."""

FULL_DIGITS = 15
_QUOTED_OR_DECIMAL = re.compile(r"""`[^`]*`|"(?:[^"\\]|\\.)*"|(?<![\w.])(\d+\.\d+(?:e[-+]\d+)?)""")


def single(text: str) -> Sum:
    return {(multiplier(text),): 1.0}


def weighted(parts: Iterable[tuple[float, Sum]]) -> Sum:
    """The sum of each weight times its part, with the constant first, and without the terms that are 0."""
    total: Sum = {(): 0.0}
    for weight, part in parts:
        for factors, coefficient in part.items():
            total[factors] = total.get(factors, 0.0) + float(weight * coefficient)
    return {factors: coefficient for factors, coefficient in total.items() if coefficient != 0}


def product(parts: Iterable[Sum]) -> Sum:
    total: Sum = {(): 1.0}
    for part in parts:
        total = weighted((a, {left + right: b}) for left, a in total.items() for right, b in part.items())
    return total


def total_of(terms: Sum, table: Table, env: Env, absolute: bool = False) -> Floats:
    """Its value in each row, or the sum of its terms' sizes."""
    total = np.zeros(table.n)
    with np.errstate(all="ignore"):
        for factors, coefficient in terms.items():
            term = coefficient * math.prod((numbers_of(text, table, env) for text in factors), start=np.ones(1))
            total += np.abs(term) if absolute else term
    return total


@dataclass(frozen=True)
class Style:
    """How a line is written: the significant digits of its numbers, and what stands in place of some columns."""

    digits: int = FULL_DIGITS
    meanings: Mapping[str, str] = field(default_factory=dict)

    def number(self, value: float) -> str:
        return numeral(float(f"{value:.{self.digits}g}"))

    def text(self, expression: str) -> str:
        """At full digits its own numbers stay exact, since a row may lie on a break."""
        if self.digits < FULL_DIGITS:
            expression = _QUOTED_OR_DECIMAL.sub(lambda m: self.number(float(m[1])) if m[1] else m[0], expression)
        return substituted(expression, self.meanings)

    def sum(self, terms: Sum) -> str:
        line = ""
        for factors, coefficient in terms.items():
            size = [] if factors and abs(coefficient) == 1 else [self.number(abs(coefficient))]
            line += (" - " if coefficient < 0 else " + ") + " * ".join([*size, *map(self.text, factors)])
        return "-" + line[3:] if line.startswith(" - ") else line[3:] or "0"
