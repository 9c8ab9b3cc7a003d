"""The metrics of a survival response. Harrell's concordance uses all follow-up; the others stop at the horizon."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints, Mask
from rvalid.censoring.baseline import complementary_log_log
from rvalid.censoring.concordance import Concordance
from rvalid.censoring.events import Events
from rvalid.censoring.kaplan_meier import KaplanMeier
from rvalid.censoring.pseudo_values import pseudo_value_slopes
from rvalid.censoring.risk_sets import RiskSets
from rvalid.censoring.slopes import cox_slopes, slope_influence, slope_information
from rvalid.metrics import for_two_classes
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Measure, Metric
from rvalid.metrics.miscalibration import Distance
from rvalid.responses.survival import Survival, SurvivalScores

AT_THE_HORIZON = "at the horizon"
_BINARY = {metric.name: metric for metric in for_two_classes.METRICS}


def _times(cases: Cases) -> Survival:
    assert isinstance(cases.response, Survival)
    return cases.response


def _risk_sets(cases: Cases) -> RiskSets:
    return _times(cases).risk_sets(cases.part, cases.parts)


def _kaplan_meier(cases: Cases) -> KaplanMeier:
    return _times(cases).censoring(cases.weight, cases.once(_risk_sets))


def _is_known(cases: Cases) -> Mask:
    """False for a part whose follow-up ran out, or whose one case has no others to stand for it if it is censored."""
    has_several = cases.size > 1 if cases.sampling is None else np.bincount(cases.part, cases.copies, cases.parts) > 1
    return cases.once(_kaplan_meier).is_known & has_several


def _where_known(cases: Cases, by_part: Floats) -> Floats:
    return np.where(cases.once(_is_known), by_part, np.nan)


def _harrells_pairs(cases: Cases) -> Concordance:
    return Concordance.harrell(cases.by_fit.once(_risk_sets), _times(cases).outcome, cases.predicted, cases.weight)


def _unos_pairs(cases: Cases) -> Concordance:
    """The pairs are those of one fit, but the censoring weights come from the whole part."""
    sets, censoring = cases.by_fit.once(_risk_sets), cases.once(_kaplan_meier)
    return Concordance.uno(sets, _times(cases).outcome, cases.predicted, cases.weight, censoring)


def _concordance(name: str, label: str, pairs_of: Callable[[Cases], Concordance], to_horizon: bool) -> Metric:
    """The share of some pairs in which the event had the higher risk."""

    def measure(cases: Cases) -> Floats:
        pairs = cases.once(pairs_of)
        shares = cases.over_fits(pairs.concordant) / cases.over_fits(pairs.comparable)
        return _where_known(cases, shares) if to_horizon else shares

    def influence(cases: Cases) -> Floats:
        pairs = cases.once(pairs_of)
        concordant, comparable = pairs.by_case
        surplus = concordant - cases.each(measure(cases)) * comparable
        return np.asarray(surplus / cases.each(cases.over_fits(pairs.comparable)))

    def as_in_r(cases: Cases) -> tuple[float, float]:
        """R's standard error has no factor of n / (n − 1)."""
        with np.errstate(invalid="ignore"):
            return (np.nan, np.nan) if np.isnan(measure(cases)[0]) else cases.once(pairs_of).overall()

    return Metric(
        name=name,
        label=label,
        suits=Survival.kind,
        uses="ranks",
        measure=measure,
        influence=influence,
        quick=as_in_r,
        compares_pairs=True,
        ideal=1,
        chance=0.5,
        limits=(0, 1),
        pooling_scale="logit",
    )


def _observed_over_expected(cases: Cases) -> Floats:
    """The Kaplan-Meier or Aalen-Johansen risk over the mean predicted risk."""
    expected = cases.mean(cases.predicted)
    return _where_known(cases, np.where(expected > 0, cases.once(_kaplan_meier).risk / expected, np.nan))


def _observed_over_expected_influence(cases: Cases) -> Floats:
    expected = cases.each(cases.mean(cases.predicted))
    of_expected = (cases.predicted - expected) / cases.each(cases.size)
    ratio = cases.each(_observed_over_expected(cases))
    return np.asarray((cases.once(_kaplan_meier).risk_influence - ratio * of_expected) / expected)


class _Slopes(NamedTuple):
    """Each part's slope, and how to find the influences and its information, which are seldom wanted."""

    values: Floats
    influence: Callable[[], Floats]
    information: Callable[[], Floats]


def _regression(cases: Cases, x: Floats, weight: Floats | None) -> _Slopes:
    """Of the events by the horizon on x: Cox's, or with competing risks that of the pseudo-values."""
    times = _times(cases)
    if times.states:
        censoring, weight = cases.once(_kaplan_meier), np.ones(len(x)) if weight is None else weight
        found = pseudo_value_slopes(censoring.pseudo_values, x, weight, cases.part, cases.parts)
        # Weighting for censoring multiplies a variance by about the weights' mean square (Kish 1965).
        inflation = cases.mean(censoring.censoring_weights**2)
        return _Slopes(found.slopes, lambda: found.influence, lambda: found.information / inflation)
    events = Events(cases.once(_risk_sets), times.values, weight)
    slopes = cox_slopes(events, x)
    return _Slopes(slopes, lambda: slope_influence(events, x, slopes), lambda: slope_information(events, x, slopes))


