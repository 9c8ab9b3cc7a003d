"""Predictions divided by a column of the data, and the metrics in each subgroup."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arrays import Ints
from rvalid.assess.cautions import warn_if_no_width, warn_of_metrics
from rvalid.assess.metric_tables import metric_table
from rvalid.assess.saved_tables import with_labels_restored
from rvalid.assess.sources import assessments_and_metrics, stack_assessed
from rvalid.errors import RvalidError, warn
from rvalid.formula.values.columns import to_value
from rvalid.formula.values.misreads import twins, without_escape
from rvalid.formula.values.vectors import Factor
from rvalid.frames import as_frame, column
from rvalid.metrics.metric import Metric
from rvalid.models.base.model import Fit
from rvalid.resampling.assessment import Assessment
from rvalid.resampling.validation import Validation, record_of
from rvalid.text import clip, counted, quoted

_MOST_SUBGROUPS = 1000


def subgroup_table(x: Any, by: Any, metrics: Any, threshold: float | None, level: float, event: Any) -> pd.DataFrame:
    """The table of `summary`, with rows for each subgroup."""
    if not isinstance(by, str):
        raise RvalidError(f"by must be the name of a column, not {type(by).__name__}.")
    assessments, chosen = assessments_and_metrics(x, metrics, event)
    warn_of_metrics(assessments, chosen, threshold)
    tables = []
    for assessment in assessments:
        subgroups = _subgroups(assessment, _values(x, assessment, by), by)
        tables += [(assessment, _table(name, part, chosen, threshold, level)) for name, part in subgroups]
    table = stack_assessed(tables, level)
    table.attrs["by"] = by
    warn_if_no_width(table)
    unscored = table[table.estimate.isna()]
    if len(unscored):
        warn(
            f"{quoted(unscored.metric.unique(), 4)} cannot be scored where {by} is "
            f"{quoted(unscored.subgroup.unique().tolist(), last='or')}, for want of cases or of one of the classes."
        )
    return table


def _values(x: Any, assessment: Assessment, by: str) -> pd.Series:
    """The column's value for each entry. A column of the data comes before one of the predictions."""
    if isinstance(x, Validation):
        record = record_of(x, "by")
        frame, rows = record.test_frame, record.test_rows[assessment.row]
    elif isinstance(x, Fit):
        frame, rows = x.frame, x.rows[assessment.row]
    else:
        assert assessment.positions is not None
        frame, rows = with_labels_restored(as_frame(x)), assessment.positions
    own = {
        "rep": assessment.reps[assessment.part],
        "fold": None if assessment.folds is None else assessment.folds[assessment.part],
        "group": None if assessment.groups is None else assessment.groups.array[assessment.row],
    }
    if by not in frame.columns and own.get(by) is not None:
        return pd.Series(own[by])
    return column(frame, by).iloc[rows]


def _subgroups(assessment: Assessment, values: pd.Series, by: str) -> Iterator[tuple[Any, Assessment]]:
    """Each subgroup's name and predictions, in the order of the levels."""
    codes = _codes(values, by)
    if absent := len(np.unique(assessment.row[codes < 0])):
        warn(f"Left out {counted(absent, 'row')} where {by} is missing.")
    sizes = np.bincount(codes + 1)
    if not 0 < np.count_nonzero(sizes[1:]) <= _MOST_SUBGROUPS:
        raise RvalidError(
            f"{clip(by)!r} has {np.count_nonzero(sizes[1:]):,} values, but by needs from 1 to {_MOST_SUBGROUPS:,}. "
            "Cut a number into bands with pandas.cut."
        )
    for entries in np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes))[1:]:
        if len(entries):
            yield values.iloc[entries[:1]].tolist()[0], _within(assessment, entries)


def _codes(values: pd.Series, by: str) -> Ints:
    if values.dtype.kind in "iuf":
        return np.asarray(pd.factorize(values, sort=True)[0])
    value = to_value(values, by)
    if not isinstance(value, Factor):
        return np.asarray(pd.factorize(value.values, sort=True)[0])
    if value.origin == "text" and (doubt := twins(by, value)):
        warn(without_escape(doubt))
    return value.codes


def _within(assessment: Assessment, entries: Ints) -> Assessment:
    """Some entries, with only their own rows and folds. Within a single group, the cases count as independent."""
    taken = assessment.take(entries)
    rows, row = np.unique(taken.row, return_inverse=True)
    parts, part = np.unique(taken.part, return_inverse=True)
    groups = None if taken.groups is None else taken.groups.iloc[rows]
    return replace(
        taken,
        response=taken.response.take(rows),
        labels=taken.labels[rows],
        row=row,
        part=part,
        reps=taken.reps[parts],
        folds=None if taken.folds is None else taken.folds[parts],
        groups=groups if groups is not None and groups.nunique() > 1 else None,
        sampling_weights=None if taken.sampling_weights is None else taken.sampling_weights[rows],
        trees=None,
    )


def _table(name: Any, subgroup: Assessment, metrics: tuple[Metric, ...], threshold: float | None, level: float) -> Any:
    table = metric_table(subgroup, subgroup if subgroup.in_sample else None, metrics, threshold, level)
    events = subgroup.response.events
    return table.assign(subgroup=[name] * len(table), events=np.nan if events is None else round(float(events.sum())))
