"""The R functions that make, change and unmake factors."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from rvalid.errors import RvalidError
from rvalid.formula.functions.memory import Memory
from rvalid.formula.functions.operators import check_lengths
from rvalid.formula.limits import MAX_COLUMNS
from rvalid.formula.values.misreads import is_marked_number, is_plain_number
from rvalid.formula.values.vectors import (
    Contrast,
    Factor,
    Numbers,
    Value,
    as_factor,
    count,
    crossed,
    labels_of,
    logical,
    scalar,
    text,
    vector,
)
from rvalid.text import quoted

_MAX_VALUES = 1_000_000


def factor(
    memory: Memory, x: Value, levels: Any = None, labels: Any = None, exclude: Any = False, ordered: Any = None
) -> Factor:
    """R's `factor`. With `exclude = NULL`, NA is a level."""
    source = as_factor(x) if exclude is not None else add_na(x)
    if exclude is not None and exclude is not False:
        excluded = set(labels_of(exclude))
        source = source.recode([level for level in source.levels if level not in excluded])
    if levels is not None:
        known = labels_of(levels)
    elif labels is None:
        known = list(memory.learn("levels", source.used))
    else:
        known = list(memory.learn("span", lambda: _labelled_levels(memory, source, len(labels))))
    if len(set(known)) < len(known):
        raise RvalidError("the levels must all differ")
    source = source.recode(known, keep_others=levels is None)
    result = Factor(
        source.codes, source.levels, ordered=source.ordered if ordered is None else bool(scalar(ordered, "ordered"))
    )
    if labels is None:
        return result
    names = labels_of(labels)
    if len(names) == 1 and len(known) > 1:
        names = [f"{names[0]}{i + 1}" for i in range(len(known))]
    return relabel(result.conform(known, memory.key), names)


def _labelled_levels(memory: Memory, source: Factor, labels: int) -> tuple[str, ...]:
    """Labels go by position, so a fold that lacks a level must count it all the same."""
    used = source.used()
    return used if len(used) >= labels else memory.in_whole_table() or used


def relabel(source: Factor, names: list[str]) -> Factor:
    """Give the levels other names. Those that get the same name are merged."""
    if len(names) != len(source.levels):
        raise RvalidError(f"there are {len(names)} labels for {len(source.levels)} levels")
    return replace(source, levels=tuple(names)).recode(list(dict.fromkeys(names)))


def ordered(memory: Memory, x: Value, levels: Any = None, labels: Any = None) -> Factor:
    """R's `ordered`."""
    return factor(memory, x, levels, labels, ordered=True)


def to_factor(memory: Memory, x: Value) -> Factor:
    """R's `as.factor`, which leaves a factor's unused levels alone."""
    return x if isinstance(x, Factor) and x.origin != "text" else factor(memory, x)


def add_na(x: Value) -> Factor:
    """R's `addNA`: missing values become a last level."""
    source = as_factor(x)
    codes = np.where(source.missing(), len(source.levels), source.codes)
    return relabel(Factor(codes, (*source.levels, "NA"), ordered=source.ordered), [*source.levels, "NA"])


def relevel(memory: Memory, x: Value, ref: Value) -> Factor:
    """R's `relevel`. A number is a position among the levels."""
    if not isinstance(x, Factor) or x.ordered:
        raise RvalidError('an unordered factor is needed, as in relevel(factor(x), ref = "b")')
    known = x.used() if x.origin == "text" else x.levels

    def learn() -> list[str]:
        if isinstance(ref, Numbers):
            position = count(ref, "ref", 1, MAX_COLUMNS)
            first = list(known[position - 1 : position])
        else:
            first = labels_of(ref.recode(known))
        if len(first) == len(ref) == 1:
            return [*first, *(level for level in known if level != first[0])]
        if in_whole_table := memory.in_whole_table():  # The reference is there, but this fold lacks it.
            return list(in_whole_table)
        raise RvalidError(f"ref is {quoted(labels_of(ref))}, but must be one of the levels {quoted(known)}")

    recoded = x.recode(memory.learn("levels", learn), keep_others=True)
    return Factor(recoded.codes, recoded.levels)


def interaction(memory: Memory, *parts: Value, drop: Any = False, sep: Any = None, lex_order: Any = False) -> Factor:
    """R's `interaction`: a level for each combination, with the first factor changing fastest."""
    factors = [as_factor(part) for part in parts]
    if not factors or len({len(part) for part in parts}) > 1:
        raise RvalidError("one or more columns are needed")
    levels = memory.learn("levels", lambda: [f.used() if f.origin == "text" else f.levels for f in factors])
    factors = [f.recode(known, keep_others=True) for f, known in zip(factors, levels, strict=True)]
    mark = "." if sep is None else "".join(labels_of(sep))
    lexical = bool(scalar(lex_order, "lex.order"))
    result = reduce(lambda a, b: crossed(a, b, mark, lexical), factors[1:], Factor(factors[0].codes, factors[0].levels))
    return result.recode(result.used()) if scalar(drop, "drop") else result


