from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from rvalid.metrics import for_survival
from rvalid.metrics.catalogue import by_name
from rvalid.results.sources import held_out_of
from tests.reference import metric, same
from tests.reference.survival import GUESSES, HORIZON, PATIENTS, R, guesses

METRICS = [each for each in for_survival.METRICS if each.suits == "survival"]
NAMES = [each.name for each in METRICS]
DISTANCES = ("ici", "e90", "emax")
MODEL = coxph("Surv(time, status) ~ age + marker", horizon=HORIZON)
COMPETING = coxph("Surv(time, cause) ~ age + marker", horizon=HORIZON, event=1)


def cases_of(table):
    return held_out_of(table)[0].pooled()


@pytest.mark.parametrize(("time", "answers"), [("time", "guess"), ("exact", "guess_untied")])
def test_the_metrics_and_their_errors_are_those_of_survival_and_riskregression(time, answers):
    table, wanted = summary(GUESSES.assign(time=PATIENTS[time])).set_index("metric"), R[answers]
    same(table.estimate, [np.ravel(wanted[name])[0] for name in table.index], 1e-7)
    same(table.std_error["concordance"], wanted["concordance"][1])
    # riskRegression takes the censoring weights' influence from the Nelson-Aalen estimate.
    same(table.std_error[["auc", "brier"]], [wanted["auc"][1], wanted["brier"][1]], 1e-3)
    same(table.std_error["calibration_slope"], wanted["calibration_slope"][1] * np.sqrt(120 / 119), 1e-6)


def test_sampling_weights_are_rs_case_weights():
    weighted, wanted = guesses(sampling_weights="wt"), R["weighted"]
    ratio = wanted["risk"] / np.average(PATIENTS.guess, weights=PATIENTS.wt)
    table = summary(weighted, metrics=["concordance", "calibration_slope", "oe_ratio"])
    same(table.estimate, [wanted["concordance"], wanted["calibration_slope"], ratio], 1e-7)


def test_a_weight_counts_as_that_many_cases():
    counted = summary(guesses(counts="copies"), metrics=["auc", "brier", "oe_ratio", "dxy", "uno_c"])
    repeated = summary(guesses(PATIENTS.iloc[np.repeat(range(120), PATIENTS.copies)]), metrics=list(counted.metric))
    same(counted.estimate, repeated.estimate)
    same(counted.std_error[:4], repeated.std_error[:4])


def test_without_censoring_the_metrics_at_the_horizon_are_those_of_two_classes():
    names = ["auc", "brier", "scaled_brier", "oe_ratio"]
    binary = pd.DataFrame({"actual": PATIENTS.time <= HORIZON, "predicted": PATIENTS.guess})
    same(summary(GUESSES.assign(actual=1), metrics=names).estimate, summary(binary, metrics=names).estimate)


@pytest.mark.parametrize(("time", "answers"), [("time", "tied"), ("exact", "untied")])
def test_unos_concordance_and_its_error_are_rs(time, answers):
    same(metric(guesses(time=time), "uno_c")[["estimate", "std_error"]], R["uno"][answers])


def test_unos_concordance_takes_sampling_weights_as_r_does():
    same(metric(guesses(sampling_weights="wt"), "uno_c").estimate, R["uno"]["weighted"])


def test_the_slopes_likelihood_error_is_that_of_coxph():
    same(by_name("calibration_slope", "survival").likelihood_error(cases_of(GUESSES)), R["slope_error"], 1e-7)


@pytest.mark.parametrize("time", ["time", "exact"])
def test_the_metrics_under_competing_risks_are_rs(time):
    table, wanted = summary(guesses(actual="cause", time=time, event=1)).set_index("metric"), R["competing"][time]
    wanted = wanted | {"oe_ratio": [wanted["risk"][0] / PATIENTS.guess.mean()]}
    same(table.estimate, [wanted[name][0] for name in table.index], 1e-7)
    same(table.std_error["concordance"], wanted["concordance"][1])
    same(table.std_error[["auc", "brier"]], [wanted["auc"][1], wanted["brier"][1]], 1e-3)
    same(table.std_error["calibration_slope"], wanted["calibration_slope"][1] * np.sqrt(120 / 119), 1e-6)


