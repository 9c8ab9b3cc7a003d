"""Imputation as a model, so that every fold fills its gaps from its own training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rvalid.arguments import choice, flag, whole
from rvalid.arrays import Floats
from rvalid.formula.evaluator import Evaluator
from rvalid.formula.syntax import Name, Node
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, vector
from rvalid.frames import Data
from rvalid.models.base.clusters import clusters_of
from rvalid.models.base.model import Fit, Model, Setting
from rvalid.models.base.preparation import may_have_gaps
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.models.base.trained import Trained
from rvalid.models.base.traits import Traits
from rvalid.models.base.wrappers import Wrapped, Wrapper
from rvalid.models.base.written_rules import HasRule, rule_of
from rvalid.procedures.base_models import base_models, train_together, wrapped
from rvalid.procedures.imputation.columns import Predictor, learn_columns, read, written
from rvalid.procedures.imputation.compatible import substantive_model
from rvalid.procedures.imputation.imputers import Imputation, Imputer, by_draws, by_regression, by_typical
from rvalid.procedures.imputation.indicators import Flagged, indicators_for, with_flags, with_indicator_terms
from rvalid.procedures.imputation.pooling import PooledFit
from rvalid.procedures.imputation.rule import filling_rule
from rvalid.rng import derive_seed, resolve_seed
from rvalid.rules.rule import Rule

_MOST_IMPUTATIONS = 1000
_METHODS = {
    "median": "the median or the commonest level",
    "regression": "chained regressions on the other predictors",
}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ImputingModel(Wrapper):
    """The specification that `impute` makes."""

    method: str
    m: int
    indicator: bool
    own_seed: int | None

    def __post_init__(self) -> None:
        choice("method", self.method, _METHODS)
        object.__setattr__(self, "m", whole("m", self.m, 1, _MOST_IMPUTATIONS))
        flag("indicator", self.indicator)

    def __repr__(self) -> str:
        how = f"m={self.m}" if self.m > 1 else f"method={self.method!r}"
        return f"impute({self.inner!r}, {how}{', indicator=True' if self.indicator else ''})"

    @property
    def traits(self) -> Traits:
        inner = self.inner.traits
        if self.m == 1:
            return inner
        return replace(inner, random=True, seed=self.own_seed, has_out_of_bag=False, has_distribution=False)

    def parts(self) -> Sequence[Specification]:
        return [replace(part, accepts_gaps=True) for part in self.inner.parts()]

    def steps(self, setting: Setting) -> list[str]:
        filling = f"Missing predictors were filled by {_METHODS[self.method]}, learned from {setting.training_set}."
        if self.m > 1:
            filling = (
                f"Missing predictors were imputed {self.m} times by chained equations, learned from "
                f"{setting.training_set}, and the {self.m} fits were pooled. The response helped to "
                "impute training rows, and never test rows."
            )
        if self.indicator:
            filling += " Each predictor with gaps also got an indicator of being missing."
        return [filling, *self.inner.steps(setting)]

    def shares_path(self, other: Model) -> bool:
        if not isinstance(other, ImputingModel) or not self.inner.shares_path(other.inner):
            return False
        return all(getattr(self, name) == getattr(other, name) for name in ("method", "m", "indicator", "own_seed"))

    def train(self, sample: Sample) -> Trained:
        return self.train_path([self], sample)[0]

    def train_path(self, models: Sequence[Model], sample: Sample) -> list[Trained]:
        table = sample.table
        formulas = [part.terms(table.header) for part in self.inner.parts()]
        names = dict.fromkeys(name for terms in formulas for name in may_have_gaps(terms) if _is_fillable(table, name))
        variables = [node for terms in formulas for node in terms.variables.values()]
        variables += [node for fit in self.earlier_fits() for node in fit.trained.needs()]
        columns = learn_columns(table, names, variables)
        indicators = indicators_for(table, names) if self.indicator else {}
        inners = [
            with_indicator_terms(model.inner, indicators, table.header)
            for model in models
            if isinstance(model, ImputingModel)
        ]
        imputations = self._imputations(columns, sample)
        flagged = with_flags(table, indicators)
        samples = [
            self._completed(sample, written(flagged, columns, each.completed), i) for i, each in enumerate(imputations)
        ]
        if len(inners) == 1:
            by_model = [train_together(inners[0], samples)]
        else:
            by_model = list(zip(*(inners[0].train_path(inners, each) for each in samples), strict=True))
        combined = [self._combined(fits, imputations, columns) for fits in by_model]
        return [Flagged.around(fit, indicators=indicators) if indicators else fit for fit in combined]

    def _completed(self, sample: Sample, table: Table, i: int) -> Sample:
        """Imputations share the knots and scales of the observed values, so that their coefficients can be pooled.

        Each has a seed of its own, so that their inner folds or trees differ.
        """
        if self.m == 1:
            return replace(sample, table=table, context=None)
        table = replace(table, observed=sample.table)
        return replace(sample, table=table, context=None, seed=derive_seed(self._seed(sample), i + 1))

    def _combined(self, fits: Sequence[Trained], imputations: list[Imputation], columns: list[Predictor]) -> Trained:
        filled = [
            Filled.around(fit, columns=columns, imputer=each.imputer, is_alone=self.m == 1)
            for fit, each in zip(fits, imputations, strict=True)
        ]
        return filled[0] if self.m == 1 else PooledFit.of(filled, self.inner.traits.family)

    def _seed(self, sample: Sample) -> int:
        return resolve_seed(sample.seed if self.own_seed is None else self.own_seed)

    def _imputations(self, columns: list[Predictor], sample: Sample) -> list[Imputation]:
        values = read(sample.table, columns)
        if self.m > 1:
            groupings = list(clusters_of(self.inner, sample.table).values())
            response = _response_columns(self.inner, sample)
            model = substantive_model(self.inner, sample, columns, values, response)
            return by_draws(columns, values, response, self.m, self._seed(sample), groupings, model)
        learn = by_regression if self.method == "regression" else by_typical
        return [learn(columns, values)]


def _response_columns(model: Model, sample: Sample) -> Floats:
    """A row for each column that stands for the response, on the scale on which it is modelled."""
    response = sample.response
    if (own := response.as_predictors()) is not None:
        return own
    if response.levels:
        return response.values[None, :] if len(response.levels) == 2 else _dummies(response.values)
    part = base_models(model)[0].parts()[0]
    node = part.response_node(sample.table.header)
    value = Evaluator(sample.table, part.env, {}).variable(node)
    if isinstance(value, Factor) or value.values.size > len(value) or not value.finite:
        return response.values[None, :]
    return vector(value)[None, :]


def _dummies(codes: Floats) -> Floats:
    return np.asarray(codes == np.unique(codes)[1:, None], float)


def _is_fillable(table: Table, name: str) -> bool:
    value = table.columns.get(name)
    return value is not None and (isinstance(value, Factor) or value.values.ndim == 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Filled(Wrapped, HasRule):
    """A model trained on one imputation, with the imputer that fills new rows for it."""

    columns: Sequence[Predictor]
    imputer: Imputer
    is_alone: bool

    def passed_on(self, table: Table) -> Table:
        return written(table, self.columns, self.imputer.fill(read(table, self.columns)))

    def rule(self, training: Table) -> Rule:
        return filling_rule(rule_of(self.inner, self.passed_on(training)), self.columns, self.imputer, training)

    def needs(self) -> list[Node]:
        helpers = [Name(column.name) for column in self.columns] if self.imputer.uses_others else []
        return [*self.inner.needs(), *helpers]

    @property
    def why_no_inference(self) -> str:
        if self.inner.why_no_inference or not self.is_alone or not any(column.has_gaps for column in self.columns):
            return self.inner.why_no_inference
        return (
            "Missing predictors were filled once, so standard errors, tests and intervals would treat those values as "
            "observed, and are withheld. impute(..., m=20) allows for their uncertainty."
        )


def impute(
    model: Model | Fit,
    *,
    method: str = "median",
    m: int = 1,
    indicator: bool = False,
    seed: int | None = None,
    data: Data | None = None,
) -> Model | Fit:
    """A model that fills the gaps in its predictors from its training rows. In R: ``recipes::step_impute_*``, ``mice``.

    ``cv(impute(...), data)`` therefore keeps the incomplete rows, and no test row informs another. A row that lacks
    its response, weight or offset is still dropped.

    Parameters
    ----------
    model
        Any model. A fit gives a fit, to all the rows of its data.
    method
        ``"median"``, which gives a factor its commonest level; or ``"regression"``, by which each column in turn is
        predicted from the formula's other columns.
    m
        Above 1, that many imputations are drawn by chained equations, whatever the `method`. Their fits share their
        knots and their selected terms, and are pooled by Rubin's rules. The response helps to impute training rows
        only, in keeping with the formula's interactions and curves. After a single imputation there are no standard
        errors.
    indicator
        Whether a column `x` with gaps in the training rows adds a term `x_missing` to the model.
    seed
        For the draws. By default it follows from the validation's seed.
    data
        If given, the result is a fit.

    Examples
    --------
    >>> cars = dataset("auto")
    >>> cars["weight"] = cars.weight.mask(cars.index % 10 == 0)
    >>> cv(impute(lm("mpg ~ weight + year")), cars, seed=1).n_test.sum().item()
    392
    """
    own_seed = None if seed is None else resolve_seed(seed)

    def imputing(inner: Model) -> Model:
        return ImputingModel(inner=inner, method=method, m=m, indicator=indicator, own_seed=own_seed)

    return wrapped("impute", model, data, imputing)
