"""`Surv` and `strata`, from R's survival package."""

from functools import reduce
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.functions.memory import Memory
from rvalid.formula.functions.operators import check_lengths
from rvalid.formula.syntax import number_text
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor, labels_of, logical, vector
from rvalid.text import listing, quoted


class SurvivalTimes(Numbers):
    """Right-censored times. The status is 1 for an event and 0 for censoring."""

    @property
    def time(self) -> Floats:
        return self.values[:, 0]

    @property
    def status(self) -> Floats:
        return self.values[:, 1]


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
    events = _events(memory, status)
    return SurvivalTimes(np.column_stack(np.broadcast_arrays(times, events)), names=("time", "status"))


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


def _events(memory: Memory, status: Value) -> Floats:
    """0/1 from a status that is logical, 0/1 or 1/2."""
    if isinstance(status, Factor):
        raise RvalidError(
            f"the status must be 0/1, 1/2 or logical, but it holds {quoted(status.used(), 4)}. Say which value is "
            'the event, as in Surv(time, status == "dead")'
        )
    codes = vector(status)
    seen = set(np.unique(codes[~np.isnan(codes)]).tolist())
    if not (seen <= {0, 1} or seen <= {1, 2}):
        raise RvalidError(
            f"the status must be 0/1, 1/2 or logical, but it holds {listing(map(number_text, sorted(seen)), 4)}. "
            "The order is Surv(time, status); with several outcomes say which is the event, as in status == 2"
        )
    # New rows whose status is all 1 do not show their coding, so they take that of the training rows.
    trained_on_twos = memory.learn(None, lambda: 2 in seen)
    if 2 in seen or (trained_on_twos and 0 not in seen and status.kind != "logical"):
        return codes - 1
    return codes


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
