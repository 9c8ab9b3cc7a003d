"""Tests of the difference between a model and a reference, whose predictions are in the same order."""

from typing import NamedTuple

import numpy as np

from rvalid.errors import warn
from rvalid.intervals.naive import method_for
from rvalid.intervals.widened import Scoring, scoring_luck
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import defined_mean, pooled_estimate
from rvalid.results.held_out import HeldOut
from rvalid.text import counted


class Difference(NamedTuple):
    """`estimate` is the model's own value. With no `df` the test is a normal one."""

    estimate: float
    difference: float
    std_error: float
    df: float | None
    method: str


def folds_can_be_scored(held_out: HeldOut, metric: Metric, threshold: float | None) -> bool:
    """A fold of one row gives a mean loss, but no RMSE or AUC that stands for the whole."""
    if held_out.folds is None or (held_out.leaves_one_out and not metric.is_linear_in_loss):
        return False
    return int(np.isfinite(held_out.by_fold((metric,), threshold)[metric.name]).sum()) > 1


def corrected_t(held_out: HeldOut, base: HeldOut, metric: Metric, threshold: float | None) -> Difference:
    """Nadeau and Bengio (2003): folds share training rows, so their variance does not fall as 1 / J."""
    mine = held_out.by_fold((metric,), threshold)[metric.name]
    theirs = base.by_fold((metric,), threshold)[metric.name]
    sizes = np.bincount(base.part, minlength=len(mine))
    defined = np.isfinite(mine - theirs)
    lost = int(np.sum(~defined & (sizes > 0)))
    if lost and not np.array_equal(held_out.predicted, base.predicted):
        warn(f"The comparison leaves out {counted(lost, 'fold')} in which {metric.name} is undefined.")
    differences = (mine - theirs)[defined]
    tested = sizes[sizes > 0].mean()
    trained = len(np.unique(base.row)) - tested
    if len(differences) < 2 or trained <= 0:
        return on_pooled_cases(held_out, base, metric, threshold)
    error = np.sqrt((1 / len(differences) + tested / trained) * differences.var(ddof=1))
    return Difference(defined_mean(mine[defined]), differences.mean(), error, len(differences) - 1, "corrected t")


def on_pooled_cases(held_out: HeldOut, base: HeldOut, metric: Metric, threshold: float | None) -> Difference:
    """The test for one test set."""
    untested, scoring = _pooled(held_out, base, metric, threshold)
    if scoring is None:
        return untested
    cases = scoring.cases
    df = None if cases.cluster is None else cases.clusters - 1.0
    if metric.influence is None:
        method = "bootstrap"
    elif metric.is_linear_in_loss:
        method = "paired t"
        df = cases.n - 1 if df is None else df
    else:
        method = metric.interval if metric.by_class else "delta"
    return untested._replace(std_error=np.sqrt(scoring.variance), df=df, method=method_for(cases, method))


def full_test(
    held_out: HeldOut, base: HeldOut, metric: Metric, threshold: float | None, training_variance: float
) -> Difference:
    """The pooled difference with its full variance. `training_variance` is that of the difference."""
    untested, scoring = _pooled(held_out, base, metric, threshold)
    if scoring is None:
        return untested
    variance = scoring.variance + training_variance
    df = scoring.degrees_of_freedom(variance)
    return untested._replace(std_error=np.sqrt(variance), df=df, method=method_for(scoring.cases, "full"))


def _pooled(
    held_out: HeldOut, base: HeldOut, metric: Metric, threshold: float | None
) -> tuple[Difference, Scoring | None]:
    """The pooled difference, as yet without a test, and its luck of scoring if it is defined."""
    mine = held_out.pooled(threshold)
    theirs = base.pooled(threshold)
    estimate = pooled_estimate(metric, mine)
    difference = estimate - pooled_estimate(metric, theirs)
    scoring = scoring_luck(metric, mine, theirs) if np.isfinite(difference) else None
    return Difference(estimate, difference, np.nan, None, "none"), scoring
