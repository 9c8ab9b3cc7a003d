"""R's `cut`, which makes a factor of intervals."""

from itertools import pairwise
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.functions.factors import relabel
from rvalid.formula.functions.memory import Memory
from rvalid.formula.limits import MAX_COLUMNS
from rvalid.formula.values.vectors import (
    Factor,
    Numbers,
    Value,
    count,
    labels_of,
    scalar,
    vector,
)


def cut(
    memory: Memory,
    x: Value,
    breaks: Value,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = None,
    dig_lab: Any = 3,
    ordered_result: Any = False,
) -> Value:
    """R's `cut`. Given a number of intervals, the outer two also take new values beyond the training range."""
    if isinstance(breaks, Factor):
        raise RvalidError("breaks must be numbers or dates; make a column of weeks or months with .dt.to_period")
    values = vector(x)
    edges = np.sort(vector(breaks))
    dates = isinstance(x, Numbers) and x.kind == "date"
    closed_right = not dates if right is None else bool(scalar(right, "right"))
    lowest = bool(scalar(include_lowest, "include.lowest"))
    if len(breaks) == 1:
        edges = memory.learn(
            "span", lambda: _even_breaks(values, count(breaks, "the number of intervals", 2, MAX_COLUMNS))
        )
    if not (len(edges) > 1 and np.all(edges[1:] > edges[:-1])):
        raise RvalidError("the breaks must all differ")
    codes = np.searchsorted(edges[1:-1], values, side="left" if closed_right else "right")
    codes[np.isnan(values)] = -1
    if len(breaks) > 1:
        codes[(values < edges[0]) | (values > edges[-1])] = -1
        if not lowest:
            open_end = edges[0] if closed_right else edges[-1]
            codes[values == open_end] = -1
    if isinstance(labels, Numbers) and labels.kind == "logical":
        return Numbers(np.where(codes < 0, np.nan, codes + 1.0))
    names = _interval_names(edges, count(dig_lab, "dig.lab", 1, 22), closed_right, lowest)
    if dates and np.isfinite(edges).all():
        names = labels_of(Numbers(np.ceil(edges[:-1]) if len(breaks) == 1 else edges[:-1], "date"))
    result = Factor(codes, tuple(names), ordered=bool(scalar(ordered_result, "ordered_result")))
    return result if labels is None else relabel(result, labels_of(labels))


def _even_breaks(values: Floats, intervals: int) -> Floats:
    if np.isnan(values).all() or np.isinf(values).any():
        raise RvalidError("finite values are needed")
    low, high = np.nanmin(values), np.nanmax(values)
    margin = ((high - low) or abs(low) or 1) / 1000  # R widens the range by 0.1% at each end.
    if low == high:
        return np.linspace(low - margin, high + margin, intervals + 1)
    return np.concatenate([[low - margin], np.linspace(low, high, intervals + 1)[1:-1], [high + margin]])


def _interval_names(edges: Floats, least_digits: int, closed_right: bool, lowest: bool) -> list[str]:
    for digits in range(least_digits, max(12, least_digits) + 1):
        texts = [f"{edge + 0.0:.{digits}g}".replace("-inf", "-Inf").replace("inf", " Inf") for edge in edges]
        if len(set(texts)) == len(texts):
            break
    else:
        return [f"Range_{i}" for i in range(1, len(edges))]
    names = [f"({a},{b}]" if closed_right else f"[{a},{b})" for a, b in pairwise(texts)]
    if lowest:
        end = 0 if closed_right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return names
