"""patsy's terms on other rows than those that it learned them from."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.environment import equal_but_for_rounding, probes
from rvalid.text import clip


def values_of(factor: Any, frame: pd.DataFrame) -> Any:
    """A patsy factor, given by its `FactorInfo`: an array of labels, or else a matrix of numbers."""
    values = factor.factor.eval(factor.state, frame)
    if factor.type == "numerical":
        return np.asarray(values, float).reshape(len(values), -1)
    is_boxed = hasattr(values, "contrast")  # C() wraps its data.
    return np.asarray(values.data if is_boxed else values, object)


def categorical(design_info: Any) -> list[Any]:
    return [factor for factor in design_info.factor_infos.values() if factor.type == "categorical"]


def level_codes(factor: Any, frame: pd.DataFrame) -> Ints:
    """Each row's place among the factor's categories, or −1."""
    return np.asarray(pd.Index(factor.categories, dtype=object).get_indexer(values_of(factor, frame)))


def level_shares(design_info: Any, frame: pd.DataFrame) -> dict[str, Floats]:
    """By each categorical factor's code, each level's share of the rows."""
    return {
        factor.factor.code: np.bincount(level_codes(factor, frame), minlength=len(factor.categories)) / len(frame)
        for factor in categorical(design_info)
    }


def patsy_matrix(design_info: Any, frame: pd.DataFrame, shares: Mapping[str, Floats]) -> Floats:
    """patsy's model matrix, in which a level that the training rows lack has the mean of their coding."""
    columns = []
    for subterm in itertools.chain.from_iterable(design_info.term_codings.values()):
        blocks = []
        for name in subterm.factors:
            factor = design_info.factor_infos[name]
            if factor.type == "numerical":
                blocks.append(values_of(factor, frame).T)
                continue
            share, coding = shares[name.code], subterm.contrast_matrices[name].matrix
            codes = level_codes(factor, frame)
            is_seen = (codes >= 0) & (share[codes] > 0)
            blocks.append(np.where(is_seen[:, None], coding[codes], share @ coding).T)
        # As in R, the first factor changes fastest.
        columns += [math.prod(parts, start=np.ones(len(frame))) for parts in itertools.product(*reversed(blocks))]
    return np.column_stack(columns)


def check_row_wise(design_info: Any, frame: pd.DataFrame) -> None:
    """patsy remembers what its own transforms learn, but computes anything else afresh from the rows at hand."""
    for factor in design_info.factor_infos.values():
        if not _is_row_wise(factor, frame):
            raise RvalidError(
                f"In the statsmodels formula, a row's value of {clip(factor.factor.code, 80)} depends on the other "
                "rows, so it would mean something else in the test rows. Use patsy's center() or standardize(), "
                "write fixed numbers, or fit with lm or glm, where mean(x), scale(x) and cut(x, 3) keep their "
                "training values."
            )


def _is_row_wise(factor: Any, frame: pd.DataFrame) -> bool:
    from patsy import PatsyError

    with np.errstate(all="ignore"):
        whole = values_of(factor, frame)
        try:
            return len(whole) == len(frame) and all(
                _same(values_of(factor, frame.iloc[rows]), whole[rows]) for rows in probes(len(frame))
            )
        except PatsyError:
            return False


def _same(a: Any, b: Any) -> bool:
    if a.shape != b.shape:
        return False
    if a.dtype == object:
        return bool(pd.Series(a, dtype=object).equals(pd.Series(b, dtype=object)))
    return equal_but_for_rounding(a, b)
