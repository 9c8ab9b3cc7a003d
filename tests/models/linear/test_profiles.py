import numpy as np
import pandas as pd
import pytest

from rvalid import *
from rvalid.models.linear import profiles
from tests.reference import answers, same

DATA = pd.DataFrame(answers("linear")["data"])


@pytest.mark.parametrize(
    "model",
    [
        glm("I(y > 0) ~ x * g", binomial),
        glm("I(y > 1.5) ~ poly(x, 2, raw = TRUE)", binomial("cloglog")),
        glm("visits ~ x + g + offset(log(years))", quasipoisson, weights="w - 1"),
        glm("mild ~ x + I(years + 2000)", Gamma),
        glm("sparse ~ 1", poisson),
    ],
)
def test_the_limits_found_all_at_once_are_those_of_a_search(model):
    fit = model.fit(DATA).trained
    searched = np.array([profiles._by_search(fit, j, 1.96) for j in range(len(fit.beta))]).T
    at_once = profiles._all_at_once(fit, 1.96)
    found = np.isfinite(at_once)
    assert found.mean() > 0.6
    same(at_once[found], searched[found], 1e-7)
