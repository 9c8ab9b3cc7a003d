"""Finding the two classes of a response, and which of them a user means."""

from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.values.misreads import misspelt, without_escape
from rvalid.formula.values.vectors import Factor, Value
from rvalid.text import clip, listing, quoted

_AS_NUMBERS = {"FALSE": "0", "TRUE": "1"}


def two_levels(name: str, factor: Factor, is_numeric: bool, event: Any, one_class: bool) -> tuple[str, ...]:
    """The labels of the two classes. With `one_class` it is enough that one of them occurs."""
    levels = factor.used()
    shown = listing(levels, 5) if is_numeric else quoted(levels, 5)
    if len(levels) > 2:
        remedy = without_escape(misspelt(name, factor) or f"Compare it with one value, as in I({name} == ...)")
        raise RvalidError(
            f"The response {name!r} must be binary, but it has {len(levels):,} values: {shown}. "
            f"For more than two classes use multinom, polr or random_forest. {remedy}"
        )
    if is_numeric and event is None and len(levels) == 2:
        raise RvalidError(
            f"The response {name!r} holds {shown}, where a binary one holds 0 and 1. Recode it, or name the event, "
            f"as in event={levels[1]}."
        )
    if len(levels) == 2:
        return levels
    if one_class and len(factor.levels) == 2:
        return factor.levels
    if one_class and event is not None and str(event) == levels[0]:
        return (f"not {levels[0]}", levels[0])
    raise one_class_error(name, levels[0])


def one_class_error(name: str, only: Any) -> RvalidError:
    return RvalidError(f"The response {name!r} is {only!r} in every row, but two classes are needed.")


def event_position(name: str, event: Any, levels: tuple[str, ...]) -> int:
    """Where `event` stands among the levels, whether it is given as text, as a number or as a truth value."""
    spellings = [str(event)]
    if isinstance(event, int | float | np.number | np.bool_):
        spellings += [f"{float(event):.15g}", {0: "FALSE", 1: "TRUE"}.get(event, "")]  # type: ignore[arg-type]
    for spelling in spellings:
        if spelling in levels:
            return levels.index(spelling)
    raise RvalidError(f"event={clip(repr(event))} is not a value of {name!r}, which holds {quoted(levels)}.")


def called_positions(predicted: Value, levels: tuple[str, ...]) -> Floats | None:
    """The position in `levels` of each prediction, if they all name a class. False and True also name 0 and 1."""
    if isinstance(predicted, Factor):
        if not set(predicted.used()) <= set(levels):
            return None
        return predicted.recode(levels).codes.astype(float)
    try:
        first, second = (float(_AS_NUMBERS.get(level, level)) for level in levels)
    except ValueError:
        return None
    if predicted.values[0] not in (first, second):
        return None
    is_second = predicted.values == second
    return is_second.astype(float) if np.all(is_second | (predicted.values == first)) else None
