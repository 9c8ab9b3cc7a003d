"""Which columns of a table of predictions count cases, name clusters or hold follow-up. A name alone never decides."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.frames import per_row
from rvalid.results.saved_tables import PREFIX, parsed

STATED = PREFIX + "roles"
"""The column that lists the columns in use, where the table's layout does not show it."""

COLUMNS = {
    "counts": "weight",
    "groups": "group",
    "sampling_weights": "sampling_weight",
    "time": "time",
    "horizon": "horizon",
}
"""The column in which each of these arguments of `predictions` is saved."""

_MEANINGS = {
    "weight": ("count the cases in each row", "counts='weight'"),
    "group": ("name clusters of rows", "groups='group'"),
    "sampling_weight": ("weight the rows", "sampling_weights='sampling_weight'"),
    "time": ("be follow-up, with its 'horizon'", "time='time', horizon='horizon'"),
}
_KEYS = ("model", "rep", "fold", "row")
_OWN = (*_KEYS, "actual", "predicted", "family", "residual", *COLUMNS.values())


def with_roles(frame: pd.DataFrame, roles: Mapping[str, Any]) -> pd.DataFrame:
    """A user's table, with the columns that `roles` names under the names that `predictions` saves them by."""
    if ("time" in roles) != ("horizon" in roles):
        raise RvalidError("time and horizon go together: the follow-up, and by when `predicted` is the event's risk.")
    columns = {COLUMNS.get(role, role): _values(frame, given, role) for role, given in roles.items()}
    return frame.assign(**columns, **{STATED: json.dumps([name for name in columns if name in COLUMNS.values()])})


def _values(frame: pd.DataFrame, given: Any, role: str) -> Any:
    if role in COLUMNS and isinstance(given, int | float | np.number):
        return given
    return per_row(frame, given, role).array


def has_saved_layout(frame: pd.DataFrame) -> bool:
    return STATED in frame.columns or set(_KEYS[1:]) <= set(frame.columns)


def without_namesakes(frame: pd.DataFrame) -> pd.DataFrame:
    """One model's rows, without the columns that only share a name with a role. If that is unclear, refuse."""
    present = [name for name in COLUMNS.values() if name in frame.columns and frame[name].notna().to_numpy().any()]
    if STATED in frame.columns and frame[STATED].notna().all():
        in_use = parsed(frame[STATED].iloc[0])
    else:
        in_use = [name for name in present if was_written_by_a_run(frame, name)]
        doubtful = set(present) - set(in_use) - (set() if "horizon" in present else {"time"})
        if names := [name for name in _MEANINGS if name in doubtful]:
            raise _unclear(names)
    unused = [name for name in COLUMNS.values() if name not in in_use] + ([] if has_saved_layout(frame) else ["family"])
    return frame.drop(columns=unused, errors="ignore")


def was_written_by_a_run(frame: pd.DataFrame, name: str) -> bool:
    """Whether a column is where `predictions` writes it, and was not joined on from the data."""
    if not has_saved_layout(frame):
        return False
    columns = list(frame.columns)
    between = columns[columns.index("predicted") : columns.index(name)]
    if not all(each in _OWN or each.startswith((PREFIX, "prob_")) for each in between):
        return False
    if name == "weight" and frame["fold"].notna().any() and not frame.get("model", pd.Series()).eq("predicted").any():
        # A run writes weights only for binomial trials, whose `actual` is a share.
        actual = frame["actual"]
        return bool(actual.dtype.kind == "f" and actual.dropna().between(0, 1).all())
    return name != "time" or "horizon" in columns


def _unclear(names: list[str]) -> RvalidError:
    meanings = "; ".join(f"{name!r} may {_MEANINGS[name][0]}" for name in names)
    arguments = ", ".join(_MEANINGS[name][1] for name in names)
    return RvalidError(
        f"The column {meanings}, or may be a variable like any other. If it has that role, pass "
        f"predictions(table, {arguments}). If not, pass predictions(table, actual='actual'), or drop it."
    )
