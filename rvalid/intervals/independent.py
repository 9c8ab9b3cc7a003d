"""R's intervals and tests, which take the predictions as given. They are right for one fit on independent rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rvalid.errors import warn
from rvalid.intervals.bounds import interval_about
from rvalid.intervals.method import Difference, Estimate, Method
from rvalid.intervals.naive import ROUNDING, Interval, naive_interval, qualified
from rvalid.intervals.variance import Variance, scoring_variance
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_estimate
from rvalid.results.held_out import HeldOut
from rvalid.text import counted, series_of

_INTERVALS = {
    "normal": "the normal approximation",
    "wilson": "Wilson's score method",
    "delong": "DeLong's method",
    "delta": "the delta method",
    "inverted": "the inversion of a test on the smooth curve",
    "bootstrap": "resampling of the scored rows",
}
_TESTS = {
    "corrected t": "Nadeau and Bengio's corrected t test on the folds' differences",
    "paired t": "the paired t test",
    "delong": "DeLong's paired test",
    "delta": "the delta method",
    "bootstrap": "paired resampling of the scored rows",
}


@dataclass(frozen=True)
class Independent(Method):
    """`caveat` follows each interval's name, where the predictions came from several fits that cannot be made again."""

    caveat: str = ""

    def _estimates(
        self, held_out: HeldOut, metrics: Sequence[Metric], threshold: float | None, level: float
    ) -> list[Estimate]:
        cases = held_out.pooled(threshold)
        values = [pooled_estimate(metric, cases) for metric in metrics]
        return [
            Estimate(value, self.interval(metric, cases, value, level))
            for metric, value in zip(metrics, values, strict=True)
        ]

    def interval(self, metric: Metric, cases: Cases, estimate: float, level: float) -> Interval:
        """The metric's own, unless that has no width. Cases that show no variation are few, and never certain."""
        found = naive_interval(metric, cases, estimate, level)
        if _has_no_width(found):
            variance = scoring_variance(metric, cases)._replace(independent=0.0)
            found = interval_about([estimate], metric, cases, variance, level, qualified("wilson", cases))
        if self.caveat and np.isfinite(found.conf_low):
            return found._replace(interval=f"{found.interval}, {self.caveat}")
        return found

    def difference(self, held_out: HeldOut, reference: HeldOut, metric: Metric, threshold: float | None) -> Difference:
        mine, theirs = held_out.pooled(threshold), reference.pooled(threshold)
        if not (found := Difference.of(metric, mine, theirs)).is_defined:
            return found
        if corrected := _corrected_t(held_out, reference, metric, threshold):
            return found.tested(corrected, "corrected t", _TESTS["corrected t"])
        variance = scoring_variance(metric, mine, theirs)
        if metric.influence is None:
            test = "bootstrap"
        elif metric.is_linear_in_loss:
            test, variance = "paired t", variance._replace(df=min(variance.df, mine.n - 1))
        else:
            test = metric.interval if metric.by_class else "delta"
        return found.tested(variance, qualified(test, mine), _TESTS[test])

    def sentences(self, held_out: HeldOut, metrics: Sequence[Metric], level: str) -> str:
        by_kind: dict[str, list[str]] = {}
        cases = held_out.pooled()
        for metric in metrics:
            by_kind.setdefault(_INTERVALS[_kind(metric, cases)], []).append(metric.words)
        uses = [f"{kind} for {series_of(words)}" for kind, words in by_kind.items()]
        used = f"{'; '.join(uses[:-1])}; and {uses[-1]}" if len(uses) > 1 else next(iter(by_kind))
        units = "cases" if held_out.groups is None else "groups"
        if held_out.scheme.scores_one_fit:
            target = f"They are for the model as it was fitted, and treat different {units} as independent."
        else:
            target = (
                f"They treat the errors of different {units} as independent, and so ignore how the fit varies with "
                "its training rows."
            )
        return f"Confidence intervals, at the {level} level, used {used}. {target}"


def _has_no_width(interval: Interval) -> bool:
    return bool(np.isclose(interval.conf_low, interval.conf_high, rtol=ROUNDING, atol=0))


def _kind(metric: Metric, cases: Cases) -> str:
    if metric.influence is None:
        return "bootstrap"
    if metric.is_bounded and _has_no_width(naive_interval(metric, cases, pooled_estimate(metric, cases), 0.95)):
        return "wilson"
    return metric.interval


def _corrected_t(held_out: HeldOut, reference: HeldOut, metric: Metric, threshold: float | None) -> Variance | None:
    """The variance of Nadeau and Bengio (2003), if there are folds to score.

    Folds share training rows, so the variance of their mean does not fall as 1 / J. A fold of one row gives a mean
    loss, but no RMSE that stands for the whole.
    """
    if reference.folds is None or (reference.leaves_one_out and not metric.is_linear_in_loss):
        return None
    mine, theirs = (each.by_fold((metric,), threshold)[metric.name] for each in (held_out, reference))
    sizes = np.bincount(reference.part, minlength=len(mine))
    defined = np.isfinite(mine - theirs)
    tested = sizes[sizes > 0].mean()
    trained = len(np.unique(reference.row)) - tested
    if defined.sum() < 2 or trained <= 0:
        return None
    lost = int(np.sum(~defined & (sizes > 0)))
    if lost and not np.array_equal(held_out.predicted, reference.predicted):
        warn(f"The comparison's standard error leaves out {counted(lost, 'fold')} in which {metric.name} is undefined.")
    differences = (mine - theirs)[defined]
    if metric.form == "sum":
        differences = differences * (trained + tested) / tested
    return Variance(float((1 / len(differences) + tested / trained) * differences.var(ddof=1)), df=len(differences) - 1)
