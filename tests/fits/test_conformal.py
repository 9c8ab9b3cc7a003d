import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

from rvalid import *
from tests.reference import SAMPLE, same

OLD, NEW = SAMPLE[:45].assign(w=1 + SAMPLE.index[:45] % 3), SAMPLE[45:50]


def by_definition(model, result, new, level, data=OLD):
    """Barber et al. (2021), equation 11, from a fit for each fold."""
    table = predictions(result).query("rep == 1")
    centres = {fold: predict(model.fit(data.drop(own.row)), new, "response") for fold, own in table.groupby("fold")}
    offers = np.array([centres[fold] for fold in table.fold])
    misses = (table.actual - table.predicted).abs().to_numpy()[:, None]
    n = len(table)
    lower = np.sort(offers - misses, axis=0)[math.floor((1 - level) * (n + 1)) - 1]
    return np.column_stack([lower, np.sort(offers + misses, axis=0)[math.ceil(level * (n + 1)) - 1]])


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (lm("y ~ u + site"), {"k": 4, "reps": 2}),
        (lm("y ~ u + site"), {"k": "loo"}),
        (lm("y ~ poly(u, 2) + offset(v)", weights="w"), {"k": "loo"}),
        (lm("y ~ ns(u, 3)"), {"k": "loo"}),
        (lm("y ~ u + I(u == max(u))"), {"k": "loo"}),
        (step(lm("y ~ u + v + site")), {"k": 3}),
        (learner("y ~ u", KNeighborsRegressor(4)), {"k": "loo"}),
    ],
)
def test_the_bounds_are_those_of_the_definition(model, options):
    result = cv(model, OLD, seed=1, **options)
    found = predict(result, NEW, interval="prediction", level=0.85)
    same(found.fit, predict(model.fit(OLD), NEW))
    same(found[["lwr", "upr"]], by_definition(model, result, NEW, 0.85), 1e-7)


def test_one_test_set_gives_split_conformal_bounds():
    fit = lm("y ~ u", SAMPLE[:40])
    result = external(fit, SAMPLE[40:])
    half = np.sort(np.abs(SAMPLE.y[40:] - predict(fit, SAMPLE[40:])))[math.ceil(0.9 * 31) - 1]
    same(predict(result, NEW, interval="prediction", level=0.9).upr, predict(fit, NEW) + half)


def test_each_group_has_one_vote_however_large():
    small = pd.DataFrame({"g": range(1, 10), "y": np.arange(1.0, 10)})
    data = pd.concat([small, pd.DataFrame({"g": 0, "y": np.linspace(-0.1, 0.1, 500)})], ignore_index=True)
    zero = published("y ~ 1", {"(Intercept)": 0})
    same(predict(external(zero, data, groups="g"), data[:1], interval="prediction", level=0.8).upr, [8])


def test_a_missing_predictor_gives_no_bounds_and_a_count_none_below_zero():
    new = NEW.assign(u=NEW.u.mask(NEW.index == 46))
    for k in (3, "loo"):
        found = predict(cv(glm("visits ~ u", poisson), OLD, k, seed=1), new, interval="prediction")
        assert found.lwr.isna().tolist() == found.upr.isna().tolist() == [False, True, False, False, False]
        assert found.lwr.min() == 0


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: cv(lm("y ~ u"), OLD[:15], k=3), "at least 19 scored rows, and there are 15. Lower level to 0.93"),
        (lambda: cv(lm("y ~ u"), OLD, k=3, groups="site"), "at least 19 scored groups"),
        (lambda: rolling_origin(lm("y ~ u"), OLD, initial=10), "follow each other in time"),
        (lambda: holdout(lm("y ~ u"), OLD, 0.5, time=range(45)), "follow each other in time"),
        (lambda: cv(lm("y ~ u"), OLD, folds="site"), "folds were given"),
        (lambda: bootstrap(lm("y ~ u"), OLD, 3), "not of bootstrap"),
        (lambda: cv(lm("y ~ u"), OLD, sampling_weights="w"), "sampling_weights"),
        (lambda: cv(glm("sick ~ u", binomial), OLD, k=3, seed=1), "is for a number"),
        (lambda: cv([lm("y ~ u"), lm("y ~ v")], OLD), "Pass model="),
    ],
)
def test_rows_that_cannot_give_the_level_are_refused(make, cause):
    with pytest.raises(RvalidError, match=cause):
        predict(make(), NEW, interval="prediction")


def test_the_jackknife_of_least_squares_never_holds_a_prediction_for_every_pair_of_rows():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(3000, 3)), columns=["y", "a", "b"])
    result = loocv(lm("y ~ a + b"), data)
    predict(result, data[:1], interval="prediction")
    tracemalloc.start()
    predict(result, data, interval="prediction")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 3000 * 8 / 5


def test_a_new_cluster_needs_folds_of_whole_clusters():
    row = np.arange(120)
    data = pd.DataFrame({"ward": row % 20, "y": 5 * np.cos(7 * (row % 20)) + np.sin(row) / 2})
    model, options = lmer("y ~ 1 + (1 | ward)"), {"interval": "prediction", "level": 0.8}
    by_row, by_ward = cv(model, data, k=3, seed=1), cv(model, data, k=4, seed=1, groups="ward")
    assert predict(by_row, {"ward": [3]}, **options).eval("upr - lwr").item() < 2
    assert predict(by_ward, {"ward": [99]}, **options).eval("upr - lwr").item() > 8
    with pytest.raises(RvalidError, match=r"1 row from new clusters.*groups="):
        predict(by_row, {"ward": [3, 99]}, **options)
