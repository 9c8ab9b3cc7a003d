"""A report's table before it is numbered and formatted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from rvalid.tables.result_frame import as_result
from rvalid.tables.table import Table, kable, with_column

MOST_SIDE_BY_SIDE = 3
"""The columns of estimates with intervals that fit across an upright page."""


class Beside(NamedTuple):
    """A further column: the last that `kable` makes of `frame`, under a heading and any spanner above that."""

    heading: str
    frame: pd.DataFrame
    spanner: str = ""


@dataclass(frozen=True, eq=False)
class Finding:
    """The `notes` are sentences, which make one paragraph. Empty ones are passed over."""

    caption: str
    frame: pd.DataFrame
    notes: Sequence[str] = ()
    labels: Mapping[Any, str] = field(default_factory=dict)
    beside: Sequence[Beside] = ()

    def table(self, number: int, digits: int, decimal: str) -> Table:
        table = kable(
            as_result(self.frame),
            digits=digits,
            caption=f"Table {number}. {self.caption}",
            labels={name: label for name, label in self.labels.items() if name in self.frame.columns},
            notes=" ".join(filter(None, self.notes)),
            decimal=decimal,
        )
        for heading, frame, spanner in self.beside:
            table = with_column(table, kable(as_result(frame), digits=digits, decimal=decimal), heading, spanner)
        return table


def with_intervals(table: pd.DataFrame, level: float, keys: Sequence[str] = ("metric",)) -> pd.DataFrame:
    """Only the keys, the estimates and their bounds."""
    frame = table.filter([*keys, "estimate", "conf_low", "conf_high"]).reset_index(drop=True)
    frame.attrs = {"level": level}
    return frame
