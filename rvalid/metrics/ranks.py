"""Metrics that depend only on the order of the scores."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.metrics.cases import Cases, running


def _sum(cases: Cases, by_run: Floats) -> Floats:
    return np.array([by_run.sum()]) if cases.parts == 1 else np.bincount(cases.ranking.part, by_run, cases.parts)


def class_sizes(cases: Cases) -> tuple[Floats, Floats]:
    """The weight of the events and of the other cases in each part."""
    return _sum(cases, cases.ranking.events), _sum(cases, cases.ranking.others)


def area(cases: Cases) -> Floats:
    """The share of event and non-event pairs that are ranked rightly, with a tie counting half."""
    runs = cases.ranking
    events, others = class_sizes(cases)
    return _sum(cases, runs.others * (runs.tp - runs.events / 2)) / (events * others)


def area_influence(cases: Cases) -> Floats:
    """From the placement values of DeLong, DeLong and Clarke-Pearson (1988)."""
    runs = cases.ranking
    estimate, events, others = (v[0] if cases.parts == 1 else v[runs.part] for v in (area(cases), *class_sizes(cases)))
    of_event = (1 - (runs.fp - runs.others / 2) / others - estimate) / events
    of_other = ((runs.tp - runs.events / 2) / events - estimate) / others
    return runs.by_case(of_event, of_other, cases.actual)


def average_precision(cases: Cases) -> Floats:
    """The precision at each event's score, averaged over events, with no interpolation."""
    runs = cases.ranking
    return _sum(cases, runs.events * runs.tp / (runs.tp + runs.fp)) / class_sizes(cases)[0]


def average_precision_influence(cases: Cases) -> Floats:
    runs = cases.ranking
    called = runs.tp + runs.fp
    precision, events = runs.tp / called, class_sizes(cases)[0][runs.part]

    def from_here_down(values: Floats) -> Floats:
        return _sum(cases, values)[runs.part] - running(values, runs.part, cases.parts) + values

    # A case changes the precision of every event that is scored no higher.
    of_other = -from_here_down(runs.events * precision / called)
    of_event = of_other + from_here_down(runs.events / called) + precision - average_precision(cases)[runs.part]
    return runs.by_case(of_event / events, of_other / events, cases.actual)
