"""From a frame to the rows that one or several models can all use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables, check_finite, check_levels, evaluate, lay_out
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.missing import complete_rows
from rvalid.formula.reading import doubts, read_new
from rvalid.formula.syntax import deparse, names_in
from rvalid.formula.terms import Terms
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Numbers, Value
from rvalid.frames import shifted_columns
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.responses.response import Response
from rvalid.text import clip


class Reader(Protocol):
    """As much of a model as preparing its data needs."""

    def parts(self) -> Sequence[Specification]: ...

    def read(self, frame: pd.DataFrame) -> dict[str, Value]: ...


@dataclass(frozen=True, eq=False)
class Prepared:
    """A sample for each model, on the `rows` of the frame that all can use. `dropped` rows had missing values."""

    samples: list[Sample]
    rows: Ints
    dropped: int
    messages: list[str]
    learned_responses: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class _Evaluated:
    """One formula's variables and response, in every row of a table."""

    part: Specification
    table: Table
    variables: Variables
    others: Variables
    design: Design
    name: str
    response: Value
    response_learns: bool

    def required(self) -> Iterator[tuple[str, Value]]:
        """The values without which a row is dropped."""
        yield self.name, self.response
        yield from self.variables.items()
        yield from self.others.items()
        if weights := self.table.columns.get(self.part.weights_key):
            yield "the weights", weights

    def kept(self, rows: Ints | None) -> tuple[Value, Floats | None]:
        """The response and the prior weights on some rows."""
        response = self.response if rows is None else self.response.take(rows)
        check_finite(self.name, response)
        weights = self.part.prior_weights(self.table)
        return response, weights if weights is None or rows is None else weights[rows]


def _evaluate(part: Specification, table: Table, learned: Design | None = None) -> _Evaluated:
    """Evaluate a formula's response and terms, or replay them if they have been learned on other rows."""
    terms = part.terms(table.header)
    assert terms.response is not None
    predictors = table
    if part.accepts_gaps:
        predictors = _with_stand_ins(table, table if learned is None else learned.source, may_have_gaps(terms))
    if learned is None:
        variables, design = evaluate(terms, predictors, part.env)
    else:
        design = learned
        replay = Evaluator(predictors, part.env, learned.store, new_rows=True)
        variables = {label: replay.variable(node) for label, node in terms.variables.items()}
    beside = Evaluator(predictors, part.env, design.store, new_rows=learned is not None)
    others = {label: beside.variable(node) for label, node in part.other_variables(table.header).items()}
    known = part.response_store()
    design.store.update(known)
    evaluator = Evaluator(table, part.env, design.store, new_rows=learned is not None)
    response = evaluator.variable(terms.response)
    calls = [call for call, effect in evaluator.effects.items() if effect != "levels" and call not in known]
    learns = any(_is_summary(design.store[call]) for call in calls)
    return _Evaluated(part, table, variables, others, design, deparse(terms.response), response, learns)


def may_have_gaps(terms: Terms) -> list[str]:
    """The names whose gaps a model can accept: those of its predictors, unless an offset needs them too."""
    in_offsets = {name for label in terms.offsets for name in names_in(terms.variables[label])}
    return [name for node in terms.variables.values() for name in names_in(node) if name not in in_offsets]


def _with_stand_ins(table: Table, source: Table, names: Iterable[str]) -> Table:
    """The table with a middling value of `source` in those columns' gaps, so that poly(x, 2) can be checked.

    This serves only to find the usable rows. No model sees these values.
    """
    columns = dict(table.columns)
    for name in names:
        value = columns.get(name)
        if value is None or not value.missing().any() or name not in source.columns:
            continue
        known = source.columns[name]
        seen = known.take(np.flatnonzero(~known.missing()))
        if len(seen) == 0:
            raise RvalidError(f"Column {clip(name)!r} has no value in any row. Take it out of the formula.")
        if isinstance(value, Factor) and isinstance(seen, Factor):
            columns[name] = replace(value, codes=np.where(value.missing(), seen.codes[0], value.codes))
        elif isinstance(value, Numbers) and isinstance(seen, Numbers):
            middle = np.quantile(seen.values, 0.5, axis=0, method="lower")
            columns[name] = replace(value, values=np.where(np.isnan(value.values), middle, value.values))
    return replace(table, columns=columns)


