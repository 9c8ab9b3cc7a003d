"""The table of functions that a formula may call.

An entry is a Python function of R values. Its parameters are R's argument names, with "_" for ".". If the first
is `memory`, the function learns from the training rows.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.functions import factors, restricted, splines, survival
from rvalid.formula.functions.memory import Memory
from rvalid.formula.functions.operators import aligned, as_date, check_lengths, like, sequence
from rvalid.formula.limits import check_size
from rvalid.formula.values.vectors import Contrast, Numbers, Value, count, logical, numeric, scalar, vector


def _each(function: Callable[[Any], Any]) -> Callable[..., Numbers]:
    return lambda x: like(x, function(numeric(x)))


def _special(name: str) -> Callable[..., Numbers]:
    def apply(x: Value) -> Numbers:
        import scipy.special

        return like(x, getattr(scipy.special, name)(numeric(x)))

    return apply


def _statistic(function: Callable[[Any], Any], least: int = 1) -> Callable[..., Numbers]:
    def apply(memory: Memory, x: Value, *, na_rm: Any = False) -> Numbers:
        return _summarise(memory, function, numeric(x).reshape(-1), na_rm, least)

    return apply


def _extreme(function: Callable[[Any], Any]) -> Callable[..., Numbers]:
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


def _quantile(memory: Memory, x: Value, probs: Any = None, na_rm: Any = False, names: Any = True) -> Numbers:
    shares = np.linspace(0, 1, 5) if probs is None else vector(probs)
    if not np.all((shares >= 0) & (shares <= 1)):
        raise RvalidError("probs must lie between 0 and 1")
    return _summarise(memory, lambda values: np.quantile(values, shares), vector(x), na_rm, 1)


def _parallel(strict: Callable[[Any, Any], Any], lenient: Callable[[Any, Any], Any]) -> Callable[..., Numbers]:
    def apply(first: Value, *others: Value, na_rm: Any = False) -> Numbers:
        check_lengths(first, *others)
        pick = lenient if scalar(na_rm, "na.rm") else strict
        return like(first, reduce(lambda a, b: pick(*aligned(a, b)), map(numeric, others), numeric(first)))

    return apply


def _log(x: Value, base: Any = None) -> Numbers:
    radix = np.e if base is None else scalar(base, "base")
    exact = {np.e: np.log, 2.0: np.log2, 10.0: np.log10}.get(radix)
    return like(x, exact(numeric(x)) if exact else np.log(numeric(x)) / np.log(radix))


def _round(x: Value, digits: Any = 0) -> Numbers:
    """R takes the nearer of the two candidates as doubles, so round(0.15, 1) is 0.1, where numpy gives 0.2."""
    size, power = np.abs(numeric(x)), 10.0 ** count(digits, "digits", -300, 300)
    down = np.floor(size * power)
    low, high = down / power, np.ceil(size * power) / power
    lower = (size - low < high - size) | ((size - low == high - size) & (down % 2 == 0))
    return like(x, np.copysign(np.where(down > 1e15, size, np.where(lower, low, high)), numeric(x)))


def _signif(x: Value, digits: Any = 6) -> Numbers:
    values = numeric(x)
    places = count(digits, "digits", 1, 22) - 1 - np.floor(np.log10(np.abs(values)))
    power = 10.0 ** np.abs(places)
    rounded = np.where(places >= 0, np.rint(values * power) / power, np.rint(values / power) * power)
    return like(x, np.where(np.isfinite(power), rounded, values))


def _atan2(y: Value, x: Value) -> Numbers:
    check_lengths(y, x)
    return Numbers(np.arctan2(vector(y), vector(x)))


def _seq(from_: Value, to: Value, by: Any = None, length_out: Any = None) -> Numbers:
    start, stop = scalar(from_, "from"), scalar(to, "to")
    if length_out is not None:
        return Numbers(np.linspace(start, stop, count(length_out, "length.out", 1, 100_000)))
    return sequence(start, stop, (1.0 if stop >= start else -1.0) if by is None else scalar(by, "by"))


def _column(x: Value, j: Value) -> Numbers:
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
        inner = value.names if isinstance(value, Numbers) else ()
        names += [name] if numeric(value).ndim == 1 else inner or [str(j + 1) for j in range(block.shape[1])]
    if not blocks:
        raise RvalidError("one or more columns are needed")
    values = np.hstack([np.broadcast_to(block, (n, block.shape[1])) for block in blocks])
    return Numbers(values, names=tuple(names) if any(names) else ())


_CONTRASTS = ("treatment", "sum", "helmert", "poly", "SAS")
_SAME_IN_NUMPY = "log2 log10 log1p exp expm1 sqrt sin cos tan sinh cosh tanh abs sign floor trunc"

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _each(getattr(np, name)) for name in _SAME_IN_NUMPY.split()},
    **{f"a{name}": _each(getattr(np, f"arc{name}")) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "ceiling": _each(np.ceil),
    "log": _log,
    "atan2": _atan2,
    "round": _round,
    "signif": _signif,
    "plogis": _special("expit"),
    "qlogis": _special("logit"),
    "pnorm": _special("ndtr"),
    "qnorm": _special("ndtri"),
    "lgamma": _special("gammaln"),
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "mean": _statistic(np.mean),
    "median": _statistic(np.median),
    "sd": _statistic(lambda x: np.std(x, ddof=1), least=2),
    "var": _statistic(lambda x: np.var(x, ddof=1), least=2),
    "IQR": _statistic(lambda x: np.diff(np.quantile(x, [0.25, 0.75]))),
    "quantile": _quantile,
    "min": _extreme(np.min),
    "max": _extreme(np.max),
    "sum": _extreme(np.sum),
    "range": _extreme(lambda x: [x.min(), x.max()]),
    "I": lambda x: x,
    "offset": lambda object: Numbers(vector(object)),
    "c": factors.combine,
    "seq": _seq,
    "cbind": cbind,
    "ifelse": factors.ifelse,
    "is.na": lambda x: logical(x.missing()),
    "poly": splines.poly,
    "ns": splines.ns,
    "bs": splines.bs,
    "rcs": restricted.rcs,
    "scale": splines.scale,
    "cut": factors.cut,
    "factor": factors.factor,
    "as.factor": factors.to_factor,
    "droplevels": lambda memory, x: factors.factor(memory, x),
    "ordered": factors.ordered,
    "as.ordered": lambda memory, x: factors.ordered(memory, x),
    "addNA": factors.add_na,
    "relevel": factors.relevel,
    "interaction": factors.interaction,
    "as.numeric": factors.as_numeric,
    "unclass": factors.as_numeric,
    "as.double": factors.as_numeric,
    "as.integer": lambda memory, x: Numbers(np.trunc(factors.as_numeric(memory, x).values)),
    "as.character": factors.as_character,
    "as.logical": factors.as_logical,
    "as.Date": lambda x: as_date(x),
    "C": factors.coded,
    "Treatment": factors.treatment,
    **{f"contr.{name}": factors.sized(name) for name in _CONTRASTS},
    "Surv": survival.surv,
    "strata": survival.strata,
    "[": _column,
}

MAKES_FACTOR = frozenset(["factor", "as.factor", "ordered", "as.ordered", "C", "strata"])
"""Calls by which a user says that a text column is meant as a factor, however it looks."""

CONSTANTS: dict[str, Any] = {
    "pi": Numbers(np.array([np.pi])),
    "np.pi": Numbers(np.array([np.pi])),
    "T": logical([True]),
    "F": logical([False]),
    **{spelling: Contrast(name) for name in _CONTRASTS for spelling in (name, f"contr.{name}", name.capitalize())},
}

_NUMPY_NAMES = {"ceil": "ceiling", "minimum": "pmin", "maximum": "pmax", "where": "ifelse", "isnan": "is.na"}


def lookup(name: str) -> Callable[..., Any] | None:
    """The table's entry for a name, which may carry a prefix: `splines::ns`, `np.log`."""
    if name.startswith(("np.", "numpy.")):
        short = name.partition(".")[2]
        # numpy's var divides by n, so only functions that mean the same in both languages pass.
        return None if short == "var" else FUNCTIONS.get(_NUMPY_NAMES.get(short, short.replace("arc", "a")))
    package, _, short = name.rpartition("::")
    return FUNCTIONS.get(short) if package in ("", "base", "stats", "splines", "survival", "rms") else None
