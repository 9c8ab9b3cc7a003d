"""A report's tables, each with few enough columns for an upright page."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.assess.baseline import baseline
from rvalid.assess.choices import among_candidates, choices
from rvalid.assess.comparisons import compare
from rvalid.assess.corrections import optimism
from rvalid.assess.curves import confusion
from rvalid.assess.foldwise import fold_name, fold_spread, one_metric
from rvalid.assess.growth import growth, usual_error
from rvalid.errors import RvalidError, warn
from rvalid.metrics.metric import Metric
from rvalid.models.trained import chosen_in_words
from rvalid.plots.inputs import by_model
from rvalid.reporting.prose import in_sentence
from rvalid.resampling.record import Run
from rvalid.resampling.validation import Validation, record_of, tabulate_folds
from rvalid.tables.headings import metric_name
from rvalid.text import Numerals, named, series_of

_MOST_ROWS = 30
_MOST_METRICS = 6
_FIRST_TO_GO = ("ssr", "f1", "precision")
_BASELINE = "No predictors"
_SPREAD = {"min": "Minimum", "q1": "Lower quartile", "median": "Median", "q3": "Upper quartile", "max": "Maximum"}
_TESTS = {
    "corrected t": "Nadeau and Bengio's corrected t test on the folds' differences; the estimates are means over folds",
    "paired t": "a paired t test on the cases' losses",
    "delong": "DeLong's test",
    "delta": "the delta method",
}


class Finding(NamedTuple):
    """The arguments of `kable` for one table."""

    frame: pd.DataFrame
    caption: str
    notes: list[str]
    labels: dict[Any, str] | None = None


class Findings:
    """Each method yields the tables of one section, or none if the run has no such thing."""

    def __init__(self, result: Validation, summary: pd.DataFrame, level: float, numerals: Numerals) -> None:
        self.result, self.summary, self.level, self.numerals = result, summary, level, numerals
        self.record, self.fold = record_of(result, "report"), fold_name(result).lower()
        self.helds = [run.assessment() for run in self.record.runs]
        self.metric = one_metric(result, self.helds, None)

    def _of(self, run: Run) -> str:
        return f" of {named(run.label)}" * (len(self.record.runs) > 1)

    def performance(self) -> Iterator[Finding]:
        for run, held, table in zip(self.record.runs, self.helds, by_model(self.summary), strict=True):
            bare = baseline(run, self.record.metrics)
            by_fold = ["fold_mean", "fold_sd"] * (len(run.splits) > 1 and not held.leaves_one_out)
            frame = table[["metric", "estimate", "conf_low", "conf_high", *by_fold, "apparent"]].copy()
            frame.insert(4, _BASELINE, list(bare.values()))
            frame.attrs["level"] = self.level
            cases = self.numerals.count(table.n.iloc[0], "case")
            notes = [f"{_BASELINE}: the baseline. Apparent: the model scored on the rows that it was fitted to."]
            labels = {
                name: f"{self.fold.capitalize()} {word}" for name, word in zip(by_fold, ("mean", "SD"), strict=False)
            }
            caption = f"Held-out performance{self._of(run)}, on {cases}."
            yield Finding(frame, caption, [" ".join(notes + self._on_baseline(bare, len(run.splits) > 1))], labels)

    def _on_baseline(self, bare: dict[str, float], pooled: bool) -> list[str]:
        ranked = [in_sentence(name) for name in bare if name in ("auc", "average_precision")]
        own = [metric.name for metric in self.record.metrics if not metric.suits]
        artefact = "differences between training sets would rank the cases backwards"
        return [
            *[f"For {series_of(ranked)} the baseline is a constant, since {artefact}."] * (bool(ranked) and pooled),
            *[f"The baseline of {series_of(own)} misleads if it is a measure of ranking."] * (bool(own) and pooled),
            *["A blank baseline is undefined, or would reflect only how the rows were split."]
            * bool(np.isnan(list(bare.values())).any()),
        ]

    def comparison(self) -> Iterator[Finding]:
        ranking = [metric for metric in self.record.metrics if metric.name == "auc"]
        for metric in dict.fromkeys([self.metric, *ranking]) if len(self.helds) > 1 else ():
            try:
                table = compare(self.result, metric=metric, level=self.level)
            except RvalidError as error:
                warn(f"The models are not compared. {error}")
                return
            tests = [
                _TESTS[kind] + ", clustered by group" * bool(rest)
                for kind, _, rest in (method.partition(",") for method in table.method.iloc[1:].unique())
                if kind in _TESTS
            ]
            notes = [f"Intervals and p-values are from {series_of(tests)}."] * bool(tests)
            notes += ["They are not adjusted for multiple comparisons."] * (len(table) > 2 and bool(tests))
            caption = f"{metric_name(metric.name)} of each model, and its difference from {named(self.helds[0].label)}."
            columns = ["model", "metric", "estimate", "difference", "conf_low", "conf_high", *["p_value"] * bool(tests)]
            yield Finding(
                table[columns].assign(model=[str(held.label) for held in self.helds]), caption, [" ".join(notes)]
            )

    def optimism(self) -> Iterator[Finding]:
        if not self.record.scheme.measures_optimism:
            return
        try:
            tables = by_model(optimism(self.result))
        except RvalidError as error:
            warn(f"There is no correction for optimism. {error}")
            return
        for run, table in zip(self.record.runs, tables, strict=True):
            note = (
                "Optimism: the mean of a resample's value on itself less its value on the original rows. Corrected: "
                "apparent less optimism. The last two columns are Efron and Tibshirani's blends of apparent and "
                "out-of-bag."
            )
            if failed := table.failed.max():
                note += f" The optimism leaves out up to {self.numerals.count(failed, 'resample')} that gave no value."
            frame = table.drop(columns=["model", "resamples", "failed"])
            yield Finding(frame, f"Bootstrap corrections for the optimism{self._of(run)}.", [note])

    def out_of_bag(self) -> Iterator[Finding]:
        if self.record.scheme.want != "out_of_bag":
            return
        rows = []
        for run in self.record.runs:
            metric = usual_error(trees := run.by_fold())
            curve = growth(trees, metric, None)
            rows.append([str(run.label), metric_name(metric.name), curve.trees[-1], curve.values[-1], curve.single])
        frame = pd.DataFrame(rows, columns=["Model", "Error", "Trees", "Whole forest", "Mean of single trees"])
        note = (
            "The whole forest predicts each row by all the trees that never drew it, which is the error that R's "
            "randomForest reports. A single tree is scored alone on the rows that it left out."
        )
        yield Finding(frame if len(rows) > 1 else frame.drop(columns="Model"), "The two out-of-bag errors.", [note])

    def tuning(self) -> Iterator[Finding]:
        for run in self.record.runs:
            if not (tables := [made.candidates for made in among_candidates(run.results.choices.values())]):
                continue
            assert tables[0] is not None
            found, nested = choices(tables), len(tables) > 1
            columns = {"metric": found.metric, "estimate": found.estimate, "std_error": found.std_error}
            chosen = found.times if nested else found.times > 0
            frame = pd.DataFrame({"candidate": tables[0].candidate.map(str), **columns, "chosen": chosen})
            folds = self.numerals.count(len(tables), f"outer {self.fold}")
            notes = [f"Estimates and standard errors are means over {folds}."] * nested
            notes.append("The winner's inner estimate flatters it, so quote the held-out performance instead.")
            if len(frame) > _MOST_ROWS:
                notes.append(
                    f"Of {self.numerals.count(len(frame), 'candidate')}, those chosen and those nearest in score "
                    "are shown."
                )
            caption = f"Inner cross-validation of the candidates{self._of(run)}."
            yield Finding(
                frame.iloc[found.shortlist(_MOST_ROWS)],
                caption,
                [" ".join(notes)],
                {"chosen": "Times chosen"} if nested else None,
            )

    def classification(self) -> Iterator[Finding]:
        if any(run.tested.response.kind != "binary" for run in self.record.runs):
            return
        for run, held, table in zip(self.record.runs, self.helds, by_model(confusion(self.result)), strict=True):
            no, yes = held.response.classes if held.response.levels else ("Non-event", "Event")
            frame = table.assign(predicted=[yes, yes, no, no], actual=[yes, no, no, yes])
            caption = f"Confusion table{self._of(run)}, at a threshold of {self.numerals.number(held.cut(None))}."
            note = "Cases were predicted several times, so the counts are scaled to the number of cases."
            yield Finding(frame, caption, [note] * held.rows_repeat)

    def folds(self) -> Iterator[Finding]:
        tables = by_model(tabulate_folds(self.record))
        for run, held, table in zip(self.record.runs, self.helds, tables, strict=True):
            if len(table) > _MOST_ROWS:
                yield self._spread(run, table, held.leaves_one_out)
                continue
            metrics = self._fitting(_MOST_METRICS - bool(run.results.choices) - (held.repeats > 1))
            frame = table[["rep", "fold", "n_train", "n_test", *(metric.name for metric in metrics)]]
            if run.results.choices:
                picks = {i: str(chosen_in_words(each)) for i, each in run.results.choices.items()}
                frame = frame.assign(chosen=[picks.get(i) for i in range(len(frame))])
            blank = bool(frame[[metric.name for metric in metrics]].isna().any(axis=None))
            notes = [f"A blank is undefined in that {self.fold}."] * blank
            yield Finding(
                frame, f"Performance{self._of(run)} in each {self.fold}.", notes, {"fold": self.fold.capitalize()}
            )

    def _fitting(self, most: int) -> list[Metric]:
        """As many of the run's metrics as fit across a page, never losing the main one."""
        ranked = sorted(
            self.record.metrics,
            key=lambda each: (
                each is not self.metric,
                _FIRST_TO_GO[::-1].index(each.name) if each.name in _FIRST_TO_GO else -1,
            ),
        )
        return [metric for metric in self.record.metrics if metric in ranked[:most]]

    def _spread(self, run: Run, table: pd.DataFrame, single_rows: bool) -> Finding:
        casewise = [
            each for each in self.record.metrics if each.loss and each.form == "mean" and each.name != "accuracy"
        ]
        metrics = casewise if single_rows and casewise else self.record.metrics
        frame = fold_spread(table[[metric.name for metric in metrics]])
        frame = frame.assign(metric=frame.metric.map(metric_name)).rename(
            columns={"metric": "Metric", "folds": f"{self.fold.capitalize()}s", **_SPREAD}
        )
        note = (
            "Each fold is one row, so these are the losses of single rows."
            if single_rows
            else f"The second column counts the {self.fold}s in which the metric is defined."
        )
        return Finding(
            frame,
            f"Spread of the performance{self._of(run)} over {self.numerals.count(len(table), self.fold)}.",
            [note],
        )
