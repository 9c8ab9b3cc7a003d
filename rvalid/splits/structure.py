"""The arguments `strata`, `groups`, `time` and `folds`, read from the data."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError, warn
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.misreads import misspelt, twins, without_escape
from rvalid.formula.values.vectors import Factor, Numbers, Value
from rvalid.frames import per_row
from rvalid.splits.units import Structure, ranks
from rvalid.text import counted


def read_labels(frame: pd.DataFrame, given: Any, argument: str) -> Value:
    """One of those arguments, with a value for every row of the frame."""
    series, name = per_row(frame, given, argument), given if isinstance(given, str) else argument
    if series.dtype.kind in "iu" and argument != "strata":
        # Ranks keep apart identifiers and time stamps that are too long for a float.
        codes = pd.factorize(series, sort=True)[0]
        return Numbers(np.where(codes < 0, np.nan, codes))
    value = to_value(series, name)
    if isinstance(value, Factor) and argument == "time" and not value.ordered:
        raise RvalidError(
            without_escape(value.suspicion)
            if value.suspicion
            else f"time must be numbers, dates or an ordered Categorical, but {name!r} is text such as "
            f"{next(iter(value.levels), '')!r}, whose order in time is unknown."
        )
    if isinstance(value, Factor) and value.origin == "text" and (message := misspelt(name, value)):
        message = f"{without_escape(message)} To keep them as they are, make the column a Categorical."
        # A group that is spelt in two ways would be on both sides of a split.
        if argument != "strata" and twins(name, value):
            raise RvalidError(message)
        warn(message)
    return value


def as_labels(value: Value, argument: str) -> Ints | Floats:
    """The values as an array that sorts as they do. None may be missing."""
    if absent := int(value.missing().sum()):
        raise RvalidError(f"{argument} is missing in {counted(absent, 'row')}. Fill it in, or drop those rows.")
    if isinstance(value, Factor):
        return value.codes
    if argument == "strata" and np.isinf(value.values).any():
        raise RvalidError("strata has infinite values, so it cannot be cut at its quartiles.")
    return ranks(value.values) if argument == "groups" else value.values


def labels_at(frame: pd.DataFrame, rows: Ints, given: Any, argument: str) -> Any:
    """One of those arguments on the rows in use, or None if it was not given."""
    return None if given is None else as_labels(read_labels(frame, given, argument).take(rows), argument)


def sampling_weights_at(frame: pd.DataFrame, rows: Ints, given: Any) -> Floats | None:
    """The argument `sampling_weights` on the rows in use, or None if it was not given."""
    if given is None:
        return None
    if isinstance(given, int | float | np.number):
        given = np.full(len(frame), given)
    name = given if isinstance(given, str) else "sampling_weights"
    value = to_value(per_row(frame, given, "sampling_weights"), name).take(rows)
    if isinstance(value, Factor):
        cause = without_escape(value.suspicion) if value.suspicion else f"{name!r} is text."
        raise RvalidError(f"Sampling weights must be numbers. {cause}")
    weights = np.asarray(as_labels(value, "sampling_weights"), float)
    if len(odd := weights[(weights <= 0) | np.isinf(weights)]):
        raise RvalidError(
            f"Sampling weights must be positive and finite, but {name!r} holds {odd[0]:g}. Drop the rows that "
            "stand for no one."
        )
    return weights


def read_structure(frame: pd.DataFrame, rows: Ints, **arguments: Any) -> Structure:
    """What a split of those rows must respect."""
    return Structure(len(rows), **{name: labels_at(frame, rows, given, name) for name, given in arguments.items()})
