"""A metric pooled over subgroups by random-effects meta-analysis."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arguments import Metrics, fraction, optional_threshold
from rvalid.arrays import Floats
from rvalid.assess.cautions import warn_of_metrics
from rvalid.assess.chosen_metrics import held_out_and_metrics
from rvalid.assess.subgroups import FEWEST_TO_PREDICT_FROM, subgroups_of
from rvalid.errors import RvalidError, warn
from rvalid.intervals.choice import estimate_of
from rvalid.intervals.naive import naive_interval
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_estimate
from rvalid.quantiles import critical
from rvalid.resampling.pairs import scored_by
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import Source
from rvalid.results.stacking import stack_scored
from rvalid.text import quoted

_FEWEST = 3
"""With fewer cases, events or non-events than this, a subgroup's own standard error is not trusted."""
_ONLY_TWO = (
    "Two subgroups say nothing of a third, so there is no prediction interval. If they are all that there are, quote "
    "each from summary(by=), and the whole from summary."
)


class _PoolingScale(NamedTuple):
    """`of_few` gives a small subgroup's effect and variance, from its estimate, a usual value and its variance."""

    forward: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    back: Callable[[Any], Any]
    of_few: Callable[[float, float, float], tuple[float, float]]


def _empirical_logit(estimate: float, usual: float, variance: float) -> tuple[float, float]:
    """As a proportion of as many cases as would have that variance, with half a case added on each side."""
    n = usual * (1 - usual) / np.float64(variance)
    hits, misses = estimate * n + 0.5, (1 - estimate) * n + 0.5
    return np.log(hits / misses), 1 / hits + 1 / misses


def _empirical_log(estimate: float, usual: float, variance: float) -> tuple[float, float]:
    """As a Poisson count with that variance, with half an event added."""
    expected = usual**2 / np.float64(variance)
    observed = expected * estimate / usual + 0.5
    return np.log(usual * observed / (expected + 0.5)), 1 / observed


_SCALES = {
    "identity": _PoolingScale(
        lambda x: x, np.ones_like, lambda x: x, lambda estimate, _, variance: (estimate, variance)
    ),
    "log": _PoolingScale(np.log, lambda x: 1 / x, np.exp, _empirical_log),
    "logit": _PoolingScale(
        lambda p: np.log(p / (1 - p)), lambda p: 1 / (p * (1 - p)), lambda x: 1 / (1 + np.exp(-x)), _empirical_logit
    ),
}


def heterogeneity(
    x: Source,
    *,
    by: str,
    metric: Metrics | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    event: Hashable = None,
) -> pd.DataFrame:
    """A metric pooled over subgroups, and how much it varies. In R: ``metafor::rma(method = "PM", test = "knha")``.

    This is for subgroups that are a sample of others, such as centres. For the sexes or bands of age use `summary`.

    The variance between subgroups is Paule and Mandel's, and the interval Hartung and Knapp's. The AUC and
    concordance are pooled on the logit scale, and the O/E ratio on the log scale. A calibration slope or intercept
    has the standard error of its logistic regression. A subgroup with under three cases, events or non-events, or with
    a perfect score, has at least the variance of all the cases, scaled to its size.

    Parameters
    ----------
    x, by, threshold, level, event
        As for `summary`.
    metric
        One metric or several. By default those of the run.

    Returns
    -------
    DataFrame
        `subgroups` counts those pooled. `pred_low` and `pred_high` bound the value to expect in a new one, given
        three or more. `tau2` is the variance between them on the scale of pooling, and `i2` that as a percentage of all
        the variance.

    Examples
    --------
    >>> result = loocv(glm("I(mpg > 25) ~ weight", binomial), dataset("auto"), groups="year")
    >>> heterogeneity(result, by="year", metric="brier")[["subgroups", "estimate", "i2"]].round(2)
       subgroups  estimate     i2
    0         13      0.11  68.34
    """
    level = fraction("level", level)
    threshold = optional_threshold(threshold)
    by_model, metrics = held_out_and_metrics(x, metric, event)
    warn_of_metrics(by_model, metrics, threshold)
    tables = []
    for held_out in by_model:
        subgroups = dict(subgroups_of(held_out, by))
        rows = [_pooled(each, _effects(each, subgroups, held_out, threshold, by), level) for each in metrics]
        tables.append((held_out, pd.DataFrame(rows)))
    result = stack_scored(tables, level, metrics)
    if result.estimate.isna().all():
        raise RvalidError(f"Pooling needs two or more subgroups of {by} with an estimate and a standard error.")
    if result.subgroups.max() < FEWEST_TO_PREDICT_FROM:
        result.attrs["notes"] = (*result.attrs.get("notes", ()), _ONLY_TWO)
    return result


