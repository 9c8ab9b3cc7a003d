"""Polynomials and splines in one variable, as sums of powers. `x` is that variable's text."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial

from rvalid.arrays import Floats
from rvalid.rules.notation import less, multiplier, numeral, operand
from rvalid.rules.sums import Sum, single, weighted

_HIGHEST_IN_POWERS = 5
"""Beyond this degree plain powers cancel too many digits, so a polynomial is written by its roots."""
_MOST_CANCELLATION = 1e4
"""Truncated powers are used while they are at most this many times the size of their sum."""
_LAST_DIGIT = 1e-15
"""A knot may move by this share of the range to be written short, as 23.45 for 23.450000000000003."""
REDRAWN_WITHIN = 1e-7
"""The share of its height by which a curve that is redrawn may stray."""
_REDRAWN_DEGREE = 5
_MOST_HALVINGS = 30


def _power(base: str, exponent: int) -> Sum:
    if exponent == 0:
        return {(): 1.0}
    return single(base if exponent == 1 else f"{operand(base)}^{exponent}")


def raw_powers(x: str, degree: int) -> list[Sum]:
    return [_power(x, exponent) for exponent in range(degree + 1)]


def orthogonal_polynomials(x: str, centre: float, shifts: Floats, norms: Floats) -> list[Sum]:
    """Those of `poly`, from degree 0, given the constants of their recurrence. The powers are about a round number."""
    if len(shifts) > _HIGHEST_IN_POWERS:
        return [{(): 1.0}, *(_by_roots(x, centre, shifts[:j], norms[: j + 1]) for j in range(1, len(norms)))]
    origin = round(centre, 1 - math.floor(math.log10(norms[1])))
    centred = Polynomial([origin - centre, 1])
    found = [Polynomial([0]), Polynomial([1 / norms[0]])]
    for j, shift in enumerate(shifts):
        found.append(((centred - shift) * found[-1] - norms[j] * found[-2]) / norms[j + 1])
    powers = raw_powers(less(x, origin), len(shifts))
    return [{(): 1.0}, *(weighted(zip(each.coef, powers, strict=False)) for each in found[2:])]


def _by_roots(x: str, centre: float, shifts: Floats, norms: Floats) -> Sum:
    """The roots are the eigenvalues of the recurrence's tridiagonal matrix."""
    roots = np.linalg.eigvalsh(np.diag(shifts) + np.diag(norms[1:-1], -1))
    return {tuple(operand(less(x, centre + root)) for root in roots): float(1 / np.prod(norms))}


def _short(knots: Floats) -> list[float]:
    rounded = np.array([float(f"{knot:.14g}") for knot in knots])
    return list(np.where(np.abs(rounded - knots) <= _LAST_DIGIT * np.ptp(knots), rounded, knots))


def _truncated(x: str, knot: float, exponent: int) -> Sum:
    return _power(f"pmax({less(x, knot)}, 0)", exponent)


def restricted_cubics(x: str, knots: Floats) -> list[Sum]:
    """The columns of `rcs`."""
    cubes = [_truncated(x, knot, 3) for knot in _short(knots)]
    scale, last_gap = (knots[-1] - knots[0]) ** -2.0, knots[-1] - knots[-2]
    columns = [single(x)]
    for j, knot in enumerate(knots[:-2]):
        weights = np.zeros(len(knots))
        weights[[j, -2, -1]] = 1, (knot - knots[-1]) / last_gap, (knots[-2] - knot) / last_gap
        columns.append(dict.fromkeys((key for cube in cubes for key in cube), 0.0))
        columns[-1] |= weighted(zip(scale * weights, cubes, strict=True))
    return columns


def piecewise(x: str, edges: Floats, pieces: Floats, is_smooth: bool) -> Sum:
    """A continuous curve, in which `pieces[j, p]` multiplies (x − edges[j])^p. The end pieces go on without end.

    If it `is_smooth`, only the highest power changes at an edge, and it is written in truncated powers as rms would.
    Where those would lose digits, it is written as the sum of what each piece adds.
    """
    degree = pieces.shape[1] - 1
    knots = _short(edges)
    starts_straight = not pieces[0, 2:].any()
    span = np.ptp(edges[1:-1] if starts_straight and len(pieces) > 2 else edges)
    if len(pieces) == 1 or (is_smooth and (span / np.diff(edges).min()) ** degree <= _MOST_CANCELLATION):
        if starts_straight:
            first = weighted([(pieces[0, 0] - pieces[0, 1] * edges[0], {(): 1.0}), (pieces[0, 1], single(x))])
        else:
            first = weighted(zip(pieces[0], raw_powers(less(x, knots[0]), degree), strict=True))
        jumps = zip(np.diff(pieces[:, -1]), (_truncated(x, knot, degree) for knot in knots[1:-1]), strict=True)
        return weighted([(1, first), *jumps])
    parts: list[tuple[float, Sum]] = [(pieces[0, 0], {(): 1.0})]
    for j, piece in enumerate(pieces):
        held = x if j == 0 else f"pmax({x}, {numeral(knots[j])})"
        held = held if j == len(pieces) - 1 else f"pmin({held}, {numeral(knots[j + 1])})"
        parts += [(piece[power], _power(less(held, knots[j]), power)) for power in range(1, degree + 1)]
    return weighted(parts)


