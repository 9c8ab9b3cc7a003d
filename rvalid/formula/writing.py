"""From terms back to the text of a formula."""

from collections.abc import Iterable

from rvalid.formula.parser import Formula, parse_expression, parse_formula
from rvalid.formula.syntax import Call, Chain, Name, Node, Unary, deparse, names_in
from rvalid.formula.terms import Term, Terms, all_terms


def write_formula(like: Terms, terms: Iterable[Term]) -> str:
    """A formula with these terms, and with the response, intercept and special terms, such as offsets, of `like`."""
    others = [*like.smooths, *like.strata, *(bar.label for bar in like.bars), *like.offsets]
    parts = [":".join(map(_as_variable, term)) for term in terms] + [_as_variable(label) for label in others]
    right = " + ".join(parts) or "1"
    return _joined(like.response, right if like.intercept else f"{right} - 1")


def update_formula(old: str, new: str, header: tuple[str, ...] = ()) -> str:
    """R's `update.formula`: a `.` in `new` stands for the same side of `old`.

    A `.` in `old` stands for the columns in `header`. With no header it stays, and the result is not simplified.
    """
    before = parse_formula(old)
    if header and "." in names_in(before.predictors):
        expanded = all_terms(before, header)
        before = parse_formula(write_formula(expanded, expanded.terms))
    after = substituted(before, parse_formula(new))
    if "." in names_in(after.predictors):
        return _joined(after.response, deparse(after.predictors))
    terms = all_terms(after, ())
    # As in R, a response that also stands on the right is kept, so that fitting can remark on it.
    repeated = [(deparse(after.response),)] if after.response and terms.response_repeated else []
    return write_formula(terms, [*terms.terms, *repeated])


def substituted(old: Formula, new: Formula) -> Formula:
    """`new`, with each `.` replaced by the same side of `old`. If `new` has no response it keeps the old one."""
    response = new.response or old.response
    if new.response and old.response:
        response = _without_dot(new.response, old.response)
    return Formula(response, _without_dot(new.predictors, old.predictors))


def _without_dot(node: Node, meaning: Node) -> Node:
    def as_operand(part: Node) -> Node:
        if part == Name(".") and isinstance(meaning, Chain | Unary):
            return Unary("(", meaning)
        return _without_dot(part, meaning)

    match node:
        case Name("."):
            return meaning
        case Call(function, arguments):
            return Call(function, tuple((name, _without_dot(value, meaning)) for name, value in arguments))
        case Unary(operator, operand):
            return Unary(operator, as_operand(operand))
        case Chain(first, rest):
            return Chain(as_operand(first), tuple((operator, as_operand(right)) for operator, right in rest))
    return node


def _as_variable(label: str) -> str:
    """A variable such as `x > 2` or `1 | g` needs parentheses to stand among terms."""
    return f"({label})" if isinstance(parse_expression(label), Chain | Unary) else label


def _joined(response: Node | None, right: str) -> str:
    return f"{deparse(response)} ~ {right}" if response else f"~ {right}"
