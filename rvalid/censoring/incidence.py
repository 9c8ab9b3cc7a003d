"""The cumulative incidence of one of several causes, from a Cox model of each. In R: `riskRegression::CSC`.

At each time a survivor fails from cause k with the chance r[k] × step[k], which is the row's relative risk times the
baseline hazard's step. The incidence adds up the chance of surviving until each time and then failing from the first
cause (Ozenne et al. 2017). Arrays have a row for each cause.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.censoring.baseline import BaselineHazard

_DEGREE = 6
_STRETCH_HAZARD = 0.05
"""A stretch of times adds at most twice this to any row's hazard, so its polynomial errs by under 0.1⁷ / 7! = 2e-11."""
_FEW_CELLS = 200_000
"""Up to this many rows × times, taking each time by itself is the quicker way."""
_CELLS_AT_ONCE = 1 << 16
_LARGEST_LOG = 300
"""A log hazard ratio is held to this, so that sums of hazards stay finite."""


def cumulative_incidence(
    baselines: Sequence[BaselineHazard], linear: Floats, stratum: Ints, horizons: Sequence[float]
) -> Floats:
    """The first cause's incidence, with a column for each of some rising horizons. The causes share their risk sets."""
    sets = baselines[0].sets
    complete = np.flatnonzero(~np.isnan(linear).any(axis=0))
    baselines[0].check_follow_up(stratum[complete], horizons[-1])
    steps = np.array([baseline.steps for baseline in baselines])
    matters = steps.any(axis=0) & (sets.time <= horizons[-1])
    relative = np.exp(np.clip(linear, -_LARGEST_LOG, _LARGEST_LOG))
    incidence = np.full((len(stratum), len(horizons)), np.nan)
    for code, members in _by_code(stratum[complete]):
        rows = complete[members]
        times = sets.edges[code] + np.flatnonzero(matters[sets.edges[code] : sets.edges[code + 1]])
        reached = np.searchsorted(sets.time[times], horizons, side="right")
        # Equal rows are worked out once, so that rounding cannot break their tie.
        distinct, place = np.unique(relative[:, rows], axis=1, return_inverse=True)
        incidence[rows] = _in_stratum(distinct, steps[:, times], reached)[place.ravel()]
    return np.asarray(np.clip(incidence, 0, np.nextafter(1, 0)))


def _by_code(codes: Ints) -> list[tuple[int, Ints]]:
    """Each code that occurs, with its positions."""
    order = np.argsort(codes, kind="stable")
    found, starts = np.unique(codes[order], return_index=True)
    return list(zip(found.tolist(), np.split(order, starts[1:]), strict=False))


def _in_stratum(relative: Floats, steps: Floats, reached: Ints) -> Floats:
    """`reached` counts the steps up to each horizon.

    Rows × times would grow as the square of the data. So times are merged into stretches of little hazard, across
    which the chances of failing are polynomials in r. Rows of like hazard share their stretches.
    """
    rows, times = relative.shape[1], steps.shape[1]
    if rows * times <= _FEW_CELLS or min(rows, times) <= comb(_DEGREE + len(steps), _DEGREE):
        return _product_limit(relative, steps, np.eye(len(steps))[0][:, None] * steps, reached)
    incidence = np.empty((rows, len(reached)))
    magnitude = np.ceil(np.log2(np.maximum(steps.sum(axis=1) @ relative, 1))).astype(int)
    for _, members in _by_code(magnitude):
        highest = relative[:, members].max(axis=1, keepdims=True)
        scaled = steps * highest
        starts = _stretches(scaled.sum(axis=0), reached)
        terms = _terms(len(steps))
        of_any, of_first = _polynomials(scaled, starts, terms)
        ends = np.searchsorted(starts, reached)
        for some in np.array_split(members, -(-len(members) * len(terms) // _CELLS_AT_ONCE)):
            incidence[some] = _product_limit(_powers(relative[:, some] / highest, terms), of_any, of_first, ends)
    return incidence


def _product_limit(powers: Floats, of_any: Floats, of_first: Floats, reached: Ints) -> Floats:
    """The incidence after the `reached` stretches, where `powers.T @ of_any` are the chances of failing in each.

    Chances that add up to more than 1 are scaled down to that. R lets survival turn negative there.
    """
    rows, stretches = powers.shape[1], of_any.shape[1]
    incidence = np.empty((rows, len(reached)))
    at_once = max(1, _CELLS_AT_ONCE // (stretches + 1))
    for start in range(0, rows, at_once):
        some = powers[:, start : start + at_once].T
        failing = some @ of_any
        gained = some @ of_first / np.maximum(failing, 1)
        gained[:, 1:] *= np.cumprod(np.maximum(1 - failing[:, :-1], 0), axis=1)
        so_far = np.zeros((len(some), stretches + 1))
        np.cumsum(gained, axis=1, out=so_far[:, 1:])
        incidence[start : start + at_once] = so_far[:, reached]
    return incidence


def _stretches(hazard: Floats, reached: Ints) -> Ints:
    """The first step of each stretch. One starts after each horizon, and a large step stands alone, which is exact."""
    is_large = hazard > _STRETCH_HAZARD
    is_first = np.diff(np.cumsum(np.minimum(hazard, _STRETCH_HAZARD)) // _STRETCH_HAZARD, prepend=-1) > 0
    is_first |= is_large
    is_first[1:] |= is_large[:-1]
    is_first[reached[reached < len(hazard)]] = True
    return np.flatnonzero(is_first)


def _terms(causes: int) -> list[tuple[int, ...]]:
    """The products of relative risks in a polynomial, by degree: (0, 0, 1) stands for r[0]² r[1]."""
    return [term for degree in range(1, _DEGREE + 1) for term in combinations_with_replacement(range(causes), degree)]


def _powers(relative: Floats, terms: list[tuple[int, ...]]) -> Floats:
    powers: dict[tuple[int, ...], Floats] = {(): np.ones(relative.shape[1])}
    for term in terms:
        powers[term] = powers[term[:-1]] * relative[term[-1]]
    return np.array([powers[term] for term in terms])


def _polynomials(steps: Floats, starts: Ints, terms: list[tuple[int, ...]]) -> tuple[Floats, Floats]:
    """Each term's coefficient in each stretch, for the chances of failing from any cause and from the first.

    The chance of failing from cause k at a time is r[k] × step[k] × the survival so far. So each term's coefficient
    in it comes from that of the term with one r[k] fewer in the survival.
    """
    lengths = np.diff(starts, append=steps.shape[1])
    is_followed = np.ones(steps.shape[1], bool)
    is_followed[starts + lengths - 1] = False
    surviving: dict[tuple[int, ...], Floats] = {(): np.ones(steps.shape[1])}
    of_any, of_first = np.zeros((2, len(terms), len(starts)))
    for i, term in enumerate(terms):
        by_cause = {k: steps[k] * surviving[term[: term.index(k)] + term[term.index(k) + 1 :]] for k in set(term)}
        failing = np.sum(list(by_cause.values()), axis=0)
        of_any[i] = np.add.reduceat(failing, starts)
        if 0 in by_cause:
            of_first[i] = np.add.reduceat(by_cause[0], starts)
        # A stretch's last step bears on nothing within it, and if large would swamp the running sum.
        before = np.append(0, np.cumsum(failing * is_followed)[:-1])
        surviving[term] = np.repeat(before[starts], lengths) - before
    return of_any, of_first
