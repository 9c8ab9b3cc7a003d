import numpy as np
import pandas as pd

from rvalid import *
from tests.reference import same

RANDOM = np.random.default_rng(1)
SCHOOL = np.repeat(np.arange(40), 6)
PUPILS = pd.DataFrame({"school": SCHOOL, "size": RANDOM.normal(size=40)[SCHOOL]})
PUPILS["y"] = 2 * PUPILS["size"] + RANDOM.normal(size=40)[SCHOOL] + RANDOM.normal(size=240)
MODEL = lmer("y ~ size + (1 | school)")


def test_a_gap_in_a_clusters_predictor_takes_the_clusters_value():
    gappy = PUPILS.assign(size=PUPILS["size"].mask(PUPILS.index % 5 == 0))
    same(coef(impute(MODEL, m=2, seed=1, data=gappy)), coef(MODEL.fit(PUPILS)).to_numpy())


def test_a_cluster_with_no_value_gets_one_draw_which_keeps_the_slope():
    gappy = PUPILS.assign(size=PUPILS["size"].mask(SCHOOL % 4 == 0))
    slope = tidy(impute(MODEL, m=4, seed=1, data=gappy), conf_int=True).iloc[1]
    assert slope.conf_low < coef(MODEL.fit(PUPILS))["size"] < slope.conf_high
