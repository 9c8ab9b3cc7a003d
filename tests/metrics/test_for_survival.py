from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from rvalid.metrics.for_survival import METRICS
from rvalid.results.sources import held_out_of
from tests.reference import metric, same
from tests.reference.survival import GUESSES, HORIZON, PATIENTS, R

NAMES = [each.name for each in METRICS]
DISTANCES = ("ici", "e90", "emax")
MODEL = coxph("Surv(time, status) ~ age + marker", horizon=HORIZON)


@pytest.mark.parametrize(("time", "answers"), [("time", "guess"), ("exact", "guess_untied")])
def test_the_metrics_and_their_errors_are_those_of_survival_and_riskregression(time, answers):
    table, wanted = summary(GUESSES.assign(time=PATIENTS[time])).set_index("metric"), R[answers]
    same(table.estimate, [np.ravel(wanted[name])[0] for name in table.index], 1e-7)
    same(table.std_error["concordance"], wanted["concordance"][1])
    # riskRegression takes the censoring weights' influence from the Nelson-Aalen estimate.
    same(table.std_error[["auc", "brier"]], [wanted["auc"][1], wanted["brier"][1]], 1e-3)
    same(table.std_error["calibration_slope"], wanted["calibration_slope"][1] * np.sqrt(120 / 119), 1e-6)


def test_sampling_weights_are_rs_case_weights():
    weighted, wanted = GUESSES.assign(sampling_weight=PATIENTS.wt), R["weighted"]
    ratio = wanted["risk"] / np.average(PATIENTS.guess, weights=PATIENTS.wt)
    table = summary(weighted, metrics=["concordance", "calibration_slope", "oe_ratio"])
    same(table.estimate, [wanted["concordance"], wanted["calibration_slope"], ratio], 1e-7)


def test_a_weight_counts_as_that_many_cases():
    counted = summary(GUESSES.assign(weight=PATIENTS.copies), metrics=["auc", "brier", "oe_ratio", "dxy"])
    repeated = summary(GUESSES.iloc[np.repeat(range(120), PATIENTS.copies)], metrics=list(counted.metric))
    same(counted[["estimate", "std_error"]], repeated[["estimate", "std_error"]])


def test_without_censoring_the_metrics_at_the_horizon_are_those_of_two_classes():
    names = ["auc", "brier", "scaled_brier", "oe_ratio", *DISTANCES]
    binary = pd.DataFrame({"actual": PATIENTS.time <= HORIZON, "predicted": PATIENTS.guess})
    same(summary(GUESSES.assign(actual=1), metrics=names).estimate, summary(binary, metrics=names).estimate)


@pytest.mark.parametrize("each", [each for each in METRICS if each.name not in DISTANCES], ids=lambda each: each.name)
def test_an_influence_is_the_derivative_by_a_cases_weight(each):
    cases = held_out_of(GUESSES.assign(rep=np.arange(120) % 2, row=range(120)))[0].pooled()
    cases = replace(cases, sampling=PATIENTS.wt.to_numpy())
    for i in range(0, 120, 9):
        nudged = replace(cases, sampling=cases.sampling + 1e-5 * (np.arange(120) == i))
        np.testing.assert_allclose(each.influence(cases)[i], (each(nudged) - each(cases)).sum() / 1e-5, 1e-3, 1e-6)


def test_a_fold_is_scored_as_if_it_stood_alone():
    result = cv(MODEL, PATIENTS, k=3, seed=1, metrics=NAMES)
    for fold, rows in predictions(result).groupby("fold"):
        same(result[NAMES].iloc[fold - 1], summary(rows, metrics=NAMES).estimate)


def test_a_fold_with_no_event_by_the_horizon_has_no_auc():
    late = (PATIENTS.time > HORIZON) & (PATIENTS.index % 2 == 0)
    result = cv(MODEL, PATIENTS, folds=np.where(late, 3, PATIENTS.index % 3 % 2), sampling_weights="wt")
    assert result.auc.isna().tolist() == [False, False, True]


def test_a_fold_whose_follow_up_ran_out_has_only_the_metrics_of_all_follow_up():
    early = (PATIENTS.time < 8) & (PATIENTS.index % 2 == 0)
    data = PATIENTS.assign(status=PATIENTS.status.mask(PATIENTS.time == 7, 0))
    last = cv(MODEL, data, folds=np.where(early, 3, PATIENTS.index % 3 % 2)).iloc[-1]
    assert last.index[last.isna()].tolist() == ["auc", "brier", "oe_ratio"]


def test_the_values_by_chance_are_those_of_every_outcome_paired_with_every_risk():
    few = GUESSES[:25]
    unrelated = few.drop(columns="predicted").merge(few.predicted, how="cross")
    for each in METRICS:
        if each.chance is not None:
            same(metric(unrelated, each.name).estimate, each.chance)


@pytest.mark.filterwarnings("ignore:The calibration intercept and slope")
def test_a_certain_risk_leaves_the_slope_undefined_only_if_it_was_wrong():
    died = GUESSES.index == GUESSES.query("actual == 1 and time < horizon").index[0]
    right, wrong = (GUESSES.assign(predicted=GUESSES.predicted.mask(died, risk)) for risk in (1, 0))
    same(metric(right, "calibration_slope").estimate, metric(GUESSES[~died], "calibration_slope").estimate)
    assert np.isnan(metric(wrong, "calibration_slope").estimate)


def test_a_users_metric_gets_the_times_and_the_status():
    found = metric(GUESSES, lambda actual, predicted: predicted @ (actual.time * actual.status))
    same(found.estimate, PATIENTS.guess @ (PATIENTS.time * PATIENTS.status))
