"""A result as it is printed: whole, within 80 columns, and under its columns' own names."""

import math
from dataclasses import replace

import pandas as pd

from rvalid.tables import cells, results
from rvalid.tables.confusion_square import as_square
from rvalid.tables.fields import Field, find, read_fields
from rvalid.tables.headings import STATISTICS, UNITLESS
from rvalid.tables.layout import Cell, Column, Layout
from rvalid.tables.precision import ON_THE_ESTIMATES_SCALE, decimals_for, supported_decimals
from rvalid.tables.remarks import read_remarks
from rvalid.text import counted, listing, printable

_MOST_ESTIMATES = 500
"""A table of estimates is printed whole up to this many rows. Any other follows pandas' `display.max_rows`."""
_FIRST_ROWS = 10
_LONGEST_LABEL = {"model": 24}
_LONGEST_TEXT = 44
_DIGITS = 4
_LEAST_DIGITS = 2
_NOISE = 1e-9
_MISSING = Cell("NaN")
_DESCRIPTIONS = {"model", "reference", "interval", "method", "family"}
_COUNTERS = {"metric", "rep", "n", "n_train", "n_test", "horizon", "event", "resamples", "failed", "subgroups"}
_ROW_NAMES = {
    "model",
    "rep",
    "fold",
    "row",
    "metric",
    "term",
    "candidate",
    "variable",
    "bin",
    "threshold",
    *results.QUALIFIERS,
}


def printed_layout(frame: pd.DataFrame) -> Layout:
    """What is the same in every row goes in the caption. The estimate and its interval follow the rows' names."""
    remarks = read_remarks(frame.attrs)
    if frame.index.names == [None] and frame.index.inferred_type == "integer":
        # Whole numbers other than the rows' positions are the labels of the data's rows.
        frame = frame if frame.index.equals(pd.RangeIndex(len(frame))) else frame.rename_axis("")
    most = pd.get_option("display.max_rows") or len(frame)
    is_long = len(frame) > (max(most, _MOST_ESTIMATES) if {"estimate", "outcome"} & set(frame.columns) else most)
    fields = read_fields(frame.head(_FIRST_ROWS) if is_long else frame, remarks)
    subject = results.interval_subject(fields)
    decimals = supported_decimals(fields, subject)
    if remarks.estimate:  # A ratio's `std_error` is that of its logarithm, and its bounds may span powers of ten.
        decimals = None
    metric = find(fields, "metric")
    row_metrics = [str(name) for name in metric.values] if metric else None

    constant = [field for field in fields if _is_constant(field, frame)]
    heading = [f"{field.key}: {_text(field.values[0])}" for field in constant if field.values[0] is not None]
    if remarks.estimate:
        heading.append(f"estimate: {remarks.estimate.lower()}")
    if remarks.level and any(find(fields, role) for role in ("conf_low", "low")):
        heading.append(f"level: {100 * remarks.level:g}%")
    shown = [field for field in fields if field not in constant and (is_long or _applies(field, fields))] or fields
    shown, notes = _without_methods(shown)
    if is_long:
        notes.append(f"The first {_FIRST_ROWS} of {counted(len(frame), 'row')}. For all, print(table.to_string()).")

    if square := as_square(shown):
        columns = [_column(field) for field in square.labels]
        columns += [replace(_counts(field), spanners=("actual",)) for field in square.counts]
        return Layout(tuple(columns), ", ".join(heading), (*notes, *remarks.notes), len(square.labels))
    shown = _in_reading_order(shown, subject)
    columns = [_column(field, decimals, row_metrics) for field in shown]
    columns, legend = _with_long_texts_numbered(columns)
    stub = next((i for i, field in enumerate(shown) if field.role not in _ROW_NAMES and field.key in frame), len(shown))
    caption = "\n".join(filter(None, [", ".join(heading), *legend]))
    return Layout(tuple(columns), caption, tuple(map(printable, (*notes, *remarks.notes))), stub)


def _is_constant(field: Field, frame: pd.DataFrame) -> bool:
    """A single row keeps its numbers, or there would be no table left."""
    if field.role == "fold":
        return field.key in frame.columns and bool(frame[field.key].isna().all())
    if field.role not in (_DESCRIPTIONS if len(frame) == 1 else _DESCRIPTIONS | _COUNTERS) or not field.values:
        return False
    if field.role == "n" and {"predicted", "actual"} <= set(frame.columns):
        return False
    return field.key in frame.columns and frame[field.key].nunique(dropna=False) == 1


def _applies(field: Field, fields: list[Field]) -> bool:
    """A column with no values says nothing, nor does one that repeats another."""
    if results.repeats_another(field, fields):
        return False
    return field.role in ("estimate", "") or not field.values or any(value is not None for value in field.values)


