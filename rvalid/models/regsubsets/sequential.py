"""Forward and backward selection on cross-products.

Every search takes a stack of `products`, one for each training set: those of the columns and, last, of the response,
scaled to unit length and with any intercept swept out. It marks the columns that it chose for each training set at
each size from 1, and marks none at a size that aliased columns put out of reach.
"""

import numpy as np

from rvalid.arrays import Floats, Ints, Mask

ALIASED = 1e-13
"""The share of its sum of squares that a column must keep after the chosen ones. Less is lost in rounding."""

TIED = 1e-11
"""Gains that differ by less than this share are equal but for rounding, and the earlier column is taken."""


def gains(products: Floats) -> Floats:
    """What adding each column takes off the residual sum of squares, or −∞ for one that is aliased."""
    squares = products.diagonal(axis1=1, axis2=2)[:, :-1]
    return np.where(squares > ALIASED, products[:, -1, :-1] ** 2 / np.maximum(squares, ALIASED), -np.inf)


def losses(fits: Floats) -> Floats:
    """What dropping each column from a `fit_of_all` adds to the residual sum of squares."""
    return np.asarray(fits[:, -1, :-1] ** 2 / fits.diagonal(axis1=1, axis2=2)[:, :-1])


def swept(matrices: Floats, columns: Ints, where: Mask | bool = True) -> Floats:
    """What is left of each matrix once its own column is regressed out. Of a `fit_of_all`, that drops the column."""
    each = np.arange(len(matrices))
    edge = matrices[each, columns]
    pivots = np.where(where, edge[each, columns], np.inf)
    return np.asarray(matrices - edge[:, :, None] * (edge / pivots[:, None])[:, None, :])


def forward_path(products: Floats, most: int) -> tuple[Mask, Floats]:
    """The subsets, and their residual sums of squares."""
    count, width = len(products), products.shape[1] - 1
    subsets, rss = np.zeros((count, most, width), bool), np.empty((count, most))
    chosen = np.zeros((count, width), bool)
    for size in range(most):
        gain = np.where(chosen, -np.inf, gains(products))
        greatest = gain.max(axis=1, keepdims=True)
        columns = np.argmax(gain >= greatest * (1 - TIED), axis=1)
        is_possible = greatest[:, 0] >= 0
        products = swept(products, columns, is_possible)
        chosen[np.arange(count), columns] |= is_possible
        subsets[is_possible, size] = chosen[is_possible]
        rss[:, size] = np.where(is_possible, products[:, -1, -1], -np.inf)
    return subsets, rss


def forward(products: Floats, most: int) -> Mask:
    return forward_path(products, most)[0]


def backward(products: Floats, most: int) -> Mask:
    """As in an lm, a column that earlier ones determine is left out from the start."""
    count, width = len(products), products.shape[1] - 1
    left, kept = products, np.ones((count, width + 1), bool)
    for j in range(width):
        kept[:, j] = left[:, j, j] > ALIASED
        left = swept(left, np.full(count, j), kept[:, j])
    unaliased = np.where(kept[:, :, None] & kept[:, None, :], products, np.eye(width + 1))
    places = np.argsort(elimination_order(fit_of_all(unaliased), ~kept[:, :-1]), axis=1)
    sizes = np.arange(1, most + 1)[:, None]
    return np.asarray((places[:, None, :] < sizes) & (sizes < kept.sum(axis=1)[:, None, None]))


def fit_of_all(products: Floats) -> Floats:
    """The inverse of the columns' products, bordered by their coefficients, with minus the RSS in the corner."""
    fits = np.empty_like(products)
    inner, cross = products[:, :-1, :-1], products[:, :-1, -1]
    fits[:, :-1, :-1] = np.linalg.inv(inner)
    fits[:, -1, :-1] = fits[:, :-1, -1] = beta = np.linalg.solve(inner, cross[:, :, None])[:, :, 0]
    fits[:, -1, -1] = np.sum(beta * cross, axis=1) - products[:, -1, -1]
    return fits


def elimination_order(fits: Floats, first_to_go: Mask | bool = False) -> Ints:
    """The columns, from the last that backward elimination drops to the first."""
    count, width = len(fits), fits.shape[1] - 1
    order, is_dropped = np.empty((count, width), int), np.zeros((count, width), bool)
    for place in reversed(range(width)):
        with np.errstate(all="ignore"):
            costs = np.where(first_to_go, -1, losses(fits))
        order[:, place] = columns = np.argmin(np.where(is_dropped, np.inf, costs), axis=1)
        is_dropped[np.arange(count), columns] = True
        fits = swept(fits, columns)
    return order
