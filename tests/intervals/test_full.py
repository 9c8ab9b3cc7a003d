import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score

from rvalid import *
from rvalid.intervals.fold_covariance import FoldEffects, covariance
from rvalid.intervals.full import with_all_rows
from rvalid.metrics.catalogue import METRICS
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
    data = noise(60, 6, seed=3).eval("x0 = x0 + x1")
    models = {"few": lm("x0 ~ x1"), "all": lm("x0 ~ .")}
    fold = predictions(cv(models["few"], data, k=5, seed=derive_seed(1, 0))).fold.to_numpy() - 1
    few, every = (changes_by_hand(data, columns, fold) for columns in (["x1"], list(data.columns[1:])))
    result = cv(models, data, k=10, seed=1, metrics="r_squared")
    naive = summary(result, interval="naive").std_error ** 2
    added = summary(result).std_error ** 2 - naive
    assert 0.05 < added[1] / naive[1] < 1.4, "the limits on what is added would hide a mistake"
    same(added, np.maximum([covariance(few), covariance(every)], 0) * (3 / 4) ** 2 * 0.8 / 0.9)
    as_one_test_set = compare(predictions(result).drop(columns="fold"), metric="r_squared").iloc[1]
    row = compare(result, metric="r_squared").iloc[1]
    same(row.std_error**2 - as_one_test_set.std_error**2, covariance(every - few) * (3 / 4) ** 2 * 0.8 / 0.9)
    same(row.difference, summary(result).estimate.diff()[1])
    assert row.method == "full"


@pytest.mark.parametrize("share", [0.5, 0.75, 0.9, 1])
@pytest.mark.parametrize(
    ("name", "curve"),
    [
        ("mse", lambda s: np.exp(0.3 / s)),
        ("r_squared", lambda s: 1 - np.exp(-1 + 0.3 / s)),
        ("auc", lambda s: 0.9 - 0.1 / s),
    ],
)
def test_the_bias_is_removed_exactly_from_a_learning_curve_of_one_over_n(name, curve, share):
    changes = (1 - np.eye(5)) * (curve(0.6) - curve(0.8)) / 5
    found = with_all_rows(METRICS[name], curve(share), FoldEffects(curve(0.8), changes, 1), share)
    assert found == pytest.approx(curve(1))


@pytest.mark.parametrize(("k", "name"), [(2, "mse"), (4, "r_squared"), (10, "mse")])
def test_it_holds_the_true_value_and_leans_to_where_the_bias_puts_it(k, name):
    """On noise the true MSE is 1 plus the squared coefficients. Each fold's fit has fewer rows, and does worse."""
    rows = []
    for seed in range(40):
        data = noise(48, 14, seed)
        excess = np.sum(np.linalg.lstsq(sm.add_constant(data.iloc[:, 1:].to_numpy()), data.x0)[0] ** 2)
        row = metric(cv(lm("x0 ~ ."), data, k=k, seed=seed, metrics=name), name)
        better, estimate, worse = row.conf_low, row.estimate, row.conf_high
        if name == "r_squared":
            better, estimate, worse = 1 - worse, 1 - estimate, 1 - better
        rows.append([better <= 1 + excess <= worse, estimate / better > 1.001 * worse / estimate])
    held, leans = np.mean(rows, axis=0)
    assert held >= 0.9
    assert leans > 0.7


def test_given_folds_may_be_blocks():
    data = noise(300, 1, seed=1).assign(ward=np.arange(300) % 15)
    data["y"] = data.x0 + 3 * np.cos(7 * data.ward)
    result = cv(lm("y ~ x1"), data, folds="ward")
    by_ward = result.mse.sem()
    row = metric(result, "mse")
    assert by_ward <= row.std_error < 1.3 * by_ward
    assert metric(result, "mse", interval="naive").std_error < by_ward / 2


