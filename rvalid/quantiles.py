"""Critical values and p-values of the normal and t distributions."""

from statistics import NormalDist
from typing import Any

import numpy as np


def critical(level: float, df: float | None = None) -> float:
    """The two-sided critical value of the normal distribution, or of Student's."""
    if df is None:
        return NormalDist().inv_cdf((1 + level) / 2)
    from scipy.special import stdtrit

    return float(stdtrit(df, (1 + level) / 2))


def p_value(statistic: Any, df: float | None = None) -> Any:
    """The two-sided p-value of a normal or a t statistic."""
    from scipy.special import ndtr, stdtr

    return 2 * (ndtr(-np.abs(statistic)) if df is None else stdtr(df, -np.abs(statistic)))
