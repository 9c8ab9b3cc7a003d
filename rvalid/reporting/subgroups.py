"""The tables of performance by subgroup."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rvalid.assess.heterogeneity import heterogeneity
from rvalid.assess.summary import summary
from rvalid.errors import RvalidError, warn
from rvalid.report_data.studies import Study
from rvalid.reporting.findings import MOST_SIDE_BY_SIDE, Beside, Finding, with_intervals
from rvalid.reporting.prose import in_study, percentage
from rvalid.text import Numerals, named

if TYPE_CHECKING:
    from rvalid.metrics.metric import Metric

_MOST_ROWS = 100


def subgroup_metrics(study: Study) -> list[Metric]:
    """As many as fit across a page: discrimination, then calibration, then the others in their order."""
    usable = study.metrics if study.of_probabilities is study.x else study.shared_metrics
    of_calibration = study.by_model[0].response.calibration_metrics
    ranked = [study.leading_metric, *(metric for metric in usable if metric.name in of_calibration)]
    ranked += [metric for metric in usable if metric.form != "sum"]
    return list(dict.fromkeys(ranked))[:MOST_SIDE_BY_SIDE]


def subgroups(study: Study, numerals: Numerals) -> Iterator[Finding]:
    if study.by is None:
        return
    metrics = subgroup_metrics(study)
    options = {"by": study.by, "threshold": study.threshold, "level": study.level, "event": study.event}
    table = summary(
        study.x, metrics=metrics, interval="auto" if study.interval == "nested" else study.interval, **options
    )
    subject = "Performance corrected for optimism" if study.is_corrected else "Performance"
    first = table[table.metric == metrics[0].name]
    if len(first) <= _MOST_ROWS:
        interval = f"({percentage(study.level, numerals)} CI)"
        beside = [
            Beside(f"{metric.label} {interval}", with_intervals(table[table.metric == metric.name], study.level))
            for metric in metrics
        ]
        yield Finding(in_study(study, f"{subject} by {named(study.by)}."), _counts(first, study.by), beside=beside)
    try:
        pooled = heterogeneity(study.x, metric=metrics, **options)
    except RvalidError as error:
        warn(f"The subgroups are not pooled. {error}")
        return
    yield _pooled(study, pooled, numerals)


def _counts(table: pd.DataFrame, by: str) -> pd.DataFrame:
    columns = [table.subgroup.map(str).rename(by), table.n.rename("Cases")]
    if table.model.nunique() > 1:
        columns.insert(0, table.model.map(str).rename("Model"))
    if table.events.notna().any():
        columns.append(table.events.rename("Events"))
    return pd.concat(columns, axis=1).reset_index(drop=True)


def _pooled(study: Study, pooled: pd.DataFrame, numerals: Numerals) -> Finding:
    level = percentage(study.level, numerals)
    to_expect = pooled[["metric"]].assign(estimate=np.nan, conf_low=pooled.pred_low, conf_high=pooled.pred_high)
    beside = [
        Beside(f"{level} prediction interval", to_expect),
        Beside("τ²", pooled[["tau2"]].set_axis(["estimate"], axis=1)),
        Beside("I² (%)", pooled[["i2"]].round()),
    ]
    notes = [
        "Paule and Mandel's variance between subgroups (τ²), with Hartung and Knapp's interval.",
        *(
            f"{metric.label} is pooled on the {metric.pooling_scale} scale."
            for metric in subgroup_metrics(study)
            if metric.pooling_scale != "identity"
        ),
        "The prediction interval is for the true value in a new subgroup.",
    ]
    frame = with_intervals(pooled, study.level, ["model", "metric", "subgroups"])
    caption = in_study(study, f"Random-effects meta-analysis over {named(study.by)}.")
    return Finding(caption, frame, notes, {"estimate": "Pooled"}, beside)
