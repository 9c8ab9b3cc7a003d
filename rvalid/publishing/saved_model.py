"""A model that was read from a file, and its fit, which has no rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import binomial
from rvalid.formula.design import Design
from rvalid.formula.reading import read_columns
from rvalid.formula.syntax import Call, Name, Node, deparse, names_in
from rvalid.formula.values.columns import Table, conform
from rvalid.formula.values.vectors import Factor, Numbers, Value
from rvalid.models.base.abilities import HasCoefficients, HasDistribution, HasLink, HasRandomEffects
from rvalid.models.base.formula_model import FormulaModel
from rvalid.models.base.model import Fit, Model, Setting
from rvalid.models.base.recalibrating import HasOwnRecalibration
from rvalid.models.base.sample import Sample
from rvalid.models.base.trained import Ability, Trained
from rvalid.models.base.traits import Traits
from rvalid.models.base.written_rules import HasRule
from rvalid.models.cox.regression import Cox
from rvalid.models.linear.negative_binomial import NegativeBinomialRegression
from rvalid.publishing.contents import Contents
from rvalid.responses.binary import Binary
from rvalid.responses.by_family import family_response
from rvalid.responses.distribution import count_quantiles
from rvalid.responses.response import Response
from rvalid.responses.survival import Survival, SurvivalScores, survival_response
from rvalid.rules.competing import CompetingRule
from rvalid.rules.notation import Env, parsed, written
from rvalid.rules.rule import MeanRule, Rule
from rvalid.rules.survival import CoxRule

_ONLY_PREDICTS = (
    "A saved model holds only what prediction needs, and none of the rows that it was fitted to. Give it new rows in "
    "predict(fit, data), external(fit, data) or recalibrate(fit, data), or ask this of the fit that was saved."
)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class SavedModel(FormulaModel):
    """Its formula only lists the columns that it reads."""

    specials = ("Surv",)

    contents: Contents

    def __repr__(self) -> str:
        return self.contents.call

    @property
    def label(self) -> str:
        return self.contents.label

    @property
    def traits(self) -> Traits:
        return Traits(
            is_fixed=True,
            has_coefficients=True,
            has_distribution=self.contents.count_dispersion is not None,
            gives_scores=isinstance(self.contents.response, SurvivalScores),
            family=self.contents.family,
        )

    def phrase(self, setting: Setting) -> str:
        return f"a saved model, which had been fitted as {self.contents.call}"

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        """With the classes that it was fitted to. A published model saw none, so there the new rows decide."""
        known = self.contents.response
        if isinstance(known, Survival):
            return survival_response(known.name, value, known.horizons or None, known.named_event, type(known))
        if isinstance(known, Binary) and not (known.levels or known.needs_weights):
            return family_response(known.name, value, self.contents.family or binomial, self.event, weights)
        return known.code(value, weights)

    def coded_factors(self, table: Table) -> dict[str, Factor]:
        return {}

    def never_filled(self, header: tuple[str, ...]) -> dict[str, Node]:
        return {deparse(node): node for node in _never_filled(self.contents, self.contents.rule)}

    def read(self, frame: pd.DataFrame) -> NoReturn:
        raise RvalidError(f"{self!r} cannot be fitted again. {_ONLY_PREDICTS}")

    def train(self, sample: Sample) -> Trained:
        self.read(pd.DataFrame())

    def with_arguments(self, arguments: Mapping[str, Any]) -> Self:
        self.read(pd.DataFrame())


def _never_filled(contents: Contents, rule: Rule) -> list[Name]:
    """In a model that fills gaps, the columns of its offsets and clusters."""
    filled = {name for part in rule.parts() for name in part.filled_columns()}
    names = dict.fromkeys(name for text in rule.required() for name in names_in(parsed(text)))
    return [Name(name) for name in names if filled and name not in filled and name in contents.columns]


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainedSaved(Trained, HasCoefficients, HasDistribution, HasLink, HasOwnRecalibration, HasRandomEffects, HasRule):
    contents: Contents
    own_rule: Rule

    def can(self, ability: type[Ability]) -> Ability | None:
        depends: dict[type, bool] = {
            HasDistribution: self.count_dispersion is not None,
            HasLink: self.own_rule.has_link,
            HasOwnRecalibration: self.contents.has_own_recalibration,
            HasRandomEffects: any(score.random for score in self.own_rule.scores()),
        }
        return super().can(ability) if depends.get(ability, True) else None

    def why_not(self, ability: type) -> str:
        return "" if ability is HasLink else _ONLY_PREDICTS

    def _rows(self, table: Table) -> Table:
        if table.n == 0:
            raise RvalidError(_ONLY_PREDICTS)
        return table

    def predict(self, table: Table) -> Floats:
        return self.own_rule.predict(self._rows(table), self.design.env)

    def link(self, table: Table) -> Floats:
        return self.own_rule.link(self._rows(table), self.design.env)

    @property
    def count_dispersion(self) -> float | None:
        return self.contents.count_dispersion

    def prediction_bounds(self, table: Table, level: float) -> Floats:
        tails = np.array([1 - level, 1 + level]) / 2
        return count_quantiles(tails, self.predict(table)[:, None], np.array(self.count_dispersion))

    def needs(self) -> list[Node]:
        """A column that may have gaps, as in addNA(x), is asked for as is.na(x), which has none."""
        required = [parsed(text) for text in dict.fromkeys(self.own_rule.required())]
        named = {name for node in required for name in names_in(node)}
        used = (name for text in set(self.own_rule.texts()) for name in names_in(parsed(text)))
        others = set(used).difference(named).intersection(self.contents.columns)
        optional = [Call("is.na", ((None, Name(name)),)) for name in sorted(others)]
        return [*required, *optional, *_never_filled(self.contents, self.own_rule)]

    def coefficients(self) -> pd.Series:
        return self.contents.coefficients.copy()

    def rule(self, training: Table) -> Rule:
        return self.own_rule

    def fixed_part(self, within: Sample | None = None) -> Trained:
        return replace(self, own_rule=self.own_rule.fixed_part())

    def random_parameters(self) -> NoReturn:
        raise RvalidError(_ONLY_PREDICTS)

    def modes(self) -> NoReturn:
        raise RvalidError(_ONLY_PREDICTS)

    @property
    def intercept_words(self) -> str:
        return "baseline hazard" if isinstance(self.contents.response, Survival) else "intercept"

    def completed(self, table: Table) -> Table:
        rule, env = self.own_rule, self.design.env
        scores = {name: Numbers(values) for name, values in rule.other_scores(table, env).items()}
        return replace(table, columns={**rule.inputs(table, env).columns, **scores})

    def recalibrated_response(self, response: Response) -> Response:
        return response.as_risks() if isinstance(response, SurvivalScores) else response

    def recalibration(self, formula: str) -> Model:
        """The models that have their own are Cox's and the negative binomial."""
        response, parts = self.contents.response, list(self.own_rule.parts())
        if not isinstance(response, Survival):
            link = next((part.link_name for part in parts if isinstance(part, MeanRule)), "log")
            return NegativeBinomialRegression(formula=formula, link=link, env=self.design.env)
        strata = [part.strata.label for part in parts if isinstance(part, CoxRule | CompetingRule) and part.strata]
        return Cox(
            formula=" + ".join([formula, *strata[:1]]),
            horizon=response.horizons or None,
            event=response.named_event,
            env=self.design.env,
        )


