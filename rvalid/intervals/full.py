"""The full interval: for the model fitted to all the rows, from folds that each train the others' models."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rvalid.errors import RvalidError
from rvalid.intervals.bounds import interval_about
from rvalid.intervals.fold_covariance import FOLDS, ONE_SHORT, TWO_SHORT, FoldEffects, covariance, fold_effects
from rvalid.intervals.independent import Independent
from rvalid.intervals.method import Difference, Estimate, Method
from rvalid.intervals.naive import qualified
from rvalid.intervals.variance import Variance, allowing_for_blocks, scoring_variance
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_estimate, population
from rvalid.results.held_out import HeldOut

_MOST_ADDED = 1.5
"""The covariance as a multiple of the variance of scoring. Pairs of rows can make it 1 at most, since each pair's
term is in that variance once and in the true one twice. The rest leaves room for fits with very few rows."""


class Full(Method):
    words = "the variance of the held-out errors plus the covariance between folds"

    def _estimates(
        self, held_out: HeldOut, metrics: Sequence[Metric], threshold: float | None, level: float
    ) -> list[Estimate]:
        cases = held_out.pooled(threshold)
        trained = _trained_share(held_out)
        found = []
        for metric, effects in zip(metrics, fold_effects(held_out, metrics, threshold, population(cases)), strict=True):
            estimate = pooled_estimate(metric, cases)
            variance = _with_covariance(_scoring(held_out, metric, cases, None), effects, trained)
            corrected = estimate if effects is None else with_all_rows(metric, estimate, effects, trained)
            centres = [estimate, corrected + _gain_between_groups(held_out, metric, cases)]
            interval = interval_about(centres, metric, cases, variance, level, qualified("full", cases))
            found.append(Estimate(estimate, interval))
        return found

    def difference(self, held_out: HeldOut, reference: HeldOut, metric: Metric, threshold: float | None) -> Difference:
        mine, theirs = held_out.pooled(threshold), reference.pooled(threshold)
        if not (found := Difference.of(metric, mine, theirs)).is_defined:
            return found
        (own,), (other,) = (fold_effects(each, [metric], threshold, population(mine)) for each in (held_out, reference))
        effects = own and other and own._replace(changes=own.changes - other.changes, share=max(own.share, other.share))
        variance = _with_covariance(_scoring(held_out, metric, mine, theirs), effects, _trained_share(held_out))
        words = "a paired test that allows for the covariance between folds"
        return found.tested(variance, qualified("full", mine), words)

    def sentences(self, held_out: HeldOut, metrics: Sequence[Metric], level: str) -> str:
        target = "They are for the model fitted to all the rows, and allow for each fold's fit having had fewer."
        return f"{super().sentences(held_out, metrics, level)} {target}"


class OneFit(Method):
    """The same bounds for a single fit, whose errors have no covariance."""

    words = "bounds for small samples, which take the errors as independent"

    def _estimates(
        self, held_out: HeldOut, metrics: Sequence[Metric], threshold: float | None, level: float
    ) -> list[Estimate]:
        cases = held_out.pooled(threshold)
        name = qualified("full", cases)
        found = []
        for metric in metrics:
            estimate, variance = pooled_estimate(metric, cases), scoring_variance(metric, cases)
            interval = interval_about([estimate], metric, cases, variance, level, name, fit_varies=False)
            found.append(Estimate(estimate, interval))
        return found

    def difference(self, held_out: HeldOut, reference: HeldOut, metric: Metric, threshold: float | None) -> Difference:
        return Independent().difference(held_out, reference, metric, threshold)


def _scoring(held_out: HeldOut, metric: Metric, cases: Cases, reference: Cases | None) -> Variance:
    run = held_out.require_run("interval='full'")
    blocks = run.scheme.blocks(run.splits)
    if blocks is None:
        return scoring_variance(metric, cases, reference)
    return allowing_for_blocks(metric, cases, reference, blocks[held_out.rows_of_run[held_out.case_rows]])


def _gain_between_groups(held_out: HeldOut, metric: Metric, cases: Cases) -> float:
    """What a metric of pairs gains from the pairs that the folds keep apart, as the final fit ranks them.

    A fold of few groups pairs many rows with their own group's, whereas new rows are ranked against all others.
    """
    run = held_out.require_run("interval='full'")
    has_groups = cases.cluster is not None or run.scheme.blocks(run.splits) is not None
    with suppress(RvalidError):  # The model may not fit all the rows.
        if metric.compares_pairs and cases.fit is not None and has_groups and (final := held_out.apparent):
            in_folds = replace(cases, predicted=final.predicted[held_out.case_rows])
            return pooled_estimate(metric, replace(in_folds, fit=None)) - pooled_estimate(metric, in_folds)
    return 0.0


def _trained_share(held_out: HeldOut) -> float:
    run = held_out.require_run("interval='full'")
    return 1.0 if run.scheme.has_trees else float(run.splits.n_train.mean()) / run.splits.n


def _with_covariance(scoring: Variance, effects: FoldEffects | None, trained: float) -> Variance:
    """The covariance is taken to vary as 1 / training rows. Where it cannot be measured, the variance is doubled."""
    if effects is None:
        return scoring.plus(scoring.total)
    # A fold is one of four in a fit, but once centred, D shows its effect as one of three.
    of_five_folds = covariance(effects.changes) * (TWO_SHORT / ONE_SHORT) ** 2
    # Of a mean over n rows it varies as 1 / n as well, which matters if only some of the rows were used.
    measured = of_five_folds * ONE_SHORT / trained * effects.share**2
    return scoring.plus(float(np.clip(measured, 0, _MOST_ADDED * scoring.total)))


def with_all_rows(metric: Metric, estimate: float, effects: FoldEffects, trained: float) -> float:
    """The estimate, had each fit trained on all the rows and not the share `trained`, if it varies as 1 / rows.

    A metric with one limit is extrapolated on the log scale, so that it stays within it.
    """
    if trained < ONE_SHORT - 0.01 and effects.share == 1:  # The five folds' own value has less far to go.
        estimate, trained = effects.value, ONE_SHORT
    of_one_fold = float(effects.changes.sum()) / (FOLDS - 1)
    folds_short = effects.share * (1 / trained - 1) / (1 / TWO_SHORT - 1 / ONE_SHORT)
    if (limit := metric.only_limit) is None:
        return estimate - of_one_fold * folds_short
    with np.errstate(all="ignore"):
        growth = 1 + of_one_fold / np.float64(effects.value - limit)
        return float(limit + (estimate - limit) / growth**folds_short)
