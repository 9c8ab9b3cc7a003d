"""Reading predictions that were saved, or made elsewhere: a frame, or two vectors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError, warn
from rvalid.formula.values.columns import to_value
from rvalid.frames import as_frame, column, row_labels
from rvalid.responses.binary import is_classes
from rvalid.responses.kinds import read_response, restored
from rvalid.responses.numbers import numeric_response
from rvalid.responses.response import PredictionTable
from rvalid.results.held_out import HeldOut
from rvalid.results.read_vectors import paired
from rvalid.results.saved_tables import PREFIX, saved_calls, saved_settings, with_labels_restored
from rvalid.splits.structure import sampling_weights_at
from rvalid.text import clip, counted, quoted
from rvalid.threads import captured_warnings

_COLUMNS = (
    "model",
    "rep",
    "fold",
    "row",
    "actual",
    "predicted",
    "weight",
    "group",
    "family",
    "residual",
    "sampling_weight",
)
_UNNAMED = "predicted"


def as_predictions(x: Any, predicted: Any, event: Any) -> pd.DataFrame:
    """The frame itself, or one made of the vectors."""
    if predicted is not None:
        return paired(x, predicted, event)
    if not (hasattr(x, "columns") or isinstance(x, Mapping)):
        raise RvalidError(
            "Expected a result, a fit, a frame with columns 'actual' and 'predicted', or two vectors, "
            f"not one {type(x).__name__}."
        )
    return as_frame(x, "The table of predictions")


def read_predictions(frame: pd.DataFrame, event: Any, classes: bool | None) -> list[HeldOut]:
    """The predictions of each model in a frame."""
    given = with_labels_restored(frame)
    frame = restored(given)
    actual, predicted = (to_value(column(frame, name), name) for name in ("actual", "predicted"))
    has_own_columns = {"rep", "fold", "row"} <= set(frame.columns)
    is_saved = has_own_columns and "model" in frame.columns
    keys = [frame[name] for name in ("model", "rep") if name in frame.columns]
    if keys and "row" not in frame.columns:
        frame = frame.assign(row=frame.groupby(keys, dropna=False, sort=False).cumcount().to_numpy())
    labels = None if "row" in frame.columns else row_labels(frame)
    kept = np.arange(len(frame))
    if (absent := actual.missing() | predicted.missing()).any():
        if absent.all():
            raise RvalidError("No rows have both actual and predicted.")
        warn(f"Dropped {counted(int(absent.sum()), 'row')} where actual or predicted is missing.")
        kept = np.flatnonzero(~absent)
        frame, actual, predicted = frame.iloc[kept], actual.take(kept), predicted.take(kept)
        labels = None if labels is None else labels[kept]
    if not has_own_columns:
        frame = _without_namesakes(PredictionTable(frame, actual, predicted, None, event, classes))
    if "model" not in frame.columns:
        table = PredictionTable(frame, actual, predicted, _trials(frame), event, classes, saved_settings(frame))
        return [replace(_one_model(_UNNAMED, table, labels), frame=given, positions=kept)]
    if classes is None and not is_classes(actual) and "weight" not in frame.columns:
        classes = False  # One model's values may be 0 and 1 by chance.
    codes, names = pd.factorize(column(frame, "model"), use_na_sentinel=False)
    found = []
    for code, name in enumerate(names.tolist()):
        rows = np.flatnonzero(codes == code)
        own = frame.iloc[rows]
        table = PredictionTable(
            own, actual.take(rows), predicted.take(rows), _trials(own), event, classes, saved_settings(own), is_saved
        )
        found.append(replace(_one_model(name, table, None), frame=given, positions=kept[rows]))
    return found


def _without_namesakes(table: PredictionTable) -> pd.DataFrame:
    """In a table of the user's own, `weight` may be kilograms and `group` a treatment."""
    frame = table.frame
    special = [name for name in ("weight", "group") if name in frame.columns]
    if special and _has_other_columns(table):
        warn(
            f"Ignored {quoted(special)}, which in a table with other columns may mean anything. To have 'weight' "
            "count cases or 'group' cluster the errors, pass only those columns with 'actual' and 'predicted'."
        )
        return frame.drop(columns=special)
    return frame


