"""Numeric bases that learn from the training rows: poly, ns, bs and scale."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.functions.memory import Memory
from rvalid.formula.functions.operators import check_lengths
from rvalid.formula.limits import MAX_COLUMNS, check_size
from rvalid.formula.values.vectors import Numbers, Value, count, numeric, scalar, vector

_MAX_DEGREE = 50
_ROWS_GLANCED_AT = 1000
"""The first rows nearly always have enough distinct values, which spares sorting them all."""


def poly(memory: Memory, x: Value, *more: Value, degree: Any = None, raw: Any = False, simple: Any = False) -> Numbers:
    """Orthogonal or raw polynomials in one or several variables."""
    # In poly(x, 2) the last argument is the degree, and in poly(x, z) a column. With a single new row both have
    # length 1, so the answer is kept from the training rows.
    role = Memory(memory.store, memory.key + " degree", {})
    if role.learn(None, lambda: degree is None and len(more) > 0 and len(more[-1]) == 1):
        degree, more = more[-1], more[:-1]
    order = count(1 if degree is None else degree, "degree", 1, _MAX_DEGREE)
    n = check_lengths(x, *more)
    columns = [column for value in (x, *more) for column in numeric(value).reshape(len(value), -1).T]
    check_size(n, math.comb(len(columns) + order, order) - 1)
    if scalar(raw, "raw"):
        bases = [np.array([column**power for power in range(order + 1)]) for column in columns]
    else:
        learned = memory.learn("affine", lambda: [_recurrence(column, order) for column in columns])
        bases = [_orthogonal(column, *state) for column, state in zip(columns, learned, strict=True)]
    if len(bases) == 1:
        return Numbers(bases[0][1:].T)
    if len(bases) > _MAX_DEGREE:
        raise RvalidError(f"at most {_MAX_DEGREE} variables are allowed")
    powers = list(exponents(len(bases), order))[1:]
    products = [math.prod(basis[power] for basis, power in zip(bases, each, strict=True)) for each in powers]
    return Numbers(np.array(products).T, names=tuple(".".join(map(str, each)) for each in powers))


def exponents(variables: int, total: int) -> Iterator[tuple[int, ...]]:
    """Exponents that sum to at most `total`, with the first changing fastest."""
    if variables == 0:
        yield ()
        return
    for last in range(total + 1):
        yield from ((*rest, last) for rest in exponents(variables - 1, total - last))


def _recurrence(x: Floats, degree: int) -> tuple[float, Floats, Floats]:
    """Constants of the three-term recurrence for polynomials orthonormal on x, by the Lanczos process."""
    x = observed(x)
    if len(np.unique(x[:_ROWS_GLANCED_AT])) <= degree and (distinct := len(np.unique(x))) <= degree:
        raise RvalidError(f"the degree, {degree}, must be less than the number of distinct values, {distinct}")
    centre = float(x.mean())
    x = x - centre
    basis = np.empty((degree + 1, len(x)))
    shifts = np.empty(degree)
    norms = np.empty(degree + 1)
    norms[0] = math.sqrt(len(x))
    basis[0] = 1 / norms[0]
    for j in range(degree):
        following = x * basis[j]
        shifts[j] = following @ basis[j]
        for _ in range(2):  # A second pass of Gram-Schmidt removes what rounding left.
            following -= (basis[: j + 1] @ following) @ basis[: j + 1]
        norms[j + 1] = np.linalg.norm(following)
        basis[j + 1] = following / norms[j + 1]
    return centre, shifts, norms


def _orthogonal(x: Floats, centre: float, shifts: Floats, norms: Floats) -> Floats:
    x = x - centre
    basis = np.empty((len(norms), len(x)))
    basis[0] = 1 / norms[0]
    for j, shift in enumerate(shifts):
        basis[j + 1] = ((x - shift) * basis[j] - (norms[j] * basis[j - 1] if j else 0)) / norms[j + 1]
    basis[0] = 1
    return basis


def scale(memory: Memory, x: Value, center: Any = True, scale: Any = True) -> Numbers:
    """Centre and divide by the standard deviation, or by the values given."""
    values = numeric(x).reshape(len(x), -1)
    present = np.maximum((~np.isnan(values)).sum(axis=0), 1)

    def given(option: Any, neutral: float) -> Any:
        """The numbers that an option gives: `neutral` for FALSE, and None for TRUE, which means to learn them."""
        if isinstance(option, bool) or (isinstance(option, Numbers) and option.kind == "logical"):
            return None if scalar(option, "a logical option") else neutral
        if len(vector(option)) != values.shape[1]:
            raise RvalidError("center and scale must be TRUE, FALSE or one number for each column")
        return vector(option)

    def learn() -> tuple[Any, Any]:
        middle = np.nansum(values, axis=0) / present if shift is None else shift
        spread = np.sqrt(np.nansum((values - middle) ** 2, axis=0) / np.maximum(present - 1, 1))
        if divisor is None and not spread.all():
            raise RvalidError("the values are all equal, so they cannot be scaled")
        return middle, spread if divisor is None else divisor

    shift, divisor = given(center, 0.0), given(scale, 1.0)
    middle, spread = memory.learn("affine" if shift is None or divisor is None else None, learn)
    return Numbers((values - middle) / spread, names=x.names if isinstance(x, Numbers) else ())


def bs(
    memory: Memory,
    x: Value,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    intercept: Any = False,
    Boundary_knots: Any = None,
) -> Numbers:
    """B-splines. Beyond the boundary knots the end polynomials continue."""
    order = count(degree, "degree", 1, _MAX_DEGREE)
    first = 0 if scalar(intercept, "intercept") else 1
    spline = _spline(memory, vector(x), df, knots, Boundary_knots, order, order + 1 - first)
    return Numbers(spline(vector(x))[:, first:])


def ns(
    memory: Memory, x: Value, df: Any = None, knots: Any = None, intercept: Any = False, Boundary_knots: Any = None
) -> Numbers:
    """Natural cubic splines, which are straight beyond the boundary knots."""
    values = vector(x)
    first = 0 if scalar(intercept, "intercept") else 1
    spline = _spline(memory, values, df, knots, Boundary_knots, 3, 2 - first)
    ends = spline.t[[0, -1]]
    natural = spline.construct_fast(spline.t, natural_mixture(spline.t, first), 3)
    inside = np.clip(values, *ends)
    basis = natural(inside)
    beyond = np.flatnonzero(np.abs(values - inside) > 0)
    basis[beyond] += (values - inside)[beyond, None] * natural(inside[beyond], nu=1)
    return Numbers(basis)


def natural_mixture(sequence: Floats, first: int) -> Floats:
    """The combinations of the cubic B-splines from `first` on that have no curvature at either end.

    They are taken from a Householder QR, as in R.
    """
    from scipy.interpolate import BSpline

    each = np.eye(len(sequence) - 4)
    curvatures = BSpline.construct_fast(sequence, each, 3)(sequence[[0, -1]], nu=2)
    return np.asarray(each[:, first:] @ np.linalg.qr(curvatures[:, first:].T, mode="complete")[0][:, 2:])


def _spline(memory: Memory, x: Floats, df: Any, knots: Any, boundary: Any, degree: int, base: int) -> Any:
    """Every B-spline on the learned knots. `base` is the number of columns when there are no inner knots."""
    from scipy.interpolate import BSpline

    def learn() -> Floats:
        seen = observed(x)
        ends = np.array([seen.min(), seen.max()]) if boundary is None else np.sort(vector(boundary))
        if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf:
            raise RvalidError("two different boundary knots are needed, so the values must vary")
        if knots is not None:
            inner = np.sort(vector(knots))
        else:
            number = 0 if df is None else max(0, count(df, "df", 1, MAX_COLUMNS) - base)
            within = seen if boundary is None else observed(seen[(seen >= ends[0]) & (seen <= ends[1])])
            inner = _quantile_knots(within, number, ends)
        if not np.all((inner > ends[0]) & (inner < ends[1])):
            raise RvalidError(f"the knots must lie between the boundary knots, {ends[0]:g} and {ends[1]:g}")
        return np.concatenate([[ends[0]] * (degree + 1), inner, [ends[1]] * (degree + 1)])

    fixed = boundary is not None and (knots is not None or df is None)
    sequence = memory.learn(None if fixed else "span", learn)
    size = len(sequence) - degree - 1
    check_size(len(x), size)
    return BSpline.construct_fast(sequence, np.eye(size), degree)


def _quantile_knots(x: Floats, number: int, ends: Floats) -> Floats:
    """Knots at quantiles. As in R 4.3, one that falls on a boundary moves an eighth of the way to the next."""
    knots: Floats = np.quantile(x, np.linspace(0, 1, number + 2)[1:-1])
    if number and knots[0] == ends[0] and knots[-1] > ends[0]:
        knots[knots == ends[0]] += (knots[knots > ends[0]].min() - ends[0]) / 8
    if number and knots[-1] == ends[1] and knots[0] < ends[1]:
        knots[knots == ends[1]] -= (ends[1] - knots[knots < ends[1]].max()) / 8
    return knots


def observed(x: Floats) -> Floats:
    """The values that are not missing, from which a basis is learned."""
    seen = x[~np.isnan(x)]
    if len(seen) == 0 or np.isinf(seen).any():
        raise RvalidError("some values are infinite" if len(seen) else "there are no values")
    return seen
