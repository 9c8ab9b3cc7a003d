"""Predictors that belong to a cluster and not to a row, such as the size of a pupil's school."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints

_LEAST_ROWS_PER_CLUSTER = 1.5


def owning_clusters(values: Floats, groupings: Sequence[Ints]) -> Ints | None:
    """The codes of the coarsest grouping within whose clusters a column is seen not to vary, if there is one."""
    seen = ~np.isnan(values)
    for codes in sorted(groupings, key=np.max):
        has_repeats = seen.sum() >= _LEAST_ROWS_PER_CLUSTER * len(np.unique(codes[seen]))
        if has_repeats and np.array_equal(cluster_values(values, codes)[codes[seen]], values[seen]):
            return codes
    return None


def cluster_values(values: Floats, codes: Ints) -> Floats:
    """Each cluster's first value, or NaN if it has none."""
    return np.array(pd.Series(values).groupby(codes).first())


def cluster_means(predictors: Floats, codes: Ints) -> Floats:
    """A row for each predictor, and a column for each cluster."""
    return np.array(pd.DataFrame(predictors.T).groupby(codes).mean()).T
