"""From a grid, in R's form or any of scikit-learn's, to the settings of each candidate."""

import itertools
import math
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError, warn
from rvalid.formula.parser import parse_formula
from rvalid.formula.syntax import names_in
from rvalid.models.base.model import Model
from rvalid.text import clip

Settings = dict[str, Any]

_MAX_CANDIDATES = 10_000
_DIGITS = 4
_MOST_TYPED_DIGITS = 8


def expand_grid(grid: Any, in_formula: Collection[str]) -> list[Settings]:
    """`in_formula` has the formula's names, for which a list in a row of the grid is one value, such as knots."""
    if isinstance(grid, Mapping):
        rows = _combinations([grid] if grid else [])
    elif isinstance(grid, pd.DataFrame):
        _check_size(len(grid))
        rows = grid.to_dict("records")
    else:
        rows = _listed(grid)
        if _are_grids(rows, in_formula) and isinstance(grid, Sequence):
            rows = _combinations(rows)
    return [{name: _plain(value) for name, value in row.items()} for row in rows]


def _listed(grid: Any) -> list[Any]:
    """A list of dicts, or what yields them, as scikit-learn's ParameterGrid and ParameterSampler do."""
    if isinstance(grid, Sized) and isinstance(grid, Iterable) and not isinstance(grid, str):
        _check_size(_length(grid))
        rows = list(grid)
        if all(isinstance(row, Mapping) for row in rows):
            return rows
    raise RvalidError(f"grid must be a dict of lists, such as {{'mtry': [1, 2, 4]}}, not {clip(repr(grid))}.")


def _are_grids(rows: Sequence[Mapping[str, Any]], in_formula: Collection[str]) -> bool:
    """scikit-learn's list of grids has a list for every name. Tuples alone are single values, as layer sizes are."""
    given = [(name, value) for row in rows for name, value in row.items()]
    if not all(_is_axis(value) for _, value in given):
        return False
    return any(not isinstance(value, tuple) and name not in in_formula for name, value in given)


def _is_axis(values: Any) -> bool:
    is_estimator = hasattr(values, "get_params")
    is_number = isinstance(values, np.ndarray) and values.ndim == 0
    return isinstance(values, Collection) and not (isinstance(values, str | Mapping) or is_estimator or is_number)


def _combinations(grids: Sequence[Mapping[str, Any]]) -> list[Settings]:
    """Each grid's combinations, with its last name changing fastest."""
    every = [{name: _axis(name, values) for name, values in grid.items()} for grid in grids]
    _check_size(sum(math.prod(map(_length, axes.values())) for axes in every))
    return [dict(zip(axes, values, strict=True)) for axes in every for values in itertools.product(*axes.values())]


def _axis(name: str, values: Any) -> Collection[Any]:
    if hasattr(values, "rvs"):
        raise RvalidError(
            f"The grid gives a distribution for {name!r}. Draw the candidates first, with scikit-learn's "
            "ParameterSampler(grid, n_iter=20, random_state=1)."
        )
    if isinstance(values, Iterator):
        return list(itertools.islice(values, _MAX_CANDIDATES + 1))
    return values if _is_axis(values) else [values]


def _length(values: Sized) -> int:
    try:
        return len(values)
    except OverflowError:
        return sys.maxsize


def _check_size(size: int) -> None:
    if not 0 < size <= _MAX_CANDIDATES:
        raise RvalidError(f"The grid has {size:,} candidates; it needs from 1 to {_MAX_CANDIDATES:,}.")


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def value_text(value: Any, digits: int = _DIGITS) -> str:
    """A number as it was typed, or rounded if it was evidently computed."""
    if isinstance(value, float) and float(f"{value:.{_MOST_TYPED_DIGITS}g}") != value:
        return f"{value:.{digits}g}"
    return " ".join(str(value).split())


def candidate_names(settings: Sequence[Settings]) -> list[str]:
    """Such as "alpha=0.1, d=2", with enough digits to tell the candidates apart."""
    for digits in (_DIGITS, _MOST_TYPED_DIGITS, 17):
        names = [", ".join(f"{name}={value_text(value, digits)}" for name, value in each.items()) for each in settings]
        if len(set(names)) == len(names):
            return [name or "defaults" for name in names]
    raise RvalidError("The grid holds the same candidate twice.")


def names_in_formulas(model: Model) -> set[str]:
    return {name for part in model.parts() for name in names_in(parse_formula(part.formula).predictors)}


def check_names(settings: Sequence[Settings], candidates: Sequence[Model], columns: Collection[str]) -> None:
    """A name of the grid may also be a column, or both an argument and a constant in the formula."""
    in_formula = names_in_formulas(candidates[0])
    for name in dict.fromkeys(name for each in settings for name in each if name in in_formula):
        pairs = [
            (each[name], model.parts()[0].env) for each, model in zip(settings, candidates, strict=True) if name in each
        ]
        reaches_formula = all(name in env and repr(env[name]) == repr(value) for value, env in pairs)
        if name in columns:
            if reaches_formula:
                raise RvalidError(f"The grid varies {name!r}, but a column of that name hides it. Rename one of them.")
        elif not reaches_formula:
            message = (
                f"{name!r} is both an argument of the model and a name in its formula, and the grid varies only the "
                "argument. To vary the formula's, give it another name there."
            )
            if not all(name in env for _, env in pairs):
                raise RvalidError(message)
            warn(message)