def coded(memory: Memory, x: Value, contr: Any = None, *, base: Any = None, levels: Any = None) -> Factor:
    """`C()`, in R's and patsy's senses: a factor, with a choice of contrasts."""
    if contr is not None and not isinstance(contr, Contrast):
        raise RvalidError("the contrasts must be contr.treatment, contr.sum, contr.helmert, contr.poly or contr.SAS")
    if base is not None:
        contr = Contrast("treatment", count(base, "base", 1, MAX_COLUMNS) - 1)
    return replace(factor(memory, x, levels), contrast=contr)


def treatment(reference: Any = None) -> Contrast:
    """patsy's `Treatment(reference)`."""
    return Contrast("treatment", None if reference is None else "".join(labels_of(reference)))


def sized(name: str) -> Callable[..., Contrast]:
    """R's `contr.sum(3)` and the like. The factor says how many levels there are."""
    if name != "treatment":
        return lambda n: Contrast(name)
    return lambda n, base=1: Contrast(name, count(base, "base", 1, MAX_COLUMNS) - 1, numbered=True)


def as_numeric(memory: Memory, x: Value) -> Numbers:
    """R's `as.numeric`: a factor's codes, or the numbers that text spells."""
    if isinstance(x, Numbers):
        return Numbers(vector(x))
    if x.origin == "text":
        if lost := [level for level in x.levels if is_marked_number(level)]:
            raise RvalidError(x.suspicion or f"{lost[0]!r} is not written as a plain number")
        if x.levels and not any(map(is_plain_number, x.levels)):
            raise RvalidError(f"text such as {quoted(x.levels[:1])} is no number; as.numeric(factor(x)) gives codes")
        return Numbers(x.by_level([float(level) if is_plain_number(level) else np.nan for level in x.levels]))
    levels = memory.learn(None if x.origin == "declared" else "span", lambda: x.levels)
    return Numbers(x.conform(levels, memory.key).by_level(np.arange(1.0, len(levels) + 1)))


def as_character(x: Value) -> Factor:
    """R's `as.character`."""
    source = as_factor(x)
    return text(source.codes, source.levels)


def as_logical(x: Value) -> Numbers:
    """R's `as.logical`."""
    if isinstance(x, Numbers):
        return logical(x.values != 0, np.isnan(x.values))
    truth = {"true": 1.0, "t": 1.0, "false": 0.0, "f": 0.0}
    return Numbers(x.by_level([truth.get(level.lower(), np.nan) for level in x.levels]), "logical")


def combine(*parts: Value) -> Value:
    """R's `c`. If any part is text, all become text."""
    if not parts or sum(len(part) for part in parts) > _MAX_VALUES:
        raise RvalidError(f"from 1 to {_MAX_VALUES:,} values are needed")
    numbers = [part for part in parts if isinstance(part, Numbers)]
    if len(numbers) == len(parts):
        kind = numbers[0].kind if len({part.kind for part in numbers}) == 1 else "numeric"
        return Numbers(np.concatenate([vector(part) for part in numbers]), kind)
    factors = on_common_levels(parts)
    return text(np.concatenate([f.codes for f in factors]), factors[0].levels)


def on_common_levels(parts: tuple[Value, ...]) -> list[Factor]:
    """The parts as factors that share one set of levels."""
    factors = [as_factor(part) for part in parts]
    levels = list(dict.fromkeys(level for f in factors for level in f.levels))
    return [f.recode(levels) for f in factors]


def ifelse(test: Value, yes: Value, no: Value) -> Value:
    """R's `ifelse`. A factor gives its labels, where R would give its codes."""
    check_lengths(test, yes, no)
    condition = vector(test)
    if isinstance(yes, Numbers) and isinstance(no, Numbers):
        values = np.where(np.isnan(condition), np.nan, np.where(condition != 0, vector(yes), vector(no)))
        kinds = {side.kind for side in (yes, no) if len(side) > 1 or not side.missing().all()}
        return Numbers(values, "logical" if kinds == {"logical"} else "numeric")
    a, b = on_common_levels((yes, no))
    chosen = text(np.where(np.isnan(condition), -1, np.where(condition != 0, a.codes, b.codes)), a.levels)
    return replace(chosen, suspicion=a.suspicion or b.suspicion)
