"""What is printed above a result's table."""

import pandas as pd

from rvalid.metrics.intervals import pooled_estimate
from rvalid.resampling.record import Record
from rvalid.resampling.run_warnings import weights_stay_out
from rvalid.resampling.scarcity import scarcity
from rvalid.text import counted, listing


def heading(record: Record) -> list[str]:
    scheme = record.scheme
    first = record.runs[0].by_fold()
    lines = [_title(record), first.response.headline(None if first.uses_own_rule(None) else first.cut(None))]
    lines += dict.fromkeys(run.question() for run in record.runs)
    if scheme.draws_rows:
        lines.append(
            f"Out of bag: {record.share_tested:.1%} of rows on average; "
            f"(1 - 1/n)^n = {record.expected_out_of_bag:.1%}, which tends to 36.8%"
        )
    if scheme.pooled_folds is not None:
        lines.append(f"Pooled figures are those of the first {counted(scheme.pooled_folds, scheme.unit)}")
    if scheme.measures_optimism:
        lines.append("Out-of-bag values are pessimistic: optimism(result) gives corrected ones")
    if any(weights_stay_out(run.model, run.tested) for run in record.runs):
        lines.append("The model's weights enter its fit but not the metrics: for those, pass sampling_weights=")
    if failed := len({i for run in record.runs for i in run.results.failures}):
        lines.append(f"Failed in whole or part: {counted(failed, 'fold')}")
    if few := scarcity(record):
        lines.append(f"With {few}, the default intervals are too narrow: use summary(result, interval='full')")
    if not scheme.trains_once:
        lines.append(f"Method: {_method(record)}")
    return [line for line in lines if line]


def pooled_estimates(record: Record) -> pd.DataFrame:
    """Each model's metrics over all its held-out predictions, as in `summary`. Folds that mostly hold one class
    cannot be pooled for a metric of ranking, which is then left out."""
    rows = []
    for run in record.runs:
        assessment = run.assessment()
        is_biased = any(metric.pooling_biases for metric in record.metrics) and assessment.pooling_misleads
        cases = assessment.pooled()
        shown = [metric for metric in record.metrics if not (is_biased and metric.pooling_biases)]
        rows.append({"model": run.label, **{metric.name: pooled_estimate(metric, cases) for metric in shown}})
    return pd.DataFrame(rows)


def _title(record: Record) -> str:
    description = record.scheme.description
    rows = record.scheme.sizes(len(record.rows))
    if record.dropped:
        rows += f" ({record.dropped:,} dropped)"
    details = [rows, *(f"{role} {name}" for role, name in record.respected.items())]
    if record.uses_seed:
        details.append(f"seed {record.seed}")
    return f"{description[0].upper()}{description[1:]}: {', '.join(details)}"


def _method(record: Record) -> str:
    """Which path ran, and why the shortcut declined if it did."""
    refits = sum(int((~run.results.exact).sum()) for run in record.runs)
    if refits == 0:
        return "exact shortcut"
    path = "refit" if record.method == "refit" else f"exact shortcut, with {counted(refits, 'fold')} refitted"
    reasons = listing(dict.fromkeys(run.results.reason for run in record.runs if run.results.reason), 2)
    return f"{path} ({reasons})" if reasons else path