def _is_summary(state: Any) -> bool:
    """Labels, and a user's function that is known to go row by row, take nothing from the other rows' values."""
    is_labels = isinstance(state, tuple) and isinstance(state[0], str)
    return state is not True and not is_labels


def prepare(models: Sequence[Reader], frame: pd.DataFrame) -> Prepared:
    """Read and check the data for models, and drop the rows where any of them lacks a value."""
    tables = [Table(model.read(frame), len(frame), tuple(frame.columns)) for model in models]
    by_model = [[_evaluate(part, table) for part in model.parts()] for model, table in zip(models, tables, strict=True)]
    everything = [each for parts in by_model for each in parts]
    rows, dropped, messages = _usable_rows(everything, frame)
    messages += shifted_columns(frame)
    kept = rows if len(rows) < len(frame) else None
    for each in everything:
        check_levels(lay_out(each.variables, each.design, len(rows), kept)[1])
        messages += doubts(each.design.terms, each.table)
    samples = []
    for table, parts in zip(tables, by_model, strict=True):
        response = _shared_response(parts, kept)
        if kept is None:
            samples.append(Sample(table, response))
        else:
            samples.append(Sample(table.keep(rows), response, context=(table, rows)))
    messages += [sample.response.caution for sample in samples if sample.response.caution]
    learned = tuple(dict.fromkeys(each.name for each in everything if each.response_learns))
    return Prepared(samples, rows, dropped, list(dict.fromkeys(messages)), learned)


def _usable_rows(evaluated: list[_Evaluated], frame: pd.DataFrame) -> tuple[Ints, int, list[str]]:
    """The complete rows within the models' subset, the number of incomplete ones there, and what to say of those."""
    values: Iterable[tuple[str, Value]] = (value for each in evaluated for value in each.required())
    subsets = list(dict.fromkeys(each.part.subset for each in evaluated))
    if len(subsets) > 1:
        raise RvalidError("The models have different subsets, so they share no rows. Give them the same subset=.")
    selected = evaluated[0].part.selected(frame)
    if selected is None:
        rows, messages = complete_rows(values, len(frame))
        return rows, len(frame) - len(rows), messages
    within = np.flatnonzero(selected)
    if len(within) == 0:
        raise RvalidError(f"No row meets subset={subsets[0]!r}.")
    rows, messages = complete_rows(((label, value.take(within)) for label, value in values), len(within))
    return within[rows], len(within) - len(rows), messages


def prepare_test(models: Sequence[Reader], training: Sequence[Sample], frame: pd.DataFrame, name: str) -> Prepared:
    """As `prepare`, for the separate test rows called `name`, which are read and coded as the training rows were."""
    by_model = []
    for model, sample in zip(models, training, strict=True):
        source = sample.whole_table
        table = read_new(frame, source, [node for part in model.parts() for node in part.nodes(source.header)])
        if sample.response.needs_weights:
            table = replace(table, columns={**table.columns, **model.parts()[0].read_weights(frame)})
        by_model.append([_evaluate(part, table, _evaluate(part, source).design) for part in model.parts()])
    values = (value for parts in by_model for each in parts for value in each.required())
    rows, messages = complete_rows(values, len(frame), f" of {name}")
    samples = [
        Sample(first.table.keep(rows), sample.response.code(*first.kept(rows)))
        for sample, (first, *_) in zip(training, by_model, strict=True)
    ]
    return Prepared(samples, rows, len(frame) - len(rows), messages)


def _shared_response(parts: list[_Evaluated], rows: Ints | None) -> Response:
    first, *others = (each.part.code_response(each.name, *each.kept(rows)) for each in parts)
    for other in others:
        shared = first.shared_with(other)
        if shared is None:
            raise RvalidError(
                f"The candidates must all predict the same response in the same way, but {first.name!r} "
                f"({first.kind}) and {other.name!r} ({other.kind}) differ. {first.matching_advice}".strip()
            )
        first = shared
    return first
