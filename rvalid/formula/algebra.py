"""The algebra of `+ - * : / ^ %in% . 0 1`. A term is a set of variables, held as the bits of an integer."""

from collections.abc import Iterable

from rvalid.errors import RvalidError
from rvalid.formula.syntax import Chain, Literal, Name, Node, Unary, deparse
from rvalid.text import clip

MAX_TERMS = 5_000
_MAX_PRODUCTS = 2_000_000


def members(term: int) -> list[int]:
    """The positions of a term's variables."""
    positions = []
    while term:
        lowest_bit = term & -term
        positions.append(lowest_bit.bit_length() - 1)
        term -= lowest_bit
    return positions


class Algebra:
    """Turns the right side of a formula into terms, and notes its variables and intercept on the way."""

    def __init__(self, dot: list[str]) -> None:
        self.dot = dot
        self.nodes: dict[str, Node] = {}
        self.bits: dict[str, int] = {}
        self.intercept = True
        self.products = 0

    def variable(self, node: Node) -> int:
        """The term that is this variable alone."""
        label = deparse(node)
        self.nodes.setdefault(label, node)
        if len(self.nodes) > 2 * MAX_TERMS:
            raise _too_many()
        return self.bits.setdefault(label, 1 << len(self.bits))

    def encode(self, node: Node, adding: bool) -> list[int]:
        """The terms of an expression. Under a minus sign `adding` is False, so that a 1 removes the intercept."""
        match node:
            case Literal(None):
                return []
            case Literal(value) if value in (0, 1):
                self.intercept = adding if value == 1 else not adding
                return []
            case Literal():
                raise RvalidError(
                    f"{clip(node.text)} cannot be a term of a formula. Put arithmetic inside I(), as in I(2 * x), "
                    "and an unusual column name in `backticks`."
                )
            case Name("."):
                return _distinct(self.variable(Name(name)) for name in self.dot)
            case Unary("(" | "+", operand):
                return self.encode(operand, adding)
            case Unary("-", operand):
                self.encode(operand, not adding)
                return []
            case Chain(base, (("^", exponent),)):
                return self.power(self.encode(base, adding), exponent)
            case Chain(first, rest) if all(op in ("+", "-", "*", "/", ":", "%in%") for op, _ in rest):
                left = self.encode(first, adding)
                for operator, right in rest:
                    adding_right = not adding if operator == "-" else adding
                    left = self.combine(left, operator, self.encode(right, adding_right))
                return left
        return [self.variable(node)]

    def combine(self, left: list[int], operator: str, right: list[int]) -> list[int]:
        if operator == "+":
            return _distinct(left + right)
        if operator == "-":
            removed = set(right)
            return [term for term in left if term not in removed]
        if not left:
            return []
        if operator == "%in%":
            return self.cross(left, [_union(right)])
        if operator == "/":
            return _distinct(left + self.cross([_union(left)], right))
        if operator == ":":
            return self.cross(left, right)
        return _distinct(left + right + self.cross(left, right))

    def cross(self, left: list[int], right: list[int]) -> list[int]:
        self.products += len(left) * len(right)
        if self.products > _MAX_PRODUCTS:
            raise _too_many()
        return _distinct(a | b for a in left for b in right)

    def power(self, base: list[int], exponent: Node) -> list[int]:
        if not (isinstance(exponent, Literal) and isinstance(exponent.value, float) and 1 <= exponent.value < 2**31):
            raise RvalidError(
                f"In a formula ^ crosses terms, so it needs a whole number, not {clip(deparse(exponent))}. "
                "For a power of a column write I(x^0.5)."
            )
        terms = base
        for _ in range(min(int(exponent.value) - 1, len(base))):
            terms = self.cross(base, terms)
        return terms


def _union(terms: list[int]) -> int:
    total = 0
    for term in terms:
        total |= term
    return total


def _distinct(terms: Iterable[int]) -> list[int]:
    unique = list(dict.fromkeys(terms))
    if len(unique) > MAX_TERMS:
        raise _too_many()
    return unique


def _too_many() -> RvalidError:
    return RvalidError(
        f"The formula expands to more than {MAX_TERMS:,} terms, which is the limit. "
        "Cross fewer variables, for example with (a + b + c)^2 in place of a * b * c."
    )
