"""Rules that fill the gaps of new rows before they predict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.formula.syntax import Name, names_in
from rvalid.formula.values.columns import Table
from rvalid.formula.values.vectors import Factor, Numbers, Value, as_factor, vector
from rvalid.links import LINKS
from rvalid.rules.notation import Env, any_of, numeral, parsed, string, written
from rvalid.rules.rule import Rule, RuleAround
from rvalid.rules.score import Score
from rvalid.rules.sums import Style, Sum, total_of

Filling = float | str
"""A number, or a level."""


@dataclass(frozen=True, eq=False)
class NumberGuess:
    """The `mean`, plus the sweep's entry in `shifts`, held within the `limits`."""

    mean: Sum
    shifts: Floats
    limits: tuple[float, float] | None = None

    def sums(self) -> list[Sum]:
        return [self.mean]

    def guess(self, table: Table, sweep: int) -> Floats:
        guesses: Floats = total_of(self.mean, table, {}) + self.shifts[sweep]
        return guesses if self.limits is None else np.clip(guesses, *self.limits)


@dataclass(frozen=True, eq=False)
class MatchedGuess:
    """In place of predictive mean matching, whose donors are rows of the data.

    The donors were put in groups by their fitted values, whose means are `centres`. `values` has a row for each
    sweep, with a quantile of each group. A guess is interpolated between those, at the row's own `mean`.
    """

    mean: Sum
    centres: Floats
    values: Floats

    def sums(self) -> list[Sum]:
        return [self.mean]

    def guess(self, table: Table, sweep: int) -> Floats:
        return np.asarray(np.interp(total_of(self.mean, table, {}), self.centres, self.values[sweep]))


@dataclass(frozen=True, eq=False)
class ClassGuess:
    """The class with the highest score or, given `quantiles`, the one at the sweep's quantile of their softmax."""

    classes: Sequence[Filling]
    scores: Sequence[Sum]
    quantiles: Floats | None = None

    def sums(self) -> list[Sum]:
        return list(self.scores)

    def guess(self, table: Table, sweep: int) -> Any:
        from scipy.special import softmax

        scores = np.array([total_of(score, table, {}) for score in self.scores])
        if self.quantiles is None:
            return np.array(self.classes)[scores.argmax(axis=0)]
        limits = np.cumsum(softmax(scores, axis=0), axis=0)[:-1]
        return np.array(self.classes)[(limits < self.quantiles[sweep]).sum(axis=0)]


Guess = NumberGuess | MatchedGuess | ClassGuess


@dataclass(frozen=True, eq=False)
class Fill:
    """How one column is filled: by its `typical` value, and then by any `guess` from the others."""

    column: str
    typical: Filling
    had_gaps: bool
    guess: Guess | None = None


def _with_values(table: Table, name: str, rows: Ints, values: Any) -> Table:
    old = table.columns[name]
    new: Value
    if values.dtype.kind == "U":
        factor = as_factor(old)
        factor = factor.recode(list(dict.fromkeys([*factor.levels, *values.tolist()])))
        codes = factor.codes.astype(np.int32)
        codes[rows] = [factor.levels.index(level) for level in values]
        new = replace(factor, codes=codes)
    else:
        numbers = vector(old).copy()
        numbers[rows] = values
        is_kept = isinstance(old, Numbers) and (old.kind != "integer" or np.array_equal(values, np.rint(values)))
        new = Numbers(numbers, old.kind if is_kept and not isinstance(old, Factor) else "numeric")
    return replace(table, columns={**table.columns, name: new})


@dataclass(frozen=True, eq=False)
class FillingRule(RuleAround):
    """Gaps get their column's typical value. Then, in each of the `sweeps`, each column in turn gets its guess."""

    fills: Sequence[Fill]
    sweeps: int = 0

    def passed_on(self, table: Table, env: Env) -> Table:
        present = [fill for fill in self.fills if fill.column in table.columns]
        gaps = [(fill, np.flatnonzero(table.columns[fill.column].missing())) for fill in present]
        gaps = [(fill, rows) for fill, rows in gaps if len(rows)]
        for fill, rows in gaps:
            table = _with_values(table, fill.column, rows, np.full(len(rows), fill.typical))
        # If no row has two gaps, the last sweep alone gives what all would.
        has_two = len(gaps) > 1 and np.bincount(np.concatenate([rows for _, rows in gaps])).max() > 1
        for sweep in range(self.sweeps)[0 if has_two else -1 :]:
            for fill, rows in gaps:
                if fill.guess is not None:
                    table = _with_values(table, fill.column, rows, fill.guess.guess(table.take(rows), sweep))
        return table

    def styled(self, style: Style) -> Style:
        """A line says how a typical value fills a column that had gaps. Any other gap leaves it missing."""
        meanings = dict(style.meanings)
        for fill in self.fills:
            if fill.had_gaps and fill.guess is None:
                x = style.text(written(Name(fill.column)))
                if isinstance(fill.typical, str):
                    meanings[fill.column] = f"ifelse(is.na({x}), {string(fill.typical)}, as.character({x}))"
                else:
                    meanings[fill.column] = f"ifelse(is.na({x}), {style.text(numeral(fill.typical))}, {x})"
        return replace(style, meanings=meanings)

    def required(self) -> list[str]:
        helpers = [written(Name(fill.column)) for fill in self.fills if self.sweeps]
        return [*self.inner.required(), *helpers]

    def texts(self) -> Iterator[str]:
        yield from self.inner.texts()
        sums = (terms for fill in self.fills if fill.guess for terms in fill.guess.sums())
        yield from (text for terms in sums for factors in terms for text in factors)

    def filled_columns(self) -> list[str]:
        return [fill.column for fill in self.fills]

    def pooled(self, rules: Sequence[Any]) -> Rule:
        """For rows that have no gaps."""
        return self.inner.pooled([rule.inner for rule in rules])


