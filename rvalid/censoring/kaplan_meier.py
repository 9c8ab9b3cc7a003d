"""What censored times say about events by a horizon."""

from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.censoring.risk_sets import RiskSets, group_sums


class KaplanMeier:
    """Events by a horizon, in each of some parts.

    Weighting the cases whose outcome is known by the inverse of their chance of staying uncensored makes them stand
    for all (Graf et al. 1999). Their share of events is then the Kaplan-Meier risk.
    """

    def __init__(
        self,
        time: Floats,
        status: Floats,
        horizon: float,
        weight: Floats | None = None,
        part: Ints | None = None,
        parts: int = 1,
    ) -> None:
        self._weight = np.ones(len(time)) if weight is None else weight
        self._part = np.zeros(len(time), np.intp) if part is None else part
        self._parts = parts
        self.happened: Mask = (status == 1) & (time <= horizon)

        # Where follow-up stops at the horizon, those who reach it are the cases known to be free of the event.
        goes_beyond = self._total(time > horizon) > 0
        free = ~self.happened & np.where(goes_beyond[self._part], time > horizon, time == horizon)
        self._lost = ~self.happened & ~free
        self._sets = sets = RiskSets.of(np.where(free, np.inf, time), self._part, parts)
        self._losses = sets.leaving(self._weight * self._lost)
        # At a tied time events come first, so they are no longer at risk of being censored.
        self._staying = sets.after(sets.leaving(self._weight))

    def _total(self, by_case: Floats | Mask) -> Floats:
        return group_sums(self._weight * by_case, self._part, self._parts)

    @cached_property
    def is_known(self) -> Mask:
        """For each part, whether it has cases and its follow-up did not run out before the horizon."""
        ran_out = (self._losses > 0) & (self._staying == 0)
        return np.asarray((self._sets.by_stratum(ran_out.astype(float)) == 0) & (self._total(~self._lost) > 0))

    @cached_property
    def censoring_weights(self) -> Floats:
        """For each case, 1 over its chance of staying uncensored until its outcome was known, or 0 if it never was."""
        steps = np.log1p(_ratio(self._losses, self._staying))
        return np.where(self._lost, 0, np.exp(self._sets.before(steps))[self._sets.of_case])

    def influence(self, as_if_fixed: Floats) -> Floats:
        """A statistic's derivative by each case's weight, from its derivative by each case's final weight.

        A case counts in itself, and also moves the censoring weights of all the others.
        """
        sets = self._sets
        direct = as_if_fixed * self.censoring_weights
        at_stake = _ratio(sets.after(sets.leaving(self._weight * direct)), self._staying + self._losses)
        by_staying = sets.before(at_stake * _ratio(self._losses, self._staying))
        return np.asarray(direct + self._lost * at_stake[sets.of_case] - by_staying[sets.of_case])

    @cached_property
    def risk(self) -> Floats:
        """Each part's chance of the event by the horizon, or NaN if that is not known."""
        events = self._total(self.censoring_weights * self.happened)
        return np.where(self.is_known, np.minimum(_ratio(events, self._size), 1), np.nan)

    @cached_property
    def risk_influence(self) -> Floats:
        """The risk's derivative by each case's weight. Its squares sum to Greenwood's variance."""
        return self.influence(_ratio(self.happened - self.risk[self._part], self._size[self._part]))

    @cached_property
    def _size(self) -> Floats:
        return group_sums(self._weight, self._part, self._parts)


def _ratio(above: Floats, below: Floats) -> Floats:
    """0 where there is nobody to divide by."""
    return np.asarray(np.divide(above, below, out=np.zeros(len(above)), where=below > 0))
