"""Checks of scalar arguments, so that every function refuses them in the same words."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from numbers import Real
from typing import Any, SupportsFloat

import numpy as np

from rvalid.errors import RvalidError
from rvalid.text import clip, quoted

OneMetric = str | Callable[..., SupportsFloat] | Mapping[str, Callable[..., SupportsFloat]]
"""A metric's name, a function f(actual, predicted), or a dict that names such a function."""
Metrics = OneMetric | Iterable[OneMetric]


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def whole(name: str, value: Any, least: int, most: int = 2**31 - 1) -> int:
    """A whole number within bounds. 5.0 passes; 2.5 is never rounded."""
    if not _is_number(value) or not least <= value <= most or value != int(value):
        bounds = f"from {least:,} to {most:,}" if _is_number(value) and value > most else f"of at least {least:,}"
        raise RvalidError(f"{name} must be a whole number {bounds}, not {clip(repr(value))}.")
    return int(value)


def fraction(name: str, value: Any) -> float:
    """A number strictly between 0 and 1."""
    if not _is_number(value) or not 0 < value < 1:
        raise RvalidError(f"{name} must be a number between 0 and 1, such as 0.8, not {clip(repr(value))}.")
    return float(value)


def number(name: str, value: Any, least: float = -np.inf, most: float = np.inf) -> float:
    """A number within closed bounds."""
    if not _is_number(value) or not least <= value <= most:
        bounds = ""
        if most < np.inf:
            bounds = f" from {least:g} to {most:g}"
        elif least > -np.inf:
            bounds = f" of at least {least:g}"
        raise RvalidError(f"{name} must be a number{bounds}, not {clip(repr(value))}.")
    return float(value)


def optional_threshold(value: Any) -> float | None:
    """The argument `threshold`, which may be left out."""
    return None if value is None else number("threshold", value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """One of a few words."""
    if not isinstance(value, str) or value not in options:
        raise RvalidError(f"{name} must be {quoted(options, 20, 'or')}, not {clip(repr(value))}.")
    return value


def check_class(name: str, value: Any) -> None:
    """Refuse a column or a list where one class is meant."""
    if not isinstance(value, str) and hasattr(value, "__len__"):
        raise RvalidError(f"{name} must be one class, such as 1 or 'yes', not a {type(value).__name__} of values.")


def check_model_name(value: Any) -> None:
    """Refuse a column or a list where the argument `model` picks one of several."""
    if not isinstance(value, Hashable):
        raise RvalidError(f"model must be one name from the column 'model', not a {type(value).__name__}.")


def flag(name: str, value: Any) -> bool:
    """True or False. Text such as "FALSE" would otherwise count as true."""
    if not isinstance(value, bool | np.bool_):
        raise RvalidError(f"{name} must be True or False, not {clip(repr(value))}.")
    return bool(value)
