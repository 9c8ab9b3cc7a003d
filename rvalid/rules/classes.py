"""Rules that give each class a probability. Of two classes they give only the second's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rvalid.arrays import Floats
from rvalid.formula.values.columns import Table
from rvalid.rules.notation import Env
from rvalid.rules.rule import Rule, ScoreRule
from rvalid.rules.score import Score, mean_score
from rvalid.rules.sums import Style, weighted


@dataclass(frozen=True, eq=False)
class MultinomialRule(Rule):
    """`log_odds` has those of each class after the first, against the first."""

    log_odds: Sequence[Score]

    def predict(self, table: Table, env: Env) -> Floats:
        from scipy.special import softmax

        scores = np.column_stack([np.zeros(table.n), *(score.values(table, env) for score in self.log_odds)])
        with np.errstate(invalid="ignore"):
            chances: Floats = softmax(scores, axis=1)
        return chances if len(self.log_odds) > 1 else chances[:, 1]

    def lines(self, style: Style) -> list[str]:
        if len(self.log_odds) == 1:
            return [f"plogis({self.log_odds[0].line(style)})"]
        # By the odds of the others against each class, so that one which overflows gives 0 and not Inf/Inf.
        sums = [{}, *(score.terms for score in self.log_odds)]
        odds = [
            [f"exp({style.sum(weighted([(1, other), (-1, own)]))})" for other in sums if other is not own]
            for own in sums
        ]
        return [f"1/(1 + {' + '.join(others)})" for others in odds]

    def scores(self) -> Iterator[Score]:
        return iter(self.log_odds)

    def pooled(self, rules: Sequence[Any]) -> Rule:
        return MultinomialRule([mean_score(own) for own in zip(*(rule.log_odds for rule in rules), strict=True)])


@dataclass(frozen=True, eq=False)
class OrdinalRule(ScoreRule):
    """The log odds of a class or any below it are its threshold minus the score."""

    thresholds: Floats

    @property
    def has_link(self) -> bool:
        return False

    def predict(self, table: Table, env: Env) -> Floats:
        from scipy.special import expit

        cuts = np.concatenate([[-np.inf], self.thresholds, [np.inf]])
        with np.errstate(invalid="ignore"):
            beyond = cuts - self.score.values(table, env)[:, None]
        # F(b) − F(a) = F(b) F(−a) (1 − exp(a − b)), which keeps its digits in the tails.
        chances: Floats = expit(beyond[:, 1:]) * expit(-beyond[:, :-1]) * -np.expm1(-np.diff(cuts))
        return chances if len(self.thresholds) > 1 else chances[:, 1]

    def lines(self, style: Style) -> list[str]:
        above = [f"plogis({self.score.plus({(): -threshold}).line(style)})" for threshold in self.thresholds]
        lines = [*(f"{upper} - {lower}" for upper, lower in zip(["1", *above], above, strict=False)), above[-1]]
        return lines if len(above) > 1 else above

    def pooled(self, rules: Sequence[Any]) -> Rule:
        thresholds = np.mean([rule.thresholds for rule in rules], axis=0)
        return replace(self, score=mean_score([rule.score for rule in rules]), thresholds=thresholds)
