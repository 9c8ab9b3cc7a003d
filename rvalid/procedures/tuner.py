"""Choosing among models by cross-validation. The choice is itself a model, so it can be validated in turn."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice, flag, optional_threshold, whole
from rvalid.arrays import Floats
from rvalid.assess.sources import stack
from rvalid.errors import RvalidError
from rvalid.formula.values.vectors import Value
from rvalid.metrics.catalogue import main_metric, resolve_one, suited
from rvalid.metrics.intervals import defined_sd, naive_interval, pooled_estimate
from rvalid.metrics.metric import Metric
from rvalid.models.model import Fit, Model, Setting, fit_or_specify
from rvalid.models.notes import Note
from rvalid.models.sample import Sample
from rvalid.models.specification import Specification
from rvalid.models.trained import Choice
from rvalid.models.traits import Traits, common_traits
from rvalid.models.wrappers import Wrapped
from rvalid.resampling.assessment import Assessment
from rvalid.resampling.given_models import named_models
from rvalid.resampling.loop import run_folds
from rvalid.resampling.refits import Job
from rvalid.resampling.runner import check_n_jobs
from rvalid.resampling.structure import as_labels, read_labels
from rvalid.resampling.validation import record_of
from rvalid.responses.response import Response
from rvalid.rng import derive_seed, resolve_seed
from rvalid.splits.folds import MAX_REPEATS, Splits
from rvalid.splits.partitions import check_k, kfold
from rvalid.splits.units import Structure
from rvalid.text import clip, named, series_of

_MESSAGES = {
    "inner": "While tuning{where}, some candidates' inner fits were marked {details}. Validate the candidates "
    "with cv to see which.",
    "undefined": "Tuning{where} passed over {details}, for which the metric is undefined.",
    "skipped": "Tuning{where} left out rows that an inner fold could not fit or predict.",
    "pooled": "Tuning{where} used {details} pooled over folds of one class, which biases it. Use fewer folds.",
}
_MOST_LISTED = 6
_MAX_CANDIDATES = 10_000
_COLUMNS = ("model", "rep", "fold", "candidate", "metric", "estimate", "std_error", "chosen")


@dataclass(frozen=True, eq=False, repr=False)
class Tuner(Model):
    """The specification that `tune` makes. `settings` has each candidate's values from the grid."""

    candidates: Mapping[Any, Model]
    settings: Sequence[Mapping[str, Any]]
    k: int | str
    reps: int
    metric: Metric | None
    maximize: bool | None
    threshold: float | None
    rule: str
    seed: int | None
    structure: Mapping[str, Any]
    n_jobs: int | None
    errors: str | None

    def __repr__(self) -> str:
        metric = f", metric={self.metric.name!r}" if self.metric else ""
        return f"tune({len(self.candidates)} candidates, k={self.k!r}{metric}, rule={self.rule!r})"

    @property
    def label(self) -> str:
        labels = {model.label for model in self.candidates.values()}
        return f"tuned {labels.pop()}" if len(labels) == 1 else "tuned"

    @property
    def traits(self) -> Traits:
        shared = common_traits(model.traits for model in self.candidates.values())
        return replace(shared, random=True, seed=self.seed, has_out_of_bag=False)

    def parts(self) -> Sequence[Specification]:
        return [part for model in self.candidates.values() for part in model.parts()]

    def metric_for(self, response: Response) -> Metric:
        return suited(self.metric or main_metric([response], not self.traits.gives_scores), response)

    def sentence(self, subject: str, setting: Setting) -> str:
        folds = "leave-one-out" if isinstance(self.k, str) else f"{int(self.k)}-fold"
        inner = [f"repeated {self.reps} times"] if self.reps > 1 else []
        manners = {"strata": "stratified", "groups": "with groups kept whole", "time": "in order of time"}
        for role, words in manners.items():
            own = self.structure[role]
            inherited = own is None and role != "strata" and role in setting.respected
            if inherited or (own is not None and own is not False):
                inner.append(words)
        if self.seed is not None:
            inner.append(f"with its own seed of {self.seed}")
        manner = f" ({series_of(inner)})" if inner else ""
        metric = self.metric_for(setting.response).words
        rule = f"The candidate with the best {metric}"
        if self.rule == "1se":
            rule = f"The first candidate whose {metric} was within one standard error of the best"
        return (
            f"{subject} was chosen from {setting.numerals.count(len(self.candidates), 'candidate')} by {folds} "
            f"cross-validation{manner} within {setting.training_set}, so that the test rows played no part in the "
            f"choice. {self._listed(setting)} {rule} was refitted to the whole training set."
        )

    def _listed(self, setting: Setting) -> str:
        if self.settings[0]:
            values = {name: dict.fromkeys(str(each.get(name)) for each in self.settings) for name in self.settings[0]}
            varied = series_of(f"{name} ({series_of(found)})" for name, found in values.items())
            return f"The grid varied {varied}, starting from {next(iter(self.candidates.values())).phrase(setting)}."
        listed = [
            model.phrase(setting) if name == model.label else f"{named(name)}, {model.phrase(setting)}"
            for name, model in self.candidates.items()
        ]
        if len(listed) > _MOST_LISTED:
            return f"They ran from {listed[0]}, to {listed[-1]}."
        return f"They were: {'; '.join(listed)}."

    def read(self, frame: pd.DataFrame) -> dict[str, Value]:
        for name in {name for setting in self.settings for name in setting} & set(frame.columns):
            if name in self.parts()[0].env:
                raise RvalidError(f"The grid varies {name!r}, but a column of that name hides it. Rename one of them.")
        columns = {name: value for model in self.candidates.values() for name, value in model.read(frame).items()}
        given = {role: value for role, value in self.structure.items() if value is not None and value is not False}
        return columns | {f"({role})": read_labels(frame, value, role) for role, value in given.items()}

    def splits(self, sample: Sample, seed: int) -> tuple[Splits, Structure]:
        """The inner folds. They keep to the outer groups and time, and keep the copies of a row together."""
        own: dict[str, Any] = {
            role: as_labels(sample.table.columns[f"({role})"], role)
            for role in self.structure
            if f"({role})" in sample.table.columns
        }
        for role in ("groups", "time"):
            if self.structure[role] is None:
                own[role] = getattr(sample, role)
        copies = sample.source is not None and len(np.unique(sample.source)) < len(sample.source)
        if copies and own.get("groups") is None and own.get("time") is None:
            own["groups"] = sample.source
        structure = Structure(sample.table.n, **own)
        try:
            return kfold(structure, self.k, seed, self.reps), structure
        except RvalidError as error:
            raise RvalidError(f"The inner folds of tune cannot be made. {error}") from error

    def train(self, sample: Sample) -> Wrapped:
        seed = resolve_seed(sample.seed if self.seed is None else self.seed)
        metric = self.metric_for(sample.response)
        inner = replace(sample, seed=derive_seed(seed, 1), errors=self.errors or sample.errors, context=None)
        assessments, notes = self._validate(inner, seed)
        estimates, errors = np.array([_score(each, metric, self.rule) for each in assessments]).T
        if metric.uses == "ranks" and assessments[0].pooling_misleads:
            notes.append(_note("pooled", metric.name))
        names = list(self.candidates)
        if np.isnan(estimates).any():
            notes.append(_note("undefined", *(str(names[i]) for i in np.flatnonzero(np.isnan(estimates)))))
        best = _choose(self._badness(metric, estimates, assessments[0]), errors, self.rule, metric)
        table = pd.DataFrame([{"candidate": name, **each} for name, each in zip(names, self.settings, strict=True)])
        chosen = np.arange(len(table)) == best
        table = table.assign(metric=metric.name, estimate=estimates, std_error=errors, chosen=chosen)
        made = Choice(
            chosen=names[best], candidates=table, settings=self.settings, rule=self.rule, maximize=self.maximize
        )
        winner = self.candidates[names[best]].train(replace(sample, seed=derive_seed(seed, 2)))
        return Wrapped.around(winner, list(dict.fromkeys(notes)), [made])

    def _validate(self, sample: Sample, seed: int) -> tuple[list[Assessment], list[Note]]:
        """Each candidate's inner predictions, on the rows that all of them could predict."""
        splits, structure = self.splits(sample, seed)
        scoring = {
            "groups": None if structure.groups is None else pd.Series(structure.groups),
            "threshold": sample.threshold if self.threshold is None else self.threshold,
            "sampling_weights": sample.sampling_weights,
        }
        progress = False if sample.is_resample else None
        assessments, notes = [], []
        for name, model in self.candidates.items():
            try:
                results = run_folds(Job(model, sample, splits), self.n_jobs, progress, str(name))
            except RvalidError as error:
                raise RvalidError(f"Tuning failed. {str(error).replace('In fold', 'In inner fold', 1)}") from error
            notes += [_note("inner", note.kind) for note, folds in results.notes if len(folds)]
            assessments.append(Assessment.of_folds(name, sample.response, splits, results.predictions, **scoring))
        made = np.all([each.predictions.made for each in assessments], axis=0)
        if not made.any():
            raise RvalidError("Tuning failed: no row could be predicted by every candidate.")
        if not made.all():
            notes.append(_note("skipped"))
        return [each.take(made) for each in assessments], notes

    def _badness(self, metric: Metric, estimates: Floats, assessment: Assessment) -> Floats:
        if self.maximize is not None:
            return -estimates if self.maximize else estimates
        if metric.ideal is not None:
            return np.asarray(np.abs(estimates - metric.ideal))
        # A function's value for perfect predictions shows which way is better.
        perfect = assessment.predicting(assessment.response.perfect_prediction()[assessment.row]).estimate(metric)
        sides = set(np.sign(estimates - perfect)[~np.isnan(estimates)].tolist()) - {0.0}
        if sides not in ({1.0}, {-1.0}):
            raise RvalidError(f"It is unclear whether more of {metric.name!r} is better. Pass maximize=True or False.")
        return np.asarray(sides.pop() * estimates)


