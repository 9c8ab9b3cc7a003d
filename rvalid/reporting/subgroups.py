"""The tables of performance by subgroup."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from rvalid.assess.heterogeneity import heterogeneity
from rvalid.assess.summary import summary
from rvalid.errors import RvalidError, warn
from rvalid.report_data.reported_results import ReportedResult
from rvalid.reporting.prose import percentage, with_name
from rvalid.reporting.report_tables import MOST_SIDE_BY_SIDE, ExtraColumn, ReportTable, with_intervals
from rvalid.tables.headings import heading
from rvalid.text import Numerals, named

if TYPE_CHECKING:
    from rvalid.metrics.metric import Metric

_MOST_ROWS = 100


def subgroup_metrics(result: ReportedResult) -> list[Metric]:
    """As many as fit across a page: discrimination, then calibration, then the others in their order."""
    usable = result.metrics if result.of_probabilities is result.x else result.shared_metrics
    of_calibration = result.by_model[0].response.calibration_metrics
    ranked = [result.leading_metric, *(metric for metric in usable if metric.name in of_calibration)]
    ranked += [metric for metric in usable if metric.form != "sum"]
    return list(dict.fromkeys(ranked))[:MOST_SIDE_BY_SIDE]


def subgroups(result: ReportedResult, numerals: Numerals) -> Iterator[ReportTable]:
    if result.by is None:
        return
    metrics = subgroup_metrics(result)
    options = {"by": result.by, "threshold": result.threshold, "level": result.level, "event": result.event}
    table = summary(result.x, metrics=metrics, interval=result.plain_interval, **options)
    subject = "Performance corrected for optimism" if result.is_corrected else "Performance"
    first = table[table.metric == metrics[0].name]
    if len(first) <= _MOST_ROWS:
        interval = f"({percentage(result.level, numerals)} CI)"
        extra = [
            ExtraColumn(f"{metric.label}\n{interval}", with_intervals(table[table.metric == metric.name], result.level))
            for metric in metrics
        ]
        caption = with_name(result, f"{subject} by {named(result.by)}.")
        notes = ["Events are counted over all follow-up."] if result.scored[0].response.follow_up else []
        yield ReportTable(caption, _counts(first, result.by, list(result.scored[0].keys)), notes, extra_columns=extra)
    if not result.pools_subgroups:
        return
    try:
        pooled = heterogeneity(result.x, metric=metrics, **options)
    except RvalidError as error:
        warn(f"The subgroups are not pooled. {error}")
        return
    yield _pooled(result, pooled, numerals)


def _counts(table: pd.DataFrame, by: str, keys: list[str]) -> pd.DataFrame:
    columns = [
        *(table[key].rename(heading(key)) for key in keys),
        table.subgroup.map(str).rename(by),
        table.n.rename("Cases"),
    ]
    if table.model.nunique() > 1:
        columns.insert(0, table.model.map(str).rename("Model"))
    if table.events.notna().any():
        columns.append(table.events.rename("Events"))
    return pd.concat(columns, axis=1).reset_index(drop=True)


def _pooled(result: ReportedResult, pooled: pd.DataFrame, numerals: Numerals) -> ReportTable:
    level = percentage(result.level, numerals)
    spanner = f"{level} prediction limits"
    extra = [
        ExtraColumn("Lower", with_intervals(pooled, result.level, last=["pred_low"]), spanner),
        ExtraColumn("Upper", with_intervals(pooled, result.level, last=["pred_high"]), spanner),
        ExtraColumn("τ²", pooled[["tau2"]]),
        ExtraColumn("I² (%)", pooled.i2.round().to_frame("percent")),
    ]
    notes = [
        "Paule and Mandel's variance between subgroups (τ²), with Hartung and Knapp's interval.",
        *(
            f"{metric.label} is pooled on the {metric.pooling_scale} scale."
            for metric in subgroup_metrics(result)
            if metric.pooling_scale != "identity"
        ),
        "The subgroups are taken as a sample of others like them. The prediction interval is for a new one.",
    ]
    frame = with_intervals(pooled, result.level, ["model", "metric", *result.scored[0].keys, "subgroups"])
    caption = with_name(result, f"Random-effects meta-analysis over {named(result.by)}.")
    return ReportTable(caption, frame, notes, {"estimate": "Pooled"}, extra)
