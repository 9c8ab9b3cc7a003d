"""The tables that a report leads with: each model's metrics, and the differences between models."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from rvalid.assess.compare import compare
from rvalid.errors import RvalidError, warn
from rvalid.figure_data.quoted_estimates import threshold_in_use
from rvalid.intervals.bootstrap import subtracts_optimism
from rvalid.report_data.reported_results import ReportedResult
from rvalid.reporting.prose import capitalised, model_name, percentage, with_name
from rvalid.reporting.report_tables import MOST_SIDE_BY_SIDE, ExtraColumn, ReportTable, with_intervals
from rvalid.tables.headings import heading
from rvalid.text import Numerals, named, series_of

_MOST_PLAIN_COLUMNS = {1: 2, 2: 3}  # That fit beside so many columns of intervals.
_MOST_YARDSTICKS = 7
_YARDSTICKS = {"baseline": "No predictors", "apparent": "Apparent"}
"""The values to judge an estimate against."""
_SAME_VALUE = 1e-6
"""The relative difference within which two values would be printed alike."""


class _Grid(NamedTuple):
    """A block of rows in `table` for each of the `headings`, which name one model in one result.

    Every block has a row for each of `row_names`: a metric, at a horizon if there are several.
    """

    headings: list[str]
    row_names: pd.DataFrame
    table: pd.DataFrame

    def block(self, place: int) -> slice:
        return slice(place * len(self.row_names), (place + 1) * len(self.row_names))

    def values(self, column: str) -> np.ndarray:
        """A row for each block."""
        return np.reshape(self.table[column].to_numpy(float), (len(self.headings), -1))


def performance(results: list[ReportedResult], numerals: Numerals) -> Iterator[ReportTable]:
    """Up to three models or results have a column each. More are laid out as `kable` lays out a summary."""
    grid, level = _grid(results), results[0].level
    caption, notes = _caption(results, numerals), [*_on_estimates(results, grid, numerals), *_key(results)]
    yardsticks = [column for name in _YARDSTICKS for column in _yardstick_columns(grid, name, level)]
    if len(yardsticks) > _MOST_YARDSTICKS:
        yardsticks = _yardstick_columns(grid, "baseline", level)[:_MOST_YARDSTICKS]
    on_yardsticks = _on_yardsticks(results, grid, {each.spanner or each.heading for each in yardsticks})
    labels = {metric.name: metric.label for result in results for metric in result.metrics}
    stub = grid.row_names.assign(metric=grid.row_names.metric.map(labels)).rename(columns=heading)

    if len(grid.headings) > MOST_SIDE_BY_SIDE:
        frame = with_intervals(grid.table, level, [*grid.row_names.columns, "model"], last=["interval"])
        yield ReportTable(caption, frame, notes)
    else:
        estimate = "Corrected estimate" if all(result.is_corrected for result in results) else "Estimate"
        title, frame = f"{estimate} ({percentage(level, numerals)} CI)", with_intervals(grid.table, level)
        estimates = [ExtraColumn(name, frame, title, grid.block(i)) for i, name in enumerate(grid.headings)]
        if len(estimates) == 1:
            estimates = [ExtraColumn(title, frame)]
        if len(yardsticks) <= _MOST_PLAIN_COLUMNS.get(len(estimates), 0):
            yield ReportTable(caption, stub, notes + on_yardsticks, extra_columns=estimates + yardsticks)
            return
        yield ReportTable(caption, stub, notes, extra_columns=estimates)
    if yardsticks:
        yield ReportTable("Values to judge the performance against.", stub, on_yardsticks, extra_columns=yardsticks)


def _grid(results: list[ReportedResult]) -> _Grid:
    several_models = len({label for result in results for label in result.labels}) > 1
    blocks: dict[str, list[pd.DataFrame]] = {}
    for result in results:
        for held_out, table in zip(result.scored, result.estimates, strict=True):
            name = ": ".join(filter(None, [result.name, str(held_out.label) if several_models else ""]))
            blocks.setdefault(name, []).append(table.reset_index().assign(model=name, **held_out.response.keys))
    every = pd.concat([table for tables in blocks.values() for table in tables])
    keys = dict.fromkeys(key for result in results for each in result.scored for key in each.response.keys)
    varied = [key for key in keys if every[key].nunique() > 1]
    if varied:
        every = _once_if_constant(every, varied)
    order = list(dict.fromkeys(every.metric))
    row_names = every[["metric", *varied]].drop_duplicates().sort_values(varied or [], kind="stable")
    row_names = row_names.sort_values("metric", key=lambda names: names.map(order.index), kind="stable")
    filled = [row_names.merge(every[every.model == name], how="left").assign(model=name) for name in blocks]
    return _Grid(list(blocks), row_names.reset_index(drop=True), pd.concat(filled, ignore_index=True))


def _once_if_constant(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A metric that is the same at every horizon, as a Cox model's concordance is, gets one row with no horizon."""
    by_model = table.groupby(["metric", "model"]).estimate
    is_constant = (by_model.size() > 1) & np.isclose(by_model.min(), by_model.max(), rtol=_SAME_VALUE, atol=0)
    everywhere = table.metric.map(is_constant.groupby("metric").all())
    table = table.assign(**{key: table[key].mask(everywhere) for key in keys})
    return table.drop_duplicates(["model", "metric", *keys])


