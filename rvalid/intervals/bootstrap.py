"""The bootstrap's one estimate: the apparent value less its optimism, or out of bag for a model that memorises.

A resample holds 63% of the original rows. A fit that memorises them scores perfectly on those, so Harrell's optimism
sees only 37% of how far its apparent value flatters it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import warn
from rvalid.intervals.bounds import interval_about
from rvalid.intervals.independent import Independent
from rvalid.intervals.method import Difference, Estimate, Method
from rvalid.intervals.naive import Interval, qualified
from rvalid.intervals.no_information import no_information_values
from rvalid.intervals.variance import Variance, scoring_variance
from rvalid.metrics.cases import Cases
from rvalid.metrics.catalogue import main_metric
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import defined_mean, defined_sd, over_n_cases, pooled_estimate, population
from rvalid.models.base.fold_results import FoldResults
from rvalid.resampling.all_rows import on_all_rows
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.text import clip, counted

_MEMORISED = 0.25
"""An in-sample error below this share of the out-of-bag one. Least squares gets there at three rows a coefficient."""
_IN_BAG = 0.632

_MEMORISES: WeakKeyDictionary[FoldResults, bool] = WeakKeyDictionary()


def memorises(run: Run) -> bool:
    """Whether the model is flexible by nature, or proves so in a typical resample."""
    if run.model.traits.flexible:
        return True
    if run.results not in _MEMORISES:
        held_out = HeldOut.in_folds(run).apart()[-1]
        metric = main_metric([held_out.response], held_out.are_probabilities)
        assert metric.ideal is not None
        left_out = np.abs(held_out.by_fold([metric])[metric.name] - metric.ideal)
        left_out = left_out[~np.isnan(left_out)]
        in_sample = abs(apparent_of(held_out).estimate(metric) - metric.ideal)
        _MEMORISES[run.results] = len(left_out) > 0 and bool(in_sample < _MEMORISED * np.median(left_out))
    return _MEMORISES[run.results]


def subtracts_optimism(held_out: HeldOut) -> bool:
    """Whether the estimates are apparent values less their optimism, and not those of the held-out predictions."""
    return held_out.scheme.corrects_optimism and not memorises(held_out.require_run("optimism"))


def apparent_of(held_out: HeldOut) -> HeldOut:
    assert held_out.apparent is not None
    return held_out.apparent


def resampled_and_original(held_out: HeldOut) -> Iterator[tuple[Ints, HeldOut, HeldOut]]:
    """Some resamples' numbers, with their fits' predictions for their own rows and for the original rows."""
    run = held_out.require_run("optimism")
    for folds, everywhere in on_all_rows(run):
        original = held_out.alike(everywhere)
        counts = run.splits.counts(folds)[original.part, original.rows_of_run[original.row]]
        yield folds, original.take(np.repeat(np.arange(len(counts)), counts)), original


class Correction(NamedTuple):
    """The bootstrap's values of one metric. `gaps` has each resample's value on itself less that on the original rows.

    `oob` is the value of the cases that were `left_out`, and `no_information` that of predictions that are unrelated
    to the responses.
    """

    metric: Metric
    apparent: float
    gaps: Floats
    left_out: Cases
    oob: float
    no_information: float
    subtracts_optimism: bool

    @property
    def resamples(self) -> int:
        """How many gave a value."""
        return int(np.sum(~np.isnan(self.gaps)))

    @property
    def is_withheld(self) -> bool:
        """If most resamples give no value, the others are unlike them, and their mean is not the optimism."""
        return self.subtracts_optimism and 2 * self.resamples < len(self.gaps)

    @property
    def optimism(self) -> float:
        if not self.subtracts_optimism:
            return self.apparent - self.oob
        return np.nan if self.is_withheld else defined_mean(self.gaps)

    @property
    def corrected(self) -> float:
        return self.apparent - self.optimism if self.subtracts_optimism else self.oob

    @property
    def method(self) -> str:
        return "optimism" if self.subtracts_optimism else "out of bag"

    @property
    def boot632(self) -> float:
        return (1 - _IN_BAG) * self.apparent + _IN_BAG * self.oob

    @property
    def boot632plus(self) -> float:
        """It adds to .632 by the relative overfitting rate (Efron and Tibshirani 1997)."""
        room, ideal = self.no_information - self.apparent, self.metric.ideal
        if np.isnan(room + self.oob):
            return np.nan
        if room == 0 or (ideal is not None and abs(self.no_information - ideal) < abs(self.apparent - ideal)):
            return self.boot632
        rate = float(np.clip((self.oob - self.apparent) / room, 0, 1))
        return self.boot632 + rate * room * (1 - _IN_BAG) * _IN_BAG * rate / (1 - (1 - _IN_BAG) * rate)

    def interval(self, level: float) -> Interval:
        """Harrell's correction is a little hopeful and the out-of-bag value pessimistic, so the bounds allow for both.

        For a model that memorises, the hopeful value is .632+.
        """
        centres = [self.corrected, self.oob if self.subtracts_optimism else self.boot632plus]
        variance = _with_training(self.gaps, scoring_variance(self.metric, self.left_out), self.subtracts_optimism)
        name = qualified(self.method, self.left_out)
        return interval_about(centres, self.metric, self.left_out, variance, level, name)


def corrections(held_out: HeldOut, metrics: Sequence[Metric], threshold: float | None) -> list[Correction]:
    """Those of each metric."""
    fitted, left_out = apparent_of(held_out).pooled(threshold), held_out.pooled(threshold)
    gaps = np.full((len(metrics), len(held_out.require_run("optimism").splits)), np.nan)
    for folds, resampled, original in resampled_and_original(held_out):
        own, every = resampled.cases("fold", threshold), original.cases("fold", threshold)
        gaps[:, folds] = [over_n_cases(metric, own, every.size[0]) - metric(every) for metric in metrics]
    unrelated = no_information_values(metrics, fitted)
    found = []
    for i, metric in enumerate(metrics):
        oob = pooled_estimate(metric, left_out)
        if metric.form == "sum":
            oob *= population(fitted) / population(left_out)
        apparent = pooled_estimate(metric, fitted)
        found.append(Correction(metric, apparent, gaps[i], left_out, oob, unrelated[i], subtracts_optimism(held_out)))
        if found[-1].is_withheld and np.isfinite(apparent):
            warn(
                f"There is no corrected {metric.words} for {clip(str(held_out.label))!r}, because only "
                f"{found[-1].resamples:,} of {counted(gaps.shape[1], 'resample')} gave a value. "
                "Use a simpler model, or cv."
            )
    return found


def _with_training(gaps: Floats, scoring: Variance, subtracts_optimism: bool) -> Variance:
    """The out-of-bag value's variance, which leaves out how the fit varies with its rows, made up from the `gaps`.

    Their variance usually includes that of scoring, so the larger of the two is taken. A fit that memorises scores
    alike on every resample of its own, so there theirs is the fit's alone, and is added.
    """
    included = scoring.total if subtracts_optimism else 0
    return scoring.plus(float(np.fmax(defined_sd(gaps) ** 2 - included, 0)))


@dataclass(frozen=True)
class Optimism(Method):
    """With `naive`, the same estimates get the intervals and tests of `Independent`."""

    words = "the variances of the resamples' optimism and of the out-of-bag value"

    naive: bool = False

    def _estimates(
        self, held_out: HeldOut, metrics: Sequence[Metric], threshold: float | None, level: float
    ) -> list[Estimate]:
        found = []
        for each in corrections(held_out, metrics, threshold):
            if self.naive:
                centre = float(np.clip(each.corrected, *each.metric.limits))
                found.append(
                    Estimate(each.corrected, Independent().interval(each.metric, each.left_out, centre, level))
                )
            else:
                found.append(Estimate(each.corrected, each.interval(level)))
        return found

    def difference(self, held_out: HeldOut, reference: HeldOut, metric: Metric, threshold: float | None) -> Difference:
        (mine,), (theirs,) = (corrections(each, [metric], threshold) for each in (held_out, reference))
        estimate, difference = mine.corrected, mine.corrected - theirs.corrected
        if self.naive:
            test = Independent().difference(held_out, reference, metric, threshold)
            return test._replace(estimate=estimate, difference=difference)
        if not np.isfinite(difference):
            return Difference(estimate, difference)
        scoring = scoring_variance(metric, mine.left_out, theirs.left_out)
        variance = _with_training(
            mine.gaps - theirs.gaps, scoring, mine.subtracts_optimism or theirs.subtracts_optimism
        )
        name, words = qualified("optimism", mine.left_out), f"a paired test with {self.words}"
        return Difference(estimate, difference).tested(variance, name, words)

    def sentences(self, held_out: HeldOut, metrics: Sequence[Metric], level: str) -> str:
        if self.naive:
            return Independent().sentences(held_out, metrics, level)
        other = "out-of-bag value" if subtracts_optimism(held_out) else ".632+ estimate"
        return f"{super().sentences(held_out, metrics, level)} They reach further on the side of the {other}."
