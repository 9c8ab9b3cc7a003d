"""From the candidates' inner predictions to their scores, and the winner."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.metrics.intervals import defined_sd, naive_interval, pooled_estimate
from rvalid.metrics.metric import Metric
from rvalid.models.base.notes import Note
from rvalid.resampling.assessment import Assessment

_UNDEFINED = "Tuning{where} passed over {details}, for which the metric is undefined."
_POOLED = "Tuning{where} used {details} pooled over folds of one class, which biases it. Use fewer folds."
_ROUNDING = 1e-10


class CandidateScores(NamedTuple):
    estimates: Floats
    std_errors: Floats
    winner: int
    notes: list[Note]


def rank(assessments: Sequence[Assessment], metric: Metric, rule: str, maximize: bool | None) -> CandidateScores:
    estimates, std_errors = np.array([_score(each, metric, rule) for each in assessments]).T
    if np.isnan(estimates).all():
        raise RvalidError(f"Tuning failed: {metric.name} is undefined for every candidate.")
    badness = _badness(metric, estimates, maximize, assessments[0])
    best = int(np.nanargmin(badness))
    # Equivalent candidates differ only by rounding, and then the simplest wins.
    allowance = _ROUNDING * abs(badness[best])
    if rule == "1se":
        if np.isnan(std_errors[best]):
            raise RvalidError(
                f"rule='1se' needs a standard error, and {metric.name} has none on these folds. Use fewer."
            )
        allowance += std_errors[best]
    notes = []
    if metric.uses == "ranks" and assessments[0].pooling_misleads:
        notes.append(Note("pooled", (metric.name,), _POOLED))
    if undefined := tuple(str(assessments[i].label) for i in np.flatnonzero(np.isnan(estimates)).tolist()):
        notes.append(Note("undefined", undefined, _UNDEFINED))
    return CandidateScores(estimates, std_errors, int(np.argmax(badness <= badness[best] + allowance)), notes)


def _score(assessment: Assessment, metric: Metric, rule: str) -> tuple[float, float]:
    """The estimate and standard error that `summary` gives, or for a user's function the folds' standard error."""
    assessment.require([metric])
    pooled = assessment.pooled()
    estimate = pooled_estimate(metric, pooled)
    if metric.influence is not None:
        return estimate, naive_interval(metric, pooled, estimate, 0.95).std_error
    if assessment.leaves_one_out and rule != "1se":
        return estimate, np.nan
    folds = len(assessment.reps) / assessment.repeats
    return estimate, defined_sd(assessment.by_fold((metric,))[metric.name]) / math.sqrt(folds)


def _badness(metric: Metric, estimates: Floats, maximize: bool | None, assessment: Assessment) -> Floats:
    """The estimates, turned so that less is better."""
    if maximize is not None:
        return -estimates if maximize else estimates
    if metric.ideal is not None:
        return np.asarray(np.abs(estimates - metric.ideal))
    # A function's value for perfect predictions shows which way is better.
    perfect = assessment.predicting(assessment.response.perfect_prediction()[assessment.row]).estimate(metric)
    sides = set(np.sign(estimates - perfect)[~np.isnan(estimates)].tolist()) - {0.0}
    if sides not in ({1.0}, {-1.0}):
        raise RvalidError(f"It is unclear whether more of {metric.name!r} is better. Pass maximize=True or False.")
    return np.asarray(sides.pop() * estimates)
