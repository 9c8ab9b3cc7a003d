"""What every prediction rule can do, and the rule of a model with a link function."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.values.columns import Table
from rvalid.links import LINKS
from rvalid.rules.notation import Env
from rvalid.rules.score import Score, mean_score
from rvalid.rules.sums import Style

_INVERSE_LINKS = {
    "identity": "{}",
    "log": "exp({})",
    "sqrt": "({})^2",
    "inverse": "1/({})",
    "1/mu^2": "1/sqrt({})",
    "logit": "plogis({})",
    "probit": "pnorm({})",
    "cloglog": "1 - exp(-exp({}))",
    "cauchit": "0.5 + atan({})/pi",
}


class Rule(ABC):
    """How a model predicts. `env` has any functions of the user's that its arithmetic calls."""

    @abstractmethod
    def predict(self, table: Table, env: Env) -> Floats:
        """As the model's own `predict`."""

    @abstractmethod
    def lines(self, style: Style) -> list[str]:
        """A line of arithmetic for each column of a prediction."""

    @abstractmethod
    def scores(self) -> Iterator[Score]:
        """Every score in it."""

    @abstractmethod
    def pooled(self, rules: Sequence[Any]) -> "Rule":
        """The rule of the mean coefficients of several rules like this one."""

    @property
    def has_link(self) -> bool:
        return False

    def link(self, table: Table, env: Env) -> Floats:
        """The linear predictor, if it `has_link`."""
        raise NotImplementedError

    def link_line(self, style: Style) -> str:
        raise NotImplementedError

    def required(self) -> list[str]:
        """The expressions that a row needs, in the data's columns."""
        return [text for score in self.scores() for text in _needed(score)]

    def texts(self) -> Iterator[str]:
        """Every expression in it."""
        return (text for score in self.scores() for text in score.texts())

    def parts(self) -> Iterator["Rule"]:
        """It, and every rule within it."""
        yield self

    def made_columns(self) -> list[str]:
        """The columns that this part adds to the data's."""
        return []

    def filled_columns(self) -> list[str]:
        """The columns whose gaps this part fills."""
        return []

    def inputs(self, table: Table, env: Env) -> Table:
        """The rows as they reach the model within it."""
        return table

    def other_scores(self, table: Table, env: Env) -> Mapping[str, Floats]:
        """The linear predictors of any competing causes, by the columns in which a recalibration finds them."""
        return {}

    def fixed_part(self) -> "Rule":
        """With no random effects."""
        return self


def _needed(score: Score) -> list[str]:
    columns = [text for term in score.random for column in term.columns for key in column for text in key]
    return [*score.required, *columns, *(group for term in score.random for group in term.groups)]


@dataclass(frozen=True, eq=False)
class ScoreRule(Rule):
    """A rule with one score, which is its linear predictor."""

    score: Score

    def scores(self) -> Iterator[Score]:
        yield self.score

    def fixed_part(self) -> Rule:
        return replace(self, score=replace(self.score, random=()))

    def pooled(self, rules: Sequence[Any]) -> Rule:
        return replace(self, score=mean_score([rule.score for rule in rules]))

    @property
    def has_link(self) -> bool:
        return True

    def link(self, table: Table, env: Env) -> Floats:
        return self.score.values(table, env)

    def link_line(self, style: Style) -> str:
        return self.score.line(style)


@dataclass(frozen=True, eq=False)
class MeanRule(ScoreRule):
    """The mean is the inverse link of the score."""

    link_name: str

    def predict(self, table: Table, env: Env) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(LINKS[self.link_name].inverse(self.link(table, env)))

    def lines(self, style: Style) -> list[str]:
        return [_INVERSE_LINKS[self.link_name].format(self.link_line(style))]


@dataclass(frozen=True, eq=False)
class RuleAround(Rule):
    """A rule that hands on to another whatever it does not do itself."""

    inner: Rule

    def passed_on(self, table: Table, env: Env) -> Table:
        return table

    def styled(self, style: Style) -> Style:
        """The style in which the inner rule's lines stand for `passed_on` too."""
        return style

    def predict(self, table: Table, env: Env) -> Floats:
        return self.inner.predict(self.passed_on(table, env), env)

    def lines(self, style: Style) -> list[str]:
        return self.inner.lines(self.styled(style))

    def scores(self) -> Iterator[Score]:
        return self.inner.scores()

    def fixed_part(self) -> Rule:
        return replace(self, inner=self.inner.fixed_part())

    def pooled(self, rules: Sequence[Any]) -> Rule:
        return replace(self, inner=self.inner.pooled([rule.inner for rule in rules]))

    @property
    def has_link(self) -> bool:
        return self.inner.has_link

    def link(self, table: Table, env: Env) -> Floats:
        return self.inner.link(self.passed_on(table, env), env)

    def link_line(self, style: Style) -> str:
        return self.inner.link_line(self.styled(style))

    def required(self) -> list[str]:
        return self.inner.required()

    def texts(self) -> Iterator[str]:
        return self.inner.texts()

    def parts(self) -> Iterator[Rule]:
        yield self
        yield from self.inner.parts()

    def inputs(self, table: Table, env: Env) -> Table:
        return self.inner.inputs(self.passed_on(table, env), env)

    def other_scores(self, table: Table, env: Env) -> Mapping[str, Floats]:
        return self.inner.other_scores(self.passed_on(table, env), env)
