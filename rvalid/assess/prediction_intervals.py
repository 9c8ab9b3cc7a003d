"""Each prediction's own interval, worked out only when a metric asks for it."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from rvalid.arguments import fraction
from rvalid.errors import RvalidError
from rvalid.models.base.model import Fit
from rvalid.resampling.given_models import require_distribution
from rvalid.resampling.loop import run_again
from rvalid.responses.distribution import PREDICTION_LEVEL
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.results.sources import held_out_of
from rvalid.text import clip

_AT_OTHER_LEVELS: WeakKeyDictionary[Run, dict[float, Run]] = WeakKeyDictionary()


def with_prediction_intervals(x: Any, by_model: list[HeldOut], level: float | None) -> list[HeldOut]:
    """The predictions of x, with intervals at a level. By default it is the one that they have, or the usual one."""
    if level is None:
        level = by_model[0].predictions.distribution.level or PREDICTION_LEVEL
    level = fraction("prediction_level", level)
    if isinstance(x, Fit):
        require_distribution({x.model.label: x.model})
        return held_out_of(replace(x, sample=replace(x.sample, prediction_level=level)))
    return [each if each.predictions.distribution.level == level else _at_level(each, level) for each in by_model]


def _at_level(held_out: HeldOut, level: float) -> HeldOut:
    if held_out.run is not None:
        return HeldOut.of_run(_run_at_level(held_out.run, level))
    predictions = held_out.predictions
    if held_out.has_count_distribution:
        distribution = predictions.distribution.of_counts_at(predictions.numbers, level)
        return replace(held_out, predictions=replace(predictions, distribution=distribution))
    raise RvalidError(
        f"The table has no {100 * level:g}% prediction intervals for {clip(str(held_out.label))!r}. Pass the result "
        "itself. A saved table keeps the 95% ones if 'coverage' was among the metrics of its run."
    )


def _run_at_level(run: Run, level: float) -> Run:
    require_distribution({run.label: run.model})
    known = _AT_OTHER_LEVELS.setdefault(run, {})
    if level not in known:
        sample = replace(run.sample, prediction_level=level)
        results = run_again(run, sample=sample)
        results.predictions.made[:] &= run.results.predictions.made
        known[level] = replace(run, sample=sample, results=results)
    return known[level]
