"""The response, checked against what a model can fit and coded as numbers."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.values.misreads import twins, without_escape
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor
from rvalid.text import clip, listing, quoted


@dataclass(frozen=True, eq=False)
class Outcome:
    """A coded response. A binary one is 1 for the event, or the proportion of `trials` that were events.

    `classes` holds the non-event and the event as the user knows them, and `levels` R's labels for the same two.
    `family` is the glm family that it was checked for.
    """

    name: str
    values: Floats
    kind: Literal["numeric", "count", "binary"] = "numeric"
    family: str = "gaussian"
    trials: Floats | None = None
    trials_are_weights: bool = False
    classes: tuple[Any, Any] = (0, 1)
    levels: tuple[str, ...] = ()
    caution: str = ""

    def take(self, rows: Ints) -> Self:
        return replace(self, values=self.values[rows], trials=None if self.trials is None else self.trials[rows])


def numeric_outcome(name: str, value: Value, family: str = "gaussian") -> Outcome:
    """The response of a regression, in a family other than the binomial."""
    if isinstance(value, Factor):
        raise RvalidError(
            value.suspicion
            or f"The response {name!r} must be numeric here, but it holds {quoted(value.used(), 3)}. "
            "For two classes use glm(..., family=binomial)."
        )
    values = _single(name, value)
    if family == "poisson" and (values < 0).any():
        raise RvalidError(f"The response {name!r} has negative values, such as {values.min():g}, so it is no count.")
    if family in ("Gamma", "inverse_gaussian") and (values <= 0).any():
        raise RvalidError(
            f"The {family} family needs a positive response, but {name!r} is zero or negative in some rows "
            f"({values.min():g})."
        )
    return Outcome(name, values, "count" if family == "poisson" else "numeric", family)


def _single(name: str, value: Numbers) -> Floats:
    if value.values.size != len(value):
        raise RvalidError(
            f"The response {name!r} has {value.values.shape[1]} columns. Only cbind(successes, failures), with a "
            "binomial family, may have more than one."
        )
    return value.values.reshape(-1)


def is_classes(value: Value) -> bool:
    """Whether a response is text, logical or 0/1."""
    return isinstance(value, Factor) or bool(np.all((value.values == 0) | (value.values == 1)))


def binary_outcome(name: str, value: Value, event: Any, one_class: bool = False) -> Outcome:
    """A response of two classes. The event is 1, True or the second level, unless it is named."""
    if isinstance(value, Factor) and value.suspicion and event is None:
        raise RvalidError(value.suspicion)
    if isinstance(value, Numbers) and is_classes(value):
        values = _single(name, value)
        levels: tuple[str, ...] = ("FALSE", "TRUE") if value.kind == "logical" else ("0", "1")
        classes: list[Any] = [False, True] if value.kind == "logical" else [0, 1]
        if not one_class and values.min() == values.max():
            raise _one_class(name, classes[int(values[0])])
    else:
        factor = as_factor(value if isinstance(value, Factor) else replace(value, values=_single(name, value)))
        levels = _two_levels(name, factor, isinstance(value, Numbers), event, one_class)
        values, classes = factor.recode(levels).codes.astype(float), list(levels)
    if event is not None and _position(name, event, levels) == 0:
        values, levels, classes = 1 - values, levels[::-1], classes[::-1]
    return Outcome(name, values, "binary", "binomial", classes=(classes[0], classes[1]), levels=levels)


def _two_levels(name: str, factor: Factor, is_numeric: bool, event: Any, one_class: bool) -> tuple[str, ...]:
    levels = factor.used()
    shown = (listing if is_numeric else quoted)(levels, 5)
    if len(levels) > 2:
        remedy = without_escape(twins(name, factor) or f"Compare it with one value, as in I({name} == ...)")
        raise RvalidError(
            f"The response {name!r} must be binary, but it has {len(levels):,} values: {shown}. "
            f"More than two classes are not supported. {remedy}"
        )
    if is_numeric and event is None and len(levels) == 2:
        raise RvalidError(
            f"The response {name!r} holds {shown}, where a binary one holds 0 and 1. Recode it, or name the event, "
            f"as in event={levels[1]}."
        )
    if len(levels) == 2:
        return levels
    if one_class and factor.origin == "declared" and len(factor.levels) == 2:
        return factor.levels
    if one_class and event is not None and str(event) == levels[0]:
        return (f"not {levels[0]}", levels[0])
    raise _one_class(name, levels[0])


def _one_class(name: str, only: Any) -> RvalidError:
    return RvalidError(f"The response {name!r} is {only!r} in every row, but two classes are needed.")


def _position(name: str, event: Any, levels: tuple[str, ...]) -> int:
    spellings = [str(event)]
    if isinstance(event, int | float | np.number | np.bool_):
        spellings += [f"{float(event):.15g}", {0: "FALSE", 1: "TRUE"}.get(event, "")]  # type: ignore[arg-type]
    for spelling in spellings:
        if spelling in levels:
            return levels.index(spelling)
    raise RvalidError(f"event={clip(repr(event))} is not a value of {name!r}, which holds {quoted(levels)}.")


def binomial_outcome(name: str, value: Value, event: Any, weights: Floats | None, quasi: bool) -> Outcome:
    """Two classes, `cbind(successes, failures)`, or proportions, whose weights are then their trials."""
    if isinstance(value, Factor) or (value.values.size == len(value) and (is_classes(value) or not _in_unit(value))):
        return binary_outcome(name, value, event)
    if event is not None:
        raise RvalidError(f"event= applies to a response of two classes, but {name!r} already counts the events.")
    outcome = _counted(name, value, weights)
    counts = None if outcome.trials is None else np.append(outcome.values * outcome.trials, outcome.trials)
    if not quasi and (counts is None or not np.allclose(counts, np.rint(counts), 0, 1e-3)):
        remedy = "Pass the numbers of trials as weights=, or use family=quasibinomial."
        return replace(outcome, caution=f"The response {name!r} does not give whole numbers of successes. {remedy}")
    return outcome


def _in_unit(value: Numbers) -> bool:
    return bool(value.values.min() >= 0 and value.values.max() <= 1)


def _counted(name: str, value: Numbers, weights: Floats | None) -> Outcome:
    if value.values.shape[1:] != (2,):
        shares = _single(name, value)
        if not _in_unit(value):
            raise RvalidError(f"The response {name!r} must lie between 0 and 1.")
        if weights is None or np.any(weights != np.rint(weights)):
            return Outcome(name, shares, family="binomial")
        return Outcome(name, shares, "binary", "binomial", weights, trials_are_weights=True)
    if (value.values < 0).any():
        raise RvalidError(f"The response {name!r} has negative counts. Its columns are successes and failures.")
    trials = value.values.sum(axis=1)
    return Outcome(name, value.values[:, 0] / np.where(trials > 0, trials, 1), "binary", "binomial", trials)


def new_outcome(known: Outcome, value: Value, weights: Floats | None) -> Outcome:
    """The response of test rows, coded as it was for the training rows."""
    if known.levels:
        codes = as_factor(value).conform(known.levels, known.name).codes
        return replace(known, values=codes.astype(float))
    if known.kind == "binary" and isinstance(value, Numbers):
        return _counted(known.name, value, weights)
    return replace(known, values=numeric_outcome(known.name, value, known.family).values)
