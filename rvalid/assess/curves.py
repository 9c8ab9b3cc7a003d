"""A classifier across thresholds: its confusion table, and its ROC and precision-recall curves."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice, optional_threshold
from rvalid.arrays import Floats
from rvalid.assess.cautions import require_threshold, warn_if_pooled
from rvalid.errors import RvalidError
from rvalid.intervals.bootstrap import apparent_of, resampled_and_original, subtracts_optimism
from rvalid.metrics.cases import Cases
from rvalid.metrics.pooling import defined_mean
from rvalid.metrics.ranks import class_sizes
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import Source, Vectors, held_out_of
from rvalid.results.stacking import stack_scored


def confusion(
    x: Source | Vectors, predicted: Vectors | None = None, *, event: Hashable = None, threshold: float | None = None
) -> pd.DataFrame:
    """The confusion table, with a row for each pair of classes. In R: ``table(predicted, actual)``.

    Parameters
    ----------
    x, predicted, event
        As for `roc`.
    threshold
        A prediction at or above it is an event. By default the run's threshold, or 0.5.

    Returns
    -------
    DataFrame
        `predicted`, `actual`, for two classes `outcome`, and `n`. A row that was predicted several times counts
        once in all. After a bootstrap each actual class is divided as the estimates of `summary` say.

    Examples
    --------
    >>> confusion([1, 1, 0, 0], [0.9, 0.4, 0.5, 0.1])
    model: predicted
               actual
    predicted  1  0
    1          1  1
    0          1  1
    """
    threshold = optional_threshold(threshold)
    by_model = held_out_of(x, predicted, event, classes=True)
    tables = [(each, _confusion(each, threshold)) for each in by_model]
    require_threshold(by_model, threshold)
    return stack_scored(tables)


def _confusion(held_out: HeldOut, threshold: float | None) -> dict[str, Any]:
    cells = held_out.response.confusion_cells()
    classes = held_out.response.classes or (0, 1)  # An lm of zeros and ones names none.
    size = len(classes)
    counts = _counts(held_out, threshold, size)[cells["predicted"], cells["actual"]]
    if not held_out.rows_repeat and np.all(counts == np.rint(counts)):
        counts = counts.astype(int)
    labels = {name: [classes[place] for place in cells[name]] for name in ("predicted", "actual")}
    return cells | labels | {"n": counts}


def _counts(held_out: HeldOut, threshold: float | None, size: int) -> Floats:
    """A row for each class called, and a column for each actual one, which adds up to that class's cases."""
    (table,) = _tables(held_out.cases("all", threshold), size)
    if not held_out.rows_repeat and not held_out.scheme.corrects_optimism:
        return np.asarray(table)
    whole = apparent_of(held_out) if held_out.scheme.corrects_optimism else held_out
    cases = whole.pooled(threshold)
    sampling = 1.0 if cases.sampling is None else cases.sampling
    totals = np.round([cases.count(sampling * (cases.actual == code)) for code in range(size)], 9)
    if subtracts_optimism(held_out):
        gaps = np.concatenate(
            [
                _rates(_tables(resampled.cases("fold", threshold), size))
                - _rates(_tables(original.cases("fold", threshold), size))
                for _, resampled, original in resampled_and_original(held_out)
            ]
        )
        table = np.maximum(_rates(_tables(cases, size))[0] - np.apply_along_axis(defined_mean, 0, gaps), 0)
    return np.asarray(np.nan_to_num(_rates(table)) * totals)


def _tables(cases: Cases, size: int) -> Floats:
    cell = (cases.part * size + cases.called) * size + cases.actual.astype(int)
    return np.bincount(cell, cases.weight, cases.parts * size**2).reshape(-1, size, size).astype(float)


