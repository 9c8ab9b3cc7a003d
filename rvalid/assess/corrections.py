"""Bootstrap corrections of the apparent value: Harrell's optimism, .632 and .632+."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import number
from rvalid.arrays import Floats
from rvalid.assess.adjustment import batches, on_all_rows
from rvalid.assess.sources import stack
from rvalid.assess.summaries import helds_and_metrics
from rvalid.errors import RvalidError
from rvalid.metrics.cases import Cases
from rvalid.metrics.catalogue import Metric
from rvalid.metrics.intervals import defined_mean
from rvalid.resampling.record import Run
from rvalid.resampling.validation import Validation, record_of

_MOST_PAIRS = 4_000_000


def optimism(x: Validation, *, metrics: Any = None, threshold: float | None = None) -> pd.DataFrame:
    """Bootstrap estimates of performance on new data. In R: ``rms::validate``.

    Parameters
    ----------
    x
        The result of `bootstrap`.
    metrics, threshold
        As for `cv`. By default those of the run.

    Returns
    -------
    DataFrame
        `apparent` is in-sample. `optimism` is the mean of a resample's value on itself less its value on the
        original rows, and `corrected` is `apparent` less that. `oob` pools the out-of-bag predictions. `boot632`
        and `boot632plus` blend `apparent` with `oob` (Efron and Tibshirani 1997). `resamples` counts those behind
        `optimism`, and `failed` those that could not be fitted, could not predict every row, or gave no value.

    Examples
    --------
    >>> result = bootstrap(glm("hurricane ~ temp", binomial), dataset("hurricanes"), times=50, seed=1)
    >>> optimism(result, metrics="auc")[["apparent", "corrected", "failed"]].round(3)
       apparent  corrected  failed
    0     0.929      0.929       0
    """
    record = record_of(x, "optimism")
    if record.scheme.name != "bootstrap":
        raise RvalidError(f"optimism needs the result of bootstrap, not of {record.scheme.description}.")
    threshold = None if threshold is None else number("threshold", threshold)
    (helds, chosen), tables = helds_and_metrics(x, metrics), []
    for run, held in zip(record.runs, helds, strict=True):
        fitted, left_out = run.apparent().pooled(threshold), held.pooled(threshold)
        unrelated, rows = _unrelated(fitted.cases), []
        for metric, gaps in zip(chosen, _gaps(run, chosen, threshold), strict=True):
            apparent, gap, used = fitted.estimate(metric), defined_mean(gaps), int(np.sum(~np.isnan(gaps)))
            oob = left_out.estimate(metric) * (fitted.n / left_out.n if metric.form == "sum" else 1)
            blend = 0.368 * apparent + 0.632 * oob
            rows.append(
                {
                    "metric": metric.name,
                    "apparent": apparent,
                    "optimism": gap,
                    "corrected": apparent - gap,
                    "oob": oob,
                    "boot632": blend,
                    "boot632plus": blend + _plus(metric, apparent, oob, _scaled(metric, unrelated, fitted.n)[0]),
                    "resamples": used,
                    "failed": len(gaps) - used,
                }
            )
        tables.append((held.label, pd.DataFrame(rows)))
    return stack(tables)


def _scaled(metric: Metric, cases: Cases, n: float) -> Floats:
    """The metric in each part, with a sum taken over n cases."""
    return metric(cases) * n / cases.size if metric.form == "sum" else metric(cases)


def _gaps(run: Run, metrics: tuple[Metric, ...], threshold: float | None) -> Floats:
    """For each metric and resample, the value on the resample less the value on the original rows."""
    everywhere, draws = run.solved.everywhere, run.job.splits.draws
    assert everywhere is not None
    assert draws is not None
    gaps = np.full((len(metrics), len(draws)), np.nan)
    for batch in batches(*draws.shape):
        if len(folds := batch[~np.isnan(everywhere[batch]).any(axis=1)]):
            held = on_all_rows(run, everywhere[folds])
            original, drawn = (
                held.cases("fold", threshold),
                held.take(np.repeat(np.arange(len(held.row)), draws[folds].ravel())),
            )
            resampled = drawn.cases("fold", threshold)
            gaps[:, folds] = [_scaled(metric, resampled, original.size[0]) - metric(original) for metric in metrics]
    return gaps


def _unrelated(cases: Cases) -> Cases:
    """Every actual value paired with every prediction, or for many rows with a fixed random choice of them."""
    n = len(cases.actual)
    order = np.random.default_rng(0).permutation(n)
    shifts = np.arange(n) if n * n <= _MOST_PAIRS else np.arange(1, 1 + max(1, _MOST_PAIRS // n))
    left, right = np.tile(order, len(shifts)), order[(shifts[:, None] + np.arange(n)).ravel() % n]
    weight = None if cases.weight is None else cases.weight[left] * cases.weight[right]
    return replace(
        cases,
        actual=cases.actual[left],
        predicted=cases.predicted[right],
        part=np.zeros(len(left), np.intp),
        weight=weight,
    )


def _plus(metric: Metric, apparent: float, oob: float, no_information: float) -> float:
    """What .632+ adds to .632, which grows with the relative overfitting rate."""
    room = no_information - apparent
    if np.isnan(room + oob):
        return np.nan
    if room == 0 or (metric.ideal is not None and abs(no_information - metric.ideal) < abs(apparent - metric.ideal)):
        return 0.0
    rate = float(np.clip((oob - apparent) / room, 0, 1))
    return rate * room * 0.368 * 0.632 * rate / (1 - 0.368 * rate)
