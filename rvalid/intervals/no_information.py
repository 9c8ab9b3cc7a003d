"""A metric's value when the predictions bear no relation to the responses, as the .632+ estimate needs it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rvalid.arrays import Ints
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import over_n_cases, population

_MOST_PAIRS = 4_000_000
_PAIRS_AT_ONCE = 250_000


def no_information_values(metrics: Sequence[Metric], cases: Cases) -> list[float]:
    """Each metric over every response paired with every prediction."""
    n = population(cases)
    values = {metric: metric.chance for metric in metrics if metric.chance is not None}
    values |= {metric: metric.no_information(cases) for metric in metrics if metric.no_information}
    if cases.response.classes:
        by_class = _with_each_class(cases)
        # A user's function would get each weighted pair repeated.
        weighable = [metric for metric in metrics if metric not in values and not metric.is_users]
        values |= {metric: over_n_cases(metric, by_class, n)[0] for metric in weighable}
    if others := [metric for metric in metrics if metric not in values]:
        values |= zip(others, _over_batches(others, cases, n), strict=True)
    return [values[metric] for metric in metrics]


def _with_each_class(cases: Cases) -> Cases:
    """The responses in a class are alike, so one of them stands for all, with their total weight."""
    _, firsts, classes = np.unique(cases.actual, return_index=True, return_inverse=True)
    n = len(classes)
    weights = np.ones(n) if cases.weight is None else cases.weight
    pairs = _paired(cases, np.repeat(firsts, n), np.tile(np.arange(n), len(firsts)))
    return replace(pairs, copies=np.outer(np.bincount(classes, weights), weights).reshape(-1), sampling=None)


def _over_batches(metrics: list[Metric], cases: Cases, n: float) -> list[float]:
    """The mean over batches of pairs. For a root it is taken over the squares."""
    powers = np.array([2 if metric.form == "root" else 1 for metric in metrics])
    totals = np.zeros(len(metrics))
    size = 0.0
    for pairs in _batches(cases):
        totals += pairs.size[0] * np.array([over_n_cases(metric, pairs, n)[0] for metric in metrics]) ** powers
        size += pairs.size[0]
    return list((totals / size) ** (1 / powers))


def _batches(cases: Cases) -> Iterator[Cases]:
    """All pairs, or for many rows a fixed random choice. In a batch every row appears equally often on both sides."""
    n = len(cases.actual)
    order = np.random.default_rng(0).permutation(n)
    shifts = np.arange(n) if n * n <= _MOST_PAIRS else np.arange(1, 1 + max(1, _MOST_PAIRS // n))
    step = max(1, _PAIRS_AT_ONCE // n)
    for start in range(0, len(shifts), step):
        shifted = [np.roll(order, -shift) for shift in shifts[start : start + step]]
        yield _paired(cases, np.tile(order, len(shifted)), np.concatenate(shifted))


def _paired(cases: Cases, left: Ints, right: Ints) -> Cases:
    """The responses of the cases `left`, with the predictions of the cases `right`."""
    return Cases(
        cases.response.take(left),
        cases.predicted[right],
        np.broadcast_to(np.intp(0), len(left)),
        1,
        copies=None if cases.copies is None else cases.copies[left] * cases.copies[right],
        sampling=None if cases.sampling is None else cases.sampling[left] * cases.sampling[right],
        threshold=cases.threshold,
        distribution=cases.distribution.take(right),
        own_calls=None if cases.own_calls is None else cases.own_calls[right],
    )
