from dataclasses import replace

import numpy as np
import pytest

from rvalid import *
from rvalid.metrics.miscalibration import smooth_of
from rvalid.results.sources import held_out_of
from tests.reference import same
from tests.reference.survival import HORIZON, PATIENTS, R, guesses

DISTANCES = ["ici", "e90", "emax"]


@pytest.mark.parametrize(
    ("status", "time", "wanted"),
    [("status", "time", R["smooth"]), *(("cause", time, R["competing"][time]) for time in ("time", "exact"))],
)
def test_the_curve_is_rs_cox_or_fine_gray_model_on_a_spline(status, time, wanted):
    table = guesses(actual=status, time=time, event=1)
    curve = calibration(table, smooth=True).set_index("predicted")
    same(curve.actual[PATIENTS.guess[:8]], wanted["curve"], 1e-7)
    assert ((curve.conf_low > 0) & (curve.conf_low < curve.actual) & (curve.actual < curve.conf_high)).all()
    same(summary(table, metrics=DISTANCES).estimate, wanted["distances"], 1e-7)


def test_a_cases_influence_on_the_curve_is_the_derivative_by_its_weight():
    cases = replace(held_out_of(guesses(time="exact"))[0].pooled(), sampling=PATIENTS.wt.to_numpy())
    curve = smooth_of(cases)
    influence = curve.influence(curve.bin_kernels[20], cases.actual)
    for i in range(0, 120, 13):
        nudged = smooth_of(replace(cases, sampling=cases.sampling + 1e-4 * (np.arange(120) == i)))
        np.testing.assert_allclose(influence[i], (nudged.fitted[20] - curve.fitted[20]) / 1e-4, 1e-3, 1e-7)


def test_true_risks_lie_on_the_diagonal_when_sicker_patients_are_followed_for_less_time():
    rng = np.random.default_rng(4)
    hazard = 0.5 * np.exp(rng.normal(size=20_000))
    ended, lost = rng.exponential(1 / hazard), rng.exponential(0.7 / hazard)
    cohort = {"status": ended < lost, "time": np.minimum(ended, lost), "guess": -np.expm1(-hazard)}
    assert summary(guesses(cohort, horizon=1), metrics="ici").estimate.item() < 0.01


@pytest.mark.parametrize("risks", [[0.4], [0, 0.6], [0.1, 0.4, 1]])
def test_a_score_of_few_values_gets_the_risk_of_a_cox_model_of_those_groups(risks):
    group = np.searchsorted([0.3, 0.6][: len(risks) - 1], PATIENTS.guess)
    data = PATIENTS.assign(guess=np.array(risks)[group], status=PATIENTS.status * (PATIENTS.time <= HORIZON))
    by_group = coxph(f"Surv(time, status) ~ {'factor(guess)' if len(risks) > 1 else 1}", data, horizon=HORIZON)
    same(calibration(guesses(data), smooth=True).actual, predict(by_group, {"guess": risks}, "response"), 1e-6)


def test_the_bootstrap_flattens_the_curve_of_an_overfitted_model():
    model = coxph("Surv(time, status) ~ poly(age, 4) + poly(known, 4) + stage + site", horizon=HORIZON)
    curve = calibration(bootstrap(model, PATIENTS, times=10, seed=1), smooth=True).dropna()
    assert np.ptp(curve.corrected) < 0.9 * np.ptp(curve.apparent)
