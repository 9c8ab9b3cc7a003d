"""The AUC and the concordance compare only rows that one fit scored."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from rvalid import *
from tests.reference import SAMPLE, metric, same

RISK = glm("sick ~ u + v", binomial)
PATIENTS = dataset("patients").iloc[::8]


def saved(result):
    return pd.read_csv(io.StringIO(predictions(result).to_csv(index=False)))


def within_folds(table, fold="fold", predicted="predicted"):
    folds = [rows for _, rows in table.groupby(fold) if rows.actual.nunique() == 2]
    pairs = [rows.actual.sum() * (1 - rows.actual).sum() for rows in folds]
    return np.average([roc_auc_score(rows.actual, rows[predicted]) for rows in folds], weights=pairs)


def test_it_is_the_share_of_each_folds_pairs_averaged_over_repeats():
    result = cv(RISK, SAMPLE, reps=3, seed=1)
    wanted = np.mean([within_folds(rows) for _, rows in predictions(result).groupby("rep")])
    same(summary(result, metrics=["auc", "dxy"]).estimate, [wanted, 2 * wanted - 1])
    same(auc(saved(result)).estimate, [wanted])
    assert f"{wanted:.4g}" in repr(result)


def test_folds_in_time_stay_pooled_in_the_result_and_in_its_table():
    result = cv(RISK, SAMPLE, k=2, time="day")
    table = saved(result)
    assert within_folds(table) != pytest.approx(roc_auc_score(table.actual, table.predicted))
    same([auc(result).estimate, auc(table).estimate], [[roc_auc_score(table.actual, table.predicted)]] * 2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"k": "loo"},
        {"k": 35, "reps": 2},
        {"k": "loo", "groups": SAMPLE.sick * 10 + SAMPLE.m},
        {"folds": SAMPLE.sick * 10 + SAMPLE.m},
    ],
    ids=["ten folds", "leave-one-out", "folds of two", "groups of one class", "given folds of one class"],
)
def test_a_model_with_no_predictors_scores_a_half(options):
    result = cv(glm("sick ~ 1", binomial), SAMPLE, seed=1, **options)
    assert [auc(result).estimate.item(), auc(saved(result)).estimate.item()] == [0.5, 0.5]


def test_leave_one_out_is_scored_on_stratified_folds_that_its_table_keeps():
    result = loocv(RISK, SAMPLE)
    table = saved(result)
    assert np.ptp(table.groupby("rvalid_pair_fold").actual.sum()) <= 1
    again = predictions(cv(RISK, SAMPLE, folds=table.rvalid_pair_fold.to_numpy()))
    same(table.rvalid_pair_predicted, again.predicted)
    same(auc(result).estimate, [within_folds(again)])
    pd.testing.assert_frame_equal(saved(table), table)


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize(
    ("model", "data", "options"),
    [
        (multinom("site ~ u"), SAMPLE, {"metrics": "auc"}),
        (multinom("site ~ u"), SAMPLE, {"metrics": "auc", "event": SAMPLE.site[0]}),
        (glm("cbind(wins, trials - wins) ~ u", binomial), SAMPLE, {"metrics": "auc"}),
        (coxph("Surv(years, died) ~ age", horizon=[3, 5]), PATIENTS, {"metrics": ["concordance", "auc"]}),
        (RISK, SAMPLE, {"metrics": "auc", "by": "site"}),
    ],
    ids=["classes", "one of the classes", "trials", "survival", "subgroups"],
)
def test_the_table_of_any_response_gives_the_results_estimate(model, data, options):
    result = loocv(model, data)
    table = saved(result)
    table = table.join(data[["site"]], on="row") if "by" in options else table
    wanted = summary(result, **options).estimate
    assert wanted.notna().all()
    assert (wanted != 0.5).any()
    same(summary(table, **options).estimate, wanted)


def test_a_few_centres_keep_their_own_pairs_and_many_subjects_are_ranked_against_each_other():
    by_centre = loocv(RISK, SAMPLE, groups="site")
    same(auc(by_centre).estimate, [within_folds(predictions(by_centre))])
    rng = np.random.default_rng(0)
    visits = pd.DataFrame({"subject": np.repeat(range(60), 6), "x": np.repeat(rng.normal(size=60), 6)})
    visits["y"] = visits.x + rng.logistic(size=360) > 0
    found = auc(loocv(glm("y ~ x", binomial), visits, groups="subject")).estimate.item()
    assert found == pytest.approx(roc_auc_score(visits.y, visits.x), abs=0.06)


@pytest.mark.parametrize("model", [RISK, glm("cbind(wins, trials - wins) ~ u", binomial)])
def test_a_table_without_those_columns_has_no_auc_and_says_why(model):
    table = predictions(loocv(model, SAMPLE)).filter(regex="^(?!rvalid_pair)")
    with pytest.warns(RvalidWarning, match="no fold of this table has two to compare"):
        assert np.isnan(metric(table, "auc").estimate)


def test_printing_leave_one_out_fits_nothing_more(monkeypatch):
    result = loocv(RISK, SAMPLE)
    monkeypatch.delattr("rvalid.resampling.pairs.run_again")
    assert "log_loss" in repr(result)


def test_the_other_verbs_find_pairs_too():
    result = loocv(RISK, SAMPLE)
    assert importance(result, metric="auc", times=1).importance.notna().all()
    assert heterogeneity(result, by="site", metric="auc").subgroups.item() == 3
    assert learning_curve(glm("sick ~ 1", binomial), SAMPLE, sizes=[1.0], k=70, metric="auc").estimate.item() == 0.5


def test_with_one_centre_in_each_fold_the_error_is_that_of_the_centres_own_values():
    rng = np.random.default_rng(1)
    y = np.tile([0, 1], 200)
    data = pd.DataFrame({"centre": np.arange(400) // 40, "y": y, "x": y + rng.normal(size=400)})
    result = loocv(glm("y ~ x", binomial), data, groups="centre")
    by_centre = [roc_auc_score(own.y, own.x) for _, own in data.groupby("centre")]
    same(auc(result, interval="naive").std_error, [np.std(by_centre, ddof=1) / np.sqrt(10)])
