import numpy as np
import pandas as pd
import pytest

from rvalid import *
from rvalid.intervals import fold_covariance
from rvalid.intervals.fold_covariance import covariance
from tests.reference import SAMPLE, metric


@pytest.mark.parametrize("k", [4, 5, 10])
def test_it_is_unbiased_whatever_the_rows_and_columns_add(k):
    rng = np.random.default_rng(k)
    shared = np.triu(rng.normal(size=(3000, k, k)), 1)
    changes = shared + shared.swapaxes(1, 2) + rng.normal(size=(3000, k, k))
    changes += 5 + 10 * rng.normal(size=(3000, k, 1)) + 10 * rng.normal(size=(3000, 1, k))
    changes[:, range(k), range(k)] = 0
    assert np.mean([covariance(each) for each in changes]) == pytest.approx(k * (k - 1), rel=0.07)


@pytest.fixture
def refits(monkeypatch):
    """The numbers of folds and of rows in each further solving of a run."""
    calls = []
    solve = fold_covariance.pair_fits.__globals__["run_again"]

    def counting(run, **changes):
        calls.append((len(changes["splits"]), changes["splits"].n))
        return solve(run, **changes)

    monkeypatch.setattr("rvalid.intervals.fold_pairs.run_again", counting)
    return calls


def test_fifteen_fits_serve_every_verb_and_printing_makes_none(refits):
    result = cv({"u": glm("sick ~ u", binomial), "v": glm("sick ~ v", binomial)}, SAMPLE, seed=1, method="refit")
    repr(result)
    summary(result, interval="naive")
    assert refits == []
    for verb in (summary, auc, compare, lambda x: summary(x, by="site")):
        verb(result)
    assert refits == [(15, 70), (15, 70)]


def test_a_run_without_a_seed_has_the_same_interval_every_time():
    first, second = (summary(loocv(glm("sick ~ u + v", binomial), SAMPLE)) for _ in range(2))
    pd.testing.assert_frame_equal(first, second)


def test_many_rows_are_sampled_unless_the_model_is_flexible(refits, monkeypatch):
    monkeypatch.setattr(fold_covariance, "_MOST_ROWS", 100)
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 11))).add_prefix("x")
    result = cv(lm("x0 ~ ."), data, seed=1)
    full, naive = (summary(result, metrics=["mse", "ssr"], interval=interval) for interval in ("auto", "naive"))
    assert (full.std_error / naive.std_error).between(1, 1.03).all()
    assert full.std_error[1] == pytest.approx(2000 * full.std_error[0])
    metric(cv(random_forest("x0 ~ x1", ntree=1), data.head(150), k=2, seed=1), "mse")
    assert refits == [(15, 100), (15, 150)]