class SavedFit(Fit):
    def read(self, frame: pd.DataFrame, trained: Trained | None = None) -> Table:
        """A column that has a type in the file is given it."""
        final, types = self.trained.final, self.sample.table.columns
        assert isinstance(final, TrainedSaved)
        names = dict.fromkeys(name for node in (trained or self.trained).needs() for name in names_in(node))
        found = read_columns([Name(name) for name in names if name in final.contents.columns], frame, {})
        columns = {name: conform(value, types[name], name) if name in types else value for name, value in found.items()}
        return Table(columns, len(frame), ())

    @property
    def _first_line(self) -> str:
        return f"{self.model!r}, read from a file"


def saved_fit(contents: Contents, functions: Env) -> Fit:
    right = " + ".join(written(Name(name)) for name in contents.columns) or "1"
    model = SavedModel(
        formula=f"{contents.outcome} ~ {right}",
        env=functions,
        weights=contents.weights,
        event=contents.event,
        accepts_gaps=any(part.filled_columns() for part in contents.rule.parts()),
        contents=contents,
    )
    table = Table({name: value for name, value in contents.columns.items() if value is not None}, 0, ())
    design = Design(model.terms(()), table, functions, {}, {}, {}, (), ())
    trained = TrainedSaved(design=design, contents=contents, own_rule=contents.rule)
    return SavedFit(model, pd.DataFrame(), np.arange(0), Sample(table, contents.response), trained)
