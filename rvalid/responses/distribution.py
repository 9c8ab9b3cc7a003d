"""What a prediction says beyond its mean: the spread of a count, and the bounds of a prediction interval."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rvalid.arrays import Floats, Ints, Mask

PREDICTION_LEVEL = 0.95


@dataclass(frozen=True, eq=False)
class Distribution:
    """A row for each prediction.

    A count with mean μ has the variance μ + `dispersion` × μ²: it is Poisson at 0, and else negative binomial with
    theta = 1 / `dispersion`. `bounds` has the two ends of an interval at `level`, where one was asked for.
    """

    dispersion: Floats | None = None
    bounds: Floats | None = None
    level: float | None = None

    def take(self, rows: Ints | Mask | slice) -> Self:
        dispersion, bounds = (None if each is None else each[rows] for each in (self.dispersion, self.bounds))
        return replace(self, dispersion=dispersion, bounds=bounds)

    def filled(self, n: int, rows: Ints | slice, other: "Distribution") -> "Distribution":
        """These n rows with the others at some of them, written in place. What is not yet known is NaN."""

        def written(own: Floats | None, given: Floats | None) -> Floats | None:
            if given is not None:
                own = np.full((n, *given.shape[1:]), np.nan) if own is None else own
                own[rows] = given
            return own

        level = self.level or other.level
        return Distribution(written(self.dispersion, other.dispersion), written(self.bounds, other.bounds), level)

    def of_counts_at(self, means: Floats, level: float) -> Self:
        """With the bounds that the counts' own quantiles give."""
        assert self.dispersion is not None
        tails = np.array([1 - level, 1 + level]) / 2
        return replace(self, bounds=count_quantiles(tails, means[:, None], self.dispersion[:, None]), level=level)


NO_DISTRIBUTION = Distribution()


def count_quantiles(probabilities: Floats, means: Floats, dispersion: Floats) -> Floats:
    """R's qpois and qnbinom."""
    from scipy.stats import nbinom, poisson

    if not np.any(dispersion > 0):
        return np.asarray(poisson.ppf(probabilities, means))
    with np.errstate(all="ignore"):
        overdispersed = nbinom.ppf(probabilities, 1 / dispersion, 1 / (1 + dispersion * means))
    return np.asarray(np.where(dispersion > 0, overdispersed, poisson.ppf(probabilities, means)))


def count_log_probabilities(counts: Floats, means: Floats, dispersion: Floats) -> Floats:
    """R's dpois and dnbinom, with log = TRUE. A mean below 0 gives NaN."""
    from scipy.special import betaln, gammaln, xlogy

    with np.errstate(all="ignore"):
        logs = xlogy(counts, means) - means - gammaln(counts + 1)
        if np.any(dispersion > 0):
            theta = 1 / dispersion
            ways = -betaln(counts + 1, theta) - np.log(counts + theta)
            overdispersed = ways + xlogy(counts, dispersion * means) - (counts + theta) * np.log1p(dispersion * means)
            logs = np.where(dispersion > 0, overdispersed, logs)
    return np.where(means >= 0, logs, np.nan)
