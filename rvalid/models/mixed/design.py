"""The random terms, learned on training rows, from which any rows get their levels and columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rvalid.arrays import Floats, Ints
from rvalid.formula.design import Design, evaluate, lay_out
from rvalid.formula.syntax import Node
from rvalid.formula.values.columns import Table
from rvalid.models.base.clusters import is_nested
from rvalid.models.mixed.effects import combinations
from rvalid.models.mixed.grouping import Grouping, learn_grouping
from rvalid.models.mixed.terms import RandomTerm, check_width


class TermRows(NamedTuple):
    """One random term on some rows: each row's level of `group`, and a row of `columns` for each of the `names`."""

    group: str
    names: tuple[str, ...]
    codes: Ints
    n_levels: int
    columns: Floats


@dataclass(frozen=True, eq=False)
class RandomDesign:
    """A design for the effects of each term, with the label of its grouping factor, in lme4's order."""

    terms: list[tuple[str, Design]]
    groupings: dict[str, Grouping]

    def needs(self) -> list[Node]:
        """The expressions whose columns new rows must have."""
        effects = [node for _, design in self.terms for node in design.terms.variables.values()]
        return effects + [node for grouping in self.groupings.values() for node in grouping.factors.values()]

    def nested_in(self, table: Table, groups: Ints) -> tuple[str, ...]:
        """The grouping factors each of whose levels lies within one of a table's groups."""
        return tuple(
            name
            for name, grouping in self.groupings.items()
            if is_nested(learn_grouping(grouping.factors, table, None, grouping.env)[0], groups)
        )

    def rows(self, table: Table) -> list[TermRows]:
        """The terms on new rows. A level that training lacked has the code −1."""
        codes = {group: grouping.codes(table) for group, grouping in self.groupings.items()}
        return [
            TermRows(
                group,
                design.names,
                codes[group],
                self.groupings[group].n_levels,
                design.columns(design.variables(table), table.n),
            )
            for group, design in self.terms
        ]


def learn_random(
    terms: Sequence[RandomTerm], table: Table, rows: Ints | None, env: Mapping[str, Any]
) -> tuple[list[TermRows], RandomDesign]:
    """The design for some rows of a table, or for all, and its terms on those rows."""
    n = table.n if rows is None else len(rows)
    codes, groupings = {}, {}
    for term in terms:
        if term.group not in groupings:
            codes[term.group], groupings[term.group] = learn_grouping(term.factors, table, rows, env)

    # lme4 puts the factors with the most levels first. When that moves any term, it also reverses the ties.
    sizes = [groupings[term.group].n_levels for term in terms]
    if (np.diff(sizes) > 0).any():
        terms = [terms[i] for i in np.argsort(sizes, kind="stable")[::-1]]

    laid_out = [lay_out(*evaluate(term.effects, table, env), n, rows) for term in terms]
    check_width(sum(len(design.names) for _, design in laid_out))
    made, designs = [], []
    for term, (variables, design) in zip(terms, laid_out, strict=True):
        n_levels = groupings[term.group].n_levels
        made.append(TermRows(term.group, design.names, codes[term.group], n_levels, design.columns(variables, n)))
        designs.append((term.group, design))
    return made, RandomDesign(designs, groupings)


def with_copies_apart(terms: list[TermRows], groups: Ints, source: Ints) -> list[TermRows]:
    """A bootstrap of whole groups draws some twice, and each copy must be a cluster of its own.

    That holds for the factors whose levels lie within the groups. The first copy keeps the level's code.
    """
    if np.bincount(source).max() == 1:
        return terms
    copy = pd.Series(source).groupby(source).cumcount().to_numpy()
    apart = []
    for term in terms:
        if is_nested(term.codes, groups):
            codes, examples = combinations([copy, term.codes])
            term = term._replace(codes=codes, n_levels=len(examples))
        apart.append(term)
    return apart
