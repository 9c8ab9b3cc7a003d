"""The method that is right for some predictions, or the one that was asked for."""

from rvalid.arguments import choice
from rvalid.intervals.bootstrap import Optimism, corrections
from rvalid.intervals.full import Full, OneFit
from rvalid.intervals.independent import Independent
from rvalid.intervals.method import Method
from rvalid.intervals.nested import Nested
from rvalid.intervals.serial import Serial, follows_in_time
from rvalid.metrics.metric import Metric
from rvalid.resampling.pairs import scored_by
from rvalid.results.held_out import HeldOut

INTERVALS = ["auto", "naive", "full", "nested"]
NESTED_REPEATS = 50


def method_for(held_out: HeldOut, interval: str = "auto", nested_reps: int = NESTED_REPEATS) -> Method:
    """`interval` is as for `summary`."""
    choice("interval", interval, INTERVALS)
    scheme = held_out.scheme
    if interval == "nested":
        return Nested(nested_reps)
    if scheme.corrects_optimism:
        return Optimism(naive=interval == "naive")
    if interval == "naive":
        return Independent()
    if interval == "auto" and held_out.run is None:
        return Independent(scheme.caveat if len(held_out.reps) > 1 else "")
    run = held_out.require_run("interval='full'")
    if follows_in_time(run):
        return Serial()
    if len(run.splits) == 1 and not scheme.has_trees:
        return OneFit() if interval == "full" else Independent()
    return Full()


def estimate_of(held_out: HeldOut, metric: Metric, threshold: float | None = None) -> float:
    """The estimate that `summary` gives, without the work of its interval."""
    if held_out.scheme.corrects_optimism:
        return corrections(held_out, [metric], threshold)[0].corrected
    return scored_by(held_out, metric).estimate(metric, threshold)
