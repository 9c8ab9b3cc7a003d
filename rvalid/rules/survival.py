"""The rules of Cox models. Of the baseline hazard they keep only its total at each horizon."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.censoring.baseline import risk_from
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import Table
from rvalid.rules.notation import Env
from rvalid.rules.rule import Rule, ScoreRule
from rvalid.rules.score import Levels, mean_score
from rvalid.rules.sums import Style, single, weighted
from rvalid.text import quoted

_SURVIVALS_SHOWN = (1e-3, 10.0)
"""The cumulative hazards whose survival has enough digits to stand in an equation."""


def stratum_codes(strata: Levels | None, table: Table, env: Env) -> Ints:
    return np.zeros(table.n, int) if strata is None else strata.codes(table, env)


def check_follow_up(strata: Levels | None, short: Ints) -> None:
    """Refuse rows of the strata whose follow-up ended before the horizon."""
    if len(short):
        where = f" in the stratum {quoted([list(strata.conditions)[i] for i in np.unique(short)], 4)}" if strata else ""
        raise RvalidError(
            f"The training rows' follow-up ends before the horizon{where}, so the risk is unknown. Fit the model "
            f"with an earlier horizon{', or merge strata' if strata else ''}."
        )


@dataclass(frozen=True, eq=False)
class CoxRule(ScoreRule):
    """The risk is 1 − exp(−hazard × exp(score − centre)).

    `hazards` has a row for each stratum and a column for each horizon, with NaN where follow-up ended too soon.
    """

    hazards: Floats
    centre: float = 0.0
    strata: Levels | None = None

    def predict(self, table: Table, env: Env) -> Floats:
        codes = stratum_codes(self.strata, table, env)
        score = np.where(codes < 0, np.nan, self.link(table, env) - self.centre)
        check_follow_up(self.strata, codes[np.isnan(self.hazards[codes]).any(axis=1) & ~np.isnan(score)])
        with np.errstate(divide="ignore", over="ignore"):
            risks = risk_from(np.exp(np.log(self.hazards[codes]) + score[:, None]))
        return risks[:, 0] if risks.shape[1] == 1 else risks

    def lines(self, style: Style) -> list[str]:
        relative = f"exp({self.score.plus({(): -self.centre}).line(style)})"
        return [self._line(hazards, relative, style) for hazards in self.hazards.T]

    def _line(self, hazards: Floats, relative: str, style: Style) -> str:
        """By the baseline survival, as papers give it, unless that is too near to 0 or 1."""
        low, high = _SURVIVALS_SHOWN
        if np.all((hazards == 0) | np.isnan(hazards) | ((low <= hazards) & (hazards <= high))):
            return f"1 - {self._by_stratum(np.exp(-hazards), style)}^{relative}"
        return f"1 - exp(-{self._by_stratum(hazards, style)} * {relative})"

    def _by_stratum(self, values: Floats, style: Style) -> str:
        if self.strata is None:
            return style.number(values[0])
        each = list(zip(values, self.strata.conditions.values(), strict=True))
        known = style.sum(weighted((value, single(condition)) for value, condition in each if not np.isnan(value)))
        unknown = [style.text(condition) for value, condition in each if np.isnan(value)]
        return f"ifelse({' | '.join(unknown)}, NA, {known})" if unknown else f"({known})"

    def texts(self) -> Iterator[str]:
        yield from super().texts()
        yield from self.strata.conditions.values() if self.strata else ()

    def pooled(self, rules: Sequence[Any]) -> Rule:
        """By the mean log hazard."""
        with np.errstate(divide="ignore"):
            hazards = np.exp(np.mean([np.log(rule.hazards) for rule in rules], axis=0))
        centre = float(np.mean([rule.centre for rule in rules]))
        return replace(self, score=mean_score([rule.score for rule in rules]), hazards=hazards, centre=centre)


@dataclass(frozen=True, eq=False)
class CoxScoreRule(ScoreRule):
    """A published score with no baseline, which predicts itself at each of `width` horizons."""

    width: int = 1

    def predict(self, table: Table, env: Env) -> Floats:
        score = self.link(table, env)
        return score if self.width == 1 else np.repeat(score[:, None], self.width, axis=1)

    def lines(self, style: Style) -> list[str]:
        return [self.link_line(style)] * self.width
