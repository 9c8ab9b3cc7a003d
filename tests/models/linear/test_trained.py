import statsmodels.formula.api as smf

from rvalid import *
from tests.reference import SAMPLE, same


def test_a_heavier_row_has_a_narrower_prediction_interval():
    wanted = smf.wls("y ~ u", SAMPLE, weights=SAMPLE.trials).fit().get_prediction().conf_int(obs=True)
    same(predict(lm("y ~ u", SAMPLE, weights="trials"), interval="prediction")[["lwr", "upr"]], wanted)
