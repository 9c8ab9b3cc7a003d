"""Smooth calibration curves, and the usual one: R's lowess(predicted, actual, iter = 0), with weights and errors.

Cleveland (1979) fits a line by tricube weights over the nearest two thirds of the cases. As in R that is done only at
anchors about 1% of the range apart, which are then joined. statsmodels' lowess gives the same curve, but takes no
weights and keeps no kernels, from which the standard errors come.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.metrics.cases import Cases

_SPAN = 2 / 3
_MOST_BINS = 500
_BLOCK = 16_000  # Numbers in one block of kernels, so that it stays in the cache.
# R's own limits, each a share of the predictions' range or of a window's half-width.
_ANCHOR_GAP = 0.01
_LEAST_SPREAD = 0.001
_NEAR, _FAR = 0.001, 0.999
_ROUNDING = 1e-10  # The relative error of a count that is summed from weights.


@dataclass(frozen=True, eq=False)
class CalibrationCurve(ABC):
    """`x` are the distinct predictions in order, with their `weight`. `place` is each case's among them.

    The cases' noise reaches the curve through some sources of error, each of which is a weighted sum over the cases.
    """

    x: Floats
    weight: Floats
    place: Ints

    @abstractmethod
    def at(self, x: Floats) -> Floats: ...

    @cached_property
    @abstractmethod
    def bin_kernels(self) -> Floats:
        """How far the curve moves in each bin (rows) for a unit of each source of error (columns)."""

    @abstractmethod
    def influence(self, by_source: Floats, actual: Floats) -> Floats:
        """A statistic's derivative by each case's weight, from its derivative by each source of error."""

    @abstractmethod
    def error_covariance(self, cases: Cases) -> Floats:
        """Of the sources of error."""

    @abstractmethod
    def band(self, cases: Cases, critical: float) -> tuple[Floats, Floats]:
        """Pointwise limits at each distinct prediction."""

    @cached_property
    def fitted(self) -> Floats:
        return self.at(self.x)

    @cached_property
    def bin(self) -> Ints:
        """For standard errors, near values of x share a bin. The bins are narrow both in x and in rank."""
        if len(self.x) <= _MOST_BINS:
            return np.arange(len(self.x))
        position = (self.x - self.x[0]) / np.ptp(self.x) + np.linspace(0, 1, len(self.x))
        return np.unique((position * _MOST_BINS / 2).astype(int), return_inverse=True)[1]

    @cached_property
    def bin_weight(self) -> Floats:
        return np.asarray(np.bincount(self.bin, self.weight), float)

    @cached_property
    def bin_x(self) -> Floats:
        return np.bincount(self.bin, self.weight * self.x) / self.bin_weight


def scaled_errors(cases: Cases, errors: Floats) -> tuple[Floats, Ints | None]:
    """The cases' errors with their weights, and which to sum before squaring: a case's predictions, or a group's."""
    if cases.sampling is not None:
        errors = errors * cases.sampling
    if cases.copies is not None:
        errors = errors * (np.sqrt(cases.copies) if cases.cluster is None else cases.copies)
    return errors, cases.unit if cases.cluster is None else cases.cluster


@dataclass(frozen=True, eq=False)
class Lowess(CalibrationCurve):
    """Its sources of error are the bins' totals of weighted errors.

    Row a of `windows` describes the line at anchor a: its half-width, total weight, centre and inverse spread. The
    curve is kept within `limits`, since a local line through zeros and ones may pass them.
    """

    anchors: Floats
    heights: Floats
    windows: Floats
    limits: tuple[float, float]

    def at(self, x: Floats) -> Floats:
        return np.clip(np.interp(x, self.anchors, self.heights), *self.limits)

    @cached_property
    def kernels(self) -> Floats:
        """How far the curve moves at each anchor (rows) for a unit of weighted error in each bin (columns)."""
        reach, total, centre, steepness = self.windows.T[:, :, None]
        anchors = self.anchors[:, None]
        line = 1 + (anchors - centre) * (self.bin_x - centre) * steepness
        return np.asarray(_tricube(self.bin_x - anchors, reach) / total * line)

    @cached_property
    def bin_kernels(self) -> Floats:
        return np.column_stack([np.interp(self.bin_x, self.anchors, column) for column in self.kernels.T])

    def influence(self, by_source: Floats, actual: Floats) -> Floats:
        """With the windows held fixed."""
        return by_source[self.bin[self.place]] * (actual - self.fitted[self.place])

    def error_covariance(self, cases: Cases) -> Floats:
        from scipy.sparse import csr_array

        errors, together = scaled_errors(cases, cases.actual - self.fitted[self.place])
        if together is None:
            return np.diag(np.bincount(self.bin[self.place], errors**2))
        totals = csr_array((errors, (together, self.bin[self.place])))
        return np.asarray((totals.T @ totals).toarray())

    def band(self, cases: Cases, critical: float) -> tuple[Floats, Floats]:
        variances = np.sum(self.kernels @ self.error_covariance(cases) * self.kernels, axis=1)
        half = critical * np.interp(self.x, self.anchors, np.sqrt(np.maximum(variances, 0)))
        low, high = np.clip([self.fitted - half, self.fitted + half], *self.limits)
        return low, high


