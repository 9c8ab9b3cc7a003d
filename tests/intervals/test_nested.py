import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from rvalid import *
from rvalid.rng import derive_seed
from tests.reference import AUTO, SAMPLE, metric, same


def test_the_interval_is_the_papers_algorithm_run_by_hand():
    k, model = 4, lm("y ~ u + v + site")
    folds = predictions(cv(model, SAMPLE, k=k, reps=3, seed=derive_seed(1, 0, 0)))
    inner, outer = [], []
    for (_, fold), rows in folds.groupby(["rep", "fold"]):
        labels = folds[folds.rep == rows.rep.iloc[0]].fold.to_numpy()
        inner.append(metric(cv(model, SAMPLE[labels != fold], folds=labels[labels != fold]), "mse").estimate)
        outer.append((rows.actual - rows.predicted) ** 2)
    squared_error = np.mean([(a - b.mean()) ** 2 - b.var() / len(b) for a, b in zip(inner, outer, strict=True)])
    result = cv(model, SAMPLE, k=k, seed=1)
    naive, nested = metric(result, "mse", interval="naive"), metric(result, "mse", interval="nested", nested_reps=3)
    se = np.clip(np.sqrt(max(squared_error, 0) * (k - 1) / k), naive.std_error, naive.std_error * np.sqrt(k))
    centre = np.mean(inner) - (1 + (k - 2) / k) * (np.mean(inner) - pd.concat(outer).mean())
    same([nested.std_error, (nested.conf_low + nested.conf_high) / 2], [se, centre])
    assert (nested.estimate, nested.interval) == (naive.estimate, "nested")


def test_the_errors_of_rmse_and_ssr_match_the_bounds_of_mse():
    result = cv(lm("mpg ~ horsepower"), AUTO, k=4, seed=1)
    mse, rmse, ssr = (metric(result, name, interval="nested", nested_reps=5) for name in ("mse", "rmse", "ssr"))
    bounds = ["conf_low", "conf_high"]
    same(rmse[bounds] ** 2, mse[bounds])
    same(ssr[bounds] / len(AUTO), mse[bounds])
    for row in (mse, rmse, ssr):
        assert row.std_error == pytest.approx((row.conf_high - row.conf_low) / (2 * stats.norm.ppf(0.975)), rel=0.02)


def test_a_folds_own_noise_is_statsmodels_clustered_variance():
    k, model = 4, lm("y ~ u + v + site + dose")
    data = SAMPLE.assign(team=np.arange(70) // 2)
    folds = predictions(cv(model, data, k=k, reps=3, groups="team", seed=derive_seed(3, 0, 0)))
    excesses = []
    for (rep, fold), rows in folds.groupby(["rep", "fold"]):
        rest = folds[(folds.rep == rep) & (folds.fold != fold)]
        inner = metric(cv(model, data.loc[rest.row], folds=rest.fold.to_numpy()), "mse").estimate
        losses = ((rows.actual - rows.predicted) ** 2).to_numpy()
        outer = sm.OLS(losses, np.ones(len(rows))).fit(cov_type="cluster", cov_kwds={"groups": rows.group.to_numpy()})
        excesses.append((inner - outer.params[0]) ** 2 - outer.bse[0] ** 2)
    wanted = np.sqrt(np.mean(excesses) * (k - 1) / k)
    result = cv(model, data, k=k, groups="team", seed=3)
    assert 1 < wanted / metric(result, "mse", interval="naive").std_error < np.sqrt(k), (
        "the limits on the error would hide a mistake"
    )
    same(metric(result, "mse", interval="nested", nested_reps=3).std_error, wanted)


def test_it_is_wider_where_rows_are_few_for_the_predictors():
    ratios = []
    for seed in range(6):
        result = cv(
            lm("x0 ~ ."), pd.DataFrame(np.random.default_rng(seed).normal(size=(100, 21))).add_prefix("x"), seed=seed
        )
        ratios.append(
            metric(result, "mse", interval="nested").std_error / metric(result, "mse", interval="naive").std_error
        )
    assert min(ratios) >= 1
    assert 1.1 < np.mean(ratios) < 1.6


@pytest.mark.parametrize("groups", [None, np.arange(70) // 2], ids=["rows", "groups"])
def test_both_paths_agree_and_other_metrics_keep_the_default_interval(groups):
    runs = (
        cv(glm("sick ~ u", binomial), SAMPLE, k=3, seed=1, groups=groups, method=method) for method in ("auto", "refit")
    )
    fast, slow = (summary(run, metrics=["brier", "accuracy", "auc"], interval="nested", nested_reps=3) for run in runs)
    pd.testing.assert_frame_equal(fast, slow)
    assert fast.interval.str.removesuffix(", clustered").tolist() == ["nested", "nested", "full"]
