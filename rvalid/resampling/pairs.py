"""The predictions that a metric of pairs is scored on, where a run's own folds are too small to hold pairs."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import pandas as pd

from rvalid.metrics.metric import Metric
from rvalid.models.base.fold_results import FoldResults
from rvalid.resampling.loop import run_again
from rvalid.results.held_out import HeldOut
from rvalid.results.pairs import lacks_pairs, saved_pairs
from rvalid.results.run import Run
from rvalid.splits.folds import Splits
from rvalid.splits.pairs import folds_for_pairs

_SOLVED: WeakKeyDictionary[FoldResults, tuple[Splits, FoldResults]] = WeakKeyDictionary()


def scored_by(held_out: HeldOut, metric: Metric) -> HeldOut:
    """The predictions that give a metric's estimate."""
    return for_pairs(held_out) if metric.compares_pairs else held_out


def for_pairs(held_out: HeldOut) -> HeldOut:
    """The same predictions if their folds hold pairs, and otherwise those of folds made for the purpose."""
    is_one_fit = len(held_out.reps) == 1 and len(held_out.row) > 1
    if is_one_fit:
        return held_out
    if held_out.run is None:
        return saved_pairs(held_out) or held_out
    if not lacks_pairs(held_out.run):
        return held_out
    paired = HeldOut.of_run(run_for_pairs(held_out.run))
    return held_out.alike(paired) if len(paired.row) else held_out


def run_for_pairs(run: Run) -> Run:
    """The run itself, or else the same model on stratified folds. Those are fitted once, on first need."""
    if not lacks_pairs(run):
        return run
    scheme, groups = run.scheme, run.groups
    if (blocks := scheme.blocks(run.splits)) is not None and len(run.splits) < run.splits.n:
        scheme = replace(scheme, structure=replace(scheme.structure, groups=blocks))
        groups = pd.Series(blocks)
    if run.results not in _SOLVED:
        splits = folds_for_pairs(scheme.structure, run.sample.response)
        _SOLVED[run.results] = splits, run_again(run, splits=splits, sample=replace(run.sample, errors="skip"))
    splits, results = _SOLVED[run.results]
    return replace(
        run, scheme=replace(scheme, folds_may_be_blocks=False), groups=groups, splits=splits, results=results
    )