def _score(assessment: Assessment, metric: Metric, rule: str) -> tuple[float, float]:
    """The estimate and standard error that `summary` gives, or for a user's function the folds' standard error."""
    assessment.require([metric])
    pooled = assessment.pooled()
    estimate = pooled_estimate(metric, pooled)
    if metric.influence is None and assessment.leaves_one_out and rule != "1se":
        return estimate, np.nan
    if metric.influence is None:
        return estimate, defined_sd(assessment.by_fold((metric,))[metric.name]) / math.sqrt(
            len(assessment.reps) / assessment.repeats
        )
    return estimate, naive_interval(metric, pooled, estimate, 0.95).std_error


def _choose(badness: Floats, errors: Floats, rule: str, metric: Metric) -> int:
    if np.isnan(badness).all():
        raise RvalidError(f"Tuning failed: {metric.name} is undefined for every candidate.")
    best = int(np.nanargmin(badness))
    if rule == "1se" and np.isnan(errors[best]):
        raise RvalidError(f"rule='1se' needs a standard error, and {metric.name} has none on these folds. Use fewer.")
    # Equivalent candidates differ only by rounding, and then the simplest wins.
    allowance = np.nan_to_num(errors[best]) * (rule == "1se") + 1e-10 * abs(badness[best])
    return int(np.argmax(badness <= badness[best] + allowance))


