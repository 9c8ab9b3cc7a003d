"""Warnings about scoring predictions in a way that may mislead."""

from collections.abc import Sequence

import numpy as np

from rvalid.errors import warn
from rvalid.metrics.metric import Metric
from rvalid.resampling.assessment import Assessment
from rvalid.text import counted


def warn_if_pooled(assessments: Sequence[Assessment], what: str = "AUC") -> None:
    """Leaving out an event lowers every prediction of its fold, so ranking across folds is biased.

    See Airola et al. (2011), Computational Statistics & Data Analysis 55, 1828–1844.
    """
    if any(each.pooling_misleads for each in assessments):
        warn(
            f"{what} pooled over leave-one-out folds is biased downwards, as over any that mostly hold one class. "
            "Use k-fold cross-validation with strata, or the bootstrap."
        )


def warn_if_scores(assessments: Sequence[Assessment], threshold: float | None) -> None:
    """The default threshold suits only probabilities."""
    for each in assessments:
        by_default = threshold is None and each.threshold is None and each.predictions.called is None
        if by_default and each.predictions.scale != "scores" and not each.are_probabilities:
            warn("The predictions are not probabilities, yet the threshold is the default 0.5. Pass threshold=.")
            return


def warn_of_metrics(assessments: Sequence[Assessment], metrics: Sequence[Metric], threshold: float | None) -> None:
    """All the warnings that apply to pooled estimates of these metrics."""
    if biased := [metric for metric in metrics if metric.pooling_biases]:
        warn_if_pooled(assessments, biased[0].label)
    if any(metric.uses == "threshold" for metric in metrics):
        warn_if_scores(assessments, threshold)
    if any(metric.needs_logits for metric in metrics):
        certain = sum(int(np.isin(each.predicted, (0, 1)).sum()) for each in assessments)
        if certain:
            warn(f"The calibration intercept and slope leave out {counted(certain, 'prediction')} of exactly 0 or 1.")
    cautious = [metric.caution for metric in metrics if metric.caution]
    every_case = [each.cases("all", threshold) for each in assessments] if cautious else []
    for message in dict.fromkeys(caution(cases) for caution in cautious for cases in every_case):
        if message:
            warn(message)
