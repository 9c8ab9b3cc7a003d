"""Learned columns, wide factors and levels without events keep the shortcut, and still give what refitting gives."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.models.linear.shortcuts.test_folds import outcome
from tests.reference import same


def simulate(n, levels=3):
    rng = np.random.default_rng(n)
    x, z = rng.normal(size=(2, n))
    data = pd.DataFrame({"x": x, "z": z, "year": 2000 + rng.normal(size=n), "w": rng.integers(4, size=n) / 2})
    data["site"] = [f"site {i % levels}" for i in range(n)]
    data["y"] = x + rng.normal(size=n)
    data["event"] = rng.random(n) < 1 / (1 + np.exp(-x))
    data["count"] = rng.poisson(np.exp(1 + z / 2))
    return data


def assert_exact(scheme, model, data, **options):
    """Returns the warnings, which must be those of refitting too."""

    def run(method):
        return scheme(model, data, seed=1, method=method, **options)

    (fast, fast_said), (slow, slow_said) = outcome(run, "auto"), outcome(run, "refit")
    assert fast.method == "exact"
    assert fast_said == slow_said
    same(predictions(fast).predicted, predictions(slow).predicted, 1e-7)
    apparent = [outcome(lambda _, result=result: summary(result, metrics="mse"), "")[0] for result in (fast, slow)]
    same(apparent[0].apparent, apparent[1].apparent, 1e-6)
    return fast_said


@pytest.mark.parametrize(
    "model",
    [
        lm("y ~ ns(x, 3) + year + site", weights="w"),
        lm("y ~ 0 + site + z"),
        glm("event ~ bs(x, 4) + site", binomial),
        glm("count ~ offset(z / 2) + site", poisson),
        glm("count ~ C(site, sum) + poly(year, 2):z", quasipoisson("sqrt"), weights="w"),
    ],
)
@pytest.mark.parametrize(("scheme", "options"), [(cv, {"k": 2}), (bootstrap, {"times": 2})])
def test_a_wide_factor(model, scheme, options):
    assert_exact(scheme, model, simulate(2400, 60), **options)


@pytest.mark.parametrize("level", ["site 0", "site 7"])
def test_a_wide_factor_with_a_level_without_events(level):
    data = simulate(2400, 60)
    data.loc[data.site == level, "event"] = False
    assert "separate" in assert_exact(cv, glm("event ~ x + site", binomial), data, k=2)[0]


def test_a_wide_factors_dummies_are_never_formed():
    data = simulate(20_000, 500)
    cv(lm("y ~ ns(x, 3) + site"), data.head(5000), seed=1, errors="skip", k=5)
    tracemalloc.start()
    cv(glm("event ~ ns(x, 3) + site", binomial), data, seed=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 500 * 8 / 4


@pytest.mark.parametrize(
    ("model", "rare"),
    [
        (glm("event ~ x + site", binomial), {"site": "a reference", "event": False}),
        (glm("event ~ poly(x, 2) + site", binomial("probit")), {"site": "the last", "event": True}),
        (glm("event ~ ns(x, 2) + site", binomial), {"site": "the last", "event": False}),
        (glm("count ~ z + site", poisson), {"site": "the last", "count": 0}),
        (glm("event ~ x + exposed", binomial), {"exposed": 1, "event": False}),
        (glm("event ~ x + site", binomial), {"site": "the last", "event": [True, False, False]}),
    ],
)
def test_leaving_one_out_with_a_rare_level_that_separates(model, rare):
    data = simulate(45).assign(exposed=0)
    for column, value in rare.items():
        data.loc[[4, 20, 31], column] = value
    assert "separate" in assert_exact(cv, model, data, k="loo")[0]


def test_large_folds_with_a_rare_level_that_separates():
    data = simulate(13_000)
    data.loc[[4, 20], ["site", "event"]] = ["rare", False]
    assert_exact(cv, glm("event ~ x + site", binomial), data, k=3, strata="site")


def test_a_fold_on_which_a_term_cannot_be_learned_fails_as_it_does_when_refitted():
    data = simulate(40).assign(spike=[1.0] + [0.0] * 39)
    with pytest.raises(RvalidError, match=r"In fold 1.*ns\(spike, 1\).*must vary"):
        loocv(lm("y ~ ns(spike, 1)"), data)


def test_the_corrections_see_each_resamples_own_knots():
    model = glm("event ~ ns(x, 3)", binomial)
    fast, slow = (bootstrap(model, simulate(150), 5, seed=1, method=method) for method in ("auto", "refit"))
    pd.testing.assert_frame_equal(optimism(fast, metrics="brier"), optimism(slow, metrics="brier"), rtol=1e-7)
