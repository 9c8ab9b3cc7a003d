"""One validation as a report sees it: a result or a frame of predictions, with the options that it is scored by."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from rvalid.assess.baseline import baseline
from rvalid.assess.chosen_metrics import held_out_and_metrics, main_among
from rvalid.assess.summary import summary
from rvalid.errors import RvalidError
from rvalid.frames import as_frame
from rvalid.metrics.catalogue import resolve, suited_to_all
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import population
from rvalid.models.base.last_value import is_forecast
from rvalid.models.base.model import Setting
from rvalid.resampling.refits import Job
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.results.saved_tables import PREFIX
from rvalid.results.scheme import SUPPLIED, Scheme
from rvalid.results.sources import held_out_of
from rvalid.results.validation import is_result, runs_of, with_runs
from rvalid.results.weights import weights_stay_out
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
    def scheme(self) -> Scheme:
        return self.runs[0].scheme if self.runs else SUPPLIED

    @property
    def runs(self) -> tuple[Run, ...]:
        return runs_of(self.x, "report") if is_result(self.x) else ()

    @property
    def is_corrected(self) -> bool:
        return self.scheme.corrects_optimism

    @property
    def fold_name(self) -> str:
        return self.scheme.fold_name

    @property
    def has_unscored_weights(self) -> bool:
        return any(weights_stay_out(run.model, run.sample) for run in self.runs)

    @property
    def has_offsets(self) -> bool:
        """Whether the baseline of some model keeps its offset."""
        return any(part.terms(run.tested.table.header).offsets for run in self.runs for part in run.model.parts())

    @property
    def is_forecast(self) -> bool:
        """Whether its baseline is the last value seen."""
        return bool(self.runs) and all(is_forecast(run.sample, run.target) for run in self.runs)

    def forecast_sentences(self) -> list[str]:
        """What the test rows' predictors held, if they come after the training rows."""
        forward = self.scheme.structure.time is not None or any(run.target and run.target.has_lags for run in self.runs)
        if not forward:
            return []
        if any(Job.of(run).feeds_back or (run.target and run.target.is_forecast) for run in self.runs):
            return [
                "Past each origin, a lag of the response was the model's own forecast. Any other predictors were "
                "taken as known."
            ]
        return ["The predictors of the test rows were taken as known at the origin of each forecast."]

    def model_sentence(self, run: Run, subject: str, numerals: Numerals, in_general: bool = False) -> str:
        """What a model says of itself: as this study trained it, or `in_general`."""
        setting = Setting(numerals, run.tested.response)
        if not in_general:
            setting = replace(setting, training_set=self.scheme.training_set, respected=self.scheme.columns)
        return run.model.sentence(subject, setting)

    @cached_property
    def _scored(self) -> tuple[list[HeldOut], tuple[Metric, ...]]:
        by_model, metrics = held_out_and_metrics(self.x, self.asked, self.event)
        if self.runs and by_model[0].event is not None:
            raise RvalidError("For a report of one class against the rest, pass predictions(result) with event=.")
        return by_model, metrics

    @property
    def by_model(self) -> list[HeldOut]:
        return self._scored[0]

    @property
    def labels(self) -> list[Any]:
        return [each.label for each in self.by_model]

    @property
    def shared_metrics(self) -> tuple[Metric, ...]:
        """Those that every model is scored by."""
        return self._scored[1]

    @cached_property
    def calibration_metrics(self) -> tuple[Metric, ...]:
        """Those that are added for the models of probabilities, unless the metrics were named."""
        responses = [each.response for each in self.by_model]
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
        return main_among(self.shared_metrics, self.by_model)

    @property
    def leading_metric(self) -> Metric:
        """The measure of discrimination if there is one, and otherwise the main metric."""
        return next((metric for metric in self.shared_metrics if metric.uses == "ranks"), self.main_metric)

    @property
    def labels_of_probabilities(self) -> list[Any]:
        declared = [each for each in self.by_model if each.predictions.scale == "probabilities"]
        return [each.label for each in declared if each.are_probabilities]

    @cached_property
    def of_probabilities(self) -> pd.DataFrame | None:
        """The result or the frame with only the models that give probabilities, if any does."""
        labels = self.labels_of_probabilities
        if len(labels) == len(self.by_model):
            return self.x
        if not labels:
            return None
        if self.runs:
            return with_runs(self.x, (run for run in self.runs if run.label in labels))
        kept = [each.positions for each in self.by_model if each.label in labels and each.positions is not None]
        return self.x.iloc[np.concatenate(kept)]

    @cached_property
    def estimates(self) -> list[pd.DataFrame]:
        """For each model, the table of `summary` on an index of all the metrics, with `baseline`."""
        scored = partial(summary, threshold=self.threshold, level=self.level, interval=self.interval, event=self.event)
        if self.of_probabilities is self.x or not self.calibration_metrics:
            table = scored(self.x, metrics=self.metrics)
        else:
            calibration = scored(self.of_probabilities, metrics=self.calibration_metrics)
            table = pd.concat([scored(self.x, metrics=self.shared_metrics), calibration])
        names = pd.Index([metric.name for metric in self.metrics], name="metric")
        tables = [own.set_index("metric").reindex(names) for _, own in table.groupby("model", sort=False, dropna=False)]
        return [self._with_baseline(*each) for each in zip(tables, self.by_model, strict=True)]

    def _with_baseline(self, table: pd.DataFrame, held_out: HeldOut) -> pd.DataFrame:
        """Sums are all put on the estimate's number of cases."""
        if self.threshold is not None:
            held_out = replace(held_out, threshold=self.threshold)
        # The calibration of a mean says only how the rows were split.
        informative = tuple(each for each in self.metrics if each.name not in held_out.response.calibration_metrics)
        table = table.assign(baseline=pd.Series(baseline(held_out, informative), dtype=float))
        sums = [metric.name for metric in self.metrics if metric.form == "sum"]
        if sums and table.apparent[sums].notna().any() and held_out.apparent:
            tested_to_fitted = population(held_out.pooled()) / population(held_out.apparent.pooled())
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
    # Subgroups matter most in a validation on other rows, so beside one a bootstrap goes without.
    divided = [study for study in divided if not study.is_corrected] or divided or studies[:1]
    return [replace(study, by=by) if study in divided else study for study in studies]


