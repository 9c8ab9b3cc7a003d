import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from rvalid import *
from tests.reference import SAMPLE, R, same

RISK = 1 / (1 + np.exp(1 - 0.3 * SAMPLE.u))
FRAME = pd.DataFrame({"actual": SAMPLE.sick, "predicted": RISK, "row": SAMPLE.index})


def test_bins_are_rs_quantiles_with_wilsons_intervals():
    table = calibration(FRAME, bins=4)
    same(table.actual, R["risk"]["bins"])
    same([table.conf_low, table.conf_high], proportion_confint(table.actual * table.n, table.n, method="wilson"))


def test_equal_predictions_share_a_bin():
    assert calibration([0, 1] * 5, [0.2] * 7 + [0.9] * 3).n.tolist() == [7, 3]


def test_repeats_do_not_narrow_the_bins():
    twice = pd.concat([FRAME.assign(rep=1), FRAME.assign(rep=2)])
    same(calibration(twice, bins=2).iloc[:, 1:], calibration(FRAME, bins=2).iloc[:, 1:])


def test_the_calibration_intercept_and_slope_are_rs():
    table = summary(FRAME, metrics=["calibration_intercept", "calibration_slope"])
    same(table.estimate, [R["risk"]["intercept"], R["risk"]["slope"]], 1e-7)


def test_net_benefit():
    for row in decision_curve(FRAME, thresholds=[0, 0.4, 0.6, 0.99]).itertuples():
        tp, fp, tn, fn = confusion(FRAME, threshold=row.threshold).n
        odds = row.threshold / (1 - row.threshold)
        same([row.net_benefit, row.treat_all], [(tp - fp * odds) / 70, (tp + fn - (fp + tn) * odds) / 70])


@pytest.mark.parametrize("thresholds", [[1], [20], [], ["a"]])
def test_thresholds_must_be_risks(thresholds):
    with pytest.raises(RvalidError, match="threshold"):
        decision_curve(FRAME, thresholds=thresholds)
