"""From a frame to the complete rows that one or several models share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables, check_finite, check_levels, evaluate, lay_out
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.missing import complete_rows
from rvalid.formula.reading import doubts, read_new
from rvalid.formula.syntax import deparse
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Value
from rvalid.frames import shifted_columns
from rvalid.models.model import FormulaModel, Model, Sample
from rvalid.models.outcomes import Outcome, new_outcome


@dataclass(frozen=True, eq=False)
class Prepared:
    """A sample for each model, on the `rows` of the frame that all can use."""

    samples: list[Sample]
    rows: Ints
    messages: list[str]
    learned_responses: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class _Evaluated:
    model: FormulaModel
    table: Table
    variables: Variables
    design: Design
    name: str
    response: Value
    response_learns: bool

    def values(self) -> list[tuple[str, Value]]:
        weights = self.table.columns.get(self.model.weights_key)
        return [(self.name, self.response), *self.variables.items(), *([("the weights", weights)] if weights else [])]

    def kept(self, rows: Ints | None) -> tuple[Value, Any]:
        """The response and the prior weights on some rows."""
        response, weights = self.response, self.model.prior_weights(self.table)
        if rows is not None:
            response, weights = response.take(rows), None if weights is None else weights[rows]
        check_finite(self.name, response)
        return response, weights


def _evaluate(model: FormulaModel, table: Table, learned: Design | None = None) -> _Evaluated:
    """Evaluate a model's response and terms, or replay them if they have been learned on other rows."""
    terms = model.terms(table.header)
    assert terms.response is not None
    if learned is None:
        variables, design = evaluate(terms, table, model.env)
    else:
        replay = Evaluator(table, model.env, learned.store, new_rows=True)
        variables, design = {label: replay.variable(node) for label, node in terms.variables.items()}, learned
    evaluator = Evaluator(table, model.env, design.store, new_rows=learned is not None)
    response = evaluator.variable(terms.response)
    # Levels, and a user's function that is known to go row by row, take nothing from the other rows' values.
    states = [design.store[call] for call, effect in evaluator.effects.items() if effect != "levels"]
    learns = any(state is not True and not (isinstance(state, tuple) and isinstance(state[0], str)) for state in states)
    return _Evaluated(model, table, variables, design, deparse(terms.response), response, learns)


def prepare(models: Sequence[Model], frame: pd.DataFrame) -> Prepared:
    """Read and check the data for models, and drop the rows where any of them has a missing value."""
    tables = [Table(model.read(frame), len(frame), tuple(frame.columns)) for model in models]
    evaluated = [
        [_evaluate(part, table) for part in model.parts()] for model, table in zip(models, tables, strict=True)
    ]
    everything = [each for parts in evaluated for each in parts]
    rows, messages = complete_rows((value for each in everything for value in each.values()), len(frame))
    messages += shifted_columns(frame)
    subset = rows if len(rows) < len(frame) else None
    for each in everything:
        check_levels(lay_out(each.variables, each.design, len(rows), subset)[1])
        messages += doubts(each.design.terms, each.table)
    samples = [
        Sample(
            table if subset is None else table.take(rows),
            _shared_outcome(parts, subset),
            context=None if subset is None else (table, rows),
        )
        for table, parts in zip(tables, evaluated, strict=True)
    ]
    messages += [sample.outcome.caution for sample in samples if sample.outcome.caution]
    learned = tuple(dict.fromkeys(each.name for each in everything if each.response_learns))
    return Prepared(samples, rows, list(dict.fromkeys(messages)), learned)


def prepare_test(models: Sequence[Model], training: Prepared, frame: pd.DataFrame) -> Prepared:
    """As `prepare`, for separate test rows, which are read and coded as the training rows were."""
    evaluated = []
    for model, sample in zip(models, training.samples, strict=True):
        source = sample.context[0] if sample.context else sample.table
        table = read_new(frame, source, [node for part in model.parts() for node in part.nodes(source.header)])
        if sample.outcome.trials_are_weights:
            table = replace(table, columns={**table.columns, **model.parts()[0].read_weights(frame)})
        evaluated.append([_evaluate(part, table, _evaluate(part, source).design) for part in model.parts()])
    values = (value for parts in evaluated for each in parts for value in each.values())
    rows, messages = complete_rows(values, len(frame), " of test")
    samples = [
        Sample(parts[0].table.take(rows), new_outcome(sample.outcome, *parts[0].kept(rows)))
        for sample, parts in zip(training.samples, evaluated, strict=True)
    ]
    return Prepared(samples, rows, messages)


def _shared_outcome(parts: list[_Evaluated], rows: Ints | None) -> Outcome:
    first, *others = (each.model.outcome(each.name, *each.kept(rows)) for each in parts)
    for other in others:
        alike = (first.kind == "binary", first.trials_are_weights) == (other.kind == "binary", other.trials_are_weights)
        if not (alike and same_response(first, other) and same_trials(first.trials, other.trials)):
            raise RvalidError(
                f"The candidates must all predict the same response in the same way, but {first.name!r} "
                f"({first.kind}) and {other.name!r} ({other.kind}) differ."
            )
    if any(other.family != first.family for other in others) and first.kind != "binary":
        return replace(first, kind="numeric", family="gaussian")
    return first


def same_response(a: Outcome, b: Outcome) -> bool:
    """Whether errors in predicting the two can be compared."""
    return bool(np.allclose(a.values, b.values, rtol=1e-12, atol=0))


def same_trials(a: Floats | None, b: Floats | None) -> bool:
    """Whether each row counts as the same number of cases."""
    return a is b if a is None or b is None else np.array_equal(a, b)
