"""The table of metrics, with their intervals."""

from collections.abc import Hashable
from typing import overload

import numpy as np
import pandas as pd

from rvalid.arguments import Metrics, choice, flag, fraction, optional_threshold, whole
from rvalid.assess.bias_adjustment import adjusted_estimates
from rvalid.assess.cautions import warn_if_no_width, warn_if_pooled, warn_of_metrics
from rvalid.assess.metric_tables import metric_table
from rvalid.assess.subgroups import subgroup_table
from rvalid.errors import RvalidError, warn
from rvalid.fits.fit_summary import FitSummary
from rvalid.frames import Data
from rvalid.intervals.full import full_intervals
from rvalid.intervals.naive import naive_interval
from rvalid.intervals.nested import nested_intervals
from rvalid.metrics.catalogue import METRICS, suited
from rvalid.metrics.pooling import pooled_estimate
from rvalid.models.base.abilities import HasInference
from rvalid.models.base.model import Fit
from rvalid.results.chosen_metrics import held_out_and_metrics
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import Source, Vectors, held_out_of, require_every_class
from rvalid.results.stacking import stack_scored
from rvalid.results.validation import Validation

_OUT_OF_BAG = (
    "These are out-of-bag values, from fits to about 63% of the distinct rows, so they are pessimistic, above all for "
    "calibration. optimism() gives the corrected ones."
)


@overload
def summary(
    x: Validation | Data,
    *,
    metrics: Metrics | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    interval: str = "naive",
    adjust: bool = False,
    nested_reps: int = 50,
    event: Hashable = None,
    by: str | None = None,
) -> pd.DataFrame: ...
@overload
def summary(
    x: Fit,
    *,
    metrics: Metrics | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    interval: str = "naive",
    adjust: bool = False,
    nested_reps: int = 50,
    event: Hashable = None,
    by: str | None = None,
) -> pd.DataFrame | FitSummary: ...
def summary(
    x: Source,
    *,
    metrics: Metrics | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    interval: str = "naive",
    adjust: bool = False,
    nested_reps: int = 50,
    event: Hashable = None,
    by: str | None = None,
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
        ``"naive"`` treats the held-out errors as independent, which is too narrow with few rows for each
        coefficient. ``"full"`` adds the covariance between folds, for any metric, at the price of up to 165 fits.
        ``"nested"`` uses nested cross-validation (Bates, Hastie and Tibshirani 2024) for the metrics that average a
        casewise loss.
    adjust
        Add `adjusted`, the bias-adjusted estimate of ``boot::cv.glm``, for those same metrics and for your own.
    nested_reps
        The repeats behind a nested interval.
    event
        For a frame, the value of `actual` that counts as the event. Of several classes, one to set against the rest.
    by
        A column of the data or of the predictions. Each of its values gets rows of its own, which end in
        `subgroup` and `events`.

    Returns
    -------
    DataFrame
        `estimate` pools each repeat's predictions and averages the repeats; `fold_mean` and `fold_sd` describe
        the folds' own values; `apparent` is the in-sample value; `interval` names the method; `n` counts cases.

    Examples
    --------
    >>> result = cv(glm("hurricane ~ temp", binomial), dataset("hurricanes"), k=4, seed=1)
    >>> summary(result, metrics=["accuracy", "brier"])[["metric", "estimate", "interval"]]
         metric  estimate interval
    0  accuracy  0.884804   wilson
    1     brier  0.091185   normal
    """
    level = fraction("level", level)
    threshold = optional_threshold(threshold)
    choice("interval", interval, ["naive", "full", "nested"])
    nested_reps = whole("nested_reps", nested_reps, 2, 10_000) if interval == "nested" else 0
    adjust = flag("adjust", adjust)
    if by is not None:
        if interval != "naive" or adjust:
            raise RvalidError("interval= and adjust= are for a whole run, so they cannot be combined with by=.")
        return subgroup_table(x, by, metrics, threshold, level, event)
    inference = x.trained.can(HasInference) if isinstance(x, Fit) else None
    if inference and metrics is None and threshold is None and interval == "naive" and not adjust:
        return FitSummary(x, inference)
    by_model, chosen = held_out_and_metrics(x, metrics, event)
    if interval != "naive" or adjust:
        require_every_class(by_model, "adjust=" if adjust else f"interval={interval!r}")
    warn_of_metrics(by_model, chosen, threshold)
    tables = []
    for held_out in by_model:
        intervals = None
        if interval == "full":
            intervals = full_intervals(held_out.require_run("interval='full'"), chosen, threshold, level)
        if interval == "nested":
            run = held_out.require_run("interval='nested'")
            intervals = nested_intervals(run, chosen, threshold, level, nested_reps)
        table = metric_table(held_out, _apparent(held_out), chosen, threshold, level, intervals)
        if adjust:
            table["adjusted"] = adjusted_estimates(held_out, chosen, threshold)
        tables.append((held_out, table))
    result = stack_scored(tables, level)
    warn_if_no_width(result)
    if by_model[0].scheme.corrects_optimism:
        result.attrs["notes"] = (*result.attrs.get("notes", ()), _OUT_OF_BAG)
        if any(metric.needs_spread for metric in chosen):
            warn(_OUT_OF_BAG)
    return result


def _apparent(held_out: HeldOut) -> HeldOut | None:
    try:
        return held_out.apparent
    except RvalidError as error:
        warn(f"There is no apparent value, because the model cannot be fitted to all the training rows: {error}")
        return None


def auc(
    x: Source | Vectors, predicted: Vectors | None = None, *, event: Hashable = None, level: float = 0.95
) -> pd.DataFrame:
    """The area under the ROC curve, with DeLong's interval. In R: ``pROC::ci.auc``.

    Higher scores always point to the event: a model worse than chance gets an area below 0.5.

    Parameters
    ----------
    x, predicted, event
        As for `roc`.
    level
        The confidence level.

    Examples
    --------
    >>> auc([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6]).round(3)
           model  estimate  std_error  conf_low  conf_high
    0  predicted     0.889      0.157     0.581        1.0
    """
    level = fraction("level", level)
    by_model = held_out_of(x, predicted, event, classes=True)
    warn_if_pooled(by_model)
    tables = []
    for held_out in by_model:
        metric = suited(METRICS["auc"], held_out.response, "auc")
        cases = held_out.pooled()
        estimate = pooled_estimate(metric, cases)
        se, low, high, _ = naive_interval(metric, cases, estimate, level)
        if np.isnan(estimate):
            warn("The AUC is undefined, because only one class occurs.")
        elif se == 0 and estimate in (0, 1):
            warn(f"The AUC is exactly {estimate:g}, so DeLong's interval has no width and understates the uncertainty.")
        tables.append((held_out, {"estimate": [estimate], "std_error": se, "conf_low": low, "conf_high": high}))
    return stack_scored(tables, level)
