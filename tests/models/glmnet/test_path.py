"""The elastic net's solver, on arrays."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

from rvalid import RvalidError, binomial, gaussian, poisson
from rvalid.models.glmnet import newton
from rvalid.models.glmnet.glm import GlmProblem
from rvalid.models.glmnet.least_squares import moments_of, pooled
from rvalid.models.glmnet.path import fits_at, whole_paths
from tests.reference import same

every_family = pytest.mark.parametrize("family", [gaussian, binomial, poisson], ids=lambda family: family.name)


def problem_of(seed, family, n, p, intercept=True):
    random = np.random.default_rng(seed)
    columns = random.normal(size=(p, n)) + random.normal(size=n)
    mean = family.curve.inverse(columns[0] / 2 - columns[1] / 2)
    y = {
        gaussian: random.normal(mean),
        binomial: 1.0 * (random.random(n) < mean),
        poisson: 1.0 * random.poisson(abs(mean)),
    }[family]
    weights, offset = random.uniform(0.5, 2, n), random.normal(0, 0.2, n)
    return GlmProblem(columns=columns, y=y, weights=weights, offset=offset, family=family, intercept=intercept)


def spread_of(problem):
    return np.sqrt(np.diag(np.cov(problem.columns, aweights=problem.weights, bias=True)))


@pytest.mark.parametrize(("n", "p"), [(60, 8), (20, 90)])
def test_the_lasso_is_scikit_learns_on_standardised_columns(n, p):
    problem = problem_of(1, gaussian, n, p)
    peer = ElasticNet(0.08, l1_ratio=1, tol=1e-13, max_iter=10**6)
    peer.fit(problem.columns.T / spread_of(problem), problem.y - problem.offset, problem.weights)
    fit = fits_at(problem, 1.0, [0.08])[0.08]
    same(fit.slopes, peer.coef_ / spread_of(problem), 1e-7)
    same(fit.intercept, peer.intercept_, 1e-7)


@every_family
@pytest.mark.parametrize(
    ("n", "p", "alpha", "intercept"),
    [(50, 6, 1, True), (50, 6, 0.5, False), (20, 70, 1, True), (20, 70, 0.1, True), (20, 30, 0, True)],
)
def test_every_fit_of_a_batch_meets_the_conditions_for_a_minimum(family, n, p, alpha, intercept):
    problem = problem_of(2, family, n, p, intercept)
    training = [np.arange(n), np.arange(n - 4), np.arange(3, n)]
    for rows, path in zip(training, whole_paths(problem, problem.loss(training), alpha), strict=True):
        own = replace(problem, weights=problem.weights * np.isin(np.arange(n), rows)).with_weight()
        shares = own.weights / own.weights.sum()
        residuals = shares * (own.y - family.curve.inverse(path.links(own.columns, path.penalties) + own.offset))
        unit = np.sqrt(np.sum(residuals[0] ** 2 / shares)) if family == gaussian else 1
        beta, penalty = path.slopes * spread_of(own), path.penalties[:, None]
        pull = residuals @ own.columns.T / spread_of(own) - (1 - alpha) * penalty * beta / unit
        excess = np.where(beta == 0, abs(pull) - alpha * penalty, abs(pull - alpha * penalty * np.sign(beta)))
        assert len(path.penalties) > 30
        assert not beta[0].any()
        assert excess[1:].max() < 1e-7
        assert abs(residuals.sum(axis=1) if intercept else path.intercepts).max() < 1e-7


@every_family
def test_a_wild_value_in_rows_that_a_fit_omits_does_not_reach_it(family):
    problem = problem_of(5, family, 30, 40)
    wild = replace(problem, columns=np.where(np.arange(30) == 0, 1e12, problem.columns))
    plain, spoiled = (whole_paths(each, each.loss([np.arange(1, 30)]), 1.0)[0] for each in (problem, wild))
    same(spoiled.slopes, plain.slopes, 1e-6)


@every_family
def test_a_copied_column_gets_nothing_and_a_constant_one_is_passed_over(family):
    plain = problem_of(3, family, 40, 3)
    padded = replace(plain, columns=np.vstack([plain.columns, plain.columns[0], np.full(40, 0.1)]))
    same(fits_at(padded, 1.0, [0.01])[0.01].slopes, [*fits_at(plain, 1.0, [0.01])[0.01].slopes, 0, 0])


@pytest.mark.parametrize("alpha", [0.0, 1.0])
def test_a_response_far_from_zero_has_the_same_slopes(alpha):
    near = problem_of(6, gaussian, 30, 40)
    far = replace(near, y=near.y + 1e7)
    same(fits_at(far, alpha, [0.05])[0.05].slopes, fits_at(near, alpha, [0.05])[0.05].slopes, 1e-6)


def test_a_fit_that_does_not_converge_is_refused_and_ends_a_path(monkeypatch):
    problem = problem_of(3, binomial, 40, 3)
    monkeypatch.setattr(newton, "_MAX_STEPS", 1)
    assert len(whole_paths(problem, problem.loss([problem.all_rows]), 1.0)[0].penalties) == 1
    with pytest.raises(RvalidError, match=r"did not converge at s=0\.01"):
        fits_at(problem, 1.0, [0.01])


def test_pooled_moments_are_those_of_all_the_rows():
    problem = problem_of(4, gaussian, 30, 4)
    parts = np.array_split(np.arange(30), 4)
    together = pooled([moments_of(problem.columns[:, rows], problem.weights[rows]) for rows in parts])
    same(together.products / together.weight, np.cov(problem.columns, aweights=problem.weights, bias=True))