def _effects(
    metric: Metric, subgroups: Mapping[Any, HeldOut], whole: HeldOut, threshold: float | None, by: str
) -> Floats:
    """For each subgroup in which the metric exists, its value on the scale of pooling and the variance of that."""
    overall = replace(scored_by(whole, metric), groups=None).pooled(threshold)
    found = {}
    for name, part in subgroups.items():
        estimate = estimate_of(part, metric, threshold)
        with np.errstate(all="ignore"):
            found[name] = _effect(metric, estimate, scored_by(part, metric).pooled(threshold), overall)
    usable = {name: pair for name, pair in found.items() if np.isfinite(pair).all() and pair[1] > 0}
    if lost := [name for name in found if name not in usable]:
        warn(f"{metric.name!r} does not exist where {by} is {quoted(lost, last='or')}, which the pooling leaves out.")
    return np.reshape(list(usable.values()), (-1, 2))


def _effect(metric: Metric, estimate: float, cases: Cases, overall: Cases) -> tuple[float, float]:
    """A small subgroup shows too little variation to give its own error, so it borrows that of all the cases."""
    scale = _SCALES[metric.pooling_scale]
    if np.isnan(estimate):
        return np.nan, np.nan
    error = _std_error(metric, cases)
    if metric.likelihood_error:
        by_likelihood = metric.likelihood_error(cases)
        is_plain = cases.cluster is None and cases.sampling is None
        return estimate, (by_likelihood if is_plain else np.fmax(error, by_likelihood)) ** 2
    effect, variance = scale.forward(np.float64(estimate)), (error * scale.slope(np.float64(estimate))) ** 2
    if min(_sizes(cases)) >= _FEWEST and np.isfinite(effect) and variance > 0:
        return effect, variance
    usual = pooled_estimate(metric, overall)
    borrowed = _std_error(metric, overall) ** 2 * _information(overall) / _information(cases)
    corrected, borrowed = scale.of_few(estimate, usual, borrowed)
    return (effect, variance) if np.isfinite(effect) and variance >= borrowed else (corrected, borrowed)


def _std_error(metric: Metric, cases: Cases) -> float:
    return naive_interval(metric, cases, pooled_estimate(metric, cases), 0.95).std_error


def _sizes(cases: Cases) -> list[float]:
    """The numbers of cases with and without the event, or of all where there is no event."""
    if cases.response.events is None:
        return [cases.n]
    events = cases.count(cases.actual)
    return [events, cases.n - events]


def _information(cases: Cases) -> float:
    """What a metric's variance is inversely proportional to. An empty class counts as half a case."""
    return 1 / sum(1 / max(size, 0.5) for size in _sizes(cases))


def _pooled(metric: Metric, effects: Floats, level: float) -> dict[str, Any]:
    from statsmodels.stats.meta_analysis import combine_effects

    scale = _SCALES[metric.pooling_scale]
    k = len(effects)
    names = ["estimate", "conf_low", "conf_high", "pred_low", "pred_high"]
    if k < 2:
        return {"metric": metric.name, "subgroups": k} | dict.fromkeys([*names, "tau2", "i2"], np.nan)
    with np.errstate(all="ignore"):
        fit = combine_effects(*effects.T, method_re="pm", use_t=True)
    mean = critical(level, k - 1) * np.sqrt(fit.var_hksj_re)
    new = critical(level, k - 1) * np.sqrt(fit.var_hksj_re + fit.tau2) if k >= FEWEST_TO_PREDICT_FROM else np.nan
    values = np.clip(scale.back(fit.mean_effect_re + np.array([0, -mean, mean, -new, new])), *metric.limits)
    # Higgins and Thompson's (2002) typical variance within a subgroup.
    weights = 1 / effects[:, 1]
    typical = (k - 1) * weights.sum() / (weights.sum() ** 2 - np.sum(weights**2))
    spread = {"tau2": float(fit.tau2), "i2": 100 * fit.tau2 / (fit.tau2 + typical)}
    return {"metric": metric.name, "subgroups": k} | dict(zip(names, values, strict=True)) | spread
