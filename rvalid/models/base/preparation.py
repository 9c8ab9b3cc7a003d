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
from rvalid.formula.history import Clock, History, LaggedTable
from rvalid.formula.lags import with_lags
from rvalid.formula.missing import complete_rows, why_incomplete
from rvalid.formula.reading import data_warnings, read_behind_lags, read_new
from rvalid.formula.strays import check_row_numbers, check_totals
from rvalid.formula.syntax import Name, deparse, names_in, number_text, walk
from rvalid.formula.terms import Terms
from rvalid.formula.values.columns import Table, to_value
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor
from rvalid.frames import check_columns_in_place, column
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.responses.response import Response
from rvalid.splits.times import times_of
from rvalid.text import clip, counted


class Reader(Protocol):
    """The methods of `Model` that preparing its data needs."""

    def parts(self) -> Sequence[Specification]: ...

    def read(self, frame: pd.DataFrame) -> dict[str, Value]: ...


@dataclass(frozen=True, eq=False)
class Prepared:
    """A sample for each model, on the `rows` of the frame that all can use. `dropped` rows had missing values.

    `subset` has the rows that the models' subset keeps, whether or not they are complete.
    """

    samples: list[Sample]
    rows: Ints
    dropped: int
    messages: list[str]
    subset: Ints | None = None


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
    learned_by_response: dict[str, Any]
    """The calls in the response, such as median(y), that summarise the rows, with what they found."""

    def required(self) -> Iterator[tuple[str, Value]]:
        """The values without which a row is dropped."""
        yield self.name, self.response
        yield from self.variables.items()
        yield from self.others.items()
        if self.part.accepts_gaps and isinstance(self.table, LaggedTable):
            yield from self.table.series_starts().items()
        if weights := self.table.columns.get(self.part.weights_key):
            yield "the weights", weights

    def kept(self, rows: Ints | None) -> tuple[Value, Floats | None]:
        """The response and the prior weights on some rows."""
        response = self.response if rows is None else self.response.take(rows)
        check_finite(self.name, response)
        weights = self.part.prior_weights(self.table)
        return response, weights if weights is None or rows is None else weights[rows]

    def coded_response(self, rows: Ints | None, why_dropped: str) -> Response:
        """If dropping incomplete rows left the response with one value, an error names that cause."""
        response, weights = self.kept(rows)
        try:
            return self.part.code_response(self.name, response, weights)
        except RvalidError:
            if why_dropped and len(left := _distinct(response)) == 1 and len(_distinct(self.response)) > 1:
                raise RvalidError(f"{clip(self.name)!r} has only one value left, {left[0]}: {why_dropped}") from None
            raise

    def check_response_is_fixed(self) -> None:
        """A response such as `y > median(y)` would take its meaning from the held-out rows too."""
        for call, state in self.learned_by_response.items():
            is_number = isinstance(state, Numbers) and len(state) == 1
            example = f"{number_text(float(state.values[0]), 7)} for {clip(call)}" if is_number else "fixed numbers"
            raise RvalidError(
                f"In the response {clip(self.name)}, {clip(call)} would be computed from all rows, the held-out ones "
                f"too. Write {example}, or make the response a column, if that is what defines it."
            )

    def check_weights_are_fixed(self, frame: pd.DataFrame) -> None:
        """Weights such as `1 / mean(y)` would let the held-out responses into every training set."""
        assert self.design.terms.response is not None
        for call, state in self.part.learned_by_weights(frame).items():
            if _is_summary(state) and set(names_in(call)) & set(names_in(self.design.terms.response)):
                raise RvalidError(
                    f"In the weights, {clip(deparse(call))} would be computed from the responses of all rows, the "
                    "held-out ones too. Write a fixed number in its place."
                )


def _distinct(value: Value) -> tuple[str, ...]:
    return as_factor(value).used() if isinstance(value, Factor) or value.values.ndim == 1 else ()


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
    summaries = {call: design.store[call] for call in calls if _is_summary(design.store[call])}
    return _Evaluated(part, table, variables, others, design, deparse(terms.response), response, summaries)


