"""What acting on predicted probabilities is worth."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rvalid.arguments import number
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.intervals.bootstrap import apparent_of, resampled_and_original, subtracts_optimism
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import Source, Vectors, held_out_of
from rvalid.results.stacking import stack_scored

_PURPOSE = "decision_curve"


def decision_curve(
    x: Source | Vectors,
    predicted: Vectors | None = None,
    *,
    event: Hashable = None,
    thresholds: ArrayLike | None = None,
) -> pd.DataFrame:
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
        for acting on everyone; acting on no one is worth 0. After a bootstrap the net benefit is corrected as the
        estimates of `summary` are.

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
    tables = []
    for held_out in held_out_of(x, predicted, event, classes=True):
        views = held_out.as_events(_PURPOSE)
        held_out.require_probabilities(_PURPOSE)
        if held_out.scheme.corrects_optimism:
            benefits = _after_bootstrap(held_out, risks)
        else:
            benefits = _benefits(held_out, risks)
        for view, (net_benefit, treat_all) in zip(views, benefits, strict=True):
            tables.append((view, {"threshold": risks, "net_benefit": net_benefit, "treat_all": treat_all}))
    return stack_scored(tables)


def _after_bootstrap(held_out: HeldOut, risks: Floats) -> Floats:
    """Acting on everyone learns nothing, so its benefit is that in the original rows."""
    benefits = _benefits(apparent_of(held_out), risks)
    if not subtracts_optimism(held_out):
        benefits[:, 0] = _benefits(held_out, risks)[:, 0]
        return benefits
    gaps, counts = [], []
    for folds, resampled, original in resampled_and_original(held_out):
        gaps.append(_benefits(resampled, risks) - _benefits(original, risks))
        counts.append(len(folds))
    benefits[:, 0] -= np.average(gaps, axis=0, weights=counts)[:, 0]
    return benefits


def _benefits(held_out: HeldOut, risks: Floats) -> Floats:
    """For each event, the net benefit of acting on the predictions and that of acting on everyone."""
    odds = risks / (1 - risks)
    thresholds_and_all = np.append(risks, 0)
    found = []
    for which, view in enumerate(held_out.as_events(_PURPOSE)):
        censored = view.sampling_weights is not held_out.sampling_weights
        if censored:
            tp, fp = np.transpose([_censored_shares(held_out, which, risk) for risk in thresholds_and_all])
        else:
            tp, fp = _shares(view, thresholds_and_all)
        found.append([tp[:-1] - fp[:-1] * odds, tp[-1] - fp[-1] * odds])
    return np.array(found)


def _shares(view: HeldOut, risks: Floats) -> tuple[Floats, Floats]:
    """True and false positives at each threshold, as shares of all cases."""
    runs = view.cases("all").ranking
    called = np.searchsorted(-runs.score, -risks, side="right")
    total = runs.tp[-1] + runs.fp[-1]
    return np.append(0, runs.tp)[called] / total, np.append(0, runs.fp)[called] / total


def _censored_shares(held_out: HeldOut, which: int, risk: float) -> tuple[float, float]:
    """The same, with censoring allowed for among those who would be treated (Vickers and others 2008)."""
    treated = held_out.take(held_out.predicted >= risk)
    if len(treated.row) == 0:
        return 0.0, 0.0
    share = treated.cases("all").size[0] / held_out.cases("all").size[0]
    cases = treated.as_events(_PURPOSE)[which].cases("all")
    with np.errstate(invalid="ignore"):
        rate = float(cases.mean(cases.actual)[0])
    return share * rate, share * (1 - rate)
