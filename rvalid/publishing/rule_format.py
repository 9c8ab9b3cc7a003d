"""A rule as the entry `rule` of a file, and back. Every later release must read what this writes.

vignettes/publishing.md describes each entry.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rvalid.errors import RvalidError
from rvalid.formula.functions.catalogue import CONSTANTS, lookup
from rvalid.formula.syntax import Call, Lag, Name, walk
from rvalid.links import LINKS
from rvalid.publishing.entries import Entry, listed
from rvalid.rules.classes import MultinomialRule, OrdinalRule
from rvalid.rules.competing import MOST_CAUSES, CompetingRule, Incidence
from rvalid.rules.imputation import (
    ClassGuess,
    Fill,
    Filling,
    FillingRule,
    FlaggingRule,
    Guess,
    MatchedGuess,
    NumberGuess,
    PooledRule,
)
from rvalid.rules.notation import multiplier, parsed
from rvalid.rules.recalibration import PREDICTOR, RecalibratedRule
from rvalid.rules.rule import MeanRule, Rule
from rvalid.rules.scales import TRANSFORMED, BackTransformingRule, Smearing
from rvalid.rules.score import Aliased, ClusterEffects, Levels, Score
from rvalid.rules.sums import Sum
from rvalid.rules.survival import CoxRule, CoxScoreRule
from rvalid.text import clip

_CONSTANT = "1"
_MOST_DEPTH = 10
_MOST_SWEEPS = 100
_MOST_TERMS = 64
_LEARNERS = "mean median sd var IQR quantile min max sum range poly ns bs rcs scale"
"""The functions that would learn from the new rows."""


def rule_entry(rule: Rule) -> dict[str, Any]:
    match rule:
        case MeanRule():
            return {"kind": "mean", "link": rule.link_name, "score": _score_entry(rule.score)}
        case MultinomialRule():
            return {"kind": "multinomial", "scores": [_score_entry(score) for score in rule.log_odds]}
        case OrdinalRule():
            return {"kind": "ordinal", "thresholds": listed(rule.thresholds), "score": _score_entry(rule.score)}
        case CoxScoreRule():
            return {"kind": "cox score", "score": _score_entry(rule.score)}
        case CoxRule():
            return {
                "kind": "cox",
                "score": _score_entry(rule.score),
                "centre": rule.centre,
                "strata": rule.strata and _levels_entry(rule.strata),
                "cumulative_hazards": listed(rule.hazards),
            }
        case CompetingRule():
            return {
                "kind": "competing risks",
                "score": _score_entry(rule.score),
                "competing": [{"name": name, "score": _score_entry(score)} for name, score in rule.others.items()],
                "strata": rule.strata and _levels_entry(rule.strata),
                "incidences": [[each and _incidence_entry(each) for each in row] for row in rule.incidences],
            }
        case FillingRule():
            fills = [_fill_entry(fill) for fill in rule.fills]
            return {"kind": "fill", "sweeps": rule.sweeps, "fills": fills, "rule": rule_entry(rule.inner)}
        case FlaggingRule():
            indicators = {name: list(columns) for name, columns in rule.indicators.items()}
            return {"kind": "flag", "indicators": indicators, "rule": rule_entry(rule.inner)}
        case PooledRule():
            return {"kind": "pool", "link": rule.link_name, "rules": [rule_entry(each) for each in rule.imputations]}
        case BackTransformingRule():
            return {
                "kind": "back-transform",
                "inverse": rule.inverse,
                "smearing": _smearing_entry(rule.smearing),
                "smearing_of_new_clusters": rule.for_new_clusters and _smearing_entry(rule.for_new_clusters),
                "rule": rule_entry(rule.inner),
            }
    assert isinstance(rule, RecalibratedRule), "A new kind of rule needs an entry, in a new version of the format."
    return {
        "kind": "recalibrate",
        "rule": rule_entry(rule.inner),
        "link": rule.link_name,
        "limits": listed(rule.limits),
        "line": rule_entry(rule.line),
    }


def _sum_entry(terms: Sum) -> dict[str, float]:
    entry: dict[str, float] = {}
    for factors, coefficient in terms.items():
        text = " * ".join(factors) or _CONSTANT
        entry[text] = entry.get(text, 0.0) + float(coefficient)
    return entry


def _score_entry(score: Score) -> dict[str, Any]:
    return {
        "terms": _sum_entry(score.terms),
        "required": list(score.required),
        "factors": [_levels_entry(factor) for factor in score.factors],
        "aliased": [
            {"name": column.label, "difference": _sum_entry(column.difference), "size": column.size}
            for column in score.aliased
        ],
        "random": [
            {
                "groups": list(term.groups),
                "columns": [_sum_entry(column) for column in term.columns],
                "clusters": [list(cluster) for cluster in term.clusters],
                "effects": listed(term.effects),
            }
            for term in score.random
        ],
    }


def _levels_entry(factor: Levels) -> dict[str, Any]:
    return {
        "name": factor.label,
        "levels": list(factor.conditions),
        "conditions": list(factor.conditions.values()),
        "has_unnamed_reference": factor.has_unnamed_reference,
    }


def _incidence_entry(incidence: Incidence) -> dict[str, Any]:
    series = incidence.series
    return {"limits": listed(incidence.limits), "shape": list(series.shape), "series": listed(series.ravel())}


def _smearing_entry(smearing: Smearing) -> dict[str, Any]:
    return {"errors": listed(smearing.errors), "shares": listed(smearing.shares), "limits": listed(smearing.limits)}


def _fill_entry(fill: Fill) -> dict[str, Any]:
    guess = fill.guess and _guess_entry(fill.guess)
    return {"column": fill.column, "typical": fill.typical, "had_gaps": fill.had_gaps, "guess": guess}


def _guess_entry(guess: Guess) -> dict[str, Any]:
    match guess:
        case NumberGuess(mean, shifts, limits):
            ends = listed(limits or (-math.inf, math.inf))
            return {"kind": "number", "mean": _sum_entry(mean), "shifts": listed(shifts), "limits": ends}
        case MatchedGuess(mean, centres, values):
            return {"kind": "matched", "mean": _sum_entry(mean), "centres": listed(centres), "values": listed(values)}
        case ClassGuess(classes, scores, quantiles):
            return {
                "kind": "class",
                "classes": list(classes),
                "scores": [_sum_entry(score) for score in scores],
                "quantiles": None if quantiles is None else listed(quantiles),
            }


@dataclass(frozen=True)
class RuleReader:
    """Reads rules that may use these `columns` and these `functions` of the user's.

    They are to predict a response that `is_survival` or has so many `classes`, in `width` columns.
    """

    columns: Collection[str] | None
    functions: Collection[str]
    is_survival: bool = False
    classes: int = 0
    width: int = 1
    depth: int = 0

    def expression(self, entry: Entry) -> str:
        """Arithmetic on single rows. It is only ever read by the formulas' parser, and never run as code."""
        try:
            nodes = list(walk(parsed(entry.text())))
        except RvalidError:
            entry.refuse("arithmetic")
        for node in nodes:
            if isinstance(node, Call) and node.function not in self.functions:
                if (function := lookup(node.function)) is None or function in map(lookup, _LEARNERS.split()):
                    entry.refuse(f"arithmetic on single rows, without {clip(node.function)}()")
            elif isinstance(node, Lag) or (isinstance(node, Name) and not self._knows(node.name)):
                entry.refuse(f"arithmetic in the model's columns, without {clip(node.name)}")
        return entry.text()

    def _knows(self, name: str) -> bool:
        return self.columns is None or name in self.columns or name in CONSTANTS

    def _with_columns(self, names: Collection[str]) -> "RuleReader":
        return replace(self, columns={*(self.columns or ()), *names})

    def _column(self, entry: Entry) -> str:
        if entry.text() not in (self.columns or ()):
            entry.refuse("one of the model's columns")
        return entry.text()

    def _expressions(self, entry: Entry, size: int | None = None, least: int = 0) -> tuple[str, ...]:
        return tuple(map(self.expression, entry.each(size, least)))

    def _sum(self, entry: Entry) -> Sum:
        return {
            () if key.text() == _CONSTANT else (multiplier(self.expression(key)),): value.number()
            for key, value in entry.named()
        }

    def _score(self, entry: Entry) -> Score:
        aliased = (
            Aliased(each["name"].text(), self._sum(each["difference"]), each["size"].number(0))
            for each in entry["aliased"].each()
        )
        return Score(
            self._sum(entry["terms"]),
            self._expressions(entry["required"]),
            tuple(map(self._levels, entry["factors"].each())),
            tuple(aliased),
            tuple(map(self._cluster_effects, entry["random"].each())),
        )

    def _levels(self, entry: Entry) -> Levels:
        levels = entry["levels"].texts(least=1)
        conditions = dict(zip(levels, self._expressions(entry["conditions"], len(levels)), strict=True))
        return Levels(entry["name"].text(), conditions, entry["has_unnamed_reference"].flag())

    def _cluster_effects(self, entry: Entry) -> ClusterEffects:
        groups = self._expressions(entry["groups"], least=1)
        columns = [self._sum(column) for column in entry["columns"].each(least=1)]
        clusters = [tuple(map(Entry.text, each.each(len(groups)))) for each in entry["clusters"].each(least=1)]
        return ClusterEffects(groups, clusters, columns, entry["effects"].matrix(len(clusters), len(columns)))

    def rule(self, entry: Entry) -> Rule:
        if self.depth == _MOST_DEPTH:
            raise RvalidError(f"Its rules lie more than {_MOST_DEPTH} deep within one another.")
        within = replace(self, depth=self.depth + 1)
        kinds: dict[str, Callable[[Entry], Rule]] = {"fill": within._fill, "flag": within._flag, "pool": within._pool}
        if self.classes < 3:
            kinds["recalibrate"] = within._recalibrate
        if self.is_survival:
            kinds |= {"cox": self._cox, "cox score": self._cox_score, "competing risks": self._competing}
        elif self.width == 1:
            kinds |= {"mean": self._mean, "back-transform": within._back_transform}
        if self.classes:
            kinds |= {"multinomial": self._multinomial, "ordinal": self._ordinal}
        return kinds[entry["kind"].one_of(kinds)](entry)

    def _mean(self, entry: Entry) -> Rule:
        return MeanRule(self._score(entry["score"]), entry["link"].one_of(LINKS))

    def _multinomial(self, entry: Entry) -> Rule:
        return MultinomialRule([self._score(each) for each in entry["scores"].each(self.classes - 1)])

    def _ordinal(self, entry: Entry) -> Rule:
        return OrdinalRule(self._score(entry["score"]), entry["thresholds"].rising(self.classes - 1))

    def _cox_score(self, entry: Entry) -> Rule:
        return CoxScoreRule(self._score(entry["score"]), self.width)

    def _by_stratum(self, entry: Entry, name: str) -> tuple[Levels | None, list[list[Entry]]]:
        """The strata, and an entry's items for each of them and each horizon."""
        strata = entry["strata"].or_null(self._levels)
        return strata, [row.each(self.width) for row in entry[name].each(len(strata.conditions) if strata else 1)]

    def _cox(self, entry: Entry) -> Rule:
        strata, rows = self._by_stratum(entry, "cumulative_hazards")
        hazards = np.array([[np.nan if each.value is None else each.number(0) for each in row] for row in rows])
        return CoxRule(self._score(entry["score"]), hazards, entry["centre"].number(), strata)

    def _competing(self, entry: Entry) -> Rule:
        others = {each["name"].text(): self._score(each["score"]) for each in entry["competing"].each(least=1)}
        if len(others) >= MOST_CAUSES:
            entry["competing"].refuse(f"a list of fewer than {MOST_CAUSES}")

        def incidence(each: Entry) -> Incidence:
            shape = [size.count(1, _MOST_TERMS) for size in each["shape"].each(len(others) + 1)]
            limits = each["limits"].numbers(len(shape), low=1e-300)
            return Incidence(limits, each["series"].numbers(math.prod(shape)).reshape(shape))

        strata, rows = self._by_stratum(entry, "incidences")
        incidences = [[each.or_null(incidence) for each in row] for row in rows]
        return CompetingRule(self._score(entry["score"]), others, incidences, strata)

    def _fill(self, entry: Entry) -> Rule:
        sweeps = entry["sweeps"].count(0, _MOST_SWEEPS)
        fills = [
            Fill(
                self._column(each["column"]),
                _filling(each["typical"]),
                each["had_gaps"].flag(),
                each["guess"].or_null(lambda guess: replace(self, functions=())._guess(guess, sweeps)),
            )
            for each in entry["fills"].each()
        ]
        return FillingRule(self.rule(entry["rule"]), fills, sweeps)

    def _guess(self, entry: Entry, sweeps: int) -> Guess:
        kind = entry["kind"].one_of(("number", "matched", "class"))
        if kind == "number":
            return NumberGuess(self._sum(entry["mean"]), entry["shifts"].numbers(sweeps), entry["limits"].limits())
        if kind == "matched":
            centres = entry["centres"].rising()
            return MatchedGuess(self._sum(entry["mean"]), centres, entry["values"].matrix(sweeps, len(centres)))
        classes = [_filling(each) for each in entry["classes"].each(least=1)]
        scores = [self._sum(each) for each in entry["scores"].each(len(classes))]
        return ClassGuess(classes, scores, entry["quantiles"].or_null(lambda each: each.numbers(sweeps, 0, 1)))

    def _flag(self, entry: Entry) -> Rule:
        named = entry["indicators"].named()
        indicators = {key.text(): [self._column(each) for each in value.each(least=1)] for key, value in named}
        return FlaggingRule(self._with_columns(indicators).rule(entry["rule"]), indicators)

    def _pool(self, entry: Entry) -> Rule:
        rules = [self.rule(each) for each in entry["rules"].each(least=2)]
        if any(_outline(rule) != _outline(rules[0]) for rule in rules):
            entry["rules"].refuse("rules of one kind")
        return PooledRule.of(rules, entry["link"].or_null(lambda link: link.one_of(LINKS)))

    def _back_transform(self, entry: Entry) -> Rule:
        inverse = RuleReader([TRANSFORMED], ()).expression(entry["inverse"])
        for_new = entry["smearing_of_new_clusters"].or_null(_smearing)
        return BackTransformingRule(self.rule(entry["rule"]), inverse, _smearing(entry["smearing"]), for_new)

    def _recalibrate(self, entry: Entry) -> Rule:
        inner = self.rule(entry["rule"])
        made = [name for part in inner.parts() for name in part.made_columns()]
        line = self._with_columns([PREDICTOR, *made]).rule(entry["line"])
        if not line.has_link:
            entry["line"].refuse("a rule with a linear predictor")
        return RecalibratedRule(inner, line, entry["link"].one_of(LINKS), entry["limits"].limits())


def _filling(entry: Entry) -> Filling:
    return entry.text() if isinstance(entry.value, str) else entry.number()


def _smearing(entry: Entry) -> Smearing:
    errors = entry["errors"].numbers()
    return Smearing(errors, entry["shares"].numbers(len(errors), 0, 1 + 1e-9), entry["limits"].limits())


def _outline(rule: Rule) -> list[Any]:
    """What rules must share for their coefficients to be averaged."""
    outline: list[Any] = [[term.effects.shape for term in score.random] for score in rule.scores()]
    for part in rule.parts():
        outline.append(type(part))
        if isinstance(part, CoxRule):
            outline.append(part.hazards.shape)
        if isinstance(part, BackTransformingRule):
            outline.append(part.for_new_clusters is None)
    return outline
