"""A fit's predictions adjusted to another population, by a regression on its linear predictor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, overload

import numpy as np
import pandas as pd

from rvalid.arguments import choice
from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.families import Family
from rvalid.fits.given_fits import as_fit
from rvalid.formula.syntax import Name, Node, deparse, names_in, walk
from rvalid.formula.terms import Terms
from rvalid.formula.values.columns import Table, conform
from rvalid.formula.values.vectors import Numbers, Value
from rvalid.frames import Data, unchanged
from rvalid.models.base.abilities import HasCoefficients, HasInference, HasLikelihood, HasLink, HasResiduals
from rvalid.models.base.model import Fit, Model, Setting, fit_or_specify
from rvalid.models.base.new_rows import coded_response, learned_by_response, never_filled, response_node
from rvalid.models.base.recalibrating import HasOwnRecalibration
from rvalid.models.base.sample import Sample
from rvalid.models.base.specification import Specification
from rvalid.models.base.trained import Ability, Trained
from rvalid.models.base.traits import Traits
from rvalid.models.base.wrappers import Wrapped
from rvalid.models.base.written_rules import HasRule, rule_of
from rvalid.models.linear.regression import Regression
from rvalid.resampling.overlap import columns_read, has_overlap
from rvalid.responses.response import Response
from rvalid.rules.recalibration import RecalibratedRule
from rvalid.rules.rule import Rule
from rvalid.splits.folds import Splits, whole_sample
from rvalid.text import clip

_PREDICTOR = "lp"
_FORMULAS = {"slope": _PREDICTOR, "intercept": f"offset({_PREDICTOR})"}
_EDGE = 1e-6
"""How far a prediction is moved inside its range, so that a forest's probability of 0 has a finite logit."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class _Inputs(Specification):
    """The response, and the columns that the original fit takes."""

    specials = ("Surv",)

    original: Fit

    def terms(self, header: tuple[str, ...]) -> Terms:
        """The columns make no terms here, so a factor may have a single level."""
        terms = super().terms(header)
        return replace(terms, terms=(), strata=tuple(terms.variables))

    def other_variables(self, header: tuple[str, ...]) -> dict[str, Node]:
        return never_filled(self.original)

    def response_store(self) -> dict[str, Any]:
        return learned_by_response(self.original)

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        response = coded_response(self.original, value, weights)
        own = self.original.trained.final.can(HasOwnRecalibration)
        return own.recalibrated_response(response) if own else response


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Recalibration(Model):
    """The specification that `recalibrate` makes. The `original` is never refitted."""

    original: Fit
    method: str

    def __post_init__(self) -> None:
        choice("method", self.method, _FORMULAS)
        if self.original.sample.response.has_several_classes:
            raise RvalidError("recalibrate needs one prediction for each row, not one for each of many classes.")

    def __repr__(self) -> str:
        return f"recalibrate({self.original.model!r}, method={self.method!r})"

    @property
    def label(self) -> str:
        return f"recalibrated {self.original.model.label}"

    @property
    def family(self) -> Family:
        return self.original.model.traits.family or self.original.sample.response.family

    @property
    def regression(self) -> Model:
        """The model of the response on the linear predictor. One that is no glm brings its own."""
        formula = f"{deparse(response_node(self.original))} ~ {_FORMULAS[self.method]}"
        if own := self.original.trained.final.can(HasOwnRecalibration):
            return own.recalibration(formula)
        return Regression(formula=formula, family=None if self.family.is_linear else self.family)

    @property
    def traits(self) -> Traits:
        return replace(self.regression.traits, has_distribution=False)

    def earlier_fits(self) -> Sequence[Fit]:
        return [self.original, *self.original.model.earlier_fits()]

    def parts(self) -> Sequence[Specification]:
        original, first = self.original, self.original.model.parts()[0]
        names = {part.name: part for node in original.trained.needs() for part in walk(node) if isinstance(part, Name)}
        known = original.sample.table.columns or set(names) - {"pi", *first.env}
        required = {name for node in never_filled(original).values() for name in names_in(node)}
        columns = [deparse(node) for name, node in names.items() if name in known and name not in required]
        inputs = _Inputs(
            formula=f"{deparse(response_node(original))} ~ {' + '.join(['1', *columns])}",
            env=first.env,
            weights=first.weights if original.sample.response.needs_weights else None,
            accepts_gaps=first.accepts_gaps,
            original=original,
        )
        return [inputs]

    def phrase(self, setting: Setting) -> str:
        return f"{self.original.model.phrase(setting)}, whose coefficients were kept"

    def steps(self, setting: Setting) -> list[str]:
        own = self.original.trained.final.can(HasOwnRecalibration)
        intercept = own.intercept_words if own else "intercept"
        what = f"{intercept} and slope were" if self.method == "slope" else f"{intercept} was"
        return [f"The {what} recalibrated in {setting.training_set}, by a regression on its linear predictor."]

    def question(self, sample: Sample, splits: Splits, target: Table | None) -> str:
        """Judge known or new clusters against the original fit's training rows."""
        known = self.original.sample
        tested = self.conformed(target or sample.table)
        return self.original.model.question(known, whole_sample(known.table.n, tested.n), tested)

    def with_arguments(self, arguments: Mapping[str, Any]) -> Self:
        if set(arguments) != {"method"}:
            raise RvalidError("Of a recalibration only method can be changed.")
        return replace(self, **arguments)

    def conformed(self, table: Table) -> Table:
        """The columns, in the types that they had for the original fit."""
        known = self.original.sample.table.columns
        changed = {name: conform(value, known[name], name) for name, value in table.columns.items() if name in known}
        return replace(table, columns={**table.columns, **changed})

    def scores(self, table: Table) -> Table:
        """The original's columns and linear predictor. Without one, its score, or the link of its prediction."""
        trained = self.original.trained
        if linked := trained.can(HasLink):
            eta = linked.link(trained.inputs(table))
        else:
            eta = trained.predict(table)
            if not self.original.model.traits.gives_scores:
                low, high = self.family.mean_range
                eta = self.family.curve.apply(np.clip(eta, low + _EDGE, high - _EDGE))
        inputs = trained.inputs(table)
        if own := trained.final.can(HasOwnRecalibration):
            inputs = own.completed(inputs)
        return Table({**inputs.columns, _PREDICTOR: Numbers(eta)}, table.n, ())

    def fit_sample(self, frame: pd.DataFrame, rows: Ints, sample: Sample, dropped: int = 0) -> Fit:
        original = self.original
        if original.model.traits.flexible and len(original.rows):
            own = unchanged(original.frame).take(original.rows)
            if has_overlap(own, frame.take(rows), columns_read(original.model, original.sample)):
                raise RvalidError(
                    f"{clip(repr(original.model.label))} was fitted to some of these rows, and predicts those far "
                    "better than new ones. Recalibrate it on other rows."
                )
        return super().fit_sample(frame, rows, sample, dropped)

    def train(self, sample: Sample) -> Trained:
        scores = self.scores(self.conformed(sample.table))
        line = self.regression.train(Sample(scores, sample.response, source=sample.source))
        inner = self.original.trained
        return _Recalibrated(inner=inner, design=inner.design, notes=line.notes, model=self, line=line)


