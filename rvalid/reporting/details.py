"""The tables that only some results have. Each function yields none where a result has no such thing."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rvalid.assess.curves import confusion
from rvalid.assess.optimism import optimism as corrections_table
from rvalid.figure_data.error_by_trees import error_by_trees, usual_error
from rvalid.figure_data.fold_scores import fold_spread, fold_table
from rvalid.figure_data.quoted_estimates import overrules_threshold, threshold_in_use
from rvalid.figure_data.tuning import searches
from rvalid.intervals.bootstrap import subtracts_optimism
from rvalid.procedures.chosen import inclusion
from rvalid.report_data.reported_results import ReportedResult
from rvalid.reporting.prose import model_name, of_model, with_name
from rvalid.reporting.report_tables import ExtraColumn, ReportTable, with_intervals
from rvalid.tables.headings import heading
from rvalid.text import Numerals, series_of

if TYPE_CHECKING:
    from rvalid.metrics.metric import Metric
    from rvalid.results.held_out import HeldOut

_MOST_ROWS = 30
_MOST_CANDIDATES = 20
_MOST_TERMS = 60
_MOST_CLASSES = 12
_MOST_COLUMNS = 9
_CORRECTIONS = ["apparent", "optimism", "corrected", "oob", "boot632", "boot632plus"]
_SPREAD = {"min": "Minimum", "q1": "Lower quartile", "median": "Median", "q3": "Upper quartile", "max": "Maximum"}


def optimism(result: ReportedResult, numerals: Numerals) -> Iterator[ReportTable]:
    if not result.is_corrected:
        return
    corrected = partial(corrections_table, threshold=result.threshold, level=result.level)
    tables = [corrected(result.x, metrics=result.shared_metrics)]
    if result.calibration_metrics and result.of_probabilities is not None:
        tables.append(corrected(result.of_probabilities, metrics=result.calibration_metrics))
    order = {"model": result.labels, "metric": [metric.name for metric in result.metrics]}
    table = pd.concat(tables).sort_values(list(order), key=lambda column: column.map(order[column.name].index))
    notes = [
        "Optimism: the mean of a resample's value on itself less its value on the original rows. Corrected: apparent "
        "less optimism. Out-of-bag values understate the final model, since a resample holds only about two thirds "
        "of the rows. The last two columns are Efron and Tibshirani's blends of apparent and out-of-bag."
    ]
    if memorising := [model_name(result, each.label) for each in result.by_model if not subtracts_optimism(each)]:
        notes.append(
            f"For {series_of(memorising)}, which can memorise rows, the corrected value is the out-of-bag one."
        )
    if failed := table.failed.max():
        notes.append(f"The optimism leaves out up to {numerals.count(failed, 'resample')} that gave no value.")
    table = table.assign(estimate=table.corrected)
    extra = [ExtraColumn(heading(name), with_intervals(table, result.level, last=[name])) for name in _CORRECTIONS]
    keys = table[["model", "metric", *result.scored[0].keys]].reset_index(drop=True)
    yield ReportTable(with_name(result, "Bootstrap corrections for optimism."), keys, notes, extra_columns=extra)


def out_of_bag(result: ReportedResult, numerals: Numerals) -> Iterator[ReportTable]:
    rows = []
    for held_out in result.by_model:
        if held_out.scheme.has_trees:
            metric = usual_error(held_out.folded)
            curve = error_by_trees(held_out.folded, metric, result.threshold)
            rows.append([str(held_out.label), metric.label, curve.trees[-1], curve.values[-1], curve.single])
    if not rows:
        return
    frame = pd.DataFrame(rows, columns=["Model", "Error", "Trees", "Whole forest", "Mean of single trees"])
    note = (
        "The whole forest predicts each row by all the trees that never drew it, which is the error that R's "
        "randomForest reports. A single tree is scored alone on the rows that it left out."
    )
    caption = with_name(result, "The two out-of-bag errors.")
    yield ReportTable(caption, frame if len(rows) > 1 else frame.drop(columns="Model"), [note])


def classification(result: ReportedResult, numerals: Numerals) -> Iterator[ReportTable]:
    """Where some metric rests on the classes called."""
    sizes = [len(each.response.classes) for each in result.by_model]
    if not any(metric.uses == "threshold" for metric in result.metrics) or not 2 <= min(sizes) <= _MOST_CLASSES:
        return
    table = confusion(result.x, threshold=result.threshold, event=result.event)
    if any(each.response.trials is not None and not each.response.levels for each in result.by_model):
        table[["predicted", "actual"]] = table[["predicted", "actual"]].map(["Non-event", "Event"].__getitem__)
    rules = {each.label: _rule(each, result.threshold, numerals) for each in result.by_model}
    caption = "Confusion table."
    notes = []
    if len(set(rules.values())) > 1:
        notes += [f"{model_name(result, label)}: {rule}." for label, rule in rules.items() if rule]
    elif rule := rules[result.labels[0]]:
        caption = f"Confusion table, {rule}."
    if result.is_corrected:
        notes.append("The cases of each actual class are divided by rates that are corrected as the estimates are.")
    elif any(each.rows_repeat for each in result.by_model):
        notes.append("Cases were predicted several times, so the counts are scaled to the number of cases.")
    yield ReportTable(with_name(result, caption), table, notes)


def _rule(held_out: HeldOut, threshold: float | None, numerals: Numerals) -> str:
    cut = threshold_in_use(held_out, threshold)
    if cut is not None:
        return f"at a threshold of {numerals.number(cut)}"
    return "by the estimator's own rule" if overrules_threshold(held_out, threshold) else ""


def tuning(result: ReportedResult, numerals: Numerals) -> Iterator[ReportTable]:
    if not result.runs:
        return
    for label, search in searches(result.x).items():
        if search is None:
            continue
        scores = search.scores
        nested, in_sample = search.fits > 1, search.first.in_sample
        columns = {"metric": scores.metric, "estimate": scores.estimate, "std_error": scores.std_error}
        chosen = scores.times if nested else scores.times > 0
        frame = pd.DataFrame({"candidate": list(map(str, search.candidates)), **columns, "chosen": chosen})
        notes = []
        if nested:
            folds = numerals.count(search.fits, f"outer {result.fold_name}")
            notes.append(f"{'Values' if in_sample else 'Estimates and standard errors'} are means over {folds}.")
        if not in_sample:
            notes.append("The winner's inner estimate flatters it, so quote the held-out performance instead.")
        if len(frame) > _MOST_CANDIDATES:
            notes.append(f"Of {numerals.count(len(frame), 'candidate')}, only those chosen most often are shown.")
            frame = frame.iloc[scores.shortlist(min(_MOST_CANDIDATES, int(np.count_nonzero(scores.times))))]
        subject = (
            "The candidates' criterion on the training rows"
            if in_sample
            else "Inner cross-validation of the candidates"
        )
        caption = with_name(result, f"{subject}{of_model(result, label)}.")
        labels = {"chosen": "Times chosen"} if nested else {}
        yield ReportTable(caption, frame, notes, labels)


def selection(result: ReportedResult, numerals: Numerals) -> Iterator[ReportTable]:
    """How often each term was kept, where there was more than one fit to keep it."""
    by_fit = [
        choices for run in result.runs if len(run.results.choices) > 1 for choices in run.results.choices.values()
    ]
    if not any(choice.offered for choices in by_fit for choice in choices):
        return
    table = inclusion(result.x)
    terms = table.groupby("term", sort=False).share.max()
    notes = []
    if len(terms) > _MOST_TERMS:
        notes.append(f"Of {numerals.count(len(terms), 'term')}, those kept most often are shown.")
        terms = terms.nlargest(_MOST_TERMS)
    extra = []
    for label, own in table.groupby("model", sort=False):
        shares = pd.DataFrame({"estimate": own.set_index("term").share.reindex(terms.index).to_numpy()})
        extra.append(ExtraColumn(str(label) if len(result.labels) > 1 else "Share", shares))
    caption = with_name(result, f"The share of the {result.fold_name}s in which each term was kept.")
    yield ReportTable(caption, pd.DataFrame({"Term": terms.index}), notes, extra_columns=extra)


def folds(result: ReportedResult, numerals: Numerals) -> Iterator[ReportTable]:
    """Not for resamples or trees, whose own values estimate nothing in the report, nor beside a table of groups."""
    first = result.by_model[0]
    if result.is_corrected or (result.by and first.groups is not None):
        return
    if any(each.folds is None or len(each.folds) == 1 for each in result.by_model):
        return
    metrics = _fold_metrics(result)
    if len(result.scored) == 1 and len(first.reps) <= _MOST_ROWS:
        found = _each_fold(result, metrics)
    else:
        found = _spread(result, metrics, numerals)
    if found is not None:
        yield found


def _fold_metrics(result: ReportedResult) -> list[Metric]:
    """Those worth showing for a fold, the most important first."""
    metrics = tuple(metric for metric in result.metrics if metric in result.shared_metrics)
    if result.by_model[0].leaves_one_out:
        losses = [metric for metric in metrics if metric.is_linear_in_loss and metric.uses != "threshold"]
        metrics = tuple(losses) or metrics
    ranked = sorted(metrics, key=lambda metric: (metric.form == "sum", metric.uses == "threshold"))
    return [metric for metric in ranked if metric.form != "sum"] or ranked


def _each_fold(result: ReportedResult, metrics: list[Metric]) -> ReportTable | None:
    (held_out,) = result.by_model
    table = fold_table(held_out, metrics, result.threshold)
    scores = [metric.name for metric in metrics if table[metric.name].notna().any()]
    if not scores:
        return None
    if result.runs:
        table = table.join(result.x.filter(["n_train", "group", "chosen"]).reset_index(drop=True))
    before = [name for name in ("rep", "fold", "group", "n_train", "n_test") if name in table.columns]
    after = ["chosen"] if "chosen" in table.columns else []
    scores = scores[: _MOST_COLUMNS - len(before) - 2 * len(after)]
    notes = [f"A blank is undefined in that {result.fold_name}."] if table[scores].isna().any(axis=None) else []
    caption = with_name(result, f"Performance in each {result.fold_name}.")
    return ReportTable(caption, table[before + scores + after], notes, {"fold": result.fold_name.capitalize()})


def _spread(result: ReportedResult, metrics: list[Metric], numerals: Numerals) -> ReportTable | None:
    if len(result.scored) > 1:
        metrics = [result.main_metric if result.main_metric in metrics else metrics[0]]
    tables = []
    for held_out in result.scored:
        by_fold = pd.DataFrame(held_out.by_fold(metrics, result.threshold))
        spread = fold_spread(by_fold).assign(metric=[metric.label for metric in metrics])
        for name, value in held_out.keys.items():
            spread.insert(1, heading(name), value)
        if len(result.labels) > 1:
            spread.insert(0, "Model", str(held_out.label))
        tables.append(spread[spread.folds > 0])
    table = pd.concat(tables, ignore_index=True)
    if table.empty:
        return None
    headings = {"metric": "Metric", "folds": f"{result.fold_name.capitalize()}s", **_SPREAD}
    note = f"A {result.fold_name} is counted if the metric is defined in it."
    if result.by_model[0].leaves_one_out:
        note = "Each fold is one row, so these are the losses of single rows."
    n_folds = numerals.count(len(result.by_model[0].reps), result.fold_name)
    caption = with_name(result, f"Spread of the performance over {n_folds}.")
    return ReportTable(caption, table.rename(columns=headings), [note])
