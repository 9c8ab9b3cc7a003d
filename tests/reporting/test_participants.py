"""The table of participants, and the sentences on the rows."""

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from rvalid.report_data.follow_up import by_horizon, median_follow_up

pytestmark = pytest.mark.filterwarnings("ignore:Dropped")

ROW = np.arange(40)
DATA = pd.DataFrame(
    {
        "y": np.where(ROW < 2, np.nan, ROW % 3 == 0),
        "x": np.where(ROW >= 30, np.nan, ROW * 7 % 40),
        "g": np.where(ROW % 4 == 0, "a", "b"),
    }
)
MODEL = glm("y ~ x + g", binomial)
PATIENTS = dataset("patients")[:200]


def lines(table):
    return [[cell.strip() for cell in row] for row in table]


def test_imputed_rows_are_told_from_dropped_ones(read):
    text, (table, *_) = read(cv(impute(MODEL), DATA, k=2, seed=1), metrics="brier")
    assert (
        "The analysis used 38 rows with 13 events. That was after dropping 2 rows with missing values (y in 2). Of the "
        "rows used, 10 (26%) lacked a predictor (x in 10), and their gaps were imputed. The model had 2 candidate "
        "parameters, and was developed on 6.5 events per parameter."
    ) in text
    median, low, high = DATA.x[2:].quantile([0.5, 0.25, 0.75])
    assert lines(table) == [
        ["Characteristic", "Analysed\n(n = 38)", "Dropped\n(n = 2)"],
        ["Events (y = 1)", "13 (34%)", ""],
        ["Missing y", "0 (0%)", "2 (100%)"],
        ["x", f"{median:.0f} ({low:.0f}, {high:.0f})", "4 (2, 5)"],
        ["Missing", "10 (26%)", "0 (0%)"],
        ["g", "", ""],
        ["a", "9 (24%)", "1 (50%)"],
        ["b", "29 (76%)", "1 (50%)"],
    ]


def test_each_cohort_of_an_external_validation_has_its_own_dropped_rows(read):
    text, (table, *_) = read(external(MODEL.fit(DATA[:25]), DATA[25:]), metrics="brier")
    assert (
        "Development used 23 rows with 8 events. That was after dropping 2 rows with missing values (y in 2)." in text
    )
    assert "Validation used 5 rows with 1 event. That was after dropping 10 rows with missing values (x in 10)." in text
    assert [heading.split("\n")[1] for heading in table[0][1:]] == ["(n = 23)", "(n = 2)", "(n = 5)", "(n = 10)"]


@pytest.mark.parametrize(
    ("run", "phrase"),
    [
        (lambda: cv(lm("y ~ x"), DATA[2:30], k=2, seed=1), "No value was missing, and no row was dropped."),
        (lambda: holdout(MODEL, DATA, seed=1), "12 rows with missing values (x in 10 and y in 2) before the split."),
        (lambda: cv(lm("x ~ g", subset="!is.na(x)"), DATA, seed=1), "used 30 rows. No value was missing"),
        (
            lambda: cv(lm("x ~ ifelse(is.na(y), 0, y)"), DATA, seed=1),
            "2 (7%) lacked a predictor (y in 2), and were kept.",
        ),
        (lambda: rolling_origin(lm("x ~ lag(x, 2)"), DATA[:30], initial=20), "2 rows that lacked the earlier values"),
    ],
)
def test_the_sentence_on_dropped_rows_is_true(read, run, phrase):
    assert phrase in read(run(), metrics="mae")[0]


@pytest.mark.parametrize(
    ("model", "phrase"),
    [
        (step(glm("died ~ rcs(age, 4) + stage + bmi", binomial)), "6 candidate parameters"),
        (impute(lm("bmi ~ poly(age, 2) * sex"), m=2), "5 candidate parameters, and was developed on 40.0 rows"),
        (multinom("stage ~ age + sex"), f"on {PATIENTS.stage.value_counts().min() / 4:.1f} cases of the rarest class"),
        (glm("I(age > 55) ~ bmi", binomial), f"on {(PATIENTS.age <= 55).sum()}.0 non-events per parameter"),
        (gam("bmi ~ s(age, k = 5) + sex"), "5 candidate parameters"),
    ],
)
def test_parameters_are_counted_before_any_selection(read, model, phrase):
    assert phrase in read(cv(model, PATIENTS, k=2, seed=1), interval="naive")[0]


def test_follow_up_is_given_for_each_horizon(read):
    result = cv(coxph("Surv(years, died) ~ age", horizon=[2, 5]), PATIENTS, k=2, seed=1)
    text, (table, performance, *_) = read(result, interval="naive")
    counts = {label: cell.split()[0] for label, cell in lines(table) if cell}
    for horizon in (2, 5):
        assert counts[f"Events by time {horizon}"] == str(len(PATIENTS.query("died == 1 and years <= @horizon")))
        assert counts[f"Censored before time {horizon}"] == str(len(PATIENTS.query("died == 0 and years < @horizon")))
    assert [row[:2] for row in performance[1:4]] == [["Concordance", ""], ["AUC", "2"], ["AUC", "5"]]
    assert performance[3][2].startswith(f"{summary(result, metrics='auc').estimate[1]:.3f} (")
    assert text.count("Each prediction was") == 1


def test_follow_up_by_hand():
    time, outcome = np.arange(1.0, 7), np.array([1, 0, 2, 1, 0, 0.0])
    # Of six, one has the event at 1. The four left after time 2 share the other 5/6, and one has the event at 4.
    assert by_horizon(time, outcome, 5) == pytest.approx((2, 1, 1, 1 / 6 + 5 / 24))
    # Still followed: 4/5 after time 2, and 2/5 after time 5.
    assert median_follow_up(time, outcome) == 5
    assert median_follow_up(time, np.zeros(6)) == 3.5
    assert np.isnan(median_follow_up(time, np.array([0, 1, 1, 1, 1, 1.0])))
