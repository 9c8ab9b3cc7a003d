"""One validation as a report sees it: a result or a frame of predictions, with the options that it is scored by."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rvalid.assess.baseline import baseline
from rvalid.assess.saved_tables import PREFIX
from rvalid.assess.sources import assessments_and_metrics, assessments_of, main_among
from rvalid.errors import RvalidError
from rvalid.figure_data.fold_scores import fold_name
from rvalid.figure_data.quoted_estimates import is_corrected, quoted_estimates
from rvalid.frames import as_frame
from rvalid.metrics.catalogue import resolve, suited_to_all
from rvalid.metrics.intervals import population
from rvalid.metrics.metric import Metric
from rvalid.models.base.model import Setting
from rvalid.resampling.assessment import Assessment
from rvalid.resampling.record import Record, Run
from rvalid.resampling.run_warnings import weights_stay_out
from rvalid.resampling.scarcity import scarcity
from rvalid.resampling.validation import Validation, record_of, tabulate_folds
from rvalid.text import Numerals
from rvalid.threads import captured_warnings

_LONGEST_NAME = 40


@dataclass(frozen=True, eq=False, kw_only=True)
class Study:
    """`name` is empty unless there are several studies. `given_labels` has the label behind each numbered model.

    `asked` are the metrics as the caller named them, and `by` the column of any subgroups.
    """

    x: pd.DataFrame
    name: str = ""
    given_labels: Mapping[str, Any]
    asked: Any
    threshold: float | None
    level: float
    interval: str
    event: Any
    by: str | None = None

    @property
    def record(self) -> Record | None:
        return record_of(self.x, "report") if isinstance(self.x, Validation) else None

    @property
    def runs(self) -> tuple[Run, ...]:
        return self.record.runs if self.record else ()

    @property
    def is_corrected(self) -> bool:
        return is_corrected(self.x)

    @property
    def fold_name(self) -> str:
        return fold_name(self.x)

    @property
    def scarcity(self) -> str:
        """What there are too few of for the intervals in use, or nothing."""
        return scarcity(self.record) if self.record and self.interval == "naive" else ""

    @property
    def has_unscored_weights(self) -> bool:
        return any(weights_stay_out(run.model, run.job.sample) for run in self.runs)

    @property
    def has_offsets(self) -> bool:
        """Whether the baseline of some model keeps its offset."""
        return any(part.terms(run.tested.table.header).offsets for run in self.runs for part in run.model.parts())

    def model_sentence(self, run: Run, subject: str, numerals: Numerals, in_general: bool = False) -> str:
        """What a model says of itself: as this study trained it, or `in_general`."""
        setting = Setting(numerals, run.tested.response)
        if self.record and not in_general:
            setting = replace(setting, training_set=self.record.scheme.training_set, respected=self.record.respected)
        return run.model.sentence(subject, setting)

    @cached_property
    def _scored(self) -> tuple[list[Assessment], tuple[Metric, ...]]:
        assessments, metrics = assessments_and_metrics(self.x, self.asked, self.event)
        if self.record and assessments[0].event is not None:
            raise RvalidError("For a report of one class against the rest, pass predictions(result) with event=.")
        return assessments, metrics

    @property
    def assessments(self) -> list[Assessment]:
        return self._scored[0]

    @property
    def labels(self) -> list[Any]:
        return [each.label for each in self.assessments]

    @property
    def shared_metrics(self) -> tuple[Metric, ...]:
        """Those that every model is scored by."""
        return self._scored[1]

    @cached_property
    def calibration_metrics(self) -> tuple[Metric, ...]:
        """Those that are added for the models of probabilities, unless the metrics were named."""
        responses = [each.response for each in self.assessments]
        if self.asked is not None or self.of_probabilities is None:
            return ()
        taken = {metric.name for metric in self.shared_metrics}
        names = [
            name
            for name in responses[0].calibration_metrics
            if name not in taken and all(name in response.calibration_metrics for response in responses)
        ]
        return suited_to_all(resolve(names), responses) if names else ()

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return (*self.shared_metrics, *self.calibration_metrics)

    @property
    def main_metric(self) -> Metric:
        return main_among(self.shared_metrics, self.assessments)

    @property
    def leading_metric(self) -> Metric:
        """The measure of discrimination if there is one, and otherwise the main metric."""
        return next((metric for metric in self.shared_metrics if metric.uses == "ranks"), self.main_metric)

    @property
    def labels_of_probabilities(self) -> list[Any]:
        declared = [each for each in self.assessments if each.predictions.scale == "probabilities"]
        return [each.label for each in declared if each.are_probabilities]

    @cached_property
    def of_probabilities(self) -> pd.DataFrame | None:
        """The result or the frame with only the models that give probabilities, if any does."""
        labels = self.labels_of_probabilities
        if len(labels) == len(self.assessments):
            return self.x
        if not labels:
            return None
        if self.record:
            return tabulate_folds(replace(self.record, runs=tuple(run for run in self.runs if run.label in labels)))
        kept = [each.positions for each in self.assessments if each.label in labels and each.positions is not None]
        return self.x.iloc[np.concatenate(kept)]

    @cached_property
    def estimates(self) -> list[pd.DataFrame]:
        """For each model, the table of `quoted_estimates` on an index of all the metrics, with `baseline`."""
        options = (self.threshold, self.level, self.interval, self.event)
        if self.of_probabilities is self.x or not self.calibration_metrics:
            table = quoted_estimates(self.x, self.metrics, *options)
        else:
            calibration = quoted_estimates(self.of_probabilities, self.calibration_metrics, *options)
            table = pd.concat([quoted_estimates(self.x, self.shared_metrics, *options), calibration])
        names = pd.Index([metric.name for metric in self.metrics], name="metric")
        by_model = table.groupby("model", sort=False, dropna=False)
        tables = [own.set_index("metric").reindex(names).assign(baseline=np.nan) for _, own in by_model]
        for place, run in enumerate(self.runs):
            tables[place] = self._with_baseline(tables[place], run, self.assessments[place])
        return tables

    def _with_baseline(self, table: pd.DataFrame, run: Run, assessment: Assessment) -> pd.DataFrame:
        """Sums are all put on the estimate's number of cases."""
        if self.threshold is not None:
            run = replace(run, job=replace(run.job, sample=replace(run.job.sample, threshold=self.threshold)))
        # The calibration of a mean says only how the rows were split.
        informative = tuple(each for each in self.metrics if each.name not in assessment.response.calibration_metrics)
        table = table.assign(baseline=pd.Series(baseline(run, informative), dtype=float))
        sums = [metric.name for metric in self.metrics if metric.form == "sum"]
        if sums and table.apparent[sums].notna().any():
            tested_to_fitted = population(assessment.pooled()) / population(run.apparent.pooled())
            if self.is_corrected:
                table.loc[sums, "baseline"] /= tested_to_fitted
            else:
                table.loc[sums, "apparent"] *= tested_to_fitted
        return table


