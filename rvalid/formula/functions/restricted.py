"""Restricted cubic splines with the knots, scaling and names of R's rms (Harrell, Regression Modeling Strategies)."""

from typing import Any

import numpy as np

from rvalid.arrays import Floats, Mask
from rvalid.errors import RvalidError
from rvalid.formula.functions.memory import Memory
from rvalid.formula.functions.splines import observed
from rvalid.formula.limits import check_size
from rvalid.formula.parser import parse_expression
from rvalid.formula.syntax import Name, walk
from rvalid.formula.values.vectors import Numbers, Value, count, vector

_DEFAULT_KNOTS = 5
_MOST_KNOTS = 100
_HEAVY_SHARE = 0.05
"""A value that this share of the rows have is heavily tied."""
_SMALL_SAMPLE = 100
"""With fewer values than this, rms puts the outer knots at the fifth value from each end."""
_SAME_KNOT = 1e-12
"""Knots that differ by less than this share of their range are one quantile, but for rounding."""


def rcs(memory: Memory, x: Value, parms: Any = None) -> Numbers:
    """`parms` is the number of knots, or the knots themselves."""
    values = vector(x)
    if parms is None or len(parms) == 1:
        number = count(_DEFAULT_KNOTS if parms is None else parms, "the number of knots", 3, _MOST_KNOTS)
        knots = memory.learn("span", lambda: default_knots(observed(values), number))
    else:
        knots = np.unique(vector(parms))
        if len(knots) < 3 or not np.isfinite(knots).all():
            raise RvalidError("three or more different knots are needed, all finite")
    check_size(len(values), len(knots) - 1)
    variable = next(
        (part.name for part in walk(parse_expression(memory.key), within_lags=True) if type(part) is Name), ""
    )
    names = tuple(variable + "'" * primes for primes in range(len(knots) - 1))
    return Numbers(restricted_basis(values, knots), names=names)


def restricted_basis(x: Floats, knots: Floats) -> Floats:
    """x, then truncated cubes combined to be straight beyond the last knot, and scaled to the units of x."""
    cubes = np.maximum(x[:, None] - knots, 0) ** 3 / (knots[-1] - knots[0]) ** 2
    last_gap = knots[-1] - knots[-2]
    curved = (
        cubes[:, :-2]
        - cubes[:, [-2]] * (knots[-1] - knots[:-2]) / last_gap
        + cubes[:, [-1]] * (knots[-2] - knots[:-2]) / last_gap
    )
    return np.column_stack([x, curved])


def default_knots(x: Floats, number: int) -> Floats:
    """The knots that rms chooses. Ties can leave fewer than were asked for."""
    if len(x) < 6:
        raise RvalidError(f"placing knots takes 6 or more values, not {len(x)}")
    distinct, counts = np.unique(x, return_counts=True)
    if len(distinct) - 2 <= number:
        knots = distinct[1:-1]
    else:
        knots = _spread_knots(np.sort(x), number, distinct, heavy=counts / len(x) >= _HEAVY_SHARE)
    if len(knots) < 3:
        raise RvalidError(
            f"the {len(distinct):,} distinct values give fewer than 3 different knots. Name the knots, as in "
            "rcs(x, c(1, 2, 5)), or use the variable as it is or as a factor"
        )
    return knots


def _spread_knots(ordered: Floats, number: int, distinct: Floats, heavy: Mask) -> Floats:
    """Knots at quantiles. If only the ends are heavily tied, the value next to such an end is a knot."""
    tied_low = heavy[0] and not heavy[1:-1].any()
    tied_high = heavy[-1] and not heavy[1:-1].any()
    beside_ties = []
    if tied_low:
        beside_ties.append(distinct[1])
        ordered = ordered[ordered > distinct[1]]
    if tied_high:
        beside_ties.append(distinct[-2])
        ordered = ordered[ordered < distinct[-2]]
    left_to_place = number - len(beside_ties)
    knots = _quantiles(ordered, left_to_place, _outer_share(number))
    if 5 <= len(ordered) < _SMALL_SAMPLE:
        if not tied_low:
            knots[0] = ordered[4]
        if not tied_high:
            knots[left_to_place - 1] = ordered[-5]  # As in R, even if `_quantiles` gave twice as many.
    knots = np.sort([*beside_ties, *knots])
    rounding = _SAME_KNOT * (knots[-1] - knots[0])
    return np.compress(np.diff(knots, prepend=-np.inf) > rounding, knots)


def _outer_share(number: int) -> float:
    """The share of the values that lie beyond each outer knot."""
    if number == 3:
        return 0.1
    return 0.05 if number <= 6 else 0.025


def _quantiles(x: Floats, number: int, outer: float) -> Floats:
    """Evenly spaced quantiles, or twice as many if ties leave too few of them different."""
    first = outer if number >= 3 else 0.5
    knots = np.quantile(x, np.linspace(first, 1 - outer, number))
    if len(np.unique(knots)) < min(number, 3):
        return np.quantile(x, np.linspace(outer, 1 - outer, 2 * number))
    return knots
