import numpy as np
import pytest

from rvalid.censoring.events import Events
from rvalid.censoring.risk_sets import RiskSets
from rvalid.censoring.slopes import cox_slopes, slope_influence
from tests.reference import same
from tests.reference.survival import HORIZON, PATIENTS, R

TIME, STATUS, GUESS, WEIGHT = (PATIENTS[name].to_numpy(float) for name in ("time", "status", "guess", "wt"))
CLOGLOG = np.log(-np.log1p(-GUESS))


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