def studies_of(given: Any, by: Any, **options: Any) -> list[Study]:
    """From a result, a frame, or a dict of those. Models with long labels are numbered, alike in all of them."""
    several = isinstance(given, Mapping) and all(hasattr(each, "columns") for each in given.values())
    inputs = {str(name): _checked(x) for name, x in given.items()} if several else {"": _checked(given)}
    if not inputs:
        raise RvalidError("report needs at least one result, and the dict is empty.")
    labels = list(dict.fromkeys(label for x in inputs.values() for label in _labels(x, options["event"])))
    numbered = _numbered(labels)
    given_labels = {name: label for label, name in numbered.items()}
    studies = [
        Study(x=_relabelled(x, numbered, options["event"]), name=name, given_labels=given_labels, **options)
        for name, x in inputs.items()
    ]
    if by is None:
        return studies
    divided = [study for study in studies if _has_column(study, by)]
    # A bootstrap's subgroups cannot be corrected for optimism, so another result's are better.
    divided = [study for study in divided if not study.is_corrected] or divided or studies[:1]
    return [replace(study, by=by) if study in divided else study for study in studies]


def _checked(x: Any) -> pd.DataFrame:
    if isinstance(x, pd.DataFrame) and "n_test" in x.columns:
        record_of(x, "report")
        return x
    if hasattr(x, "columns") or (isinstance(x, Mapping) and "actual" in x):
        return as_frame(x, "The table of predictions")
    raise RvalidError(
        "report needs the result of cv or another scheme, a frame with 'actual' and 'predicted', or a dict of those, "
        f"not {type(x).__name__}."
    )


def _labels(x: pd.DataFrame, event: Any) -> list[Any]:
    if isinstance(x, Validation):
        return [run.label for run in record_of(x, "report").runs]
    with captured_warnings():  # Scoring gives them.
        return [each.label for each in assessments_of(x, event=event)]


def _numbered(labels: list[Any]) -> dict[Any, str]:
    if all(len(str(label)) <= _LONGEST_NAME for label in labels):
        return {}
    if len(labels) == 1:
        return {labels[0]: "Model"}
    return {label: f"Model {number}" for number, label in enumerate(labels, 1)}


def _relabelled(x: pd.DataFrame, names: dict[Any, str], event: Any) -> pd.DataFrame:
    if not names:
        return x
    if isinstance(x, Validation):
        record = record_of(x, "report")
        return tabulate_folds(replace(record, runs=tuple(replace(run, label=names[run.label]) for run in record.runs)))
    with captured_warnings():
        assessments = assessments_of(x, event=event)
    column = np.full(len(x), "", object)
    for each in assessments:
        column[each.positions] = names[each.label]
    return x.drop(columns=PREFIX + "model", errors="ignore").assign(model=column)


def _has_column(study: Study, name: Any) -> bool:
    frame = study.record.test_frame if study.record else study.x
    return isinstance(name, str) and name in frame.columns
