"""Thin-plate regression splines (Wood 2003, JRSS B 65).

A full thin-plate spline has a radial function about every distinct point. The basis keeps the k combinations of them
that have the largest eigenvalues, less those that would let the spline bend beyond the data.
"""

from collections.abc import Callable

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.syntax import number_text
from rvalid.models.gam.bases import PenalisedBasis, ThinPlates, radial_basis
from rvalid.models.gam.cubic_splines import complement, penalised, with_straight_ends
from rvalid.rng import Stream

MOST_KNOTS = 2000
"""Of more distinct points than this, mgcv takes those of `set.seed(1); sample(n, 2000)`, and so do we."""

_FEW_KNOTS = 100  # Up to here all the eigenvectors are quicker to find than a few.


def thin_plate_curve(distinct: Floats, k: int) -> PenalisedBasis:
    """In one variable the radial function is |x − knot|³, so the result is a natural cubic spline."""
    knots = np.sort(_at_most_the_limit(distinct))
    span = knots[-1] - knots[0]
    x = (knots - np.median(knots)) / span
    powers = np.vander(x, 4, increasing=True)
    cube = powers[:, ::-1] * [1, -3, 3, -1]

    def times(weights: Floats) -> Floats:
        return np.asarray(np.einsum("ip,ipj->ij", cube, _signed_moments(powers, weights.reshape(len(x), -1))))

    weights, _ = _leading_combinations(times, powers[:, :2], k)
    # On each piece, the sum of ±(x − knot)³ is expanded about the piece's own left end.
    m0, m1, m2, m3 = _signed_moments(powers, weights).swapaxes(0, 1)
    at = x[:, None]
    pieces = np.zeros((4, len(x), k))
    pieces[0, :, :-2] = m0
    pieces[1, :, :-2] = 3 * (at * m0 - m1)
    pieces[2, :, :-2] = 3 * (at * (at * m0 - 2 * m1) + m2)
    pieces[3, :, :-2] = at * (at * (at * m0 - 3 * m1) + 3 * m2) - m3
    pieces[2:, :, -2] = np.ones(len(x)), x
    pieces[3, :, -1] = 1
    pieces /= span ** np.arange(3.0, -1, -1)[:, None, None]
    return penalised(with_straight_ends(knots, pieces[:, :-1], pieces[3, -1], pieces[2, -1]), k - 2)


def _signed_moments(powers: Floats, weights: Floats) -> Floats:
    """At each knot, Σ weight · knotᵖ over the knots up to it, less that over those beyond.

    These running sums stand in for the matrix of |xᵢ − xⱼ|³, so the work is linear in the knots.
    """
    running = np.cumsum(powers[:, :, None] * weights[:, None, :], axis=0)
    return np.asarray(2 * running - running[-1])


def thin_plate_surface(distinct: Floats, origin: Floats, k: int) -> PenalisedBasis:
    """In two variables, which are taken to be in the same units. `origin` is their mean."""
    knots: Floats = distinct - origin
    if len(knots) > MOST_KNOTS:
        knots = _at_most_the_limit(_in_text_order(knots))
    radial = radial_basis(knots, knots)
    weights, penalty = _leading_combinations(radial.__matmul__, np.column_stack([knots, np.ones(len(knots))]), k)
    coefficients = np.zeros((len(knots) + 3, k))
    coefficients[:-3, :-3] = weights
    coefficients[-3:, -3:] = np.eye(3)
    sizes, directions = np.linalg.eigh(penalty)
    return PenalisedBasis(ThinPlates(origin, knots, coefficients), (directions * np.sqrt(np.abs(sizes))).T)


def _in_text_order(points: Floats) -> Floats:
    """mgcv samples pairs from a list that is sorted by how R prints them."""
    texts = [np.array([number_text(value) for value in column.tolist()]) for column in points.T]
    return points[np.lexsort(texts[::-1])]


def _at_most_the_limit(points: Floats) -> Floats:
    return points if len(points) <= MOST_KNOTS else points[Stream(1).sample(len(points), MOST_KNOTS)]


def _leading_combinations(times: Callable[[Floats], Floats], straight: Floats, k: int) -> tuple[Floats, Floats]:
    """Weights of the radial functions that are orthogonal to the `straight` columns, and their penalty matrix.

    `times` multiplies by the matrix of the radial functions at the knots.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh

    n = len(straight)
    if n <= max(_FEW_KNOTS, 4 * k):
        values, vectors = np.linalg.eigh(times(np.eye(n)))
    else:
        start = np.random.default_rng(0).normal(size=n)
        values, vectors = eigsh(LinearOperator((n, n), times, dtype=float), k, v0=start)
    largest = np.argsort(-np.abs(values))[:k]
    values = values[largest]
    # The eigenvalues fall off steeply, so each vector is scaled to a penalty of ±1 before any are mixed.
    vectors = vectors[:, largest] / np.sqrt(np.maximum(np.abs(values), np.finfo(float).eps * abs(values[0])))
    free = complement(vectors.T @ straight)
    return vectors @ free, free.T * np.sign(values) @ free
