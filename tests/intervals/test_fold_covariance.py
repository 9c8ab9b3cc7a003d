import numpy as np
import pytest

from rvalid.intervals.fold_covariance import fold_covariance, overstatement, shortfall_bias


@pytest.mark.parametrize("k", [4, 5, 10])
def test_it_is_unbiased_whatever_the_rows_and_columns_add(k):
    rng = np.random.default_rng(k)
    shared = np.triu(rng.normal(size=(3000, k, k)), 1)
    changes = shared + shared.swapaxes(1, 2) + rng.normal(size=(3000, k, k))
    changes += 5 + 10 * rng.normal(size=(3000, k, 1)) + 10 * rng.normal(size=(3000, 1, k))
    changes[:, range(k), range(k)] = 0
    assert fold_covariance(changes) == pytest.approx(k * (k - 1), rel=0.07)


@pytest.mark.parametrize("k", [5, 10])
def test_without_its_overstatement_it_completes_the_variance_of_a_linear_score(k):
    """Each fold is one normal row, whose score is its product with the mean of the rows trained on."""
    rows = np.random.default_rng(k).normal(size=(6000, k, 1))
    others = rows.sum(axis=1, keepdims=True) - rows
    scores = rows * others / (k - 1)
    changes = (rows * (others - rows.swapaxes(1, 2)) / (k - 2) - scores) / k * (1 - np.eye(k))
    missing = scores.mean(axis=1).var() - scores.var() / k
    assert fold_covariance(changes) / overstatement(k, (k - 1) / k) == pytest.approx(missing, rel=0.15)


def test_it_is_never_negative():
    upper = np.triu(np.random.default_rng(0).normal(size=(6, 6)), 1)
    assert fold_covariance((upper - upper.T)[None]) == 0


def test_the_bias_is_exact_on_a_learning_curve_of_one_over_n():
    def error(share):
        return 3 + 2 / share

    changes = (1 - np.eye(10)) * (error(0.8) - error(0.9)) / 10
    for share in (0.5, 0.9, 1):
        assert shortfall_bias(changes[None], share) == pytest.approx(error(share) - error(1))
