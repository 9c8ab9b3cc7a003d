"""The table of metrics, with their intervals."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice, flag, fraction, number, whole
from rvalid.assess.adjustment import adjusted_estimates
from rvalid.assess.nested import nested_intervals
from rvalid.assess.printout import FitSummary
from rvalid.assess.sources import binary_helds, helds_of, stack, warn_if_pooled, warn_if_scores
from rvalid.errors import RvalidError, warn
from rvalid.metrics.catalogue import DEFAULTS, METRICS, Metric, resolve
from rvalid.metrics.intervals import Interval, defined_mean, defined_sd
from rvalid.models.fits import Fit
from rvalid.models.linear.regression import TrainedRegression
from rvalid.resampling.assessment import Held, check_one_deviance
from rvalid.resampling.record import Run
from rvalid.resampling.validation import Validation, record_of
from rvalid.text import counted


def summary(
    x: Any,
    *,
    metrics: Any = None,
    threshold: float | None = None,
    level: float = 0.95,
    interval: str = "naive",
    adjust: bool = False,
    nested_reps: int = 50,
    event: Any = None,
) -> Any:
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
        ``"naive"`` treats the held-out errors as independent. ``"nested"`` uses nested cross-validation (Bates,
        Hastie and Tibshirani 2024) for the metrics that average a casewise loss.
    adjust
        Add `adjusted`, the bias-adjusted estimate of ``boot::cv.glm``, for those same metrics.
    nested_reps
        The repeats behind a nested interval.
    event
        For a frame, the value of `actual` that counts as the event.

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
    level, threshold = fraction("level", level), None if threshold is None else number("threshold", threshold)
    nested, adjust = choice("interval", interval, ["naive", "nested"]) == "nested", flag("adjust", adjust)
    record = (
        record_of(x, "interval='nested'" if nested else "adjust")
        if isinstance(x, Validation) or nested or adjust
        else None
    )
    if isinstance(x, Fit) and isinstance(x._trained.final, TrainedRegression) and metrics is None and threshold is None:
        return FitSummary(x)
    helds, chosen = helds_and_metrics(x, metrics, event)
    _warn(helds, chosen, threshold)
    tables = []
    for held, run in zip(helds, record.runs if record else [None] * len(helds), strict=True):
        table = _table(held, run, chosen, threshold, level, in_sample=isinstance(x, Fit))
        if record and run and nested:
            found = nested_intervals(
                record, run, chosen, threshold, level, whole("nested_reps", nested_reps, 2, 10_000)
            )
            for i, metric in enumerate(chosen):
                if metric.name in found:
                    table.loc[i, list(Interval._fields)] = list(found[metric.name])
        if record and run and adjust:
            table["adjusted"] = adjusted_estimates(record, run, chosen, threshold)
        tables.append((held.label, table))
    return stack(tables, level)


def helds_and_metrics(x: Any, metrics: Any, event: Any = None) -> tuple[list[Held], tuple[Metric, ...]]:
    """The predictions, and the metrics that were named, or that the run used, or that suit the response."""
    own = record_of(x, "This").metrics if isinstance(x, Validation) else ()
    chosen = None if metrics is None else resolve(metrics, own)
    needs = {metric.needs for metric in chosen or ()}
    classes = True if needs & {"scores", "probabilities"} else False if needs & {"numbers", "counts"} else None
    helds = helds_of(x, event=event, classes=classes)
    if chosen is None:
        chosen = own or resolve(DEFAULTS[helds[0].outcome.kind])
        if isinstance(x, Fit) and x.model.gives_scores:
            chosen = tuple(metric for metric in chosen if metric.needs != "probabilities")
    for held in helds:
        held.require_all(chosen)
    check_one_deviance(chosen, (held.outcome for held in helds))
    return helds, chosen


def _warn(helds: list[Held], metrics: tuple[Metric, ...], threshold: float | None) -> None:
    if ranked := [
        metric.name for metric in metrics if metric.name in ("auc", "average_precision", "calibration_slope")
    ]:
        warn_if_pooled(helds, ranked[0].replace("auc", "AUC"))
    if any(metric.needs == "scores" and metric.name not in ranked for metric in metrics):
        warn_if_scores(helds, threshold)
    certain = sum(int(np.isin(held.predicted, (0, 1)).sum()) for held in helds if held.outcome.kind == "binary")
    if certain and any(metric.name.startswith("calibration_") for metric in metrics):
        warn(f"The calibration intercept and slope leave out {counted(certain, 'prediction')} of exactly 0 or 1.")


def _table(
    held: Held, run: Run | None, metrics: tuple[Metric, ...], threshold: float | None, level: float, in_sample: bool
) -> pd.DataFrame:
    pooled = held.pooled(threshold)
    by_fold = held.by_fold(metrics, threshold) if held.folds is not None or held.trees else {}
    apparent = _apparent(run, threshold)
    rows = []
    for metric in metrics:
        estimate, folds = pooled.estimate(metric), by_fold.get(metric.name, np.empty(0))
        own = estimate if in_sample else np.nan if apparent is None else apparent.estimate(metric)
        rows.append(
            {
                "metric": metric.name,
                "estimate": estimate,
                **pooled.interval(metric, estimate, level)._asdict(),
                "fold_mean": defined_mean(folds),
                "fold_sd": defined_sd(folds),
                "apparent": own,
                "n": round(pooled.n),
            }
        )
    return pd.DataFrame(rows)


def _apparent(run: Run | None, threshold: float | None) -> Any:
    try:
        return None if run is None else run.apparent().pooled(threshold)
    except RvalidError as error:
        warn(f"There is no apparent value, because the model cannot be fitted to all the training rows: {error}")
        return None


def auc(x: Any, predicted: Any = None, *, event: Any = None, level: float = 0.95) -> pd.DataFrame:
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
    level, helds, tables = fraction("level", level), binary_helds(x, predicted, event, "auc"), []
    warn_if_pooled(helds)
    for held in helds:
        pooled = held.pooled()
        estimate = pooled.estimate(METRICS["auc"])
        se, low, high, _ = pooled.interval(METRICS["auc"], estimate, level)
        if np.isnan(estimate):
            warn("The AUC is undefined, because only one class occurs.")
        elif se == 0 and estimate in (0, 1):
            warn(f"The AUC is exactly {estimate:g}, so DeLong's interval has no width and understates the uncertainty.")
        tables.append((held.label, {"estimate": [estimate], "std_error": se, "conf_low": low, "conf_high": high}))
    return stack(tables, level)
