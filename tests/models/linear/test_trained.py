import pytest
import statsmodels.formula.api as smf

from rvalid import *
from tests.reference import SAMPLE, same


def test_a_heavier_row_has_a_narrower_prediction_interval():
    wanted = smf.wls("y ~ u", SAMPLE, weights=SAMPLE.trials).fit().get_prediction().conf_int(obs=True)
    same(predict(lm("y ~ u", SAMPLE, weights="trials"), interval="prediction")[["lwr", "upr"]], wanted)


def test_new_rows_bring_their_own_weights_or_get_no_prediction_interval():
    fit = lm("y ~ u", SAMPLE, weights="trials")
    same(predict(fit, SAMPLE[:5], interval="prediction"), predict(fit, interval="prediction")[:5])
    with pytest.raises(RvalidError, match="depends on that row's weight"):
        predict(fit, SAMPLE[["u"]], interval="prediction")
