"""Metrics that depend only on the order of the scores."""

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.censoring.risk_sets import run_sums
from rvalid.metrics.cases import Cases, running


def _sum(cases: Cases, by_run: Floats) -> Floats:
    return run_sums(by_run, np.searchsorted(cases.ranking.part, np.arange(cases.parts + 1)))


def class_sizes(cases: Cases) -> tuple[Floats, Floats]:
    """The weight of the events and of the other cases in each part."""
    return _sum(cases, cases.ranking.events), _sum(cases, cases.ranking.others)


def area(cases: Cases) -> Floats:
    """The share of event and non-event pairs that are ranked rightly, with a tie counting half.

    Only pairs that one fit scored are compared. A fold with many events leaves its fit few, and so gets low
    predictions: ranking it against the other folds would bias the area down (Airola et al. 2011).
    """
    runs = cases.by_fit.ranking
    return cases.over_fits(_sum(cases.by_fit, runs.others * (runs.tp - runs.events / 2))) / _pairs(cases)


def _pairs(cases: Cases) -> Floats:
    events, others = class_sizes(cases.by_fit)
    return cases.over_fits(events * others)


def rightly_ranked(cases: Cases) -> Floats:
    """For each case, the weight of the other class in its part that it is ranked rightly against."""
    runs = cases.ranking
    others = class_sizes(cases)[1][runs.part]
    return runs.by_case(others - (runs.fp - runs.others / 2), runs.tp - runs.events / 2, cases.actual)


def plain_area(cases: Cases) -> tuple[float, float]:
    """The area and DeLong's standard error for one set of independent cases, without tracking which is which."""
    is_event = cases.actual == 1
    m = int(np.count_nonzero(is_event))
    n = len(is_event) - m
    if min(m, n) == 0:
        return np.nan, np.nan
    below, through = _others_below(cases.predicted, is_event)
    # Twice the number of the other class that lies below each case, with a tie counting half.
    of_others = np.bincount(below, minlength=n + 1)[:n]
    of_others += np.bincount(through, minlength=n + 1)[:n]
    np.cumsum(of_others, out=of_others)
    of_events = np.add(below, through, out=below)
    estimate = int(of_events.sum()) / (2 * m * n)
    if min(m, n) == 1:
        return estimate, np.nan
    return estimate, float(np.sqrt(of_events.var(ddof=1) / (4 * n * n * m) + of_others.var(ddof=1) / (4 * m * m * n)))


def _others_below(scores: Floats, is_event: Mask) -> tuple[Ints, Ints]:
    """For the events in rising order, how many of the other cases score less, and how many score no more."""
    events, others = (np.sort(scores[np.flatnonzero(members)]) for members in (is_event, ~is_event))
    below = np.searchsorted(others, events)
    tied = np.flatnonzero(others.take(below, mode="clip") == events)
    through = below.copy()
    through[tied] = np.searchsorted(others, events[tied], side="right")
    return below, through


def area_influence(cases: Cases) -> Floats:
    """From the placement values of DeLong, DeLong and Clarke-Pearson (1988)."""
    by_fit = cases.by_fit
    events, others = class_sizes(by_fit)
    partners = np.where(cases.actual == 1, by_fit.each(others), by_fit.each(events))
    return np.asarray((rightly_ranked(by_fit) - cases.each(area(cases)) * partners) / cases.each(_pairs(cases)))


def average_precision(cases: Cases) -> Floats:
    """The precision at each event's score, averaged over events, with no interpolation."""
    runs = cases.ranking
    return _sum(cases, runs.events * runs.tp / (runs.tp + runs.fp)) / class_sizes(cases)[0]


def average_precision_influence(cases: Cases) -> Floats:
    runs = cases.ranking
    called = runs.tp + runs.fp
    precision = runs.tp / called
    events = class_sizes(cases)[0][runs.part]

    def from_here_down(values: Floats) -> Floats:
        return _sum(cases, values)[runs.part] - running(values, runs.part, cases.parts) + values

    # A case changes the precision of every event that is scored no higher.
    of_other = -from_here_down(runs.events * precision / called)
    of_event = of_other + from_here_down(runs.events / called) + precision - average_precision(cases)[runs.part]
    return runs.by_case(of_event / events, of_other / events, cases.actual)
