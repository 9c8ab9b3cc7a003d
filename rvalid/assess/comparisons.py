"""Paired comparisons of models that predicted the same rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arguments import fraction, optional_threshold
from rvalid.assess.cautions import warn_if_pooled, warn_if_scores
from rvalid.assess.sources import assessments_and_metrics, assessments_of, stack
from rvalid.errors import RvalidError, warn
from rvalid.metrics.catalogue import main_metric, resolve_one
from rvalid.metrics.intervals import (
    critical,
    defined_mean,
    method_for,
    p_value,
    pooled_estimate,
    pooled_influence,
    sandwich_error,
)
from rvalid.metrics.metric import Metric
from rvalid.resampling.assessment import Assessment
from rvalid.text import clip, counted, quoted


class _Test(NamedTuple):
    estimate: float
    difference: float
    std_error: float
    df: float | None
    method: str


def compare(
    x: Any,
    *,
    reference: Any = None,
    metric: Any = None,
    threshold: float | None = None,
    level: float = 0.95,
    event: Any = None,
) -> pd.DataFrame:
    """Each model less a reference model, with a paired test. In R: ``pROC::roc.test`` or ``caret::diff.resamples``.

    Over several folds the test is Nadeau and Bengio's corrected t on the folds' differences, and `estimate` is the
    mean over folds. On one test set it is DeLong's test for the AUC, the paired t test for a mean of casewise
    losses, and the delta method otherwise.

    Parameters
    ----------
    x
        A result with several models, or a frame with `model`, `row`, `actual` and `predicted`.
    reference
        The model to subtract. By default the first.
    metric
        By default `mse`, `deviance` for counts, or `log_loss` for classes; `auc` where there are only scores.
    threshold, level, event
        As for `summary`.

    Examples
    --------
    >>> models = {"line": lm("mpg ~ horsepower"), "curve": lm("mpg ~ poly(horsepower, 2)")}
    >>> compare(cv(models, dataset("auto"), seed=1)).difference.round(1).tolist()
    [0.0, -5.0]
    """
    level = fraction("level", level)
    threshold = optional_threshold(threshold)
    assessments, metrics = assessments_and_metrics(
        x, _default_metric(assessments_of(x, event=event)) if metric is None else metric, event
    )
    chosen = resolve_one(metrics)
    if len(assessments) < 2:
        raise RvalidError(
            "compare needs two or more models. Validate a dict of them together, as in cv({'a': a, 'b': b}, data)."
        )
    base = next((assessment for assessment in assessments if reference is None or assessment.label == reference), None)
    if base is None:
        raise RvalidError(
            f"reference must be {quoted((each.label for each in assessments), last='or')}, not {clip(repr(reference))}."
        )
    if chosen.uses == "threshold":
        warn_if_scores(assessments, threshold)
    by_folds = _folds_can_be_scored(base, chosen, threshold)
    if not by_folds and chosen.pooling_biases:
        warn_if_pooled(assessments, chosen.label)
    tables = []
    for assessment in assessments:
        test = (_corrected_t if by_folds else _paired)(_aligned(assessment, base), base, chosen, threshold)
        se = np.nan if assessment is base else test.std_error
        half = critical(level, test.df) * se
        with np.errstate(all="ignore"):
            p = 1.0 if se == 0 == test.difference else p_value(np.float64(test.difference) / se, test.df)
        tables.append(
            (
                assessment.label,
                {
                    "reference": [base.label],
                    "metric": chosen.name,
                    "estimate": test.estimate,
                    "difference": test.difference,
                    "std_error": se,
                    "conf_low": test.difference - half,
                    "conf_high": test.difference + half,
                    "p_value": p,
                    "method": test.method,
                },
            )
        )
    return stack(tables, level)


def _default_metric(assessments: list[Assessment]) -> Metric:
    return main_metric([each.response for each in assessments], all(each.are_probabilities for each in assessments))


def _aligned(assessment: Assessment, base: Assessment) -> Assessment:
    """A model's predictions in the reference's order, provided that rows, folds and actual values all agree."""

    def keys(side: Assessment, row: Any) -> Any:
        columns = np.array([side.reps[side.part], (side.reps if side.folds is None else side.folds)[side.part], row])
        return columns, np.lexsort(columns)

    (mine, my_order), (theirs, their_order) = (
        keys(assessment, base.labels.get_indexer(assessment.labels)[assessment.row]),
        keys(base, base.row),
    )
    pair = f"{clip(str(assessment.label))!r} and {clip(str(base.label))!r}"
    if not np.array_equal(mine[:, my_order], theirs[:, their_order]):
        raise RvalidError(
            f"{pair} were not tested on the same rows and folds, so they cannot be paired. Validate them together, "
            "as in cv({'a': a, 'b': b}, data); for oob, grow enough trees to score every row."
        )
    if not assessment.response.take(assessment.row[my_order]).same_values(base.response.take(base.row[their_order])):
        raise RvalidError(f"{pair} have different actual values on the same rows, so their errors cannot be compared.")
    if not assessment.response.take(assessment.row[my_order]).same_trials(base.response.take(base.row[their_order])):
        raise RvalidError(f"{pair} have different weights on the same rows, so their errors cannot be compared.")
    entries = np.empty(len(base.row), int)
    entries[their_order] = my_order
    return replace(base, predictions=assessment.predictions.take(entries), threshold=assessment.threshold, trees=None)


def _folds_can_be_scored(assessment: Assessment, metric: Metric, threshold: float | None) -> bool:
    """A fold of one row gives a mean loss, but no RMSE or AUC that stands for the whole."""
    if assessment.folds is None or (assessment.leaves_one_out and not metric.is_linear_in_loss):
        return False
    return int(np.isfinite(assessment.by_fold((metric,), threshold)[metric.name]).sum()) > 1


def _corrected_t(assessment: Assessment, base: Assessment, metric: Metric, threshold: float | None) -> _Test:
    """Nadeau and Bengio (2003): folds share training rows, so their variance does not fall as 1 / J."""
    mine, theirs = (side.by_fold((metric,), threshold)[metric.name] for side in (assessment, base))
    sizes = np.bincount(base.part, minlength=len(mine))
    defined = np.isfinite(mine - theirs)
    if (lost := int(np.sum(~defined & (sizes > 0)))) and not np.array_equal(assessment.predicted, base.predicted):
        warn(f"The comparison leaves out {counted(lost, 'fold')} in which {metric.name} is undefined.")
    differences, tested = (mine - theirs)[defined], sizes[sizes > 0].mean()
    others = len(np.unique(base.row)) - tested
    if len(differences) < 2 or others <= 0:
        return _paired(assessment, base, metric, threshold)
    se = np.sqrt((1 / len(differences) + tested / others) * differences.var(ddof=1))
    return _Test(defined_mean(mine[defined]), differences.mean(), se, len(differences) - 1, "corrected t")


def _paired(assessment: Assessment, base: Assessment, metric: Metric, threshold: float | None) -> _Test:
    mine, theirs = assessment.pooled(threshold), base.pooled(threshold)
    estimate = pooled_estimate(metric, mine)
    difference = estimate - pooled_estimate(metric, theirs)
    if metric.influence is None or not np.isfinite(difference):
        return _Test(estimate, difference, np.nan, None, "none")
    se = sandwich_error(mine, pooled_influence(metric, mine) - pooled_influence(metric, theirs), metric.by_class)
    if metric.is_linear_in_loss:
        method, df = "paired t", mine.n - 1
    else:
        method, df = metric.interval if metric.by_class else "delta", None
    return _Test(estimate, difference, se, df if mine.cluster is None else mine.clusters - 1, method_for(mine, method))
