"""The estimates and thresholds that a figure quotes."""

from rvalid.intervals.choice import method_for
from rvalid.metrics.catalogue import METRICS, suited
from rvalid.results.held_out import HeldOut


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
    ((estimate, interval),) = method_for(held_out).estimates(held_out, [metric], None, level)
    return estimate, interval.conf_low, interval.conf_high


def average_precision(held_out: HeldOut) -> float:
    """Of predictions that have one event."""
    (view,) = held_out.as_events("plot_pr")
    return view.counted().estimate(suited(METRICS["average_precision"], view.response))
