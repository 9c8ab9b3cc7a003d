"""Intervals and tests for errors that follow each other in time.

The influences are summed within each time, so that the rows of a panel and the forecasts of overlapping windows count
together. Their long-run variance is the mean square of their slowest cosine waves, which gives a t statistic with a
degree of freedom for each wave: Lazarus, Lewis, Stock and Watson (2018), J. Bus. Econ. Statist. 36, 541–559.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.intervals.bounds import interval_about
from rvalid.intervals.method import Difference, Estimate, Method
from rvalid.intervals.naive import qualified
from rvalid.intervals.variance import Variance, clustered_variance, influence_of, scoring_variance
from rvalid.metrics.cases import Cases, sums
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_estimate
from rvalid.resampling.refits import Job
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.splits.times import forward_origins

_WAVES = 0.3
"""Times T^(2/3). The paper's 0.4 is for an autocorrelation up to 0.7, and forecast errors often have more."""
_FEWEST_WAVES = 3


class Serial(Method):
    words = (
        "the equal-weighted cosine variance (Lazarus, Lewis, Stock and Watson 2018), which allows for errors that "
        "follow each other in time"
    )

    def _estimates(
        self, held_out: HeldOut, metrics: Sequence[Metric], threshold: float | None, level: float
    ) -> list[Estimate]:
        cases = held_out.pooled(threshold)
        time, waves = _times(held_out)
        name = qualified("serial", cases)
        found = []
        for metric in metrics:
            estimate, variance = pooled_estimate(metric, cases), _variance(metric, cases, None, time, waves)
            interval = interval_about([estimate], metric, cases, variance, level, name, fit_varies=False)
            found.append(Estimate(estimate, interval))
        return found

    def difference(self, held_out: HeldOut, reference: HeldOut, metric: Metric, threshold: float | None) -> Difference:
        mine, theirs = held_out.pooled(threshold), reference.pooled(threshold)
        if not (found := Difference.of(metric, mine, theirs)).is_defined:
            return found
        variance = _variance(metric, mine, theirs, *_times(held_out))
        words = f"Diebold and Mariano's test with {self.words}"
        return found.tested(variance, qualified("serial", mine), words)


def follows_in_time(run: Run) -> bool:
    """Whether the tested rows are a series: by `time`, by the model's lags, or by given folds that only look back."""
    if run.scheme.structure.time is not None or "time" in run.scheme.columns:
        return True
    if run.target is not None:
        return run.target.has_lags
    if run.splits.complementary or run.groups is not None or not run.scheme.folds_may_be_blocks:
        return Job.of(run).origins is not None
    return forward_origins(run.splits, np.arange(run.splits.n)) is not None


def _times(held_out: HeldOut) -> tuple[Ints, int]:
    """Each case's place among the times that were tested, and the number of waves."""
    run = held_out.require_run("An interval that allows for time")
    rows = held_out.rows_of_run
    name, times = run.scheme.columns.get("time"), run.scheme.structure.time
    if run.target is not None and name is not None:
        of_row = pd.factorize(run.test_frame[name].iloc[run.test_rows[rows]], sort=True)[0]
    else:
        of_row = rows if times is None else times[rows]
    distinct, time = np.unique(of_row[held_out.case_rows], return_inverse=True)
    waves = _WAVES * len(distinct) ** (2 / 3)
    if len(run.splits) > 1 or Job.of(run).feeds_back or (run.target is not None and run.target.is_forecast):
        # The errors of one origin go together, so no wave may be shorter than twice the furthest step ahead.
        ahead = held_out.ahead
        waves = min(waves, len(distinct) / (run.splits.n_test if ahead is None else ahead).max())
    return time, min(max(int(waves), _FEWEST_WAVES), len(distinct) - 1)


def _variance(metric: Metric, cases: Cases, reference: Cases | None, time: Ints, waves: int) -> Variance:
    """The rows of a single time can only be taken as independent."""
    if waves == 0:
        return scoring_variance(metric, cases, reference)
    if metric.influence is None:  # Resampling whole stretches of time gives the same degrees of freedom.
        return clustered_variance(metric, cases, reference, time * (waves + 1) // (time.max() + 1))
    influence = influence_of(metric, cases, reference)
    weighted = influence if cases.weight is None else influence * cases.weight
    return Variance(long_run_variance(sums(weighted, time, int(time.max()) + 1), waves), df=waves)


def long_run_variance(influence: Floats, waves: int) -> float:
    """The variance of a series' sum, from its first waves √2 cos(π j (t + ½) / T)."""
    from scipy.fft import dct

    return float(np.mean(dct(influence)[1 : waves + 1] ** 2) / 2)