def _note(kind: str, *details: str) -> Note:
    return Note(kind, details, _MESSAGES[kind])


def tune(
    models: Any,
    grid: Any = None,
    *,
    data: Any = None,
    k: int | str = 10,
    reps: int = 1,
    metric: Any = None,
    maximize: bool | None = None,
    threshold: float | None = None,
    rule: str = "best",
    seed: int | None = None,
    strata: Any = None,
    groups: Any = None,
    time: Any = None,
    n_jobs: int | None = None,
    errors: str | None = None,
) -> Any:
    """A model that picks among candidates by cross-validation, then refits the winner. In R: ``caret::train``.

    ``cv(tune(...), data)`` is nested cross-validation, and ``holdout(tune(...), data)`` uses the test rows once.

    Parameters
    ----------
    models
        A dict or list of models, from the simplest to the most complex; or, with `grid`, one model.
    grid
        A dict of lists, whose combinations are tried with the last name changing fastest, or a frame with a row
        for each candidate. A name is an argument of the model, a parameter of its estimator, or a name in its formula.
    data
        If given, the result is a fit.
    k, reps, threshold, seed, strata, n_jobs, errors
        As for `cv`, for the inner folds. `threshold`, `seed` and `errors` default to the outer run's.
    metric
        By default `mse`, `deviance` for counts, or `log_loss` for classes.
    maximize
        Whether more is better. Built-in metrics know, and a function is judged by its value on perfect predictions.
    rule
        ``"best"``, or ``"1se"`` for the first candidate within one standard error of the best.
    groups, time
        By default those of the outer run. False ignores them.

    Examples
    --------
    >>> fit = tune(lm("mpg ~ poly(horsepower, d)"), {"d": [1, 2, 3, 4, 5]}, k="loo", rule="1se", data=dataset("auto"))
    >>> tuning(fit).query("chosen").d.item()
    2
    """
    candidates, _ = named_models(models)
    settings: list[dict[str, Any]] = [{}] * len(candidates)
    if grid is not None:
        if len(candidates) > 1:
            raise RvalidError("A grid varies the arguments of one model. Pass either several models or a grid.")
        (base,), settings = candidates.values(), _expand(grid)
        candidates = {
            ", ".join(f"{name}={value}" for name, value in each.items()): base.with_arguments(each) for each in settings
        }
        if len(candidates) < len(settings):
            raise RvalidError("The grid holds the same candidate twice.")
    if len({model.traits.gives_scores for model in candidates.values()}) > 1:
        raise RvalidError("Some candidates give probabilities and others only scores, which cannot be pooled.")
    check_k(k)
    tuner = Tuner(
        candidates,
        [{f"{name}_" if name in _COLUMNS else name: value for name, value in each.items()} for each in settings],
        k,
        whole("reps", reps, 1, MAX_REPEATS),
        None if metric is None else resolve_one(metric),
        None if maximize is None else flag("maximize", maximize),
        optional_threshold(threshold),
        choice("rule", rule, ["best", "1se"]),
        None if seed is None else resolve_seed(seed),
        {"strata": strata, "groups": groups, "time": time},
        check_n_jobs(n_jobs),
        None if errors is None else choice("errors", errors, ["raise", "skip"]),
    )
    return fit_or_specify(tuner, data)