def may_have_gaps(terms: Terms) -> list[str]:
    """The names whose gaps a model can accept: those of its predictors, unless an offset needs them too."""
    in_offsets = {name for label in terms.offsets for name in names_in(terms.variables[label])}
    return [name for node in terms.variables.values() for name in names_in(node) if name not in in_offsets]


def _with_stand_ins(table: Table, source: Table, names: Iterable[str]) -> Table:
    """The table with those columns' gaps filled by a value from `source`, since poly(x, 2) refuses gaps.

    This serves only to find the usable rows of a model that accepts gaps. No model is trained on these values.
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
    """Whether what a call stored depends on the rows' values.

    A factor's levels do not, nor does the True that marks a user's function as going row by row.
    """
    is_labels = isinstance(state, tuple) and isinstance(state[0], str)
    return state is not True and not is_labels


def prepare(models: Sequence[Reader], frame: pd.DataFrame, *, held_out: bool = False, time: Any = None) -> Prepared:
    """Read and check the data for models, and drop the rows where any of them lacks a value.

    With `held_out`, some of these rows are to be held out and scored. Rows of zero weight are then left out, where
    a plain fit keeps them as R does, and the response may learn nothing from the rows. `time` is a scheme's
    argument, and orders the rows for lags.
    """
    check_columns_in_place(frame)
    tables = [_read(model, frame, time) for model in models]
    by_model = [[_evaluate(part, table) for part in model.parts()] for model, table in zip(models, tables, strict=True)]
    everything = [each for parts in by_model for each in parts]
    within = _subset(everything, frame)
    required = [value for each in everything for value in each.required()]
    if len(within) < len(frame):
        required = [(label, value.take(within)) for label, value in required]
    complete, messages = complete_rows(required, len(within))
    rows = within if len(complete) == len(within) else within[complete]
    dropped = len(within) - len(rows)
    why_dropped = why_incomplete(required) if dropped else ""
    for table in tables:
        check_totals(table, frame, rows)
    if held_out:
        for each in everything:
            each.check_response_is_fixed()
            each.check_weights_are_fixed(frame)
        rows, said = rows_with_weight(rows, [_weights_with_zeros(each, rows) for each in everything])
        messages += said
    kept = rows if len(rows) < len(frame) else None
    for each in everything:
        check_row_numbers(each.design.terms, each.table)
        check_levels(lay_out(each.variables, each.design, len(rows), kept)[1], each.variables, why_dropped)
        messages += data_warnings(each.design.terms, each.table)
    samples = []
    for table, parts in zip(tables, by_model, strict=True):
        response = _shared_response(parts, kept, why_dropped)
        if kept is None:
            samples.append(Sample(table, response))
        else:
            samples.append(Sample(table.keep(rows), response, context=(table, rows)))
    messages += [sample.response.caution for sample in samples if sample.response.caution]
    return Prepared(samples, rows, dropped, list(dict.fromkeys(messages)), within)


def _read(model: Reader, frame: pd.DataFrame, time: Any) -> Table:
    """A model's columns in every row. If it has lags, they follow the time, and the rows keep their history."""
    header = tuple(frame.columns)
    table = Table(model.read(frame), len(frame), header)
    lags = list({lag.name: lag for part in model.parts() for lag in part.lags(header)}.values())
    if not lags:
        return table
    times = times_of(frame, time)
    whole, sources = with_lags(replace(table, columns={**read_behind_lags(lags, frame), **table.columns}), lags, times)
    response = model.parts()[0].response_node(header)
    responses = [part.name for part in walk(response) if type(part) is Name and part.name in whole.columns]
    clock = Clock(time, to_value(column(frame, time), time)) if isinstance(time, str) else None
    history = History(whole, lags, times, sources, frame.index, responses, clock)
    return history.rows(np.arange(len(frame)), list(table.columns))


