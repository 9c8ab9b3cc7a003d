"""The R functions of numbers: those that go row by row, and summaries, which learn from the training rows."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.functions.memory import Memory
from rvalid.formula.functions.operators import aligned, check_lengths, like, sequence
from rvalid.formula.limits import check_size
from rvalid.formula.values.vectors import Numbers, Value, count, numeric, scalar, vector

_MOST_DIGITS = 1e15
"""R leaves a number as it is if rounding would keep more than 15 digits."""


def by_element(function: Callable[[Any], Any]) -> Callable[..., Numbers]:
    """A function of each number by itself."""
    return lambda x: like(x, function(numeric(x)))


def from_scipy(name: str) -> Callable[..., Numbers]:
    """A function of each number from scipy.special, which is imported on first use."""

    def apply(x: Value) -> Numbers:
        import scipy.special

        return like(x, getattr(scipy.special, name)(numeric(x)))

    return apply


def statistic(function: Callable[[Any], Any], least: int = 1) -> Callable[..., Numbers]:
    """A summary of one column, which needs `least` values."""

    def apply(memory: Memory, x: Value, *, na_rm: Any = False) -> Numbers:
        return _summarise(memory, function, numeric(x).reshape(-1), na_rm, least)

    return apply


def over_all(function: Callable[[Any], Any]) -> Callable[..., Numbers]:
    """A summary of all its arguments together, as `min` is."""

    def apply(memory: Memory, *parts: Value, na_rm: Any = False) -> Numbers:
        values = np.concatenate([numeric(part).reshape(-1) for part in parts] or [np.empty(0)])
        dates = all(isinstance(part, Numbers) and part.kind == "date" for part in parts)
        return Numbers(_summarise(memory, function, values, na_rm, 1).values, "date" if dates else "numeric")

    return apply


def _summarise(memory: Memory, function: Callable[[Any], Any], values: Floats, na_rm: Any, least: int) -> Numbers:
    def learn() -> Numbers:
        present = values[~np.isnan(values)]
        if len(present) < len(values) and not scalar(na_rm, "na.rm"):
            raise RvalidError("some values are missing, so the result would be too; add na.rm = TRUE")
        if len(present) < least:
            raise RvalidError("there are too few values")
        return Numbers(np.atleast_1d(function(present)).astype(float))

    return memory.learn("span", learn)


def quantile(memory: Memory, x: Value, probs: Any = None, na_rm: Any = False, names: Any = True) -> Numbers:
    """R's `quantile`, of its default type."""
    shares = np.linspace(0, 1, 5) if probs is None else vector(probs)
    if not np.all((shares >= 0) & (shares <= 1)):
        raise RvalidError("probs must lie between 0 and 1")
    return _summarise(memory, lambda values: np.quantile(values, shares), vector(x), na_rm, 1)


def parallel(strict: Callable[[Any, Any], Any], lenient: Callable[[Any, Any], Any]) -> Callable[..., Numbers]:
    """`pmin` or `pmax`: `strict` keeps NA, and `lenient` passes over it."""

    def apply(first: Value, *others: Value, na_rm: Any = False) -> Numbers:
        check_lengths(first, *others)
        pick = lenient if scalar(na_rm, "na.rm") else strict
        return like(first, reduce(lambda a, b: pick(*aligned(a, b)), map(numeric, others), numeric(first)))

    return apply


def log(x: Value, base: Any = None) -> Numbers:
    """R's `log`."""
    radix = np.e if base is None else scalar(base, "base")
    exact = {np.e: np.log, 2.0: np.log2, 10.0: np.log10}.get(radix)
    return like(x, exact(numeric(x)) if exact else np.log(numeric(x)) / np.log(radix))


def round_to(x: Value, digits: Any = 0) -> Numbers:
    """R takes the nearer of the two candidates as doubles, so round(0.15, 1) is 0.1, where numpy gives 0.2."""
    size = np.abs(numeric(x))
    power = 10.0 ** count(digits, "digits", -300, 300)
    down = np.floor(size * power)
    low, high = down / power, np.ceil(size * power) / power
    lower = (size - low < high - size) | ((size - low == high - size) & (down % 2 == 0))
    return like(x, np.copysign(np.where(down > _MOST_DIGITS, size, np.where(lower, low, high)), numeric(x)))


def signif(x: Value, digits: Any = 6) -> Numbers:
    """R's `signif`."""
    values = numeric(x)
    places = count(digits, "digits", 1, 22) - 1 - np.floor(np.log10(np.abs(values)))
    power = 10.0 ** np.abs(places)
    rounded = np.where(places >= 0, np.rint(values * power) / power, np.rint(values / power) * power)
    return like(x, np.where(np.isfinite(power), rounded, values))


def atan2(y: Value, x: Value) -> Numbers:
    """R's `atan2`."""
    check_lengths(y, x)
    return Numbers(np.arctan2(vector(y), vector(x)))


def seq(from_: Value, to: Value, by: Any = None, length_out: Any = None) -> Numbers:
    """R's `seq`."""
    start, stop = scalar(from_, "from"), scalar(to, "to")
    if length_out is not None:
        return Numbers(np.linspace(start, stop, count(length_out, "length.out", 1, 100_000)))
    return sequence(start, stop, None if by is None else scalar(by, "by"))


def matrix_column(x: Value, j: Value) -> Numbers:
    """`x[, j]`."""
    if numeric(x).ndim < 2:
        raise RvalidError("only a matrix has columns")
    return Numbers(numeric(x)[:, count(j, "the column", 1, numeric(x).shape[1]) - 1])


def cbind(parts: list[tuple[str, Value]]) -> Numbers:
    """R's `cbind`, from each argument's name and value."""
    n = check_lengths(*(value for _, value in parts))
    blocks = [numeric(value).reshape(len(value), -1) for _, value in parts]
    check_size(n, sum(block.shape[1] for block in blocks))
    names: list[str] = []
    for (name, value), block in zip(parts, blocks, strict=True):
        if numeric(value).ndim == 1:
            names.append(name)
        else:
            inner = value.names if isinstance(value, Numbers) else ()
            names += inner or [str(j + 1) for j in range(block.shape[1])]
    if not blocks:
        raise RvalidError("one or more columns are needed")
    values = np.hstack([np.broadcast_to(block, (n, block.shape[1])) for block in blocks])
    return Numbers(values, names=tuple(names) if any(names) else ())
