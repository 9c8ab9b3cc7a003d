import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from rvalid import *
from rvalid.intervals.fold_covariance import fold_covariance
from rvalid.rng import derive_seed
from tests.reference import SAMPLE, metric, same

RISK = glm("sick ~ u + v", binomial)
BOUNDS = ["conf_low", "conf_high"]


def noise(n, p, seed):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, p + 1))).add_prefix("x")


def changes_by_hand(data, columns, fold):
    """D(k, l) for R², from scikit-learn's fits and scores."""

    def predicted(k, other):
        train = data[(fold != k) & (fold != other)]
        return LinearRegression().fit(train[columns].to_numpy(), train.x0).predict(data[columns].to_numpy()[fold == k])

    usual = np.empty(len(data))
    for k in range(5):
        usual[fold == k] = predicted(k, k)
    changes = np.zeros((5, 5))
    for k, other in itertools.permutations(range(5), 2):
        changed = usual.copy()
        changed[fold == k] = predicted(k, other)
        changes[k, other] = r2_score(data.x0, changed) - r2_score(data.x0, usual)
    return changes


def test_the_variance_adds_the_covariance_of_fits_made_by_hand():
    data = noise(40, 6, seed=1)
    models = {"few": lm("x0 ~ x1"), "all": lm("x0 ~ .")}
    partitions = predictions(cv(models["few"], data, k=5, reps=3, seed=derive_seed(1, 0, 0))).groupby("rep")
    few, every = (
        np.array([changes_by_hand(data, columns, rows.fold.to_numpy() - 1) for _, rows in partitions])
        for columns in (["x1"], list(data.columns[1:]))
    )
    result = cv(models, data, k=5, seed=1, metrics="r_squared")
    added = summary(result, interval="full").std_error ** 2 - summary(result).std_error ** 2
    assert added[1] > 0.001
    same(added, [fold_covariance(few) * 9 / 16, fold_covariance(every) * 9 / 16])
    as_one_test_set = compare(predictions(result).drop(columns="fold"), metric="r_squared").iloc[1]
    row = compare(result, metric="r_squared", interval="full").iloc[1]
    same(row.std_error**2 - as_one_test_set.std_error**2, fold_covariance(every - few) * 9 / 16)
    same(row.difference, summary(result).estimate.diff()[1])
    assert row.method == "full"


def test_it_holds_the_true_error_where_the_default_does_not():
    held = []
    for seed in range(80):
        data = noise(40, 14, seed)
        slopes = np.linalg.lstsq(sm.add_constant(data.iloc[:, 1:].to_numpy()), data.x0)[0]
        result = cv(lm("x0 ~ ."), data, seed=seed, metrics="r_squared")
        rows = [summary(result, interval=interval).iloc[0] for interval in ("naive", "full")]
        held.append([row.conf_low <= -slopes @ slopes <= row.conf_high for row in rows])
    naive, full = np.mean(held, axis=0)
    assert naive < 0.85
    assert full > 0.9


