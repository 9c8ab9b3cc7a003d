import numpy as np
import pytest

from rvalid.censoring.kaplan_meier import KaplanMeier
from rvalid.censoring.risk_sets import RiskSets
from tests.reference import same
from tests.reference.survival import HORIZON, PATIENTS, R

TIME, STATUS, GUESS, WEIGHT = (PATIENTS[name].to_numpy(float) for name in ("time", "status", "guess", "wt"))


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
