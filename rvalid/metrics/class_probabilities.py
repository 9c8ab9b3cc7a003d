"""Metrics of a probability for each class: casewise losses, and rankings of each class against the rest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rvalid.arrays import Floats
from rvalid.metrics import ranks
from rvalid.metrics.cases import Cases, sums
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


def hand_till(cases: Cases) -> tuple[Floats, Floats]:
    """The mean AUC over ordered pairs of classes (Hand and Till 2001), and its influence.

    One class's AUCs against all the others take one sort, if each other case is weighted by one over the number of
    pairs that its class makes with that one.
    """
    by_fit, classes = cases.by_fit, cases.predicted.shape[1]
    code = cases.actual.astype(np.intp)
    weight = np.ones(len(code)) if cases.weight is None else cases.weight
    sizes = sums(weight, by_fit.part * classes + code, by_fit.parts * classes).reshape(-1, classes)
    total, count, influence = np.zeros(cases.parts), np.zeros(cases.parts), np.zeros(len(code))
    for event, binary in enumerate(_against_the_rest(by_fit)):
        pairs = np.transpose([cases.over_fits(sizes[:, event] * size) for size in sizes.T])
        pairs[:, event] = 0
        per_pair = np.where(pairs > 0, 1 / pairs, 0)
        is_event = code == event
        scale = np.where(is_event, 1, per_pair[cases.part, code])
        right = scale * ranks.rightly_ranked(replace(binary, copies=weight * scale, sampling=None))
        areas = np.bincount(cases.part * classes + code, weight * right * ~is_event, pairs.size).reshape(pairs.shape)
        total += areas.sum(axis=1)
        count += np.count_nonzero(pairs, axis=1)
        # A case also adds to the pairs: an event's with every other class, and another's with the events.
        of_pair = areas * per_pair
        of_event = np.einsum("fc,fc->f", sizes, of_pair[cases.part_of_fit])[by_fit.part]
        influence += right - np.where(is_event, of_event, of_pair[cases.part, code] * sizes[by_fit.part, event])
    return total / count, influence / cases.each(count)
