"""Whether predicted probabilities can be taken at face value, and what acting on them is worth."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import fraction, number, whole
from rvalid.assess.sources import events_of, stack_assessed
from rvalid.errors import RvalidError
from rvalid.metrics.cases import Cases
from rvalid.metrics.intervals import critical_for, effective_size, sandwich_error, wilson
from rvalid.resampling.assessment import Assessment


def calibration(
    x: Any, predicted: Any = None, *, event: Any = None, bins: int = 10, level: float = 0.95
) -> pd.DataFrame:
    """The event rate beside the mean prediction, in bins. In R: ``rms::val.prob(g = 10)``.

    Parameters
    ----------
    x, predicted, event
        As for `roc`. The predictions must be probabilities.
    bins
        The predictions are cut at this many quantiles. Equal predictions share a bin, so there may be fewer.
    level
        The confidence level of Wilson's interval for the event rate, `actual`.

    Examples
    --------
    >>> calibration([0, 0, 1, 0, 1, 1], [0.1, 0.2, 0.3, 0.6, 0.7, 0.8], bins=2).round(2)
           model  bin  n  predicted  actual  conf_low  conf_high
    0  predicted    1  3        0.2    0.33      0.06       0.79
    1  predicted    2  3        0.7    0.67      0.21       0.94
    """
    bins, level = whole("bins", bins, 1, 1000), fraction("level", level)
    views = events_of(x, predicted, event, "calibration", probabilities=True)
    return stack_assessed(((view, _bins(view, bins, level)) for view in views), level)


def _bins(view: Assessment, bins: int, level: float) -> pd.DataFrame:
    runs = view.counted().cases("all").ranking
    # R's default quantile, of a sample in which each case stands as often as its weight says.
    scores, ends = runs.score[::-1], np.cumsum((runs.events + runs.others)[::-1])
    cuts = scores[np.searchsorted(ends, np.floor((ends[-1] - 1) * np.arange(1, bins) / bins + 1e-9), side="right")]
    which = np.searchsorted(cuts, view.predicted)
    everything = view.pooled()
    which_case = np.searchsorted(cuts, everything.predicted)
    rows = []
    for place, code in enumerate(np.unique(which_case), 1):
        inside = replace(view.take(which == code), reps=np.ones_like(view.reps)).pooled()
        n = everything.count(which_case == code)
        rate = float(inside.mean(inside.actual)[0])
        row = {"bin": place, "n": n if view.rows_repeat else round(n), "predicted": inside.mean(inside.predicted)[0]}
        rows.append(row | {"actual": rate} | _rate_interval(inside, rate, n, level))
    return pd.DataFrame(rows)


def _rate_interval(cases: Cases, rate: float, n: float, level: float) -> dict[str, float]:
    if cases.cluster is not None and cases.clusters < 2:
        return {"conf_low": np.nan, "conf_high": np.nan}
    error = sandwich_error(cases, (cases.actual - rate) / cases.size[0])
    low, high = wilson(rate, effective_size(cases, n, rate, error), critical_for(cases, level))
    return {"conf_low": low, "conf_high": high}


def decision_curve(x: Any, predicted: Any = None, *, event: Any = None, thresholds: Any = None) -> pd.DataFrame:
    """The net benefit of acting on the predictions (Vickers and Elkin 2006). In R: ``dcurves::dca``.

    Parameters
    ----------
    x, predicted, event
        As for `roc`. The predictions must be probabilities.
    thresholds
        The risks at which one would act, each at least 0 and below 1. By default 0.01 to 0.99.

    Returns
    -------
    DataFrame
        `net_benefit` is (true positives − false positives × the threshold's odds) / n. `treat_all` is the same
        for acting on everyone; acting on no one is worth 0.

    Examples
    --------
    >>> decision_curve([1, 1, 0, 0], [0.9, 0.4, 0.5, 0.1], thresholds=[0.2]).round(3)
           model  threshold  net_benefit  treat_all
    0  predicted        0.2        0.438      0.375
    """
    given = np.arange(1, 100) / 100 if thresholds is None else np.ravel(np.array(thresholds, object))
    risks = np.array([number("Each threshold", risk, 0, 1) for risk in given])
    if len(risks) == 0 or risks.max() == 1:
        raise RvalidError(
            "thresholds must hold at least one risk, and each must be below 1, where the odds are infinite."
        )
    tables, odds = [], risks / (1 - risks)
    for view in events_of(x, predicted, event, "decision_curve", probabilities=True):
        runs = view.cases("all").ranking
        called = np.searchsorted(-runs.score, -risks, side="right")
        tp, fp = (np.append(0, counts) / (runs.tp[-1] + runs.fp[-1]) for counts in (runs.tp, runs.fp))
        columns = {
            "threshold": risks,
            "net_benefit": tp[called] - fp[called] * odds,
            "treat_all": tp[-1] - fp[-1] * odds,
        }
        tables.append((view, columns))
    return stack_assessed(tables)
