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


def wald_columns(estimates: Any, errors: Any, level: float | None, df: float | None = None) -> dict[str, Any]:
    """The columns of `tidy` after the estimate: Wald's test and, given a level, his interval."""
    statistic = estimates / errors
    columns = {"std_error": errors, "statistic": statistic, "p_value": p_value(statistic, df)}
    if level is not None:
        half = critical(level, df) * errors
        columns |= {"conf_low": estimates - half, "conf_high": estimates + half}
    return columns
