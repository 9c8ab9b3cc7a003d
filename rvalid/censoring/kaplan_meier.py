"""What censored times say about events by a horizon."""

from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Mask
from rvalid.censoring.risk_sets import CENSORED, EVENT, RiskSets


class KaplanMeier:
    """Events by a horizon, in each stratum of some risk sets.

    Weighting the cases whose outcome is known by the inverse of their chance of staying uncensored makes them stand
    for all (Graf et al. 1999). Their share of events is then the Kaplan-Meier risk. A competing event is a known
    outcome, and with those the share is the cumulative incidence of Aalen and Johansen.
    """

    def __init__(self, sets: RiskSets, status: Floats, horizon: float, weight: Floats | None = None) -> None:
        self._sets = sets
        self._weight = np.ones(len(status)) if weight is None else weight
        self._leaving = sets.leaving(self._weight)
        # At a tied time events come first, so they are no longer at risk of being censored.
        self._staying = sets.after(self._leaving)
        self.happened: Mask = (status == EVENT) & (sets.time <= horizon)[sets.of_case]

        # Where follow-up stops at the horizon, those who reach it are the cases known to be free of the event.
        is_too_early = (sets.time < horizon) | ((sets.time == horizon) & (self._staying > 0))
        self._lost = (status == CENSORED) & is_too_early[sets.of_case]
        self._losses = sets.leaving(self._weight * self._lost)

    @cached_property
    def is_known(self) -> Mask:
        """For each stratum, whether it has cases and its follow-up did not run out before the horizon."""
        ran_out = self._sets.by_stratum(self._losses * (self._staying == 0)) > 0
        return np.asarray(~ran_out & (self._size > 0))

    @cached_property
    def inverse_uncensored(self) -> Floats:
        """For each risk set, 1 over the chance of staying uncensored until its time, or the horizon if earlier."""
        return self._sets.before(1 + _ratio(self._losses, self._staying), np.multiply)

    @cached_property
    def censoring_weights(self) -> Floats:
        """For each case, 1 over its chance of staying uncensored until its outcome was known, or 0 if it never was."""
        return np.asarray(self.inverse_uncensored[self._sets.of_case] * ~self._lost)

    def influence(self, as_if_fixed: Floats) -> Floats:
        """A statistic's derivative by each case's weight, from its derivative by each case's final weight.

        A case counts in itself, and also moves the censoring weights of all the others.
        """
        sets = self._sets
        direct = as_if_fixed * self.censoring_weights
        of_later_cases = _ratio(sets.after(sets.leaving(self._weight * direct)), self._staying + self._losses)
        by_staying = sets.before(of_later_cases * _ratio(self._losses, self._staying))
        return np.asarray(direct + self._lost * of_later_cases[sets.of_case] - by_staying[sets.of_case])

    @cached_property
    def risk(self) -> Floats:
        """Each stratum's chance of the event by the horizon, or NaN if that is not known."""
        events = self._sets.by_stratum(self.inverse_uncensored * self._sets.leaving(self._weight * self.happened))
        return np.where(self.is_known, np.minimum(_ratio(events, self._size), 1), np.nan)

    @cached_property
    def risk_influence(self) -> Floats:
        """The risk's derivative by each case's weight. Its squares sum to Greenwood's variance."""
        stratum = self._sets.stratum_of_case
        return self.influence(_ratio(self.happened - self.risk[stratum], self._size[stratum]))

    @property
    def pseudo_values(self) -> Floats:
        """What each case adds to the risk, by the infinitesimal jackknife, as from R's `survival::pseudo`."""
        stratum = self._sets.stratum_of_case
        return np.asarray(self.risk[stratum] + self._size[stratum] * self.risk_influence)

    @cached_property
    def _size(self) -> Floats:
        return self._sets.by_stratum(self._leaving)


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 where there is nobody to divide by."""
    return np.asarray(np.divide(above, below, out=np.zeros(len(above)), where=below > 0))
