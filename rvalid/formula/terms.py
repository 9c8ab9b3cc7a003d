"""The algebra of `+ - * : / ^ %in% . 0 1`: which terms a formula has, in R's order."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from rvalid.errors import RvalidError
from rvalid.formula.parser import parse_formula
from rvalid.formula.syntax import Call, Chain, Literal, Name, Node, Unary, deparse, names_in
from rvalid.text import clip

MAX_TERMS = 5_000
_MAX_PRODUCTS = 2_000_000

Term = tuple[str, ...]
"""The labels of the variables that a term multiplies."""


@dataclass(frozen=True)
class Terms:
    """An expanded formula. A variable is any expression between the term operators, keyed by R's label for it."""

    response: Node | None
    variables: dict[str, Node]
    terms: tuple[Term, ...]
    offsets: tuple[str, ...]
    intercept: bool
    subtracted: tuple[Node, ...]
    response_repeated: bool


@lru_cache(maxsize=256)
def expand(formula: str, header: tuple[str, ...]) -> Terms:
    """Expand a formula, in which `.` stands for the columns in `header` that the response does not use."""
    parsed = parse_formula(formula)
    used = names_in(parsed.response) if parsed.response else []
    algebra = _Algebra([name for name in header if name not in used])
    response_bit = algebra.variable(parsed.response)[0] if parsed.response else 0
    found = algebra.encode(parsed.predictors, True)
    labels, nodes = list(algebra.nodes), list(algebra.nodes.values())
    offsets = [
        i for i, node in enumerate(nodes) if isinstance(node, Call) and node.function.split("::")[-1] == "offset"
    ]
    offset_bits = sum(1 << i for i in offsets)
    kept = sorted((term for term in found if term != response_bit and not term & offset_bits), key=int.bit_count)
    members = [_members(term) for term in kept]
    active = {i for term in members for i in term}.union(offsets)
    return Terms(
        response=parsed.response,
        variables={labels[i]: nodes[i] for i in sorted(active)},
        terms=tuple(tuple(labels[i] for i in term) for term in members),
        offsets=tuple(labels[i] for i in offsets),
        intercept=algebra.intercept,
        subtracted=tuple(node for i, node in enumerate(nodes) if i not in active and node is not parsed.response),
        response_repeated=response_bit in found,
    )


def _members(term: int) -> list[int]:
    members = []
    while term:
        members.append((term & -term).bit_length() - 1)
        term &= term - 1
    return members


class _Algebra:
    """A term is a set of variables, held as the bits of an integer."""

    def __init__(self, dot: list[str]) -> None:
        self.dot = dot
        self.nodes: dict[str, Node] = {}
        self.bits: dict[str, int] = {}
        self.intercept = True
        self.products = 0

    def variable(self, node: Node) -> list[int]:
        label = deparse(node)
        self.nodes.setdefault(label, node)
        if len(self.nodes) > 2 * MAX_TERMS:
            raise _too_many()
        return [self.bits.setdefault(label, 1 << len(self.bits))]

    def encode(self, node: Node, adding: bool) -> list[int]:
        match node:
            case Literal(None):
                return []
            case Literal(value) if value in (0, 1):
                self.intercept = bool(value) == adding
                return []
            case Literal():
                raise RvalidError(
                    f"{clip(node.text)} cannot be a term of a formula. Put arithmetic inside I(), as in I(2 * x), "
                    "and an unusual column name in `backticks`."
                )
            case Name("."):
                return _distinct(self.variable(Name(name))[0] for name in self.dot)
            case Unary("(" | "+", operand):
                return self.encode(operand, adding)
            case Unary("-", operand):
                self.encode(operand, not adding)
                return []
            case Chain(_, rest) if rest[0][0] == "|":
                raise RvalidError(
                    f"{clip(deparse(node))!r} looks like a random effect, which rvalid does not fit. To keep related "
                    "rows in one fold use groups=; for a logical 'or' write I(a | b)."
                )
            case Chain(base, (("^", exponent),)):
                return self.power(self.encode(base, adding), exponent)
            case Chain(first, rest) if all(op in ("+", "-", "*", "/", ":", "%in%") for op, _ in rest):
                left = self.encode(first, adding)
                for operator, right in rest:
                    left = self.combine(left, operator, self.encode(right, adding != (operator == "-")))
                return left
        return self.variable(node)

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
        return self.cross(left, right) if operator == ":" else _distinct(left + right + self.cross(left, right))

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
