"""What is printed above a result's table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import pooled_estimate
from rvalid.results.held_out import HeldOut, scored_apart
from rvalid.results.pairs import lacks_pairs
from rvalid.results.run import Run
from rvalid.results.weights import weights_stay_out
from rvalid.text import counted, quoted


def heading(runs: Sequence[Run], metrics: Sequence[Metric]) -> list[str]:
    scheme = runs[0].scheme
    lines = [_title(runs), *_what_is_predicted(runs)]
    lines += dict.fromkeys(run.question() for run in runs)
    lines += dict.fromkeys(run.unseen_levels() for run in runs)
    lines += dict.fromkeys(remark for run in runs for remark in HeldOut.in_folds(run, np.arange(1)).remarks(metrics))
    lines += scheme.remarks([run.listed_splits for run in runs])
    if any(weights_stay_out(run.model, run.tested) for run in runs):
        lines.append("The model's weights enter its fit but not the metrics: for those, pass sampling_weights=")
    if failed := len({i for run in runs for i in run.results.failures}):
        lines.append(f"Failed in whole or part: {counted(failed, 'fold')}")
    return [line for line in lines if line]


def _what_is_predicted(runs: Sequence[Run]) -> list[str]:
    """Each distinct line of the responses' headlines, with the models that it is about unless that is all of them."""
    labels: dict[str, list[str]] = {}
    for run in runs:
        first = HeldOut.in_folds(run, np.arange(1))
        for line in first.response.headline(None if first.uses_own_rule(None) else first.cut(None)).splitlines():
            labels.setdefault(line, []).append(str(run.label))
    return [line if len(own) == len(runs) else f"{line} (for {quoted(own, 4)})" for line, own in labels.items()]


def pooled_estimates(runs: Sequence[Run], metrics: Sequence[Metric]) -> pd.DataFrame:
    """The estimates of `summary`, as far as they need no further fit."""
    if any(metric.uses == "ranks" for metric in metrics) and any(map(lacks_pairs, runs)):
        metrics = [metric for metric in metrics if metric.uses != "ranks"]
    rows = []
    for held_out in scored_apart([HeldOut.of_run(run) for run in runs]):
        cases = held_out.pooled()
        estimates = {metric.name: pooled_estimate(metric, cases) for metric in metrics}
        rows.append({"model": held_out.label, **estimates, **held_out.keys})
    return pd.DataFrame(rows)


def _title(runs: Sequence[Run]) -> str:
    first = runs[0]
    scheme = first.scheme
    rows = scheme.sizes(first.splits)
    if first.dropped:
        rows += f" ({first.dropped:,} dropped)"
    details = [rows, *scheme.respected()]
    if any(run.uses_seed for run in runs):
        details.append(f"seed {scheme.seed}")
    return f"{scheme.description[0].upper()}{scheme.description[1:]}: {', '.join(details)}"
