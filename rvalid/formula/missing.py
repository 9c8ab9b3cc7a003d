"""Which rows have every value that a model needs."""

from collections.abc import Iterable

import numpy as np

from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.formula.values.vectors import Value
from rvalid.text import clip, counted, listing, quoted


def complete_rows(values: Iterable[tuple[str, Value]], n: int, of: str = "") -> tuple[Ints, list[str]]:
    """The rows where no value is missing and, if there are others, a message that counts them by label."""
    gaps = [(label, absent) for label, value in values if (absent := value.missing()).any()]
    if not gaps:
        return np.arange(n), []
    rows = np.flatnonzero(~np.any([absent for _, absent in gaps], axis=0))
    counts = sorted({label: int(absent.sum()) for label, absent in gaps}.items(), key=lambda item: -item[1])
    where = listing(f"{clip(label)} ({count:,})" for label, count in counts)
    if len(rows) == 0:
        remedy = ""
        if counts[0][1] == n and n > 1:
            remedy = (
                f" {clip(counts[0][0])} has no value in any row: take it out of the formula, or drop empty columns "
                "with data.dropna(axis=1, how='all')."
            )
        raise RvalidError(f"No rows{of} are left once those with missing values are dropped: {where}.{remedy}")
    return rows, [f"Dropped {n - len(rows):,} of {counted(n, 'row')}{of} with missing values: {where}."]


def why_incomplete(values: Iterable[tuple[str, Value]]) -> str:
    """The cause and the remedy where missing values have left too little, or nothing if none are missing."""
    counts = {label: int(value.missing().sum()) for label, value in values}
    labels = sorted(filter(counts.get, counts), key=lambda label: -counts[label])
    if not labels:
        return ""
    return (
        f"the other rows were dropped for missing values of {quoted(labels, 4, last='or')}. Take that out of the "
        "formula, or fill its gaps with impute()."
    )