def _slope(suits: str, link: Callable[[Floats], Floats], **more: Any) -> Metric:
    """The coefficient of the predictions, put on the scale of a log hazard by `link`.

    A certain prediction is infinite there. If it proved wrong the slope is undefined, and otherwise it plays no part.
    """

    def slopes(cases: Cases) -> _Slopes:
        x = link(cases.predicted)
        if (usable := np.isfinite(x)).all():
            return _regression(cases, x, cases.weight)
        found = _regression(cases, np.where(usable, x, 0), usable * (1.0 if cases.weight is None else cases.weight))
        is_wrong = ~usable & ((x > 0) != cases.actual) & (cases.once(_kaplan_meier).censoring_weights > 0)
        values = np.where(cases.total(is_wrong) > 0, np.nan, found.values)
        return _Slopes(values, lambda: usable * found.influence(), found.information)

    def likelihood_error(cases: Cases) -> float:
        """The repeats, and any sampling weights, add no cases."""
        with np.errstate(all="ignore"):
            return float(np.sqrt(cases.size.sum() / cases.n / cases.once(slopes).information().sum()))

    return replace(
        _BINARY["calibration_slope"],
        suits=suits,
        chance=0,
        measure=lambda cases: cases.once(slopes).values,
        influence=lambda cases: cases.once(slopes).influence(),
        likelihood_error=likelihood_error,
        **more,
    )


class _Known(NamedTuple):
    """The positions of the cases whose outcome at the horizon is known, and those cases, weighted to stand for all."""

    positions: Ints
    cases: Cases


def _known(cases: Cases) -> _Known:
    weights = cases.once(_kaplan_meier).censoring_weights
    if cases.sampling is not None:
        weights = weights * cases.sampling
    kept = np.flatnonzero(weights > 0)
    binary = replace(cases, response=_times(cases).by_horizon, sampling=weights)
    return _Known(kept, binary.take(kept))


def _at_horizon(binary: Metric) -> Metric:
    """A metric of two classes, with censoring weights. Its standard error allows for their being estimated."""

    def measure(cases: Cases) -> Floats:
        return _where_known(cases, binary.measure(cases.once(_known).cases))

    def influence(cases: Cases) -> Floats:
        assert binary.influence is not None
        known = cases.once(_known)
        as_if_fixed = np.zeros(len(cases.part))
        as_if_fixed[known.positions] = binary.influence(known.cases)
        return cases.once(_kaplan_meier).influence(as_if_fixed)

    def loss(cases: Cases) -> Floats:
        assert binary.loss is not None
        return cases.once(_kaplan_meier).censoring_weights * binary.loss(cases)

    return replace(
        binary,
        suits=Survival.kind,
        measure=measure,
        influence=influence,
        loss=loss if binary.loss else None,
        interval="delta",
        by_class=False,
        quick=None,
    )


def _from_curve(binary: Metric, distance: Distance) -> Metric:
    """A distance of the smooth calibration curve from the diagonal. The curve itself allows for censoring."""

    def from_flat_curve(cases: Cases) -> float:
        weight = np.ones(len(cases.part)) if cases.weight is None else cases.weight
        return float(distance.of(np.abs(cases.predicted - _observed_risk(cases)), weight, cases.n))

    return replace(
        binary,
        suits=Survival.kind,
        measure=lambda cases: _where_known(cases, binary.measure(cases)),
        no_information=from_flat_curve,
    )


def _observed_risk(cases: Cases) -> float:
    return float(cases.once(_kaplan_meier).risk[0])


def _brier_by_chance(cases: Cases) -> float:
    """Each prediction meets the event with the observed risk."""
    risk = _observed_risk(cases)
    return float(cases.mean((cases.predicted - risk) ** 2)[0]) + risk * (1 - risk)


def _scaled_brier_by_chance(cases: Cases) -> float:
    risk = _observed_risk(cases)
    return 1 - _brier_by_chance(cases) / (risk * (1 - risk)) if 0 < risk < 1 else np.nan


_HARRELL = _concordance("concordance", "Concordance", _harrells_pairs, to_horizon=False)


def _twice(measure: Measure | None, less: float) -> Measure:
    assert measure is not None
    return lambda cases: 2 * measure(cases) - less


_OVER_ALL_FOLLOW_UP = [
    _HARRELL,
    replace(
        _HARRELL,
        name="dxy",
        label=_BINARY["dxy"].label,
        measure=_twice(_HARRELL.measure, less=1),
        influence=_twice(_HARRELL.influence, less=0),
        quick=None,
        chance=0,
        limits=(-1, 1),
        pooling_scale="identity",
        proper_name=True,
    ),
]
_UP_TO_THE_HORIZON = [
    replace(_concordance("uno_c", "Uno's C", _unos_pairs, to_horizon=True), proper_name=True),
    replace(
        _BINARY["oe_ratio"],
        suits=Survival.kind,
        measure=_observed_over_expected,
        influence=_observed_over_expected_influence,
        no_information=lambda cases: float(_observed_over_expected(cases)[0]),
    ),
    _slope(Survival.kind, complementary_log_log),
    _slope(SurvivalScores.kind, np.asarray, uses="values"),
    replace(_at_horizon(_BINARY["auc"]), chance=0.5),
    replace(_at_horizon(_BINARY["brier"]), no_information=_brier_by_chance),
    replace(_at_horizon(_BINARY["scaled_brier"]), no_information=_scaled_brier_by_chance),
    *(_from_curve(_BINARY[name], Distance(share)) for name, share in (("ici", None), ("e90", 0.9), ("emax", 1))),
]
METRICS = [
    *(replace(metric, timing="over all follow-up") for metric in _OVER_ALL_FOLLOW_UP),
    *(replace(metric, timing=AT_THE_HORIZON) for metric in _UP_TO_THE_HORIZON),
]
