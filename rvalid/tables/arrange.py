"""Columns of values to a layout: which are shown, under what heading, and to how many decimals."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rvalid.tables import by_model, cells, results
from rvalid.tables.candidates import short_values
from rvalid.tables.confusion_square import Square, as_square
from rvalid.tables.fields import SETTING, Field, find
from rvalid.tables.headings import STATISTICS, UNITLESS
from rvalid.tables.intervals import interval_cells, joined
from rvalid.tables.layout import Cell, Column, Layout
from rvalid.tables.options import TableOptions
from rvalid.tables.precision import ON_THE_ESTIMATES_SCALE, supported_decimals, yardstick_decimals
from rvalid.tables.remarks import Remarks
from rvalid.text import printable

_UNITLESS_NOISE = 1e-7
_P_VALUE_DIGITS = 3
_WIDE_COLUMNS = {*by_model.KEYS, "estimate", "conf_low", "conf_high"}


def arrange(fields: list[Field], options: TableOptions, remarks: Remarks) -> Layout:
    if not any(field.role for field in fields):
        remarks = Remarks()  # A user's own frame, whose attrs may mean anything.
    subject = results.interval_subject(fields)
    metric = find(fields, "metric")
    decimals = supported_decimals(fields, subject) if options.by_error else None
    is_wide = by_model.compares_models(fields) and {*options.labels, *options.column_digits} <= _WIDE_COLUMNS
    on_methods = results.notes_on_methods(fields) if is_wide else []
    if is_wide:
        fields = [field for field in fields if field.role in _WIDE_COLUMNS]
    fields, notes = results.without_bookkeeping(fields, keep=options.labels)
    notes += [*on_methods, *results.notes_on_sums(fields), *remarks.notes]
    fields = results.with_specific_headings(fields, keep=options.labels, estimate=remarks.estimate)
    fields = results.with_row_names_first([results.in_words(field) for field in fields], subject)

    interval_name = _interval_name(remarks.level, options.decimal)
    writer = _Writer(options, interval_name, metric.values if metric else None, remarks.significant, decimals)
    square, actual = as_square(fields), find(fields, "actual")
    columns = writer.confusion(square, actual) if square and actual else writer.columns(fields, subject)
    layout = Layout(tuple(columns), options.caption, (*map(printable, notes), *options.notes))
    if not (is_wide and (estimates := next((column for column in columns if column.parts), None))):
        return layout
    keys = {field.role: writer.column(field) for field in fields if field.role in by_model.KEYS}
    columns, stub = by_model.side_by_side(keys, estimates)
    layout = replace(layout, notes=(f"{estimates.heading}.", *layout.notes))
    return replace(layout, columns=tuple(columns), stub=stub, most_across=by_model.MOST_ACROSS)


def _interval_name(level: float | None, decimal: str) -> str:
    if level is None:
        return "CI"
    return f"{100 * level:g}% CI".replace(".", decimal)


@dataclass(frozen=True)
class _Writer:
    options: TableOptions
    interval_name: str
    row_metrics: list[Any] | None
    significant: int
    row_decimals: list[int | None] | None

    def confusion(self, square: Square, actual: Field) -> list[Column]:
        every_count = [value for field in square.counts for value in field.values]
        style = self._style(replace(square.counts[0], values=every_count))
        if not style.exact:  # Counts that were averaged over repeats.
            style = replace(style, digits=min(style.digits, 1))
        columns = [replace(self, row_metrics=None, row_decimals=None).column(field) for field in square.labels]
        for field in square.counts:
            written = tuple(cells.number_cell(value, style) for value in field.values)
            columns.append(Column(printable(field.titles[-1]), written, True, spanners=(self._heading(actual),)))
        return columns

    def columns(self, fields: list[Field], subject: str | None) -> list[Column]:
        """A column for each field, but one for the field with the role `subject` and its interval."""
        estimate = find(fields, subject) if subject else None
        low, high = find(fields, "conf_low"), find(fields, "conf_high")
        if not (estimate and low and high and self._can_join(estimate, low, high)):
            return [self.column(field) for field in fields]
        columns = []
        for field in fields:
            if field is estimate:
                columns.append(self._with_interval(estimate, low, high))
            elif field is not low and field is not high:
                columns.append(self.column(field))
        return columns

    def column(self, field: Field) -> Column:
        style = self._style(field)
        numeric = cells.are_numbers(field.values)
        if not numeric:
            written = cells.mixed_cells(field.values, style)
        elif field.role in (SETTING, "penalty") and not style.exact:
            written = self._settings(field)
        else:
            write = cells.p_value_cell if field.role == "p_value" else cells.number_cell
            written = list(map(write, field.values, self._row_styles(field, style)))
        numeric = numeric and any(cell.text for cell in written)
        return Column(self._heading(field), tuple(written), numeric, tuple(map(printable, field.titles[:-1])))

    def _settings(self, field: Field) -> list[Cell]:
        """To significant digits, since a grid often spans powers of ten."""
        texts = [text.replace(".", self.options.decimal).replace("inf", "Inf") for text in short_values(field.values)]
        pairs = zip(texts, field.values, strict=True)
        return [cells.BLANK if value is None else Cell(text, value) for text, value in pairs]

    def _can_join(self, estimate: Field, low: Field, high: Field) -> bool:
        headed = low.key in self.options.labels or high.key in self.options.labels
        return not headed and cells.are_numbers(estimate.values + low.values + high.values)

    def _with_interval(self, estimate: Field, low: Field, high: Field) -> Column:
        styles = self._row_styles(estimate, self._style(replace(estimate, role="estimate")))
        # An estimate that its error rounds to 0 may be shown so, but a ratio's bound may not.
        styles = [replace(each, exact=estimate.key in self.options.column_digits) for each in styles]
        rows = list(map(interval_cells, estimate.values, low.values, high.values, styles))
        parts = []
        for place, field in enumerate((estimate, low, high)):
            part = self.column(field)
            if field.key not in self.options.column_digits:
                part = replace(part, cells=tuple(row[place] for row in rows))
            parts.append(part)
        triples = zip(parts[0].cells, parts[1].cells, parts[2].cells, strict=True)
        written = tuple(joined(*triple, decimal=self.options.decimal) for triple in triples)
        heading = parts[0].heading
        if "%" not in heading and "CI" not in heading:
            heading += f" ({self.interval_name})"
        return Column(heading, written, True, parts[0].spanners, tuple(parts))

    def _heading(self, field: Field) -> str:
        title = field.titles[-1]
        if field.role in ("conf_low", "conf_high"):
            title = title.replace("CI", self.interval_name)
        return self.options.labels.get(field.key, printable(title))

    def _style(self, field: Field) -> cells.NumberFormat:
        decimal = self.options.decimal
        if field.key in self.options.column_digits:
            least = 1 if field.role == "p_value" else 0
            return cells.NumberFormat(max(self.options.column_digits[field.key], least), decimal, exact=True)
        if field.role == "p_value":
            return cells.NumberFormat(max(self.options.digits, _P_VALUE_DIGITS), decimal)
        if field.role in STATISTICS:
            return cells.NumberFormat(self.options.digits, decimal)
        digits = 0 if cells.are_whole(field.values) else self.options.digits
        return cells.NumberFormat(digits, decimal, exact=digits == 0)

    def _row_styles(self, field: Field, style: cells.NumberFormat) -> list[cells.NumberFormat]:
        """The style of each row, which hides rounding error where the row's statistic has no units."""
        styles = [style] * len(field.values)
        if self.row_decimals and field.role in ON_THE_ESTIMATES_SCALE:
            decimals = self.row_decimals
            if field.role == "yardstick":
                decimals = list(map(partial(yardstick_decimals, usual=self.options.digits), decimals, field.values))
            styles = list(map(style.with_decimals, decimals, field.values))
        if self.significant and field.role == "estimate":
            return [each.showing(self.significant, value) for each, value in zip(styles, field.values, strict=True)]
        names = [field.role] * len(field.values)
        if field.role in STATISTICS and self.row_metrics:
            names = self.row_metrics
        return [
            replace(each, noise=_UNITLESS_NOISE) if isinstance(name, str) and name in UNITLESS else each
            for each, name in zip(styles, names, strict=True)
        ]
