"""What acting on predicted probabilities is worth."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rvalid.arguments import choice, fraction, number
from rvalid.arrays import Floats
from rvalid.assess.subgroups import divided
from rvalid.errors import RvalidError
from rvalid.intervals.bootstrap import apparent_of
from rvalid.intervals.choice import method_for
from rvalid.metrics.net_benefit import net_benefits
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import Source, Vectors, held_out_of
from rvalid.results.stacking import stack_scored

_PURPOSE = "decision_curve"
_OF_INTERVAL = ["std_error", "conf_low", "conf_high"]


def decision_curve(
    x: Source | Vectors,
    predicted: Vectors | None = None,
    *,
    event: Hashable = None,
    thresholds: ArrayLike | None = None,
    level: float = 0.95,
    interval: str = "auto",
    by: str | None = None,
) -> pd.DataFrame:
    """The net benefit of acting on the predictions (Vickers and Elkin 2006). In R: ``dcurves::dca``.

    Parameters
    ----------
    x, predicted, event
        As for `roc`. The predictions must be probabilities.
    thresholds
        The risks at which one would act, each at least 0 and below 1. By default 0.01 to 0.99.
    level, interval
        As for `summary`, though not ``"nested"``. The interval holds at each threshold by itself, and there is none
        where nobody would be treated.
    by
        A column of the data or of the predictions. Each of its values gets a curve, named in `subgroup`.

    Returns
    -------
    DataFrame
        `net_benefit` is (true positives − false positives × the threshold's odds) / n. `treat_all` is the same
        for acting on everyone; acting on no one is worth 0. After a bootstrap the net benefit is corrected as the
        estimates of `summary` are.

    Examples
    --------
    >>> decision_curve([1, 1, 0, 0], [0.9, 0.4, 0.5, 0.1], thresholds=[0.2])[["net_benefit", "treat_all"]]
       net_benefit  treat_all
    0       0.4375      0.375
    """
    level = fraction("level", level)
    choice("interval", interval, ["auto", "naive", "full"])
    given = np.arange(1, 100) / 100 if thresholds is None else np.ravel(np.array(thresholds, object))
    risks = np.array([number("Each threshold", risk, 0, 1) for risk in given])
    if len(risks) == 0 or risks.max() == 1:
        raise RvalidError(
            "thresholds must hold at least one risk, and each must be below 1, where the odds are infinite."
        )
    tables = []
    for held_out, subgroup in divided(held_out_of(x, predicted, event, classes=True), by):
        tables += [(view, _curve(view, risks, level, interval) | subgroup) for view in _events(held_out)]
    table = stack_scored(tables, level)
    for name in _OF_INTERVAL:  # To the right of the event and the horizon.
        table[name] = table.pop(name)
    return table


def _events(held_out: HeldOut) -> list[HeldOut]:
    """Each event against the rest. Censored times stay whole, since censoring is weighed among those treated."""
    views = held_out.as_events(_PURPOSE)
    held_out.require_probabilities(_PURPOSE)
    return [held_out] if held_out.response.follow_up else views


def _curve(view: HeldOut, risks: Floats, level: float, interval: str) -> dict[str, Any]:
    everyone, *metrics = net_benefits(np.append(0, risks), is_censored=view.response.follow_up is not None)
    with np.errstate(divide="ignore", invalid="ignore"):
        found = method_for(view, interval).estimates(view, metrics, None, level)
    bounds = np.array([[getattr(each.interval, name) for name in _OF_INTERVAL] for each in found])
    bounds[~(bounds[:, 0] > 0)] = np.nan
    # Acting on everyone learns nothing, so after a bootstrap its benefit is that in the original rows.
    event_rate = (apparent_of(view) if view.scheme.corrects_optimism else view).estimate(everyone)
    return {
        "threshold": risks,
        "net_benefit": [each.value for each in found],
        "treat_all": event_rate - (1 - event_rate) * risks / (1 - risks),
        **dict(zip(_OF_INTERVAL, bounds.T, strict=True)),
    }
