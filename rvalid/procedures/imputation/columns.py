"""The columns to be filled, as one array of numbers, and what the training rows say of each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.functions.catalogue import MAKES_FACTOR
from rvalid.formula.syntax import Call, Chain, Node, names_in, walk
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Value
from rvalid.text import clip

_TAKE_CLASSES = MAKES_FACTOR | {"relevel", "strata", "interaction"}
_TAKE_ANY_NUMBER = ("I", "poly", "ns", "rcs", "scale", "offset", "is.na")


@dataclass(frozen=True, eq=False)
class Predictor:
    """A predictor, with its median or commonest value in the training rows.

    `classes` are the values that a categorical one takes. One that `keeps_to_range` goes into a function such as
    `log`, which may have no value beyond what was seen.
    """

    name: str
    has_gaps: bool
    typical: float
    classes: Floats | None
    keeps_to_range: bool
    centre: float
    spread: float

    def as_predictors(self, values: Floats) -> Floats:
        """Rows for the transposed matrix of a regression: standardised values, or dummies."""
        if self.classes is None:
            return ((values - self.centre) / self.spread)[None, :]
        return np.asarray(values == self.classes[1:, None], float)


def learn_columns(table: Table, names: Iterable[str], variables: Iterable[Node]) -> list[Predictor]:
    """What the training rows say of the named columns, given the formula's variables, which show how they are used."""
    calls = [part for node in variables for part in walk(node) if isinstance(part, Call)]
    as_classes = {
        name
        for call in calls
        if call.function in _TAKE_CLASSES
        for _, value in call.arguments
        if _keeps_values_apart(value)
        for name in names_in(value)
    }
    transformed = {name for call in calls if call.function not in _TAKE_ANY_NUMBER for name in names_in(call)}
    return [_learn(name, table.columns[name], name in as_classes, name in transformed) for name in names]


def _keeps_values_apart(node: Node) -> bool:
    """Whether it is a column or plain arithmetic on one, unlike `x > 3` or `round(x)`, which merge values."""
    operators = {symbol for part in walk(node) if isinstance(part, Chain) for symbol, _ in part.rest}
    return operators <= set("+-*/") and not any(isinstance(part, Call) for part in walk(node))


def _learn(name: str, value: Value, as_classes: bool, transformed: bool) -> Predictor:
    seen = _numbers(value)[~value.missing()]
    if len(seen) == 0:
        raise RvalidError(
            f"Column {clip(name)!r} has no value in any of the training rows, so impute has nothing to fill it from. "
            "Take it out of the formula."
        )
    distinct, counts = np.unique(seen, return_counts=True)
    is_categorical = isinstance(value, Factor) or value.kind == "logical" or as_classes
    typical = distinct[np.argmax(counts)] if is_categorical else np.median(seen)
    classes = distinct if is_categorical or len(distinct) <= 2 else None
    with np.errstate(all="ignore"):
        return Predictor(
            name, len(seen) < len(value), float(typical), classes, transformed, float(seen.mean()), float(seen.std())
        )


def _numbers(value: Value) -> Floats:
    if isinstance(value, Factor):
        return np.where(value.missing(), np.nan, value.codes)
    return value.values


def read(table: Table, columns: Sequence[Predictor]) -> Floats:
    """A row for each column, with codes for levels and NaN for gaps."""
    values = np.full((len(columns), table.n), np.nan)
    for row, column in zip(values, columns, strict=True):
        if column.name in table.columns:  # New rows need not have a column that selection dropped.
            row[:] = _numbers(table.columns[column.name])
    return values


def with_typical(values: Floats, columns: Sequence[Predictor]) -> Floats:
    typical = np.array([column.typical for column in columns])
    return np.where(np.isnan(values), typical[:, None], values)


def written(table: Table, columns: Sequence[Predictor], values: Floats) -> Table:
    """The table with its gaps taken from these values."""
    filled = dict(table.columns)
    for column, numbers in zip(columns, values, strict=True):
        value = filled.get(column.name)
        if value is None or not value.missing().any():
            continue
        if isinstance(value, Factor):
            filled[column.name] = replace(value, codes=np.nan_to_num(numbers, nan=-1).astype(value.codes.dtype))
        elif value.kind == "integer" and not np.array_equal(numbers, np.rint(numbers)):
            filled[column.name] = replace(value, values=numbers, kind="numeric")
        else:
            filled[column.name] = replace(value, values=numbers)
    return replace(table, columns=filled)
