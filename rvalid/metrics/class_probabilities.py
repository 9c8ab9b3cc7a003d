"""Metrics of a probability for each class: casewise losses, and rankings of each class against the rest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.metrics import ranks
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Measure
from rvalid.responses.binary import Binary

_EPSILON = float(np.finfo(float).eps)


def _errors(cases: Cases) -> Floats:
    return np.asarray(cases.predicted - (cases.actual[:, None] == np.arange(cases.predicted.shape[1])))


def brier(cases: Cases) -> Floats:
    """Half the summed squares, which for two classes is the usual Brier score."""
    return np.asarray((_errors(cases) ** 2).sum(axis=1) / 2)


def ranked_probability(cases: Cases) -> Floats:
    """The mean Brier score of the K − 1 ways to cut ordered classes in two (Epstein 1969)."""
    return np.asarray((np.cumsum(_errors(cases)[:, :-1], axis=1) ** 2).mean(axis=1))


def logarithmic(cases: Cases) -> Floats:
    chance = cases.predicted[np.arange(len(cases.actual)), cases.actual.astype(np.intp)]
    return np.asarray(-np.log(np.clip(chance, _EPSILON, 1 - _EPSILON)))


def _against_the_rest(cases: Cases) -> Iterator[Cases]:
    """Each class in turn as the event of a binary response."""
    for position, chance in enumerate(cases.predicted.T):
        is_class = Binary(name=cases.response.name, values=(cases.actual == position).astype(float))
        yield replace(cases, response=is_class, predicted=chance)


def macro(measure: Measure, cases: Cases) -> Floats:
    """A binary metric's mean over the classes for which it is defined."""
    values = np.array([measure(binary) for binary in _against_the_rest(cases)])
    return np.asarray(np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0))


def macro_influence(measure: Measure, influence: Measure, cases: Cases) -> Floats:
    total = np.zeros(len(cases.actual))
    count = np.zeros(cases.parts)
    for binary in _against_the_rest(cases):
        defined = np.isfinite(measure(binary))
        total += np.where(defined[cases.part], influence(binary), 0)
        count += defined
    return np.asarray(total / cases.each(count))


def _balanced(cases: Cases) -> tuple[Cases, Ints, Floats]:
    """The cases, reweighted so that each class of each part totals 1; their strata; and each one's stratum's size."""
    stratum = cases.part * cases.predicted.shape[1] + cases.actual.astype(np.intp)
    weight = np.ones(len(stratum)) if cases.weight is None else cases.weight
    size = np.bincount(stratum, weight)[stratum]
    size[size == 0] = np.inf
    return replace(cases, copies=weight / size, sampling=None), stratum, size


def hand_till(cases: Cases) -> Floats:
    """The mean AUC over ordered pairs of classes (Hand and Till 2001).

    With the classes weighted equally, one class's AUC against the rest is its mean AUC against each of the others.
    """
    return macro(ranks.area, _balanced(cases)[0])


def hand_till_influence(cases: Cases) -> Floats:
    """More weight on a case is less on the others of its class."""
    balanced, stratum, size = _balanced(cases)
    assert balanced.copies is not None
    influence = macro_influence(ranks.area, ranks.area_influence, balanced)
    return np.asarray((influence - np.bincount(stratum, influence * balanced.copies)[stratum]) / size)