def _rates(tables: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(tables / tables.sum(axis=-2, keepdims=True))


def with_both_classes(x: Any, predicted: Any, event: Any, purpose: str) -> list[HeldOut]:
    """Each model's view of each event, for a verb that needs cases with the event and without."""
    by_model = held_out_of(x, predicted, event, classes=True)
    views = [view.counted() for held_out in by_model for view in held_out.as_events(purpose)]
    mixed = [view for view in views if np.ptp(view.cases("all").actual) > 0]
    for view in views:
        # Of several classes, one that no test row has merely goes without a curve.
        if view not in mixed and (view.event is None or not mixed):
            only = view.response.classes[int(view.cases("all").actual[0])]
            raise RvalidError(f"{purpose} needs both classes, but every case is {only!r}.")
    return mixed


def roc(
    x: Source | Vectors, predicted: Vectors | None = None, *, event: Hashable = None, by: str | None = None
) -> pd.DataFrame:
    """The ROC curve. In R: ``pROC::roc(direction = "<")``.

    The predictions of all folds are pooled, so that a threshold means one thing. `auc` and `plot_roc` compare only
    the rows that one fit scored, so their area can be a little larger than this curve's.

    Parameters
    ----------
    x
        A result, a fit, a frame with `actual` and `predicted`, or the actual classes as a vector.
    predicted
        With a vector of classes, the scores. Higher ones point to the event; the curve is never flipped. Or a
        matrix or frame with the probability of each class.
    event
        For a frame or vectors, the class that counts as the event. By default 1, True or the second level. Of
        three or more classes each is set against the rest, and named in a column `event`, unless this picks one.
    by
        ``"fold"`` gives a curve for each fold, with `rep` and `fold` columns.

    Returns
    -------
    DataFrame
        `threshold`, from infinity down through every distinct score, with `sensitivity`, `specificity` and `fpr`.

    Examples
    --------
    >>> roc([0, 1, 1], [0.2, 0.2, 0.8])
    model: predicted
    threshold  sensitivity  specificity  fpr
     Inf             0.000            1    0
       0.8000        0.500            1    0
       0.2000        1.000            0    1
    """
    views = with_both_classes(x, predicted, event, "roc")
    if by is None:
        warn_if_pooled(views, "An ROC curve")
        return stack_scored((view, roc_columns(view)) for view in views)
    choice("by", by, ["fold"])
    if any(not view.has_folds for view in views):
        raise RvalidError("by='fold' needs folds, and these predictions have none.")
    return stack_scored((view, roc_columns(view.folded, by_fold=True)) for view in views)


def roc_columns(view: HeldOut, by_fold: bool = False) -> dict[str, Any]:
    cases = view.cases("fold" if by_fold else "all")
    runs = cases.ranking
    events, others = class_sizes(cases)
    heads = np.flatnonzero(np.diff(runs.part, prepend=-1))
    part = np.insert(runs.part, heads, runs.part[heads])
    with np.errstate(invalid="ignore"):
        fp = np.insert(runs.fp, heads, 0)
        rates = {
            "sensitivity": np.insert(runs.tp, heads, 0) / events[part],
            "specificity": (others[part] - fp) / others[part],
            "fpr": fp / others[part],
        }
    keys = {"rep": view.reps[part], "fold": view.folds[part]} if by_fold and view.folds is not None else {}
    return keys | {"threshold": np.insert(runs.score, heads, np.inf)} | rates


def pr_curve(x: Source | Vectors, predicted: Vectors | None = None, *, event: Hashable = None) -> pd.DataFrame:
    """The precision-recall curve, with a row for every distinct score. In R: ``yardstick::pr_curve``.

    Parameters
    ----------
    x, predicted, event
        As for `roc`.

    Examples
    --------
    >>> pr_curve([0, 1, 1], [0.2, 0.2, 0.8]).round(2)
           model  threshold  recall  precision
    0  predicted        0.8     0.5       1.00
    1  predicted        0.2     1.0       0.67
    """
    views = with_both_classes(x, predicted, event, "pr_curve")
    tables = []
    warn_if_pooled(views, "A precision-recall curve")
    for view in views:
        runs = view.cases("all").ranking
        columns = {"threshold": runs.score, "recall": runs.tp / runs.tp[-1], "precision": runs.tp / (runs.tp + runs.fp)}
        tables.append((view, columns))
    return stack_scored(tables)
