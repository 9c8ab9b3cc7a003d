"""The rule of a cumulative incidence under competing risks.

The product limit needs the baseline hazards at every event time, from which the rows' own risks could be worked out.
So the rule keeps the incidence itself, as a Chebyshev series in the causes' hazard ratios, which has a fixed size.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from rvalid.arrays import Floats
from rvalid.censoring.baseline import BaselineHazard
from rvalid.errors import RvalidError
from rvalid.formula.values.columns import Table
from rvalid.rules.notation import Env
from rvalid.rules.rule import Rule, RuleAround, ScoreRule
from rvalid.rules.score import Levels, Score
from rvalid.rules.sums import Style
from rvalid.rules.survival import check_follow_up, stratum_codes
from rvalid.text import counted

MOST_CAUSES = 3
_TERMS = 32
_HIGHEST_HAZARD = 25.0
"""The series reach a cumulative hazard of this for each cause, which `_TERMS` follow to within rounding."""
_ROUNDING = 1e-15
_ROWS_AT_ONCE = 2048


class Incidence(NamedTuple):
    """By one horizon in one stratum. With r for the causes' hazard ratios, it is r[0] times the `series` in
    2 r / `limits` − 1, which has an axis for each cause."""

    limits: Floats
    series: Floats

    def at(self, ratios: Floats) -> Floats:
        """`ratios` has a row for each cause."""
        if beyond := int((ratios > self.limits[:, None]).any(axis=0).sum()):
            raise RvalidError(
                f"The hazards of {counted(beyond, 'row')} are beyond those for which a cumulative incidence can be "
                "written down, since the product limit would use up all their survival at one time. Check those "
                "rows, or fit the model with an earlier horizon."
            )
        values = []
        for some in np.array_split(ratios, ratios.shape[1] // _ROWS_AT_ONCE + 1, axis=1):
            each = zip(some, self.limits, self.series.shape, strict=True)
            first, *others = (chebvander(2 * own / limit - 1, size - 1) for own, limit, size in each)
            total = np.einsum("ij,j...->i...", first, self.series)
            for basis in others:
                total = np.einsum("ij,ij...->i...", basis, total)
            values.append(some[0] * total)
        return np.asarray(np.clip(np.concatenate(values), 0, np.nextafter(1, 0)))


def incidence_by(baselines: Sequence[BaselineHazard], shifts: Floats, stratum: int, horizon: float) -> Incidence | None:
    """From each cause's baseline, the event's first, which is the hazard where the cause's score plus its shift is 0.

    None if the stratum's follow-up ends before the horizon.
    """
    if len(baselines) > MOST_CAUSES:
        raise RvalidError(
            f"The incidence among {len(baselines)} causes is too large to write down; the limit is {MOST_CAUSES}. "
            "Merge the competing causes into one."
        )
    sets = baselines[0].sets
    if sets.last_times[stratum] < horizon:
        return None
    own = slice(sets.edges[stratum], sets.edges[stratum + 1])
    steps = np.array([baseline.steps[own] for baseline in baselines])[:, sets.time[own] <= horizon]
    steps = steps[:, steps.any(axis=0)] * np.exp(shifts)[:, None]
    totals = np.maximum(steps.sum(axis=1), np.finfo(float).eps)
    # Beyond this the chances at one time would add up to more than 1, where the incidence has a kink.
    reach = 1 / (steps / totals[:, None]).sum(axis=0).max(initial=1 / _HIGHEST_HAZARD)
    limits = reach / totals
    nodes = chebpts1(_TERMS)
    ratios = np.meshgrid(*(limit * (nodes + 1) / 2 for limit in limits), indexing="ij", sparse=True)
    surviving, series = np.ones((_TERMS,) * len(limits)), np.zeros((_TERMS,) * len(limits))
    for step in steps.T:
        series += surviving * step[0]
        surviving *= 1 - sum(ratio * own for ratio, own in zip(ratios, step, strict=True))
    for _ in limits:
        series = np.tensordot(series, np.linalg.inv(chebvander(nodes, _TERMS - 1)), (0, 1))
    return Incidence(limits, _trimmed(series))


def _trimmed(series: Floats) -> Floats:
    """Without the terms that are only rounding."""
    matters = np.abs(series) >= _ROUNDING * np.abs(series).max()
    return np.where(matters, series, 0)[tuple(slice(last + 1) for last in np.argwhere(matters).max(axis=0))]


@dataclass(frozen=True, eq=False)
class CompetingRule(ScoreRule):
    """`score` is the event's, and `others` has each competing cause's, by its name as a column of a recalibration.

    A cause's hazard ratio is exp(score). `incidences` has a row for each stratum, with one for each horizon.
    """

    others: Mapping[str, Score]
    incidences: Sequence[Sequence[Incidence | None]]
    strata: Levels | None = None

    def predict(self, table: Table, env: Env) -> Floats:
        codes = stratum_codes(self.strata, table, env)
        with np.errstate(over="ignore"):
            ratios = np.exp(np.array([score.values(table, env) for score in self.scores()]))
        codes = np.where(np.isnan(ratios).any(axis=0), -1, codes)
        risks = np.full((table.n, len(self.incidences[0])), np.nan)
        for code in np.unique(codes[codes >= 0]):
            for j, incidence in enumerate(self.incidences[code]):
                if incidence is None:
                    check_follow_up(self.strata, codes[codes == code])
                else:
                    risks[codes == code, j] = incidence.at(ratios[:, codes == code])
        return risks[:, 0] if risks.shape[1] == 1 else risks

    def lines(self, style: Style) -> list[str]:
        raise RvalidError(
            "A cumulative incidence under competing risks is a sum over all the event times, so no one line gives it. "
            "Publish the file of write_model, with the hazard ratios from tidy."
        )

    def scores(self) -> Iterator[Score]:
        yield self.score
        yield from self.others.values()

    def texts(self) -> Iterator[str]:
        yield from super().texts()
        yield from self.strata.conditions.values() if self.strata else ()

    def made_columns(self) -> list[str]:
        return list(self.others)

    def other_scores(self, table: Table, env: Env) -> Mapping[str, Floats]:
        return {name: score.values(table, env) for name, score in self.others.items()}

    def pooled(self, rules: Sequence[Any]) -> Rule:
        return AveragedRule(rules[0], rules)


@dataclass(frozen=True, eq=False)
class AveragedRule(RuleAround):
    """The mean of the predictions of several rules, of which `inner` is the first."""

    rules: Sequence[Rule]

    def predict(self, table: Table, env: Env) -> Floats:
        return np.asarray(np.mean([rule.predict(table, env) for rule in self.rules], axis=0))

    def link(self, table: Table, env: Env) -> Floats:
        return np.asarray(np.mean([rule.link(table, env) for rule in self.rules], axis=0))
