"""Reading predictions that were saved, or made elsewhere: a frame, or two vectors."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError, warn
from rvalid.formula.strays import check_totals
from rvalid.formula.values.columns import Table, to_value
from rvalid.frames import as_frame, column, row_labels
from rvalid.responses.binary import is_classes
from rvalid.responses.kinds import read_response, restored
from rvalid.responses.numbers import numeric_response
from rvalid.responses.response import PredictionTable
from rvalid.results.held_out import HeldOut
from rvalid.results.read_vectors import look_swapped, paired
from rvalid.results.roles import has_saved_layout, without_namesakes
from rvalid.results.saved_tables import saved_calls, saved_distribution, saved_settings, with_labels_restored
from rvalid.results.scheme import SAVED, SUPPLIED
from rvalid.splits.structure import sampling_weights_at
from rvalid.text import clip, counted

_UNNAMED = "predicted"


def as_predictions(x: Any, predicted: Any, event: Any, wants_classes: bool | None) -> pd.DataFrame:
    """The frame itself, or one made of the vectors."""
    if predicted is not None:
        return paired(x, predicted, event)
    if not (hasattr(x, "columns") or isinstance(x, Mapping)):
        raise RvalidError(
            "Expected a result, a fit, a frame with columns 'actual' and 'predicted', or two vectors, "
            f"not one {type(x).__name__}."
        )
    frame = as_frame(x, "The table of predictions")
    if (
        not has_saved_layout(frame)
        and {"actual", "predicted"} <= set(frame.columns)
        and wants_classes
        and look_swapped(column(frame, "actual"), column(frame, "predicted"))
    ):
        raise RvalidError("The column 'actual' looks like scores, and 'predicted' like classes. Swap their names.")
    return frame


def read_predictions(frame: pd.DataFrame, event: Any, classes: bool | None) -> list[HeldOut]:
    """The predictions of each model in a frame, and of each of its horizons if it has several."""
    given = with_labels_restored(frame)
    frame = restored(given)
    actual, predicted = (to_value(column(frame, name), name) for name in ("actual", "predicted"))
    absent = actual.missing() | predicted.missing()
    if absent.all():
        raise RvalidError("No rows have both actual and predicted.")
    if absent.any():
        warn(f"Dropped {counted(int(absent.sum()), 'row')} where actual or predicted is missing.")
    check_totals(Table({"actual": actual, "predicted": predicted}, len(frame), ()), frame, np.flatnonzero(~absent))
    if classes is None and "model" in frame.columns and not is_classes(actual.take(np.flatnonzero(~absent))):
        classes = None if "weight" in frame.columns else False  # One model's values may be 0 and 1 by chance.
    found = []
    for label, keys, own, positions in _parts(frame):
        kept = np.flatnonzero(~absent[positions])
        if len(kept) == 0:
            continue
        if len(kept) < len(own):
            own, positions = own.iloc[kept], positions[kept]
        values = (actual, predicted) if len(own) == len(frame) else (actual.take(positions), predicted.take(positions))
        table = PredictionTable(own, *values, _trials(own), event, classes, saved_settings(own), _is_saved(own))
        labels = None if "row" in own.columns else row_labels(frame)[positions]
        found.append(replace(_one_model(label, table, labels), keys=keys, frame=given, positions=positions))
    return found


def _is_saved(frame: pd.DataFrame) -> bool:
    return {"model", "rep", "fold", "row"} <= set(frame.columns)


def _parts(frame: pd.DataFrame) -> Iterator[tuple[Any, dict[str, Any], pd.DataFrame, Ints]]:
    """The label, the keys, the rows and their positions, for each thing that is scored on its own."""
    for label, positions in _by_value(frame, "model", _UNNAMED):
        of_model = without_namesakes(frame if len(positions) == len(frame) else frame.iloc[positions])
        horizons = _by_value(of_model, "horizon", None)
        for horizon, within in horizons:
            own = of_model if len(horizons) == 1 else of_model.iloc[within]
            if "row" not in own.columns and (len(own) < len(frame) or {"model", "rep"} & set(own.columns)):
                # Each model and each repeat lists the same rows in the same order.
                repeats = own["rep"].to_numpy() if "rep" in own.columns else np.zeros(len(own))
                own = own.assign(row=own.groupby(repeats, dropna=False, sort=False).cumcount().to_numpy())
            yield label, {"horizon": horizon} if len(horizons) > 1 else {}, own, positions[within]


def _by_value(frame: pd.DataFrame, name: str, default: Any) -> list[tuple[Any, Ints]]:
    """The positions of each value of a column, in order of appearance."""
    if name not in frame.columns:
        return [(default, np.arange(len(frame)))]
    codes, values = pd.factorize(column(frame, name), use_na_sentinel=False)
    return [(value, np.flatnonzero(codes == code)) for code, value in enumerate(values.tolist())]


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
    predictions = replace(
        predictions, scale=table.saved.get("scale", predictions.scale), distribution=saved_distribution(frame)
    )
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
    held_out = replace(held_out, scheme=SAVED.get(table.saved.get("scheme", ""), SUPPLIED))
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
