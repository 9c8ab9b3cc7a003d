"""Who was in each cohort: the table of participants, and the sentences on their numbers and their gaps."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor
from rvalid.report_data.cohorts import Cohort
from rvalid.report_data.follow_up import by_horizon, median_follow_up
from rvalid.report_data.named_cohorts import NamedCohort
from rvalid.report_data.sample_sizes import size_of
from rvalid.reporting.prose import level_name
from rvalid.reporting.report_tables import ReportTable
from rvalid.responses.response import Response
from rvalid.tables.cells import MOST_DECIMALS
from rvalid.tables.precision import decimals_for
from rvalid.text import Numerals, listing

_MOST_VARIABLES = 40
_MOST_LEVELS = 12
_MOST_CODES = 5
"""Whole numbers with no more values than this are counted, as the levels of a factor are."""
_OTHERWISE_DROPPED = "with a weight of zero or a term that could not be computed"
_INDENT = "\u2003"


class _TableColumn(NamedTuple):
    """Some rows of a cohort's frame. Those that were dropped have no coded responses."""

    heading: str
    cohort: Cohort
    rows: Ints
    responses: tuple[Response, ...]


def cohort_sentences(cohorts: list[NamedCohort], numerals: Numerals) -> Iterator[str]:
    """The rows that each cohort used, dropped and imputed."""
    for each in cohorts:
        cohort = each.cohort
        subject = "The analysis" if len(cohorts) == 1 else each.subject
        yield f"{subject} used {_size_in_words(cohort, numerals)}."
        if len(cohort.dropped):
            yield _dropped(cohort, numerals)
        if incomplete := cohort.incomplete(cohort.rows):
            share = _with_share(incomplete, len(cohort.rows), numerals)
            fate = "and their gaps were imputed" if cohort.imputes else "and were kept"
            yield f"Of the rows used, {share} lacked a predictor ({_gaps(cohort, cohort.rows, numerals)}), {fate}."
    described = [each.cohort for each in cohorts if each.cohort.outcomes]
    if described and not any(len(each.dropped) or each.incomplete(each.rows) for each in described):
        yield "No value was missing, and no row was dropped."


def _size_in_words(cohort: Cohort, numerals: Numerals) -> str:
    """With no events if the models count different ones."""
    words = numerals.count(len(cohort.rows), "row")
    size, *others = set(map(size_of, cohort.responses))
    if size.events is not None and not others:
        words += f" with {numerals.count(size.events, 'event')}"
    if size.cases != size.rows and not others:
        words += f" in {numerals.count(size.cases, 'trial')}"
    return words


def _dropped(cohort: Cohort, numerals: Numerals) -> str:
    incomplete = cohort.incomplete(cohort.dropped)
    reasons = []
    if incomplete:
        reasons.append(
            f"{numerals.count(incomplete, 'row')} with missing values ({_gaps(cohort, cohort.dropped, numerals)})"
        )
    if others := len(cohort.dropped) - incomplete:
        why = "that lacked the earlier values for a lag" if cohort.has_lags else _OTHERWISE_DROPPED
        reasons.append(f"{numerals.count(others, 'row')} {why}")
    when = " before the split" if cohort.is_part else ""
    return f"That was after dropping {', and '.join(reasons)}{when}."


def _gaps(cohort: Cohort, rows: Ints, numerals: Numerals) -> str:
    return listing(f"{name} in {numerals.number(count, ',')}" for name, count in cohort.gaps(rows).items())


def _with_share(count: int, total: int, numerals: Numerals) -> str:
    """'120 (30%)', with a decimal where the share would otherwise look like none or all."""
    percent = 100 * count / total
    decimals = 1 if 0 < min(percent, 100 - percent) < 1 else 0
    return f"{numerals.number(count, ',')} ({numerals.number(percent, f'.{decimals}f')}%)"


def participants(cohorts: list[NamedCohort], numerals: Numerals) -> Iterator[ReportTable]:
    """A column for the rows that each cohort used, and one for any that it dropped for missing values."""
    columns = _columns(cohorts)
    outcomes = [_outcome_cells(column.responses, numerals) for column in columns]
    lines = [[label, *(own.get(label, "") for own in outcomes)] for label in _keys_of(outcomes)]
    responses = [response for column in columns for response in column.responses]
    names = list(dict.fromkeys(name for each in cohorts for name in (*each.cohort.outcomes, *each.cohort.predictors)))
    # The lines above say all that there is to say of events, unless some are missing.
    told = {name for each in cohorts for name in each.cohort.outcomes if responses[0].events is not None}
    for name in names[:_MOST_VARIABLES]:
        lines += _variable_lines(name, columns, name in told, numerals)
    if not names and len(lines) <= len(columns) == 1:
        return

    headings = [f"{column.heading}\n(n = {numerals.number(len(column.rows), ',')})" for column in columns]
    notes = ["Counts are given with their percentages, and other numbers as the median (quartiles)."]
    if any(each.cohort.gaps(each.cohort.rows) or each.cohort.gaps(each.cohort.dropped) for each in cohorts):
        notes.append("Those are of the values that were observed. A variable with no line for missing values has none.")
    elif names:
        notes.append("No value was missing.")
    if len(names) > _MOST_VARIABLES:
        notes.append(f"Of {numerals.count(len(names), 'variable')}, the first {_MOST_VARIABLES} are shown.")
    if any(response.follow_up for response in responses):
        notes.append("The median follow-up is by the reverse Kaplan–Meier method. Observed risks allow for censoring.")
    yield ReportTable("The participants.", pd.DataFrame(lines, columns=["Characteristic", *headings]), notes)