def _without_methods(fields: list[Field]) -> tuple[list[Field], list[str]]:
    """Where each metric has its own method of interval, a note says so in less room than a column."""
    metric, interval = find(fields, "metric"), find(fields, "interval")
    if not (metric and interval):
        return fields, []
    pairs = dict.fromkeys(zip(map(str, metric.values), map(str, interval.values), strict=True))
    if len(pairs) > len(dict(pairs.keys())):
        return fields, []
    methods = dict.fromkeys(method for _, method in pairs)
    uses = [f"{each} for {listing((name for name, own in pairs if own == each), len(pairs))}" for each in methods]
    return [field for field in fields if field is not interval], [f"interval: {'; '.join(uses)}"]


def _in_reading_order(fields: list[Field], subject: str | None) -> list[Field]:
    """The names of the rows, the estimate with its bounds, and then the rest."""
    if not any(field.role in results.QUALIFIERS or field.role == "conf_low" for field in fields):
        return fields
    values = {*STATISTICS, subject} - _ROW_NAMES
    count = next((i for i, field in enumerate(fields) if field.role in values), 0)
    leading = fields[:count] + [field for field in fields[count:] if field.role in results.QUALIFIERS]
    for role in ("estimate", subject, "conf_low", "conf_high"):
        leading += [field for field in fields if field.role == role and field not in leading]
    return leading + [field for field in fields if field not in leading]


def _column(field: Field, decimals: list[int | None] | None = None, metrics: list[str] | None = None) -> Column:
    name = "" if field.key is None else printable(str(field.key))
    if not cells.are_numbers(field.values):
        written = cells.mixed_cells(field.values, cells.NumberFormat(_DIGITS))
        return Column(name, tuple(Cell(cell.text.replace("\n", " "), cell.value) for cell in written))
    if field.role == "p_value":
        return Column(name, tuple(map(_p_value, field.values)), True)
    styles = [_style(field)] * len(field.values)
    if field.role in ON_THE_ESTIMATES_SCALE and (decimals or metrics or _spans_powers(field)):
        styles = [
            _style(replace(field, values=[value]), metrics[i] if metrics else None)
            for i, value in enumerate(field.values)
        ]
    if field.role in ON_THE_ESTIMATES_SCALE and decimals:
        styles = [style.with_decimals(*each) for style, *each in zip(styles, decimals, field.values, strict=True)]
    written = [
        _MISSING if value is None else cells.number_cell(value, style)
        for value, style in zip(field.values, styles, strict=True)
    ]
    return Column(name, tuple(written), True)


def _spans_powers(field: Field) -> bool:
    sizes = [abs(value) for value in field.values if value]
    return bool(sizes) and max(sizes) > 10**_DIGITS * min(sizes)


def _style(field: Field, metric: str | None = None) -> cells.NumberFormat:
    """Four digits of the largest value, and if that takes no more than six decimals, two of a typical one."""
    noise = _NOISE if (metric or field.role) in UNITLESS else 0.0
    sizes = sorted(abs(value) for value in field.values if value and noise <= abs(value) < math.inf)
    if not sizes or (cells.are_whole(field.values) and sizes[-1] < cells.MOST_FIXED):
        return cells.NumberFormat(0, exact=True, noise=noise)
    decimals = max(decimals_for(sizes[-1], _DIGITS), decimals_for(sizes[len(sizes) // 2], _LEAST_DIGITS))
    if decimals > cells.MOST_DECIMALS:
        return cells.NumberFormat(_DIGITS - 1, scientific=True, noise=noise)
    return cells.NumberFormat(decimals, noise=noise)


def _p_value(value: float | None) -> Cell:
    if value is None:
        return _MISSING
    return Cell(f"{value:.3f}" if value >= 0.001 else f"{value:.1e}" if value else "0", value)


def _counts(field: Field) -> Column:
    style = cells.NumberFormat(0 if cells.are_whole(field.values) else 1, exact=True)
    return Column(printable(field.titles[-1]), tuple(cells.number_cell(value, style) for value in field.values), True)


def _with_long_texts_numbered(columns: list[Column]) -> tuple[list[Column], list[str]]:
    """Texts that would crowd out the numbers become [1], [2] and so on, which a legend explains."""
    numbers: dict[str, str] = {}
    short = []
    for column in columns:
        if max((len(cell.text) for cell in column.cells), default=0) > _LONGEST_LABEL.get(
            column.heading, _LONGEST_TEXT
        ):
            marks = (numbers.setdefault(cell.text, f"[{len(numbers) + 1}]") for cell in column.cells)
            column = replace(column, cells=tuple(map(Cell, marks)))
        short.append(column)
    return short, [f"{mark} {text}" for text, mark in numbers.items()]


def _text(value: object) -> str:
    return printable(f"{value:g}" if isinstance(value, float) else str(value))
