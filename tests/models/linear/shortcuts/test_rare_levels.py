"""With levels that some folds lack, the shortcuts still give what refitting gives."""

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import same

pytestmark = pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")


def simulate(seed, n=90):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=n), "f": rng.choice(list("bcd"), n), "count": 1 + rng.poisson(4, n)})
    data.loc[:2, "f"] = ["a", "e", "e"]
    declared = pd.Categorical(data.f, list("abcdez"), ordered=True)
    return data.assign(y=data.x + rng.normal(size=n), declared=declared, wide=pd.Categorical(np.arange(n) % 50))


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(
    "model",
    [lm("y ~ f * x"), lm("y ~ 0 + declared + ns(x, 2)"), lm("y ~ x + wide"), glm("count ~ f + poly(x, 2)", poisson)],
)
def test_folds_and_resamples_agree_with_refitting(model, seed):
    for scheme, count in ((cv, {"k": 5}), (bootstrap, {"times": 6})):
        quick, slow = (scheme(model, simulate(seed), seed=seed, method=way, **count) for way in ("auto", "refit"))
        same(predictions(quick).predicted, predictions(slow).predicted, 1e-7)


def assert_agree(scheme, model, data, **arguments):
    quick, slow = (scheme(model, data, method=way, **arguments) for way in ("auto", "refit"))
    same(predictions(quick).predicted, predictions(slow).predicted, 1e-7)
    return quick


def with_second_factor(seed):
    """The first levels of f and g are rare, and one row has a rare level of each."""
    data = simulate(seed)
    g = np.random.default_rng(seed).choice(list("qr"), len(data))
    g[[0, 5, 6]] = ["s", "p", "p"]
    return data.assign(g=g, w=1 + np.arange(len(data)) % 3 / 2, h=np.where(data.index == 7, "rare", "usual"))


@pytest.mark.parametrize(
    "model",
    [
        lm("y ~ x + f"),
        lm("y ~ 0 + f + x", weights="w"),
        lm("y ~ declared + x + h"),
        lm("y ~ C(f, contr.sum) + poly(x, 2) + offset(w)"),
        lm("y ~ ns(x, 2) + wide"),
        glm("count ~ x + f + h", poisson),
        glm("count ~ C(f, contr.helmert) + x", Gamma("log"), weights="w"),
    ],
    ids=repr,
)
def test_a_fold_that_lacks_a_level_of_a_main_effect_needs_no_refit(model):
    data = with_second_factor(3)
    assert assert_agree(cv, model, data, k=3, seed=1).method == "exact"
    assert assert_agree(bootstrap, model, data, times=6, seed=1).method == "exact"
    assert assert_agree(loocv, model, data[:60]).method == "exact"


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("terms", ["f + g + x", "g + x + I(2 * x) + f", "I(f == 'b') + f + h", "x + declared + f"])
def test_lost_levels_beside_aliased_columns_agree_with_refitting(terms, seed):
    data = with_second_factor(seed)
    assert_agree(cv, lm(f"y ~ {terms}"), data, k=4, seed=seed)
    assert_agree(bootstrap, glm(f"count ~ {terms}", poisson), data, times=5, seed=seed)


def test_a_lost_level_is_the_mean_of_the_training_rows_and_weights_do_not_count():
    data = pd.DataFrame({"f": list("abbccc"), "y": [9.0, 1, 3, 5, 6, 10], "w": [1, 1, 1, 5, 5, 5.5]})
    result = loocv(lm("y ~ f", weights="w"), data)
    assert result.method == "exact"
    same(predictions(result).predicted[0], (2 * 2 + 3 * 110 / 15.5) / 5)
