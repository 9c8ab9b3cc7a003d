"""The actual values and the predictions, passed side by side, as a frame."""

from typing import Any

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.vectors import Factor, Numbers, as_factor
from rvalid.frames import as_frame, as_vector, check_same_order
from rvalid.responses.binary import binary_response
from rvalid.text import quoted

_MOST_NUMBERED_CLASSES = 10
_SWAPPED = (
    "The first argument looks like predictions and the second like the actual classes, so they seem to be in the "
    "wrong order. Pass the actual values first, as in auc(actual, predicted)."
)


def paired(actual: Any, predicted: Any, event: Any) -> pd.DataFrame:
    """`predicted` is a vector of numbers or of classes, or has a column of probabilities for each class."""
    if _has_columns(actual) and not _has_columns(predicted):
        raise RvalidError(_SWAPPED if np.ndim(predicted) else "Pass options by name, as in threshold=0.3.")
    truth = as_vector(actual, "actual")
    given = as_frame(predicted, "predicted") if _has_columns(predicted) else as_vector(predicted, "predicted")
    if len(truth) != len(given) or len(truth) == 0:
        raise RvalidError(f"actual has {len(truth):,} values and predicted {len(given):,}; they must pair up.")
    if isinstance(actual, pd.Series) and isinstance(predicted, pd.Series | pd.DataFrame):
        check_same_order(truth.index, given.index, "actual and predicted")
    if isinstance(given, pd.DataFrame):
        columns = _by_class(truth, given, hasattr(predicted, "columns"), event)
    elif look_swapped(truth, given):
        raise RvalidError(_SWAPPED)
    else:
        columns = {"predicted": given.array}
    return pd.DataFrame({"actual": truth.array, **columns}, index=truth.index, copy=False)


def _has_columns(values: Any) -> bool:
    shape: tuple[int, ...] = getattr(values, "shape", ())
    return len(shape) == 2 and shape[1] > 1


def look_swapped(truth: pd.Series, given: pd.Series) -> bool:
    """Whether the first holds scores, and the second two classes that are not among them."""
    if given.dtype.kind == "f" and given.head(100).nunique() > 2:
        return False
    first, second = to_value(truth, "actual"), to_value(given, "predicted")
    if isinstance(first, Factor):
        return False
    if isinstance(second, Numbers):
        zeros, ones = (np.count_nonzero(second.values == value) for value in (0, 1))
        if min(zeros, ones) == 0 or zeros + ones < np.count_nonzero(~second.missing()):
            return False
    elif second.suspicion or second.ordered or len(second.used()) != 2:
        return False
    distinct = np.unique(first.values[~first.missing()])
    return len(distinct) > 2 and (len(distinct) > _MOST_NUMBERED_CLASSES or bool(np.any(distinct != np.rint(distinct))))


def _by_class(truth: pd.Series, table: pd.DataFrame, has_names: bool, event: Any) -> dict[str, Any]:
    """Two classes need only the event's probability. More get the likeliest class, and a column each."""
    present = truth.dropna()
    names = [name.removeprefix("prob_").removeprefix(".pred_") for name in table.columns]
    if not has_names or (names == [str(i) for i in range(len(names))] and present.nunique() == len(names)):
        names = _sorted_classes(present, len(names))
    names = [
        {"True": "TRUE", "False": "FALSE"}.get(name, name) if present.dtype.kind == "b" else name for name in names
    ]
    classes = as_factor(to_value(present, "actual")).used()
    if absent := [label for label in classes if label not in names]:
        raise RvalidError(f"predicted has no column for {quoted(absent, 4)}. Its columns are {quoted(table.columns)}.")
    values = [to_value(column, str(name)) for name, column in table.items()]
    numbers = [value.values for value in values if isinstance(value, Numbers)]
    if len(numbers) < len(values) or np.any(np.abs(np.sum(numbers, axis=0) - 1) > 0.01 * len(numbers)):
        raise RvalidError(
            "With a column for each class, predicted must hold probabilities that sum to 1 in each row. For other "
            "scores, pass the event's column alone."
        )
    if len(names) == 2:
        response = binary_response("actual", to_value(present, "actual"), event)
        return {"predicted": numbers[names.index(response.levels[1])]}
    likeliest = np.where(np.isnan(numbers).any(axis=0), -1, np.argmax(numbers, axis=0))
    probabilities = {f"prob_{name}": column for name, column in zip(names, numbers, strict=True)}
    return {"predicted": pd.Categorical.from_codes(likeliest, names), **probabilities}


def _sorted_classes(present: pd.Series, width: int) -> list[str]:
    """The classes of a matrix's columns, provided that R and scikit-learn would put them in the same order."""
    distinct = pd.Series(sorted(present.unique().tolist()), dtype=present.dtype)
    factor = as_factor(to_value(distinct, "actual"))
    remedy = "Pass a DataFrame whose columns are named by class."
    if len(distinct) != width:
        raise RvalidError(f"predicted has {width} columns, but actual has {len(distinct):,} classes. {remedy}")
    if np.any(np.diff(factor.codes) < 0):
        raise RvalidError(f"The classes can be sorted in two ways, so the order of the columns is unclear. {remedy}")
    return list(factor.used())
