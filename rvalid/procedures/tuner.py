"""Choosing among models by cross-validation. The choice is itself a model, so it can be validated in turn."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rvalid.arguments import choice, flag, number, whole
from rvalid.arrays import Floats
from rvalid.assess.sources import stack
from rvalid.errors import RvalidError
from rvalid.formula.design import Design
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Value
from rvalid.metrics.catalogue import PRIMARY, Metric, by_name, resolve_one
from rvalid.metrics.intervals import defined_sd
from rvalid.models.fits import Fit, fit_or_specify
from rvalid.models.model import FormulaModel, Model, Sample, Trained
from rvalid.models.notes import Note
from rvalid.resampling.assessment import Held
from rvalid.resampling.loop import run_folds
from rvalid.resampling.refits import Job
from rvalid.resampling.runner import check_n_jobs, named_models
from rvalid.resampling.structure import as_labels, read_labels
from rvalid.resampling.validation import record_of
from rvalid.rng import derive_seed, resolve_seed
from rvalid.splits.folds import MAX_REPEATS, Splits
from rvalid.splits.partitions import check_k, kfold
from rvalid.splits.units import Structure
from rvalid.text import clip

_MAX_CANDIDATES = 10_000
_COLUMNS = ("model", "rep", "fold", "candidate", "metric", "estimate", "std_error", "chosen")


@dataclass(frozen=True, eq=False, repr=False)
class Tuner(Model):
    """The specification that `tune` makes. `settings` has each candidate's values from the grid."""

    candidates: Mapping[Any, FormulaModel]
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
        formulas = {model.formula for model in self.parts()}
        return f"tuned {formulas.pop()}" if len(formulas) == 1 else "tuned"

    @property
    def gives_scores(self) -> bool:
        return any(model.gives_scores for model in self.parts())

    def parts(self) -> Sequence[FormulaModel]:
        return list(self.candidates.values())

    def read(self, frame: pd.DataFrame) -> dict[str, Value]:
        for name in {name for setting in self.settings for name in setting} & set(frame.columns):
            if name in self.parts()[0].env:
                raise RvalidError(f"The grid varies {name!r}, but a column of that name hides it. Rename one of them.")
        columns = {name: value for model in self.parts() for name, value in model.read(frame).items()}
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

    def train(self, sample: Sample) -> "Tuned":
        seed = resolve_seed(sample.seed if self.seed is None else self.seed)
        metric = self.metric or by_name("auc" if self.gives_scores else PRIMARY[sample.outcome.kind])
        helds, notes = self._validate(
            replace(sample, seed=derive_seed(seed, 1), errors=self.errors or sample.errors), seed
        )
        scores = np.array([_score(held, metric, self.rule) for held in helds])
        if metric.name in ("auc", "average_precision") and helds[0].pooling_misleads:
            notes.append(Note("pooled", (metric.name,)))
        if undefined := [
            str(name) for name, score in zip(self.candidates, scores[:, 0], strict=True) if np.isnan(score)
        ]:
            notes.append(Note("undefined", tuple(undefined)))
        best = _choose(self._badness(metric, scores[:, 0], helds[0]), scores[:, 1], self.rule, metric)
        table = pd.DataFrame(
            [{"candidate": name, **setting} for name, setting in zip(self.candidates, self.settings, strict=True)]
        )
        table = table.assign(
            metric=metric.name, estimate=scores[:, 0], std_error=scores[:, 1], chosen=np.arange(len(table)) == best
        )
        winner = self.parts()[best].train(replace(sample, seed=derive_seed(seed, 2)))
        return Tuned(winner, winner.design, [*winner.notes, *dict.fromkeys(notes)], table)

    def _validate(self, sample: Sample, seed: int) -> tuple[list[Held], list[Note]]:
        """Each candidate's inner predictions, on the rows that all of them could predict."""
        (splits, structure), helds, notes = self.splits(sample, seed), [], []
        groups = None if structure.groups is None else pd.Series(structure.groups)
        for name, model in self.candidates.items():
            try:
                solved = run_folds(
                    Job(model, replace(sample, context=None), splits),
                    self.n_jobs,
                    False if sample.is_resample else None,
                    str(name),
                )
            except RvalidError as error:
                raise RvalidError(f"Tuning failed. {str(error).replace('In fold', 'In inner fold', 1)}") from error
            notes += [Note("inner", (note.kind,)) for note, folds in solved.notes if len(folds)]
            threshold = next(
                (t for t in (self.threshold, sample.threshold) if t is not None), 0.0 if model.gives_scores else None
            )
            labels = pd.RangeIndex(splits.n)
            helds.append(
                Held(
                    name,
                    sample.outcome,
                    labels,
                    splits.test,
                    solved.predicted,
                    splits.owner,
                    splits.rep,
                    splits.fold,
                    groups,
                    threshold,
                )
            )
        made = ~np.any([np.isnan(held.predicted) for held in helds], axis=0)
        if not made.any():
            raise RvalidError("Tuning failed: no row could be predicted by every candidate.")
        return [held.take(made) for held in helds], notes + [Note("skipped")] * (not made.all())

    def _badness(self, metric: Metric, estimates: Floats, held: Held) -> Floats:
        if self.maximize is not None:
            return -estimates if self.maximize else estimates
        if metric.ideal is not None:
            return np.asarray(np.abs(estimates - metric.ideal))
        # A function's value for perfect predictions shows which way is better.
        perfect = replace(held, predicted=held.actual).pooled().estimate(metric)
        sides = set(np.sign(estimates - perfect)[~np.isnan(estimates)].tolist()) - {0.0}
        if sides not in ({1.0}, {-1.0}):
            raise RvalidError(f"It is unclear whether more of {metric.name!r} is better. Pass maximize=True or False.")
        return np.asarray(sides.pop() * estimates)


