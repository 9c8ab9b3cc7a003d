"""How long the rows of a cohort were followed, and what had happened by each horizon."""

from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.censoring.kaplan_meier import KaplanMeier
from rvalid.censoring.risk_sets import CENSORED, COMPETING, EVENT, RiskSets

_AT_A_HALF = 1e-9
"""A product of fractions that is exactly one half may miss it by this much."""


class ByHorizon(NamedTuple):
    """Counts of rows, and the risk that allows for censoring: Kaplan and Meier's, or Aalen and Johansen's."""

    events: int
    competing: int
    censored: int
    risk: float


def by_horizon(time: Floats, outcome: Floats, horizon: float) -> ByHorizon:
    """A row that is censored at the horizon itself was followed for long enough."""
    events, competing = (int(np.sum((outcome == code) & (time <= horizon))) for code in (EVENT, COMPETING))
    censored = int(np.sum((outcome == CENSORED) & (time < horizon)))
    return ByHorizon(events, competing, censored, float(KaplanMeier(RiskSets.of(time), outcome, horizon).risk[0]))


def median_follow_up(time: Floats, outcome: Floats) -> float:
    """By the reverse Kaplan-Meier method (Schemper and Smith 1996), or NaN if too few rows were censored to tell.

    In R: the median of ``survfit(Surv(time, status == 0) ~ 1)``.
    """
    sets = RiskSets.of(time)
    leaving = sets.leaving(np.ones(len(time)))
    followed = np.cumprod(1 - sets.leaving(1.0 * (outcome == CENSORED)) / (leaving + sets.after(leaving)))
    at_most, below = sets.time[followed <= 0.5 + _AT_A_HALF], sets.time[followed < 0.5 - _AT_A_HALF]
    if len(at_most) == 0:
        return np.nan
    return float(at_most[0] + (below[0] if len(below) else sets.time[-1])) / 2