def test_true_risks_are_calibrated_when_a_predictor_raises_both_hazards():
    rng = np.random.default_rng(3)
    hazard = 0.9 * np.exp(0.8 * rng.normal(size=20_000))
    ended, lost = rng.exponential(1 / hazard), rng.uniform(0, 2, len(hazard))
    status = (ended < lost) * rng.choice([1, 2, 2], len(hazard))
    cohort = {"status": status, "time": np.minimum(ended, lost), "guess": -np.expm1(-hazard) / 3}
    table = summary(guesses(cohort, horizon=1, event=1), metrics=["oe_ratio", "calibration_slope"])
    assert (table.std_error < 0.05).all()
    assert (abs(table.estimate - 1) < 2 * table.std_error).all()


# Uno's error and that of the pseudo-values' slope take the censoring as given, as R's do.
@pytest.mark.parametrize(
    ("status", "name"),
    [("status", name) for name in NAMES if name not in (*DISTANCES, "uno_c")]
    + [("cause", name) for name in ("concordance", "auc", "brier", "scaled_brier", "oe_ratio")],
)
def test_an_influence_is_the_derivative_by_a_cases_weight(status, name):
    each = by_name(name, "survival")
    cases = cases_of(guesses(actual=status, event=1).assign(rep=np.arange(120) % 2))
    cases = replace(cases, sampling=PATIENTS.wt.to_numpy(), fit=2 * cases.part + np.arange(120) // 60)
    influence = each.influence(cases)
    for i in range(0, 120, 13):
        nudged = replace(cases, sampling=cases.sampling + 1e-5 * (np.arange(120) == i))
        np.testing.assert_allclose(influence[i], (each(nudged) - each(cases)).sum() / 1e-5, 1e-3, 1e-6)


@pytest.mark.parametrize("name", ["concordance", "dxy", "uno_c", "auc"])
def test_predictions_of_different_fits_are_never_ranked_against_each_other(name):
    each, fit = by_name(name, "survival"), np.arange(120) % 3
    cases = replace(cases_of(guesses(actual="cause", event=1)), fit=fit)
    shifted = replace(cases, predicted=(cases.predicted + fit) / 3)
    same(each(shifted), each(cases))
    assert abs(each(replace(shifted, fit=None)) - each(cases)) > 0.05


@pytest.mark.parametrize("model", [MODEL, COMPETING])
def test_a_fold_is_scored_as_if_it_stood_alone(model):
    result = cv(model, PATIENTS, k=2, seed=1, metrics=NAMES)
    for fold, rows in predictions(result).groupby("fold"):
        cases = cases_of(rows)
        same(result[NAMES].iloc[fold - 1], [each(cases)[0] for each in METRICS], 1e-7)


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
    unrelated = few.drop(columns="predicted").merge(few.predicted, how="cross").assign(row=range(625))
    for each in METRICS:
        if each.chance is not None:
            same(metric(unrelated, each.name).estimate, each.chance)


def test_a_certain_risk_leaves_the_slope_undefined_only_if_it_was_wrong():
    died = GUESSES.index == GUESSES.query("actual == 1 and time < horizon").index[0]
    right, wrong = (GUESSES.assign(predicted=GUESSES.predicted.mask(died, risk)) for risk in (1, 0))
    same(metric(right, "calibration_slope").estimate, metric(GUESSES[~died], "calibration_slope").estimate)
    with pytest.warns(RvalidWarning, match="undefined"):
        assert np.isnan(metric(wrong, "calibration_slope").estimate)


def test_a_users_metric_gets_the_times_and_the_status():
    found = metric(GUESSES, lambda actual, predicted: predicted @ (actual.time * actual.status))
    same(found.estimate, PATIENTS.guess @ (PATIENTS.time * PATIENTS.status))


@pytest.mark.parametrize("status", ["status", "cause"])
def test_the_closed_forms_for_no_information_are_those_of_every_outcome_paired_with_every_risk(status):
    few = guesses(PATIENTS[:25], actual=status, time="exact", event=1)
    unrelated = cases_of(few.drop(columns="predicted").merge(few.predicted, how="cross").assign(row=range(625)))
    for name in ("brier", "scaled_brier", "oe_ratio"):
        each = by_name(name, "survival")
        same(each.no_information(cases_of(few)), each(unrelated)[0])
    ici = by_name("ici", "survival")
    # The curve's baseline is Nelson and Aalen's, which is near the observed risk and not equal to it.
    same(ici.no_information(cases_of(few)), ici(unrelated)[0], 0.01)
