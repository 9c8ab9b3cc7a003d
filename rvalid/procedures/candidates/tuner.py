"""Choosing among models by cross-validation. The choice is itself a model, so it can be validated in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rvalid.errors import RvalidError
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Value
from rvalid.frames import Data
from rvalid.metrics.catalogue import main_metric, suited
from rvalid.metrics.metric import Metric
from rvalid.models.base.model import Fit, Model, NullOf, Setting
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.models.base.trained import Choice, Trained
from rvalid.models.base.traits import Traits, common_traits
from rvalid.models.base.wrappers import Selected, Wrapped
from rvalid.procedures.base_models import HoldsCandidates, TrainsTogether, train_together
from rvalid.procedures.candidates.grids import Settings, check_names, value_text
from rvalid.procedures.candidates.inner_validation import training_losses, try_candidates
from rvalid.procedures.candidates.ranking import ROUNDING, CandidateScores, mean_scores, rank
from rvalid.resampling.shifted_response import refuse_shifted_response
from rvalid.responses.distribution import PREDICTION_LEVEL
from rvalid.responses.response import Response
from rvalid.rng import derive_seed, resolve_seed
from rvalid.splits.folds import Splits
from rvalid.splits.pairs import folds_for_pairs, hold_pairs
from rvalid.splits.partitions import kfold
from rvalid.splits.structure import as_labels, read_labels
from rvalid.splits.times import most_steps_ahead, times_of
from rvalid.splits.units import Structure
from rvalid.text import named, series_of

_MOST_LISTED = 6
_COLUMNS = ("model", "rep", "fold", "candidate", "metric", "estimate", "std_error", "chosen")
_MANNERS = {"strata": "stratified", "groups": "with groups kept whole", "time": "in order of time"}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Tuner(TrainsTogether, HoldsCandidates):
    """The specification that `tune` makes.

    `settings` has each candidate's values from the grid. `structure` has the strata, groups and time that were given,
    with False for one that is to be ignored.
    """

    candidates: Mapping[Any, Model]
    settings: Sequence[Settings]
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

    @property
    def _first(self) -> Model:
        return next(iter(self.candidates.values()))

    def parts(self) -> Sequence[Specification]:
        return [part for model in self.candidates.values() for part in model.parts()]

    def earlier_fits(self) -> Sequence[Fit]:
        return [fit for model in self.candidates.values() for fit in model.earlier_fits()]

    def with_candidates(self, candidates: Mapping[Any, Model]) -> Self:
        return replace(self, candidates=candidates)

    def with_arguments(self, arguments: Mapping[str, Any]) -> Self:
        return self.with_candidates({name: each.with_arguments(arguments) for name, each in self.candidates.items()})

    def baseline(self, null_of: NullOf) -> Model | None:
        return self._first.baseline(null_of)

    def question(self, sample: Sample, splits: Splits, target: Table | None) -> str:
        questions = (model.question(sample, splits, target) for model in self.candidates.values())
        return next(filter(None, questions), "")

    def metric_for(self, response: Response) -> Metric:
        usual = main_metric([response], self.scale(response) != "scores", self.traits.has_distribution)
        return suited(self.metric or usual, response)

    def read(self, frame: pd.DataFrame) -> dict[str, Value]:
        check_names(self.settings, list(self.candidates.values()), frame.columns)
        columns = {name: value for model in self.candidates.values() for name, value in model.read(frame).items()}
        for role, given in self.structure.items():
            if given is not False:
                columns[f"({role})"] = read_labels(frame, given, role)
        return columns

    def fit(self, data: Data) -> Fit:
        """On their own, folds in time are a scheme that forecasts. Within a run, that run's scheme decides how far."""
        fit = super().fit(data)
        if self.structure.get("time", False) is not False:
            times = times_of(fit.frame, self.structure["time"])
            splits = kfold(self._structure(fit.sample), self.k, resolve_seed(fit.seed), self.reps)
            refuse_shifted_response(self, fit.sample, fit.frame, times, most_steps_ahead(splits, times[fit.rows]))
        return fit

    def train_together(self, samples: Sequence[Sample]) -> Sequence[Trained]:
        metric = self.metric_for(samples[0].response)
        by_imputation, finals = zip(*(self._validate(sample, metric) for sample in samples), strict=True)
        scores = mean_scores(by_imputation)
        contenders = scores.contenders(metric, self.rule)
        winner = contenders[0] if len(contenders) == 1 else self._simplest(contenders, scores, finals)
        made = self._choice(scores, winner, metric)
        wrapper = Selected if len(self.candidates) > 1 else Wrapped
        fits = train_together(self.candidates[made.chosen], finals)
        return [wrapper.around(fit, scores.notes, [made]) for fit in fits]

    def _validate(self, sample: Sample, metric: Metric) -> tuple[CandidateScores, Sample]:
        """The candidates' scores in the inner folds, and the sample as the winner is to get it."""
        seed = resolve_seed(sample.seed if self.seed is None else self.seed)
        structure = self._structure(sample)
        try:
            splits = kfold(structure, self.k, seed, self.reps)
        except RvalidError as error:
            raise RvalidError(f"The inner folds of tune cannot be made. {error}") from error
        if metric.compares_pairs and structure.time is None and not hold_pairs(splits, structure, sample.response):
            splits = folds_for_pairs(structure, sample.response)
        inner = replace(
            sample,
            seed=derive_seed(seed, 1),
            errors=self.errors or sample.errors,
            threshold=sample.threshold if self.threshold is None else self.threshold,
            groups=structure.groups if "groups" in self.structure else sample.groups,
            time=structure.time if "time" in self.structure else sample.time,
            context=None,
            prediction_level=PREDICTION_LEVEL if metric.uses == "bounds" else None,
        )
        trials = try_candidates(self.candidates, inner, splits, structure, self.n_jobs)
        scores = rank(trials.by_model, metric, self.rule, self.maximize)
        final = replace(sample, seed=derive_seed(seed, 2), groups=inner.groups, time=inner.time)
        return scores._replace(notes=[*trials.notes, *scores.notes]), final

    def _simplest(self, contenders: list[int], scores: CandidateScores, samples: Sequence[Sample]) -> int:
        """That which fits its training rows least, by the response's usual loss. Of equals, the better validated."""
        names = list(self.candidates)
        models = {i: self.candidates[names[i]] for i in contenders}
        response = samples[0].response
        metric = suited(main_metric([response], self.scale(response) != "scores"), response)
        losses = pd.DataFrame([training_losses(models, sample, metric) for sample in samples]).mean()
        simplest = [i for i in contenders if not losses[i] < losses.max() * (1 - ROUNDING)]
        return min(simplest, key=lambda i: (scores.losses[i], str(names[i])))

    def _structure(self, sample: Sample) -> Structure:
        own = {
            role: None if given is False else as_labels(sample.table.columns[f"({role})"], role)
            for role, given in self.structure.items()
        }
        return sample.inner_structure(own)

    def _choice(self, scores: CandidateScores, winner: int, metric: Metric) -> Choice:
        names = list(self.candidates)
        settings = [
            {f"{name}_" if name in _COLUMNS else name: value for name, value in each.items()} for each in self.settings
        ]
        table = pd.DataFrame([{"candidate": name, **each} for name, each in zip(names, settings, strict=True)])
        table = table.assign(
            metric=metric.name,
            estimate=scores.estimates,
            std_error=scores.std_errors,
            chosen=np.arange(len(names)) == winner,
        )
        return Choice(
            chosen=names[winner],
            candidates=table,
            settings=settings,
            rule=self.rule,
            maximize=self.maximize,
            remarks=scores.remarks,
        )

    def phrase(self, setting: Setting) -> str:
        folds = "leave-one-out" if isinstance(self.k, str) else f"{int(self.k)}-fold"
        manners = [f"repeated {self.reps} times"] if self.reps > 1 else []
        inherited = {role: role != "strata" and role in setting.respected for role in _MANNERS}
        manners += [words for role, words in _MANNERS.items() if self.structure.get(role, inherited[role]) is not False]
        if self.seed is not None:
            manners.append(f"with its own seed of {self.seed}")
        manner = f" ({series_of(manners)})" if manners else ""
        return (
            f"chosen from {setting.numerals.count(len(self.candidates), 'candidate')} by {folds} cross-validation"
            f"{manner} within {setting.training_set}, so that the test rows played no part in the choice"
        )

    def steps(self, setting: Setting) -> list[str]:
        metric = self.metric_for(setting.response).words
        winner = f"The candidate with the best {metric}"
        if self.rule == "1se":
            winner = f"The simplest candidate whose {metric} was within one standard error of the best"
        refitted = f"{winner} was refitted to the whole training set."
        if any(self.settings):
            return [self._grid_in_words(setting), *self._first.steps(setting), refitted]
        return [self._candidates_in_words(setting), *self._their_steps(setting), refitted]

    def _grid_in_words(self, setting: Setting) -> str:
        values: dict[str, dict[str, None]] = {}
        for each in self.settings:
            for name, value in each.items():
                values.setdefault(name, {})[value_text(value)] = None
        varied = series_of(f"{name} ({series_of(found)})" for name, found in values.items())
        return f"The grid varied {varied}, starting from {self._first.phrase(setting)}."

    def _candidates_in_words(self, setting: Setting) -> str:
        listed = [
            model.phrase(setting) if name == model.label else f"{named(name)}, {model.phrase(setting)}"
            for name, model in self.candidates.items()
        ]
        if len(listed) > _MOST_LISTED:
            return f"They ran from {listed[0]}, to {listed[-1]}."
        return f"They were: {'; '.join(listed)}."

    def _their_steps(self, setting: Setting) -> list[str]:
        """What the candidates do themselves, said once for all that do the same."""
        doers: dict[str, list[Any]] = {}
        for name, model in self.candidates.items():
            if steps := " ".join(model.steps(setting)):
                doers.setdefault(steps, []).append(name)
        return [f"For {series_of(map(named, names))}: {steps}" for steps, names in doers.items()]
