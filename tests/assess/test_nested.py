import numpy as np
import pandas as pd
import pytest

from rvalid import *
from rvalid.rng import derive_seed
from tests.reference import SAMPLE, metric, same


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
    naive, nested = metric(result, "mse"), metric(result, "mse", interval="nested", nested_reps=3)
    se = np.clip(np.sqrt(max(squared_error, 0) * (k - 1) / k), naive.std_error, naive.std_error * np.sqrt(k))
    centre = np.mean(inner) - (1 + (k - 2) / k) * (np.mean(inner) - pd.concat(outer).mean())
    same([nested.std_error, (nested.conf_low + nested.conf_high) / 2], [se, centre])
    assert (nested.estimate, nested.interval) == (naive.estimate, "nested")


def test_it_is_wider_where_rows_are_few_for_the_predictors():
    ratios = []
    for seed in range(6):
        result = cv(
            lm("x0 ~ ."), pd.DataFrame(np.random.default_rng(seed).normal(size=(100, 21))).add_prefix("x"), seed=seed
        )
        ratios.append(metric(result, "mse", interval="nested").std_error / metric(result, "mse").std_error)
    assert min(ratios) >= 1
    assert 1.1 < np.mean(ratios) < 1.6


@pytest.mark.parametrize("groups", [None, np.arange(70) // 2], ids=["rows", "groups"])
def test_both_paths_agree_and_other_metrics_keep_their_own_interval(groups):
    runs = (
        cv(glm("sick ~ u", binomial), SAMPLE, k=3, seed=1, groups=groups, method=method) for method in ("auto", "refit")
    )
    fast, slow = (summary(run, metrics=["brier", "accuracy", "auc"], interval="nested", nested_reps=3) for run in runs)
    pd.testing.assert_frame_equal(fast, slow)
    assert fast.interval.str.removesuffix(", clustered").tolist() == ["nested", "nested", "delong"]
