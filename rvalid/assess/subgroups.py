"""Predictions divided by a column of the data, and the metrics in each subgroup."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Ints
from rvalid.assess.cautions import warn_of_metrics
from rvalid.assess.chosen_metrics import held_out_and_metrics
from rvalid.assess.metric_tables import metric_table
from rvalid.errors import RvalidError, warn
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.misreads import misspelt, without_escape
from rvalid.formula.values.vectors import Factor
from rvalid.intervals.choice import method_for
from rvalid.intervals.method import Method
from rvalid.metrics.metric import Metric
from rvalid.results.held_out import HeldOut
from rvalid.results.stacking import stack_scored
from rvalid.text import clip, counted, quoted

_MOST_SUBGROUPS = 1000
_FEWEST_UNDECLARED = 5
"""Fewer are more often sexes, stages or regions than centres, and tell little of the variance between them."""

FEWEST_TO_PREDICT_FROM = 3
"""The subgroups that an interval for a new one needs (Higgins, Thompson and Spiegelhalter 2009)."""


def subgroup_table(
    x: Any,
    by: Any,
    metrics: Any,
    threshold: float | None,
    level: float,
    event: Any,
    interval: str,
    prediction_level: float | None = None,
) -> pd.DataFrame:
    """The table of `summary`, with rows for each subgroup."""
    by_model, chosen = held_out_and_metrics(x, metrics, event, prediction_level)
    warn_of_metrics(by_model, chosen, threshold)
    tables = []
    for held_out in by_model:
        method, subgroups = method_for(held_out, interval), subgroups_of(held_out, by)
        tables += [(held_out, _table(name, part, chosen, threshold, level, method)) for name, part in subgroups]
    table = stack_scored(tables, level, chosen)
    table.attrs["by"] = by
    unscored = table[table.estimate.isna()]
    if len(unscored):
        warn(
            f"{quoted(unscored.metric.unique(), 4)} cannot be scored where {by} is "
            f"{quoted(unscored.subgroup.unique().tolist(), last='or')}, for want of cases or of one of the classes."
        )
    return table


def divided(by_model: list[HeldOut], by: str | None) -> list[tuple[HeldOut, dict[str, Any]]]:
    """Each model's predictions, or those of each of its subgroups, with the column that names the subgroup."""
    if by is None:
        return [(held_out, {}) for held_out in by_model]
    return [(part, {"subgroup": name}) for held_out in by_model for name, part in subgroups_of(held_out, by)]


def are_a_sample(held_out: HeldOut, by: str) -> bool:
    """Whether the subgroups stand for others, as centres do, and are not all that there are, as the sexes are.

    They do if the scheme took them as its groups, or if there are many of them and they are not bands of some scale.
    """
    values = held_out.column(by).dropna()
    count = values.nunique()
    if held_out.groups is not None and held_out.column(by).array.equals(held_out.groups.array[held_out.row]):
        return bool(count >= FEWEST_TO_PREDICT_FROM)
    is_ordered = isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered
    return bool(count >= _FEWEST_UNDECLARED and not is_ordered)


def subgroups_of(held_out: HeldOut, by: str) -> Iterator[tuple[Any, HeldOut]]:
    """Each subgroup's name and predictions, in the order of the levels."""
    if not isinstance(by, str):
        raise RvalidError(f"by must be the name of a column, not {type(by).__name__}.")
    values = held_out.column(by)
    codes = _codes(values, by)
    if absent := len(np.unique(held_out.row[codes < 0])):
        warn(f"Left out {counted(absent, 'row')} where {by} is missing.")
    sizes = np.bincount(codes + 1)
    if not 0 < np.count_nonzero(sizes[1:]) <= _MOST_SUBGROUPS:
        raise RvalidError(
            f"{clip(by)!r} has {np.count_nonzero(sizes[1:]):,} values, but by needs from 1 to {_MOST_SUBGROUPS:,}. "
            "Cut a number into bands with pandas.cut."
        )
    for entries in np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes))[1:]:
        if len(entries):
            yield values.iloc[entries[:1]].tolist()[0], held_out.within(entries)


def _codes(values: pd.Series, by: str) -> Ints:
    if values.dtype.kind in "iuf":
        return np.asarray(pd.factorize(values, sort=True)[0])
    value = to_value(values, by)
    if not isinstance(value, Factor):
        return np.asarray(pd.factorize(value.values, sort=True)[0])
    if value.origin == "text" and (message := misspelt(by, value)):
        warn(without_escape(message))
    return value.codes


def _table(
    name: Any, subgroup: HeldOut, metrics: tuple[Metric, ...], threshold: float | None, level: float, method: Method
) -> Any:
    table = metric_table(subgroup, subgroup.apparent, metrics, threshold, level, method)
    events = subgroup.response.events
    return table.assign(subgroup=[name] * len(table), events=np.nan if events is None else round(float(events.sum())))
