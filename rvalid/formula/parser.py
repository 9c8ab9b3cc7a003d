"""Formula text to a tree, with R's grammar and precedence. Nothing here or later runs the text as code."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn

from rvalid.errors import RvalidError
from rvalid.formula.syntax import Call, Chain, Lag, Literal, Name, Node, Unary, children, deparse, number_text
from rvalid.text import clip

MAX_LENGTH = 100_000
MAX_NESTING = 100

_TOKEN = re.compile(
    r"""(?P<space>\s+|\#[^\n]*)
      | (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?L?)
      | (?P<name>(?:[^\W\d]|\.)[\w.\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e]*(?:::[^\W\d][\w.]*)?)
      | (?P<backticked>`[^`]+`)
      | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<operator>%[^%\s]{0,20}%|\*\*|<-|[<>=!]=|&&|\|\||[-+*/^:<>!&|~(),=])
      | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_TABLE_PREFIX = re.compile(
    r"""(?<![\w.])[\w.]+(?:\$(?P<after_dollar>[\w.`])|\[\[?["'](?P<in_brackets>[^"'\]]+)["']\]\]?)"""
)
_BINARY = {"|": 1, "||": 1, "&": 2, "+": 5, "-": 5, "*": 6, "/": 6, "%in%": 7, "%%": 7, "%/%": 7, ":": 8, "^": 10}
_BINARY |= dict.fromkeys(["<", ">", "<=", ">=", "==", "!="], 4)
_PREFIX = {"!": 3, "-": 9, "+": 9}
_CONSTANTS = {
    **dict.fromkeys(["TRUE", "True"], Literal(True, "TRUE")),
    **dict.fromkeys(["FALSE", "False"], Literal(False, "FALSE")),
    **{word: Literal(float("nan"), word) for word in ("NA", "NaN", "NA_real_", "NA_integer_", "NA_character_")},
    "Inf": Literal(float("inf"), "Inf"),
    "NULL": Literal(None, "NULL"),
}
_HINTS = {
    "[": "Only a column can be indexed, as in scale(x)[, 1]. Select rows in pandas, and write a list as c(1, 2).",
    "=": "Use ~ after the response, and == to compare.",
    "<-": "To compare with a negative number, leave a space: x < -1.",
    "&&": "Use & between columns.",
    "~": "A formula has only one ~.",
    **dict.fromkeys("\"'`", "The quote is never closed."),
    **dict.fromkeys("“”‘’−–∼˜×", "It looks pasted from a document: retype the character."),
}


@dataclass(frozen=True)
class Formula:
    """The two sides of `~`. There may be no response."""

    response: Node | None
    predictors: Node


def parse_formula(text: Any) -> Formula:
    """Parse `response ~ predictors`."""
    if not isinstance(text, str):
        raise RvalidError(f"The formula must be text, such as 'y ~ x', not {type(text).__name__}.")
    return _parse_formula(text)


@lru_cache(maxsize=256)
def _parse_formula(text: str) -> Formula:
    parser = _Parser(text)
    response = None if parser.next.text == "~" else parser.expression()
    if parser.next.kind == "end":
        raise RvalidError(f"The formula {clip(text)!r} has no '~'. Write it as 'response ~ predictors'.")
    parser.expect("~")
    predictors = parser.expression()
    parser.expect("")
    return Formula(response, predictors)


def parse_expression(text: str) -> Node:
    """Parse an expression that stands alone, such as the weights `1 / x`."""
    parser = _Parser(text)
    node = parser.expression()
    parser.expect("")
    return node


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def _tokens(text: str) -> list[_Token]:
    tokens = []
    for found in _TOKEN.finditer(text):
        if found.lastgroup != "space":
            spelling = "^" if found[0] == "**" else found[0]
            tokens.append(_Token(str(found.lastgroup), spelling, found.start()))
    return [*tokens, _Token("end", "", len(text))]


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise RvalidError(f"The formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}. Try 'y ~ .'.")
        self.tokens = _tokens(text)
        self.text = text
        self.at = 0
        self.depth = 0

    @property
    def next(self) -> _Token:
        return self.tokens[self.at]

    def take(self) -> _Token:
        self.at += 1
        return self.tokens[self.at - 1]

    def expect(self, text: str) -> None:
        if self.next.text != text:
            self.fail()
        self.at += 1

    def fail(self) -> NoReturn:
        kind, text, start = self.next
        if kind == "end":
            raise RvalidError(f"The formula {clip(self.text)!r} ends too soon: a term or a ')' is missing.")
        if text == "$" or (text == "[" and self.tokens[self.at + 1].text[:1] in ("[", "'", '"')):
            raise _names_its_table(self.text)
        spaced = "Join terms with +, and put a name with spaces or a leading digit in `backticks`."
        hint = _HINTS.get(text, "" if kind == "operator" else spaced)
        near = self.text[max(0, start - 30) : start + 30]
        raise RvalidError(
            f"Unexpected {clip(text)!r} at character {start + 1} of the formula, in {near!r}. {hint}".strip()
        )

    def expression(self, least: int = 1) -> Node:
        """An operand, and the operators after it whose precedence is at least `least`."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise _too_deep()
        left = self.operand()
        if self.next.text == "[" and self.tokens[self.at + 1].text == ",":
            self.at += 2
            left = Call("[", ((None, left), (None, self.expression())))
            self.expect("]")
        while (level := _BINARY.get(self.next.text, 0)) >= least:
            rest: list[tuple[str, Node]] = []
            while _BINARY.get(self.next.text) == level:
                if level == _BINARY["<"] and rest:
                    raise RvalidError("Comparisons cannot be chained in a formula. Write a < x & x < b.")
                operator = self.take().text
                rest.append((operator, self.expression(level if operator == "^" else level + 1)))
            left = Chain(left, tuple(rest))
        self.depth -= 1
        return left if self.depth else self.checked(left)

    def checked(self, root: Node) -> Node:
        """Refuse a tree that is deep on its left, which the parser's own depth does not show."""
        level = [root]
        for _ in range(MAX_NESTING):
            level = [child for node in level for child in children(node)]
            if not level:
                return root
        raise _too_deep()

    def operand(self) -> Node:
        kind, text, _ = self.next
        if text not in ("(", *_PREFIX) and kind in ("operator", "other", "end"):
            self.fail()
        self.take()
        if text == "(":
            inner = self.expression()
            self.expect(")")
            return Unary("(", inner)
        if kind == "operator":
            return Unary(text, self.expression(_PREFIX[text]))
        if kind == "number":
            value = float(text.rstrip("L"))
            return Literal(value, number_text(value))
        if kind == "string":
            string = re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescape, text[1:-1], flags=re.DOTALL)
            return Literal(string, '"' + string.replace("\\", "\\\\").replace('"', '\\"') + '"')
        if kind == "name" and self.next.text == "(":
            return self.call(text)
        return _CONSTANTS.get(text) or Name(text.strip("`"))

    def call(self, function: str) -> Node:
        self.expect("(")
        arguments: list[tuple[str | None, Node]] = []
        while self.next.text != ")":
            if arguments:
                self.expect(",")
            name = None
            if self.next.kind in ("name", "backticked", "string") and self.tokens[self.at + 1].text == "=":
                name = self.take().text.strip("`\"'")
                self.take()
            arguments.append((name, self.expression()))
        self.take()
        match function, arguments:
            case "Q", [(None, Literal(str(column)))]:
                return Name(column)
        call = Call(function, tuple(arguments))
        return Lag(deparse(self.checked(call)), call) if function in ("lag", "dplyr::lag") else call


def _unescape(match: re.Match[str]) -> str:
    escape = match[1]
    if len(escape) > 1:
        return chr(int(escape.removeprefix("u"), 16))
    return {"n": "\n", "t": "\t"}.get(escape, escape)


def _names_its_table(text: str) -> RvalidError:
    bare = _TABLE_PREFIX.sub(lambda found: found["after_dollar"] or deparse(Name(found["in_brackets"])), text)
    example = clip(bare) if bare != text else "y ~ x"
    return RvalidError(
        f"A formula names its columns alone, as x and not data$x. Write {example!r}, and pass the table as data=."
    )


def _too_deep() -> RvalidError:
    return RvalidError(f"The formula is nested more than {MAX_NESTING} deep. Compute its inner parts as columns.")
