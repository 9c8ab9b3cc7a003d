"""Linear and generalised linear mixed models."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, overload

import numpy as np

from rvalid.arguments import flag
from rvalid.arrays import Floats
from rvalid.errors import RvalidError
from rvalid.families import Family, as_family, binomial, gaussian, poisson
from rvalid.formula.syntax import Node, names_in
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Value
from rvalid.frames import Data, PerRow
from rvalid.models.formula_model import FormulaModel
from rvalid.models.mixed.design import learn_random, with_copies_apart
from rvalid.models.mixed.estimates import Estimates, Inputs, Roots, estimate
from rvalid.models.mixed.question import question_answered
from rvalid.models.mixed.terms import RandomTerm, random_terms
from rvalid.models.mixed.trained import TrainedMixed
from rvalid.models.model import Fit, Setting, fit_or_specify
from rvalid.models.notes import Note
from rvalid.models.sample import Sample
from rvalid.models.traits import Traits
from rvalid.responses.by_family import check_event, family_response
from rvalid.responses.response import Response
from rvalid.splits.folds import Splits
from rvalid.text import clip

_SINGULAR = (
    "The fit is singular{where}: the random effects of {details} have a variance of zero, or a correlation of ±1. "
    "Its predictions are sound, and a simpler random term would give much the same."
)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class MixedModel(FormulaModel):
    """The specification of an `lmer`, whose family is gaussian, or of a `glmer`. The search begins at `start`."""

    specials = ("|",)

    family: Family = gaussian
    REML: bool = False
    start: Roots = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "family", as_family(self.family))
        if not self.family.is_linear and (self.family.has_dispersion or self.family.plain not in (binomial, poisson)):
            raise RvalidError(
                f"glmer fits the binomial and poisson families, not {self.family!r}. For counts that vary too much, "
                "add a random effect for each row; for a skewed response, give lmer its logarithm."
            )
        if flag("REML", self.REML) and not self.family.is_linear:
            raise RvalidError("REML is for lmer. A glmer is fitted by maximum likelihood.")
        check_event(self.event, self.family)

    def __repr__(self) -> str:
        if not self.family.is_linear:
            return self.describe("glmer", f"family={self.family!r}")
        return self.describe("lmer") if self.REML else self.describe("lmer", "REML=False")

    @property
    def traits(self) -> Traits:
        return Traits(has_coefficients=True, family=self.family)

    def kind(self, setting: Setting) -> str:
        if self.family.is_linear:
            return f"a linear mixed model, fitted by {'restricted ' if self.REML else ''}maximum likelihood,"
        return (
            f"a generalised linear mixed model ({self.family.words} family, {self.family.link} link), "
            "fitted by Laplace's approximation,"
        )

    def random_terms(self, header: tuple[str, ...]) -> tuple[RandomTerm, ...]:
        bars = self.terms(header).bars
        if not bars:
            raise RvalidError(
                f"The formula {clip(self.formula)!r} has no random effect. Add one, such as (1 | school), or use "
                f"{'lm' if self.family.is_linear else 'glm'}()."
            )
        return random_terms(bars)

    def other_variables(self, header: tuple[str, ...]) -> dict[str, Node]:
        """The gaps in a random slope are filled, if at all, with those of the fixed effects."""
        fixed = {name for node in self.terms(header).variables.values() for name in names_in(node)}
        variables: dict[str, Node] = {}
        for term in self.random_terms(header):
            for label, node in term.effects.variables.items():
                if not (self.accepts_gaps and set(names_in(node)) <= fixed):
                    variables[label] = node
            variables |= term.factors
        return variables

    def code_response(self, name: str, value: Value, weights: Floats | None) -> Response:
        return family_response(name, value, self.family, self.event, weights)

    def train(self, sample: Sample) -> TrainedMixed:
        n = sample.table.n
        variables, design = self.learn(sample)
        table, rows = sample.context or (sample.table, None)
        terms, random = learn_random(self.random_terms(table.header), table, rows, self.env)
        if sample.groups is not None and sample.source is not None:
            terms = with_copies_apart(terms, sample.groups, sample.source)
        weights = self.fitting_weights(sample)
        offset = design.offset(variables, n)
        inputs = Inputs(
            columns=design.columns(variables, n),
            terms=terms,
            y=sample.response.values,
            weights=np.ones(n) if weights is None else weights,
            offset=np.zeros(n) if offset is None else offset,
            family=self.family,
            reml=self.REML,
        )
        estimates = estimate(inputs, self.start)
        notes = _notes(estimates, design.names)
        return TrainedMixed(design=design, notes=notes, model=self, sample=sample, random=random, estimates=estimates)

    def primed(self, sample: Sample) -> Self:
        try:
            return replace(self, start=self.train(sample).estimates.as_start())
        except RvalidError:  # Each fold then says what is wrong with it.
            return self

    def for_likelihood_ratio(self) -> Self:
        return replace(self, REML=False) if self.REML else self

    def question(self, sample: Sample, splits: Splits, target: Table | None) -> str:
        return question_answered(self.random_terms(sample.table.header), self.env, sample.table, splits, target)


def _notes(estimates: Estimates, names: tuple[str, ...]) -> list[Note]:
    notes = []
    if aliased := tuple(np.delete(np.array(names, object), estimates.fixed.kept)):
        notes.append(Note("aliased", aliased))
    if estimates.solution.status != "converged":
        notes.append(Note(estimates.solution.status))
    if estimates.singular:
        notes.append(Note("singular", tuple(estimates.singular), _SINGULAR))
    return notes


@overload
def lmer(
    formula: str,
    data: None = None,
    *,
    REML: bool = True,
    weights: PerRow | None = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, Any] | None = None,
) -> MixedModel: ...
@overload
def lmer(
    formula: str,
    data: Data,
    *,
    REML: bool = True,
    weights: PerRow | None = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, Any] | None = None,
) -> Fit: ...
def lmer(
    formula: str,
    data: Data | None = None,
    *,
    REML: bool = True,
    weights: PerRow | None = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, Any] | None = None,
) -> Any:
    """A linear mixed model. In R: ``lme4::lmer``.

    A cluster seen in training is predicted with its random effects, and a new one with effects of 0. So `cv`
    validates for new cases of known clusters, and with ``groups=`` for new clusters.

    Parameters
    ----------
    formula
        With lme4's random terms: ``(1 | g)``, ``(x | g)``, ``(x || g)``, ``(1 | a/b)`` and ``(1 | a:b)``.
    REML
        False fits by maximum likelihood.
    data, weights, subset, offset, env
        As for `lm`.

    Examples
    --------
    >>> fit = lmer("mpg ~ weight + (1 | year)", dataset("auto"))
    >>> tidy(fit, effects="ran_pars").round(2)
          group             term  estimate
    0      year  sd__(Intercept)      3.32
    1  Residual  sd__Observation      3.16
    """
    model = MixedModel(
        formula=formula, REML=REML, weights=weights, subset=subset, offset=offset, env={} if env is None else env
    )
    return fit_or_specify(model, data)


@overload
def glmer(
    formula: str,
    family: Family | str,
    data: None = None,
    *,
    weights: PerRow | None = None,
    event: Any = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, Any] | None = None,
) -> MixedModel: ...
@overload
def glmer(
    formula: str,
    family: Family | str,
    data: Data,
    *,
    weights: PerRow | None = None,
    event: Any = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, Any] | None = None,
) -> Fit: ...
def glmer(
    formula: str,
    family: Family | str,
    data: Data | None = None,
    *,
    weights: PerRow | None = None,
    event: Any = None,
    subset: str | None = None,
    offset: str | None = None,
    env: Mapping[str, Any] | None = None,
) -> Any:
    """A generalised linear mixed model, fitted by Laplace's approximation. In R: ``lme4::glmer``.

    Parameters
    ----------
    formula
        As for `lmer`, with any response that `glm` takes.
    family
        `binomial` or `poisson`, with any of their links.
    data, weights, event, subset, offset, env
        As for `glm`.

    Examples
    --------
    >>> coef(glmer("mpg > 25 ~ I(weight / 1000) + (1 | year)", binomial, dataset("auto"))).round(1).tolist()
    [14.7, -5.8]
    """
    family = as_family(family)
    if family.is_linear:
        raise RvalidError("A mixed model with the gaussian family is linear. Use lmer().")
    model = MixedModel(
        formula=formula,
        family=family,
        weights=weights,
        event=event,
        subset=subset,
        offset=offset,
        env={} if env is None else env,
    )
    return fit_or_specify(model, data)
