"""The metrics of a survival response. Harrell's concordance uses all follow-up; the others stop at the horizon."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rvalid.arrays import Floats, Ints
from rvalid.censoring.concordance import Concordance
from rvalid.censoring.kaplan_meier import KaplanMeier
from rvalid.censoring.partial_likelihood import Events
from rvalid.censoring.risk_sets import RiskSets
from rvalid.censoring.slopes import cox_slopes
from rvalid.metrics import for_two_classes
from rvalid.metrics.cases import Cases
from rvalid.metrics.metric import Metric, with_influence
from rvalid.responses.survival import Survival

_BINARY = {metric.name: metric for metric in for_two_classes.METRICS}


def _times(cases: Cases) -> Survival:
    assert isinstance(cases.response, Survival)
    return cases.response


def _risk_sets(cases: Cases) -> RiskSets:
    return RiskSets.of(_times(cases).time, cases.part, cases.parts)


def _kaplan_meier(cases: Cases) -> KaplanMeier:
    times = _times(cases)
    return KaplanMeier(times.time, times.status, times.horizon, cases.weight, cases.part, cases.parts)


def _where_known(cases: Cases, by_part: Floats) -> Floats:
    """NaN for a part whose follow-up ran out, or whose one case has no others to stand for it if it is censored."""
    has_several = np.bincount(cases.part, cases.copies, cases.parts) > 1
    return np.where(cases.once(_kaplan_meier).is_known & has_several, by_part, np.nan)


def _pairs(cases: Cases) -> Concordance:
    return Concordance(cases.once(_risk_sets), _times(cases).status, cases.predicted, cases.weight)


def _concordance(cases: Cases) -> Floats:
    pairs = cases.once(_pairs)
    return pairs.concordant / pairs.comparable


def _concordance_influence(cases: Cases) -> Floats:
    pairs = cases.once(_pairs)
    concordant, comparable = pairs.by_case()
    return np.asarray((concordant - cases.each(_concordance(cases)) * comparable) / cases.each(pairs.comparable))


def _plain_concordance(cases: Cases) -> tuple[float, float]:
    """With R's standard error, which has no factor of n / (n − 1)."""
    return cases.once(_pairs).overall()


def _observed_over_expected(cases: Cases) -> tuple[Floats, Floats]:
    """The Kaplan-Meier risk over the mean predicted risk."""
    curve = cases.once(_kaplan_meier)
    expected = cases.mean(cases.predicted)
    ratio = _where_known(cases, np.where(expected > 0, curve.risk / expected, np.nan))
    of_expected = (cases.predicted - cases.each(expected)) / cases.each(cases.size)
    return ratio, (curve.risk_influence - cases.each(ratio) * of_expected) / cases.each(expected)


def _slope(cases: Cases) -> tuple[Floats, Floats]:
    """The Cox coefficient of the risk's complementary log-log, with follow-up censored at the horizon.

    A risk of exactly 0 or 1 has none. If it proved wrong the slope is undefined, and otherwise it plays no part.
    """
    times, risk = _times(cases), cases.predicted
    usable = (risk > 0) & (risk < 1)
    cloglog = np.log(-np.log1p(-np.where(usable, risk, 0.5)))
    weight = usable * (1.0 if cases.weight is None else cases.weight)
    sets = RiskSets.of(np.minimum(times.time, times.horizon), cases.part, cases.parts)
    slopes, influence = cox_slopes(Events(sets, times.values, weight), cloglog)
    if not usable.all():
        is_wrong = ~usable & (risk != times.values) & (cases.once(_kaplan_meier).censoring_weights > 0)
        slopes = np.where(cases.total(is_wrong) > 0, np.nan, slopes)
    return slopes, np.where(usable, influence, 0)


class _Known(NamedTuple):
    """The positions of the cases whose outcome at the horizon is known, and those cases, weighted to stand for all."""

    positions: Ints
    cases: Cases


def _known(cases: Cases) -> _Known:
    weights = cases.once(_kaplan_meier).censoring_weights
    if cases.sampling is not None:
        weights = weights * cases.sampling
    kept = np.flatnonzero(weights > 0)
    binary = Cases(
        _times(cases).by_horizon.take(kept),
        cases.predicted[kept],
        cases.part[kept],
        cases.parts,
        copies=None if cases.copies is None else cases.copies[kept],
        sampling=weights[kept],
        unit=None if cases.unit is None else cases.unit[kept],
        cluster=None if cases.cluster is None else cases.cluster[kept],
    )
    return _Known(kept, binary)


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

    def ends(cases: Cases, estimate: float, error: float, critical: float) -> tuple[float, float]:
        assert binary.ends is not None
        return binary.ends(cases.once(_known).cases, estimate, error, critical)

    return replace(
        binary,
        suits=Survival.kind,
        measure=measure,
        influence=influence,
        loss=loss if binary.loss else None,
        ends=ends if binary.ends else None,
        interval=binary.interval if binary.ends else "delta",
        by_class=False,
        quick=None,
    )


_CONCORDANCE = Metric(
    name="concordance",
    label="Concordance",
    suits=Survival.kind,
    uses="ranks",
    measure=_concordance,
    influence=_concordance_influence,
    quick=_plain_concordance,
    ideal=1,
    chance=0.5,
    limits=(0, 1),
    pooling_scale="logit",
)

METRICS = [
    _CONCORDANCE,
    replace(
        _CONCORDANCE,
        name="dxy",
        label=_BINARY["dxy"].label,
        measure=lambda cases: 2 * _concordance(cases) - 1,
        influence=lambda cases: 2 * _concordance_influence(cases),
        quick=None,
        chance=0,
        limits=(-1, 1),
        pooling_scale="identity",
        proper_name=True,
    ),
    replace(_BINARY["oe_ratio"], suits=Survival.kind, **with_influence(_observed_over_expected)),
    replace(_BINARY["calibration_slope"], suits=Survival.kind, chance=0, **with_influence(_slope)),
    replace(_at_horizon(_BINARY["auc"]), chance=0.5),
    *(_at_horizon(_BINARY[name]) for name in ("brier", "scaled_brier", "ici", "e90", "emax")),
]
