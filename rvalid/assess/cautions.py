"""Warnings about scoring predictions in a way that may mislead."""

from collections.abc import Sequence

import numpy as np

from rvalid.errors import RvalidError, warn
from rvalid.metrics.catalogue import METRICS, suited
from rvalid.metrics.metric import Metric
from rvalid.resampling.pairs import for_pairs
from rvalid.results.held_out import HeldOut
from rvalid.text import clip, counted

_LOSS_OF_ZERO = 36  # A probability of 0 is moved to 2.2e-16, whose log is just below -36.


def warn_if_pooled(by_model: Sequence[HeldOut], what: str) -> None:
    """Leaving out an event lowers every prediction of its fold, so ranking across folds is biased.

    See Airola et al. (2011), Computational Statistics & Data Analysis 55, 1828–1844.
    """
    if any(each.pooling_misleads for each in by_model):
        warn(
            f"{what} pooled over leave-one-out folds is biased downwards, as over any that mostly hold one class. "
            "Use k-fold cross-validation with strata, or the bootstrap."
        )


def warn_if_no_pairs(by_model: Sequence[HeldOut], metric: Metric) -> None:
    """A result can make larger folds for the purpose, and a table cannot."""
    tables = [each for each in by_model if each.run is None and each.compares_within_folds]
    if any(np.isnan(for_pairs(each).estimate(metric)) and np.ptp(each.actual) > 0 for each in tables):
        warn(
            f"There is no {metric.words}, because it compares rows that one fit scored, and no fold of this table has "
            "two to compare. Pass the result itself, or save predictions(result) again. If one fit made all the "
            "predictions, drop the column 'fold'."
        )


def require_threshold(by_model: Sequence[HeldOut], threshold: float | None) -> None:
    """The default threshold suits only probabilities, and a linear model's predictions of zeros and ones."""
    for each in by_model:
        by_default = threshold is None and each.threshold is None and each.predictions.called is None
        if by_default and each.predictions.scale == "probabilities" and not each.are_probabilities:
            raise RvalidError(
                f"The predictions run from {each.predicted.min():.4g} to {each.predicted.max():.4g}, so they are not "
                "probabilities, and the default threshold of 0.5 does not suit them. Pass threshold=, or for "
                "percentages divide by 100."
            )


def warn_of_metrics(by_model: Sequence[HeldOut], metrics: Sequence[Metric], threshold: float | None) -> None:
    """All the warnings that apply to pooled estimates of these metrics."""
    if of_pairs := [metric for metric in metrics if metric.compares_pairs]:
        warn_if_no_pairs(by_model, of_pairs[0])
    if pooled := [metric for metric in metrics if metric.uses == "ranks" and not metric.compares_pairs]:
        warn_if_pooled(by_model, pooled[0].label)
    if any(metric.uses == "threshold" for metric in metrics):
        require_threshold(by_model, threshold)
    if any(metric.clips for metric in metrics):
        _warn_if_certain_and_wrong(by_model)
    cautious = [metric.caution for metric in metrics if metric.caution]
    every_case = [each.cases("all", threshold) for each in by_model] if cautious else []
    for message in dict.fromkeys(caution(cases) for caution in cautious for cases in every_case):
        if message:
            warn(message)


def _warn_if_certain_and_wrong(by_model: Sequence[HeldOut]) -> None:
    """A probability of 0 for what happened has an infinite log loss, so the value shown is arbitrary."""
    for each in by_model:
        if not each.response.classes:
            continue
        loss = suited(METRICS["log_loss"], each.response, "log_loss").loss
        assert loss is not None
        cases = each.cases("all")
        losses = loss(cases)
        clipped = losses > _LOSS_OF_ZERO
        if clipped.any() and (share := cases.total(losses * clipped)[0] / cases.total(losses)[0]) > 0.1:
            warn(
                f"{share:.0%} of the log loss of {clip(str(each.label))!r} comes from "
                f"{counted(int(clipped.sum()), 'prediction')} that gave the actual class a probability of 0, whose "
                "loss is set arbitrarily at 36. Judge the model by 'brier'."
            )
