"""The tables that only some studies have. Each function yields none where a study has no such thing."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rvalid.assess.curves import confusion
from rvalid.assess.optimism import optimism as corrections_table
from rvalid.figure_data.error_by_trees import growth, usual_error
from rvalid.figure_data.fold_scores import fold_spread, fold_table
from rvalid.figure_data.quoted_estimates import overrules_threshold, threshold_in_use
from rvalid.figure_data.tuning import searches
from rvalid.intervals.bootstrap import subtracts_optimism
from rvalid.procedures.chosen import inclusion
from rvalid.report_data.studies import Study
from rvalid.reporting.findings import Beside, Finding
from rvalid.reporting.prose import in_study, model_name, of_model
from rvalid.text import Numerals, series_of

if TYPE_CHECKING:
    from rvalid.metrics.metric import Metric
    from rvalid.results.held_out import HeldOut

_MOST_ROWS = 30
_MOST_CANDIDATES = 20
_MOST_TERMS = 60
_MOST_CLASSES = 12
_MOST_COLUMNS = 9
_SPREAD = {"min": "Minimum", "q1": "Lower quartile", "median": "Median", "q3": "Upper quartile", "max": "Maximum"}


def optimism(study: Study, numerals: Numerals) -> Iterator[Finding]:
    if not study.is_corrected:
        return
    corrected = partial(corrections_table, threshold=study.threshold, level=study.level)
    tables = [corrected(study.x, metrics=study.shared_metrics)]
    if study.calibration_metrics and study.of_probabilities is not None:
        tables.append(corrected(study.of_probabilities, metrics=study.calibration_metrics))
    table = pd.concat(tables).sort_values("model", key=lambda labels: labels.map(study.labels.index), kind="stable")
    notes = [
        "Optimism: the mean of a resample's value on itself less its value on the original rows. Corrected: apparent "
        "less optimism. Out-of-bag values understate the final model, since a resample holds only about two thirds "
        "of the rows. The last two columns are Efron and Tibshirani's blends of apparent and out-of-bag."
    ]
    if memorising := [model_name(study, each.label) for each in study.by_model if not subtracts_optimism(each)]:
        notes.append(
            f"For {series_of(memorising)}, which can memorise rows, the corrected value is the out-of-bag one."
        )
    if failed := table.failed.max():
        notes.append(f"The optimism leaves out up to {numerals.count(failed, 'resample')} that gave no value.")
    frame = table[
        ["model", "metric", "apparent", "optimism", "corrected", "oob", "boot632", "boot632plus"]
    ].reset_index(drop=True)
    frame.attrs = {}
    yield Finding(in_study(study, "Bootstrap corrections for optimism."), frame, notes)


def out_of_bag(study: Study, numerals: Numerals) -> Iterator[Finding]:
    rows = []
    for held_out in study.by_model:
        if held_out.scheme.has_trees:
            metric = usual_error(held_out.folded)
            curve = growth(held_out.folded, metric, study.threshold)
            rows.append([str(held_out.label), metric.label, curve.trees[-1], curve.values[-1], curve.single])
    if not rows:
        return
    frame = pd.DataFrame(rows, columns=["Model", "Error", "Trees", "Whole forest", "Mean of single trees"])
    note = (
        "The whole forest predicts each row by all the trees that never drew it, which is the error that R's "
        "randomForest reports. A single tree is scored alone on the rows that it left out."
    )
    caption = in_study(study, "The two out-of-bag errors.")
    yield Finding(caption, frame if len(rows) > 1 else frame.drop(columns="Model"), [note])


def classification(study: Study, numerals: Numerals) -> Iterator[Finding]:
    """Where some metric rests on the classes called."""
    sizes = [len(each.response.classes) for each in study.by_model]
    if not any(metric.uses == "threshold" for metric in study.metrics) or not 2 <= min(sizes) <= _MOST_CLASSES:
        return
    table = confusion(study.x, threshold=study.threshold, event=study.event)
    if any(each.response.trials is not None and not each.response.levels for each in study.by_model):
        table[["predicted", "actual"]] = table[["predicted", "actual"]].map(["Non-event", "Event"].__getitem__)
    rules = {each.label: _rule(each, study.threshold, numerals) for each in study.by_model}
    caption = "Confusion table."
    notes = []
    if len(set(rules.values())) > 1:
        notes += [f"{model_name(study, label)}: {rule}." for label, rule in rules.items() if rule]
    elif rule := rules[study.labels[0]]:
        caption = f"Confusion table, {rule}."
    if study.is_corrected:
        notes.append("The cases of each actual class are divided by rates that are corrected as the estimates are.")
    elif any(each.rows_repeat for each in study.by_model):
        notes.append("Cases were predicted several times, so the counts are scaled to the number of cases.")
    yield Finding(in_study(study, caption), table, notes)


def _rule(held_out: HeldOut, threshold: float | None, numerals: Numerals) -> str:
    cut = threshold_in_use(held_out, threshold)
    if cut is not None:
        return f"at a threshold of {numerals.number(cut)}"
    return "by the estimator's own rule" if overrules_threshold(held_out, threshold) else ""


def tuning(study: Study, numerals: Numerals) -> Iterator[Finding]:
    if not study.runs:
        return
    for label, search in searches(study.x).items():
        if search is None:
            continue
        scores = search.scores
        nested, in_sample = search.fits > 1, search.first.in_sample
        columns = {"metric": scores.metric, "estimate": scores.estimate, "std_error": scores.std_error}
        chosen = scores.times if nested else scores.times > 0
        frame = pd.DataFrame({"candidate": list(map(str, search.candidates)), **columns, "chosen": chosen})
        notes = []
        if nested:
            folds = numerals.count(search.fits, f"outer {study.fold_name}")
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
        caption = in_study(study, f"{subject}{of_model(study, label)}.")
        labels = {"chosen": "Times chosen"} if nested else {}
        yield Finding(caption, frame, notes, labels)


def selection(study: Study, numerals: Numerals) -> Iterator[Finding]:
    """How often each term was kept, where there was more than one fit to keep it."""
    by_fit = [choices for run in study.runs if len(run.results.choices) > 1 for choices in run.results.choices.values()]
    if not any(choice.offered for choices in by_fit for choice in choices):
        return
    table = inclusion(study.x)
    terms = table.groupby("term", sort=False).share.max()
    notes = []
    if len(terms) > _MOST_TERMS:
        notes.append(f"Of {numerals.count(len(terms), 'term')}, those kept most often are shown.")
        terms = terms.nlargest(_MOST_TERMS)
    beside = []
    for label, own in table.groupby("model", sort=False):
        shares = pd.DataFrame({"estimate": own.set_index("term").share.reindex(terms.index).to_numpy()})
        beside.append(Beside(str(label) if len(study.labels) > 1 else "Share", shares))
    caption = in_study(study, f"The share of the {study.fold_name}s in which each term was kept.")
    yield Finding(caption, pd.DataFrame({"Term": terms.index}), notes, beside=beside)


def folds(study: Study, numerals: Numerals) -> Iterator[Finding]:
    """Not for resamples or trees, whose own values estimate nothing in the report, nor beside a table of groups."""
    first = study.by_model[0]
    if study.is_corrected or (study.by and first.groups is not None):
        return
    if any(each.folds is None or len(each.folds) == 1 for each in study.by_model):
        return
    metrics = _fold_metrics(study)
    if len(study.labels) == 1 and len(first.reps) <= _MOST_ROWS:
        finding = _each_fold(study, metrics)
    else:
        finding = _spread(study, metrics, numerals)
    if finding is not None:
        yield finding


def _fold_metrics(study: Study) -> list[Metric]:
    """Those worth showing for a fold, the most important first."""
    metrics = study.shared_metrics
    if study.by_model[0].leaves_one_out:
        losses = [metric for metric in metrics if metric.is_linear_in_loss and metric.uses != "threshold"]
        metrics = tuple(losses) or metrics
    ranked = sorted(metrics, key=lambda metric: (metric.form == "sum", metric.uses == "threshold"))
    return [metric for metric in ranked if metric.form != "sum"] or ranked


def _each_fold(study: Study, metrics: list[Metric]) -> Finding | None:
    (held_out,) = study.by_model
    table = fold_table(held_out, metrics, study.threshold)
    scores = [metric.name for metric in metrics if table[metric.name].notna().any()]
    if not scores:
        return None
    if study.runs:
        table = table.join(study.x.filter(["n_train", "group", "chosen"]).reset_index(drop=True))
    before = [name for name in ("rep", "fold", "group", "n_train", "n_test") if name in table.columns]
    after = ["chosen"] if "chosen" in table.columns else []
    scores = scores[: _MOST_COLUMNS - len(before) - 2 * len(after)]
    notes = [f"A blank is undefined in that {study.fold_name}."] if table[scores].isna().any(axis=None) else []
    caption = in_study(study, f"Performance in each {study.fold_name}.")
    return Finding(caption, table[before + scores + after], notes, {"fold": study.fold_name.capitalize()})


def _spread(study: Study, metrics: list[Metric], numerals: Numerals) -> Finding | None:
    if len(study.labels) > 1:
        metrics = [study.main_metric if study.main_metric in metrics else metrics[0]]
    tables = []
    for held_out in study.by_model:
        by_fold = pd.DataFrame(held_out.by_fold(metrics, study.threshold))
        spread = fold_spread(by_fold).assign(metric=[metric.label for metric in metrics])
        if len(study.labels) > 1:
            spread.insert(0, "Model", str(held_out.label))
        tables.append(spread[spread.folds > 0])
    table = pd.concat(tables, ignore_index=True)
    if table.empty:
        return None
    headings = {"metric": "Metric", "folds": f"{study.fold_name.capitalize()}s", **_SPREAD}
    note = f"A {study.fold_name} is counted if the metric is defined in it."
    if study.by_model[0].leaves_one_out:
        note = "Each fold is one row, so these are the losses of single rows."
    n_folds = numerals.count(len(study.by_model[0].reps), study.fold_name)
    caption = in_study(study, f"Spread of the performance over {n_folds}.")
    return Finding(caption, table.rename(columns=headings), [note])
