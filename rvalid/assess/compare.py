"""Paired comparisons of models that predicted the same rows."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import OneMetric, choice, fraction, optional_threshold
from rvalid.arrays import Ints
from rvalid.assess.cautions import require_threshold, warn_if_no_pairs, warn_if_pooled
from rvalid.assess.chosen_metrics import held_out_and_metrics, main_among
from rvalid.errors import RvalidError
from rvalid.intervals.choice import method_for
from rvalid.intervals.method import Difference, Method
from rvalid.metrics.catalogue import resolve_one
from rvalid.metrics.metric import Metric
from rvalid.models.base.model import Fit, Model
from rvalid.quantiles import critical, p_value
from rvalid.resampling.pairs import scored_by
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import Source, held_out_of
from rvalid.results.stacking import stack
from rvalid.text import clip, quoted

_TOGETHER = "as in cv({'a': a, 'b': b}, data)"


def compare(
    x: Source,
    *others: Source,
    reference: Hashable = None,
    metric: OneMetric | None = None,
    threshold: float | None = None,
    level: float = 0.95,
    event: Hashable = None,
    interval: str = "auto",
) -> pd.DataFrame:
    """Each model less a reference model, with a paired test. In R: ``pROC::roc.test`` or ``caret::diff.resamples``.

    The estimates are those of `summary`, and the test has the variance of its interval. On one test set that is
    DeLong's test for the AUC, the paired t test for a mean of casewise losses, and the delta method otherwise.

    Parameters
    ----------
    x
        A result with several models, or a frame with `model`, `row`, `actual` and `predicted`.
    others
        Refused, with advice: models are compared within one result.
    reference
        The model to subtract. By default the first.
    metric
        By default `mse` for numbers, and `log_loss` for classes and counts. Where a model has no distribution for its
        counts it is `deviance`, and where there are only scores, `auc`.
    threshold, level, event
        As for `summary`.
    interval
        As for `summary`. Over several folds ``"naive"`` is Nadeau and Bengio's corrected t test, which needs no
        further fit but misses more real differences. A saved table gets it by default.

    Returns
    -------
    DataFrame
        `method` names the test. `pooled_difference` is the same as `difference`.

    Examples
    --------
    >>> models = {"line": lm("mpg ~ horsepower"), "curve": lm("mpg ~ poly(horsepower, 2)")}
    >>> compare(cv(models, dataset("auto"), seed=1)).difference.round(1).tolist()
    [0.0, -5.0]
    """
    _refuse_separate_models(x, others)
    level = fraction("level", level)
    threshold = optional_threshold(threshold)
    choice("interval", interval, ["auto", "naive", "full"])
    if metric is None:
        metric = main_among((), held_out_of(x, event=event))
    every, metrics = held_out_and_metrics(x, metric, event)
    chosen = resolve_one(metrics)
    if chosen.uses == "threshold":
        require_threshold(every, threshold)
    if chosen.compares_pairs:
        warn_if_no_pairs(every, chosen)
    elif chosen.uses == "ranks":
        warn_if_pooled(every, chosen.label)

    tables = []
    tests = []
    scored = [scored_by(each, chosen) for each in every]
    for held_out in scored:
        rivals = [each for each in scored if each.keys == held_out.keys]
        if len(rivals) == 1 and held_out.keys and len({each.label for each in scored}) > 1:
            where = ", ".join(f"{key} {value}" for key, value in held_out.keys.items())
            raise RvalidError(f"Only {clip(str(held_out.label))!r} has {where}, so it cannot be compared with another.")
        base = rivals[_place_of(reference, rivals)]
        found = _difference(method_for(base, interval), held_out, base, chosen, threshold)
        table = {"reference": [base.label], "metric": chosen.name, **_columns(found, level), **held_out.keys}
        tables.append((held_out.label, table))
        tests.append(found.words)
    result = stack(tables, level)
    result.attrs["notes"] = tuple(dict.fromkeys(remark for each in every for remark in each.remarks([chosen])))
    result.attrs["tests"] = tuple(filter(None, dict.fromkeys(tests)))
    return result


def _difference(
    method: Method, held_out: HeldOut, base: HeldOut, metric: Metric, threshold: float | None
) -> Difference:
    if held_out is base:
        return method.difference(base, base, metric, threshold)._replace(std_error=np.nan)
    return method.difference(_aligned(held_out, base), base, metric, threshold)


def _refuse_separate_models(x: Any, others: tuple[Any, ...]) -> None:
    members = [x]
    if isinstance(x, dict):
        members = list(x.values())
    elif isinstance(x, list | tuple):
        members = list(x)
    if any(isinstance(each, Fit | Model) for each in [*members, *others]):
        raise RvalidError(
            "compare takes a validation of several models, not the models themselves: write "
            "compare(cv({'a': fit1, 'b': fit2}, data)). To test nested fits on their training rows, use "
            "anova(fit1, fit2)."
        )
    if others or any(isinstance(each, pd.DataFrame) for each in members if each is not x):
        raise RvalidError(
            f"compare takes one result, and its options by name. Validate the models together, {_TOGETHER}, or for "
            "results on the same folds pass pd.concat([predictions(a), predictions(b)])."
        )


def _place_of(reference: Any, by_model: list[HeldOut]) -> int:
    labels = [each.label for each in by_model]
    if len(labels) < 2:
        raise RvalidError(f"compare needs two or more models. Validate a dict of them together, {_TOGETHER}.")
    if reference is None:
        return 0
    if reference not in labels:
        raise RvalidError(f"reference must be {quoted(labels, last='or')}, not {clip(repr(reference))}.")
    return labels.index(reference)


def _pair(held_out: HeldOut, base: HeldOut) -> str:
    return f"{clip(str(held_out.label))!r} and {clip(str(base.label))!r}"


def _keys(held_out: HeldOut, row: Ints) -> Ints:
    """The repeat, the fold and the row of each prediction."""
    folds = held_out.reps if held_out.folds is None else held_out.folds
    return np.array([held_out.reps[held_out.part], folds[held_out.part], row])


def _aligned(held_out: HeldOut, base: HeldOut) -> HeldOut:
    """A model's predictions in the reference's order, provided that rows, folds and actual values all agree."""
    pair = _pair(held_out, base)
    my_keys = _keys(held_out, base.labels.get_indexer(held_out.labels)[held_out.row])
    their_keys = _keys(base, base.row)
    my_order = np.lexsort(my_keys)
    their_order = np.lexsort(their_keys)
    if not np.array_equal(my_keys[:, my_order], their_keys[:, their_order]):
        raise RvalidError(
            f"{pair} were not tested on the same rows and folds, so they cannot be paired. Validate them together, "
            f"{_TOGETHER}; for oob, grow enough trees to score every row."
        )
    mine = held_out.response.take(held_out.row[my_order])
    theirs = base.response.take(base.row[their_order])
    if not mine.same_values(theirs):
        problem = f"{pair} have different actual values on the same rows, so their errors cannot be compared."
        raise RvalidError(f"{problem} {mine.matching_advice}".strip())
    if not mine.same_trials(theirs):
        raise RvalidError(f"{pair} have different weights on the same rows, so their errors cannot be compared.")
    entries = np.empty(len(base.row), int)
    entries[their_order] = my_order
    predictions = mine.as_predictions_of(theirs, held_out.predictions.take(entries))
    like_base = replace(base.predicting(predictions.numbers), predictions=predictions)
    return replace(like_base, label=held_out.label, threshold=held_out.threshold, run=held_out.run)


def _columns(test: Difference, level: float) -> dict[str, Any]:
    half = critical(level, test.df) * test.std_error
    if test.difference == 0 and test.std_error == 0:
        chance = 1.0
    else:
        with np.errstate(all="ignore"):
            chance = p_value(np.float64(test.difference) / test.std_error, test.df)
    return {
        "estimate": test.estimate,
        "difference": test.difference,
        "std_error": test.std_error,
        "conf_low": test.difference - half,
        "conf_high": test.difference + half,
        "p_value": chance,
        "method": test.method,
        "pooled_difference": test.difference,
    }
