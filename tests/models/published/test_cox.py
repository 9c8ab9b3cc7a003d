import io
from functools import partial

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import same
from tests.reference.survival import HORIZON, PATIENTS

FORMULA = "Surv(time, status) ~ age + stage"
FIT = coxph(FORMULA, PATIENTS, horizon=HORIZON)
BASELINE = 1 - predict(FIT, {"age": [0], "stage": ["I"]}, "response").item()
PAPER = published(FORMULA, coef(FIT), baseline_survival=BASELINE, horizon=HORIZON)


def test_a_fits_coefficients_and_baseline_survival_give_its_risks():
    same(predict(PAPER, PATIENTS, "response"), predict(FIT, PATIENTS, "response"))
    older = PATIENTS[60:].assign(age=PATIENTS.age + 0.5)
    same(summary(external(PAPER, older)).estimate, summary(external(FIT, older)).estimate)
    assert coef(PAPER).equals(coef(FIT))


def test_each_horizon_has_its_own_baseline_survival():
    paper = published("Surv(time, status) ~ x", {"x": np.log(2)}, baseline_survival=[0.7, 0.9], horizon=[10, 5])
    same(predict(paper, {"x": [0, 1]}, "response")[[5, 10]], [[0.1, 0.3], [0.19, 0.51]])


@pytest.mark.parametrize(("status", "event"), [("status", None), ("cause", 1)])
def test_a_score_with_no_baseline_has_the_discrimination_and_slope_of_any_baseline(status, event):
    given = {"formula": f"Surv(time, {status}) ~ age + stage", "coefficients": coef(FIT), "event": event}
    score = external(published(**given, horizon=HORIZON), PATIENTS)
    whole = external(published(**given, horizon=HORIZON, baseline_survival=BASELINE), PATIENTS)
    wanted = summary(whole, metrics=["concordance", "auc", "calibration_slope"])[["estimate", "std_error"]]
    for each in (score, pd.read_csv(io.StringIO(predictions(score).to_csv(index=False)))):
        same(summary(each)[["estimate", "std_error"]], wanted, 1e-6)
        for refused in (calibration, decision_curve, partial(summary, metrics="brier")):
            with pytest.raises(RvalidError, match="needs probabilities"):
                refused(each)


def test_a_score_needs_no_horizon_and_gives_no_risk():
    score = published(FORMULA, coef(FIT))
    assert f"no baseline risk, for the event by time {PATIENTS.time.median():g}" in repr(external(score, PATIENTS))
    with pytest.raises(RvalidError, match="type must be"):
        predict(score, PATIENTS, "response")


def test_an_intercept_centres_the_linear_predictor():
    coefficients = {"(Intercept)": -3, "age": 0.05}
    centred = published("Surv(time, status) ~ age", coefficients, baseline_survival=0.8, horizon=5)
    same(predict(centred, {"age": [60, 80]}, "response"), [0.2, 1 - 0.8**np.e])


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (FORMULA, {"baseline_survival": 0.9}, "needs horizon="),
        (FORMULA, {"horizon": [5, 10], "baseline_survival": 0.9}, "has 1 for 2"),
        (FORMULA, {"horizon": [5, 10], "baseline_survival": [0.1, 0.2]}, "cannot rise"),
        (FORMULA, {"horizon": 5, "baseline_survival": 90}, "between 0 and 1, not 90"),
        (FORMULA, {"horizon": 5, "baseline_survival": 0.9, "family": binomial}, "no family"),
        (f"{FORMULA} + strata(site)", {"horizon": 5, "baseline_survival": 0.9}, r"cannot have strata\(site\)"),
        ("status ~ age + stage", {"horizon": 5}, r"Surv\(time, status\)"),
    ],
)
def test_an_incomplete_model_is_refused(formula, options, message):
    with pytest.raises(RvalidError, match=message):
        published(formula, coef(FIT), **options)


@pytest.mark.parametrize("strata", ["", " + strata(site)"])
@pytest.mark.parametrize(("method", "term"), [("slope", "lp"), ("intercept", "offset(lp)")])
def test_recalibration_is_a_cox_model_of_the_linear_predictor_in_the_same_strata(strata, method, term):
    old, new = coxph(FORMULA + strata, PATIENTS[:60], horizon=HORIZON), PATIENTS[60:]
    by_hand = coxph(f"Surv(time, status) ~ {term}{strata}", new.assign(lp=predict(old, new)), horizon=HORIZON)
    updated = recalibrate(old, new, method=method)
    same(coef(updated), coef(by_hand))
    same(predict(updated, new, "response"), predict(by_hand, type="response"))


def test_a_published_model_recalibrated_on_its_own_rows_has_a_slope_of_one():
    updated = recalibrate(PAPER, PATIENTS)
    same(coef(updated), [1], 1e-6)
    same(predict(updated, type="response"), predict(FIT, type="response"), 1e-6)
