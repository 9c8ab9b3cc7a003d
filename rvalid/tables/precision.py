"""How many decimals an estimate deserves."""

import math
from collections.abc import Sequence

from rvalid.tables.cells import are_numbers
from rvalid.tables.fields import Field, find

ON_THE_ESTIMATES_SCALE = frozenset(
    {
        *("estimate", "std_error", "conf_low", "conf_high", "pred_low", "pred_high", "bias", "difference"),
        *("pooled_difference", "fold_mean", "fold_sd", "apparent", "yardstick", "adjusted", "importance"),
        *("optimism", "corrected", "oob", "boot632", "boot632plus", "net_benefit", "treat_all"),
    }
)
"""The columns that are rounded alike within a row."""

_YARDSTICK_DIGITS = 4
_DIGITS_OF_ERROR = 2
_ERRORS_TO_A_BOUND = 1.96
_MOST_SKEW = 2
"""A lopsided interval is rounded as if it reached at most this many times as far as its nearer bound."""
_MOST_DIGITS = 8
"""Of an estimate whose error is next to nothing."""


def supported_decimals(fields: list[Field], subject: str | None) -> list[int | None] | None:
    """For each row, the decimals that give its standard error two significant digits, or None if it has none.

    The rows of one metric get the same number, so that models and subgroups can be read against each other.
    """
    estimate = find(fields, subject) if subject else None
    if estimate is None or subject not in ON_THE_ESTIMATES_SCALE or not are_numbers(estimate.values):
        return None
    errors = _errors(fields, estimate)
    found = [_decimals(value, error) for value, error in zip(estimate.values, errors, strict=True)]
    metric = find(fields, "metric")
    if metric is None:
        return found
    by_metric: dict[str, list[int]] = {}
    for name, decimals in zip(metric.values, found, strict=True):
        if decimals is not None:
            by_metric.setdefault(str(name), []).append(decimals)
    return [_upper_median(by_metric.get(str(name), [])) for name in metric.values]


def yardstick_decimals(supported: int | None, value: float | None, usual: int) -> int | None:
    """Those of a value to judge an estimate against: up to the `usual` number, to show four digits.

    It was scored on the same rows, so its distance from the estimate is known better than the estimate is.
    """
    if supported is None or not value or not math.isfinite(value):
        return supported
    return max(supported, min(usual, decimals_for(value, _YARDSTICK_DIGITS)))


def _upper_median(values: list[int]) -> int | None:
    return sorted(values)[len(values) // 2] if values else None


def _errors(fields: list[Field], estimate: Field) -> list[float | None]:
    """From the interval if there is one, since an odds ratio's `std_error` is that of its logarithm."""
    low, high, given = (_numbers(find(fields, role), estimate) for role in ("conf_low", "conf_high", "std_error"))
    errors = []
    for value, *bounds, error in zip(estimate.values, low, high, given, strict=True):
        reaches = [abs(bound - value) for bound in bounds if None not in (bound, value) and bound != value]
        reach = min(sum(reaches) / len(reaches), _MOST_SKEW * min(reaches)) if reaches else None
        errors.append(error if reach is None else reach / _ERRORS_TO_A_BOUND)
    return errors


def _numbers(field: Field | None, like: Field) -> Sequence[float | None]:
    return field.values if field and are_numbers(field.values) else [None] * len(like.values)


def _decimals(estimate: float | None, error: float | None) -> int | None:
    if estimate is None or error is None or not (0 < error < math.inf and math.isfinite(estimate)):
        return None
    decimals = decimals_for(error, _DIGITS_OF_ERROR)
    return min(decimals, decimals_for(estimate, _MOST_DIGITS)) if estimate else decimals


def decimals_for(value: float, digits: int) -> int:
    """The decimals that show so many significant digits of a value that is not 0."""
    return max(0, digits - 1 - math.floor(math.log10(abs(value))))
