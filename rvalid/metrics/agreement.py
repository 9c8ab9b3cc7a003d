"""Metrics of the confusion table for any number of classes. Most need only its diagonal and its margins."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.metrics import two_by_two
from rvalid.metrics.cases import Cases

_ROUNDING = 1e-12  # The relative error of a sum of weights.
_NO_SPREAD = 1e-20  # A mean squared distance between classes that is only rounding.


class Margins(NamedTuple):
    """The confusion table's diagonal and two margins, each with a row for a class and a column for a part."""

    hits: Any
    called: Any
    actual: Any

    def against_the_rest(self) -> tuple[Any, Any, Any, Any]:
        """Each class's true positives, false positives, true negatives and false negatives."""
        size = self.actual.sum(axis=0)
        neither = size - self.actual - self.called + self.hits
        # Fractional weights leave a rounding error where there should be none, which would make 0/0 look defined.
        neither = neither - np.where(neither.real < _ROUNDING * size.real, neither.real, 0)
        return self.hits, self.called - self.hits, neither, self.actual - self.hits


Statistic = Callable[[Margins], Any]


def margins(cases: Cases) -> Margins:
    count = len(cases.response.classes)
    actual = cases.actual.astype(np.intp)
    weight = np.ones(len(actual)) if cases.weight is None else cases.weight

    def by_class(classes: Ints, weights: Floats) -> Floats:
        cells = classes.astype(np.intp) * cases.parts + cases.part
        return np.bincount(cells, weights, count * cases.parts).reshape(count, -1).astype(float)

    hits = by_class(actual, weight * (cases.called == actual))
    return Margins(hits, by_class(cases.called, weight), by_class(actual, weight))


def influence(statistic: Statistic, cases: Cases) -> Floats:
    """A case adds to two margins, and to the diagonal if it is called rightly."""
    table = np.array(cases.once(margins), complex)
    slopes = np.empty(table.shape)
    for cell in np.ndindex(table.shape[:2]):
        table[cell] += 1j * two_by_two.IMAGINARY_STEP
        slopes[cell] = statistic(Margins(*table)).imag / two_by_two.IMAGINARY_STEP
        table[cell] = table[cell].real
    of = Margins(*slopes)
    actual = cases.actual.astype(np.intp)
    on_diagonal = np.where(cases.called == actual, of.hits[actual, cases.part], 0)
    return np.asarray(on_diagonal + of.called[cases.called, cases.part] + of.actual[actual, cases.part])


def macro(rate: two_by_two.Rate) -> Statistic:
    """A rate's mean over the classes for which it is defined, as in yardstick."""

    def statistic(table: Margins) -> Any:
        cells = table.against_the_rest()
        defined = np.isfinite(rate(*(cell.real for cell in cells)))
        return np.where(defined, rate(*cells), 0).sum(axis=0) / defined.sum(axis=0)

    return statistic


def f1(tp: Any, fp: Any, tn: Any, fn: Any) -> Any:
    """As in yardstick, a class has no F1 unless it has both a precision and a recall."""
    has_both = ((tp + fp).real > 0) & ((tp + fn).real > 0)
    return np.where(has_both, two_by_two.f1(tp, fp, tn, fn), np.nan)


def _shares(table: Margins) -> Margins:
    return Margins(table.hits / table.actual.sum(axis=0), *(margin / margin.sum(axis=0) for margin in table[1:]))


def kappa(table: Margins) -> Any:
    """Cohen's kappa."""
    hits, called, actual = _shares(table)
    chance = (called * actual).sum(axis=0)
    return np.where(chance.real < 1, (hits.sum(axis=0) - chance) / (1 - chance), np.nan)


def mcc(table: Margins) -> Any:
    """The Matthews correlation, as Gorodkin (2004) extends it."""
    hits, called, actual = _shares(table)
    spread = (1 - (called**2).sum(axis=0)) * (1 - (actual**2).sum(axis=0))
    return np.where(spread.real > 0, (hits - called * actual).sum(axis=0) / np.sqrt(spread), np.nan)


def weighted_kappa(cases: Cases) -> tuple[Floats, Floats]:
    """Kappa with quadratic weights, and its influence.

    It sets the mean squared distance between the called and the actual class against that of random pairs.
    """
    actual, called = cases.actual, cases.called.astype(float)
    mean_actual, mean_called = cases.each(cases.mean(actual)), cases.each(cases.mean(called))
    distance = (actual - called) ** 2
    by_chance = (actual - mean_actual) ** 2 + (called - mean_called) ** 2 + (mean_actual - mean_called) ** 2
    expected = cases.mean(by_chance)
    ratio = np.where(expected > _NO_SPREAD, cases.mean(distance) / expected, np.nan)

    shift = 2 * (mean_actual - mean_called) * ((actual - mean_actual) - (called - mean_called))
    return 1 - ratio, (cases.each(ratio) * (by_chance + shift) - distance) / cases.each(expected * cases.size)
