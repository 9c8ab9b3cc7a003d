"""From the candidates' inner predictions to their scores, and the winner."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.intervals.naive import naive_interval
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import defined_sd, pooled_estimate
from rvalid.models.base.notes import Note
from rvalid.results.held_out import HeldOut

_UNDEFINED = "Tuning{where} passed over {details}, for which the metric is undefined."
_POOLED = "Tuning{where} used {details} pooled over folds of one class, which biases it. Use fewer folds."
ROUNDING = 1e-10
"""Equivalent candidates' scores differ by less than this share."""


class CandidateScores(NamedTuple):
    """`losses` are the estimates, turned so that less is better."""

    estimates: Floats
    std_errors: Floats
    losses: Floats
    notes: list[Note]
    remarks: tuple[str, ...]

    def contenders(self, metric: Metric, rule: str) -> list[int]:
        """The first of the best candidates, or all that are within one standard error of the best."""
        best = int(np.nanargmin(self.losses))
        limit = self.losses[best] + ROUNDING * abs(self.losses[best])
        if rule == "best":
            return [int(np.argmax(self.losses <= limit))]
        if np.isnan(self.std_errors[best]):
            raise RvalidError(
                f"rule='1se' needs a standard error, and {metric.name} has none on these folds. Use fewer."
            )
        return [int(i) for i in np.flatnonzero(self.losses <= limit + self.std_errors[best])]


def mean_scores(by_imputation: Sequence[CandidateScores]) -> CandidateScores:
    estimates, std_errors, losses, notes, remarks = zip(*by_imputation, strict=True)
    every_note = list(dict.fromkeys(note for own in notes for note in own))
    return CandidateScores(
        np.mean(estimates, axis=0), np.mean(std_errors, axis=0), np.mean(losses, axis=0), every_note, remarks[0]
    )


def rank(by_model: Sequence[HeldOut], metric: Metric, rule: str, maximize: bool | None) -> CandidateScores:
    scores = np.array([[_score(at_horizon, metric, rule) for at_horizon in each.apart()] for each in by_model])
    # The errors at several horizons move together, so they are averaged as the estimates are.
    estimates, std_errors = scores.mean(axis=1).T
    if np.isnan(estimates).all():
        raise RvalidError(f"Tuning failed: {metric.name} is undefined for every candidate.")
    first = by_model[0].apart()[0]
    notes = []
    if metric.uses == "ranks" and not metric.compares_pairs and first.pooling_misleads:
        notes.append(Note("pooled", (metric.name,), _POOLED))
    if undefined := tuple(str(by_model[i].label) for i in np.flatnonzero(np.isnan(estimates)).tolist()):
        notes.append(Note("undefined", undefined, _UNDEFINED))
    remarks = tuple(dict.fromkeys(remark for each in by_model for remark in each.remarks([metric])))
    # Each horizon is judged apart, or a ratio too high at one would cancel a ratio too low at another.
    losses = _as_losses(metric, scores[:, :, 0], maximize, first).mean(axis=1)
    return CandidateScores(estimates, std_errors, losses, notes, remarks)


def _score(held_out: HeldOut, metric: Metric, rule: str) -> tuple[float, float]:
    """The estimate and standard error of the inner predictions, or for a user's function the folds' standard error."""
    held_out.require([metric])
    pooled = held_out.pooled()
    estimate = pooled_estimate(metric, pooled)
    if metric.influence is not None:
        return estimate, naive_interval(metric, pooled, estimate, 0.95).std_error
    if held_out.leaves_one_out and rule != "1se":
        return estimate, np.nan
    folds = len(held_out.reps) / held_out.repeats
    return estimate, defined_sd(held_out.by_fold((metric,))[metric.name]) / math.sqrt(folds)


def _as_losses(metric: Metric, estimates: Floats, maximize: bool | None, held_out: HeldOut) -> Floats:
    """The estimates, turned so that less is better."""
    if maximize is not None:
        return -estimates if maximize else estimates
    if metric.ideal is not None:
        return np.asarray(np.abs(estimates - metric.ideal))
    # A function's value for perfect predictions shows which way is better.
    perfect = held_out.predicting(held_out.response.perfect_prediction()[held_out.row]).estimate(metric)
    sides = set(np.sign(estimates - perfect)[~np.isnan(estimates)].tolist()) - {0.0}
    if sides not in ({1.0}, {-1.0}):
        raise RvalidError(f"It is unclear whether more of {metric.name!r} is better. Pass maximize=True or False.")
    return np.asarray(sides.pop() * estimates)
