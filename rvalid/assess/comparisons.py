"""Paired comparisons of models that predicted the same rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arguments import fraction, number
from rvalid.assess.sources import helds_of, stack, warn_if_pooled, warn_if_scores
from rvalid.assess.summaries import helds_and_metrics
from rvalid.errors import RvalidError, warn
from rvalid.metrics.catalogue import PRIMARY, Metric, resolve_one
from rvalid.metrics.intervals import critical, defined_mean, p_value
from rvalid.models.preparation import same_trials
from rvalid.resampling.assessment import Held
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
    level, threshold = fraction("level", level), None if threshold is None else number("threshold", threshold)
    helds, metrics = helds_and_metrics(
        x, _default_metric(helds_of(x, event=event)) if metric is None else metric, event
    )
    chosen = resolve_one(metrics)
    if len(helds) < 2:
        raise RvalidError(
            "compare needs two or more models. Validate a dict of them together, as in cv({'a': a, 'b': b}, data)."
        )
    base = next((held for held in helds if reference is None or held.label == reference), None)
    if base is None:
        raise RvalidError(
            f"reference must be {quoted((held.label for held in helds), last='or')}, not {clip(repr(reference))}."
        )
    if chosen.needs == "scores" and chosen.name not in ("auc", "average_precision"):
        warn_if_scores(helds, threshold)
    by_folds = _folds_can_be_scored(base, chosen, threshold)
    if not by_folds and chosen.name == "auc":
        warn_if_pooled(helds)
    tables = []
    for held in helds:
        test = (_corrected_t if by_folds else _paired)(_aligned(held, base), base, chosen, threshold)
        se = np.nan if held is base else test.std_error
        half = critical(level, test.df) * se
        with np.errstate(all="ignore"):
            p = 1.0 if se == 0 == test.difference else p_value(np.float64(test.difference) / se, test.df)
        tables.append(
            (
                held.label,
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


def _default_metric(helds: list[Held]) -> str:
    kinds = {held.outcome.kind for held in helds}
    if kinds == {"binary"} and not all(held.are_probabilities for held in helds):
        return "auc"
    return PRIMARY[kinds.pop() if len(kinds) == 1 else "numeric"]


def _aligned(held: Held, base: Held) -> Held:
    """A model's predictions in the reference's order, provided that rows, folds and actual values all agree."""

    def keys(side: Held, row: Any) -> Any:
        columns = np.array([side.reps[side.part], (side.reps if side.folds is None else side.folds)[side.part], row])
        return columns, np.lexsort(columns)

    (mine, my_order), (theirs, their_order) = (
        keys(held, base.labels.get_indexer(held.labels)[held.row]),
        keys(base, base.row),
    )
    pair = f"{clip(str(held.label))!r} and {clip(str(base.label))!r}"
    if not np.array_equal(mine[:, my_order], theirs[:, their_order]):
        raise RvalidError(
            f"{pair} were not tested on the same rows and folds, so they cannot be paired. Validate them together, "
            "as in cv({'a': a, 'b': b}, data); for oob, grow enough trees to score every row."
        )
    if not np.allclose(held.actual[my_order], base.actual[their_order], rtol=1e-12, atol=0):
        raise RvalidError(f"{pair} have different actual values on the same rows, so their errors cannot be compared.")
    sides = ((held, my_order), (base, their_order))
    if not same_trials(*(None if s.outcome.trials is None else s.outcome.trials[s.row[order]] for s, order in sides)):
        raise RvalidError(f"{pair} have different weights on the same rows, so their errors cannot be compared.")
    predicted = np.empty(len(base.row))
    predicted[their_order] = held.predicted[my_order]
    return replace(base, predicted=predicted, threshold=held.threshold, trees=None)


def _folds_can_be_scored(held: Held, metric: Metric, threshold: float | None) -> bool:
    """A fold of one row gives a mean loss, but no RMSE or AUC that stands for the whole."""
    if held.folds is None or (held.leaves_one_out and not (metric.loss and metric.form != "root")):
        return False
    return int(np.isfinite(held.by_fold((metric,), threshold)[metric.name]).sum()) > 1


def _corrected_t(held: Held, base: Held, metric: Metric, threshold: float | None) -> _Test:
    """Nadeau and Bengio (2003): folds share training rows, so their variance does not fall as 1 / J."""
    mine, theirs = (side.by_fold((metric,), threshold)[metric.name] for side in (held, base))
    sizes = np.bincount(base.part, minlength=len(mine))
    defined = np.isfinite(mine - theirs)
    if (lost := int(np.sum(~defined & (sizes > 0)))) and not np.array_equal(held.predicted, base.predicted):
        warn(f"The comparison leaves out {counted(lost, 'fold')} in which {metric.name} is undefined.")
    differences, tested = (mine - theirs)[defined], sizes[sizes > 0].mean()
    others = len(np.unique(base.row)) - tested
    if len(differences) < 2 or others <= 0:
        return _paired(held, base, metric, threshold)
    se = np.sqrt((1 / len(differences) + tested / others) * differences.var(ddof=1))
    return _Test(defined_mean(mine[defined]), differences.mean(), se, len(differences) - 1, "corrected t")


def _paired(held: Held, base: Held, metric: Metric, threshold: float | None) -> _Test:
    mine, theirs = held.pooled(threshold), base.pooled(threshold)
    estimate = mine.estimate(metric)
    difference = estimate - theirs.estimate(metric)
    if metric.influence is None or not np.isfinite(difference):
        return _Test(estimate, difference, np.nan, None, "none")
    se = mine.std_error(mine.influence(metric) - theirs.influence(metric), metric.interval == "delong")
    method = (
        "delong" if metric.interval == "delong" else "paired t" if metric.loss and metric.form != "root" else "delta"
    )
    if mine.cluster is not None:
        return _Test(estimate, difference, se, mine.clusters - 1, f"{method}, clustered")
    return _Test(estimate, difference, se, mine.n - 1 if method == "paired t" else None, method)
