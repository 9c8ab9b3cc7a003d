"""Reading follow-up as a user gives it: the horizons, which status is the event, and the columns of a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import check_class, number
from rvalid.errors import RvalidError
from rvalid.formula.functions.memory import Memory
from rvalid.formula.functions.survival import SurvivalTimes, surv
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.vectors import Factor, as_factor
from rvalid.frames import column
from rvalid.responses.response import PredictionTable
from rvalid.responses.two_levels import event_position
from rvalid.text import clip, counted, quoted

Horizons = float | Sequence[float]
_MOST_HORIZONS = 200


def checked_horizons(horizon: Any) -> tuple[float, ...]:
    """One time or several, in rising order."""
    given = list(horizon) if pd.api.types.is_list_like(horizon) else [horizon]
    if not 1 <= len(given) <= _MOST_HORIZONS:
        raise RvalidError(f"horizon must be a time, or a list of 1 to {_MOST_HORIZONS} times, not {len(given):,}.")
    horizons = sorted(number("horizon", each) for each in given)
    for i, each in enumerate(horizons):
        if not 0 < each < np.inf:
            raise RvalidError(f"horizon must be a time above 0, not {each:g}.")
        if each in horizons[:i]:
            raise RvalidError(f"horizon has {each:g} twice. Give each time once.")
    return tuple(horizons)


def checked_horizon(horizon: Any) -> float | tuple[float, ...]:
    """As a model keeps it: a number, unless there are several."""
    horizons = checked_horizons(horizon)
    return horizons[0] if len(horizons) == 1 else horizons


def written(numbers: float | Sequence[float]) -> str:
    """As in a call: 5, or [1, 3, 5]."""
    return f"[{', '.join(map(written, numbers))}]" if isinstance(numbers, Sequence) else f"{numbers:g}"


def event_and_states(name: str, times: SurvivalTimes, event: Any) -> tuple[int, tuple[str, ...]]:
    """The code of the event, and the labels of all the codes if there are competing risks."""
    check_class("event", event)
    states, name = times.states, clip(name)
    if event is None:
        if times.is_indicator:
            return 1, ()
        if len(states) > 2:
            raise RvalidError(
                f"The status of {name} holds {quoted(states)}, so there are competing risks. Name the one to predict "
                f"with event=, as in coxph(..., event={_as_argument(states[1])}). If the others are all censoring, or "
                "all the event, compare instead, as in Surv(time, status > 0)."
            )
        raise RvalidError(
            f"The status of {name} holds {quoted(states)}, where it is usually 0/1, 1/2 or logical. Say which value "
            f"is the event, as in event={_as_argument(states[-1])}."
        )
    code = event_position(name, event, states)
    if len(states) <= 2 and states != ("1", "2"):
        return code, ()
    if not times.first_is_censored:
        usual = " If 1 is censoring and 2 the event, leave out event=." if times.is_indicator else ""
        raise RvalidError(
            f"The status of {name} holds {quoted(states)}, and nothing says which of them is censoring.{usual} For "
            "competing risks code censoring as 0, or make it the first level of a Categorical or a factor, as in "
            "factor(status, levels = c('censored', 'relapse', 'death')), even if no row has it."
        )
    if code == 0:
        raise RvalidError(f"event={event!r} is the first value of the status of {name}, which stands for censoring.")
    return code, states if len(states) > 2 else ()


def _as_argument(label: str) -> str:
    return label if label.isdigit() else repr(label)


def times_in_table(table: PredictionTable) -> SurvivalTimes | None:
    """The follow-up in a table's columns `time` and `actual`, or None if the table is of another kind."""
    if not {"time", "horizon"} <= set(table.frame.columns):
        return None
    time = to_value(column(table.frame, "time"), "time")
    if absent := int(time.missing().sum()):
        raise RvalidError(f"The column 'time' is missing in {counted(absent, 'row')}. Drop those rows.")
    status = table.actual
    if states := table.saved.get("states"):
        status = replace(as_factor(status).conform(states, "actual"), origin="declared")
    try:
        times = surv(Memory({}, "", {}), time, status)
    except RvalidError as error:
        raise RvalidError(f"In Surv(time, actual): {str(error).rstrip('.')}.") from error
    return replace(times, merged=table.saved.get("merged", ""))


def horizon_in_table(table: PredictionTable) -> float:
    given = table.setting("horizon")
    value = to_value(pd.Series([given]), "horizon")
    if isinstance(value, Factor) or not value.values[0] > 0:
        raise RvalidError(
            f"The column 'horizon' must be a time in the units of 'time', not {quoted([given])}. It says by when "
            "'predicted' is the risk of the event."
        )
    return float(value.values[0])
