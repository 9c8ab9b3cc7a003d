"""The bias adjustment of boot::cv.glm (Burman 1989; Davison and Hinkley 1997, section 6.4)."""

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.resampling.all_rows import on_all_rows
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run

_MOST_PREDICTIONS = 2_000_000_000


def adjusted_estimates(held_out: HeldOut, metrics: tuple[Metric, ...], threshold: float | None) -> list[float]:
    """The folds' cost, plus the full fit's, less that of the folds' fits, the last two on all rows.

    Folds count by their size. The cost is a metric's mean loss or, as in R, a user's function. Other metrics get NaN.
    """
    run = held_out.require_run("adjust")
    if not run.scheme.folds_train_on_each_other:
        raise RvalidError(
            f"adjust corrects folds that each train on all other rows, which {run.scheme.description} has not."
        )
    if not run.results.predictions.made.all():
        raise RvalidError("adjust needs every fold to predict every row, but some were skipped.")
    costs = [metric for metric in metrics if metric.loss or metric.is_users]
    on_all = _on_all_rows(held_out, run, costs, threshold)
    by_fold = held_out.cases("fold", threshold)
    assert held_out.apparent is not None
    apparent = held_out.apparent.cases("all", threshold)
    tested = by_fold.size > 0
    n = by_fold.size.sum() / held_out.repeats
    found = {}
    for metric in costs:
        excess = np.average((_cost(metric, by_fold) - on_all[metric])[tested], weights=by_fold.size[tested])
        found[metric] = float(metric.from_mean_loss(_cost(metric, apparent)[0] + excess, n))
    return [found.get(metric, np.nan) for metric in metrics]


def _cost(metric: Metric, cases: Cases) -> Floats:
    with np.errstate(all="ignore"):
        return cases.mean(metric.loss(cases)) if metric.loss else metric(cases)


def _on_all_rows(held_out: HeldOut, run: Run, metrics: list[Metric], threshold: float | None) -> dict[Metric, Floats]:
    """Each metric's cost on all the rows, for each fold's fit."""
    splits = run.splits
    known = run.model.losses_on_all_rows(run.sample, splits) if run.results.exact.all() else {}
    found = {metric: known[metric.loss] for metric in metrics if metric.loss in known}
    pending = {metric: np.full(len(splits), np.nan) for metric in metrics if metric not in found}
    if not pending:
        return found
    if len(splits) * splits.n > _MOST_PREDICTIONS:
        raise RvalidError(
            f"adjust would need {len(splits) * splits.n:,} predictions; the limit is {_MOST_PREDICTIONS:,}. "
            "With so many folds the bias is negligible."
        )
    for folds, everywhere in on_all_rows(run):
        cases = held_out.alike(everywhere).cases("fold", threshold)
        for metric, by_fold in pending.items():
            by_fold[folds] = _cost(metric, cases)
    return found | pending
