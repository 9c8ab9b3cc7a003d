"""A paper's linear predictor, as it is written down. Only the coefficients' names tell what is a factor."""

import numpy as np

from rvalid.errors import RvalidError
from rvalid.formula.syntax import Call, Name, Node, names_in
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Numbers
from rvalid.models.published.coefficients import INTERCEPT, Equation
from rvalid.rules.notation import operand, string
from rvalid.rules.score import Levels, Score
from rvalid.rules.spelling import Speller
from rvalid.rules.sums import Sum, product, single, weighted
from rvalid.text import clip

_MADE_UP = Numbers(np.arange(1.0, 101))


def published_score(equation: Equation) -> Score:
    variables = equation.terms.variables
    names = [name for node in variables.values() for name in names_in(node) if name not in (*equation.env, "pi")]
    speller = Speller(Table(dict.fromkeys(names, _MADE_UP), len(_MADE_UP), ()), equation.env, {})
    columns, factors, required = {}, [], []
    for label, node in variables.items():
        endings = equation.named_levels(label) or [""]
        columns[label], levels = _variable(speller, label, node, endings)
        factors += [levels] if levels else []
        required += [text for column in columns[label].values() for key in column for text in key][:1]
    parts: list[tuple[float, Sum]] = [(equation.coefficients.get(INTERCEPT, 0.0), {(): 1.0})]
    for term, given in equation.by_term.items():
        for endings_of_term, coefficient in given.items():
            own = (columns[label][ending] for label, ending in zip(term, endings_of_term, strict=True))
            parts.append((coefficient, product(own)))
    parts += [(1, columns[label][""]) for label in equation.terms.offsets]
    return Score(weighted(parts), tuple(required), tuple(factors))


def _variable(speller: Speller, label: str, node: Node, endings: list[str]) -> tuple[dict[str, Sum], Levels | None]:
    """Its columns by the endings of their names, and if it is a factor of a column, the levels that it may have."""
    text = speller.as_given(node)
    try:
        value = speller.value(node)
    except RvalidError:  # It needs text or dates.
        value = None
    if isinstance(value, Numbers) and value.kind == "logical":
        return {"TRUE": single(speller.text(node)), "FALSE": single(f"!{operand(speller.text(node))}")}, None
    if isinstance(value, Numbers):
        found = speller.columns(node)
        names = [""] if len(found) == 1 else value.names or [str(j + 1) for j in range(len(found))]
        if set(endings) <= set(names):
            return dict(zip(names, found, strict=True)), None
    if endings == [""]:
        return {"": single(text)}, None
    if ".L" in endings or (isinstance(value, Factor) and value.contrast and not _is_dummies(value)):
        raise RvalidError(
            f"The contrasts of {clip(label)} depend on levels that a published model does not know until it has data. "
            "Give the model a coefficient for each level but the reference."
        )
    is_relabelled = isinstance(node, Call) and any(name == "labels" for name, _ in node.arguments)
    leaf, *others = speller.leaves(node)
    if isinstance(leaf, Name) and not others and not is_relabelled and not speller.is_closed(node):
        text = speller.as_given(leaf)
    conditions = {level: f"{operand(text)} == {string(level)}" for level in endings}
    levels = Levels(label, conditions, has_unnamed_reference=True) if text == speller.as_given(leaf) else None
    return {level: single(test) for level, test in conditions.items()}, levels if isinstance(leaf, Name) else None


def _is_dummies(factor: Factor) -> bool:
    """Whether its columns are named for the levels that they indicate."""
    assert factor.contrast is not None
    return factor.contrast.name in ("treatment", "SAS") and not factor.contrast.numbered
