"""A metric pooled over held-out predictions. The cases given to these functions have a part for each repeat."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric


def pooled_estimate(metric: Metric, cases: Cases) -> float:
    """Pooled within each repeat, then averaged over the repeats where it is defined."""
    if quick := quick_estimate(metric, cases):
        return quick[0]
    return defined_mean(metric(cases) * _to_one_pass(metric, cases))


def quick_estimate(metric: Metric, cases: Cases) -> tuple[float, float] | None:
    plain = cases.parts == 1 and all(each is None for each in (cases.weight, cases.fit, cases.unit, cases.cluster))
    return cases.once(metric.quick) if plain and metric.quick else None


def population(cases: Cases) -> float:
    """The number of cases that a sum is taken over, which with sampling weights is the number that they stand for."""
    return cases.n if cases.sampling is None else cases.count(cases.sampling)


def over_n_cases(metric: Metric, cases: Cases, n: float) -> Floats:
    """The metric in each part, with a sum taken over n cases."""
    return metric(cases) * n / cases.size if metric.form == "sum" else metric(cases)


def _to_one_pass(metric: Metric, cases: Cases) -> Floats:
    """A sum over predictions is scaled to one prediction for each distinct case."""
    return population(cases) / cases.size if metric.form == "sum" else np.ones(cases.parts)


def pooled_influence(metric: Metric, cases: Cases) -> Floats:
    """The influence on the pooled estimate of a unit of each prediction's weight."""
    assert metric.influence is not None
    defined = np.isfinite(metric(cases)) if cases.parts > 1 else np.array([True])
    with np.errstate(all="ignore"):
        values = metric.influence(cases) * cases.each(_to_one_pass(metric, cases) / defined.sum())
        if metric.compares_pairs and cases.cluster is not None and cases.fit is not None:
            # A pair is in the influence of both its cases, so a fold's influences add up to twice its error. That
            # matters where a fold has few groups: with one, the standard error would be doubled.
            values = values - cases.by_fit.each(cases.by_fit.mean(values)) / 2
    return np.asarray(values if defined.all() else np.where(defined[cases.part], values, 0))


def defined_mean(values: Floats) -> float:
    """The mean of the values that are not NaN."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def defined_sd(values: Floats) -> float:
    """The standard deviation of the values that are not NaN."""
    defined = values[~np.isnan(values)]
    return float(defined.std(ddof=1)) if len(defined) > 1 and np.isfinite(defined).all() else np.nan
