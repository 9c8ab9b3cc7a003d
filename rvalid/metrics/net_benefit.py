"""The net benefit of acting at a threshold of risk (Vickers and Elkin 2006), as a metric with an interval."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Mask
from rvalid.censoring.kaplan_meier import KaplanMeier
from rvalid.censoring.risk_sets import CENSORED
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.responses.survival import Survival


class _Treated(NamedTuple):
    """For each threshold and each part: the share of the cases that is treated, and the risk among those."""

    share: Floats
    risk: Floats


def net_benefits(thresholds: Floats, is_censored: bool) -> list[Metric]:
    """A metric for each threshold. They share one pass over the cases."""
    rising = np.unique(thresholds)
    treated_in = partial(_treated_with_censoring if is_censored else _treated, rising)

    def metric(threshold: float) -> Metric:
        place, odds = np.searchsorted(rising, threshold), threshold / (1 - threshold)

        def measure(cases: Cases) -> Floats:
            treated = cases.once(treated_in)
            return np.where(treated.share[place] > 0, treated.share[place] * _gain(treated.risk[place], odds), 0)

        def influence(cases: Cases) -> Floats:
            is_treated = cases.predicted >= threshold
            outcome = _pseudo_values(cases, is_treated) if is_censored else cases.actual
            gains = np.where(is_treated, _gain(outcome, odds), 0)
            return np.asarray((gains - cases.each(measure(cases))) / cases.each(cases.size))

        def no_information(cases: Cases) -> float:
            overall = cases.once(_censoring).risk if is_censored else cases.mean(cases.actual)
            return float(cases.once(treated_in).share[place, 0] * _gain(overall, odds)[0])

        return Metric(
            name=f"net benefit at {threshold:g}",
            label=f"Net benefit at {threshold:g}",
            suits="",
            uses="probabilities",
            measure=measure,
            influence=influence,
            no_information=no_information,
            ends=partial(_bounds, odds),
            ideal=None,
            limits=(-np.inf, np.inf),
        )

    return [metric(threshold) for threshold in thresholds]


def _gain(risk: Floats, odds: float) -> Floats:
    """From treating one case: a true positive is worth 1, and a false one costs the threshold's odds."""
    return risk - (1 - risk) * odds


def _bounds(odds: float, cases: Cases, estimate: float, error: float, critical: float) -> tuple[float, float]:
    """The lower bound has the variance of one more false positive, and the upper that of one more true positive.

    At a high threshold few are treated, and a sample may well lack the false positives that cost the most.
    """
    return estimate - critical * np.hypot(error, odds / cases.n), estimate + critical * np.hypot(error, 1 / cases.n)


def _totals_above(rising: Floats, cases: Cases, values: Floats) -> Floats:
    """For each threshold and each part, the weighted total of the values where the prediction reaches it."""
    reached = np.searchsorted(rising, cases.predicted, side="right")
    weighted = values if cases.weight is None else values * cases.weight
    totals = np.bincount(reached * cases.parts + cases.part, weighted, (len(rising) + 1) * cases.parts)
    return np.cumsum(totals.reshape(-1, cases.parts)[::-1], axis=0, dtype=float)[-2::-1]


def _treated(rising: Floats, cases: Cases) -> _Treated:
    treated = _totals_above(rising, cases, np.ones(len(cases.actual)))
    return _Treated(treated / cases.size, _totals_above(rising, cases, cases.actual) / treated)


def _treated_with_censoring(rising: Floats, cases: Cases) -> _Treated:
    """Censoring is allowed for among those who would be treated (Vickers and others 2008)."""
    share = _totals_above(rising, cases, np.ones(len(cases.actual))) / cases.size
    times, weight = _times(cases), np.ones(len(cases.actual)) if cases.weight is None else cases.weight
    risk = np.empty(share.shape)
    for part in range(cases.parts):
        own = np.flatnonzero(cases.part == part)
        risk[:, part] = _risks_above(rising, cases.predicted[own], times.take(own), weight[own])
    return _Treated(share, risk)


def _risks_above(rising: Floats, predicted: Floats, times: Survival, weight: Floats) -> Floats:
    """`KaplanMeier.risk` among the cases that reach each threshold, adding cases from the highest threshold down.

    The censoring weights change only when a case is lost, so the cases between two losses are summed as one step.
    """
    is_lost = (times.outcome == CENSORED) & (times.time < times.horizon)
    losses = np.unique(times.time[is_lost])
    order = np.argsort(-predicted)
    step = np.searchsorted(losses, times.time)[order]
    weights = (weight * np.array([np.ones(len(weight)), is_lost, times.values]))[:, order]
    ends = np.searchsorted(-predicted[order], -rising[::-1], side="right")
    leaving, lost, events = totals = np.zeros((3, len(losses) + 1))
    risks, risk = [], np.nan
    for start, end in pairwise([0, *ends]):
        if end > start:
            for total, own in zip(totals, weights, strict=True):
                np.add.at(total, step[start:end], own[start:end])
            at_risk = np.cumsum(leaving[::-1])[::-1]
            # Where none stay, the odds are infinite if the last were lost, and the risk is then unknown.
            odds = np.divide(lost[:-1], at_risk[1:], out=np.zeros(len(losses)), where=lost[:-1] > 0)
            risk = (events[0] + events[1:] @ np.cumprod(1 + odds)) / at_risk[0]
        risks.append(risk)
    return np.minimum(risks[::-1], 1)


def _times(cases: Cases) -> Survival:
    assert isinstance(cases.response, Survival)
    return cases.response


def _pseudo_values(cases: Cases, is_treated: Mask) -> Floats:
    """What each treated case adds to the risk among the treated."""
    values = np.zeros(len(is_treated))
    if is_treated.any():
        values[is_treated] = _censoring(cases.take(np.flatnonzero(is_treated))).pseudo_values
    return values


def _censoring(cases: Cases) -> KaplanMeier:
    return _times(cases).censoring(cases.weight, _times(cases).risk_sets(cases.part, cases.parts))
