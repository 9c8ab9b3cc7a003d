"""The columns that let a saved table of predictions give the answers of its result.

They all start with "rvalid_", and are added only where the other columns would not be enough. JSON keeps them whole
in any file format, since no reader takes quoted text for a number or for a missing value.
"""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import to_value
from rvalid.responses.distribution import Distribution
from rvalid.responses.numbers import predicted_numbers
from rvalid.results.held_out import HeldOut
from rvalid.results.stacking import repeated
from rvalid.text import clip

PREFIX = "rvalid_"
_SETTINGS = PREFIX + "settings"
_CALLED = PREFIX + "called"
_DISPERSION = PREFIX + "dispersion"
_LEVEL = PREFIX + "prediction_level"
_LABELS = ("model", "row", "group", "actual", "predicted")
# What pandas.read_csv takes for a missing value, a truth value or a number.
_NOT_READ_AS_TEXT = (
    r"(?i)\s*(|#n/a( n/a)?|#na|<na>|n/a|na|null|none|true|false|-?1\.#(ind|qnan)"
    r"|[+-]?(nan|inf|infinity|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?))\s*"
)


def columns_for_reading(held_out: HeldOut, ordinary: dict[str, Any]) -> dict[str, Any]:
    """What a table of these predictions needs besides its `ordinary` columns."""
    predictions, row = held_out.predictions, held_out.row
    settings = held_out.response.saved_settings()
    if held_out.threshold is not None:
        settings["threshold"] = held_out.threshold
    if predictions.scale != held_out.response.scale:
        settings["scale"] = predictions.scale
    if held_out.scheme.saved_as:
        settings["scheme"] = held_out.scheme.saved_as
    columns: dict[str, Any] = {}
    if settings:
        columns[_SETTINGS] = repeated(json.dumps(settings), len(row))
    if predictions.called is not None and predictions.values.shape[1] == 1:
        columns[_CALLED] = predictions.called.astype(int)
    distribution = predictions.distribution
    if distribution.dispersion is not None:
        columns[_DISPERSION] = distribution.dispersion
    if distribution.bounds is not None:
        columns |= {"lwr": distribution.bounds[:, 0], "upr": distribution.bounds[:, 1], _LEVEL: distribution.level}
    if (model := _quoted(pd.Index([held_out.label]))) is not None:
        columns[PREFIX + "model"] = model.take(np.zeros_like(row))
    for name, labels in (("row", held_out.labels), ("group", held_out.groups)):
        if labels is not None and (quoted := _quoted(labels)) is not None:
            columns[PREFIX + name] = quoted.take(row)
    for name in ("actual", "predicted"):
        if (quoted := _quoted(pd.Series(ordinary[name], copy=False))) is not None:
            columns[PREFIX + name] = quoted
    return columns


def _quoted(labels: pd.Index | pd.Series) -> pd.Index | None:
    """Text labels in quotes, if a reader could take any of them for something else."""
    if labels.dtype.kind not in "OU":
        return None
    codes, distinct = pd.factorize(labels, use_na_sentinel=False)
    text = pd.Index([label if isinstance(label, str) else None for label in distinct], dtype=object)
    if not text.dropna().astype(str).str.fullmatch(_NOT_READ_AS_TEXT).any():
        return None
    return text.map(json.dumps, na_action="ignore").take(codes)


def with_labels_restored(frame: pd.DataFrame) -> pd.DataFrame:
    """Put back the text that a file turned into something else, and the tuples that it turned into arrays."""
    for name in _LABELS:
        if name not in frame.columns or frame[name].ndim > 1:
            continue
        labels = frame[name]
        if labels.dtype.kind == "O" and pd.api.types.is_list_like(labels.iloc[0]):
            labels = labels.astype(object).map(tuple, na_action="ignore")
        if PREFIX + name in frame.columns:
            quoted = frame[PREFIX + name]
            lost = quoted.notna() & np.array([not isinstance(label, str) for label in labels])
            labels = labels.astype(object).mask(lost, quoted.map(parsed, na_action="ignore")).infer_objects()
        frame = frame.assign(**{name: labels})
    return frame


def saved_settings(frame: pd.DataFrame) -> dict[str, Any]:
    """The settings of one model's rows."""
    if _SETTINGS not in frame.columns:
        return {}
    first, *others = frame[_SETTINGS].unique()
    if others:
        raise RvalidError(
            "The rows of one model come from runs with different events, thresholds or families. Give each run its "
            "own 'model'."
        )
    return {} if pd.isna(first) else dict(parsed(first))


def saved_calls(frame: pd.DataFrame) -> Any:
    """The classes that one model's own rule decided on, or None if it has no such rule."""
    if _CALLED not in frame.columns or frame[_CALLED].isna().any():
        return None
    return frame[_CALLED].to_numpy(np.int16)


def saved_distribution(frame: pd.DataFrame) -> Distribution:
    """What one model's rows say of the spread about its predictions."""

    def numbers(*names: str) -> Floats | None:
        if not set(names) <= set(frame.columns) or frame[names[-1]].isna().all():
            return None
        return np.column_stack([predicted_numbers(to_value(frame[name], name)) for name in names])

    dispersion, intervals = numbers(_DISPERSION), numbers("lwr", "upr", _LEVEL)
    distribution = Distribution(None if dispersion is None else dispersion[:, 0])
    return distribution if intervals is None else replace(distribution, bounds=intervals[:, :2], level=intervals[0, 2])


def parsed(text: Any) -> Any:
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        raise RvalidError(
            f"A column that starts with {PREFIX!r} holds {clip(repr(text))}, which predictions() did not write. Save "
            "the table again, with the file's usual quoting."
        ) from None
