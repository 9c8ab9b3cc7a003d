"""Whether a run's folds hold pairs to compare, and the columns that keep a saved table's AUC where they do not."""

from dataclasses import replace
from typing import Any

import numpy as np

from rvalid.responses.predicted import Predictions
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.results.saved_tables import PREFIX
from rvalid.splits.pairs import hold_pairs

_FOLD = PREFIX + "pair_fold"


def lacks_pairs(run: Run) -> bool:
    """Whether the AUC and the concordance need other folds than the run's own."""
    return not (run.scheme.pools_pairs or hold_pairs(run.splits, run.scheme.structure, run.sample.response))


def _names(held_out: HeldOut) -> list[str]:
    """The columns of the predictions, which for several classes are one a class."""
    if held_out.event is not None:
        return [f"{PREFIX}pair_prob_{held_out.event}"]
    if held_out.response.has_several_classes:
        return [f"{PREFIX}pair_prob_{name}" for name in held_out.response.classes]
    return [PREFIX + "pair_predicted"]


def columns_of_pairs(held_out: HeldOut, paired: HeldOut) -> dict[str, Any]:
    """Beside each entry, its row's fold and predictions in `paired`. Those that were not made are missing."""
    assert paired.folds is not None
    by_row = np.full((len(held_out.labels), 1 + paired.predictions.values.shape[1]), np.nan)
    rows = held_out.labels.get_indexer(paired.labels)[paired.row]
    by_row[rows] = np.column_stack([paired.folds[paired.part], paired.predictions.values])
    return dict(zip([_FOLD, *_names(held_out)], by_row[held_out.row].T, strict=True))


def saved_pairs(held_out: HeldOut) -> HeldOut | None:
    """The predictions in those columns, if a table has them."""
    names = [_FOLD, *_names(held_out)]
    if held_out.frame is None or held_out.positions is None or not set(names) <= set(held_out.frame.columns):
        return None
    saved = held_out.frame[names].iloc[held_out.positions].to_numpy(float, na_value=np.nan)
    entries = np.unique(held_out.row, return_index=True)[1]
    entries = entries[~np.isnan(saved[entries]).any(axis=1)]
    if len(entries) == 0:
        return None
    folds, part = np.unique(saved[entries, 0].astype(int), return_inverse=True)
    predictions = Predictions.given(saved[entries, 1:], held_out.predictions.scale)
    return replace(held_out.take(entries), predictions=predictions, part=part, reps=np.ones_like(folds), folds=folds)