def _yardstick_columns(grid: _Grid, name: str, level: float) -> list[ExtraColumn]:
    """A column for each block that has values, or one for all if they agree."""
    values = grid.values(name)
    frame = with_intervals(grid.table.assign(yardstick=grid.table[name]), level, last=["yardstick"])
    places = np.flatnonzero(~np.isnan(values).all(axis=1)).tolist()
    if len(places) == len(values) and np.allclose(values, values[0], _SAME_VALUE, 0, equal_nan=True):
        return [ExtraColumn(_YARDSTICKS[name], frame, rows=grid.block(0))]
    return [ExtraColumn(grid.headings[i], frame, _YARDSTICKS[name], grid.block(i)) for i in places]


def _caption(results: list[ReportedResult], numerals: Numerals) -> str:
    if len(results) > 1:
        return "Performance in each validation."
    (result,) = results
    if result.is_corrected:
        return "Performance corrected for optimism."
    subject = f"Performance of {result.predictions_in_words}"
    cases = {round(each.pooled().n) for each in result.by_model}
    return f"{subject}, on {numerals.count(cases.pop(), 'case')}." if len(cases) == 1 else f"{subject}."


def _on_estimates(results: list[ReportedResult], grid: _Grid, numerals: Numerals) -> Iterator[str]:
    for result in results:
        if result.name and result.is_corrected and all(map(subtracts_optimism, result.by_model)):
            yield with_name(result, "the apparent value less its optimism.")
    yield from dict.fromkeys(note for result in results for note in _on_metrics(result, numerals))
    if grid.table.estimate.isna().any():
        yield "A blank estimate is undefined, or needs a kind of prediction that the model does not give."


def _on_metrics(result: ReportedResult, numerals: Numerals) -> Iterator[str]:
    """The threshold or the part of the follow-up that each metric rests on, and whatever the metrics remark."""
    cuts = {threshold_in_use(each, result.threshold) for each in result.by_model}
    cut = cuts.pop() if len(cuts) == 1 else None
    by_condition: dict[str, list[str]] = {}
    for metric in result.metrics:
        if metric.uses == "threshold" and cut is not None:
            by_condition.setdefault(f"at a threshold of {numerals.number(cut)}", []).append(metric.words)
        elif metric.timing:
            by_condition.setdefault(metric.timing, []).append(metric.words)
    yield from (f"{capitalised(condition)}: {series_of(words)}." for condition, words in by_condition.items())
    yield from (remark for each in result.by_model for remark in each.remarks(result.shared_metrics))


def _key(results: list[ReportedResult]) -> list[str]:
    given = results[0].given_labels
    return [f"{name}: {label}." for name, label in given.items()] if len(given) > 1 else []


def _on_yardsticks(results: list[ReportedResult], grid: _Grid, shown: set[str]) -> list[str]:
    notes = []
    metrics = [metric for result in results for metric in result.metrics]
    if _YARDSTICKS["baseline"] in shown:
        is_forecast = all(result.is_forecast for result in results)
        notes.append(f"No predictors: {'the last value seen' if is_forecast else 'the baseline'}.")
        if own := dict.fromkeys(named(metric.name) for metric in metrics if metric.is_users):
            notes.append(f"The baseline of {series_of(own)} misleads if it is a measure of ranking.")
        if grid.table.baseline.isna().any():
            notes.append("A blank baseline is undefined, or would reflect only which rows were tested.")
    if _YARDSTICKS["apparent"] in shown:
        notes.append("Apparent: the model scored on the rows that it was fitted to.")
        if sums := dict.fromkeys(metric.label for metric in metrics if metric.form == "sum"):
            notes.append(f"{series_of(sums)} is a sum, scaled throughout to the number of cases in the estimate.")
    return notes


def comparison(result: ReportedResult, numerals: Numerals) -> Iterator[ReportTable]:
    """Of each model with the first, by the measure of discrimination and the main metric."""
    if len(result.labels) < 2:
        return
    options = {"threshold": result.threshold, "level": result.level, "event": result.event}
    try:
        metrics = dict.fromkeys([result.leading_metric, result.main_metric])
        compared = [compare(result.x, metric=metric, interval=result.plain_interval, **options) for metric in metrics]
    except RvalidError as error:
        warn(f"The models are not compared. {error}")
        return

    table = pd.concat([each[each.model.astype(object) != each.reference.astype(object)] for each in compared])
    columns = ["metric", "model", *result.scored[0].keys, "difference", "conf_low", "conf_high"]
    labels = {"model": "Model"}
    notes = []
    if tests := dict.fromkeys(test for each in compared for test in each.attrs["tests"]):
        columns.append("p_value")
        notes.append(f"Intervals and p-values are from {series_of(tests)}.")
        if len(table) > 1:
            notes.append("They are not adjusted for multiple comparisons.")
    frame = table[columns].assign(model=table.model.map(str)).reset_index(drop=True)
    frame.attrs = {"level": result.level}
    caption = f"Each model less {model_name(result, result.labels[0])}."
    yield ReportTable(with_name(result, caption), frame, notes, labels)
