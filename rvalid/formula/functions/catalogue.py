"""The table of functions that a formula may call.

An entry is a Python function of R values. Its parameters are R's argument names, with "_" for ".". If the first
is `memory`, the function learns from the training rows.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rvalid.formula.functions import arithmetic, factors, intervals, restricted, splines, survival
from rvalid.formula.functions.operators import as_date
from rvalid.formula.values.vectors import Contrast, Numbers, logical, vector

_CONTRASTS = ("treatment", "sum", "helmert", "poly", "SAS")
_TRIGONOMETRIC = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
_SAME_IN_NUMPY = "log2 log10 log1p exp expm1 sqrt sin cos tan sinh cosh tanh abs sign floor trunc"

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: arithmetic.by_element(getattr(np, name)) for name in _SAME_IN_NUMPY.split()},
    **{f"a{name}": arithmetic.by_element(getattr(np, f"arc{name}")) for name in _TRIGONOMETRIC},
    "ceiling": arithmetic.by_element(np.ceil),
    "log": arithmetic.log,
    "atan2": arithmetic.atan2,
    "round": arithmetic.round_to,
    "signif": arithmetic.signif,
    "plogis": arithmetic.from_scipy("expit"),
    "qlogis": arithmetic.from_scipy("logit"),
    "pnorm": arithmetic.from_scipy("ndtr"),
    "qnorm": arithmetic.from_scipy("ndtri"),
    "lgamma": arithmetic.from_scipy("gammaln"),
    "pmin": arithmetic.parallel(np.minimum, np.fmin),
    "pmax": arithmetic.parallel(np.maximum, np.fmax),
    "mean": arithmetic.statistic(np.mean),
    "median": arithmetic.statistic(np.median),
    "sd": arithmetic.statistic(lambda x: np.std(x, ddof=1), least=2),
    "var": arithmetic.statistic(lambda x: np.var(x, ddof=1), least=2),
    "IQR": arithmetic.statistic(lambda x: np.diff(np.quantile(x, [0.25, 0.75]))),
    "quantile": arithmetic.quantile,
    "min": arithmetic.over_all(np.min),
    "max": arithmetic.over_all(np.max),
    "sum": arithmetic.over_all(np.sum),
    "range": arithmetic.over_all(lambda x: [x.min(), x.max()]),
    "I": lambda x: x,
    "offset": lambda object: Numbers(vector(object)),
    "c": factors.combine,
    "seq": arithmetic.seq,
    "cbind": arithmetic.cbind,
    "ifelse": factors.ifelse,
    "is.na": lambda x: logical(x.missing()),
    "poly": splines.poly,
    "ns": splines.ns,
    "bs": splines.bs,
    "rcs": restricted.rcs,
    "scale": splines.scale,
    "cut": intervals.cut,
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
    "[": arithmetic.matrix_column,
}

MAKES_FACTOR = frozenset(["factor", "as.factor", "ordered", "as.ordered", "C", "strata"])
"""Calls by which a user says that a text column is meant as a factor, however it looks."""

MAY_GIVE_FACTOR = MAKES_FACTOR | {"relevel", "droplevels", "addNA", "interaction", "cut", "as.character"}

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
