"""The trend in a cloud of points."""

import numpy as np

from rvalid.arrays import Floats

_MOST_BINS = 20
_LEAST_IN_A_BIN = 10


def binned_means(x: Floats, y: Floats, rows: int) -> tuple[Floats, Floats]:
    """The means of x and y in quantile bins of x, about √rows / 2 of them. Equal values of x share a bin."""
    bins = min(int(np.sqrt(rows) / 2), rows // _LEAST_IN_A_BIN, _MOST_BINS)
    which = np.searchsorted(np.quantile(x, np.arange(1, bins) / max(bins, 1)), x)
    sizes = np.bincount(which)
    filled = sizes > 0
    return np.bincount(which, x)[filled] / sizes[filled], np.bincount(which, y)[filled] / sizes[filled]
