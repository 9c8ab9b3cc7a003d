"""A linear predictor in plain arithmetic, with the rows that it has no value for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.errors import RvalidError
from rvalid.formula.syntax import Name, names_in, number_text
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import UnseenLevelError, as_factor
from rvalid.rules.notation import Env, multiplier, numbers_of, operand, parsed, string, substituted, value_of, written
from rvalid.rules.sums import Style, Sum, total_of, weighted
from rvalid.text import clip, counted

_SAME = 1e-6  # The relative gap at which R's predict calls a row non-estimable.


@dataclass(frozen=True)
class Levels:
    """A factor, with the condition for each level. A row that meets none is refused.

    With `has_unnamed_reference`, as in a published model, one other value may stand for the reference level.
    """

    label: str
    conditions: Mapping[str, str]
    has_unnamed_reference: bool = False

    def codes(self, table: Table, env: Env) -> Ints:
        """Each row's level, or −1 if that is missing or the unnamed reference."""
        codes = np.full(table.n, -1)
        is_missing = np.zeros(table.n, bool)
        for code, condition in enumerate(self.conditions.values()):
            met = numbers_of(condition, table, env)
            codes[met == 1] = code
            is_missing |= np.isnan(met)
        if (others := (codes < 0) & ~is_missing).any():
            found = self._values_in(table.take(np.flatnonzero(others)))
            is_misspelt = _plain(found[0]) in map(_plain, self.conditions)
            if len(found) > 1 or is_misspelt or not self.has_unnamed_reference:
                raise UnseenLevelError(self.label, found, others, "Check the spelling.")
        return codes

    def _values_in(self, table: Table) -> list[str]:
        names = dict.fromkeys(name for condition in self.conditions.values() for name in names_in(parsed(condition)))
        factors = [as_factor(table.columns[name]) for name in names if name in table.columns]
        columns = [factor.by_level(np.array(factor.levels, object), "NA") for factor in factors]
        return list(dict.fromkeys(map(", ".join, zip(*columns, strict=True))))


def _plain(label: str) -> str:
    return label.casefold().strip()


@dataclass(frozen=True)
class Aliased:
    """A column that was a combination of the others. A row is refused unless `difference` is 0 there too."""

    label: str
    difference: Sum
    size: float

    def check(self, table: Table, env: Env) -> None:
        size = self.size + total_of(self.difference, table, env, absolute=True)
        if (differs := np.abs(total_of(self.difference, table, env)) > _SAME * size).any():
            raise RvalidError(
                f"The fit cannot predict {counted(int(differs.sum()), 'new row')}: that needs the coefficient of "
                f"{clip(self.label)!r}, which is aliased, as for a combination of levels that was never seen. Leave "
                "out those rows, or that term."
            )


@dataclass(frozen=True, eq=False)
class ClusterEffects:
    """One random term. A cluster is a row of `clusters`, with a label for each of the `groups`, and has a row of
    `effects`, which multiply the `columns`. Any other cluster has effects of 0."""

    groups: tuple[str, ...]
    clusters: Sequence[tuple[str, ...]]
    columns: Sequence[Sum]
    effects: Floats

    def values(self, table: Table, env: Env) -> Floats:
        labels = []
        for group, known in zip(self.groups, zip(*self.clusters, strict=True), strict=True):
            factor = as_factor(value_of(group, table, env)).recode(list(dict.fromkeys(known)))
            labels.append(factor.by_level(np.array(factor.levels, object), None))
        place = {cluster: i for i, cluster in enumerate(self.clusters)}
        codes = [place.get(cluster, -1) for cluster in zip(*labels, strict=True)]
        effects = np.vstack([self.effects, np.zeros(len(self.columns))])[codes].T
        parts = (own * total_of(column, table, env) for own, column in zip(effects, self.columns, strict=True))
        return sum(parts, np.zeros(table.n))

    def as_sum(self) -> Sum:
        """`%in%` is FALSE for a missing cluster, where `==` would be NA."""
        parts = []
        for cluster, effects in zip(self.clusters, self.effects, strict=True):
            tests = [
                f"{operand(group)} %in% {_spellings(label)}" for group, label in zip(self.groups, cluster, strict=True)
            ]
            member = f"({' & '.join(tests)})"
            for effect, column in zip(effects, self.columns, strict=True):
                parts.append((effect, {(member, *factors): value for factors, value in column.items()}))
        return weighted(parts)


def _spellings(label: str) -> str:
    """R matches a number by its text, which for 100000 is "1e+05"."""
    if label.isascii() and label.isdigit() and "e" in (in_r := number_text(float(label))) and len(label) <= 15:
        return f"c({string(label)}, {string(in_r)})"
    return string(label)


@dataclass(frozen=True, eq=False)
class Score:
    """The sum of the `terms` and of any `random` effects. It is missing where one of the `required` is."""

    terms: Sum
    required: tuple[str, ...] = ()
    factors: tuple[Levels, ...] = ()
    aliased: tuple[Aliased, ...] = ()
    random: tuple[ClusterEffects, ...] = ()

    def values(self, table: Table, env: Env) -> Floats:
        for factor in self.factors:
            factor.codes(table, env)
        for column in self.aliased:
            column.check(table, env)
        total = total_of(self.terms, table, env)
        for term in self.random:
            total += term.values(table, env)
        for text in self.required:
            total[value_of(text, table, env).missing()] = np.nan
        return total

    def texts(self) -> Iterator[str]:
        """Every expression in it."""
        yield from self.required
        columns = [column for term in self.random for column in term.columns]
        for terms in [self.terms, *columns, *(column.difference for column in self.aliased)]:
            yield from (text for factors in terms for text in factors)
        yield from (condition for factor in self.factors for condition in factor.conditions.values())
        yield from (group for term in self.random for group in term.groups)

    def plus(self, more: Sum) -> Self:
        return replace(self, terms=weighted([(1, self.terms), (1, more)]))

    def whole_sum(self) -> Sum:
        return weighted([(1, self.terms), *((1, term.as_sum()) for term in self.random)])

    def line(self, style: Style) -> str:
        return style.sum(self.whole_sum())

    def renamed(self, old: str, new: str) -> Self:
        """Of a recalibration, whose terms are only its one column and the strata."""
        meanings = {old: written(Name(new))}
        terms = {tuple(multiplier(substituted(text, meanings)) for text in key): b for key, b in self.terms.items()}
        return replace(self, terms=terms, required=tuple(substituted(text, meanings) for text in self.required))


def mean_score(scores: Sequence[Score]) -> Score:
    """The mean of the scores of several imputations."""
    share = 1 / len(scores)
    random = [
        replace(terms[0], effects=np.mean([term.effects for term in terms], axis=0))
        for terms in zip(*(score.random for score in scores), strict=True)
    ]
    required = dict.fromkeys(text for score in scores for text in score.required)
    terms = weighted((share, score.terms) for score in scores)
    return replace(scores[0], terms=terms, required=tuple(required), random=tuple(random))
