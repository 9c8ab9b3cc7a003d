"""What acting on predicted probabilities is worth."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rvalid.arguments import number
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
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
    odds = risks / (1 - risks)
    tables = []
    for held_out in held_out_of(x, predicted, event, classes=True):
        views = held_out.as_events(_PURPOSE)
        held_out.require_probabilities(_PURPOSE)
        for which, view in enumerate(views):
            censored = view.sampling_weights is not held_out.sampling_weights
            thresholds_and_all = np.append(risks, 0)
            if censored:
                tp, fp = np.transpose([_censored_shares(held_out, which, risk) for risk in thresholds_and_all])
            else:
                tp, fp = _shares(view, thresholds_and_all)
            benefits = {"net_benefit": tp[:-1] - fp[:-1] * odds, "treat_all": tp[-1] - fp[-1] * odds}
            tables.append((view, {"threshold": risks, **benefits}))
    return stack_scored(tables)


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
