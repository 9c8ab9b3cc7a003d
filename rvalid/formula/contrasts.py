"""How a factor's levels become columns. patsy supplies the codings other than dummies; the column names are R's."""

from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.values.vectors import Factor
from rvalid.text import quoted

_MAX_ORDERED = 95


def coding(factor: Factor, full: bool) -> tuple[Floats, list[str]]:
    """A row for each level and a column for each name. `full` asks for a dummy for every level."""
    levels = list(factor.levels)
    if full:
        return np.eye(len(levels)), levels
    if len(levels) < 2:
        return np.empty((len(levels), 0)), []
    usual = "poly" if factor.ordered else "treatment"
    scheme = factor.contrast.name if factor.contrast else usual
    if scheme in ("poly", "sum", "helmert"):
        return _from_patsy(scheme, len(levels))
    base = len(levels) - 1 if scheme == "SAS" else _reference(factor)
    names = [str(i + 1) for i in range(len(levels))] if factor.contrast and factor.contrast.numbered else levels
    return np.delete(np.eye(len(levels)), base, axis=1), names[:base] + names[base + 1 :]


def _from_patsy(scheme: str, size: int) -> tuple[Floats, list[str]]:
    import patsy

    names = [str(i) for i in range(1, size)]
    if scheme == "poly":
        if size > _MAX_ORDERED:
            raise RvalidError(f"An ordered factor can have at most {_MAX_ORDERED} levels, not {size}.")
        names = [{"1": ".L", "2": ".Q", "3": ".C"}.get(degree, f"^{degree}") for degree in names]
    coder = {"poly": patsy.Poly, "sum": patsy.Sum, "helmert": patsy.Helmert}[scheme]()
    return coder.code_without_intercept(list(range(size))).matrix, names


def _reference(factor: Factor) -> int:
    wanted = (factor.contrast.reference if factor.contrast else None) or 0
    if wanted in factor.levels:
        return factor.levels.index(wanted)
    if isinstance(wanted, int) and wanted < len(factor.levels):
        return wanted
    raise RvalidError(f"The reference, {wanted!r}, is not among the levels {quoted(factor.levels)}.")


def with_usable_reference(factor: Factor) -> Factor:
    """A fold's training rows may lack the reference level that was asked for. Their first level then serves."""
    if factor.contrast is None:
        return factor
    try:
        _reference(factor)
    except RvalidError:
        return replace(factor, contrast=replace(factor.contrast, reference=None))
    return factor
