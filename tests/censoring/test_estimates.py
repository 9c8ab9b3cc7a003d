import numpy as np
import pytest

from rvalid.censoring.concordance import Concordance
from rvalid.censoring.events import Events
from rvalid.censoring.kaplan_meier import KaplanMeier
from rvalid.censoring.risk_sets import RiskSets, merge_near_ties
from rvalid.censoring.slopes import cox_slopes, slope_influence
from tests.reference import same
from tests.reference.survival import HORIZON, PATIENTS, R

TIME, STATUS, GUESS, WEIGHT = (PATIENTS[name].to_numpy(float) for name in ("time", "status", "guess", "wt"))
CLOGLOG = np.log(-np.log1p(-GUESS))


def test_concordance_and_its_error_are_rs():
    same(Concordance.harrell(RiskSets.of(TIME), STATUS, GUESS).overall(), R["guess"]["concordance"])
    same(Concordance.harrell(RiskSets.of(TIME), STATUS, GUESS, WEIGHT).overall()[0], R["weighted"]["concordance"])


@pytest.mark.parametrize("seed", range(20))
def test_concordance_counts_the_same_pairs_as_looking_at_each(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 40)
    time, risk, status, part = (rng.integers(top, size=n) for top in (6, seed + 1, 2 + seed % 2, 3))
    weight = rng.uniform(size=n) if seed % 4 < 2 else np.ones(n)
    sets = RiskSets.of(time, part, 4)
    censoring = KaplanMeier(sets, status, 3, weight)
    inverse = censoring.censoring_weights
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & (status != 1))
    competed = (time < time[:, None]) & (status == 2)
    unos = (time <= 3)[:, None] * inverse[:, None] * (outlasts * inverse[:, None] + competed * inverse)
    for pairs, factors in (
        (Concordance.harrell(sets, status, risk, weight), outlasts | competed),
        (Concordance.uno(sets, status, risk, weight, censoring), unos),
    ):
        comparable = factors * (status == 1)[:, None] * (part == part[:, None])
        concordant = comparable * (1 + np.sign(risk[:, None] - risk)) / 2
        same(pairs.concordant, np.bincount(part, weight * (concordant @ weight), 4))
        same(pairs.comparable, np.bincount(part, weight * (comparable @ weight), 4))
        same(pairs.by_case, [each @ weight + weight @ each for each in (concordant, comparable)])


def test_the_aalen_johansen_risk_and_its_error_are_rs():
    curve = KaplanMeier(RiskSets.of(TIME), PATIENTS.cause.to_numpy(), HORIZON)
    same([curve.risk[0], np.linalg.norm(curve.risk_influence)], R["competing"]["time"]["risk"])


def test_the_kaplan_meier_risk_and_greenwoods_error_are_rs():
    curve = KaplanMeier(RiskSets.of(TIME), STATUS, HORIZON)
    same([curve.risk[0], np.linalg.norm(curve.risk_influence)], R["guess"]["risk"])
    same(KaplanMeier(RiskSets.of(TIME), STATUS, HORIZON, WEIGHT).risk[0], R["weighted"]["risk"])


@pytest.mark.parametrize(
    ("time", "status", "risk"),
    [
        ([1, 2, 3, 4], [1, 0, 1, 0], np.nan),
        ([1, 2, 3, 4], [1, 0, 0, 1], 1),
        ([1, 2, 5, 5], [1, 0, 1, 0], 1 - 3 / 4 * 1 / 2),
        ([6, 7, 8, 9], [1, 1, 0, 1], 0),
    ],
)
def test_the_risk_is_known_unless_follow_up_ran_out(time, status, risk):
    same(KaplanMeier(RiskSets.of(np.array(time, float)), np.array(status), 5).risk, [risk])


def test_the_slope_and_its_robust_error_are_rs():
    sets, status = RiskSets.of(np.minimum(TIME, HORIZON)), STATUS * (TIME <= HORIZON)
    slope = cox_slopes(Events(sets, status), CLOGLOG)
    influence = slope_influence(Events(sets, status), CLOGLOG, slope)
    same([slope[0], np.linalg.norm(influence)], R["guess"]["calibration_slope"], 1e-7)
    same(cox_slopes(Events(sets, status, WEIGHT), CLOGLOG)[0], R["weighted"]["calibration_slope"], 1e-7)


def test_a_slope_is_undefined_for_a_perfect_ordering_or_a_constant():
    time, part = np.tile([1.0, 2, 3], 3), np.repeat([0, 1, 2], 3)
    with np.errstate(all="ignore"):
        slopes = cox_slopes(Events(RiskSets.of(time, part, 3), np.ones(9)), np.array([3.0, 2, 1, 5, 5, 5, 2, 3, 1]))
    assert np.isnan(slopes).tolist() == [True, True, False]


@pytest.mark.parametrize("scale", [-1, 1e-6, 0.05, 30, -1e4])
def test_a_slope_far_from_one_is_found(scale):
    events = Events(RiskSets.of(TIME), STATUS * (TIME <= HORIZON))
    with np.errstate(all="ignore"):
        same(cox_slopes(events, scale * CLOGLOG)[0] * scale, R["guess"]["calibration_slope"][0], 1e-7)


def test_times_that_differ_by_rounding_are_tied():
    assert merge_near_ties(np.array([0.1 + 0.2, 0.3, 0.3001])).tolist() == [0.3, 0.3, 0.3001]
