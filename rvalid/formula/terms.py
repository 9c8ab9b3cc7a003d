"""A formula's terms in R's order, with its offsets, strata and random effects set apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from rvalid.errors import RvalidError
from rvalid.formula.algebra import Algebra, members
from rvalid.formula.parser import Formula, parse_formula
from rvalid.formula.syntax import Chain, Name, Node, deparse, is_bar, is_call, names_in
from rvalid.text import clip

Term = tuple[str, ...]
"""The labels of the variables that a term multiplies."""


@dataclass(frozen=True)
class Bar:
    """Random effects, written `(effects | group)`, or with `||` if they are not correlated."""

    effects: Node
    group: Node
    correlated: bool
    label: str


@dataclass(frozen=True)
class Terms:
    """An expanded formula. A variable is any expression between the term operators, keyed by R's label for it.

    `offsets` and `strata` are variables that make no columns of their own. What `bars` use is not among `variables`.
    `smooths` are the labels of a gam's s() terms, whose covariates are among `variables`.
    `from_dot` names the columns that are variables only because `.` stands for them.
    """

    response: Node | None
    variables: dict[str, Node]
    terms: tuple[Term, ...]
    offsets: tuple[str, ...]
    intercept: bool
    subtracted: tuple[Node, ...]
    response_repeated: bool
    strata: tuple[str, ...] = ()
    bars: tuple[Bar, ...] = ()
    smooths: tuple[str, ...] = ()
    from_dot: tuple[str, ...] = ()


@lru_cache(maxsize=256)
def expand(formula: str, header: tuple[str, ...], specials: tuple[str, ...] = ()) -> Terms:
    """Expand a formula, in which `.` stands for the columns in `header` that the response does not use.

    `specials` says which of "Surv", "strata" and "|" the model gives a meaning to.
    """
    terms = all_terms(parse_formula(formula), header)
    if terms.response and is_call(terms.response, "Surv") and "Surv" not in specials:
        raise RvalidError(
            f"{clip(deparse(terms.response))} is a censored response, which this model cannot fit. Use coxph()."
        )
    terms = _with_bars_apart(terms)
    if terms.bars and "|" not in specials:
        raise RvalidError(
            f"{clip(terms.bars[0].label)!r} looks like a random effect, which this model does not fit. Use lmer() or "
            "glmer(). To keep related rows in one fold use groups=; for a logical 'or' write I(a | b)."
        )
    return _with_strata_apart(terms) if "strata" in specials else terms


def all_terms(formula: Formula, header: tuple[str, ...]) -> Terms:
    """R's `terms`, in which strata and random effects are terms like any other."""
    used = names_in(formula.response, within_lags=True) if formula.response else []
    algebra = Algebra([name for name in header if name not in used])
    response_bit = algebra.variable(formula.response) if formula.response else 0
    found = algebra.encode(formula.predictors, adding=True)
    labels = list(algebra.nodes)
    nodes = list(algebra.nodes.values())
    offsets = [i for i, node in enumerate(nodes) if is_call(node, "offset")]
    offset_bits = sum(1 << i for i in offsets)
    kept = [members(term) for term in found if term != response_bit and not term & offset_bits]
    active = {i for term in kept for i in term}.union(offsets)
    named = {*used, *names_in(formula.predictors)}
    return Terms(
        response=formula.response,
        variables={labels[i]: nodes[i] for i in sorted(active)},
        terms=tuple(tuple(labels[i] for i in term) for term in sorted(kept, key=len)),
        offsets=tuple(labels[i] for i in offsets),
        intercept=algebra.intercept,
        subtracted=tuple(node for i, node in enumerate(nodes) if i not in active and node is not formula.response),
        response_repeated=response_bit in found,
        from_dot=tuple(
            node.name for i in sorted(active) if isinstance(node := nodes[i], Name) and node.name not in named
        ),
    )


def _with_bars_apart(terms: Terms) -> Terms:
    bars = {label: _bar(node) for label, node in terms.variables.items() if isinstance(node, Chain) and is_bar(node)}
    for term in terms.terms:
        if len(term) > 1 and (crossed := bars.keys() & set(term)):
            raise RvalidError(
                f"The random effect ({clip(min(crossed))}) cannot be part of an interaction. Join it to the other "
                "terms with +; for a logical 'or' write I(a | b)."
            )
    return replace(
        terms,
        variables={label: node for label, node in terms.variables.items() if label not in bars},
        terms=tuple(term for term in terms.terms if term[0] not in bars),
        bars=tuple(bars.values()),
    )


def _bar(node: Chain) -> Bar:
    if len(node.rest) > 1:
        raise RvalidError(
            f"{clip(deparse(node))!r} has more than one bar. Put each random effect in its own parentheses, as in "
            "(1 | a) + (1 | b); for a logical 'or' write I(a | b | c)."
        )
    operator, group = node.rest[0]
    return Bar(node.first, group, correlated=operator == "|", label=deparse(node))


def _with_strata_apart(terms: Terms) -> Terms:
    strata = tuple(label for label, node in terms.variables.items() if is_call(node, "strata"))
    return replace(terms, terms=tuple(term for term in terms.terms if not set(term) <= set(strata)), strata=strata)


def droppable(terms: Sequence[Term]) -> list[Term]:
    """The terms that lie within no other, and so can be dropped on their own. In R: `drop.scope`."""
    interactions = [set(term) for term in terms if len(term) > 1]
    return [term for term in terms if not any(set(term) < other for other in interactions)]
