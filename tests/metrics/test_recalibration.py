import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from rvalid import *
from tests.reference import metric, same


@pytest.mark.parametrize(("level", "stretch"), [(0, 1), (0, 6), (0, -2), (8, 1), (-3, 1e-4)])
def test_the_slope_is_found_however_bad_the_calibration(level, stretch):
    rng = np.random.default_rng(1)
    truth = rng.normal(size=300)
    actual = (rng.random(300) < expit(truth)) * 1
    logit = level + stretch * truth
    wanted = sm.Logit(actual, sm.add_constant(truth)).fit(disp=0, cov_type="HC0")
    found = metric(pd.DataFrame({"actual": actual, "predicted": expit(logit)}), "calibration_slope")
    same(found.estimate, wanted.params[1] / stretch)
    same(found.std_error, wanted.bse[1] / abs(stretch) * np.sqrt(300 / 299), 1e-6)


@pytest.mark.parametrize("metric", ["calibration_slope", "calibration_intercept"])
def test_a_certainty_adds_nothing_if_right_and_leaves_no_estimate_if_wrong(metric):
    actual, predicted = [0, 0, 1, 0, 1, 1], [0.1, 0.2, 0.3, 0.6, 0.7, 0.9]

    def estimate(more_actual, more_predicted):
        table = {"actual": actual + more_actual, "predicted": predicted + more_predicted}
        return summary(table, metrics=metric).estimate.item()

    assert estimate([0, 1], [0, 1]) == pytest.approx(estimate([], []))
    with pytest.warns(RvalidWarning, match="undefined, because 1 prediction gave the actual class a probability of 0"):
        assert np.isnan(estimate([1], [0]))
