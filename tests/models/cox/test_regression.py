import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import digest, same
from tests.reference.survival import HORIZON, HORIZONS, PATIENTS, R

FORMULA = "Surv(time, status) ~ age + marker"


def fit_of(name):
    case = R["fits"][name]
    return coxph(case["formula"], PATIENTS, horizon=HORIZON, weights=case["weights"] or None)


@pytest.mark.parametrize("name", [name for name in R["fits"] if name != "monotone"])
def test_a_fit_is_rs(name):
    fit, wanted = fit_of(name), R["fits"][name]
    table, row = tidy(fit), glance(fit).iloc[0]
    assert table.term.tolist() == wanted["terms"]
    same([table.estimate, table.std_error], [wanted["estimate"], wanted["std_error"]], 1e-6)
    same(row[["log_lik", "aic", "bic"]], [wanted["log_lik"][1], wanted["aic"], wanted["bic"]])
    same(row[["statistic_wald", "statistic_sc"]], [wanted["wald"], wanted["score"]], 1e-6)
    same(row[["concordance", "std_error_concordance"]], wanted["concordance"])
    same(predict(fit, PATIENTS[:6]), wanted["linear"], 1e-6)
    same(augment(fit).se_fit[:6], wanted["se_fit"], 1e-6)
    same(predict(fit, PATIENTS[:6], "response"), wanted["risk"], 1e-6)
    first = predict(fit, PATIENTS[:1], "response", interval="confidence", se_fit=True)
    same(first[["se_fit", "lwr", "upr"]].iloc[0], wanted["first_risk"], 1e-6)
    same(digest(residuals(fit).residual), wanted["martingale"], 1e-6)
    same(digest(residuals(fit, "deviance").residual), wanted["deviance"], 1e-6)


def test_one_fit_gives_survfits_risk_at_each_horizon():
    fit = coxph(R["fits"]["plain"]["formula"], PATIENTS, horizon=np.array(HORIZONS[::-1]))
    risks = predict(fit, PATIENTS[:4], "response")
    assert risks.columns.tolist() == HORIZONS
    same(risks, R["horizons"]["risk"], 1e-6)
    assert "horizon=[5, 12, 20]" in repr(fit)


def test_a_new_row_that_needs_an_aliased_coefficient_is_refused():
    with pytest.warns(RvalidWarning, match="aliased"):
        fit = coxph("Surv(time, status) ~ age + twice", PATIENTS.assign(twice=2 * PATIENTS.age + 1))
    assert predict(fit, {"age": [50], "twice": [101]}).notna().all()
    with pytest.raises(RvalidError, match="needs the coefficient of 'twice'"):
        predict(fit, {"age": [50], "twice": [50]})


@pytest.mark.parametrize("strata", ["", " + strata(site)"])
def test_a_level_seen_only_before_the_first_event_has_no_coefficient_and_spoils_no_other_row(strata):
    early = PATIENTS.index < 2
    data = PATIENTS.assign(rare=early, time=PATIENTS.time.mask(early, 0.5), status=PATIENTS.status.mask(early, 0))
    with pytest.warns(RvalidWarning, match="aliased"):
        fit = coxph(f"{FORMULA} + rare{strata}", data, horizon=HORIZON)
    without = coxph(FORMULA + strata, data, horizon=HORIZON)
    same(predict(fit, data[2:], "response"), predict(without, data[2:], "response"))
    with pytest.raises(RvalidError, match="cannot predict 2 new rows"):
        predict(fit, data)


def test_subset_and_offset_are_those_rows_and_that_term():
    given = coxph(FORMULA, PATIENTS, subset="age > 55", offset="known")
    by_hand = coxph(f"{FORMULA} + offset(known)", PATIENTS[PATIENTS.age > 55])
    same(predict(given, PATIENTS, "response"), predict(by_hand, PATIENTS, "response"))


def test_the_summary_is_laid_out_as_rs():
    lines = repr(summary(fit_of("plain"))).splitlines()
    assert "  n = 120, number of events = 79" in lines
    assert f"Concordance = {R['fits']['plain']['concordance'][0]:.3f}" in lines[-4]
    assert lines[-1].startswith(f"Score (logrank) test  = {R['fits']['plain']['score']:.4g} on 3 df")
    assert "Null model" in repr(summary(coxph("Surv(time, status) ~ 1", PATIENTS)))


def test_a_row_with_a_gap_has_no_prediction():
    fit = coxph("Surv(time, status) ~ age + strata(site)", PATIENTS)
    new = pd.DataFrame({"age": [60, np.nan, 60], "site": ["east", "east", None]})
    for kind in ("link", "response"):
        assert predict(fit, new, kind).isna().tolist() == [False, True, True]
        assert predict(fit, new, kind, interval="confidence").lwr.isna().tolist() == [False, True, True]