def test_given_folds_that_share_nothing_cost_little_width():
    ratios = []
    for seed in range(20):
        given, drawn = (
            metric(cv(lm("x0 ~ x1"), noise(200, 1, seed), **options), "mse")
            for options in ({"folds": np.arange(200) % 10}, {"seed": seed})
        )
        ratios.append((given.conf_high - given.conf_low) / (drawn.conf_high - drawn.conf_low))
    assert 0.97 < np.median(ratios) < 1.1


def test_with_too_few_groups_to_measure_the_covariance_the_variance_is_doubled():
    result = cv(lm("y ~ u"), SAMPLE, k=3, groups="site")
    same(metric(result, "mse").std_error ** 2, 2 * metric(result, "mse", interval="naive").std_error ** 2)


def test_a_subgroup_that_is_everyone_gets_the_interval_of_the_whole():
    result = cv(RISK, SAMPLE.assign(everyone=1), seed=1)
    pd.testing.assert_frame_equal(
        summary(result, by="everyone").loc[:, :"interval"], summary(result).loc[:, :"interval"]
    )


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
    pd.testing.assert_frame_equal(summary(result, metrics=names), full)
    assert (full.std_error >= naive.std_error - 1e-12)[~naive.interval.str.startswith("wilson")].all()


def test_the_shortcut_and_refitting_agree():
    fast, slow = (cv(RISK, SAMPLE, k=3, seed=1, method=method) for method in ("auto", "refit"))
    pd.testing.assert_frame_equal(summary(slow), summary(fast))


def test_leave_one_out_and_out_of_bag_runs_are_served():
    data = noise(40, 8, seed=2)
    for result in (loocv(lm("x0 ~ ."), data), oob(random_forest("x0 ~ x1 + x2", ntree=12), data.head(5), seed=1)):
        naive, full = metric(result, "mse", interval="naive"), metric(result, "mse")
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


def test_a_level_of_two_rows_does_not_stop_it():
    data = SAMPLE.assign(site=["rare", "rare", *SAMPLE.site[2:]])
    assert metric(cv(lm("y ~ u + site"), data, seed=1), "mse", interval="full").interval == "full"


def test_a_users_metric_gets_the_same_covariance_as_its_built_in_twin():
    result = cv(
        lm("x0 ~ ."),
        noise(60, 6, seed=3).eval("x0 = x0 + x1"),
        seed=1,
        metrics=["r_squared", lambda y, p: 1 - np.mean((y - p) ** 2) / y.var()],
    )
    added = summary(result).std_error ** 2 - summary(result, interval="naive").std_error ** 2
    assert added[0] > 0
    same(added[0], added[1])


def test_a_saved_table_cannot_refit_and_says_so():
    saved = predictions(cv(RISK, SAMPLE, seed=1))
    assert metric(saved, "auc").interval == "delong, as given"
    assert metric(predictions(holdout(RISK, SAMPLE, seed=1)), "auc").interval == "delong"
    with pytest.raises(RvalidError, match="needs the result of cv"):
        summary(saved, interval="full")


def test_given_folds_and_a_models_own_seed_decide_the_interval_and_the_test():
    models = {"line": lm("y ~ u"), "forest": random_forest("y ~ u + v", ntree=3, seed=1)}
    first, second = (cv(models, SAMPLE, folds=np.arange(len(SAMPLE)) % 3, seed=seed) for seed in (1, 2))
    same(summary(first).conf_low, summary(second).conf_low)
    same(compare(first).std_error[1], compare(second).std_error[1])


def test_the_interval_of_centres_left_out_reaches_the_auc_across_centres():
    rng = np.random.default_rng(1)
    x = np.repeat(np.linspace(-2, 2, 10), 200) + rng.normal(scale=0.3, size=2000)
    data = pd.DataFrame({"centre": np.arange(2000) // 200, "x": x, "y": rng.logistic(x) > 0})
    found = auc(loocv(glm("y ~ x", binomial), data, groups="centre")).iloc[0]
    across = auc(data.y, data.x).estimate.item()
    assert found.estimate + 5 * found.std_error < across < found.conf_high < across + 3 * found.std_error
