"""Competing risks and several horizons within the wrappers."""

import numpy as np
import pytest

from rvalid import *
from tests.reference import same
from tests.reference.survival import HORIZON, HORIZONS, PATIENTS, R

FORMULA = "Surv(time, cause) ~ age + marker"
GAPPY = PATIENTS.assign(marker=PATIENTS.marker.mask(PATIENTS.index % 7 == 0))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: step(update(model, ". ~ . + known")),
        lambda model: impute(model),
        lambda model: impute(model, m=2, seed=1),
        lambda model: recalibrate(impute(model, m=2, seed=1).fit(GAPPY[:60])),
    ],
    ids=["step", "impute", "impute twice", "recalibrate"],
)
@pytest.mark.filterwarnings("ignore:Dropped")
def test_a_wrapper_gives_at_each_horizon_what_it_gives_for_that_one(wrap):
    several, one = (
        predict(wrap(coxph(FORMULA, horizon=horizon, event=1)).fit(GAPPY[60:]), GAPPY[:9], "response")
        for horizon in (HORIZONS, HORIZON)
    )
    assert several.columns.tolist() == HORIZONS
    same(several[HORIZON], one)


def test_step_keeps_a_term_that_matters_only_to_the_competing_cause():
    assert "marker" not in coef(step(coxph("Surv(time, cause == 2) ~ age + marker", PATIENTS)))
    assert "marker" in coef(step(coxph(FORMULA, PATIENTS, event=2)))


def test_gaps_are_imputed_from_each_causes_indicator_and_cumulative_hazard():
    response = coxph("Surv(t, s) ~ 1", {"t": [1, 2, 2, 3], "s": [2, 1, 0, 2]}, event=1).sample.response
    same(response.as_predictors(), [[0, 1, 0, 0], [1, 0, 0, 1], [0, 1 / 3, 1 / 3, 1 / 3], [0.25, 0.25, 0.25, 1.25]])


def test_recalibrating_imputed_fits_keeps_the_competing_causes_own_predictor():
    original = impute(coxph("Surv(time, cause) ~ age + known + marker", horizon=HORIZON, event=1), m=2, seed=1)
    nearly_whole = PATIENTS.assign(known=PATIENTS.known.mask(PATIENTS.index == 0))
    fit = original.fit(nearly_whole)
    before, after = (predict(each, PATIENTS, "response") for each in (fit, recalibrate(fit, PATIENTS)))
    assert np.abs(after - before).max() < 0.02


def test_a_recalibrated_score_has_the_risks_of_a_cox_model_of_it():
    score = published("Surv(time, status) ~ age + marker", {"age": 0.03, "marker": 0.5}, horizon=HORIZONS)
    by_hand = coxph("Surv(time, status) ~ I(0.03 * age + 0.5 * marker)", horizon=HORIZONS)
    found, wanted = (cv(model, PATIENTS, k=2, seed=1) for model in (recalibrate(score), by_hand))
    same(found[["brier", "oe_ratio"]], wanted[["brier", "oe_ratio"]], 1e-6)


def test_each_horizon_has_survfits_interval():
    fit = coxph(R["fits"]["plain"]["formula"], PATIENTS, horizon=HORIZONS)
    found = predict(fit, PATIENTS[:4], "response", interval="confidence", se_fit=True)
    same([found.lwr, found.se_fit], np.array([R["horizons"]["lwr"], R["horizons"]["se_fit"]]), 1e-6)
