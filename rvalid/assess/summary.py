"""The table of metrics, with their intervals."""

from collections.abc import Hashable
from typing import overload

import numpy as np
import pandas as pd

from rvalid.arguments import Metrics, choice, flag, fraction, optional_threshold, whole
from rvalid.assess.bias_adjustment import adjusted_estimates
from rvalid.assess.cautions import warn_if_no_pairs, warn_of_metrics
from rvalid.assess.chosen_metrics import held_out_and_metrics
from rvalid.assess.metric_tables import metric_table
from rvalid.assess.subgroups import subgroup_table
from rvalid.errors import RvalidError, warn
from rvalid.fits.fit_summary import FitSummary
from rvalid.frames import Data
from rvalid.intervals.choice import INTERVALS, method_for
from rvalid.metrics.catalogue import METRICS, suited
from rvalid.models.base.abilities import HasInference
from rvalid.models.base.model import Fit
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import Source, Vectors, held_out_of, require_every_class
from rvalid.results.stacking import stack_scored
from rvalid.results.validation import Validation


@overload
def summary(
    x: Validation | Data,
    *,
    metrics: Metrics | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    interval: str = "auto",
    adjust: bool = False,
    nested_reps: int = 50,
    event: Hashable = None,
    by: str | None = None,
    prediction_level: float | None = None,
) -> pd.DataFrame: ...
@overload
def summary(
    x: Fit,
    *,
    metrics: Metrics | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    interval: str = "auto",
    adjust: bool = False,
    nested_reps: int = 50,
    event: Hashable = None,
    by: str | None = None,
    prediction_level: float | None = None,
) -> pd.DataFrame | FitSummary: ...
def summary(
    x: Source,
    *,
    metrics: Metrics | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    interval: str = "auto",
    adjust: bool = False,
    nested_reps: int = 50,
    event: Hashable = None,
    by: str | None = None,
    prediction_level: float | None = None,
) -> pd.DataFrame | FitSummary:
    """Each metric's estimate and confidence interval. In R: ``tune::collect_metrics``, or ``summary`` of a fit.

    Parameters
    ----------
    x
        A result, or a frame with `actual` and `predicted`. The fit of an lm or a glm gives R's printed summary,
        unless `metrics` are named; other fits give in-sample metrics.
    metrics, threshold
        As for `cv`. By default those of the run.
    level
        The confidence level.
    interval
        By default the one that suits the scheme. After cross-validation that is ``"full"``, which adds the covariance
        between folds, from 15 further fits that are made once. ``"naive"`` treats the held-out errors as
        independent, as is right for one fit on a test set. ``"nested"`` uses nested cross-validation (Bates, Hastie
        and Tibshirani 2024) for the metrics that average a casewise loss.
    adjust
        Add `adjusted`, the bias-adjusted estimate of ``boot::cv.glm``, for those same metrics and for your own.
    nested_reps
        The repeats behind a nested interval.
    event
        For a frame, the value of `actual` that counts as the event. Of several classes, one to set against the rest.
    by
        A column of the data or of the predictions. Each of its values gets rows of its own, which end in
        `subgroup` and `events`.
    prediction_level
        The level of the prediction intervals that `coverage` and `interval_width` judge. By default 0.95.

    Returns
    -------
    DataFrame
        `estimate` pools each repeat's predictions and averages the repeats, and after a bootstrap it is `optimism`'s
        corrected value. `fold_mean` and `fold_sd` describe the folds' own values; `apparent` is the in-sample value;
        `interval` names the method; `n` counts cases.

    Examples
    --------
    >>> result = cv(glm("hurricane ~ temp", binomial), dataset("hurricanes"), k=4, seed=1)
    >>> summary(result, metrics=["accuracy", "brier"])[["metric", "estimate", "interval"]]
         metric  estimate interval
    0  accuracy  0.884804     full
    1     brier  0.091185     full
    """
    level = fraction("level", level)
    threshold = optional_threshold(threshold)
    choice("interval", interval, INTERVALS)
    nested_reps = whole("nested_reps", nested_reps, 2, 10_000) if interval == "nested" else 0
    adjust = flag("adjust", adjust)
    if by is not None:
        if interval == "nested" or adjust:
            raise RvalidError("interval='nested' and adjust= are for a whole run, so they cannot be combined with by=.")
        return subgroup_table(x, by, metrics, threshold, level, event, interval, prediction_level)
    inference = x.trained.can(HasInference) if isinstance(x, Fit) else None
    if inference and metrics is None and threshold is None and interval in ("auto", "naive") and not adjust:
        return FitSummary(x, inference)
    by_model, chosen = held_out_and_metrics(x, metrics, event, prediction_level)
    if adjust:
        require_every_class(by_model, "adjust=")
    warn_of_metrics(by_model, chosen, threshold)
    tables = []
    for held_out in by_model:
        method = method_for(held_out, interval, nested_reps)
        table = metric_table(held_out, _apparent(held_out), chosen, threshold, level, method)
        if adjust:
            table["adjusted"] = adjusted_estimates(held_out, chosen, threshold)
        tables.append((held_out, table))
    return stack_scored(tables, level, chosen)


def _apparent(held_out: HeldOut) -> HeldOut | None:
    try:
        return held_out.apparent
    except RvalidError as error:
        warn(f"There is no apparent value, because the model cannot be fitted to all the training rows: {error}")
        return None


def auc(
    x: Source | Vectors,
    predicted: Vectors | None = None,
    *,
    event: Hashable = None,
    level: float = 0.95,
    interval: str = "auto",
) -> pd.DataFrame:
    """The area under the ROC curve, with its interval. In R: ``pROC::ci.auc``.

    The values are those of `summary`. One fit has DeLong's interval. Over folds, only pairs that one fit scored are
    compared, and after leave-one-out those come from ten stratified folds made for the purpose.
    Higher scores always point to the event: a model worse than chance gets an area below 0.5.

    Parameters
    ----------
    x, predicted, event
        As for `roc`.
    level, interval
        As for `summary`.

    Examples
    --------
    >>> auc([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6]).round(3)
           model  estimate  std_error  conf_low  conf_high
    0  predicted     0.889      0.157     0.581        1.0
    """
    level = fraction("level", level)
    by_model = held_out_of(x, predicted, event, classes=True)
    tables = []
    for held_out in by_model:
        metric = suited(METRICS["auc"], held_out.response, "auc")
        warn_if_no_pairs([held_out], metric)
        ((estimate, found),) = method_for(held_out, interval).estimates(held_out, [metric], None, level)
        if np.isnan(estimate) and np.ptp(held_out.actual) == 0:
            warn("The AUC is undefined, because only one class occurs.")
        bounds = {"std_error": found.std_error, "conf_low": found.conf_low, "conf_high": found.conf_high}
        tables.append((held_out, {"estimate": [estimate], **bounds}))
    return stack_scored(tables, level)
