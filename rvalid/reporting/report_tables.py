"""A report's table before it is numbered and formatted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from rvalid.tables.result_frame import as_result
from rvalid.tables.table import FormattedTable, kable, with_column

MOST_SIDE_BY_SIDE = 3
"""The columns of estimates with intervals that fit across an upright page."""


class ExtraColumn(NamedTuple):
    """Some `rows` of the last column that `kable` makes of `frame`. Columns cut from one frame are rounded alike."""

    heading: str
    frame: pd.DataFrame
    spanner: str = ""
    rows: slice = slice(None)


@dataclass(frozen=True, eq=False)
class ReportTable:
    """The `notes` are sentences, which make one paragraph. Empty ones are passed over."""

    caption: str
    frame: pd.DataFrame
    notes: Sequence[str] = ()
    labels: Mapping[Any, str] = field(default_factory=dict)
    extra_columns: Sequence[ExtraColumn] = ()

    def formatted(self, number: int, digits: int | None, decimal: str) -> FormattedTable:
        table = kable(
            as_result(self.frame),
            digits=digits,
            caption=f"Table {number}. {self.caption}",
            labels={name: label for name, label in self.labels.items() if name in self.frame.columns},
            notes=" ".join(filter(None, self.notes)),
            decimal=decimal,
        )
        for heading, frame, spanner, rows in self.extra_columns:
            source = kable(as_result(frame), digits=digits, decimal=decimal)
            table = with_column(table, source, heading, spanner, rows)
        return table


def with_intervals(
    table: pd.DataFrame, level: float, keys: Sequence[str] = ("metric",), last: Sequence[str] = ()
) -> pd.DataFrame:
    """Only the keys, the estimates, their bounds, and any columns to come last."""
    frame = table.filter([*keys, "estimate", "conf_low", "conf_high", *last]).reset_index(drop=True)
    frame.attrs = {"level": level}
    return frame
