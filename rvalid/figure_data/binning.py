"""The trend in a cloud of points, and where the predictions lie."""

from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.results.held_out import HeldOut

_MOST_BINS = 20
_LEAST_IN_A_BIN = 10


def binned_means(x: Floats, y: Floats, rows: int) -> tuple[Floats, Floats]:
    """The means of x and y in quantile bins of x, about √rows / 2 of them. Equal values of x share a bin."""
    bins = min(int(np.sqrt(rows) / 2), rows // _LEAST_IN_A_BIN, _MOST_BINS)
    which = np.searchsorted(np.quantile(x, np.arange(1, bins) / max(bins, 1)), x)
    sizes = np.bincount(which)
    filled = sizes > 0
    return np.bincount(which, x)[filled] / sizes[filled], np.bincount(which, y)[filled] / sizes[filled]


class Histogram(NamedTuple):
    """The cases in each bar, and how many of them were events if there are two classes to tell apart."""

    total: Floats
    events: Floats | None


def histogram(held_out: HeldOut, edges: Floats) -> Histogram:
    """Of the predictions, each with its case's weight."""
    cases = held_out.cases("all")
    weights = np.ones(len(cases.predicted)) if cases.weight is None else cases.weight
    total = np.histogram(cases.predicted, edges, weights=weights)[0]
    if len(held_out.response.classes) != 2:
        return Histogram(total, None)
    return Histogram(total, np.histogram(cases.predicted, edges, weights=weights * cases.actual)[0])
