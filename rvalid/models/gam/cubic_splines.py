"""Cubic regression splines, natural and cyclic, with knots at quantiles of the distinct values."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.models.gam.bases import CubicPieces, PenalisedBasis
from rvalid.numerics.linalg import triangle


def natural_spline(distinct: Floats, k: int) -> PenalisedBasis:
    """mgcv's "cr"."""
    from scipy.interpolate import CubicSpline

    knots = np.quantile(distinct, np.linspace(0, 1, k))
    heights = _wiggly_first(np.column_stack([(knots - knots[0]) / np.ptp(knots), np.ones(k)]))
    spline = CubicSpline(knots, heights, bc_type="natural")
    return penalised(with_straight_ends(knots, spline.c, heights[-1], spline(knots[-1], 1)), k - 2)


def cyclic_spline(distinct: Floats, k: int) -> PenalisedBasis:
    """mgcv's "cc", in which the smallest and the largest value are the same point of the cycle."""
    from scipy.interpolate import CubicSpline

    knots = np.quantile(distinct, np.linspace(0, 1, k))
    heights = _wiggly_first(np.ones((k - 1, 1)))
    spline = CubicSpline(knots, np.vstack([heights, heights[0]]), bc_type="periodic")
    return penalised(CubicPieces(knots, spline.c, cyclic=True), k - 2)


def _wiggly_first(straight: Floats) -> Floats:
    """Heights at the knots: columns that complete the straight ones to a basis, and then those."""
    return np.hstack([complement(straight), straight])


def complement(columns: Floats) -> Floats:
    """An orthonormal basis of all that is orthogonal to the columns."""
    return np.asarray(np.linalg.qr(columns, mode="complete").Q[:, columns.shape[1] :])


def with_straight_ends(knots: Floats, pieces: Floats, last_height: Floats, last_slope: Floats) -> CubicPieces:
    """The pieces between the knots, with the tangent at each end as one more."""
    span = knots[-1] - knots[0]
    coefficients = np.pad(pieces, ((0, 0), (1, 1), (0, 0)))
    coefficients[2:, 0] = pieces[2, 0], pieces[3, 0] - span * pieces[2, 0]
    coefficients[2:, -1] = last_slope, last_height
    return CubicPieces(np.concatenate([[knots[0] - span], knots, [knots[-1] + span]]), coefficients)


def penalised(functions: CubicPieces, wiggly: int) -> PenalisedBasis:
    """With the integral of the squared second derivative as the penalty, on an axis of unit length.

    In a piece that derivative is a line, so the integral is that of its mean and that of its tilt.
    """
    widths = np.diff(functions.knots)[:, None]
    cubic, square = functions.coefficients[:2, :, :wiggly]
    half_rise = 3 * cubic * widths
    parts = np.vstack([(2 * square + half_rise) * np.sqrt(widths), half_rise * np.sqrt(widths / 3)])
    return PenalisedBasis(functions, triangle(parts.T * widths.sum() ** 1.5, None))
