import numpy as np
import pandas as pd
import pytest
from statsmodels.nonparametric.smoothers_lowess import lowess
from statsmodels.stats.proportion import proportion_confint

from rvalid import *
from tests.reference import SAMPLE, R, same
from tests.reference.cohorts import COHORTS, FIT, NEW, OLD

RISK = 1 / (1 + np.exp(1 - 0.3 * SAMPLE.u))
FRAME = pd.DataFrame({"actual": SAMPLE.sick, "predicted": RISK, "row": SAMPLE.index})


@pytest.mark.parametrize(("fit", "key"), [(FIT, "curve"), (lm("mpg ~ cylinders", OLD), "numeric_curve")])
def test_the_curve_is_rs_lowess(fit, key):
    curve = calibration(external(fit, NEW), smooth=True)
    same(curve.predicted, COHORTS[key]["x"], 1e-6)
    same(curve.actual, COHORTS[key]["y"], 1e-6)
    assert ((curve.conf_low <= curve.actual) & (curve.actual < curve.conf_high)).all()


@pytest.mark.parametrize("seed", range(4))
def test_the_curve_is_statsmodels_lowess_and_a_weight_is_so_many_cases(seed):
    rng = np.random.default_rng(seed)
    risk, weight = rng.beta(1, 3, 700), rng.integers(1, 4, 700)
    event = (rng.random(700) < risk) * 1
    peer = lowess(event, risk, frac=2 / 3, it=0, delta=0.01 * np.ptp(risk))
    same(calibration(event, risk, smooth=True).actual, peer[:, 1].clip(0, 1), 1e-5)
    counted = calibration(predictions({"actual": event, "predicted": risk}, counts=weight), smooth=True)
    pd.testing.assert_frame_equal(counted, calibration(event.repeat(weight), risk.repeat(weight), smooth=True))


def test_the_band_is_as_wide_as_the_curve_varies():
    rng = np.random.default_rng(1)
    risk = np.linspace(0.05, 0.7, 600)
    curves = [calibration(rng.random(600) < risk, risk, smooth=True).iloc[[100, 300, 599]] for _ in range(100)]
    spread = np.std([curve.actual for curve in curves], axis=0)
    same(np.mean([curve.conf_high - curve.actual for curve in curves], axis=0) / 1.96 / spread, np.ones(3), 0.15)


def test_repeats_do_not_narrow_the_band():
    once = predictions(external(FIT, NEW))
    twice = pd.concat([once, once.assign(rep=2)])
    same(calibration(twice, smooth=True).conf_high, calibration(once, smooth=True).conf_high, 0.02)


def test_a_bootstrap_corrects_the_curve_and_shows_the_stability():
    result = bootstrap(FIT, times=10, seed=1)
    curve = calibration(result, smooth=True)
    same(np.interp([0.2, 0.4, 0.6], curve.predicted, curve.corrected), COHORTS["corrected"], 5e-3)
    for name, wanted in COHORTS["stability"].items():
        same(stability(result)[name], wanted, 1e-5)


def test_bins_may_have_chosen_edges_and_a_numeric_response():
    table = calibration([0, 1, 1, 0, 1], [0, 0.1, 0.15, 0.6, 1], bins=[0, 0.1, 0.2, 0.5, 1])
    assert table[["bin", "n", "actual"]].to_numpy().tolist() == [[1, 2, 0.5], [2, 1, 1], [4, 2, 0.5]]
    assert calibration([10, 14, 30, 40], [11, 12, 31, 32], bins=2).actual.tolist() == [12, 35]
    for edges, message in [([0, 0.5], "take them all in"), ([1, 0], "must rise"), ([1], "from 2 to")]:
        with pytest.raises(RvalidError, match=message):
            calibration([0, 1], [0.2, 0.8], bins=edges)


def test_the_interval_of_the_ici_reaches_zero_only_for_a_calibrated_model():
    rng = np.random.default_rng(3)
    risk = rng.beta(2, 4, 2000)
    event = rng.random(2000) < risk
    right = summary({"actual": event, "predicted": risk}, metrics="ici").iloc[0]
    halved = summary({"actual": event, "predicted": risk / 2}, metrics="ici").iloc[0]
    assert right.conf_low == 0
    assert 0.1 < halved.conf_low < risk.mean() / 2 < halved.conf_high < 0.2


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


def test_a_curve_of_probabilities_stays_within_0_and_1():
    predicted = np.linspace(0.02, 0.98, 60)
    actual = 1 * (predicted + 0.2 * np.sin(np.arange(60)) > 0.5)
    unbounded = lowess(actual, predicted, it=0)[:, 1]
    assert unbounded.max() > 1.02
    np.testing.assert_allclose(calibration(actual, predicted, smooth=True).actual, unbounded.clip(0, 1), atol=1e-6)
    ici = summary({"actual": actual, "predicted": predicted}, metrics="ici").estimate.item()
    assert ici == pytest.approx(np.abs(unbounded.clip(0, 1) - predicted).mean(), abs=1e-6)