@dataclass(frozen=True, eq=False)
class FlaggingRule(RuleAround):
    """Adds a column for each of the `indicators`, which is 1 where any of the columns listed for it is missing."""

    indicators: Mapping[str, Sequence[str]]

    def passed_on(self, table: Table, env: Env) -> Table:
        flags = {name: Numbers(_has_gaps(table, columns).astype(float)) for name, columns in self.indicators.items()}
        return replace(table, columns={**table.columns, **flags})

    def styled(self, style: Style) -> Style:
        flags = {}
        for name, columns in self.indicators.items():
            gaps = any_of(f"is.na({style.text(written(Name(column)))})" for column in columns)
            flags[name] = gaps if len(columns) == 1 else f"({gaps})"
        return replace(style, meanings={**style.meanings, **flags})

    def required(self) -> list[str]:
        required = []
        for text in self.inner.required():
            flagged = [column for name in names_in(parsed(text)) for column in self.indicators.get(name, ())]
            required += [written(Name(column)) for column in flagged] or [text]
        return required

    def made_columns(self) -> list[str]:
        return list(self.indicators)


def _has_gaps(table: Table, names: Sequence[str]) -> Mask:
    gaps = [table.columns[name].missing() for name in names if name in table.columns]
    return np.asarray(np.any([np.zeros(table.n, bool), *gaps], axis=0))


@dataclass(frozen=True, eq=False)
class PooledRule(RuleAround):
    """A row with no gap is predicted by `inner`, which has the mean coefficients of the `imputations`. Any other
    gets the mean of their predictions, whose linear predictor is the `link_name` of that mean if there is one."""

    imputations: Sequence[Rule]
    link_name: str | None

    @classmethod
    def of(cls, imputations: Sequence[Rule], link_name: str | None) -> "PooledRule":
        return cls(imputations[0].pooled(imputations), imputations, link_name)

    def _with_gaps(self, table: Table) -> Mask:
        return _has_gaps(table, [name for text in self.inner.required() for name in names_in(parsed(text))])

    def predict(self, table: Table, env: Env) -> Floats:
        predicted = self.inner.predict(table, env)
        if len(rows := np.flatnonzero(self._with_gaps(table))):
            predicted[rows] = np.mean([rule.predict(table.take(rows), env) for rule in self.imputations], axis=0)
        return predicted

    def link(self, table: Table, env: Env) -> Floats:
        link = self.inner.link(table, env)
        if len(rows := np.flatnonzero(self._with_gaps(table))):
            if self.link_name is None:
                link[rows] = np.mean([rule.link(table.take(rows), env) for rule in self.imputations], axis=0)
            else:
                with np.errstate(all="ignore"):
                    link[rows] = LINKS[self.link_name].apply(self.predict(table.take(rows), env))
        return link

    def scores(self) -> Iterator[Score]:
        return (score for rule in self.imputations for score in rule.scores())

    def required(self) -> list[str]:
        return [text for rule in self.imputations for text in rule.required()]

    def texts(self) -> Iterator[str]:
        return (text for rule in self.imputations for text in rule.texts())

    def parts(self) -> Iterator[Rule]:
        yield self
        yield from (part for rule in self.imputations for part in rule.parts())

    def inputs(self, table: Table, env: Env) -> Table:
        return self.imputations[0].inputs(table, env)

    def other_scores(self, table: Table, env: Env) -> Mapping[str, Floats]:
        return {}

    def fixed_part(self) -> Rule:
        return self.of([rule.fixed_part() for rule in self.imputations], self.link_name)