def test_a_combination_of_strata_that_was_never_seen_is_named():
    fit = coxph(f"{FORMULA} + strata(site) + strata(treated)", PATIENTS.query("site == 'east' or treated == 0"))
    with pytest.raises(RvalidError, match="has level 'west, treated=1', which the training rows lack"):
        predict(fit, PATIENTS)


@pytest.mark.parametrize(
    ("terms", "message"),
    [("age + spared", "may be infinite"), ("age + I(2 * age)", r"aliased: 'I\(2 \* age\)'")],
)
def test_a_coefficient_that_cannot_be_estimated_warns(terms, message):
    with pytest.warns(RvalidWarning, match=message):
        coxph(f"Surv(time, status) ~ {terms}", PATIENTS)


@pytest.mark.parametrize("last_status", [0, 1])
def test_a_stratum_whose_follow_up_ends_before_the_horizon_has_no_risk(last_status):
    cut_short = (PATIENTS.site == "west") & (PATIENTS.time > 8)
    data = PATIENTS.assign(time=PATIENTS.time.mask(cut_short, 8), status=PATIENTS.status.mask(cut_short, last_status))
    fit = coxph(f"{FORMULA} + strata(site)", data, horizon=HORIZON)
    assert predict(fit).notna().all()
    assert predict(fit, data[data.site == "east"], "response").notna().all()
    for refused in (lambda: predict(fit, data, "response"), lambda: cv(fit, k=2, seed=1)):
        with pytest.raises(RvalidError, match=r"ends at 8 in the stratum 'west', so the risk by the horizon of 12"):
            refused()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("time ~ age", {}, r"must be written Surv\(time, status\)"),
        ("Surv(time - 5, status) ~ age", {}, "not negative"),
        ("Surv(time, status == 9) ~ age", {}, "has no events"),
        ("Surv(known, time, status) ~ age", {}, r"\(start, stop\]"),
        (FORMULA, {"horizon": 365}, "horizon of 365 is past the follow-up"),
        (FORMULA, {"horizon": 0}, "above 0"),
        (FORMULA, {"horizon": "5"}, "horizon must be a number"),
        (FORMULA, {"horizon": []}, "a list of 1 to 200 times"),
        (FORMULA, {"horizon": [5, 10, 5]}, "has 5 twice"),
        (FORMULA, {"horizon": [0.5, 10]}, "No event comes by the horizon of 0.5"),
        (FORMULA, {"weights": "treated"}, "must be above 0"),
    ],
)
def test_what_cannot_be_fitted_is_refused(formula, options, message):
    with pytest.raises(RvalidError, match=message):
        coxph(formula, PATIENTS, **options)


@pytest.mark.filterwarnings("ignore:A coefficient may be infinite")
def test_starting_from_the_fit_to_all_rows_changes_no_fold_even_where_a_coefficient_runs_away():
    first_events = PATIENTS.index.isin(PATIENTS.query("status == 1").index[:2])
    data = PATIENTS.assign(rare=(PATIENTS.spared == 1) | first_events)
    model, folds = coxph(f"{FORMULA} + rare", horizon=HORIZON), PATIENTS.index // 40
    by_hand = [predict(model.fit(data[folds != k]), data[folds == k], "response") for k in range(3)]
    found = predictions(cv(model, data, folds=folds)).predicted
    np.testing.assert_allclose(found, pd.concat(by_hand), rtol=1e-6, atol=0)


def test_strata_balances_the_events():
    table = predictions(cv(coxph(FORMULA), PATIENTS, k=5, strata="status", seed=1))
    assert np.ptp(table.groupby("fold").actual.sum()) <= 1


def test_a_fold_that_trains_on_no_events_says_so():
    with pytest.raises(RvalidError, match="In fold 2: The training rows have no events"):
        cv(coxph(FORMULA), PATIENTS, folds=PATIENTS.status)


def test_an_extreme_patient_still_counts_in_the_calibration_slope():
    fit = coxph(FORMULA, PATIENTS, horizon=HORIZON)
    cohort = PATIENTS.assign(marker=PATIENTS.marker.mask(PATIENTS.index == 0, 9))
    risk = predict(fit, cohort, "response")
    assert 1 - 1e-15 < risk[0] < 1
    of_everyone = coxph("Surv(pmin(time, 12), status & time <= 12) ~ log(-log1p(-risk))", cohort.assign(risk=risk))
    table = predictions(external(coxph(FORMULA, PATIENTS.assign(age=PATIENTS.age + 1), horizon=HORIZON), cohort))
    same(summary(table.assign(predicted=risk), metrics="calibration_slope").estimate, coef(of_everyone), 1e-6)
