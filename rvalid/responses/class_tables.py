"""Finding three or more classes in a table of predictions, whose labels a file may have turned into numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.values.collation import sort_key
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.misreads import is_plain_number, misspelt, without_escape
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor, text
from rvalid.responses.response import PredictionTable
from rvalid.text import quoted

PREFIX = "prob_"
_TWO_DECIMALS = 0.005  # How far rounding in a file may have moved each probability.
_ROUNDING = 1e-9  # The error of their sum.


def position_of(label: str, levels: Sequence[str]) -> int | None:
    """Where a label is among the levels. Failing its own spelling, the one level that is the same number serves."""
    if label in levels:
        return levels.index(label)
    if not is_plain_number(label):
        return None
    equal = [i for i, level in enumerate(levels) if is_plain_number(level) and float(level) == float(label)]
    return equal[0] if len(equal) == 1 else None


def _with_probabilities(frame: pd.DataFrame) -> tuple[str, ...]:
    """The classes that have a column. Stacked under another model's rows, a model may leave some empty."""
    named = [name for name in frame.columns if isinstance(name, str) and name.startswith(PREFIX)]
    return tuple(name.removeprefix(PREFIX) for name in named if frame[name].notna().to_numpy().any())


def with_likeliest(frame: pd.DataFrame) -> pd.DataFrame:
    """A table that has only probabilities, with the likeliest class as `predicted`."""
    if "predicted" in frame.columns or len(levels := _with_probabilities(frame)) < 3:
        return frame
    chances = probabilities(frame, levels)
    assert chances is not None
    return frame.assign(predicted=pd.Categorical.from_codes(chances.argmax(axis=1), levels))


def levels_in(table: PredictionTable) -> tuple[str, ...]:
    """The classes, in their order. There are fewer than three if the table is of another kind."""
    if table.saved:
        return tuple(table.saved.get("levels", ()))
    listed = _with_probabilities(table.frame)
    if _names(listed, table.actual) and (isinstance(table.predicted, Factor) or _names(listed, table.predicted)):
        return _in_declared_order(listed, table.actual)
    if isinstance(table.actual, Numbers) and not table.wants_classes:
        return ()
    if not (_may_be_labels(table.actual) and _may_be_labels(table.predicted)):
        return ()
    return _of_labels(table.actual, table.predicted)


def _may_be_labels(value: Value) -> bool:
    if isinstance(value, Factor):
        return True
    return value.finite and value.kind != "logical" and np.array_equal(value.values, np.rint(value.values))


def _names(levels: Sequence[str], value: Value) -> bool:
    """Whether the levels are of this column, as those of 'prob_glm' and 'prob_forest' are not."""
    labels = as_factor(value.take(slice(200))).used()
    named = [position_of(label, levels) is not None for label in labels]
    # Numbers may be in 'prob_1', 'prob_2' and 'prob_3' by chance.
    return len(levels) >= 3 and (all(named) if isinstance(value, Numbers) else any(named))


def _in_declared_order(levels: tuple[str, ...], actual: Value) -> tuple[str, ...]:
    if isinstance(actual, Factor) and actual.ordered and set(levels) <= set(actual.levels):
        return tuple(level for level in actual.levels if level in levels)
    return levels


def _of_labels(actual: Value, predicted: Value) -> tuple[str, ...]:
    """The classes of labels alone, among which may be one that was called but never occurred."""
    truth, calls = as_factor(actual), as_factor(predicted)
    occurring, called = set(truth.used()), set(calls.used())
    if len(occurring) <= 2 and (isinstance(predicted, Numbers) or not occurring < called):
        return ()
    if not occurring & called:
        if isinstance(predicted, Numbers) or isinstance(actual, Numbers):
            return ()
        raise RvalidError(
            f"actual holds {quoted(truth.used(), 3)} and predicted {quoted(calls.used(), 3)}, so they have no class "
            "in common. Spell the classes alike."
        )
    if truth.suspicion and not called <= occurring:
        raise RvalidError(without_escape(truth.suspicion))
    every = occurring | called
    if called - occurring and (note := misspelt("predicted", text(np.arange(len(every)), sorted(every)))):
        raise RvalidError(without_escape(note))
    if truth.origin == "declared":
        # A gap in an order counts towards the distance between its neighbours.
        return tuple(dict.fromkeys([*(each for each in truth.levels if truth.ordered or each in every), *calls.used()]))
    return tuple(sorted(every, key=float if all(map(is_plain_number, every)) else sort_key))


def coded(value: Value, levels: Sequence[str], name: str) -> Ints:
    """The position of each row's label."""
    factor = as_factor(value)
    positions = {label: position_of(label, levels) for label in factor.used()}
    if unknown := [label for label, position in positions.items() if position is None]:
        raise RvalidError(
            f"{name} holds {quoted(unknown, 3)}, but the table has probabilities only for "
            f"{quoted(levels)}. Give each class a column such as {PREFIX + unknown[0]!r}, and read labels as text."
        )
    return np.array([positions.get(label, -1) for label in factor.levels])[factor.codes]


def probabilities(frame: pd.DataFrame, levels: Sequence[str]) -> Floats | None:
    """A column for each class, or None if the table has labels alone."""
    names = [PREFIX + level for level in levels]
    if not all(name in frame.columns and frame[name].notna().any() for name in names):
        if given := [name for name in names if name in frame.columns and frame[name].notna().any()]:
            lacking = [name for name in names if name not in given]
            raise RvalidError(f"The table has {quoted(given, 3)} but not {quoted(lacking, 3)}. Each class needs one.")
        return None
    columns = []
    for name in names:
        value = to_value(frame[name], name)
        if isinstance(value, Factor):
            raise RvalidError(without_escape(value.suspicion or f"The column {name!r} must hold probabilities"))
        if not value.finite:
            raise RvalidError(f"The column {name!r} has missing or infinite values. Drop those rows.")
        columns.append(value.values)
    chances = np.column_stack(columns)
    totals = chances.sum(axis=1)
    wrong = (np.abs(totals - 1) > _TWO_DECIMALS * len(names) + _ROUNDING) | (chances < 0).any(axis=1)
    if wrong.any():
        shown = ", ".join(f"{chance:.3g}" for chance in chances[wrong][0][:8])
        raise RvalidError(
            f"{quoted(names, 4)} must be probabilities that sum to 1 in each row, but one row has {shown}. "
            "Divide each row by its sum, or leave these columns out to score the labels alone."
        )
    return chances
