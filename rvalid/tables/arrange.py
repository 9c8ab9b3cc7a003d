"""Columns of values to a layout: which are shown, under what heading, and to how many decimals."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rvalid.tables import cells, results
from rvalid.tables.fields import Field, find
from rvalid.tables.headings import STATISTICS
from rvalid.tables.layout import Column, Layout
from rvalid.tables.options import Options
from rvalid.tables.two_by_two import two_by_two
from rvalid.text import printable

# These have no units, so a tiny value is rounding error. A tiny MSE or coefficient may be all there is.
_UNITLESS = ("r_squared", "adj_r_squared", "kappa", "mcc", "calibration_intercept", "net_benefit", "treat_all")
_UNITLESS_NOISE = 1e-7
_P_VALUE_DIGITS = 3


def arrange(fields: list[Field], options: Options, level: Any = None) -> Layout:
    """`level` is the confidence level of any intervals, if it is known."""
    owner = results.interval_owner(fields)
    metric = find(fields, "metric")
    fields, notes = results.without_bookkeeping(fields, keep=options.labels)
    fields = results.in_words(results.with_specific_headings(fields, keep=options.labels))
    writer = _Writer(options, _interval_name(level, options.decimal), metric.values if metric else None)
    columns = writer.confusion(fields) or writer.columns(fields, owner.role if owner else None)
    return Layout(tuple(columns), options.caption, (*map(printable, notes), *options.notes))


def _interval_name(level: Any, decimal: str) -> str:
    known = isinstance(level, float) and 0 < level < 1
    return f"{100 * level:g}% CI".replace(".", decimal) if known else "CI"


@dataclass(frozen=True)
class _Writer:
    options: Options
    interval_name: str
    row_metrics: list[Any] | None

    def confusion(self, fields: list[Field]) -> list[Column]:
        square, actual = two_by_two(fields), find(fields, "actual")
        if square is None or actual is None:
            return []
        stubs, counts = square
        style = self._style(replace(counts[0], values=counts[0].values + counts[1].values))
        if not style.exact:  # Counts that were averaged over repeats.
            style = replace(style, digits=min(style.digits, 1))
        return [replace(self, row_metrics=None).column(stub) for stub in stubs] + [
            Column(
                printable(count.titles[-1]),
                tuple(cells.number_cell(value, style) for value in count.values),
                numeric=True,
                spanners=(self._heading(actual),),
            )
            for count in counts
        ]

    def columns(self, fields: list[Field], owner_role: str | None) -> list[Column]:
        owner, low, high = owner_role and find(fields, owner_role), find(fields, "conf_low"), find(fields, "conf_high")
        if not (owner and low and high and self._can_join(owner, low, high)):
            return [self.column(field) for field in fields]
        shown = [field for field in fields if field is not low and field is not high]
        return [self._with_interval(owner, low, high) if field is owner else self.column(field) for field in shown]

    def column(self, field: Field) -> Column:
        style, numeric = self._style(field), cells.are_numbers(field.values)
        if numeric:
            write = cells.p_value_cell if field.role == "p_value" else cells.number_cell
            written = list(map(write, field.values, self._row_styles(field, style)))
        else:
            written = cells.mixed_cells(field.values, style)
        numeric = numeric and any(cell.text for cell in written)
        return Column(self._heading(field), tuple(written), numeric, tuple(map(printable, field.titles[:-1])))

    def _can_join(self, owner: Field, low: Field, high: Field) -> bool:
        headed = low.key in self.options.labels or high.key in self.options.labels
        return not headed and cells.are_numbers(owner.values + low.values + high.values)

    def _with_interval(self, owner: Field, low: Field, high: Field) -> Column:
        styles = self._row_styles(owner, self._style(replace(owner, role="estimate")))
        rows = list(map(cells.interval_cells, owner.values, low.values, high.values, styles))
        parts = [self.column(field) for field in (owner, low, high)]
        for place, field in enumerate((owner, low, high)):
            if field.key not in self.options.column_digits:
                parts[place] = replace(parts[place], cells=tuple(row[place] for row in rows))
        joined = map(partial(cells.joined, decimal=self.options.decimal), *(part.cells for part in parts))
        heading = parts[0].heading
        if "%" not in heading and "CI" not in heading:
            heading += f" ({self.interval_name})"
        return Column(heading, tuple(joined), True, parts[0].spanners, tuple(parts))

    def _heading(self, field: Field) -> str:
        title = field.titles[-1]
        if field.role in ("conf_low", "conf_high"):
            title = title.replace("CI", self.interval_name)
        return self.options.labels.get(field.key, printable(title))

    def _style(self, field: Field) -> cells.Style:
        asked = self.options.column_digits.get(field.key)
        digits = self.options.digits if asked is None else asked
        if field.role == "p_value":
            digits = max(digits, _P_VALUE_DIGITS if asked is None else 1)
        elif asked is None and field.role not in STATISTICS and cells.are_whole(field.values):
            digits = 0
        exact = asked is not None or (digits == 0 and field.role not in STATISTICS)
        return cells.Style(digits, self.options.decimal, exact)

    def _row_styles(self, field: Field, style: cells.Style) -> list[cells.Style]:
        quiet = replace(style, noise=_UNITLESS_NOISE)
        by_row = self.row_metrics if field.role in STATISTICS else None
        names = by_row or [field.role] * len(field.values)
        return [quiet if isinstance(name, str) and name in _UNITLESS else style for name in names]