def _checked(x: Any) -> pd.DataFrame:
    if is_result(x):
        return x
    if hasattr(x, "columns") or (isinstance(x, Mapping) and "actual" in x):
        return as_frame(x, "The table of predictions")
    raise RvalidError(
        "report needs the result of cv or another scheme, a frame with 'actual' and 'predicted', or a dict of those, "
        f"not {type(x).__name__}."
    )


def _labels(x: pd.DataFrame, event: Any) -> list[Any]:
    if is_result(x):
        return [run.label for run in runs_of(x, "report")]
    with captured_warnings():  # Scoring gives them.
        return [each.label for each in held_out_of(x, event=event)]


def _numbered(labels: list[Any]) -> dict[Any, str]:
    if all(len(str(label)) <= _LONGEST_NAME for label in labels):
        return {}
    if len(labels) == 1:
        return {labels[0]: "Model"}
    return {label: f"Model {number}" for number, label in enumerate(labels, 1)}


def _relabelled(x: pd.DataFrame, names: dict[Any, str], event: Any) -> pd.DataFrame:
    if not names:
        return x
    if is_result(x):
        return with_runs(x, (replace(run, label=names[run.label]) for run in runs_of(x, "report")))
    with captured_warnings():
        by_model = held_out_of(x, event=event)
    column = np.full(len(x), "", object)
    for each in by_model:
        column[each.positions] = names[each.label]
    return x.drop(columns=PREFIX + "model", errors="ignore").assign(model=column)


def _has_column(study: Study, name: Any) -> bool:
    frame = study.runs[0].test_frame if study.runs else study.x
    return isinstance(name, str) and name in frame.columns