def _expand(grid: Any) -> list[dict[str, Any]]:
    if isinstance(grid, Mapping):
        axes = [
            values if isinstance(values, Collection) and not isinstance(values, str) else [values]
            for values in grid.values()
        ]
        size = math.prod(map(len, axes)) * bool(axes)
        rows: Iterable[Any] = (dict(zip(grid, values, strict=True)) for values in itertools.product(*axes))
    elif isinstance(grid, pd.DataFrame) or (isinstance(grid, list) and all(isinstance(row, Mapping) for row in grid)):
        size, rows = len(grid), grid.to_dict("records") if isinstance(grid, pd.DataFrame) else grid
    else:
        raise RvalidError(f"grid must be a dict of lists, such as {{'mtry': [1, 2, 4]}}, not {clip(repr(grid))}.")
    if not 0 < size <= _MAX_CANDIDATES:
        raise RvalidError(f"The grid has {size:,} candidates; it needs from 1 to {_MAX_CANDIDATES:,}.")
    return [
        {name: value.item() if isinstance(value, np.generic) else value for name, value in row.items()} for row in rows
    ]


def tuning(x: Any) -> pd.DataFrame:
    """The candidates of `tune`, with their inner estimates and which was chosen. In R: ``tune::show_best``.

    The winner's `estimate` flatters it, since it won by that estimate. Report the outer result instead.

    Parameters
    ----------
    x
        The fit of `tune`, or a result of validating it, which gives the candidates of each outer fold.

    Examples
    --------
    >>> models = {"line": lm("mpg ~ horsepower"), "curve": lm("mpg ~ poly(horsepower, 2)")}
    >>> tuning(tune(models, k="loo", data=dataset("auto"))).round(2)
       model candidate metric  estimate  std_error  chosen
    0  tuned      line    mse     24.23       1.86   False
    1  tuned     curve    mse     19.25       1.77    True
    """
    if isinstance(x, Model):
        raise RvalidError("Nothing has been tuned yet. Call .fit(data), or pass the model to cv or holdout.")
    if isinstance(x, Fit):
        tables = [(x.model.label, made.candidates.copy()) for made in x.trained.choices if made.candidates is not None]
    else:
        tables = [
            (run.label, {"rep": run.job.splits.rep[i], "fold": run.job.splits.fold[i], **made.candidates})
            for run in record_of(x, "tuning").runs
            for i, choices in run.results.choices.items()
            for made in choices
            if made.candidates is not None
        ]
    if not tables:
        raise RvalidError("tuning needs a model made by tune, and there is none here.")
    return stack(tables)
