"""A formula's variables, with all that they learned or took from `env` written into them as numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.evaluator import Evaluator, match_arguments
from rvalid.formula.functions.catalogue import FUNCTIONS, lookup
from rvalid.formula.functions.splines import exponents, natural_mixture
from rvalid.formula.syntax import Call, Chain, Lag, Literal, Name, Node, Unary, children, deparse, names_in, walk
from rvalid.formula.syntax import without_wrapping as unwrapped
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Numbers, Value, count, labels_of, scalar, vector
from rvalid.rules import curves
from rvalid.rules.notation import Env, any_of, call_of, constant, less, numeral, operand, spaced, string, written
from rvalid.rules.sums import Style, Sum, product, single, weighted
from rvalid.text import clip

_BASES = ("poly", "ns", "bs", "rcs", "scale", "cbind", "[")
_REGROUPING = ("factor", "as.factor", "droplevels", "ordered", "as.ordered", "addNA", "relevel", "interaction", "C")
"""With strata, the functions whose level depends only on the levels of their arguments."""
_GIVING_CODES = ("as.numeric", "unclass", "as.double", "as.integer")
_ORDERINGS = ("<", "<=", ">", ">=")


class Cells(NamedTuple):
    """A division of the rows: a condition for each cell, and each row's cell, or −1 where none applies."""

    conditions: list[str]
    codes: Ints


