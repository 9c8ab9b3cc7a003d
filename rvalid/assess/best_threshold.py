"""The threshold that is best by some rule, and how the act of choosing it does on other rows."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from rvalid.arguments import choice, number
from rvalid.arrays import Floats, Ints, Mask
from rvalid.assess.curves import with_both_classes
from rvalid.errors import RvalidError, warn
from rvalid.metrics.cases import sums
from rvalid.results.held_out import HeldOut
from rvalid.results.sources import Source, Vectors
from rvalid.results.stacking import stack_scored

_ROUNDING = 1e-12
"""Rates and merits that differ by less are equal."""
_FOLDS = 10
_MOST_WORK = 20_000_000
"""Folds times predictions. Beyond it, as where there are no folds, the rows are dealt into ten."""


class _ThresholdRule(NamedTuple):
    name: str
    at_least: float
    cost_fp: float
    cost_fn: float

    def best(self, events: Floats, others: Floats, first: int) -> int | None:
        """How many runs of tied scores to call events, and at least `first`, given each run's weights from the top."""
        sensitivity = np.append(0, np.cumsum(events)) / events.sum()
        specificity = 1 - np.append(0, np.cumsum(others)) / others.sum()
        merit = self._merit(sensitivity, specificity, events.sum() / others.sum())[first:]
        if merit.max() == -np.inf:
            return None
        return first + int(np.argmax(merit >= merit.max() - _ROUNDING * abs(merit.max())))

    def _merit(self, sensitivity: Floats, specificity: Floats, odds: float) -> Floats:
        if self.name == "youden":
            return sensitivity + specificity
        if self.name == "f1":
            return 2 * odds * sensitivity / (odds * (1 + sensitivity) + 1 - specificity)
        if self.name == "cost":
            return -(self.cost_fp * (1 - specificity) + self.cost_fn * odds * (1 - sensitivity))
        kept, other = (sensitivity, specificity) if self.name == "sensitivity" else (specificity, sensitivity)
        allowed = kept >= self.at_least - _ROUNDING
        return np.where(allowed & (other == other[allowed].max(initial=0)), kept, -np.inf)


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

    Parameters
    ----------
    x, predicted, event
        As for `roc`.
    rule
        ``"youden"`` maximises sensitivity + specificity, and ``"f1"`` the F1 score. ``"sensitivity"`` and
        ``"specificity"`` keep that rate `at_least` some value and maximise the other. ``"cost"`` minimises the
        total of `cost_fp` for each false positive and `cost_fn` for each false negative. Ties go to the highest
        threshold.

    Returns
    -------
    DataFrame
        `sensitivity` and `specificity` are those of the rows that chose the threshold, which flatter it. Quote
        `cv_sensitivity` and `cv_specificity`: each fold is called at the threshold chosen without its rows.
        Predictions that have no folds are dealt into ten.

    Examples
    --------
    >>> best_threshold([0, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6], rule="sensitivity", at_least=0.9)
    model: predicted
    threshold  sensitivity  specificity  cv_sensitivity  cv_specificity
            3            1       0.6667          0.6667          0.6667
    """
    choice("rule", rule, ["youden", "f1", "sensitivity", "specificity", "cost"])
    if (at_least is not None) != (rule in ("sensitivity", "specificity")):
        raise RvalidError("at_least goes with rule='sensitivity' or 'specificity', and those rules need it.")
    if (cost_fp is not None or cost_fn is not None) != (rule == "cost"):
        raise RvalidError("cost_fp and cost_fn go with rule='cost', and that rule needs at least one of them.")
    chosen = _ThresholdRule(
        rule,
        0 if at_least is None else number("at_least", at_least, 0, 1),
        1 if cost_fp is None else number("cost_fp", cost_fp, 0, 1e300),
        1 if cost_fn is None else number("cost_fn", cost_fn, 0, 1e300),
    )
    views = with_both_classes(x, predicted, event, "best_threshold")
    return stack_scored((view, pd.DataFrame([_row(view, chosen)])) for view in views)


def _row(view: HeldOut, rule: _ThresholdRule) -> dict[str, float]:
    runs = view.cases("all").ranking
    first = int(runs.score[0] == np.inf)  # With infinite scores no threshold calls nothing an event.
    best = rule.best(runs.events, runs.others, first)
    if best is None:
        raise RvalidError(f"No threshold gives a {rule.name} of at least {rule.at_least}.")
    if best == 0:
        warn("By this rule it is best to call no case an event, so the threshold is infinite.")
    cv_sensitivity, cv_specificity = _cross_validated(view, rule, first)
    return {
        "threshold": runs.score[best - 1] if best else np.inf,
        "sensitivity": runs.events[:best].sum() / runs.events.sum(),
        "specificity": runs.others[best:].sum() / runs.others.sum(),
        "cv_sensitivity": cv_sensitivity,
        "cv_specificity": cv_specificity,
    }


def _cross_validated(view: HeldOut, rule: _ThresholdRule, first: int) -> Floats:
    """The sensitivity and specificity. A fold is passed over if the other rows cannot choose a threshold."""
    cases = view.cases("all")
    places = np.arange(len(cases.ranking.score), dtype=float)
    run = cases.ranking.by_case(places, places, cases.actual).astype(np.intp)
    weight = np.ones(len(run)) if cases.weight is None else cases.weight
    by_class = np.array([weight * (cases.actual == 1), weight * (cases.actual != 1)])
    right, tried = np.zeros(2), np.zeros(2)
    for tested, left_out in _folds(view):
        events, others = (sums(weights * ~left_out, run, len(places)) for weights in by_class)
        if events.any() and others.any() and (best := rule.best(events, others, first)) is not None:
            called = run[tested] < best
            right += np.sum(by_class[:, tested] * [called, ~called], axis=1)
            tried += by_class[:, tested].sum(axis=1)
    return right / np.where(tried > 0, tried, np.nan)


def _folds(view: HeldOut) -> Iterator[tuple[Mask, Mask]]:
    """The cases that each fold tests, and every case of the same rows, which other repeats predicted too."""
    rows = view.case_rows
    fold: Ints = view.cases("fold").part
    if view.folds is None or not 1 < len(view.folds) <= _MOST_WORK / len(rows):
        unit = pd.factorize(rows if view.groups is None else view.groups.iloc[rows])[0]
        fold = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % _FOLDS
    for each in np.unique(fold):
        tested = fold == each
        yield tested, np.isin(rows, rows[tested]) if view.rows_repeat else tested
