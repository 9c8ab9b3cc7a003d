"""The best subset of each size, by branch and bound (after Furnival and Wilson 1974, Technometrics 16).

The columns are decided one at a time, in or out, the most useful first. No subset within a branch can fit better than
all the columns that the branch has not ruled out, which bounds it. Branches at the same depth are worked as one stack.
"""

import math
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.models.regsubsets.sequential import (
    ALIASED,
    TIED,
    elimination_order,
    fit_of_all,
    forward_path,
    gains,
    losses,
)

_CELLS_AT_ONCE = 1 << 16
_RIDGE = 1e-10  # Lets aliased columns be inverted, for the bounds alone.
_ROUNDING = 10 * float(np.finfo(float).eps)


class _Branches(NamedTuple):
    """Each belongs to one of the training sets, its `owners`, and has `chosen` as many columns as its `sizes` say.

    `products` are those of the undecided columns, as left by the chosen ones. `fits` are the undecided columns' part
    of the `fit_of_all` the columns that are not ruled out.
    """

    owners: Ints
    chosen: Mask
    sizes: Ints
    products: Floats
    fits: Floats

    def take(self, which: Mask | slice) -> "_Branches":
        return _Branches._make(field[which] for field in self)


class _Best(NamedTuple):
    """For each training set, the best subset so far of each size from 1. The columns are in the search's order."""

    subsets: Mask
    rss: Floats

    def offer_one_more(self, branches: _Branches) -> None:
        """Each branch's chosen columns, with the best of its undecided ones."""
        owners, chosen, sizes, products, _ = branches
        gain = gains(products)
        rss = products[:, -1, -1] - gain.max(axis=1)
        for i in np.flatnonzero(rss < self.rss[owners, sizes] * (1 - TIED)):
            place = owners[i], sizes[i]
            if rss[i] < self.rss[place]:
                self.rss[place] = rss[i]
                self.subsets[place] = chosen[i]
                self.subsets[place][gain[i].argmax() - gain.shape[1]] = True


def most_work(width: int, most: int) -> int:
    """Roughly the arithmetic of a search in which no bound helps: a sweep for each subset short of the largest size."""
    return width**2 * sum(math.comb(width, size) for size in range(1, min(width, most)))


def exhaustive(products: Floats, most: int) -> Mask:
    subsets, rss = forward_path(products, most)
    if most < 2:
        return subsets
    count, width = len(products), products.shape[1] - 1
    is_singular = np.linalg.eigvalsh(products[:, :-1, :-1])[:, 0] < _RIDGE
    fits = fit_of_all(products + _RIDGE * is_singular[:, None, None] * np.diag(np.arange(width + 1) < width))
    # A bound must clear the best by more than the error in it, which grows with the inverse.
    slack = _ROUNDING * np.trace(fits[:, :-1, :-1], axis1=1, axis2=2)
    order = elimination_order(fits)
    best = _Best(np.take_along_axis(subsets, order[:, None, :], axis=2), rss)

    owners = np.arange(count)
    places = np.column_stack([order, np.full(count, width)])
    arranged = owners[:, None, None], places[:, :, None], places[:, None, :]
    waiting = [
        _Branches(owners, np.zeros((count, width), bool), np.zeros(count, int), products[arranged], fits[arranged])
    ]
    while waiting:
        branches = _promising(_divided(waiting.pop(), best), best, slack)
        step = _CELLS_AT_ONCE // branches.fits.shape[1] ** 2 + 1
        waiting += [branches.take(slice(start, start + step)) for start in range(0, len(branches.sizes), step)][::-1]
    return np.take_along_axis(best.subsets, np.argsort(order, axis=1)[:, None, :], axis=2)


def _divided(branches: _Branches, best: _Best) -> _Branches:
    """Each branch with its next column in, unless that is aliased, and each with it out."""
    owners, chosen, sizes, products, fits = branches.take(branches.products[:, 0, 0] > ALIASED)
    chosen[:, 1 - products.shape[1]] = True
    taking = _Branches(owners, chosen, sizes + 1, _without_first(products), fits[:, 1:, 1:])
    best.offer_one_more(taking)
    leaving = branches._replace(products=branches.products[:, 1:, 1:], fits=_without_first(branches.fits))
    return _Branches._make(map(np.concatenate, zip(taking, leaving, strict=True)))


def _without_first(matrices: Floats) -> Floats:
    """Each matrix `swept` on its first column, which is then left out."""
    edge = matrices[:, 0, 1:]
    return np.asarray(matrices[:, 1:, 1:] - edge[:, :, None] * (edge / matrices[:, :1, 0])[:, None, :])


def _promising(branches: _Branches, best: _Best, slack: Floats) -> _Branches:
    """Those in which two or more of the undecided columns could improve on the best of some size.

    To keep m of them is to drop the others, which costs at least as much as to drop the (m + 1)th most useful alone.
    """
    owners, _, sizes, _, fits = branches
    most = best.rss.shape[1]
    costs = np.zeros(fits.shape[:2])
    costs[:, :-1] = losses(fits)
    costs.sort(axis=1)
    bounds = costs[:, ::-1][:, 2 : most + 1] - (fits[:, -1, -1] + slack[owners])[:, None]
    reached = sizes[:, None] + np.arange(2, 2 + bounds.shape[1])
    to_beat = best.rss[owners[:, None], np.minimum(reached, most) - 1]
    return branches.take(((bounds < to_beat) & (reached <= most)).any(axis=1))
