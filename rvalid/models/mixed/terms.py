"""lme4's syntax: from the bars of a formula to terms that each have one grouping factor and one covariance matrix."""

from dataclasses import dataclass, replace
from functools import lru_cache

from rvalid.errors import RvalidError
from rvalid.formula.parser import Formula
from rvalid.formula.syntax import Chain, Node, deparse, names_in, walk
from rvalid.formula.terms import Bar, Terms, all_terms, expand
from rvalid.text import clip

MAX_EFFECTS = 40
"""The most random effects that one row may have, and so also the most terms."""


@dataclass(frozen=True, eq=False)
class RandomTerm:
    """`effects` vary over the combinations of the `factors`, which are keyed by their labels."""

    effects: Terms
    factors: dict[str, Node]

    @property
    def group(self) -> str:
        return ":".join(self.factors)


@lru_cache(maxsize=256)
def random_terms(bars: tuple[Bar, ...]) -> tuple[RandomTerm, ...]:
    """Write out `a/b` and `||`."""
    terms: list[RandomTerm] = []
    for bar in bars:
        if "." in names_in(bar.effects) + names_in(bar.group):
            raise RvalidError(f"A dot cannot stand in the random effect ({clip(bar.label)}). Name the columns.")
        parts = _effects(bar)
        groupings = _groupings(bar)
        check_width(len(terms) + len(parts) * len(groupings))
        terms += [RandomTerm(effects, factors) for effects in parts for factors in groupings]
    return tuple(terms)


def check_width(width: int) -> None:
    if width > MAX_EFFECTS:
        raise RvalidError(
            f"Each row would have {width:,} random effects or more; the limit is {MAX_EFFECTS}. A grouping factor "
            "goes after the bar, as in (1 | school), and a factor before it has an effect for each of its levels."
        )


def _effects(bar: Bar) -> list[Terms]:
    """As in lme4, `||` separates the terms, and the levels of one factor stay correlated."""
    effects = expand(f"~ {deparse(bar.effects)}", ())
    if effects.offsets:
        raise RvalidError(f"An offset cannot be random. Move it out of ({clip(bar.label)}), among the other terms.")
    if not effects.terms and not effects.intercept:
        raise RvalidError(f"({clip(bar.label)}) has no effects. For a random intercept write (1 | group).")
    if bar.correlated:
        return [effects]
    slopes = [
        replace(effects, terms=(term,), intercept=False, variables={name: effects.variables[name] for name in term})
        for term in effects.terms
    ]
    if not effects.intercept:
        return slopes
    return [replace(effects, terms=(), variables={}), *slopes]


def _groupings(bar: Bar) -> list[dict[str, Node]]:
    """lme4 calls the inner factor of `a/b` "b:a", and puts it first."""
    groups = all_terms(Formula(None, bar.group), ())
    if not groups.terms:
        raise RvalidError(f"({clip(bar.label)}) has no grouping factor after the bar. Write it as (1 | group).")
    terms = list(groups.terms)
    if any(isinstance(part, Chain) and "/" in dict(part.rest) for part in walk(bar.group)):
        terms = [term[::-1] for term in reversed(terms)]
    return [{label: groups.variables[label] for label in term} for term in terms]