def lowess(predicted: Floats, actual: Floats, weights: Floats | None, count: float) -> Lowess:
    """The curve through some cases, which are `count` in number whatever their weights, all positive, add up to."""
    x, place = np.unique(predicted, return_inverse=True)
    weight = np.bincount(place, weights).astype(float)
    totals = np.bincount(place, actual if weights is None else actual * weights).astype(float)
    anchors = x[_anchors(x)]
    near = min(max(2, np.floor(_SPAN * count * (1 + _ROUNDING))), count)
    reaches = _reaches(x, weight * count / weight.sum(), near, anchors)
    together = max(1, _BLOCK // len(x))
    blocks = (slice(start, start + together) for start in range(0, len(anchors), together))
    lines = np.vstack([_local_lines(x, weight, totals, anchors[block], reaches[block]) for block in blocks])
    limits = (0.0, 1.0) if np.all((actual == 0) | (actual == 1)) else (-np.inf, np.inf)
    return Lowess(x, weight, place, anchors, lines[:, 0], lines[:, 1:], limits)


def _local_lines(x: Floats, weight: Floats, totals: Floats, anchors: Floats, reaches: Floats) -> Floats:
    """For each anchor, the height of its line and then its row of `windows`."""
    inside = slice(np.searchsorted(x, min(anchors - reaches)), np.searchsorted(x, max(anchors + reaches), side="right"))
    distance = x[inside] - anchors[:, None]
    kernel = _tricube(distance, reaches[:, None])
    total = kernel @ weight[inside]
    shift = (kernel * distance) @ weight[inside] / total
    distance -= shift[:, None]
    tilted = kernel * distance
    spread = (tilted * distance) @ weight[inside] / total
    has_slope = np.sqrt(spread) > _LEAST_SPREAD * (x[-1] - x[0])
    steepness = np.divide(1, spread, out=np.zeros(len(anchors)), where=has_slope)
    heights = (kernel @ totals[inside] - shift * steepness * (tilted @ totals[inside])) / total
    return np.column_stack([heights, reaches, total, anchors + shift, steepness])


def _anchors(x: Floats) -> list[int]:
    """From each anchor, the last value within 1% of the range, or else the next one."""
    step = _ANCHOR_GAP * (x[-1] - x[0])
    places = [0]
    while places[-1] < len(x) - 1:
        within = int(np.searchsorted(x, x[places[-1]] + step, side="right")) - 1
        places.append(max(within, places[-1] + 1))
    return places


def _reaches(x: Floats, cases: Floats, near: float, anchors: Floats) -> Floats:
    """The least distance from each anchor within which `near` cases lie."""
    through = np.cumsum(cases)
    ends = np.searchsorted(through, through - cases + near * (1 - _ROUNDING))
    low, high = x[ends < len(x)], x[ends[ends < len(x)]]
    balanced = np.searchsorted(low + high, 2 * anchors)
    either = np.clip([balanced - 1, balanced], 0, len(low) - 1)
    return np.asarray(np.maximum(anchors - low[either], high[either] - anchors).min(axis=0))


def _tricube(distance: Floats, reach: Floats | float) -> Floats:
    reach = np.maximum(reach, np.finfo(float).tiny)
    share = np.minimum(np.abs(distance), reach) / reach
    rest = 1 - share * share * share
    kernel = rest * rest * rest
    kernel[share > _FAR] = 0
    kernel[share <= _NEAR] = 1
    return np.asarray(kernel)
