"""Bootstrap corrections of the apparent value: Harrell's optimism, .632 and .632+."""

from typing import Any

import pandas as pd

from rvalid.arguments import Metrics, fraction, optional_threshold
from rvalid.assess.chosen_metrics import held_out_and_metrics
from rvalid.intervals.bootstrap import Correction, corrections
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
        `corrected` is the estimate of `summary`, with its bounds. It is `apparent`, the in-sample value, less
        `optimism`, and `method` says how that was found. ``"optimism"`` is rms's: the mean of a resample's value on
        itself less its value on the original rows. That fails for a model that can memorise its rows, which gets
        ``"out of bag"``: `corrected` is then `oob`, the value of the pooled out-of-bag predictions. `boot632` and
        `boot632plus` blend `apparent` with `oob` (Efron and Tibshirani 1997). `resamples` counts those that gave a
        value, and `failed` the others. The bounds reach further towards `oob`, or for "out of bag" towards
        `boot632plus`. They are not the limits of rms, which miss too often with few rows for each coefficient.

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
        rows = [_row(each, level) | dict(held_out.keys) for each in corrections(held_out, chosen, threshold)]
        tables.append((held_out.label, pd.DataFrame(rows)))
    return stack(tables, level)


def _row(correction: Correction, level: float) -> dict[str, Any]:
    interval = correction.interval(level)
    return {
        "metric": correction.metric.name,
        "apparent": correction.apparent,
        "optimism": correction.optimism,
        "corrected": correction.corrected,
        "oob": correction.oob,
        "boot632": correction.boot632,
        "boot632plus": correction.boot632plus,
        "resamples": correction.resamples,
        "failed": len(correction.gaps) - correction.resamples,
        "conf_low": interval.conf_low,
        "conf_high": interval.conf_high,
        "method": correction.method,
    }