def _score(held: Held, metric: Metric, rule: str) -> tuple[float, float]:
    """The estimate and standard error that `summary` gives, or for a user's function the folds' standard error."""
    held.require_all((metric,))
    pooled = held.pooled()
    estimate = pooled.estimate(metric)
    if metric.influence is None and held.leaves_one_out and rule != "1se":
        return estimate, np.nan
    if metric.influence is None:
        return estimate, defined_sd(held.by_fold((metric,))[metric.name]) / math.sqrt(len(held.reps) / held.repeats)
    return estimate, pooled.interval(metric, estimate, 0.95).std_error


def _choose(badness: Floats, errors: Floats, rule: str, metric: Metric) -> int:
    if np.isnan(badness).all():
        raise RvalidError(f"Tuning failed: {metric.name} is undefined for every candidate.")
    best = int(np.nanargmin(badness))
    if rule == "1se" and np.isnan(errors[best]):
        raise RvalidError(f"rule='1se' needs a standard error, and {metric.name} has none on these folds. Use fewer.")
    # Equivalent candidates differ only by rounding, and then the simplest wins.
    allowance = np.nan_to_num(errors[best]) * (rule == "1se") + 1e-10 * abs(badness[best])
    return int(np.argmax(badness <= badness[best] + allowance))


@dataclass(frozen=True, eq=False)
class Tuned(Trained):
    winner: Trained
    design: Design
    notes: Sequence[Note]
    table: pd.DataFrame

    @property
    def final(self) -> Trained:
        return self.winner

    @property
    def choice(self) -> pd.DataFrame:
        return self.table

    def predict(self, table: Table) -> Floats:
        return self.winner.predict(table)

    def fitted(self, sample: Sample) -> Floats:
        return self.winner.fitted(sample)

    def coefficients(self) -> pd.Series:
        return self.winner.coefficients()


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
    named, _ = named_models(models)
    if not all(isinstance(model, FormulaModel) for model in named.values()):
        raise RvalidError("A candidate cannot itself be tuned. Put its own candidates in the dict instead.")
    candidates: dict[Any, Any] = named
    settings: list[dict[str, Any]] = [{}] * len(named)
    if grid is not None:
        if len(named) > 1:
            raise RvalidError("A grid varies the arguments of one model. Pass either several models or a grid.")
        (base,), settings = candidates.values(), _expand(grid)
        candidates = {
            ", ".join(f"{name}={value}" for name, value in each.items()): base.with_arguments(each) for each in settings
        }
        if len(candidates) < len(settings):
            raise RvalidError("The grid holds the same candidate twice.")
    if len({model.gives_scores for model in candidates.values()}) > 1:
        raise RvalidError("Some candidates give probabilities and others only scores, which cannot be pooled.")
    check_k(k)
    tuner = Tuner(
        candidates,
        [{f"{name}_" if name in _COLUMNS else name: value for name, value in each.items()} for each in settings],
        k,
        whole("reps", reps, 1, MAX_REPEATS),
        None if metric is None else resolve_one(metric),
        None if maximize is None else flag("maximize", maximize),
        None if threshold is None else number("threshold", threshold),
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
        tables = [] if x._trained.choice is None else [(x.model.label, x._trained.choice.copy())]
    else:
        tables = [
            (run.label, {"rep": run.job.splits.rep[i], "fold": run.job.splits.fold[i], **table})
            for run in record_of(x, "tuning").runs
            for i, table in run.solved.choices.items()
        ]
    if not tables:
        raise RvalidError("tuning needs a model made by tune, and there is none here.")
    return stack(tables)
