"""A classifier across thresholds: its confusion table, ROC and precision-recall curves, and the best threshold."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice, number, optional_threshold
from rvalid.arrays import Floats
from rvalid.assess.cautions import require_threshold, warn_if_pooled
from rvalid.errors import RvalidError, warn
from rvalid.metrics.pooling import population
from rvalid.metrics.ranks import class_sizes
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import Source, Vectors, events_of, held_out_of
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
        once in all.

    Examples
    --------
    >>> confusion([1, 1, 0, 0], [0.9, 0.4, 0.5, 0.1])
           model  predicted  actual         outcome  n
    0  predicted          1       1   true positive  1
    1  predicted          1       0  false positive  1
    2  predicted          0       0   true negative  1
    3  predicted          0       1  false negative  1
    """
    threshold = optional_threshold(threshold)
    by_model = held_out_of(x, predicted, event, classes=True)
    tables = [(each, _confusion(each, threshold)) for each in by_model]
    require_threshold(by_model, threshold)
    return stack_scored(tables)


def _confusion(held_out: HeldOut, threshold: float | None) -> dict[str, Any]:
    cells = held_out.response.confusion_cells()
    classes = held_out.response.classes or (0, 1)  # An lm of zeros and ones names none.
    cases = held_out.cases("all", threshold)
    size = len(classes)
    table = np.bincount(size * cases.called.astype(int) + cases.actual.astype(int), cases.weight, size**2)
    counts = table.reshape(size, size)[cells["predicted"], cells["actual"]]
    if held_out.rows_repeat:
        counts = counts * population(held_out.pooled()) / counts.sum()
    elif np.all(counts == np.rint(counts)):
        counts = counts.astype(int)
    labels = {name: [classes[place] for place in cells[name]] for name in ("predicted", "actual")}
    return cells | labels | {"n": counts}


def with_both_classes(x: Any, predicted: Any, event: Any, purpose: str) -> list[HeldOut]:
    views = [view.counted() for view in events_of(x, predicted, event, purpose)]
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
           model  threshold  sensitivity  specificity  fpr
    0  predicted        inf          0.0          1.0  0.0
    1  predicted        0.8          0.5          1.0  0.0
    2  predicted        0.2          1.0          0.0  1.0
    """
    views = with_both_classes(x, predicted, event, "roc")
    if by is None:
        warn_if_pooled(views, "An ROC curve")
        return stack_scored((view, _roc(view, False)) for view in views)
    choice("by", by, ["fold"])
    if any(not view.has_folds for view in views):
        raise RvalidError("by='fold' needs folds, and these predictions have none.")
    return stack_scored((view, _roc(view.folded, True)) for view in views)


def _roc(view: HeldOut, by_fold: bool) -> dict[str, Any]:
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


def best_threshold(
    x: Source | Vectors,
    predicted: Vectors | None = None,
    *,
    event: Hashable = None,
    rule: str = "youden",
    at_least: float | None = None,
    cost_fp: float | None = None,
    cost_fn: float | None = None,
) -> pd.DataFrame:
    """The threshold that is best by some rule. In R: ``pROC::coords(r, "best")``.

    Choose a threshold on training predictions and judge it on others. The sensitivity and specificity shown here
    come from the rows that chose it, and so are optimistic.

    Parameters
    ----------
    x, predicted, event
        As for `roc`.
    rule
        ``"youden"`` maximises sensitivity + specificity, and ``"f1"`` the F1 score. ``"sensitivity"`` and
        ``"specificity"`` keep that rate `at_least` some value and maximise the other. ``"cost"`` minimises the
        total of `cost_fp` for each false positive and `cost_fn` for each false negative. Ties go to the highest
        threshold.

    Examples
    --------
    >>> best_threshold([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6], rule="sensitivity", at_least=0.9).round(2)
           model  threshold  sensitivity  specificity
    0  predicted        3.0          1.0         0.67
    """
    choice("rule", rule, ["youden", "f1", "sensitivity", "specificity", "cost"])
    if (at_least is not None) != (rule in ("sensitivity", "specificity")):
        raise RvalidError("at_least goes with rule='sensitivity' or 'specificity', and those rules need it.")
    if (cost_fp is not None or cost_fn is not None) != (rule == "cost"):
        raise RvalidError("cost_fp and cost_fn go with rule='cost', and that rule needs at least one of them.")
    floor = 0 if at_least is None else number("at_least", at_least, 0, 1) - 1e-12
    costs = [
        1 if cost is None else number(name, cost, 0, 1e300)
        for name, cost in (("cost_fp", cost_fp), ("cost_fn", cost_fn))
    ]
    tables = []
    for view in with_both_classes(x, predicted, event, "best_threshold"):
        curve = _roc(view, False)
        events, others = class_sizes(view.cases("all"))
        # With infinite scores no threshold calls nothing an event.
        first = int(curve["threshold"][1] == np.inf)
        merit = _merit(rule, curve["sensitivity"], curve["specificity"], events[0] / others[0], floor, costs)[first:]
        if merit.max() == -np.inf:
            raise RvalidError(f"No threshold gives a {rule} of at least {at_least}.")
        best = first + int(np.argmax(merit >= merit.max() - 1e-13 * abs(merit.max())))
        if best == 0:
            warn("By this rule it is best to call no case an event, so the threshold is infinite.")
        tables.append((view, {name: curve[name][[best]] for name in ("threshold", "sensitivity", "specificity")}))
    return stack_scored(tables)


def _merit(
    rule: str, sensitivity: Floats, specificity: Floats, odds: float, floor: float, costs: list[float]
) -> Floats:
    if rule == "youden":
        return sensitivity + specificity
    if rule == "f1":
        return 2 * odds * sensitivity / (odds * (1 + sensitivity) + 1 - specificity)
    if rule == "cost":
        return -(costs[0] * (1 - specificity) + costs[1] * odds * (1 - sensitivity))
    kept, other = (sensitivity, specificity) if rule == "sensitivity" else (specificity, sensitivity)
    allowed = kept >= floor
    return np.where(allowed & (other == other[allowed].max(initial=0)), kept, -np.inf)
