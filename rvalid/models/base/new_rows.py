"""Other rows than a fit's own, read and coded as its own were."""

from dataclasses import replace
from typing import Any

import pandas as pd

from rvalid.arrays import Floats
from rvalid.formula.design import check_finite
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.missing import complete_rows
from rvalid.formula.reading import read_columns, read_new
from rvalid.formula.strays import check_totals
from rvalid.formula.syntax import Node, deparse
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Numbers, Value
from rvalid.frames import check_columns_in_place
from rvalid.models.base.model import Fit
from rvalid.models.base.preparation import Prepared, rows_with_weight, weights_in_new_rows
from rvalid.models.base.sample import Sample
from rvalid.responses.response import Response


def response_node(fit: Fit) -> Node:
    return fit.model.parts()[0].response_node(fit.sample.table.header)


def learned_by_response(fit: Fit) -> dict[str, Any]:
    """What the response took from the fit's rows, as `y > median(y)` takes the median."""
    part = fit.model.parts()[0]
    evaluator = Evaluator(fit.sample.whole_table, part.env, part.response_store())
    if fit.sample.table.n:
        evaluator.variable(response_node(fit))
    return evaluator.store


def never_filled(fit: Fit) -> dict[str, Node]:
    """The offsets and grouping factors that the fit uses, which no imputation fills."""
    used = set(map(deparse, fit.trained.needs()))
    parts = (replace(part, accepts_gaps=True) for part in fit.model.parts())
    nodes = (node for part in parts for node in part.never_filled(fit.sample.table.header).values())
    return {deparse(node): node for node in nodes if deparse(node) in used}


def replayed_response(fit: Fit, frame: pd.DataFrame) -> Value:
    """The response of new rows, with what it learned from the fit's."""
    node, env = response_node(fit), fit.model.parts()[0].env
    if fit.sample.table.n:
        table = read_new(frame, fit.sample.table, [node])
    else:
        table = Table(read_columns([node], frame, env), len(frame), ())
    return Evaluator(table, env, learned_by_response(fit), new_rows=True).variable(node)


def coded_response(fit: Fit, value: Value, weights: Floats | None) -> Response:
    """With the fit's classes and event. A published model has seen none, so the new rows decide."""
    name = deparse(response_node(fit))
    check_finite(name, value)
    if fit.sample.table.n:
        return fit.sample.response.code(value, weights)
    return fit.model.parts()[0].code_response(name, value, weights)


def prepare_new(fits: list[Fit], frame: pd.DataFrame) -> Prepared:
    """A sample of the rows that all the fits can score. Only the columns that a fit ended up using are needed."""
    check_columns_in_place(frame)
    tables = [fit.read(frame) for fit in fits]
    responses = [replayed_response(fit, frame) for fit in fits]
    trials = [_trials(fit, frame) for fit in fits]
    required = [(deparse(response_node(fit)), value) for fit, value in zip(fits, responses, strict=True)]
    required += [("the weights", value) for value in trials if value is not None]
    for fit, table in zip(fits, tables, strict=True):
        required += _variables(fit, table)
    rows, messages = complete_rows(required, len(frame))
    dropped = len(frame) - len(rows)
    for fit, table, value in zip(fits, tables, responses, strict=True):
        check_totals(replace(table, columns={deparse(response_node(fit)): value, **table.columns}), frame, rows)
    given = [weights_in_new_rows(fit.model.parts()[0], fit.sample.response, frame) for fit in fits]
    rows, said = rows_with_weight(rows, given)
    messages += said
    samples = []
    for fit, table, value, weights in zip(fits, tables, responses, trials, strict=True):
        response = coded_response(fit, value.take(rows), None if weights is None else weights.values[rows])
        samples.append(Sample(table.keep(rows), response))
        messages += fit.trained.check_new_rows(samples[-1].table)
    return Prepared(samples, rows, dropped, list(dict.fromkeys(messages)))


def _trials(fit: Fit, frame: pd.DataFrame) -> Numbers | None:
    if not fit.sample.response.needs_weights:
        return None
    (weights,) = fit.model.parts()[0].read_weights(frame).values()
    assert isinstance(weights, Numbers)
    return weights


def _variables(fit: Fit, table: Table) -> list[tuple[str, Value]]:
    """The values without which the fit cannot predict a row."""
    final = fit.trained.final
    if all(part.accepts_gaps for part in fit.model.parts()):
        evaluator = Evaluator(table, final.design.env, dict(final.design.store), new_rows=True)
        return [(label, evaluator.variable(node)) for label, node in never_filled(fit).items()]
    evaluator = Evaluator(fit.trained.inputs(table), final.design.env, dict(final.design.store), new_rows=True)
    return [(deparse(node), evaluator.variable(node)) for node in final.needs()]
