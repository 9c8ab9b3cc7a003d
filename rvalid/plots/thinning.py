"""Which of many points to draw, so that a figure stays quick and small and still shows the same thing."""

import numpy as np

from rvalid.arrays import Floats, Ints

MOST_POINTS = 3_000


def evenly(n: int, most: int) -> Ints:
    """At most so many of the positions below n, evenly spaced from the first to the last."""
    return np.rint(np.linspace(0, n - 1, min(n, most))).astype(int)


def cloud(x: Floats, y: Floats, most: int = MOST_POINTS) -> Ints:
    """The positions of the finite points, or of a fixed random sample of them.

    The sample keeps outliers: the plane is cut into patches, and each patch that the sample misses adds a point.
    """
    finite = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(finite) <= most:
        return finite
    side = int(np.sqrt(most / 3))
    patch = _steps(x[finite], side) * side + _steps(y[finite], side)
    sample = np.random.default_rng(0).choice(len(finite), most - side**2, replace=False)
    member = np.full(side**2, -1)
    member[patch] = np.arange(len(finite))
    member[patch[sample]] = -1
    extremes = [end(values[finite]) for values in (x, y) for end in (np.argmin, np.argmax)]
    sample = sample[len(extremes) :]
    return np.take(finite, np.unique(np.concatenate([sample, member[member >= 0], extremes])))


def _steps(values: Floats, side: int) -> Ints:
    scaled = (values - values.min()) / (np.ptp(values) or 1)
    return np.asarray(np.minimum((scaled * side).astype(int), side - 1))


def path(x: Floats, y: Floats, steps: int = 1000) -> Ints:
    """The vertices that keep a path within 1 / steps of its length from where it runs."""
    if len(x) <= 2 * steps:
        return np.arange(len(x))
    travelled = np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y)))
    before = np.searchsorted(travelled, np.linspace(0, travelled[-1], steps))
    return np.unique(np.concatenate([[0, len(x) - 1], before, before + 1]))


def thinned(shown: int, total: int) -> str:
    """`sampled`, for the points of `cloud`."""
    note = sampled(shown, total, "points")
    if note and total > MOST_POINTS:
        return f"{note}, favouring outliers"
    return note


def sampled(shown: int, total: int, noun: str) -> str:
    """A note that only some are shown, or nothing."""
    return f"Showing {shown:,} of {total:,} {noun}" if shown < total else ""
