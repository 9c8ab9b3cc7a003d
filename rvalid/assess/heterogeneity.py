"""A metric pooled over subgroups by random-effects meta-analysis."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arguments import Metrics, fraction, optional_threshold
from rvalid.assess.subgroups import subgroup_table
from rvalid.errors import RvalidError, warn
from rvalid.metrics.metric import Metric
from rvalid.quantiles import critical
from rvalid.results.chosen_metrics import held_out_and_metrics
from rvalid.results.sources import Source
from rvalid.results.stacking import stack_scored
from rvalid.text import quoted
from rvalid.threads import captured_warnings


class _Scale(NamedTuple):
    forward: Callable[[Any], Any]
    slope: Callable[[Any], Any]
    back: Callable[[Any], Any]


_SCALES = {
    "identity": _Scale(lambda x: x, np.ones_like, lambda x: x),
    "log": _Scale(np.log, lambda x: 1 / x, np.exp),
    "logit": _Scale(lambda p: np.log(p / (1 - p)), lambda p: 1 / (p * (1 - p)), lambda x: 1 / (1 + np.exp(-x))),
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

    The variance between subgroups is Paule and Mandel's, and the interval Hartung and Knapp's. The AUC and
    concordance are pooled on the logit scale, and the O/E ratio on the log scale.

    Parameters
    ----------
    x, by, threshold, level, event
        As for `summary`.
    metric
        One metric or several. By default those of the run.

    Returns
    -------
    DataFrame
        `subgroups` counts those pooled. `pred_low` and `pred_high` bound the value to expect in a new one. `tau2`
        is the variance between them on the scale of pooling, and `i2` that as a percentage of all the variance.

    Examples
    --------
    >>> result = loocv(glm("I(mpg > 25) ~ weight", binomial), dataset("auto"), groups="year")
    >>> heterogeneity(result, by="year", metric="brier")[["subgroups", "estimate", "i2"]].round(2)
       subgroups  estimate     i2
    0         13      0.11  68.34
    """
    level = fraction("level", level)
    table = subgroup_table(x, by, metric, optional_threshold(threshold), level, event)
    with captured_warnings():  # They have just been given.
        by_model, metrics = held_out_and_metrics(x, metric, event)
    tables = []
    for held_out, (_, own) in zip(by_model, table.groupby("model", sort=False, dropna=False), strict=True):
        rows = [_pooled(each, own[own.metric == each.name], level) for each in metrics]
        tables.append((held_out, pd.DataFrame(rows)))
    result = stack_scored(tables, level)
    if result.estimate.isna().all():
        raise RvalidError(f"Pooling needs two or more subgroups of {by} with an estimate and a standard error.")
    return result


def _pooled(metric: Metric, table: pd.DataFrame, level: float) -> dict[str, Any]:
    from statsmodels.stats.meta_analysis import combine_effects

    scale = _SCALES[metric.pooling_scale]
    estimates = table.estimate.to_numpy()
    with np.errstate(all="ignore"):
        effects, variances = scale.forward(estimates), (table.std_error.to_numpy() * scale.slope(estimates)) ** 2
    usable = np.isfinite(effects) & np.isfinite(variances) & (variances > 0)
    if len(lost := table.subgroup[~usable & ~np.isnan(estimates)]):
        warn(f"The pooled {metric.words} leaves out {quoted(lost.tolist())}, where it has no standard error.")
    k = int(usable.sum())
    names = ["estimate", "conf_low", "conf_high", "pred_low", "pred_high"]
    if k < 2:
        return {"metric": metric.name, "subgroups": k} | dict.fromkeys([*names, "tau2", "i2"], np.nan)
    with np.errstate(all="ignore"):
        fit = combine_effects(effects[usable], variances[usable], method_re="pm", use_t=True)
    mean = critical(level, k - 1) * np.sqrt(fit.var_hksj_re)
    new = critical(level, k - 1) * np.sqrt(fit.var_hksj_re + fit.tau2)
    values = np.clip(scale.back(fit.mean_effect_re + np.array([0, -mean, mean, -new, new])), *metric.limits)
    # Higgins and Thompson's (2002) typical variance within a subgroup.
    weights = 1 / variances[usable]
    typical = (k - 1) * weights.sum() / (weights.sum() ** 2 - np.sum(weights**2))
    spread = {"tau2": float(fit.tau2), "i2": 100 * fit.tau2 / (fit.tau2 + typical)}
    return {"metric": metric.name, "subgroups": k} | dict(zip(names, values, strict=True)) | spread
