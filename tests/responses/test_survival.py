import io

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from rvalid.assess.baseline import baseline
from rvalid.results.sources import held_out_of
from tests.reference import same
from tests.reference.survival import GUESSES, HORIZON, PATIENTS, R, guesses

FORMULA = "Surv(time, status) ~ age + marker"
MODEL = coxph(FORMULA, horizon=HORIZON)


def test_the_horizon_is_by_default_the_median_of_all_the_times_and_is_printed():
    result = holdout(coxph(FORMULA), PATIENTS, seed=1)
    median = PATIENTS.time.median()
    assert set(predictions(result).horizon) == {median}
    for shown in (result, final_fit(result), summary(final_fit(result))):
        assert f"risk of the event by time {median:g}" in repr(shown)


def test_new_rows_keep_the_fits_horizon_and_coding():
    coded = PATIENTS.assign(status=PATIENTS.status + 1)
    table = predictions(external(coxph(FORMULA, coded[:60]), coded[60:]))
    assert set(table.horizon) == {PATIENTS.time[:60].median()}
    assert table.actual.tolist() == PATIENTS.status[60:].tolist()


def test_a_saved_table_scores_as_the_result_does():
    result = cv(MODEL, PATIENTS, k=3, reps=2, seed=1)
    saved = pd.read_csv(io.StringIO(predictions(result).to_csv(index=False)))
    assert list(saved.columns[4:]) == ["actual", "predicted", "time", "horizon"]
    columns = ["estimate", "std_error", "fold_mean"]
    same(summary(saved)[columns], summary(result, interval="naive")[columns])


@pytest.mark.parametrize(
    ("columns", "event"),
    [
        ({"actual": PATIENTS.status + 1}, None),
        ({"actual": PATIENTS.status == 1}, None),
        ({"actual": PATIENTS.status.map({0: "lost", 1: "died"})}, "died"),
        ({"time": pd.to_timedelta(PATIENTS.time, "D"), "horizon": pd.Timedelta(days=HORIZON)}, None),
    ],
)
def test_a_table_made_elsewhere_may_code_its_columns_in_the_usual_ways(columns, event):
    same(summary(GUESSES.assign(**columns), event=event).estimate, summary(GUESSES).estimate)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time": PATIENTS.time - 2}, "not negative"),
        ({"time": PATIENTS.time.mask(PATIENTS.index < 3)}, "'time' is missing in 3 rows"),
        ({"actual": 0}, "has no events"),
        ({"actual": PATIENTS.index % 3}, "competing risks. Name the one to predict"),
        ({"actual": PATIENTS.status.map({0: "lost", 1: "died"})}, "Say which value is the event"),
        ({"horizon": 365}, "past the follow-up"),
        ({"horizon": "1,5"}, "'horizon' must be a time .* not '1,5'"),
        ({"horizon": np.nan}, "'horizon' must be a time"),
        ({"time": pd.date_range("2020-01-01", periods=120)}, "not a date"),
        ({"actual": PATIENTS.age}, "in at most 10 codes"),
    ],
)
def test_a_table_that_cannot_be_scored_says_why(columns, message):
    with pytest.raises(RvalidError, match=message):
        summary(GUESSES.assign(**columns))


def test_a_horizon_before_every_event_is_refused():
    with pytest.raises(RvalidError, match=r"No event comes by the horizon of 0.5: the first .* is at 1\."):
        coxph(FORMULA, PATIENTS, horizon=0.5)
    with pytest.raises(RvalidError, match="same units"):
        external(MODEL.fit(PATIENTS[:60]), PATIENTS[60:].assign(time=PATIENTS.time * 30))


def test_the_default_horizon_has_events_before_it():
    late = PATIENTS.assign(status=PATIENTS.status * (PATIENTS.time > 20))
    assert f"by time {late.time[late.status == 1].median():g}" in repr(coxph(FORMULA, late))


def test_the_roc_curve_has_riskregressions_area():
    curve = roc(GUESSES)
    same(np.trapezoid(curve.sensitivity, curve.fpr), R["guess"]["auc"][0])


def test_the_curve_of_a_bootstrap_has_its_out_of_bag_area():
    result = bootstrap(MODEL, PATIENTS, times=5, seed=1)
    curve = roc(result)
    same(np.trapezoid(curve.sensitivity, curve.fpr), optimism(result, metrics="auc").oob[0])


def test_a_calibration_bin_has_its_own_kaplan_meier_risk():
    same(calibration(GUESSES, bins=[0, 0.3, 0.6, 1]).actual, R["bins"])


def test_net_benefit_uses_the_kaplan_meier_risk_of_those_treated():
    curve = decision_curve(GUESSES, thresholds=[0.2, 0.5])
    same(curve.net_benefit, R["net_benefit"])
    risk = R["guess"]["risk"][0]
    same(curve.treat_all, risk - (1 - risk) * np.array([0.25, 1]))


