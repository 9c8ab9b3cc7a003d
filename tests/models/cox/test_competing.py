import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import same
from tests.reference.survival import HORIZON, HORIZONS, PATIENTS, R

FORMULA = "Surv(time, cause) ~ age + marker"
FIT = coxph(FORMULA, PATIENTS, horizon=HORIZON, event=1)
LABELS = PATIENTS.cause.map({0: "well", 1: "relapse", 2: "death"})


@pytest.mark.parametrize("name", R["incidence"])
def test_the_cumulative_incidence_is_riskregressions(name):
    case = R["incidence"][name]
    fit = coxph(case["formula"], PATIENTS, horizon=HORIZONS, event=case["event"])
    same(coef(fit), case["estimate"], 1e-6)
    # With three causes the fifth patient's chances of failing at one time add up to 1.2, and R's survival is negative.
    rows = [0, 1, 2, 3, 5] if name == "three" else list(range(6))
    same(predict(fit, PATIENTS.iloc[rows], "response"), np.array(case["risk"])[rows], 1e-6)


def test_weights_and_an_offset_enter_every_causes_model():
    fit = coxph(FORMULA, PATIENTS, horizon=HORIZON, event=1, weights="wt", offset="known")
    same(predict(fit, PATIENTS[:6], "response"), R["weighted_incidence"], 1e-6)


def test_the_likelihood_is_that_of_all_the_causes_as_in_rs_multi_state_model():
    same(glance(FIT)[["log_lik", "aic", "bic", "nevent", "concordance"]].iloc[0], R["all_causes"])
    same(AIC(FIT), R["all_causes"][1])
    assert drop1(FIT).df[1:].tolist() == [2, 2]


def test_the_tables_are_of_the_event_and_the_summary_shows_every_cause():
    alone = coxph("Surv(time, cause == 1) ~ age + marker", PATIENTS)
    pd.testing.assert_frame_equal(tidy(FIT), tidy(alone))
    same(predict(FIT), predict(alone))
    assert [line for line in repr(summary(FIT)).splitlines() if line.startswith("Cause")] == ["Cause 1:", "Cause 2:"]


def test_a_factors_first_level_is_censoring():
    data = PATIENTS.assign(cause=pd.Categorical(LABELS, ["well", "death", "relapse"]), text=LABELS)
    made = "Surv(time, factor(text, levels = c('well', 'relapse', 'death'))) ~ age + marker"
    for formula in (FORMULA, made):
        fit = coxph(formula, data, horizon=HORIZON, event="relapse")
        same(predict(fit, type="response"), predict(FIT, type="response"))
        assert "risk of event 'relapse' by time 12\nCompeting: event 'death'. Censored: 'well'" in repr(fit)


def test_event_names_one_of_two_values():
    data = PATIENTS.assign(cause=PATIENTS.status.map({0: "lost", 1: "died"}))
    same(coef(coxph(FORMULA, data, event="died")), coef(coxph("Surv(time, status) ~ age + marker", data)))


@pytest.mark.parametrize(
    ("status", "event", "message"),
    [
        (PATIENTS.cause, None, "competing risks. Name the one to predict with event="),
        (PATIENTS.cause, 0, "stands for censoring"),
        (PATIENTS.cause, 3, "event=3 is not a value"),
        (PATIENTS.cause, [1, 2], "must be one class"),
        (PATIENTS.cause + 1, 2, "nothing says which of them is censoring"),
        (LABELS, "relapse", "nothing says which of them is censoring"),
        (PATIENTS.status + 1, 2, "If 1 is censoring and 2 the event, leave out event="),
    ],
)
def test_a_status_that_could_be_misread_is_refused(status, event, message):
    with pytest.raises(RvalidError, match=message):
        coxph(FORMULA, PATIENTS.assign(cause=status), event=event)


def test_a_cohort_with_causes_that_the_fit_never_saw_is_refused():
    with pytest.raises(RvalidError, match="To allow for a competing event"):
        external(coxph(FORMULA, PATIENTS[:60].assign(cause=PATIENTS.status)), PATIENTS[60:])


def test_a_fold_that_trains_on_no_competing_event_has_the_events_model_alone():
    data = PATIENTS.assign(cause=PATIENTS.cause.mask((PATIENTS.cause == 2) & (PATIENTS.index < 80), 0))
    found = predictions(cv(coxph(FORMULA, horizon=HORIZON, event=1), data, folds=data.index // 40)).predicted[80:]
    each_month = predict(coxph(FORMULA, data[:80], horizon=range(1, HORIZON + 1)), data[80:], "response")
    steps = np.diff(-np.log1p(-each_month), prepend=0)
    same(found, 1 - np.prod(1 - np.minimum(steps, 1), axis=1), 1e-6)


def test_a_runaway_coefficient_names_its_cause():
    with pytest.warns(RvalidWarning, match="may be infinite for the cause '2'"):
        coxph(f"{FORMULA} + spared", PATIENTS.assign(spared=(PATIENTS.cause != 2) & (PATIENTS.age < 55)), event=1)


def test_the_incidence_has_no_interval():
    with pytest.raises(RvalidError, match="no standard error or interval"):
        predict(FIT, type="response", interval="confidence")


@pytest.mark.parametrize("method", ["slope", "intercept"])
def test_recalibrating_on_the_same_rows_changes_nothing_as_each_cause_keeps_its_own_predictor(method):
    same(predict(recalibrate(FIT, PATIENTS, method=method), type="response"), predict(FIT, type="response"), 1e-6)
