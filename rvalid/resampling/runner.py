"""What all schemes share: reading the arguments and the data, running each model, and making the result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from rvalid.arguments import choice, flag, optional_threshold, whole
from rvalid.arrays import Ints
from rvalid.errors import RvalidError, warn
from rvalid.formula.values.columns import to_value
from rvalid.frames import column, own_frame, per_row, row_labels
from rvalid.metrics.catalogue import defaults, resolve, suited_to_all
from rvalid.metrics.metric import Metric
from rvalid.models.base.model import Fit, Model
from rvalid.models.base.preparation import Prepared, prepare, prepare_test
from rvalid.models.base.sample import Sample
from rvalid.resampling import run_warnings
from rvalid.resampling.given_models import named_models, refuse_other_data, refuse_pretrained, require_distribution
from rvalid.resampling.loop import run_folds
from rvalid.resampling.overlap import columns_read, refuse_fitted_rows, refuse_overlap
from rvalid.resampling.own_rows import own_rows_of, own_rows_sentences, with_own_rows
from rvalid.resampling.refits import Job
from rvalid.resampling.shifted_response import refuse_shifted_response
from rvalid.responses.distribution import PREDICTION_LEVEL
from rvalid.results.held_out import HeldOut
from rvalid.results.run import Run
from rvalid.results.scheme import Scheme
from rvalid.results.validation import Validation, tabulate_folds
from rvalid.results.weights import refuse_frequency_weights
from rvalid.rng import resolve_seed
from rvalid.splits.folds import Splits, whole_sample
from rvalid.splits.structure import read_structure, sampling_weights_at
from rvalid.splits.times import most_steps_ahead, times_of


def check_n_jobs(n_jobs: Any) -> int | None:
    """A number of workers as joblib counts them."""
    if n_jobs is not None and whole("n_jobs", n_jobs, -1024, 4096) == 0:
        raise RvalidError("n_jobs must be a number of workers, or -1 for all cores, not 0.")
    return None if n_jobs is None else int(n_jobs)


@dataclass
class Options:
    """The arguments that mean the same in every scheme. Making this checks them."""

    seed: Any
    metrics: Any
    threshold: float | None
    n_jobs: int | None
    progress: bool | None
    errors: str
    method: str = "auto"
    sampling_weights: Any = None

    def __post_init__(self) -> None:
        self.seed = resolve_seed(self.seed)
        self.n_jobs = check_n_jobs(self.n_jobs)
        self.threshold = optional_threshold(self.threshold)
        if self.progress is not None:
            self.progress = flag("progress", self.progress)
        choice("errors", self.errors, ["raise", "skip"])
        choice("method", self.method, ["auto", "refit"])


@dataclass(frozen=True, eq=False)
class Rows:
    """A frame, and what the models made of it."""

    frame: pd.DataFrame
    prepared: Prepared

    @property
    def used(self) -> Any:
        return self.prepared.rows


def runner_for(
    model: Any,
    data: Any,
    options: Options,
    test: Any = None,
    default_groups: Callable[[list[Model], pd.DataFrame], Any] | None = None,
    **structure: Any,
) -> "Runner":
    """Read the data for models that are to be trained. `structure` has the arguments strata, groups and time."""
    by_label, fits = named_models(model)
    models = list(by_label.values())
    frame = _frame_for(fits, data)
    if default_groups and structure["groups"] is None:
        structure["groups"] = default_groups(models, frame)
    training = testing = Rows(frame, prepare(models, frame, held_out=test is None, time=structure.get("time")))
    refuse_other_data(fits, frame, training.used)
    if test is None:
        refuse_pretrained(by_label)
    else:
        test_frame = own_frame(test, "test")
        testing = Rows(test_frame, prepare_test(models, training.prepared.samples, test_frame, "test"))
        used = [name for each in zip(models, training.prepared.samples, strict=True) for name in columns_read(*each)]
        refuse_overlap(frame.take(training.used), test_frame.take(testing.used), used, "the training rows")
    refuse_fitted_rows([fit for each in models for fit in each.earlier_fits()], testing.frame, testing.used)
    return Runner(by_label, training, testing, options, structure, own_rows_of(by_label, frame, training.prepared))


def _frame_for(fits: list[Fit], data: Any) -> pd.DataFrame:
    if data is not None:
        return own_frame(data)
    if not fits:
        raise RvalidError("There is no data. Pass it after the model, as in cv(lm('y ~ x'), data).")
    if not all(fit.frame.equals(fits[0].frame) for fit in fits[1:]):
        raise RvalidError("The models were fitted to different data. Pass the data on which to compare them.")
    return fits[0].frame


class Runner:
    """A run whose data are read, waiting for its scheme. `testing` is `training` unless the test rows came apart.

    `own` has the rows of each model that can train on more than all share. Given `folds` then label the frame's rows.
    """

    def __init__(
        self,
        models: dict[Any, Model],
        training: Rows,
        testing: Rows,
        options: Options,
        structure: dict[str, Any],
        own: dict[Any, Prepared] | None = None,
    ) -> None:
        self.own = own or {}
        self.folds: Any = None
        self.models = models
        self.training = training
        self.testing = testing
        self.options = options
        self.given = {role: value for role, value in structure.items() if value is not None}
        self.structure = read_structure(training.frame, training.used, **structure)
        if self.structure.time is not None:
            self.structure = replace(self.structure, time=self.times[training.used])
        # These come before the run, since they may explain why it fails.
        on_own_rows = own_rows_sentences(self.own, training.prepared)
        self.warned = tuple(dict.fromkeys([*training.prepared.messages, *testing.prepared.messages, *on_own_rows]))
        for message in self.warned:
            warn(message)
        self.metrics = self._metrics()
        self.prediction_level = None
        if any(metric.uses == "bounds" for metric in self.metrics):
            require_distribution(models)
            self.prediction_level = PREDICTION_LEVEL
        self.test_weights = sampling_weights_at(testing.frame, testing.used, options.sampling_weights)
        self.training_weights = self.test_weights
        if testing is not training:
            name = options.sampling_weights
            shared = name if isinstance(name, str) and name in training.frame.columns else None
            self.training_weights = sampling_weights_at(training.frame, training.used, shared)
        if options.sampling_weights is None:
            for model, sample in zip(models.values(), testing.prepared.samples, strict=True):
                refuse_frequency_weights(
                    model, sample if testing is training else _with_weights(model, sample, testing)
                )

    @cached_property
    def times(self) -> Ints:
        """Every row's rank in time, the incomplete ones too."""
        return times_of(self.training.frame, self.given.get("time"))

    def _steps_ahead(self, splits: Splits | None) -> int:
        """The most steps that any fold forecasts, or 0 if the folds do not go forward in time."""
        if self.testing is not self.training:
            return int(times_of(self.testing.frame, self.given["time"]).max()) + 1 if "time" in self.given else 0
        if splits is None or self.structure.groups is not None:
            return 0
        times = self.training.used if self.structure.time is None else self.structure.time
        return most_steps_ahead(splits, times)

    def _metrics(self) -> tuple[Metric, ...]:
        responses = [sample.response for sample in self.testing.prepared.samples]
        if self.options.metrics is None:
            scales = [model.scale(response) for model, response in zip(self.models.values(), responses, strict=True)]
            found = defaults(
                responses, "scores" not in scales, all(each.traits.has_distribution for each in self.models.values())
            )
        else:
            found = resolve(self.options.metrics, responses=responses)
        if not all(responses[0].same_trials(response) for response in responses):
            raise RvalidError(
                "The models count different binomial trials, so they share no cases. Validate them apart."
            )
        return suited_to_all(found, responses)

    def run(self, scheme: Scheme, splits: Splits | None = None) -> Validation:
        """Run every model on the same splits, and warn once about each thing that went amiss.

        With no splits, each model trains on all its rows, and is tested on all the test rows.
        """
        columns = {role: given if isinstance(given, str) else None for role, given in self.given.items()}
        scheme = replace(scheme, seed=self.options.seed, structure=self.structure, columns=columns)
        if (ahead := self._steps_ahead(splits)) > 1:
            for model, sample in zip(self.models.values(), self.training.prepared.samples, strict=True):
                refuse_shifted_response(model, sample, self.training.frame, self.times, ahead)
        runs = [self._run_model(i, scheme, splits) for i in range(len(self.models))]
        skips = [*run_warnings.share_skips(runs), *run_warnings.never_out_of_bag(runs)]
        for run in runs:
            HeldOut.in_folds(run).require(self.metrics)
        messages = [*run_warnings.different_responses(runs), *run_warnings.noted(runs), *skips]
        said = tuple(dict.fromkeys(messages))
        for message in said:
            warn(message)
        return tabulate_folds(runs, self.metrics, self.warned + said)

    def _run_model(self, i: int, scheme: Scheme, splits: Splits | None) -> Run:
        options, testing = self.options, self.testing
        label, model = list(self.models.items())[i]
        sample = replace(
            self.training.prepared.samples[i],
            threshold=options.threshold,
            errors=options.errors,
            prediction_level=self.prediction_level,
        )
        if scheme.trains:
            sample = replace(
                sample,
                seed=options.seed,
                groups=self.structure.groups,
                time=self.structure.time,
                context=None,
                method=options.method,
                sampling_weights=self.training_weights,
            )
        separate = testing is not self.training
        if label in self.own:
            if scheme.has_trees:
                raise RvalidError(
                    "oob scores the rows that a forest trains on, and these forests can use different rows. Use cv, or "
                    "give every model impute."
                )
            weights = None if self.training_weights is None else options.sampling_weights
            given = self.given | {"folds": self.folds, "sampling_weights": weights}
            model, sample = with_own_rows(
                model, sample, self.training.frame, self.own[label], self.training.used, given
            )
        tested = sample
        if separate:
            tested = replace(
                _with_weights(model, testing.prepared.samples[i], testing), sampling_weights=self.test_weights
            )
        if splits is None:
            splits = whole_sample(sample.table.n, len(testing.used))
        job = Job(model, sample, splits, scheme.want, tested.table if separate else None)
        results = run_folds(job, options.n_jobs, options.progress, str(label) if len(self.models) > 1 else "")
        labels = row_labels(testing.frame)
        groups = None
        if "groups" in self.given:
            groups = per_row(testing.frame, self.given["groups"], "groups").iloc[testing.used]
        if len(testing.used) < len(labels):
            labels = labels[testing.used]
        return Run(
            label=label,
            scheme=scheme,
            model=model,
            splits=splits,
            results=results,
            sample=sample,
            frame=self.training.frame,
            rows=self.training.used,
            tested=tested,
            test_frame=testing.frame,
            test_rows=testing.used,
            target=job.target,
            labels=labels,
            groups=groups,
            dropped=sum(rows.prepared.dropped for rows in {self.training, testing}),
            n_jobs=options.n_jobs,
            progress=options.progress,
        )


def _with_weights(model: Model, sample: Sample, testing: Rows) -> Sample:
    """Separate test rows, with the column that the model names as its weights if they have it."""
    columns = dict(sample.table.columns)
    for part in model.parts():
        if isinstance(part.weights, str) and part.weights in testing.frame.columns:
            columns[part.weights_key] = to_value(column(testing.frame, part.weights), part.weights).take(testing.used)
    return replace(sample, table=replace(sample.table, columns=columns))
