"""The table of metrics, with their intervals."""

from collections.abc import Hashable
from typing import overload

import numpy as np
import pandas as pd

from rvalid.arguments import Metrics, choice, flag, fraction, optional_threshold, whole
from rvalid.assess.bias_adjustment import adjusted_estimates
from rvalid.assess.cautions import warn_if_no_width, warn_if_pooled, warn_of_metrics
from rvalid.assess.full import full_intervals
from rvalid.assess.metric_tables import metric_table
from rvalid.assess.nested import nested_intervals
from rvalid.assess.sources import (
    Source,
    Vectors,
    assessments_and_metrics,
    assessments_of,
    require_every_class,
    stack_assessed,
)
from rvalid.assess.subgroups import subgroup_table
from rvalid.errors import RvalidError, warn
from rvalid.fits.fit_summary import FitSummary
from rvalid.frames import Data
from rvalid.metrics.catalogue import METRICS, suited
from rvalid.metrics.intervals import naive_interval, pooled_estimate
from rvalid.models.base.abilities import HasInference
from rvalid.models.base.model import Fit
from rvalid.resampling.assessment import Assessment
from rvalid.resampling.record import Run
from rvalid.resampling.validation import Validation, record_of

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
    record = None
    if isinstance(x, Validation) or interval != "naive" or adjust:
        record = record_of(x, "adjust" if interval == "naive" else f"interval={interval!r}")
    inference = x.trained.can(HasInference) if isinstance(x, Fit) else None
    if inference and metrics is None and threshold is None:
        return FitSummary(x, inference)
    assessments, chosen = assessments_and_metrics(x, metrics, event)
    if interval != "naive" or adjust:
        require_every_class(assessments, "adjust=" if adjust else f"interval={interval!r}")
    warn_of_metrics(assessments, chosen, threshold)
    tables = []
    for place, assessment in enumerate(assessments):
        run = record.runs[place] if record else None
        intervals = None
        if record and run and interval == "full":
            intervals = full_intervals(record, run, chosen, threshold, level)
        if record and run and interval == "nested":
            intervals = nested_intervals(record, run, chosen, threshold, level, nested_reps)
        table = metric_table(assessment, _apparent(assessment, run), chosen, threshold, level, intervals)
        if record and run and adjust:
            table["adjusted"] = adjusted_estimates(record, run, chosen, threshold)
        tables.append((assessment, table))
    result = stack_assessed(tables, level)
    warn_if_no_width(result)
    if record and record.scheme.measures_optimism:
        result.attrs["notes"] = (*result.attrs.get("notes", ()), _OUT_OF_BAG)
        if any(metric.needs_spread for metric in chosen):
            warn(_OUT_OF_BAG)
    return result


def _apparent(assessment: Assessment, run: Run | None) -> Assessment | None:
    if run is None:
        return assessment if assessment.in_sample else None
    if len(run.job.sample.response) == 0:  # A published model comes without its rows.
        return None
    try:
        return run.apparent.for_event(assessment.event)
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
    assessments = assessments_of(x, predicted, event, classes=True)
    warn_if_pooled(assessments)
    tables = []
    for assessment in assessments:
        metric = suited(METRICS["auc"], assessment.response, "auc")
        cases = assessment.pooled()
        estimate = pooled_estimate(metric, cases)
        se, low, high, _ = naive_interval(metric, cases, estimate, level)
        if np.isnan(estimate):
            warn("The AUC is undefined, because only one class occurs.")
        elif se == 0 and estimate in (0, 1):
            warn(f"The AUC is exactly {estimate:g}, so DeLong's interval has no width and understates the uncertainty.")
        tables.append((assessment, {"estimate": [estimate], "std_error": se, "conf_low": low, "conf_high": high}))
    return stack_assessed(tables, level)