def b_splines(x: str, sequence: Floats, mixture: Floats, straight_ends: bool) -> list[Sum]:
    """A curve for each column of `mixture`, which weighs the B-splines on a sequence of knots."""
    from scipy.interpolate import BSpline

    degree = len(sequence) - len(mixture) - 1
    spline = BSpline(sequence, mixture, degree)
    edges = np.unique(sequence)
    is_smooth = len(edges) == len(sequence) - 2 * degree
    pieces = np.stack([spline(edges, power) / math.factorial(power) for power in range(degree + 1)], axis=1)
    if straight_ends:
        return [_with_straight_ends(x, edges, own, is_smooth) for own in np.moveaxis(pieces, 2, 0)]
    return [piecewise(x, edges, own[:-1], is_smooth) for own in np.moveaxis(pieces, 2, 0)]


def _with_straight_ends(x: str, edges: Floats, pieces: Floats, is_smooth: bool) -> Sum:
    """`pieces` has a row for every edge, the last too. Beyond each end the curve follows its tangent."""
    span = np.ptp(edges)
    every = np.vstack([pieces[0], pieces])
    every[[0, -1], 2:] = 0
    every[0, 0] -= span * every[0, 1]
    return piecewise(x, np.concatenate([[edges[0] - span], edges, [edges[-1] + span]]), every, is_smooth)


def on_cycle(x: str, start: float, end: float) -> str:
    """The variable, brought round to lie between the two."""
    return less(f"{operand(less(x, start))} %% {numeral(end - start)}", -start)


def redrawn(x: str, curve: Callable[[Floats], Any], low: float, high: float) -> Sum:
    """A curve that is straight beyond two points, drawn again on round knots that owe nothing to the data.

    Each piece is a quintic, and is halved until it strays by less than `REDRAWN_WITHIN` of the curve's height.
    """
    step = 10.0 ** math.floor(math.log10(high - low))
    edges = [float(f"{i * step:.15g}") for i in range(math.floor(low / step), math.ceil(high / step) + 1)]
    allowed = REDRAWN_WITHIN * np.ptp(curve(np.linspace(low, high, 1001)))
    found = [piece for left, right in pairwise(edges) for piece in _quintics(curve, left, right, allowed, 0)]
    start, end, span = edges[0], edges[-1], edges[-1] - edges[0]
    before, at_start, at_end, after = curve(np.array([start - span, start, end, end + span]))
    pieces = np.zeros((len(found) + 2, _REDRAWN_DEGREE + 1))
    pieces[0, :2] = before, (at_start - before) / span
    pieces[1:-1] = [coefficients for _, coefficients in found]
    pieces[-1, :2] = at_end, (after - at_end) / span
    knots = np.array([start - span, *(left for left, _ in found), end, end + span])
    return piecewise(multiplier(x), knots, pieces, is_smooth=False)


def _quintics(
    curve: Callable[[Floats], Any], left: float, right: float, allowed: float, halvings: int
) -> list[tuple[float, Floats]]:
    """Through Chebyshev's points, which include the ends, so that neighbours meet."""
    width = right - left
    nodes = (1 - np.cos(np.linspace(0, np.pi, _REDRAWN_DEGREE + 1))) / 2
    quintic = Polynomial(np.linalg.solve(np.vander(nodes, increasing=True), curve(left + width * nodes)))
    between = np.linspace(0, 1, 201)
    if halvings == _MOST_HALVINGS or np.abs(quintic(between) - curve(left + width * between)).max() <= allowed:
        return [(left, np.asarray(quintic.coef, float) / width ** np.arange(_REDRAWN_DEGREE + 1))]
    middle = float(f"{(left + right) / 2:.15g}")
    halves = (left, middle), (middle, right)
    return [piece for ends in halves for piece in _quintics(curve, *ends, allowed, halvings + 1)]
