import numpy as np
import pytest

from rvalid.censoring.concordance import Concordance
from rvalid.censoring.kaplan_meier import KaplanMeier
from rvalid.censoring.partial_likelihood import Events
from rvalid.censoring.risk_sets import RiskSets, merge_near_ties
from rvalid.censoring.slopes import cox_slopes
from tests.reference import same
from tests.reference.survival import HORIZON, PATIENTS, R

TIME, STATUS, GUESS, WEIGHT = (PATIENTS[name].to_numpy(float) for name in ("time", "status", "guess", "wt"))
CLOGLOG = np.log(-np.log1p(-GUESS))


def test_concordance_and_its_error_are_rs():
    same(Concordance(RiskSets.of(TIME), STATUS, GUESS).overall(), R["guess"]["concordance"])
    same(Concordance(RiskSets.of(TIME), STATUS, GUESS, WEIGHT).overall()[0], R["weighted"]["concordance"])


@pytest.mark.parametrize("seed", range(20))
def test_concordance_counts_the_same_pairs_as_looking_at_each(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 40)
    time, risk, status, part = (rng.integers(top, size=n) for top in (6, seed + 1, 2, 3))
    weight = rng.uniform(size=n)
    outlasts = (time > time[:, None]) | ((time == time[:, None]) & (status == 0))
    comparable = outlasts & (status == 1)[:, None] & (part == part[:, None])
    concordant = comparable * (1 + np.sign(risk[:, None] - risk)) / 2
    pairs = Concordance(RiskSets.of(time, part, 4), status, risk, weight)
    same(pairs.concordant, np.bincount(part, weight * (concordant @ weight), 4))
    same(pairs.comparable, np.bincount(part, weight * (comparable @ weight), 4))
    same(pairs.by_case(), [each @ weight + weight @ each for each in (concordant, comparable)])


def test_the_kaplan_meier_risk_and_greenwoods_error_are_rs():
    curve = KaplanMeier(TIME, STATUS, HORIZON)
    same([curve.risk[0], np.linalg.norm(curve.risk_influence)], R["guess"]["risk"])
    same(KaplanMeier(TIME, STATUS, HORIZON, WEIGHT).risk[0], R["weighted"]["risk"])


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
    same(KaplanMeier(np.array(time, float), np.array(status), 5).risk, [risk])


def test_the_slope_and_its_robust_error_are_rs():
    sets, status = RiskSets.of(np.minimum(TIME, HORIZON)), STATUS * (TIME <= HORIZON)
    slope, influence = cox_slopes(Events(sets, status), CLOGLOG)
    same([slope[0], np.linalg.norm(influence)], R["guess"]["calibration_slope"], 1e-7)
    same(cox_slopes(Events(sets, status, WEIGHT), CLOGLOG)[0][0], R["weighted"]["calibration_slope"], 1e-7)


def test_a_slope_is_undefined_for_a_perfect_ordering_or_a_constant():
    time, part = np.tile([1.0, 2, 3], 3), np.repeat([0, 1, 2], 3)
    with np.errstate(all="ignore"):
        slopes = cox_slopes(Events(RiskSets.of(time, part, 3), np.ones(9)), np.array([3.0, 2, 1, 5, 5, 5, 2, 3, 1]))[0]
    assert np.isnan(slopes).tolist() == [True, True, False]


def test_times_that_differ_by_rounding_are_tied():
    assert merge_near_ties(np.array([0.1 + 0.2, 0.3, 0.3001])).tolist() == [0.3, 0.3, 0.3001]