def _has_other_columns(table: PredictionTable) -> bool:
    """Whether there is a column that `predictions` would not write for this kind of response."""
    frame = table.frame
    others = {name for name in frame.columns if name not in _COLUMNS and not name.startswith(PREFIX)}
    if not others:
        return False
    if "model" in frame.columns:
        first = np.flatnonzero(pd.factorize(column(frame, "model"), use_na_sentinel=False)[0] == 0)
        table = replace(
            table, frame=frame.iloc[first], actual=table.actual.take(first), predicted=table.predicted.take(first)
        )
    with captured_warnings():
        response, predictions = read_response(table)
    return not others <= response.saved_columns(predictions).keys()


def _numbers(frame: pd.DataFrame, name: str) -> Floats:
    return numeric_response(name, to_value(column(frame, name), name)).values


def _trials(frame: pd.DataFrame) -> Floats | None:
    if "weight" not in frame.columns:
        return None
    trials = _numbers(frame, "weight")
    odd = trials[~((trials >= 0) & (trials < np.inf) & (trials == np.rint(trials)))]
    if len(odd) or not trials.any():
        raise RvalidError(f"The column 'weight' counts cases, so it must be whole numbers, not {[*odd, 0][0]:g}.")
    return trials


def _one_model(label: Any, table: PredictionTable, labels: pd.Index | None) -> HeldOut:
    """Without `labels`, the column `row` says which entries are of the same row."""
    frame = table.frame
    response, predictions = read_response(table)
    predictions = replace(predictions, scale=table.saved.get("scale", predictions.scale))
    if (called := saved_calls(frame)) is not None:
        predictions = replace(predictions, called=called)
    groups = column(frame, "group") if "group" in frame.columns else None
    if groups is not None and groups.isna().any():
        raise RvalidError("The column 'group' has missing values. Fill them in, or drop the column.")
    named = "sampling_weight" if "sampling_weight" in frame.columns else None
    weights = sampling_weights_at(frame, np.arange(len(frame)), named)
    held_out = HeldOut.of_rows(
        label, response, predictions, groups=groups, sampling_weights=weights, threshold=table.saved.get("threshold")
    )
    held_out = _by_row(held_out, frame) if labels is None else replace(held_out, labels=labels)
    return _in_folds(held_out, frame) if {"rep", "fold"} & set(frame.columns) else held_out


def _by_row(entries: HeldOut, frame: pd.DataFrame) -> HeldOut:
    row, labels = pd.factorize(column(frame, "row"), use_na_sentinel=False)
    first = np.unique(row, return_index=True)[1]
    response = entries.response.take(first)
    if not response.take(row).same_values(entries.response):
        raise RvalidError(
            f"In {clip(str(entries.label))!r} one row has different actual values. "
            "Add a column 'row' that names each case."
        )
    groups = None if entries.groups is None else entries.groups.iloc[first]
    weights = None if entries.sampling_weights is None else entries.sampling_weights[first]
    return replace(entries, response=response, labels=labels, row=row, groups=groups, sampling_weights=weights)


def _in_folds(held_out: HeldOut, frame: pd.DataFrame) -> HeldOut:
    rep, reps = _numbered(frame, "rep")
    fold, folds = _numbered(frame, "fold")
    pairs, part = np.unique(rep * len(folds) + fold, return_inverse=True)
    if held_out.rows_repeat and not pd.Index(part * len(held_out.labels) + held_out.row).is_unique:
        raise RvalidError(
            f"{clip(str(held_out.label))!r} predicts a row twice in one fold. If several runs were stacked, give "
            "each its own 'model' or 'rep'."
        )
    has_folds = "fold" in frame.columns and frame["fold"].notna().any()
    numbers = folds[pairs % len(folds)] if has_folds else None
    return replace(held_out, part=part, reps=reps[pairs // len(folds)], folds=numbers)


def _numbered(frame: pd.DataFrame, name: str) -> tuple[Ints, Ints]:
    """Codes for a column's labels, and each label's number: itself if it is a whole number, else its rank."""
    if name not in frame.columns:
        return np.zeros(len(frame), int), np.ones(1, int)
    codes, labels = pd.factorize(column(frame, name), sort=True, use_na_sentinel=False)
    if labels.dtype.kind in "iu" and not labels.hasnans:
        return codes, labels.to_numpy(int)
    return codes, np.arange(1, len(labels) + 1)
