"""The one estimate to quote for each model and metric."""

from typing import Any

import pandas as pd

from rvalid.arguments import choice
from rvalid.assess.optimism import optimism
from rvalid.assess.summary import summary
from rvalid.intervals.naive import naive_interval
from rvalid.metrics.catalogue import METRICS, suited
from rvalid.metrics.pooling import pooled_estimate
from rvalid.results.held_out import HeldOut
from rvalid.results.validation import is_result, runs_of


def is_corrected(x: Any) -> bool:
    """Whether the estimate to quote is the apparent value less its optimism."""
    return is_result(x) and runs_of(x, "This")[0].scheme.corrects_optimism


def quoted_estimates(
    x: Any, metrics: Any, threshold: float | None, level: float, interval: str, event: Any
) -> pd.DataFrame:
    """The table of `summary`, or after a bootstrap that of `optimism`, with the corrected value as `estimate`.

    A resample holds only two thirds of the distinct rows, so its out-of-bag value understates the final model.
    """
    if not is_corrected(x):
        return summary(x, metrics=metrics, threshold=threshold, level=level, interval=interval, event=event)
    choice("interval", interval, ["naive", "full", "nested"])
    table = optimism(x, metrics=metrics, threshold=threshold, level=level)
    return table.assign(estimate=table.corrected, interval="optimism")


def threshold_in_use(held_out: HeldOut, threshold: float | None) -> float | None:
    """The threshold that gives the classes called, or None if there is none, as for some estimators' own rules."""
    predictions = held_out.predictions
    if not held_out.response.has_threshold or predictions.scale == "classes":
        return None
    cut = held_out.cut(threshold)
    if held_out.uses_own_rule(threshold):
        differs = held_out.response.classify(held_out.predicted, cut) != predictions.called
        if differs.any():
            return None
    return cut


def overrules_threshold(held_out: HeldOut, threshold: float | None) -> bool:
    """Whether a model of two classes calls them by its own rule, where a reader would assume a threshold."""
    return held_out.response.has_threshold and held_out.event is None and held_out.uses_own_rule(threshold)


def area_and_interval(held_out: HeldOut, level: float) -> tuple[float, float, float]:
    """The AUC and its bounds, with no warnings."""
    metric = suited(METRICS["auc"], held_out.response)
    cases = held_out.pooled()
    estimate = pooled_estimate(metric, cases)
    interval = naive_interval(metric, cases, estimate, level)
    return estimate, interval.conf_low, interval.conf_high


def average_precision(held_out: HeldOut) -> float:
    """Of predictions that have one event."""
    (view,) = held_out.as_events("plot_pr")
    return view.counted().estimate(suited(METRICS["average_precision"], view.response))
