"""One validation as a report sees it: a result or a frame of predictions, with the options that it is scored by."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from rvalid.assess.baseline import baseline
from rvalid.assess.chosen_metrics import held_out_and_metrics, main_among
from rvalid.assess.subgroups import are_a_sample
from rvalid.assess.summary import summary
from rvalid.errors import RvalidError, warn
from rvalid.metrics.catalogue import METRICS, resolve, suited_to_all
from rvalid.metrics.metric import Metric
from rvalid.metrics.pooling import population
from rvalid.models.base.last_value import is_forecast
from rvalid.models.base.model import Fit, Setting
from rvalid.resampling.final_fit import fit_of_run
from rvalid.resampling.refits import Job
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.results.scheme import SUPPLIED, Scheme
from rvalid.results.validation import is_result, runs_of, with_runs
from rvalid.results.weights import weights_stay_out
from rvalid.text import Numerals

_AS_IN_ROC_CURVES = {"recall": "sensitivity"}
"""A document has one name for each thing."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportedResult:
    """`x` is a result or a frame of predictions. `name` is its key if the report has a dict of them.

    `given_labels` has the label behind each numbered model. `asked` are the metrics as the caller named them, and
    `by` is the column of any subgroups.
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
    def plain_interval(self) -> str:
        """For the verbs that have no nested interval."""
        return "auto" if self.interval == "nested" else self.interval

    @property
    def predictions_in_words(self) -> str:
        if self.is_corrected or self.scheme.has_trees:
            return "the out-of-bag predictions"
        if not self.runs:
            return "the predictions"
        return "the held-out predictions" if self.scheme.trains else "the predictions for the new data"

    @property
    def forecasts_several_steps(self) -> bool:
        ahead = self.by_model[0].ahead
        return ahead is not None and bool(ahead.max() > 1)

    @property
    def pools_subgroups(self) -> bool:
        return self.by is not None and are_a_sample(self.by_model[0], self.by)

    @cached_property
    def final_fits(self) -> dict[Any, Fit]:
        """By label, the fit to all its training rows of each model that has coefficients."""
        fits = {}
        for run in self.runs:
            try:
                if run.model.traits.has_coefficients:
                    fits[run.label] = fit_of_run(run)
            except RvalidError as error:
                warn(f"There are no final coefficients, because the model cannot be fitted to all its rows: {error}")
        return fits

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
        """What a model says of itself: as this result trained it, or `in_general`."""
        setting = Setting(numerals, run.tested.response)
        if not in_general:
            setting = replace(setting, training_set=self.scheme.training_set, respected=self.scheme.columns)
        return run.model.sentence(subject, setting)

    @cached_property
    def _scored(self) -> tuple[list[HeldOut], tuple[Metric, ...]]:
        by_model, metrics = held_out_and_metrics(self.x, self.asked, self.event)
        if self.runs and by_model[0].event is not None:
            raise RvalidError("For a report of one class against the rest, pass predictions(result) with event=.")
        if self.asked is None:
            usual = (
                METRICS[_AS_IN_ROC_CURVES[each.name]] if each.name in _AS_IN_ROC_CURVES else each for each in metrics
            )
            metrics = tuple(dict.fromkeys(suited_to_all(usual, [each.response for each in by_model])))
        return by_model, metrics

    @property
    def scored(self) -> list[HeldOut]:
        """The predictions of each model, at each of its horizons."""
        return self._scored[0]

    @cached_property
    def by_model(self) -> list[HeldOut]:
        """The last of each model's `scored`."""
        return list({each.label: each for each in self.scored}.values())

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
        """As they were named, or else discrimination, calibration, the overall scores, and those at a threshold."""
        every = (*self.shared_metrics, *self.calibration_metrics)
        of_calibration = self.by_model[0].response.calibration_metrics
        if self.asked is not None or not of_calibration:
            return every
        return tuple(
            sorted(
                every,
                key=lambda each: (each.uses != "ranks", each.name not in of_calibration, each.uses == "threshold"),
            )
        )

    @property
    def true_positive_rate(self) -> Metric | None:
        """The metric, if the caller named it otherwise than a ROC curve's axis does."""
        return next((metric for metric in self.metrics if metric.name in _AS_IN_ROC_CURVES), None)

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
        """For each of `scored`, the table of `summary` on an index of all the metrics, with `baseline`."""
        scored = partial(summary, threshold=self.threshold, level=self.level, interval=self.interval, event=self.event)
        if self.of_probabilities is self.x or not self.calibration_metrics:
            table = scored(self.x, metrics=self.metrics)
        else:
            calibration = scored(self.of_probabilities, metrics=self.calibration_metrics)
            table = pd.concat([scored(self.x, metrics=self.shared_metrics), calibration])
        names = pd.Index([metric.name for metric in self.metrics], name="metric")
        tables = (_rows_of(table, each).set_index("metric").reindex(names) for each in self.scored)
        return [self._with_baseline(*each) for each in zip(tables, self.scored, strict=True)]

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


def _rows_of(table: pd.DataFrame, held_out: HeldOut) -> pd.DataFrame:
    """The rows of a verb's table that are about one model at one horizon."""
    is_own = np.array([label == held_out.label for label in table.model])
    for name, value in held_out.keys.items():
        is_own &= (table[name] == value).to_numpy()
    return table[is_own]
