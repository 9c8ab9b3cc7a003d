"""Bootstrap corrections of the apparent value: Harrell's optimism, .632 and .632+."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import Metrics, fraction, optional_threshold
from rvalid.arrays import Floats
from rvalid.assess.no_information import no_information_values, scaled
from rvalid.intervals.naive import Interval
from rvalid.intervals.widened import scoring_luck, widened_interval
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import defined_mean, defined_sd, pooled_estimate, population
from rvalid.resampling.all_rows import on_all_rows
from rvalid.results.chosen_metrics import held_out_and_metrics
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.results.stacking import stack
from rvalid.results.validation import Validation, runs_of


def optimism(
    x: Validation, *, metrics: Metrics | None = None, threshold: float | None = None, level: float = 0.95
) -> pd.DataFrame:
    """Bootstrap estimates of performance on new data. In R: ``rms::validate``.

    Parameters
    ----------
    x
        The result of `bootstrap`.
    metrics, threshold
        As for `cv`. By default those of the run.
    level
        The confidence level.

    Returns
    -------
    DataFrame
        `apparent` is in-sample. `optimism` is the mean of a resample's value on itself less its value on the
        original rows, and `corrected` is `apparent` less that. `oob` pools the out-of-bag predictions. `boot632`
        and `boot632plus` blend `apparent` with `oob` (Efron and Tibshirani 1997). `resamples` counts those behind
        `optimism`, and `failed` those that could not be fitted, could not predict every row, or gave no value.
        `conf_low` and `conf_high` are for `corrected`, and reach further on the side of `boot632plus`. They are not
        the limits of rms, which miss too often with few rows for each coefficient.

    Examples
    --------
    >>> result = bootstrap(glm("hurricane ~ temp", binomial), dataset("hurricanes"), times=50, seed=1)
    >>> optimism(result, metrics="auc")[["apparent", "corrected", "failed"]].round(3)
       apparent  corrected  failed
    0     0.929      0.929       0
    """
    runs_of(x, "optimism")[0].scheme.require_bootstrap("optimism")
    threshold = optional_threshold(threshold)
    level = fraction("level", level)
    by_model, chosen = held_out_and_metrics(x, metrics)
    tables = []
    for held_out in by_model:
        run = held_out.require_run("optimism")
        assert held_out.apparent is not None
        fitted = held_out.apparent.pooled(threshold)
        left_out = held_out.pooled(threshold)
        unrelated = no_information_values(chosen, fitted)
        gaps = optimism_by_resample(held_out, run, chosen, threshold)
        flexible = run.model.traits.flexible
        rows = [
            _row(metric, fitted, left_out, unrelated[i], gaps[i], level, flexible) for i, metric in enumerate(chosen)
        ]
        tables.append((run.label, pd.DataFrame(rows).assign(**held_out.keys)))
    return stack(tables, level)


def _row(
    metric: Metric, fitted: Cases, left_out: Cases, no_information: float, gaps: Floats, level: float, flexible: bool
) -> dict[str, Any]:
    n = population(fitted)
    apparent = pooled_estimate(metric, fitted)
    gap = defined_mean(gaps)
    oob = pooled_estimate(metric, left_out)
    if metric.form == "sum":
        oob *= n / population(left_out)
    boot632 = 0.368 * apparent + 0.632 * oob
    boot632plus = boot632 + _plus(metric, apparent, oob, no_information)
    centres = [apparent - gap, boot632plus]
    if flexible:  # Even .632+ is too hopeful for a forest, so the truth lies between it and the out-of-bag value.
        centres.append(oob)
    interval = _interval(metric, left_out, gaps, centres, level)
    used = int(np.sum(~np.isnan(gaps)))
    return {
        "metric": metric.name,
        "apparent": apparent,
        "optimism": gap,
        "corrected": apparent - gap,
        "oob": oob,
        "boot632": boot632,
        "boot632plus": boot632plus,
        "resamples": used,
        "failed": len(gaps) - used,
        "conf_low": interval.conf_low,
        "conf_high": interval.conf_high,
    }


def _interval(metric: Metric, left_out: Cases, gaps: Floats, centres: list[float], level: float) -> Interval:
    """The variance is that of the resamples' optimism, or the out-of-bag value's naive one if that is larger.

    The first is too small where every fit scores near its best on its own resample, and the second leaves out the
    luck of training.
    """
    scoring = scoring_luck(metric, left_out)
    excess = np.maximum(defined_sd(gaps) ** 2 - scoring.variance, 0)
    return widened_interval(metric, scoring, float(excess), centres, level, "bootstrap")


def _plus(metric: Metric, apparent: float, oob: float, no_information: float) -> float:
    """What .632+ adds to .632, which grows with the relative overfitting rate."""
    room = no_information - apparent
    if np.isnan(room + oob):
        return np.nan
    if room == 0 or (metric.ideal is not None and abs(no_information - metric.ideal) < abs(apparent - metric.ideal)):
        return 0.0
    rate = float(np.clip((oob - apparent) / room, 0, 1))
    return rate * room * 0.368 * 0.632 * rate / (1 - 0.368 * rate)


def optimism_by_resample(held_out: HeldOut, run: Run, metrics: tuple[Metric, ...], threshold: float | None) -> Floats:
    """For each metric and resample, the value on the resample less the value on the original rows."""
    splits = run.splits
    gaps = np.full((len(metrics), len(splits)), np.nan)
    for folds, whole in on_all_rows(run):
        everywhere = held_out.alike(whole)
        drawn = everywhere.take(np.repeat(np.arange(len(everywhere.row)), splits.counts(folds).ravel()))
        original, resampled = everywhere.cases("fold", threshold), drawn.cases("fold", threshold)
        gaps[:, folds] = [scaled(metric, resampled, original.size[0]) - metric(original) for metric in metrics]
    return gaps