@pytest.mark.parametrize(
    "options",
    [
        {"k": 2},
        {"k": 4, "reps": 2, "strata": "sick"},
        {"k": 5, "groups": np.arange(70) // 2},
        {"k": "loo", "groups": np.arange(70) % 6},
        {"folds": np.arange(70) % 3},
        {"k": 5, "sampling_weights": "wt"},
    ],
    ids=["halves", "repeats and strata", "groups", "six groups", "given folds", "weights"],
)
def test_every_metric_gets_bounds_about_its_estimate(options):
    result = cv(RISK, SAMPLE, seed=1, **options)
    names = ["accuracy", "precision", "f1", "kappa", "auc", "average_precision"]
    names += ["brier", "log_loss", "calibration_slope", "calibration_intercept", "rmse", "ssr", "r_squared"]
    naive, full = (summary(result, metrics=names, interval=interval) for interval in ("naive", "full"))
    pd.testing.assert_series_equal(full.estimate, naive.estimate)
    assert full.interval.str.startswith("full").all()
    assert ((full.conf_low < full.estimate) & (full.estimate < full.conf_high)).all()
    assert (full.std_error >= naive.std_error - 1e-12)[~naive.interval.str.startswith("wilson")].all()


def test_the_shortcut_and_refitting_agree_and_refits_are_made_once(monkeypatch):
    fast, slow = (cv(RISK, SAMPLE, k=3, seed=1, method=method) for method in ("auto", "refit"))
    wanted = summary(fast, interval="full")
    pd.testing.assert_frame_equal(summary(slow, interval="full"), wanted)
    monkeypatch.delattr("rvalid.intervals.fold_pairs.run_again")
    pd.testing.assert_frame_equal(summary(slow, interval="full"), wanted)


def test_leave_one_out_and_out_of_bag_runs_are_served():
    data = noise(40, 8, seed=2)
    for result in (loocv(lm("x0 ~ ."), data), oob(random_forest("x0 ~ x1 + x2", ntree=12), data.head(5), seed=1)):
        naive, full = metric(result, "mse"), metric(result, "mse", interval="full")
        assert full.interval == "full"
        assert full.std_error >= naive.std_error


def test_a_holdout_gains_no_variance_and_a_proportion_keeps_wilsons_bounds():
    result = holdout(RISK, SAMPLE, 0.4, seed=1)
    same(metric(result, "brier", interval="full").std_error, metric(result, "brier").std_error)
    slope = metric(result, "calibration_slope", interval="full")
    same(slope.conf_high - slope.estimate, slope.estimate - slope.conf_low)
    row = metric(result, "accuracy", interval="full")
    wilson = stats.binomtest(round(row.estimate * row.n), row.n).proportion_ci(method="wilson")
    np.testing.assert_allclose(row[BOUNDS].astype(float), wilson, atol=0.004)


def test_no_interval_collapses_where_a_class_is_never_called_or_never_missed():
    never = summary(cv(RISK, SAMPLE, seed=1), metrics=["f1", "recall", "kappa"], threshold=0.999, interval="full")
    assert (never.estimate == 0).all()
    assert (never.conf_high > 0.05).all()
    apart = SAMPLE.assign(u=SAMPLE.sick + SAMPLE.v / 100)
    perfect = metric(cv(lm("sick ~ u"), apart, seed=1), "auc", interval="full")
    assert perfect.conf_low < 0.95 < perfect.estimate == 1


def test_a_metric_with_bounds_of_its_own_keeps_their_shape():
    result = holdout(RISK, SAMPLE, 0.5, seed=1, metrics=["ici", "oe_ratio"])
    naive = summary(result)
    full = summary(result, interval="full")
    assert full.conf_low[0] == naive.conf_low[0] == 0
    assert full.conf_high[0] >= naive.conf_high[0]
    same(full.conf_low[1] * full.conf_high[1], full.estimate[1] ** 2)


def test_the_bounds_of_an_auc_reach_past_the_bias_of_pooling():
    """With no predictor the true AUC is a half, but leaving out an event lowers its prediction."""
    with pytest.warns(RvalidWarning):
        row = metric(loocv(glm("sick ~ 1", binomial), SAMPLE), "auc", interval="full")
    assert row.estimate == 0
    assert row.conf_high > 0.5


def test_a_level_of_two_rows_does_not_stop_it():
    data = SAMPLE.assign(site=["rare", "rare", *SAMPLE.site[2:]])
    assert metric(cv(lm("y ~ u + site"), data, seed=1), "mse", interval="full").interval == "full"


def test_a_users_metric_gets_the_same_covariance_as_its_built_in_twin():
    result = cv(lm("x0 ~ ."), noise(40, 6, seed=1), k=5, seed=1, metrics=["r_squared", r2_score])
    added = summary(result, interval="full").std_error ** 2 - summary(result).std_error ** 2
    same(added[0], added[1])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bootstrap(RISK, SAMPLE, 3, seed=1), "optimism"),
        (lambda: cv(lm("y ~ u"), SAMPLE, k=2, time="day"), "train on all the other rows, not forward"),
        (lambda: cv(lm("y ~ u"), SAMPLE, k=3, groups="site"), "at least 4 groups, but there are 3"),
        (lambda: predictions(cv(RISK, SAMPLE)), "needs the result of cv"),
    ],
    ids=range(4),
)
def test_refusals(make, message):
    with pytest.raises(RvalidError, match=message):
        summary(make(), interval="full")