class Speller:
    """Spells out expressions that were learned on a table, with what they learned in `store`."""

    def __init__(self, table: Table, env: Env, store: Mapping[str, Any]) -> None:
        self.table = table
        self.env = env
        self.store = dict(store)

    def value(self, node: Node) -> Value:
        with np.errstate(all="ignore"):
            return Evaluator(self.table, self.env, self.store).value(node)

    def function(self, node: Node) -> str:
        """R's name for the function that a node calls, unless that is the user's own."""
        if not isinstance(node, Call) or callable(self.env.get(node.function)):
            return ""
        found = lookup(node.function)
        return node.function if node.function in FUNCTIONS else next(k for k, f in FUNCTIONS.items() if f is found)

    def is_constant(self, node: Node) -> bool:
        """Whether it is the same for any rows, as a number is, or a mean that was learned."""
        if isinstance(node, Name):
            return node.name not in self.table.columns
        if isinstance(node, Call) and isinstance(self.store.get(deparse(node)), Numbers | Factor):
            return True
        return all(map(self.is_constant, children(node)))

    def columns(self, node: Node) -> list[Sum]:
        """The columns of a numeric variable."""
        node = unwrapped(node)
        name = self.function(node)
        if not isinstance(node, Call) or name not in (*_BASES, "offset"):
            return [single(text) for text in self.texts(node)]
        if name in ("cbind", "offset"):
            return [column for part in children(node) for column in self.columns(part)]
        given = match_arguments(node, FUNCTIONS[name])
        (x,) = given["x"]
        if name == "[":
            return [self.columns(x)[int(scalar(self.value(given["j"][0]), "the column")) - 1]]
        self.value(node)
        learned = self.store.get(deparse(node))
        if name == "scale":
            return self._scaled(self.texts(x), *self.store[deparse(node)])
        if name == "poly":
            return self._polynomials(node, given, learned)
        if name == "rcs":
            knots = np.unique(vector(self.value(given["parms"][0]))) if learned is None else learned
            return curves.restricted_cubics(self.text(x), knots)
        return self._spline(self.text(x), self.store[deparse(node)], given, is_natural=name == "ns")

    def _setting(self, given: Mapping[str, list[Node]], name: str, usual: float) -> float:
        return scalar(self.value(given[name][0]), name) if name in given and not _is_null(given[name][0]) else usual

    def _scaled(self, texts: list[str], middle: Any, spread: Any) -> list[Sum]:
        each = zip(texts, np.broadcast_to(middle, len(texts)), np.broadcast_to(spread, len(texts)), strict=True)
        return [single(less(x, m) if s == 1 else f"{operand(less(x, m))}/{operand(numeral(s))}") for x, m, s in each]

    def _polynomials(self, node: Call, given: Mapping[str, list[Node]], learned: Any) -> list[Sum]:
        variables = [*given["x"], *given["more"]]
        degree = int(self._setting(given, "degree", 1))
        if self.store[f"{deparse(node)} degree"]:
            degree = int(scalar(self.value(variables.pop()), "degree"))
        texts = [text for variable in variables for text in self.texts(variable)]
        if learned is None:
            bases = [curves.raw_powers(x, degree) for x in texts]
        else:
            bases = [curves.orthogonal_polynomials(x, *state) for x, state in zip(texts, learned, strict=True)]
        powers = list(exponents(len(bases), degree))[1:]
        return [product(basis[power] for basis, power in zip(bases, each, strict=True)) for each in powers]

    def _spline(self, x: str, sequence: Floats, given: Mapping[str, list[Node]], is_natural: bool) -> list[Sum]:
        degree = count(self._setting(given, "degree", 3), "degree", 1, len(sequence))
        first = 0 if self._setting(given, "intercept", 0) else 1
        mixture = natural_mixture(sequence, first) if is_natural else np.eye(len(sequence) - degree - 1)[:, first:]
        return curves.b_splines(x, sequence, mixture, straight_ends=is_natural)

    def text(self, node: Node) -> str:
        """A variable of one column."""
        return self.texts(unwrapped(node))[0]

    def texts(self, node: Node) -> list[str]:
        """Each column of an expression. A date is its number of days, which is how a model takes it."""
        if isinstance(node, Literal):
            return [written(node)]
        if isinstance(node, Unary):
            inner = self.texts(node.operand)
            return [f"({text})" if node.operator == "(" else node.operator + text for text in inner]
        if self.is_constant(node) and not (isinstance(node, Chain) or self._is_pi(node)):
            return [operand(constant(self.value(node)))]
        if isinstance(node, Name):
            column = self.table.columns.get(node.name)
            is_date = isinstance(column, Numbers) and column.kind == "date"
            return [f"as.numeric({self.as_given(node)})" if is_date else self.as_given(node)]
        return self._chain(node) if isinstance(node, Chain) else self._call(node)

    def _is_pi(self, node: Node) -> bool:
        return node == Name("pi") and "pi" not in self.env

    def as_given(self, node: Node) -> str:
        """With its calls as they are, and only its constants written in."""
        return written(self._with_constants(node))

    def _with_constants(self, node: Node) -> Node:
        if isinstance(node, Lag):
            given = ((k, self._with_constants(v) if _is_in(v, self.env) else v) for k, v in node.call.arguments)
            return Call(node.call.function, tuple(given))
        if _is_in(node, self.env) and self.is_constant(node):
            return Literal(None, operand(constant(self.value(node))))
        match node:
            case Call() if isinstance(self.store.get(deparse(node)), Numbers | Factor):
                return Literal(None, operand(constant(self.value(node))))
            case Call(function, arguments):
                return Call(function, tuple((name, self._with_constants(value)) for name, value in arguments))
            case Unary(operator, inner):
                return Unary(operator, self._with_constants(inner))
            case Chain(first, rest):
                return Chain(self._with_constants(first), tuple((op, self._with_constants(v)) for op, v in rest))
        return node

    def _chain(self, node: Chain) -> list[str]:
        operators = [operator for operator, _ in node.rest]
        parts = children(node)
        if "%in%" in operators and not all(map(self.is_constant, parts[1:])):
            raise RvalidError(
                f"{clip(deparse(node))} looks a value up among those of the training rows. List the values, as in "
                "x %in% c(1, 2)."
            )
        if operators[0] in (*_ORDERINGS, "==", "!=", "%in%"):
            values = [self.value(part) for part in parts]
            if operators[0] in _ORDERINGS and any(isinstance(value, Factor) and value.ordered for value in values):
                return [self._by_cells(node, parts)]
            if any(isinstance(value, Factor) for value in values) and any(map(_is_date, values)):
                return [self.as_given(node)]
        gaps = ["", *map(spaced, operators)]
        return ["".join(map(str.__add__, gaps, row)) for row in _side_by_side([self.texts(part) for part in parts])]

    def _call(self, node: Call) -> list[str]:
        name = self.function(node)
        parts = children(node)
        if not name:
            return self._own_function(node)
        if name in _BASES:
            return [operand(Style().sum(column)) for column in self.columns(node)]
        if name in ("I", "offset"):
            return [operand(text) for text in self.texts(parts[0])]
        if name in _GIVING_CODES and isinstance(inner := self.value(parts[0]), Factor) and inner.origin != "text":
            return [operand(self._by_cells(node, parts))]
        if name == "as.Date":
            return [f"as.numeric({self.as_given(node)})"]
        if name in ("as.numeric", "as.double", "unclass") and _is_date(self.value(parts[0])):
            return self.texts(parts[0])
        if name == "cut" and isinstance(self.value(node), Numbers):
            return [operand(self._by_cells(node, [node]))]
        if name in (*_REGROUPING, "cut"):
            return [self._labels(node)]
        names = [given for given, _ in node.arguments]
        texts = [self._argument(part, name) for part in parts]
        return [call_of(name, zip(names, row, strict=True)) for row in _side_by_side(texts)]

    def _argument(self, node: Node, function: str) -> list[str]:
        """R's `ifelse` would give a factor's codes."""
        if function == "ifelse" and not self.is_constant(node) and isinstance(self.value(node), Factor):
            return [f"as.character({self.text(node)})"] if isinstance(node, Name) else self.texts(node)
        return self.texts(node)

    def _own_function(self, node: Call) -> list[str]:
        value = self.value(node)
        if self.store.get(deparse(node)) is False:
            raise RvalidError(
                f"The result of {clip(deparse(node))} for a row depends on the other rows. Build it from mean(), sd(), "
                "scale() and the like, which keep their training values."
            )
        call = call_of(node.function, [(name, self.text(part)) for name, part in node.arguments])
        if isinstance(value, Numbers) and value.values.ndim > 1:
            return [f"{call}[, {j + 1}]" for j in range(value.values.shape[1])]
        return [call]

    def _labels(self, node: Call) -> str:
        """A factor within other arithmetic, as text."""
        levels = self.levels(node)
        tests = [f"ifelse({condition}, {string(level)}, " for level, condition in levels.items()]
        return "".join(tests) + "NA" + ")" * len(tests)

    def _by_cells(self, node: Node, parts: list[Node]) -> str:
        """A number or a truth that depends only on some levels. A Categorical has it for every declared level."""
        used = [name for name in names_in(node) if name in self.table.columns]
        speller, column = self, self.table.columns[used[0]]
        if len(used) == 1 and isinstance(column, Factor) and column.origin == "declared":
            every = replace(column, codes=np.arange(len(column.levels)))
            speller = Speller(Table({used[0]: every}, len(every), ()), self.env, self.store)
        cells = speller.crossed(parts)
        value = speller.value(node)
        found = [(vector(value)[row], condition) for condition, row in _examples(cells)]
        if isinstance(value, Numbers) and value.kind == "logical":
            return f"({any_of(condition for truth, condition in found if truth == 1)})"
        known = [(code, condition) for code, condition in found if not np.isnan(code)]
        codes = Style().sum(weighted((code, single(condition)) for code, condition in known))
        return f"ifelse({any_of(condition for _, condition in known)}, {codes}, NA)"

    def levels(self, node: Node) -> dict[str, str]:
        """For each level that a factor has in the table, the condition under which a row has it."""
        value = self.value(node)
        if isinstance(value, Numbers) and value.kind == "logical":
            return {"FALSE": f"!{operand(self.text(node))}", "TRUE": self.text(node)}
        examples = list(_examples(self.cells(node)))
        found: dict[str, list[str]] = {}
        at_examples = value.take(np.array([row for _, row in examples], int))
        present = (condition for (condition, _), gap in zip(examples, at_examples.missing(), strict=True) if not gap)
        for level, condition in zip(labels_of(at_examples), present, strict=True):
            found.setdefault(level, []).append(condition)
        return {level: any_of(conditions) for level, conditions in found.items()}

    def is_closed(self, node: Node) -> bool:
        """Whether a value outside a factor's levels makes it missing, as beyond the breaks of `cut`."""
        return any(
            name == "cut"
            or (name in ("factor", "ordered", "C") and {"levels", "exclude"} & _given(part, name).keys() != set())
            for part in walk(node)
            if isinstance(part, Call) and (name := self.function(part))
        )

    def leaves(self, node: Node) -> list[Node]:
        """The expressions whose values decide a factor's level."""
        node = unwrapped(node)
        if self.function(node) in (*_REGROUPING, "strata") or (isinstance(node, Chain) and node.rest[0][0] == ":"):
            return [leaf for part in children(node) if not self.is_constant(part) for leaf in self.leaves(part)]
        return [node]

    def cells(self, node: Node) -> Cells:
        """A division of the rows such that the value is the same throughout each cell."""
        value = self.value(node)
        return self.crossed([node], has_level=~value.missing())

    def crossed(self, parts: list[Node], has_level: Any = False) -> Cells:
        """The combinations that occur. A gap is a cell of its own only in rows that still have a level."""
        leaves = [leaf for part in parts if not self.is_constant(part) for leaf in self.leaves(part)]
        each = [self._with_gaps(leaf, self._leaf_cells(leaf), has_level) for leaf in leaves]
        if len(each) == 1:
            return each[0]
        codes = np.array([cells.codes for cells in each])
        complete = (codes >= 0).all(axis=0)
        seen, places = np.unique(codes[:, complete], axis=1, return_inverse=True)
        combined = np.full(self.table.n, -1)
        combined[complete] = places.reshape(-1)
        rows = [[cells.conditions[code] for cells, code in zip(each, key, strict=True)] for key in seen.T]
        return Cells([" & ".join(f"({part})" if " | " in part else part for part in row) for row in rows], combined)

    def _with_gaps(self, leaf: Node, cells: Cells, has_level: Any) -> Cells:
        if not np.any((cells.codes < 0) & has_level):
            return cells
        gap = f"is.na({self.text(leaf)})"
        conditions = [f"!{gap} & {operand(condition)}" for condition in cells.conditions]
        return Cells([*conditions, gap], np.where(cells.codes < 0, len(conditions), cells.codes))

    def _leaf_cells(self, node: Node) -> Cells:
        if isinstance(node, Call) and self.function(node) == "cut":
            return self._intervals(node)
        value, text = self.value(node), self.text(node)
        if isinstance(value, Factor):
            return Cells([f"{operand(text)} == {string(level)}" for level in value.levels], value.codes)
        if value.exact is not None:
            raise RvalidError(f"The levels of {clip(deparse(node))} are too long to be numbers. Read them as text.")
        if value.kind == "logical":
            return Cells([f"!{operand(text)}", text], np.nan_to_num(vector(value), nan=-1).astype(int))
        codes, distinct = pd.factorize(vector(value), sort=True)
        return Cells([f"{operand(text)} == {numeral(number)}" for number in distinct], codes)

    def _intervals(self, node: Call) -> Cells:
        given = _given(node, "cut")
        value, x = self.value(given["x"][0]), operand(self.text(given["x"][0]))
        learned = self.store.get(deparse(node))
        edges = np.sort(vector(self.value(given["breaks"][0]))) if learned is None else learned.copy()
        if learned is not None:
            edges[[0, -1]] = -np.inf, np.inf
        is_right = bool(self._setting(given, "right", not _is_date(value)))
        above, below = [">" if is_right else ">="] * len(edges), ["<=" if is_right else "<"] * len(edges)
        if self._setting(given, "include_lowest", False):
            above[0], below[-1] = ">=", "<="
        conditions = []
        for j in range(len(edges) - 1):
            limits = (above[j], edges[j]), (below[j + 1], edges[j + 1])
            tests = [f"{x} {sign} {numeral(edge)}" for sign, edge in limits if np.isfinite(edge)]
            conditions.append(" & ".join(tests) or f"{x} < Inf")
        codes = np.searchsorted(edges[1:-1], vector(value), side="left" if is_right else "right")
        return Cells(conditions, np.where(self.value(node).missing(), -1, codes))


def _examples(cells: Cells) -> Iterator[tuple[str, int]]:
    """The condition of each cell that has rows, with one of those."""
    for code, row in zip(*np.unique(cells.codes, return_index=True), strict=True):
        if code >= 0:
            yield cells.conditions[code], int(row)


def _side_by_side(parts: list[list[str]]) -> list[list[str]]:
    """The parts of each column. A part of one column goes with every column of a matrix."""
    return [[part[j % len(part)] for part in parts] for j in range(max(map(len, parts), default=1))]


def _given(node: Call, function: str) -> dict[str, list[Node]]:
    return {name: nodes for name, nodes in match_arguments(node, FUNCTIONS[function]).items() if not _is_null(*nodes)}


def _is_null(*nodes: Node) -> bool:
    return any(isinstance(node, Literal) and node.value is None for node in nodes)


def _is_in(node: Node, env: Env) -> bool:
    return isinstance(node, Name) and node.name in env


def _is_date(value: Value) -> bool:
    return isinstance(value, Numbers) and value.kind == "date"