def _subset(evaluated: list[_Evaluated], frame: pd.DataFrame) -> Ints:
    """The rows that the models' `subset` keeps."""
    subsets = list(dict.fromkeys(each.part.subset for each in evaluated))
    if len(subsets) > 1:
        raise RvalidError("The models have different subsets, so they share no rows. Give them the same subset=.")
    selected = evaluated[0].part.selected(frame)
    if selected is None:
        return np.arange(len(frame))
    if not selected.any():
        raise RvalidError(f"No row meets subset={subsets[0]!r}.")
    return np.flatnonzero(selected)


def _weights_with_zeros(each: _Evaluated, rows: Ints) -> Floats | None:
    """The prior weights, if any is zero. Binomial trials are exempt, since a row of no trials is never scored."""
    weights = each.part.prior_weights(each.table)
    if weights is None or weights[rows].all():
        return None
    return None if each.part.code_response(each.name, *each.kept(rows)).needs_weights else weights


def weights_in_new_rows(part: Specification, response: Response, frame: pd.DataFrame) -> Floats | None:
    """The prior weights of another table's rows, where it has the column that the model names."""
    if response.needs_weights or not isinstance(part.weights, str) or part.weights not in frame.columns:
        return None
    return part.prior_weights(Table(part.read_weights(frame), len(frame), ()))


def rows_with_weight(rows: Ints, weights: Iterable[Floats | None], of: str = "") -> tuple[Ints, list[str]]:
    """Those of the rows that no model gives a weight of zero and, if there are others, a message that counts them."""
    zeros = [each[rows] == 0 for each in weights if each is not None]
    if not np.any(zeros):
        return rows, []
    kept = rows[~np.any(zeros, axis=0)]
    if len(kept) == 0:
        raise RvalidError(f"Every row{of} has a weight of zero, so there is nothing to score.")
    return kept, [f"Left out {len(rows) - len(kept):,} of {counted(len(rows), 'row')}{of} with a weight of zero."]


def prepare_test(models: Sequence[Reader], training: Sequence[Sample], frame: pd.DataFrame, name: str) -> Prepared:
    """As `prepare`, for the separate test rows called `name`, which are read and coded as the training rows were."""
    check_columns_in_place(frame)
    by_model = []
    for model, sample in zip(models, training, strict=True):
        source = sample.whole_table
        table = read_new(frame, source, [node for part in model.parts() for node in part.nodes(source.header)])
        if sample.response.needs_weights:
            table = replace(table, columns={**table.columns, **model.parts()[0].read_weights(frame)})
        by_model.append([_evaluate(part, table, _evaluate(part, source).design) for part in model.parts()])
    values = (value for parts in by_model for each in parts for value in each.required())
    rows, messages = complete_rows(values, len(frame), f" of {name}")
    dropped = len(frame) - len(rows)
    weights = []
    for sample, (first, *_) in zip(training, by_model, strict=True):
        check_totals(first.table, frame, rows)
        weights.append(weights_in_new_rows(first.part, sample.response, frame))
    rows, said = rows_with_weight(rows, weights, f" of {name}")
    samples = [
        Sample(first.table.keep(rows), sample.response.code(*first.kept(rows)))
        for sample, (first, *_) in zip(training, by_model, strict=True)
    ]
    return Prepared(samples, rows, dropped, messages + said)


def _shared_response(parts: list[_Evaluated], rows: Ints | None, why_dropped: str) -> Response:
    first, *others = (each.coded_response(rows, why_dropped) for each in parts)
    for other in others:
        shared = first.shared_with(other)
        if shared is None:
            raise RvalidError(
                f"The candidates must all predict the same response in the same way, but {first.name!r} "
                f"({first.kind}) and {other.name!r} ({other.kind}) differ. {first.matching_advice}".strip()
            )
        first = shared
    return first
