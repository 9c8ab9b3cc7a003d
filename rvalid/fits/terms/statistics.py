"""The columns `statistic` and `p_value`. A row that gains no degrees of freedom has no test."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family

_ROUNDING = 1e-6
"""How far below 0 the solvers' error can take a statistic."""


def changes(values: Floats) -> Floats:
    """From each row to the next, with NaN in the first."""
    return np.diff(values, prepend=np.nan)


def f_test(gain: Floats, df: Floats, dispersion: float, df_residual: float) -> dict[str, Floats]:
    from scipy.special import fdtrc

    with np.errstate(all="ignore"):
        statistic = _testable(gain / df / dispersion, df)
    return {"statistic": statistic, "p_value": fdtrc(df, df_residual, statistic)}


def likelihood_ratio_test(statistic: Floats, df: Floats) -> dict[str, Floats]:
    from scipy.special import chdtrc

    statistic = _testable(statistic, df)
    return {"statistic": statistic, "p_value": chdtrc(df, statistic)}


def _testable(statistic: Floats, df: Floats) -> Floats:
    """A larger model that fits worse does not contain the smaller, so it has no test either."""
    return np.where((df > 0) & (statistic > -_ROUNDING), np.maximum(statistic, 0), np.nan)


def uses_f(family: Family, test: str | None) -> bool:
    if test == "F" and not family.has_dispersion:
        raise RvalidError(
            f"An F test needs an estimated dispersion, and the {family.words} family has none. Leave test= out, "
            "or use a quasi family."
        )
    return family.has_dispersion and test in (None, "F")
