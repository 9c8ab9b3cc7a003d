import numpy as np
import pytest

from rvalid.censoring.concordance import Concordance
from rvalid.censoring.kaplan_meier import KaplanMeier
from rvalid.censoring.risk_sets import RiskSets
from tests.reference import same
from tests.reference.survival import PATIENTS, R

TIME, STATUS, GUESS, WEIGHT = (PATIENTS[name].to_numpy(float) for name in ("time", "status", "guess", "wt"))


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
