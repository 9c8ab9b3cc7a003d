"""The one estimate to quote for each model and metric."""

from typing import Any

import pandas as pd

from rvalid.arguments import choice
from rvalid.assess.optimism import optimism
from rvalid.assess.summary import summary
from rvalid.metrics.catalogue import METRICS, suited
from rvalid.metrics.intervals import naive_interval, pooled_estimate
from rvalid.resampling.assessment import Assessment
from rvalid.resampling.validation import Validation, record_of


def is_corrected(x: Any) -> bool:
    """Whether the estimate to quote is the apparent value less its optimism."""
    return isinstance(x, Validation) and record_of(x, "This").scheme.measures_optimism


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


def threshold_in_use(assessment: Assessment, threshold: float | None) -> float | None:
    """The threshold that gives the classes called, or None if there is none, as for some estimators' own rules."""
    predictions = assessment.predictions
    if not assessment.response.has_threshold or predictions.scale == "classes":
        return None
    cut = assessment.cut(threshold)
    if assessment.uses_own_rule(threshold):
        differs = assessment.response.classify(assessment.predicted, cut) != predictions.called
        if differs.any():
            return None
    return cut


def overrules_threshold(assessment: Assessment, threshold: float | None) -> bool:
    """Whether a model of two classes calls them by its own rule, where a reader would assume a threshold."""
    return assessment.response.has_threshold and assessment.event is None and assessment.uses_own_rule(threshold)


def area_and_interval(assessment: Assessment, level: float) -> tuple[float, float, float]:
    """The AUC and its bounds, with no warnings."""
    metric = suited(METRICS["auc"], assessment.response)
    cases = assessment.pooled()
    estimate = pooled_estimate(metric, cases)
    interval = naive_interval(metric, cases, estimate, level)
    return estimate, interval.conf_low, interval.conf_high


def average_precision(assessment: Assessment) -> float:
    """Of predictions that have one event."""
    (view,) = assessment.as_events("plot_pr")
    return view.counted().estimate(suited(METRICS["average_precision"], view.response))
