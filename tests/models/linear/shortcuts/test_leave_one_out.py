"""Leave-one-out for a glm in linear time: the bound on each row's error must hold, on hard data too."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from rvalid import *
from rvalid.models.linear.shortcuts import leave_one_out
from rvalid.models.linear.shortcuts.full_fit import FullFit
from rvalid.models.linear.shortcuts.shared_basis import shared_basis
from rvalid.models.linear.shortcuts.taylor_series import TaylorSeries
from tests.reference import same


def random_glm(seed, n):
    """Heavy tails, rare dummies, rare events, strong effects, weights and offsets, in random combinations."""
    rng = np.random.default_rng(seed)
    makers = [rng.normal, rng.lognormal, lambda size: rng.standard_t(3, size), lambda size: rng.random(size) < 0.04]
    x = np.array([np.ones(n), *(makers[i](size=n) for i in rng.integers(4, size=rng.integers(1, 6)))])
    offset = rng.normal(size=n) * rng.choice([0, 0.5])
    eta = rng.choice([-2, 0]) + np.clip(rng.normal(size=len(x)) @ x * rng.choice([0.1, 0.6]), -6, 3) + offset
    weights = rng.choice([0.0, 1, 1, 4], n) if seed % 3 == 0 else np.ones(n)
    if seed % 2:
        return x, rng.poisson(np.exp(eta / 2)).astype(float), weights, offset, poisson
    return x, 1.0 * (rng.random(n) < 1 / (1 + np.exp(-eta))), weights, offset, binomial


def refitted_eta(x, y, weights, offset, family, row):
    used = (weights > 0) & (np.arange(len(y)) != row)
    peer = getattr(sm.families, family.statsmodels)()
    fit = sm.GLM(y[used], x.T[used], peer, offset=offset[used], var_weights=weights[used]).fit(tol=1e-13, maxiter=15)
    return fit.params @ x[:, row] + offset[row]


@pytest.mark.parametrize("seed", range(12))
def test_no_error_exceeds_its_bound(seed):
    x, y, weights, offset, family = problem = random_glm(seed, 1500)
    with np.errstate(all="ignore"):
        full = FullFit(shared_basis(x.copy(), weights, True, 1e-11), y, weights, offset, family, True)
        series = TaylorSeries(full)
        expansion = series.expand()
    bounded = np.flatnonzero(np.isfinite(expansion.error))
    assert len(bounded) > 500
    rows = bounded[np.argsort(expansion.error[bounded])[[-1, -2, -30, -300]]]
    wanted = np.array([refitted_eta(*problem, row) for row in rows])
    assert np.all(np.abs(expansion.eta[rows] - wanted) <= expansion.error[rows] + 1e-11)
    series.refine(expansion, rows)
    assert np.all(np.abs(expansion.eta[rows] - wanted) <= expansion.error[rows] + 1e-11)


@pytest.mark.parametrize("seed", range(16, 24))
def test_the_series_agrees_with_solving_every_fold(seed, monkeypatch):
    x, y, weights, offset, family = random_glm(seed, 1200)
    data = pd.DataFrame(x[1:].T).add_prefix("x").assign(y=y, shift=offset)
    model = glm("y ~ . - shift + offset(shift)", family, weights=weights + 0.5 if family is poisson else None)
    fast = predictions(loocv(model, data)).predicted
    monkeypatch.setattr(leave_one_out, "has_series", lambda *_: False)
    same(fast, predictions(loocv(model, data)).predicted, 2e-8)


def test_with_many_rows_hardly_any_needs_a_visit_to_the_others(monkeypatch):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(20_000, 5))).add_prefix("x")
    data["y"] = rng.random(20_000) < 1 / (1 + np.exp(-data.x0))
    data["site"] = np.where(data.index < 6, "rare", "usual")
    visits = []
    solve_batch, refine = leave_one_out.solve_batch, TaylorSeries.refine
    monkeypatch.setattr(leave_one_out, "solve_batch", lambda *given: visits.extend(given[2]) or solve_batch(*given))
    monkeypatch.setattr(TaylorSeries, "refine", lambda *given: visits.extend(given[2]) or refine(*given))
    assert loocv(glm("y ~ .", binomial), data).method == "exact"
    assert 6 <= len(visits) < 50


def test_a_rate_of_a_half_is_a_half_and_equal_rates_tie():
    cells = {"a": (501, 500), "b": (301, 700), "c": (601, 1400), "d": (333, 778), "e": (666, 1555)}
    data = pd.DataFrame([(g, y) for g, (events, rest) in cells.items() for y in [1] * events + [0] * rest])
    data.columns = ["g", "y"]
    found = data.assign(p=predictions(loocv(glm("y ~ g", binomial), data)).predicted).query("y == 1").groupby("g").p
    assert found.nunique().max() == 1
    assert found.first()[["a", "b", "c"]].tolist() == [0.5, 0.3, 0.3]
