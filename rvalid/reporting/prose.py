"""Numbers, names and lists as they stand in a report's sentences."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rvalid.errors import counted, listing
from rvalid.tables.headings import METRICS, metric_name


@dataclass(frozen=True)
class Numerals:
    """Where the decimal mark is a comma, a narrow space separates thousands."""

    decimal: str

    def within(self, text: str) -> str:
        """Rewrite the numbers in text that holds nothing of the user's."""
        if self.decimal == ".":
            return text
        return re.sub(r"(?<=\d)[.,](?=\d)", lambda mark: "," if mark[0] == "." else "\u202f", text)

    def number(self, value: float, spec: str = "g") -> str:
        return self.within(format(value, spec))

    def count(self, n: Any, noun: str) -> str:
        return self.within(counted(int(n), noun))


def named(value: Any) -> str:
    return f"“{value}”"


def series_of(items: Iterable[Any]) -> str:
    return listing(items, 12)


def in_sentence(metric: str) -> str:
    """A metric's name without the capital that only a heading gives it."""
    name = metric_name(metric)
    return name.lower() if metric in METRICS and metric != "brier" and name[1].islower() else name
