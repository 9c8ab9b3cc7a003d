import numpy as np
import pytest
from numpy.testing import assert_allclose

from rvalid import Gamma, binomial, gaussian, poisson, quasipoisson
from rvalid.models.gam.criteria import CRITERIA, Sensitivity
from rvalid.models.gam.penalised import PenalisedProblem


@pytest.mark.parametrize("method", CRITERIA)
@pytest.mark.parametrize(
    "family", [gaussian, binomial(link="probit"), poisson, quasipoisson, Gamma(link="log")], ids=repr
)
def test_the_derivatives_are_those_of_the_criterion(family, method):
    rng = np.random.default_rng(3)
    n = 60
    columns = np.vstack([np.ones(n), rng.normal(size=(6, n))])
    y = rng.integers(2, size=n) if family.base == "binomial" else 1 + rng.poisson(np.exp(0.4 * columns[1]))
    penalties = np.array([[0, 1, 2, 3, 0, 0, 0], [0, 0, 0, 0, 1, 4, 9.0]])
    problem = PenalisedProblem(columns, y.astype(float), rng.uniform(1, 2, n), np.zeros(n), family, penalties)

    def criterion(rho):
        penalty = np.exp(rho) @ penalties
        with np.errstate(all="ignore"):
            return CRITERIA[method](Sensitivity(problem, rho, problem.fit(penalty, problem.start(penalty))))

    rho, step = np.array([2.0, 3.0]), 1e-3
    pairs = [(criterion(rho + move), criterion(rho - move)) for move in step * np.eye(2)]
    found = criterion(rho)
    assert_allclose(found.gradient, [(up.value - down.value) / (2 * step) for up, down in pairs], atol=1e-5)
    assert_allclose(found.hessian, [(up.gradient - down.gradient) / (2 * step) for up, down in pairs], atol=1e-4)