def test_a_bin_whose_follow_up_ran_out_has_no_observed_risk():
    table = pd.DataFrame({"time": [6, 7, 1, 2], "actual": [0, 1, 1, 0], "predicted": [0.1, 0.2, 0.8, 0.9]})
    same(calibration(predictions(table, time="time", horizon=5), bins=2).actual, [0, np.nan])


def test_a_model_with_no_predictors_predicts_the_kaplan_meier_risk():
    result = external(MODEL.fit(PATIENTS.assign(age=PATIENTS.age + 0.5)), PATIENTS)
    risk = R["guess"]["risk"][0]
    found = baseline(held_out_of(result)[0], result._metrics)
    same([found["brier"], found["oe_ratio"], found["concordance"]], [risk * (1 - risk), 1, 0.5])


def test_a_table_says_what_is_predicted_and_which_metrics_stop_at_the_horizon():
    table = summary(guesses(actual="cause", event=1), metrics=["concordance", "uno_c", "brier"])
    for shown in (repr(table), str(kable(table))):
        assert "for the event by time 12." in shown
        assert "The event is 1, against competing event 2." in shown
        assert "Over all follow-up: concordance." in shown
        assert "At the horizon: Uno's C and Brier score." in shown


@pytest.mark.parametrize(
    ("status", "merged"),
    [
        ("cause == 1", "cause 0 and 2"),
        ("ifelse(causes %in% c(1, 3), 1, 0)", "causes 0 and 2"),
        ("end == 'relapse' & time < 30", "end 'death' and 'well'"),
        ("cause > 0", None),
        ("status == 1", None),
    ],
)
def test_a_status_that_removes_other_causes_is_named_in_the_result_and_its_saved_table(status, merged):
    data = PATIENTS.assign(end=PATIENTS.cause.map({0: "well", 1: "relapse", 2: "death"}))
    result = holdout(coxph(f"Surv(time, {status}) ~ age", horizon=HORIZON), data, seed=1)
    saved = pd.read_csv(io.StringIO(predictions(result).to_csv(index=False)))
    for shown in map(repr, (result, final_fit(result), summary(result), summary(saved))):
        words = " ".join(shown.split())
        assert ("removed" in words) == (merged is not None)
        assert merged is None or merged in words


def test_a_table_without_a_horizon_is_told_what_concordance_needs():
    with pytest.raises(RvalidError, match="needs the columns 'time' and 'horizon'"):
        summary(GUESSES.drop(columns="horizon"), metrics="concordance")


def test_models_with_different_horizons_are_not_set_against_each_other():
    with pytest.warns(RvalidWarning, match="same horizon"):
        result = cv({"late": MODEL, "early": coxph(FORMULA, horizon=5)}, PATIENTS, k=2, seed=1)
    with pytest.raises(RvalidError, match="cannot be compared"):
        compare(result)
    with pytest.raises(RvalidError, match="same horizon"):
        tune(MODEL, {"horizon": [5, 12]}, data=PATIENTS)


def test_bins_and_net_benefit_under_competing_risks_use_the_aalen_johansen_risk():
    table = guesses(actual="cause", event=1)
    same(calibration(table, bins=[0, 0.3, 0.6, 1]).actual, R["competing_bins"])
    same(decision_curve(table, thresholds=[0.2, 0.5]).net_benefit, R["competing_benefit"])
    curve = roc(table)
    same(np.trapezoid(curve.sensitivity, curve.fpr), R["competing"]["time"]["auc"][0])


@pytest.mark.parametrize(
    ("status", "event"),
    [
        (PATIENTS.cause.map({0: 0, 1: 7, 2: 3}), 7),
        (pd.Categorical.from_codes(PATIENTS.cause, ["well", "relapse", "NA"]), "relapse"),
        (pd.Categorical.from_codes(PATIENTS.cause, [2, 1, 0]), 1),
    ],
)
def test_a_saved_table_keeps_the_labels_of_its_causes(status, event):
    result = cv(coxph(FORMULA, horizon=HORIZON, event=event), PATIENTS.assign(status=status), k=3, seed=1)
    table = predictions(result)
    assert table.actual.tolist() == list(status)
    saved = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    coded = cv(coxph("Surv(time, cause) ~ age + marker", horizon=HORIZON, event=1), PATIENTS, k=3, seed=1)
    same(summary(saved, event=event).estimate, summary(coded).estimate)
    same(summary(saved[PATIENTS.cause > 0]).estimate, summary(predictions(coded)[PATIENTS.cause > 0]).estimate)
    for either in (result, saved):
        with pytest.raises(RvalidError, match="These are risks of event"):
            summary(either, event="another")
