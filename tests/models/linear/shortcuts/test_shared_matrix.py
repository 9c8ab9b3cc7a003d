"""Least squares on one matrix, with large folds laid end to end, gives what refitting gives."""

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from rvalid.models.linear.shortcuts import downdates, folds, shared_matrix
from tests.reference import same

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")


def simulate(n):
    rng = np.random.default_rng(n)
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "z", "y"])
    lone = np.where(data.index == 5, 1, 1e-7 * rng.normal(size=n))
    return data.assign(g=rng.choice(list("abc"), n), w=rng.integers(0, 4, n), lone=lone, row=data.index)


@pytest.fixture(autouse=True)
def _few_rows_are_many(monkeypatch):
    monkeypatch.setattr(shared_matrix, "LARGE_FOLD", 300)
    monkeypatch.setattr(downdates, "LARGE_FOLD", 300)


def agrees_with_refitting(model, n, k):
    quick, slow = (cv(model, simulate(n), k=k, seed=1, method=method) for method in ("auto", "refit"))
    same(predictions(quick).predicted, predictions(slow).predicted, 1e-8)
    same(summary(quick, metrics="mse").apparent, summary(slow, metrics="mse").apparent)


@pytest.mark.parametrize(("n", "k"), [(2500, 4), (30, "loo")])
@pytest.mark.parametrize(
    "model",
    [
        lm("y ~ x * g + offset(z)", weights="w"),
        lm("y ~ 0 + x + g"),
        lm("I(y + 1e6) ~ I(x + 100) + I(1e9 * z)"),
        lm("y ~ 1"),
    ],
)
def test_easy_cases_are_all_solved_on_it(model, n, k, monkeypatch):
    monkeypatch.delattr(folds, "solve_fold_by_fold")
    agrees_with_refitting(model, n, k)


@pytest.mark.parametrize(("n", "k"), [(1100, 3), (14, 14)])
@pytest.mark.parametrize(
    "terms", ["x + I(2 * x)", "x + I(x + z / 1e5)", "z + I(x + 1e9)", "lone", "I(row == 5)", "ns(x, 2)", "I(0 * x)"]
)
def test_hard_cases_agree_too(terms, n, k):
    agrees_with_refitting(lm(f"y ~ {terms}"), n, k)


def test_equal_rows_in_a_fold_get_equal_predictions():
    found = predictions(cv(lm("y ~ g * I(x > 0)"), simulate(2500), k=4, seed=1))
    assert found.groupby("fold").predicted.nunique().tolist() == [6] * 4
