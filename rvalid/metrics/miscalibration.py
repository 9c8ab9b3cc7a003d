"""How far the smooth calibration curve lies from the diagonal: on average, at the 90th percentile and at most.

See Austin and Steyerberg (2019), Statistics in Medicine 38, 4051–4065.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.metrics.cases import Cases
from rvalid.metrics.cox_calibration import CoxCurve
from rvalid.metrics.smoothing import CalibrationCurve, lowess

_DRAWS = 400
_MULTIPLES = 25
_ROUNDING = 1e-9
"""The error of a rank that is summed from weights."""
_DENSITY_WINDOW = 0.1
"""The share of the distances, around a quantile of them, from which their density there is judged."""


def smooth_of(cases: Cases, count: float | None = None) -> CalibrationCurve:
    """The curve through all the cases, whatever their parts. They are `count` in number, or by default `cases.n`."""
    if (events := cases.response.censored_events(cases.weight)) is not None:
        return CoxCurve.through(cases, events)
    return lowess(cases.predicted, cases.actual, cases.weight, cases.n if count is None else count)


def _curves(cases: Cases) -> list[tuple[int, Ints, CalibrationCurve]]:
    return list(_each_part(cases))


def _each_part(cases: Cases) -> Iterator[tuple[int, Ints, CalibrationCurve]]:
    """Each part that has two cases or more, with their positions and their curve."""
    order = np.argsort(cases.part, kind="stable")
    sizes = np.bincount(cases.part, minlength=cases.parts)
    counts = np.bincount(cases.part, cases.copies, cases.parts)
    ends = np.cumsum(sizes)
    for part in np.flatnonzero(counts > 1).tolist():
        members = order[ends[part] - sizes[part] : ends[part]]
        yield part, members, smooth_of(cases.take(members), counts[part])


def _quantile(values: Floats, cases: Floats, share: float) -> Floats:
    """R's default quantile along the last axis, each value standing for some number of cases."""
    order = np.argsort(values, axis=-1)
    through = np.cumsum(cases[order], axis=-1)
    position = (cases.sum() - 1) * share
    whole = np.floor(position + _ROUNDING)

    def at(rank: float) -> Floats:
        place = np.minimum(np.sum(through <= rank + _ROUNDING, axis=-1, keepdims=True), len(cases) - 1)
        return np.take_along_axis(values, np.take_along_axis(order, place, -1), -1)[..., 0]

    return np.asarray(at(whole) + (position - whole) * (at(whole + 1) - at(whole)))


@dataclass(frozen=True)
class Distance:
    """A summary of the distances: their mean, or with a `share`, that quantile of them."""

    share: float | None

    def of(self, distances: Floats, weight: Floats, count: float) -> Floats:
        if self.share is None:
            return np.asarray(distances @ weight / weight.sum())
        if self.share == 1:
            return np.asarray(distances.max(axis=-1))
        return _quantile(distances, weight * count / weight.sum(), self.share)

    def measure(self, cases: Cases) -> Floats:
        counts = np.bincount(cases.part, cases.copies, cases.parts)
        values = np.full(cases.parts, np.nan)
        for part, _, curve in cases.once(_curves):
            values[part] = self.of(np.abs(curve.fitted - curve.x), curve.weight, counts[part])
        return values

    def influence(self, cases: Cases) -> Floats:
        """Through the curve, and through the case's own distance."""
        values = np.full(len(cases.actual), np.nan)
        for _, members, curve in cases.once(_curves):
            gaps = curve.at(curve.bin_x) - curve.bin_x
            deciding, own = self._derivatives(np.abs(gaps), curve.bin_weight)
            through_curve = (np.sign(gaps) * deciding / deciding.sum()) @ curve.bin_kernels
            of_own = own[curve.bin[curve.place]] / curve.bin_weight.sum()
            values[members] = curve.influence(through_curve, cases.actual[members]) + of_own
        return values

    def _derivatives(self, distances: Floats, weight: Floats) -> tuple[Floats, Floats]:
        """The weight of each distance in the summary, and how the summary changes with that distance's share."""
        if self.share is None:
            return weight, distances - np.average(distances, weights=weight)
        if self.share == 1:
            return 1.0 * (distances == distances.max()), np.zeros(len(distances))
        around = self.share + _DENSITY_WINDOW * np.array([-0.5, 0, 0.5])
        low, middle, high = np.quantile(distances, around, weights=weight, method="inverted_cdf")
        below = distances <= middle
        own = (np.average(below, weights=weight) - below) * (high - low) / _DENSITY_WINDOW
        return weight * ((distances >= low) & (distances <= high)), own

    def ends(self, cases: Cases, estimate: float, error: float, critical: float) -> tuple[float, float]:
        """The true sizes of miscalibration, of the shape seen, under which the estimate would be no surprise.

        Noise alone keeps the curve off the diagonal, so a Wald interval would never reach a true value of 0.
        """
        curve = cases.once(smooth_of)
        gaps = curve.at(curve.bin_x) - curve.bin_x
        if not np.isfinite(covariance := curve.error_covariance(cases)).all():
            return np.nan, np.nan
        values, vectors = np.linalg.eigh(covariance)
        draws = np.random.default_rng(0).standard_normal((_DRAWS, len(values))) * np.sqrt(np.maximum(values, 0))
        noise = draws @ (curve.bin_kernels @ vectors).T

        def size(errors: Floats) -> Floats:
            return self.of(np.abs(errors), curve.bin_weight, cases.n)

        if not size(gaps) > 0:
            return 0.0, critical * float(size(noise).mean())
        truths = np.linspace(0, estimate + critical * size(noise).max(), _MULTIPLES)
        tail = NormalDist().cdf(-critical)
        seen = np.array([np.quantile(size(truth * gaps / size(gaps) + noise), [1 - tail, tail]) for truth in truths])
        low, high = (np.interp(estimate, np.maximum.accumulate(column), truths) for column in seen.T)
        # The truth's shape may be one that noise inflates less, so the upper end is never below Wald's.
        return min(float(low), estimate), max(float(high), estimate + critical * error)
