"""A bootstrap has one estimate, whichever verb gives it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from rvalid import *
from tests.reference import SAMPLE, metric, same

RISK = glm("sick ~ u + v + site", binomial)
NEAREST = learner("sick ~ u + v", KNeighborsClassifier(3))
BOUNDS = ["conf_low", "conf_high"]


def noise(n, p):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(n, p))).add_prefix("x").assign(y=rng.integers(2, size=n))


@pytest.mark.parametrize(("model", "method"), [(RISK, "optimism"), (NEAREST, "out of bag")])
def test_every_verb_has_the_same_estimate(model, method):
    result = bootstrap(model, SAMPLE.assign(everyone=1), 20, seed=1, metrics=["auc", "sensitivity", "specificity"])
    wanted = optimism(result)
    assert (wanted.method == method).all()
    same(wanted.corrected, wanted.apparent - wanted.optimism)
    for table in (summary(result), summary(result, by="everyone")):
        same(table[["estimate", *BOUNDS]], wanted[["corrected", *BOUNDS]])
    same(summary(result, interval="naive").estimate, wanted.corrected)
    same(auc(result)[["estimate", *BOUNDS]], wanted[["corrected", *BOUNDS]].head(1))
    hit, false_alarm, rejection, miss = confusion(result).n
    same([hit + miss, false_alarm + rejection], [SAMPLE.sick.sum(), 70 - SAMPLE.sick.sum()])
    same([hit / (hit + miss), rejection / (rejection + false_alarm)], wanted.corrected[1:])
    same(decision_curve(result, thresholds=0.2).treat_all, [np.mean(SAMPLE.sick - (1 - SAMPLE.sick) / 4)])


def test_the_net_benefit_is_corrected_as_a_users_own_would_be():
    def net_benefit(actual, predicted):
        return np.mean((predicted >= 0.4) * (actual - (1 - actual) * 0.4 / 0.6))

    result = bootstrap(RISK, SAMPLE, 20, seed=1)
    same(decision_curve(result, thresholds=0.4).net_benefit, optimism(result, metrics=net_benefit).corrected)


def test_a_subgroup_is_corrected_by_its_own_rows():
    """A loss is a mean, so its subgroups' apparent values and out-of-sample values add up to the whole's."""
    result = bootstrap(lm("y ~ u + v"), SAMPLE, 100, seed=1, strata="sick")
    table = summary(result, metrics="mse", by="sick")
    same(np.average(table.estimate, weights=table.n), metric(result, "mse").estimate)
    assert (table.estimate > table.apparent).all()


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize(
    ("model", "data"),
    [(random_forest("y ~ .", ntree=15), noise(200, 5)), (glm("y ~ .", binomial), noise(100, 50))],
    ids=["a forest", "a separated regression"],
)
def test_a_model_that_memorises_noise_is_found_to_know_nothing(model, data):
    row = optimism(bootstrap(model, data, 10, seed=1), metrics="auc").iloc[0]
    assert row.apparent > 0.95
    assert row.conf_low < 0.5 < row.conf_high
    assert (row.corrected, row.method) == (pytest.approx(0.5, abs=0.1), "out of bag")


def test_a_value_that_most_resamples_lack_is_withheld():
    def seldom(actual, predicted):
        return np.mean(predicted) if actual.sum() == SAMPLE.sick.sum() else np.nan

    with pytest.warns(RvalidWarning, match=r"no corrected seldom .* only \d of 40 resamples"):
        row = optimism(bootstrap(RISK, SAMPLE, 40, seed=1), metrics=seldom).iloc[0]
    assert row.resamples > 0
    assert row[["optimism", "corrected", *BOUNDS]].isna().all()


def test_its_saved_table_says_that_it_is_out_of_bag():
    result = bootstrap(RISK, SAMPLE, 20, seed=1)
    row = metric(predictions(result), "auc")
    assert (row.estimate, row.interval) == (optimism(result, metrics="auc").oob[0], "delong, out of bag, as given")


def test_the_variance_of_a_model_that_memorises_adds_that_of_its_fits():
    distinct = SAMPLE.drop_duplicates(["u", "v"])
    result = bootstrap(learner("y ~ u + v", KNeighborsRegressor(1)), distinct, 20, seed=1)
    on_original_rows = result.ssr / len(distinct)  # It makes no error on a row that it drew.
    naive = summary(result, metrics="mse", interval="naive").std_error.item()
    same(metric(result, "mse").std_error ** 2, naive**2 + on_original_rows.var())
