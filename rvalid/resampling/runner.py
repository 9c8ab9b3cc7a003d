"""What all schemes share: reading the arguments, running each model, and reporting what went amiss."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice, flag, number, whole
from rvalid.errors import RvalidError, warn
from rvalid.frames import as_frame, per_row, row_labels
from rvalid.metrics.catalogue import DEFAULTS, Metric, resolve
from rvalid.models.fits import Fit
from rvalid.models.model import Model, Solved, Want
from rvalid.models.notes import Note, describe
from rvalid.models.outcomes import Outcome
from rvalid.models.preparation import Prepared, prepare, prepare_test, same_response, same_trials
from rvalid.resampling.assessment import check_one_deviance, single_fold
from rvalid.resampling.loop import name_folds, run_folds
from rvalid.resampling.record import Record, Run, Scheme
from rvalid.resampling.refits import Job
from rvalid.resampling.structure import read_structure
from rvalid.resampling.validation import Validation, tabulate_folds
from rvalid.rng import resolve_seed
from rvalid.splits.folds import Splits
from rvalid.splits.units import Structure
from rvalid.text import clip, counted, quoted

_LEAK = (
    "The response {} is computed once from all rows, the held-out ones too, so that every fold predicts the same "
    "thing. To keep them out of it, write fixed numbers in place of its summaries."
)


def named_models(model: Any) -> tuple[dict[Any, Model], list[Fit]]:
    """Models by label, from one, a list or a dict, and those among them that came as fits."""
    given = list(
        model.values() if isinstance(model, Mapping) else model if isinstance(model, list | tuple) else [model]
    )
    for item in given or [model]:
        if not isinstance(item, Model | Fit):
            found = (
                f"the text {clip(item)!r}"
                if isinstance(item, str)
                else f"a {type(item).__name__}" * bool(given) or "empty"
            )
            raise RvalidError(
                f"The model must come from lm, glm, random_forest, learner or tune, as in lm('y ~ x'), "
                f"but it is {found}."
            )
    models = [item.model if isinstance(item, Fit) else item for item in given]
    labels = list(model) if isinstance(model, Mapping) else [each.label for each in models]
    if len(set(labels)) < len(labels):
        twice = next(label for label in labels if labels.count(label) > 1)
        raise RvalidError(
            f"Two models have the formula {clip(twice)!r}. Name them with a dict, as in {{'a': ..., 'b': ...}}."
        )
    return dict(zip(labels, models, strict=True)), [item for item in given if isinstance(item, Fit)]


def _frame_for(fits: list[Fit], data: Any) -> pd.DataFrame:
    if data is not None:
        return as_frame(data)
    if not fits:
        raise RvalidError("There is no data. Pass it after the model, as in cv(lm('y ~ x'), data).")
    if not all(fit._frame.equals(fits[0]._frame) for fit in fits[1:]):
        raise RvalidError("The models were fitted to different data. Pass the data on which to compare them.")
    return fits[0]._frame


def check_n_jobs(n_jobs: Any) -> int | None:
    """A number of workers as joblib counts them."""
    if n_jobs is not None and whole("n_jobs", n_jobs, -1024, 4096) == 0:
        raise RvalidError("n_jobs must be a number of workers, or -1 for all cores, not 0.")
    return None if n_jobs is None else int(n_jobs)


class Runner:
    """A run whose arguments are checked and whose data are read, waiting for its splits."""

    def __init__(
        self,
        model: Any,
        data: Any,
        *,
        seed: Any,
        metrics: Any,
        threshold: Any,
        n_jobs: Any,
        progress: Any,
        errors: Any,
        method: Any = "auto",
        test: Any = None,
        **structure: Any,
    ) -> None:
        self.models, fits = named_models(model)
        self.frame, self.seed, self.n_jobs = _frame_for(fits, data), resolve_seed(seed), check_n_jobs(n_jobs)
        self.threshold = None if threshold is None else number("threshold", threshold)
        self.progress = None if progress is None else flag("progress", progress)
        errors, method = choice("errors", errors, ["raise", "skip"]), choice("method", method, ["auto", "refit"])
        self.prepared = prepare(list(self.models.values()), self.frame)
        self.structure: Structure = read_structure(self.frame, self.prepared.rows, **structure)
        self.respected = {
            role: repr(given) if isinstance(given, str) else "as given"
            for role, given in structure.items()
            if given is not None
        }
        shared = {"groups": self.structure.groups, "time": self.structure.time, "method": method, "errors": errors}
        self.samples = [
            replace(sample, seed=self.seed, context=None, threshold=self.threshold, **shared)
            for sample in self.prepared.samples
        ]
        self.test_frame = self.frame if test is None else as_frame(test, "test")
        self.tested: Prepared = (
            self.prepared if test is None else prepare_test(list(self.models.values()), self.prepared, self.test_frame)
        )
        # These come before the run, since they may explain why it fails.
        leaks = [_LEAK.format(name) for name in self.prepared.learned_responses if test is None]
        self.warned = tuple(dict.fromkeys([*self.prepared.messages, *self.tested.messages, *leaks]))
        for message in self.warned:
            warn(message)
        groups = structure.get("groups")
        self.groups = None if groups is None else per_row(self.test_frame, groups, "groups").iloc[self.tested.rows]
        self.metrics = self._metrics(metrics, [sample.outcome for sample in self.tested.samples])

    def _metrics(self, metrics: Any, outcomes: list[Outcome]) -> tuple[Metric, ...]:
        kinds = {outcome.kind for outcome in outcomes}
        if metrics is None and "binary" in kinds and len(kinds) > 1:
            raise RvalidError(
                "Some of the models classify and others predict a number. Validate them apart, or name metrics "
                "that suit both, such as metrics=['mse']."
            )
        found = resolve(DEFAULTS[kinds.pop() if len(kinds) == 1 else "numeric"] if metrics is None else metrics)
        if metrics is None and any(model.gives_scores for model in self.models.values()):
            found = tuple(metric for metric in found if metric.needs != "probabilities")
        if not all(same_trials(outcomes[0].trials, outcome.trials) for outcome in outcomes):
            raise RvalidError(
                "The models count different binomial trials, so they share no cases. Validate them apart."
            )
        for outcome in outcomes:
            single_fold("", outcome, pd.RangeIndex(1), np.zeros(1)).require_all(found)
        check_one_deviance(found, outcomes)
        return found

    def run(self, name: Any, description: str, random: bool, splits: Splits, want: Want = "test") -> Validation:
        """Run every model on the same splits."""
        separate, results = self.tested is not self.prepared, []
        for (label, model), sample, tested in zip(self.models.items(), self.samples, self.tested.samples, strict=True):
            job = Job(model, sample, splits, want, tested.table if separate else None)
            results.append((job, run_folds(job, self.n_jobs, self.progress, str(label) * (len(self.models) > 1))))
        return self.finish(name, description, random, results, _share_skips(results, name))

    def finish(
        self, name: Any, description: str, random: bool, results: list[tuple[Job, Solved]], messages: list[str]
    ) -> Validation:
        """Make the record and its table, and warn once about each thing that went amiss."""
        labels, runs = row_labels(self.test_frame), []
        labels = labels if len(self.tested.rows) == len(labels) else labels[self.tested.rows]
        for label, (job, solved), tested in zip(self.models, results, self.tested.samples, strict=True):
            threshold = 0.0 if self.threshold is None and job.model.gives_scores else self.threshold
            runs.append(Run(label, job, solved, tested.outcome, labels, self.groups, threshold, name))
            runs[-1].by_fold().require_all(self.metrics)
        said = tuple(dict.fromkeys([*_different_responses(runs), *_noted(runs), *messages]))
        dropped = len(self.frame) - len(self.prepared.rows)
        dropped += (len(self.test_frame) - len(self.tested.rows)) * (self.tested is not self.prepared)
        record = Record(
            Scheme(name, description, random, self.structure, self.respected),
            self.seed,
            self.frame,
            self.prepared.rows,
            dropped,
            tuple(runs),
            self.metrics,
            self.warned + said,
            self.n_jobs,
            self.progress,
        )
        for message in said:
            warn(message)
        return tabulate_folds(record)


def _share_skips(results: list[tuple[Job, Solved]], scheme: str) -> list[str]:
    """What one model could not predict is left out for all, so that they stay on the same rows."""
    failures = {i: failure for _, solved in reversed(results) for i, failure in solved.failures.items()}
    if not failures:
        return []
    splits, first = results[0][0].splits, min(failures)
    skipped = np.any([np.isnan(solved.predicted) for _, solved in results], axis=0)
    cause = f"In {name_folds(splits, [first])}: {failures[first]}"
    if skipped.all():
        raise RvalidError(f"No row could be predicted. {cause}")
    for _, solved in results:
        solved.predicted[skipped] = np.nan
    return [
        f"{len(failures):,} of {counted(len(splits), 'resample' if scheme == 'bootstrap' else 'fold')} failed in whole "
        f"or part ({name_folds(splits, sorted(failures))}), so {skipped.sum():,} of "
        f"{counted(len(skipped), 'prediction')} were skipped. {cause}"
    ]


def _different_responses(runs: list[Run]) -> list[str]:
    if all(same_response(runs[0].outcome, run.outcome) for run in runs[1:]):
        return []
    names = quoted(dict.fromkeys(run.outcome.name for run in runs))
    return [f"The models predict different responses or events ({names}), so their errors cannot be compared."]


def _noted(runs: list[Run]) -> list[str]:
    by_kind: dict[str, tuple[list[Note], list[str]]] = {}
    for run in runs:
        for kind in sorted({note.kind for note, _ in run.solved.notes}):
            found = sorted(
                (item for item in run.solved.notes if item[0].kind == kind and len(item[1])),
                key=lambda item: item[1][0],
            )
            if found:
                folds = np.unique(np.concatenate([folds for _, folds in found]))
                notes, places = by_kind.setdefault(kind, ([], []))
                notes += [note for note, _ in found]
                places.append(name_folds(run.job.splits, folds) + f" of {clip(str(run.label))!r}" * (len(runs) > 1))
    return [describe(notes, places) for notes, places in by_kind.values()]