def _columns(cohorts: list[NamedCohort]) -> list[_TableColumn]:
    columns, before_split = [], []
    for heading, _, cohort in cohorts:
        columns.append(_TableColumn(heading if len(cohorts) > 1 else "Analysed", cohort, cohort.rows, cohort.responses))
        if not cohort.gaps(cohort.dropped):
            continue
        if cohort.is_part or len(cohorts) == 1:
            before_split.append(_TableColumn("Dropped", cohort, cohort.dropped, ()))
        else:
            columns.append(_TableColumn(f"{heading}, dropped", cohort, cohort.dropped, ()))
    return columns + before_split


def _keys_of(mappings: list[dict[str, str]]) -> list[str]:
    return list(dict.fromkeys(key for each in mappings for key in each))


def _outcome_cells(responses: tuple[Response, ...], numerals: Numerals) -> dict[str, str]:
    """By the label of each line. Models with the same response give the same lines."""
    cells = {}
    for response in responses:
        size = size_of(response)
        if size.cases != size.rows:
            cells["Trials"] = numerals.number(size.cases, ",")
        if size.events is not None:
            which = "" if response.event is None else f" ({response.name} = {level_name(response.event)})"
            cells[f"Events{which}"] = _with_share(size.events, size.cases, numerals)
        cells |= _follow_up_cells(response, numerals)
    return cells


def _follow_up_cells(response: Response, numerals: Numerals) -> Mapping[str, str]:
    if response.follow_up is None:
        return {}
    time, outcome, horizons = response.follow_up
    median = median_follow_up(time, outcome)
    cells = {
        "Median follow-up": "Not reached" if np.isnan(median) else _significant(median, numerals),
        "Longest follow-up": _significant(time.max(), numerals),
    }
    has_competing = by_horizon(time, outcome, np.inf).competing > 0
    for horizon in horizons:
        found, when = by_horizon(time, outcome, horizon), f"time {numerals.number(horizon)}"
        cells[f"Events by {when}"] = _with_share(found.events, len(time), numerals)
        if has_competing:
            cells[f"Competing events by {when}"] = _with_share(found.competing, len(time), numerals)
        cells[f"Censored before {when}"] = _with_share(found.censored, len(time), numerals)
        risk = "Unknown" if np.isnan(found.risk) else f"{numerals.number(100 * found.risk, '.1f')}%"
        cells[f"Observed risk by {when}"] = risk
    return cells


def _significant(value: float, numerals: Numerals) -> str:
    return numerals.number(value, ".0f" if abs(value) >= 100 else ".3g")


def _variable_lines(name: str, columns: list[_TableColumn], only_gaps: bool, numerals: Numerals) -> list[list[str]]:
    """Its summary, or a line for each level, and then any missing values. A cohort that lacks it has blanks."""
    values = [
        cohort.column(name).take(rows) if name in (*cohort.outcomes, *cohort.predictors) else None
        for _, cohort, rows, _ in columns
    ]
    missing = [
        "" if value is None else _with_share(int(value.missing().sum()), len(value), numerals) for value in values
    ]
    has_gaps = any(value.missing().any() for value in values if value is not None)
    if only_gaps:
        return [[f"Missing {name}", *missing]] if has_gaps else []
    observed = [
        None if value is None or value.missing().all() else value.take(np.flatnonzero(~value.missing()))
        for value in values
    ]
    known = [value for value in observed if value is not None]
    if any(isinstance(value, Factor) for value in known) or _are_codes(known):
        lines = _level_lines(name, [None if value is None else as_factor(value) for value in observed], numerals)
    else:
        cells = (_quartiles(value, known[0], numerals) if isinstance(value, Numbers) else "" for value in observed)
        lines = [[name, *cells]]
    return [*lines, [f"{_INDENT}Missing", *missing]] if has_gaps else lines


def _numbers(value: Value) -> Floats:
    assert isinstance(value, Numbers)
    return value.values


def _are_codes(values: list[Value]) -> bool:
    distinct = np.unique(np.concatenate([np.empty(0), *map(_numbers, values)]))
    return len(distinct) <= _MOST_CODES and bool(np.all(distinct == np.rint(distinct)))


def _level_lines(name: str, factors: list[Factor | None], numerals: Numerals) -> list[list[str]]:
    levels = list(dict.fromkeys(level for factor in factors if factor is not None for level in factor.used()))
    if len(levels) > _MOST_LEVELS:
        return [[name, *("" if each is None else numerals.count(len(each.used()), "level") for each in factors)]]
    cells = [
        [""] * len(levels)
        if each is None
        else [_with_share(n, len(each), numerals) for n in each.recode(levels).counts()]
        for each in factors
    ]
    by_level = [[_INDENT + level, *own] for level, *own in zip(levels, *cells, strict=True)]
    return [[name, *[""] * len(factors)], *by_level]


def _quartiles(value: Numbers, like: Value, numerals: Numerals) -> str:
    """To the decimals that give two digits of the spread of `like`, so that the cohorts are rounded alike."""
    quartiles = np.quantile(value.values, [0.5, 0.25, 0.75])
    if value.kind == "date":
        median, low, high = np.rint(quartiles).astype("datetime64[D]").astype(str)
        return f"{median} ({low} to {high})"
    usual = _numbers(like)
    spread = np.ptp(np.quantile(usual, [0.25, 0.75])) or np.ptp(usual) or abs(usual[0]) or 1
    decimals = (
        0 if np.all(quartiles == np.rint(quartiles)) and value.kind == "integer" else decimals_for(float(spread), 2)
    )
    spec = f"z.{decimals}f" if decimals <= MOST_DECIMALS else ".3g"
    median, low, high = (numerals.number(each, spec).replace("-", "−") for each in quartiles)
    return f"{median} ({low}{';' if numerals.decimal == ',' else ','} {high})"
