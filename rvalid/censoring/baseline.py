"""A Cox model's baseline hazard, and the risks that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.censoring.partial_likelihood import PartialLikelihood
from rvalid.censoring.risk_sets import RiskSets
from rvalid.errors import RvalidError
from rvalid.text import quoted


@dataclass(frozen=True, eq=False)
class BaselineHazard:
    """The hazard's `steps` at a linear predictor of 0, one for each risk set. `names` are those of the strata."""

    sets: RiskSets
    steps: Floats
    names: Sequence[str] = ()

    @classmethod
    def of(cls, likelihood: PartialLikelihood, names: Sequence[str] = ()) -> Self:
        return cls(likelihood.events.sets, likelihood.events.by_set(likelihood.hazard), names)

    def cumulative(self, horizon: float) -> Floats:
        """Each stratum's cumulative hazard by the horizon."""
        return self.sets.by_stratum(self.steps * (self.sets.time <= horizon))

    def risk(self, linear: Floats, stratum: Ints, horizons: Sequence[float]) -> Floats:
        """The chance of the event, as from R's survfit: a vector for one horizon, or else a column for each."""
        self.check_follow_up(stratum[~np.isnan(linear)], max(horizons))
        with np.errstate(divide="ignore", over="ignore"):
            risks = [risk_from(np.exp(np.log(self.cumulative(each))[stratum] + linear)) for each in horizons]
        return risks[0] if len(risks) == 1 else np.column_stack(risks)

    def check_follow_up(self, stratum: Ints, horizon: float) -> None:
        """Refuse rows of a stratum whose follow-up ends before the horizon, since its later hazard is unknown."""
        ends = self.sets.last_times
        is_short = ends[stratum] < horizon
        if not is_short.any():
            return
        short = np.unique(stratum[is_short])
        where = f" in the stratum {quoted([self.names[i] for i in short], 4)}" if self.names else ""
        raise RvalidError(
            f"The training rows' follow-up ends at {ends[short].min():g}{where}, so the risk by the horizon of "
            f"{horizon:g} is unknown. Choose an earlier horizon{', or merge strata' if self.names else ''}."
        )


def risk_from(hazard: Floats) -> Floats:
    """The risk for a cumulative hazard. It is never rounded up to 1, which has no complementary log-log."""
    return np.asarray(np.minimum(-np.expm1(-hazard), np.nextafter(1, 0)))


def complementary_log_log(risk: Floats) -> Floats:
    """The log of the cumulative hazard for a risk."""
    return np.asarray(np.log(-np.log1p(-risk)))
