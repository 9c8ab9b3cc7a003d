"""A grouping factor: its levels in the training rows, and which of them any other row has."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.syntax import Node
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Numbers, as_factor
from rvalid.models.mixed.effects import combinations
from rvalid.text import clip


@dataclass(frozen=True, eq=False)
class Grouping:
    """A level is a combination of the `factors` that occurs. It has a column of `keys`, of codes into `labels`."""

    factors: dict[str, Node]
    env: Mapping[str, Any]
    store: dict[str, Any]
    labels: list[tuple[str, ...]]
    keys: Ints

    @property
    def n_levels(self) -> int:
        return int(self.keys.shape[1])

    def names(self) -> list[str]:
        """lme4's name for each level."""
        parts = [np.array(labels, object)[codes] for labels, codes in zip(self.labels, self.keys, strict=True)]
        return [":".join(level) for level in zip(*parts, strict=True)]

    def codes(self, table: Table) -> Ints:
        """Each row's level, or −1 if that is new or missing."""
        values = _evaluate(self.factors, Evaluator(table, self.env, self.store, new_rows=True))
        for name, value, labels in zip(self.factors, values, self.labels, strict=True):
            _check_spelling(name, value, labels)
        codes = np.array([value.recode(labels).codes for value, labels in zip(values, self.labels, strict=True)])
        combined = combinations(list(np.hstack([self.keys, codes]) + 1))[0]
        level_of = np.full(combined.max() + 1, -1)
        level_of[combined[: self.n_levels]] = np.arange(self.n_levels)
        return level_of[combined[self.n_levels :]]


def _check_spelling(name: str, value: Factor, labels: tuple[str, ...]) -> None:
    """Refuse a new level that may be a known one, unless the known levels themselves differ in such ways."""
    new = value.recode(labels, keep_others=True).levels[len(labels) :]
    known = {_plain(label): label for label in labels} if new else {}
    if len(known) < len(labels):
        return
    for level in new:
        if twin := known.get(_plain(level)):
            raise RvalidError(
                f"The level {clip(level)!r} of {clip(name)!r} differs from the known cluster {clip(twin)!r} only by "
                "case or spaces. If they are one, spell them alike; if it is a new cluster, give it another name."
            )


def _plain(label: str) -> str:
    return "".join(unicodedata.normalize("NFKC", label).casefold().split())


def learn_grouping(
    factors: dict[str, Node], table: Table, rows: Ints | None, env: Mapping[str, Any]
) -> tuple[Ints, Grouping]:
    """The levels on some rows of a table, or on all, and those rows' codes."""
    evaluator = Evaluator(table, env, {})
    values = [value if rows is None else value.take(rows) for value in _evaluate(factors, evaluator)]
    codes, examples = combinations([value.codes for value in values])
    keys = np.array([value.codes[examples] for value in values])
    return codes, Grouping(factors, env, evaluator.store, [value.levels for value in values], keys)


def _evaluate(factors: dict[str, Node], evaluator: Evaluator) -> list[Factor]:
    values = []
    for label, node in factors.items():
        value = evaluator.variable(node)
        if isinstance(value, Numbers) and value.values.ndim > 1:
            raise RvalidError(f"The grouping factor {clip(label)} must be one column, not a matrix.")
        values.append(as_factor(value))
    return values
