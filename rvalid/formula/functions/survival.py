"""`Surv` and `strata`, from R's survival package."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.functions.memory import Memory
from rvalid.formula.functions.operators import check_lengths
from rvalid.formula.syntax import Node, names_in
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor, labels_of, logical, vector
from rvalid.text import listing, quoted

_ZERO_ONE, _ONE_TWO = ("0", "1"), ("1", "2")
_MOST_STATES = 10
"""A status with more values than this is taken for a measurement in the wrong place."""


@dataclass(frozen=True, eq=False)
class SurvivalTimes(Numbers):
    """Right-censored times. The status is a position in `states`, which are the labels of how follow-up can end.

    `first_is_censored` is false where nothing says so, as for text. `merged` names the values of a column that the
    status treats alike as censoring, if it was made by a comparison such as `status == 1`.
    """

    states: tuple[str, ...] = _ZERO_ONE
    first_is_censored: bool = True
    merged: str = ""

    @property
    def time(self) -> Floats:
        return self.values[:, 0]

    @property
    def status(self) -> Floats:
        return self.values[:, 1]

    @property
    def is_indicator(self) -> bool:
        """Whether the status is logical, 0/1 or 1/2, which in R all mean censoring and then the event."""
        return self.states in (_ZERO_ONE, _ONE_TWO)


def surv(memory: Memory, time: Value, time2: Any = None, event: Any = None, type: Any = None) -> SurvivalTimes:
    """R's `Surv`. As there, the status may come second or be named `event`, and without one every time is an event."""
    if type is not None and labels_of(type) != ["right"]:
        raise RvalidError(f"only right-censored times are supported, not type = {quoted(labels_of(type))}")
    if time2 is not None and event is not None:
        raise RvalidError(
            "(start, stop] intervals are not supported, only right-censored times. Give each subject one row, "
            "and write Surv(time, status)"
        )
    times = _times(time)
    status = event if time2 is None else time2
    if status is None:
        status = logical([True])
    check_lengths(time, status)
    own = _states(status)
    known, first_is_censored = memory.learn(None, lambda: (own, _starts_with_censoring(status, own)))
    values = np.column_stack(np.broadcast_arrays(times, _codes(status, own, known)))
    return SurvivalTimes(values, names=("time", "status"), states=known, first_is_censored=first_is_censored)


def _times(time: Value) -> Floats:
    if isinstance(time, Numbers) and time.kind == "date":
        raise RvalidError(
            "the time must be a duration, not a date; subtract the start, as in Surv(end - start, status)"
        )
    if isinstance(time, Numbers) and time.kind == "logical":
        raise RvalidError("the time is TRUE or FALSE; the order is Surv(time, status)")
    times = vector(time)
    wrong = times[(times < 0) | np.isinf(times)]
    if len(wrong):
        raise RvalidError(
            f"a time must be finite and not negative, but one is {wrong[0]:g}. Correct such rows, or drop them"
        )
    return times


def _states(status: Value) -> tuple[str, ...]:
    """The values that a status can have, in order."""
    if isinstance(status, Factor):
        if status.suspicion:
            raise RvalidError(status.suspicion)
        states = status.used() if status.origin == "text" else status.levels
        is_codes = True
    else:
        seen = np.unique(vector(status)[~status.missing()])
        for coding in (_ZERO_ONE, _ONE_TWO):
            if np.isin(seen, np.array(coding, float)).all():
                return coding
        states = tuple(labels_of(Numbers(seen[: _MOST_STATES + 1])))
        is_codes = bool(np.all(seen == np.rint(seen)))
    if len(states) > _MOST_STATES or not is_codes:
        raise RvalidError(
            f"the status must say how follow-up ended, in at most {_MOST_STATES} codes, but it holds "
            f"{listing(states[:4])} among others. The order is Surv(time, status)"
        )
    return states


def _starts_with_censoring(status: Value, states: tuple[str, ...]) -> bool:
    """A factor's order was chosen, where that of text is only the alphabet's."""
    return status.origin != "text" if isinstance(status, Factor) else states[0] == "0"


def _codes(status: Value, own: tuple[str, ...], known: tuple[str, ...]) -> Floats:
    """Positions among the `known` states, which are the training rows' and may differ from these rows' `own`."""
    if isinstance(status, Numbers) and {own, known} <= {_ZERO_ONE, _ONE_TWO}:
        # New rows whose status is all 1 do not show their coding, so they take that of the training rows.
        hides_coding = status.kind != "logical" and not (status.values == 0).any()
        return vector(status) - (own == _ONE_TWO or (known == _ONE_TWO and hides_coding))
    factor = as_factor(status)
    if unseen := [label for label in factor.used() if label not in known]:
        raise RvalidError(
            f"the status holds {quoted(unseen, 4)}, where the training rows' holds {quoted(known)}. Code both alike. "
            "To allow for a competing event, the model must be fitted with it"
        )
    return np.asarray(factor.recode(known).by_level(np.arange(len(known), dtype=float)))


def with_merged_outcomes(
    times: SurvivalTimes, arguments: Mapping[str, Sequence[Node]], columns: Mapping[str, Value]
) -> SurvivalTimes:
    """Note where a status such as `cause == 1` counts several values of its column as censoring."""
    in_time, in_status = (
        {name for argument in group for node in arguments.get(argument, ()) for name in names_in(node)}
        for group in (["time"], ["time2", "event"])
    )
    sources = (in_status - in_time) & set(columns)
    if len(sources) != 1:
        return times
    (name,) = sources
    column = columns[name]
    if isinstance(column, Numbers) and column.values.ndim > 1:
        return times
    outcomes = as_factor(column)
    censored, others = (outcomes.take(np.flatnonzero(rows)).used() for rows in (times.status == 0, times.status > 0))
    merged = sorted(set(censored) - set(others), key=outcomes.levels.index)
    if not 1 < len(merged) < _MOST_STATES:
        return times
    return replace(times, merged=f"{name} {quoted(merged) if isinstance(column, Factor) else listing(merged)}")


def strata(parts: list[tuple[str, str, Value]]) -> Factor:
    """R's `strata`, from each argument's name, text and value: a level for each combination that occurs."""
    if not parts or len({len(value) for _, _, value in parts}) > 1:
        raise RvalidError("one or more columns are needed")
    short_labels = all(isinstance(value, Factor) and not name for name, _, value in parts)
    factors = []
    for name, text, value in parts:
        factor = as_factor(value)
        prefix = "" if short_labels else f"{name or text}="
        factors.append(Factor(factor.codes, tuple(prefix + level for level in factor.levels)))
    return reduce(_combined, factors)


def _combined(first: Factor, second: Factor) -> Factor:
    present = ~(first.missing() | second.missing())
    pairs, positions = np.unique(np.column_stack([first.codes, second.codes])[present], axis=0, return_inverse=True)
    codes = np.full(len(first), -1)
    codes[present] = positions.reshape(-1)
    return Factor(codes, tuple(f"{first.levels[i]}, {second.levels[j]}" for i, j in pairs))
