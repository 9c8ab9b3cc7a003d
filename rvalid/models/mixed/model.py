"""The specification of a linear or generalised linear mixed model, and its training."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from rvalid.arguments import flag
from rvalid.arrays import Ints
from rvalid.errors import RvalidError
from rvalid.families import Family, as_family
from rvalid.formula.parser import parse_formula
from rvalid.formula.syntax import Chain, Node, is_bar, names_in
from rvalid.formula.values.columns import Table
from rvalid.models.base.aliasing import fit_notes
from rvalid.models.base.clusters import HasClusters
from rvalid.models.base.formula_model import FamilyModel
from rvalid.models.base.model import Setting
from rvalid.models.base.notes import Note
from rvalid.models.base.sample import Sample
from rvalid.models.base.traits import Traits
from rvalid.models.mixed.design import learn_random, with_copies_apart
from rvalid.models.mixed.estimates import MixedData, MixedEstimates, Roots, estimate
from rvalid.models.mixed.grouping import learn_grouping
from rvalid.models.mixed.identifiability import constant_within
from rvalid.models.mixed.known_clusters import known_or_new_clusters
from rvalid.models.mixed.terms import RandomTerm, random_terms
from rvalid.models.mixed.trained import TrainedMixed
from rvalid.responses.by_family import check_event
from rvalid.splits.folds import Splits
from rvalid.text import clip, suggestion

_SINGULAR = (
    "The fit is singular{where}: the random effects of {details} have a variance of zero, or a correlation of ±1. "
    "Its predictions are sound, and a simpler random term would give much the same."
)
_CONSTANT = (
    "The response never varies within a level of {details}{where}, so the variance of its effects has no finite "
    "estimate. If the outcome belongs to the whole cluster, give glm() one row for each."
)
_REMEDIES = {
    "quasi|neg|nb": " For counts or proportions that vary too much, add a random effect for each row.",
    "gamma|gaussian": " For a skewed response, give lmer its logarithm.",
    "multinom|ordinal|cumulative": " There is no mixed model of many classes. Use multinom or polr with groups=.",
}


def mixed_family(given: Any) -> Family:
    """A family that has no dispersion to estimate, or the gaussian."""
    if isinstance(given, str | Family):
        with suppress(RvalidError):
            family = as_family(given)
            if family.is_linear or (family.base in ("binomial", "poisson") and not family.is_quasi):
                return family
    if given is None or hasattr(given, "columns") or isinstance(given, dict):
        raise RvalidError("glmer needs a family: binomial or poisson. For a numeric response use lmer().")
    written = given if isinstance(given, str) else repr(given)
    remedies = (remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, written, re.IGNORECASE))
    raise RvalidError(
        f"The family of glmer must be rvalid's binomial or poisson, not {clip(written)}."
        f"{next(remedies, suggestion(written, ['binomial', 'poisson']))}"
    )


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class MixedModel(FamilyModel, HasClusters):
    """The specification of an `lmer`, whose family is gaussian, or of a `glmer`. The search begins at `start`."""

    specials = ("|",)

    REML: bool = False
    start: Roots = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "family", mixed_family(self.family))
        if flag("REML", self.REML) and not self.family.is_linear:
            raise RvalidError("REML is for lmer. A glmer is fitted by maximum likelihood.")
        check_event(self.event, self.family)
        right = parse_formula(self.formula).predictors
        if isinstance(right, Chain) and is_bar(right) and names_in(right.first):
            raise RvalidError(
                f"In {clip(self.formula)!r} every term stands before the bar, so none would have a fixed effect. Put "
                "the random term in parentheses, as in y ~ x + (1 | g), or y ~ (x | g) for random slopes alone."
            )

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

    def clusters(self, table: Table) -> dict[str, Ints]:
        terms = self.random_terms(table.header)
        return {term.group: learn_grouping(term.factors, table, None, self.env)[0] for term in terms}

    def train(self, sample: Sample) -> TrainedMixed:
        n = sample.table.n
        variables, design = self.learn(sample)
        table, rows = sample.context or (sample.table, None)
        terms, random = learn_random(self.random_terms(table.header), table, rows, self.env)
        if sample.groups is not None and sample.source is not None:
            terms = with_copies_apart(terms, sample.groups, sample.source)
        inputs = MixedData(
            columns=design.columns(variables, n),
            terms=terms,
            y=sample.response.values,
            weights=self.row_weights(sample),
            offset=design.offset(variables, n),
            family=self.family,
            reml=self.REML,
        )
        estimates = estimate(inputs, self.start)
        return TrainedMixed(
            design=design,
            notes=self._notes(estimates, design.names),
            model=self,
            family=self.family,
            sample=sample,
            kept=estimates.fixed.kept,
            beta=estimates.beta[estimates.fixed.kept],
            weights=inputs.weights,
            random=random,
            estimates=estimates,
        )

    def primed(self, sample: Sample) -> Self:
        return replace(self, start=self.train(sample).estimates.as_start())

    def for_likelihood_ratio(self) -> Self:
        return replace(self, REML=False) if self.REML else self

    def question(self, sample: Sample, splits: Splits, target: Table | None) -> str:
        return known_or_new_clusters(self.random_terms(sample.table.header), self.env, sample.table, splits, target)

    def _notes(self, estimates: MixedEstimates, names: tuple[str, ...]) -> list[Note]:
        inputs = estimates.inputs
        notes = fit_notes(names, estimates.fixed.kept, estimates.solution.status)
        if estimates.singular:
            notes.append(Note("singular", tuple(estimates.singular), _SINGULAR))
        is_yes_or_no = self.family.response_kind == "binary" and np.isin(inputs.y, (0, 1)).all()
        constant = [
            term.group for term in inputs.terms if is_yes_or_no and constant_within(term, inputs.y, inputs.weights)
        ]
        if constant and not estimates.singular:
            notes.append(Note("constant within clusters", tuple(constant), _CONSTANT))
        return notes