@dataclass(frozen=True, eq=False, kw_only=True)
class _Recalibrated(Wrapped, HasLink, HasRule):
    """Its coefficients and statistics are those of the regression, `line`."""

    model: Recalibration
    line: Trained

    def passed_on(self, table: Table) -> Table:
        return self.model.conformed(table)

    def link(self, table: Table) -> Floats:
        linked = self.line.can(HasLink)
        assert linked is not None
        return linked.link(self.model.scores(table))

    def predict(self, table: Table) -> Floats:
        return self.line.predict(self.model.scores(self.passed_on(table)))

    def fitted(self, sample: Sample) -> Floats:
        return self.predict(sample.table)

    def rule(self, training: Table) -> Rule:
        original = rule_of(self.inner, self.model.original.sample.table)
        line = rule_of(self.line, self.model.scores(self.passed_on(training)))
        if original.has_link:
            return RecalibratedRule(original, line)
        low, high = self.model.family.mean_range
        return RecalibratedRule(original, line, self.model.family.link, (low + _EDGE, high - _EDGE))

    def classify(self, table: Table) -> Ints | None:
        return None

    def pooled(self, fits: Sequence[Trained], table: Table) -> Floats:
        return self.line.pooled(fits, table)

    @property
    def why_no_inference(self) -> str:
        """However the original was chosen, the regression has one term that was fixed beforehand."""
        return ""

    @property
    def caveats(self) -> tuple[str, ...]:
        return self.line.caveats

    def why_not(self, ability: type) -> str:
        if not self.line.can(ability):
            return ""
        return "A recalibration has only an intercept and a slope, which tidy gives. Ask this of the original fit."

    def can(self, ability: type[Ability]) -> Ability | None:
        if ability in (HasCoefficients, HasInference, HasLikelihood, HasResiduals):
            return self.line.can(ability)
        return self if isinstance(self, ability) else None


@overload
def recalibrate(fit: Fit, data: None = None, *, method: str = "slope") -> Model: ...
@overload
def recalibrate(fit: Fit, data: Data, *, method: str = "slope") -> Fit: ...
def recalibrate(fit: Fit, data: Data | None = None, *, method: str = "slope") -> Model | Fit:
    """Adjust a fit to another population. In R: ``glm(y ~ lp)``, with ``lp <- predict(fit, data)``.

    `coef` and `tidy` give that regression. To see what it gains, validate it: ``cv(recalibrate(fit), data)``.

    Parameters
    ----------
    fit
        A fit or a `published` model. One with no linear predictor, such as a forest, gives the logit of its
        probability, its score, or its predicted number.
    data
        The new population. Without it the result is a specification.
    method
        ``"slope"`` estimates an intercept and a slope, and ``"intercept"`` keeps the slope at 1. A Cox model
        gets a new baseline hazard, in each of its strata, in place of an intercept, and a `glm_nb` a new theta.

    Examples
    --------
    >>> auto = dataset("auto")
    >>> early = lm("mpg ~ weight", auto[auto.year < 78])
    >>> coef(recalibrate(early, auto[auto.year >= 78], method="intercept")).round(1).to_dict()
    {'(Intercept)': 5.7}
    """
    model = Recalibration(original=as_fit(fit, "recalibrate"), method=method)
    return fit_or_specify(model, data)
