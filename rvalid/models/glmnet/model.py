"""The specification of an elastic net, and its training. Nets that differ only in the penalty share one path."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from rvalid.arguments import choice, number, whole
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.formula.design import Design, Variables
from rvalid.formula.parser import parse_formula
from rvalid.formula.syntax import deparse, is_call
from rvalid.models.base.formula_model import FamilyModel, FormulaModel
from rvalid.models.base.model import Model, Setting
from rvalid.models.base.notes import Note
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Choice, Trained
from rvalid.models.base.traits import Traits
from rvalid.models.glmnet.cross_validation import cross_validate, inner_folds
from rvalid.models.glmnet.glm import GlmProblem, net_family
from rvalid.models.glmnet.path import FittedPath, NetFit, fits_at, whole_paths
from rvalid.models.glmnet.problem import Problem
from rvalid.models.glmnet.trained import TrainedGlmNet, TrainedNet
from rvalid.responses.by_family import check_event
from rvalid.rng import resolve_seed
from rvalid.text import clip, counted

_RULE_WORDS = {
    "lambda.min": "the one with the least deviance",
    "lambda.1se": "the largest whose deviance was within one standard error of the least",
}
_LARGEST_VALUE = 1e140
"""Sums of the squares of larger values overflow."""
_SEPARATION = Note(
    "separation without a penalty",
    message="The predictors nearly or fully separate the response{where}, and s=0 leaves no penalty to hold their "
    "coefficients back. Use a positive s.",
)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ElasticNet(FormulaModel):
    """What the specifications that `glmnet` makes have in common."""

    alpha: float = 1.0
    s: float | str = "lambda.1se"
    nfolds: int = 10
    seed: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        number("alpha, the share of the lasso in the penalty,", self.alpha, 0, 1)
        if isinstance(self.s, str):
            choice("s, if it is not a number,", self.s, _RULE_WORDS)
        elif not np.isfinite(number("s, the penalty,", self.s, 0)):
            raise RvalidError("s, the penalty, must be finite.")
        whole("nfolds", self.nfolds, 3)
        if self.seed is not None:
            resolve_seed(self.seed)

    @property
    def traits(self) -> Traits:
        if isinstance(self.s, str):
            return Traits(random=True, seed=self.seed, has_coefficients=True)
        return Traits(has_coefficients=True)

    def penalty_words(self, setting: Setting) -> str:
        penalties = {1.0: "a lasso penalty", 0.0: "a ridge penalty"}
        penalty = penalties.get(self.alpha, f"an elastic-net penalty (alpha = {setting.numerals.number(self.alpha)})")
        size = "" if isinstance(self.s, str) else f" of {setting.numerals.number(self.s)}"
        return f"{penalty}{size} on the standardised predictors"

    def steps(self, setting: Setting) -> list[str]:
        if not isinstance(self.s, str):
            return []
        return [
            f"The penalty was chosen by {int(self.nfolds)}-fold cross-validation within {setting.training_set}, as "
            f"{_RULE_WORDS[self.s]}."
        ]

    @abstractmethod
    def problem(self, sample: Sample, design: Design, variables: Variables, **shared: Any) -> Problem:
        """The family's problem, given the `columns`, `weights` and `offset` that every family has."""

    @abstractmethod
    def trained(self, net: NetFit, problem: Problem, sample: Sample, **shared: Any) -> TrainedNet:
        """The family's trained model, given the fields that every family has."""

    def train(self, sample: Sample) -> Trained:
        return self.train_path([self], sample)[0]

    def shares_path(self, other: Model) -> bool:
        return self.differs_only_in(other, "s")

    def train_path(self, models: Sequence[Model], sample: Sample) -> list[Trained]:
        variables, design = self.learn(sample)
        every_row = self._every_row(sample, design, variables)
        problem = every_row.with_weight()
        wanted = [model.s for model in models if isinstance(model, ElasticNet)]
        rules = {s for s in wanted if isinstance(s, str)}
        numbers = [s for s in wanted if not isinstance(s, str)]
        nets: dict[float | str, NetFit] = dict(fits_at(problem, self.alpha, numbers).items())
        choices: dict[float | str, Choice] = {}
        if rules:
            seed = sample.seed if self.seed is None else self.seed
            folds = inner_folds(sample, every_row.weights > 0, int(self.nfolds), seed)
            validated = cross_validate(problem, self.alpha, folds)
            nets |= {rule: validated.fit(rule) for rule in rules}
            choices |= {rule: validated.choice(rule) for rule in rules}
        return [
            self.trained(
                nets[s],
                problem,
                sample,
                design=design,
                notes=[_SEPARATION] if s == 0 and problem.is_separated(nets[s].linear(problem)) else [],
                choices=(_with_terms(choices.get(s), design, nets[s].slopes),),
                whole_path=partial(self._whole_path, sample),
            )
            for s in wanted
        ]

    def _every_row(self, sample: Sample, design: Design, variables: Variables) -> Problem:
        n = sample.table.n
        columns = design.columns(variables, n)[int(design.terms.intercept) :]
        if max(columns.max(initial=0), -columns.min(initial=0)) > _LARGEST_VALUE:
            raise RvalidError("Products of the predictors are too large to compute. Rescale them.")
        return self.problem(
            sample,
            design,
            variables,
            columns=columns,
            weights=self.row_weights(sample),
            offset=design.offset(variables, n),
        )

    def _whole_path(self, sample: Sample) -> FittedPath:
        """Made only on request, so that a trained model need not keep its matrix."""
        variables, design = self.learn(sample)
        problem = self._every_row(sample, design, variables).with_weight()
        return whole_paths(problem, problem.loss([problem.all_rows]), self.alpha)[0]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class GlmNet(ElasticNet, FamilyModel):
    """An elastic net for the gaussian, binomial or Poisson family."""

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "family", net_family(self.family))
        check_event(self.event, self.family)
        response = parse_formula(self.formula).response
        if response and is_call(response, "Surv"):
            raise RvalidError(
                f"{clip(deparse(response))} is a censored response, which the {self.family.name} family cannot fit. "
                "Give glmnet the family 'cox'."
            )

    def __repr__(self) -> str:
        return self.describe("glmnet", f"family={self.family.name}", f"alpha={self.alpha:g}", f"s={self.s!r}")

    @property
    def traits(self) -> Traits:
        return replace(super().traits, family=self.family)

    def kind(self, setting: Setting) -> str:
        return f"a {self.family.name} regression, with {self.penalty_words(setting)},"

    def problem(self, sample: Sample, design: Design, variables: Variables, **shared: Any) -> Problem:
        return GlmProblem(y=sample.response.values, family=self.family, intercept=design.terms.intercept, **shared)

    def trained(self, net: NetFit, problem: Problem, sample: Sample, **shared: Any) -> TrainedNet:
        return TrainedGlmNet(net=net, family=self.family, **shared)


def _with_terms(made: Choice | None, design: Design, slopes: Floats) -> Choice:
    """The choice of a penalty, if one was made, with that of the terms that have a slope."""
    offered = tuple(":".join(term) for term in design.terms.terms)
    term_of_column = np.repeat(np.arange(len(offered)), design.widths)
    kept = tuple(offered[term] for term in np.unique(term_of_column[slopes != 0]))
    made = made or Choice(chosen=f"{len(kept):,} of {counted(len(offered), 'term')}")
    return replace(made, offered=offered, kept=kept)
