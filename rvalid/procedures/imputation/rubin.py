"""Rubin's rules for pooling the estimates of several imputations."""

from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats


class Pooled(NamedTuple):
    estimate: Floats
    std_error: Floats
    df: Floats


def pool(estimates: Floats, std_errors: Floats, complete_df: float) -> Pooled:
    """From a row for each imputation. The degrees of freedom are Barnard and Rubin's (1999, Biometrika 86).

    `complete_df` is what they would be with no gaps, and is infinite for a normal statistic.
    """
    m = len(estimates)
    between = (1 + 1 / m) * estimates.var(axis=0, ddof=1)
    total = np.mean(std_errors**2, axis=0) + between
    with np.errstate(all="ignore"):
        missing_share = between / total
        inverse_df = missing_share**2 / (m - 1)
        if np.isfinite(complete_df):
            inverse_df += (complete_df + 3) / ((complete_df + 1) * complete_df * (1 - missing_share))
        return Pooled(estimates.mean(axis=0), np.sqrt(total), 1 / inverse_df)
