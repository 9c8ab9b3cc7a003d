"""The elastic net's solvers, on arrays."""

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

from rvalid import binomial, gaussian, poisson
from rvalid.models.glmnet.path import path_through, solver_for, whole_path
from rvalid.models.glmnet.problem import Problem, moments_of, pooled
from tests.reference import same


def problem_of(seed, family, n, p, alpha):
    random = np.random.default_rng(seed)
    columns = random.normal(size=(p, n)) + random.normal(size=n)
    mean = family.curve.inverse(columns[0] / 2 - columns[1] / 2)
    y = {
        gaussian: random.normal(mean),
        binomial: 1.0 * (random.random(n) < mean),
        poisson: 1.0 * random.poisson(abs(mean)),
    }
    return Problem(columns, y[family], random.uniform(0.5, 2, n), np.zeros(n), family, alpha)


@pytest.mark.parametrize(("n", "p"), [(60, 8), (20, 90)])
def test_the_lasso_is_scikit_learns_on_standardised_columns(n, p):
    problem = problem_of(1, gaussian, n, p, 1.0)
    spread = np.sqrt(np.diag(np.cov(problem.columns, aweights=problem.weights, bias=True)))
    peer = ElasticNet(0.08, l1_ratio=1, tol=1e-13, max_iter=10**6)
    peer.fit(problem.columns.T / spread, problem.y, problem.weights)
    path = path_through(solver_for(problem), problem, [0.08])
    same(path.slopes[0], peer.coef_ / spread, 1e-7)
    same(path.intercepts[0], peer.intercept_, 1e-7)


@pytest.mark.parametrize("family", [gaussian, binomial, poisson])
@pytest.mark.parametrize(("n", "p", "alpha"), [(50, 6, 1.0), (20, 70, 1.0), (20, 70, 0.1)])
def test_a_fit_does_not_depend_on_the_way_to_its_penalty(family, n, p, alpha):
    problem = problem_of(2, family, n, p, alpha)
    path = whole_path(solver_for(problem), problem)
    place = len(path.penalties) // 2
    direct = path_through(solver_for(problem), problem, [path.penalties[place]])
    assert path.converged
    assert not path.slopes[0].any()
    assert np.all(np.diff(path.explained) > -1e-9)
    same(direct.slopes[0], path.slopes[place], 1e-6)


def test_a_copied_column_gets_nothing_and_a_constant_one_is_passed_over():
    plain = problem_of(3, gaussian, 40, 3, 1.0)
    columns = np.vstack([plain.columns, plain.columns[0], np.full(40, 0.1)])
    padded = Problem(columns, plain.y, plain.weights, plain.offset, gaussian, 1.0)
    wanted = path_through(solver_for(plain), plain, [0.01]).slopes[0]
    same(path_through(solver_for(padded), padded, [0.01]).slopes[0], [*wanted, 0, 0])


def test_pooled_moments_are_those_of_all_the_rows():
    problem = problem_of(4, gaussian, 30, 4, 1.0)
    together = pooled([moments_of(problem.take(rows)) for rows in np.array_split(np.arange(30), 4)])
    block = np.vstack([problem.columns, problem.y])
    same(together.products / together.weight, np.cov(block, aweights=problem.weights, bias=True))
