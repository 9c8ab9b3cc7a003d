from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rvalid import *
from rvalid.models.regsubsets import model as specification
from tests.reference.smooths import ANSWERS, CURVED

FORMULA = "y ~ poly(x, 3, raw = TRUE) + z + u + v + month + count + cost + wins + trials + g"


def noise(n, width, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, width)) @ rng.normal(size=(width, width))
    return pd.DataFrame(x).add_prefix("x").assign(y=rng.normal(size=n))


@pytest.mark.parametrize("case", ANSWERS["subsets"], ids=lambda case: case["method"])
def test_the_choices_are_those_of_leaps(case):
    formula, data = FORMULA, CURVED
    if not case["intercept"]:  # leaps keeps a factor's contrasts when it leaves the intercept out.
        formula, data = FORMULA.removesuffix("g") + "gb + gc - 1", pd.get_dummies(CURVED, prefix_sep="", dtype=int)
    fit = regsubsets(formula, data, nvmax=10, method=case["method"], weights="w" if case["weighted"] else None)
    table = tuning(fit)
    for name in ("rss", "adj_r_squared", "cp", "bic"):
        assert_allclose(table[name], case[name], 1e-7, err_msg=name)
    assert coef(fit).to_dict() == pytest.approx(case["coef"], rel=1e-7)
    assert table["size"][table.chosen].item() == len(case["coef"]) - case["intercept"]


@pytest.mark.parametrize("seed", range(8))
def test_no_subset_beats_the_one_that_was_found(seed):
    data = noise([30, 7][seed % 2], 8, seed)
    if seed % 4 > 1:
        data = data.assign(x3=data.x0 - data.x1, x5=data.x4, x6=2.0)
    x, y = (data - data.mean()).iloc[:, :8].to_numpy(), data.y - data.y.mean()

    def rss(subset):
        return np.sum((y - x[:, subset] @ np.linalg.lstsq(x[:, subset], y)[0]) ** 2)

    table = tuning(regsubsets("y ~ .", data))
    assert len(table) == min(np.linalg.matrix_rank(x), len(data) - 2)
    assert_allclose(table.rss, [min(map(rss, combinations(range(8), size))) for size in table["size"]], 1e-7)


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward"])
def test_of_twin_columns_the_first_is_taken(method):
    fit = regsubsets("y ~ v + z + I(2 * z) + x", CURVED, method=method)
    assert coef(fit).to_dict() == pytest.approx(coef(lm("y ~ z + x", CURVED)).to_dict())


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward"])
def test_folds_that_are_searched_together_choose_as_refits_do(method):
    data = CURVED.assign(rare=(CURVED.index == 3) * 1.0, g=CURVED.g.mask(CURVED.index == 0, "d"))
    model = regsubsets(f"{FORMULA} + rare + offset(w / 9)", nvmax=20, method=method, weights="w")
    together, apart = (cv(model, data, k=6, seed=1, method=how) for how in ("auto", "refit"))
    pd.testing.assert_frame_equal(tuning(together), tuning(apart))
    assert_allclose(predictions(together).predicted, predictions(apart).predicted)


def test_tune_makes_one_search_in_each_fold(monkeypatch):
    searches, search = [], specification.search
    monkeypatch.setattr(specification, "search", lambda *given: searches.append(1) or search(*given))
    tuned = tuning(tune(regsubsets(FORMULA), {"size": [1, 3, 9]}, k=4, seed=1, data=CURVED))
    assert len(searches) == 4 + 1
    alone = [summary(cv(regsubsets(FORMULA, size=size), CURVED, k=4, seed=1), metrics="mse") for size in (1, 3, 9)]
    assert_allclose(tuned.estimate, pd.concat(alone).estimate)


def test_a_perfect_fit_takes_no_needless_column():
    data = noise(40, 6)
    assert list(coef(regsubsets("y ~ .", data.assign(y=data.x1 - data.x4))).index) == ["(Intercept)", "x1", "x4"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (noise(300, 100), {}, 'method="forward".*at most 4'),
        (noise(20, 30), {"method": "backward"}, 'too few rows.*method="forward"'),
        (noise(20, 3), {"size": 4}, "at most 3 columns"),
        (noise(20, 3), {"method": "seqrep"}, "'exhaustive', 'forward' or 'backward'"),
        (noise(20, 1).assign(x0=1), {}, "no column varies"),
    ],
)
def test_a_search_that_cannot_be_made_is_refused(data, options, message):
    with pytest.raises(RvalidError, match=message):
        regsubsets("y ~ .", data, **options)
