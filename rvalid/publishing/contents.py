"""All that is kept of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rvalid.families import Family
from rvalid.formula.functions.catalogue import CONSTANTS
from rvalid.formula.syntax import Call, deparse, names_in, walk
from rvalid.formula.values.vectors import Value
from rvalid.models.base.abilities import HasCoefficients, HasDistribution
from rvalid.models.base.model import Fit
from rvalid.models.base.new_rows import learned_by_response, response_node
from rvalid.models.base.recalibrating import HasOwnRecalibration
from rvalid.responses.response import Response
from rvalid.rules.notation import parsed
from rvalid.rules.rule import Rule
from rvalid.rules.spelling import Speller


@dataclass(frozen=True, eq=False, kw_only=True)
class Contents:
    """`response` and `columns` have no rows, only their types. A published model's columns have no type either.

    `outcome` is the response's arithmetic. `call` and `label` are the words by which the fit was known.
    """

    call: str
    label: str
    outcome: str
    response: Response
    event: Any
    weights: str | None
    family: Family | None
    count_dispersion: float | None
    has_own_recalibration: bool
    columns: Mapping[str, Value | None]
    functions: tuple[str, ...]
    coefficients: pd.Series
    rule: Rule


def contents_of(fit: Fit, rule: Rule) -> Contents:
    part, coefficients = fit.model.parts()[0], fit.trained.can(HasCoefficients)
    assert coefficients is not None
    spread = fit.trained.can(HasDistribution) if fit.model.traits.has_distribution else None
    speller = Speller(fit.sample.whole_table, part.env, learned_by_response(fit))
    outcome = _outcome(fit, speller)
    weights = part.weights if isinstance(part.weights, str) else None
    if weights is not None and part.env and weights not in fit.frame.columns:
        weights = speller.as_given(parsed(weights))
    nodes = [parsed(text) for text in dict.fromkeys([*rule.required(), *rule.texts()])]
    called = (each.function for node in [*nodes, parsed(outcome)] for each in walk(node) if isinstance(each, Call))
    return Contents(
        call=repr(fit.model),
        label=fit.model.label,
        outcome=outcome,
        response=fit.sample.response,
        event=part.event,
        weights=weights,
        family=fit.model.traits.family,
        count_dispersion=spread.count_dispersion if spread else None,
        has_own_recalibration=fit.trained.final.can(HasOwnRecalibration) is not None,
        columns=_columns(fit, rule),
        functions=tuple(name for name in dict.fromkeys(called) if name in functions_of(fit)),
        coefficients=coefficients.coefficients(),
        rule=rule,
    )


def functions_of(fit: Fit) -> dict[str, Any]:
    env = {**fit.model.parts()[0].env, **fit.trained.design.env}
    return {name: item for name, item in env.items() if callable(item)}


def _outcome(fit: Fit, speller: Speller) -> str:
    node = response_node(fit)
    learns = any(speller.function(part) in ("cut", "scale") and deparse(part) in speller.store for part in walk(node))
    return speller.text(node) if learns else speller.as_given(node)


def _columns(fit: Fit, rule: Rule) -> dict[str, Value | None]:
    """Those of the data that the rule reads, in the types that the earliest fit gave them."""
    known = {
        name: value for each in (fit, *fit.model.earlier_fits()) for name, value in each.sample.table.columns.items()
    }
    made = {name for part in rule.parts() for name in part.made_columns()}
    required = [name for text in rule.required() for name in names_in(parsed(text))]
    others = [name for text in rule.texts() for name in names_in(parsed(text)) if name not in made]
    filled = [name for part in rule.parts() for name in part.filled_columns()]
    names = [name for name in dict.fromkeys([*required, *others, *filled]) if name in known or name not in CONSTANTS]
    return {name: known[name].take(np.arange(0)) if name in known else None for name in names}
