import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import GridSearchCV, ParameterGrid, ParameterSampler, PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from rvalid import *
from tests.reference import SAMPLE, same

GRIDS = [{"C": np.array([0.1, 1]), "kernel": ("linear",)}, {"C": [1], "gamma": [0.1, 1], "kernel": ["rbf"]}]
STEPS = [{"last": [Ridge()], "last__alpha": [30, 1]}, {"last": [KNeighborsRegressor(), make_pipeline(Lasso(0.1))]}]


@pytest.mark.parametrize(
    ("estimator", "grid", "peers_grid"),
    [
        (SVR(), GRIDS, GRIDS),
        (SVR(), ParameterGrid(GRIDS), GRIDS),
        (Pipeline([("first", StandardScaler()), ("last", Ridge())]), STEPS, STEPS),
    ],
)
def test_scikit_learns_grids_give_its_scores_though_a_column_shares_a_name(estimator, grid, peers_grid):
    data = SAMPLE.assign(C=SAMPLE.u, gamma=SAMPLE.v)
    folds = predictions(cv(lm("y ~ 1"), data, k=5, seed=1)).sort_values("row").fold
    peer = GridSearchCV(estimator, peers_grid, scoring="neg_mean_squared_error", cv=PredefinedSplit(folds))
    peer.fit(data[["C", "gamma"]], data.y)
    fit = tune(learner("y ~ C + gamma", estimator), grid, data=data, k=5, seed=1)
    same(tuning(fit).estimate, -peer.cv_results_["mean_test_score"])


def test_a_sampler_gives_its_draws_under_short_names():
    drawn = ParameterSampler({"alpha": loguniform(0.1, 10)}, 3, random_state=1)
    table = tuning(tune(learner("y ~ u", Ridge()), drawn, data=SAMPLE, k=2, seed=1))
    assert table.alpha.tolist() == [each["alpha"] for each in drawn]
    assert table.candidate.tolist() == ["alpha=0.6824", "alpha=2.758", "alpha=0.1001"]
    with pytest.raises(RvalidError, match="ParameterSampler"):
        tune(learner("y ~ u", Ridge()), {"alpha": loguniform(0.1, 10)})


def test_a_row_may_hold_a_vector_as_one_value():
    knots = tune(lm("y ~ ns(u, knots = at)"), [{"at": [4]}, {"at": [3, 5]}])
    layers = tune(learner("y ~ u", MLPRegressor()), [{"hidden_layer_sizes": (3, 2)}])
    assert list(knots.candidates) == ["at=[4]", "at=[3, 5]"]
    assert list(layers.candidates) == ["hidden_layer_sizes=(3, 2)"]


def test_a_name_that_is_an_argument_and_a_constant_of_the_formula_is_not_taken_silently():
    with pytest.raises(RvalidError, match="both an argument"):
        tune(learner("y ~ poly(u, degree)", SVR()), {"degree": [1, 2]}, data=SAMPLE)
    with pytest.warns(RvalidWarning, match="varies only the argument"):
        tune(step(lm("y ~ poly(u, k)", env={"k": 2})), {"k": [2, 6]}, data=SAMPLE, k=2)


@pytest.mark.parametrize(
    "grid",
    [{"a": range(10**12)}, {"a": range(10**30)}, [{"C": range(10**5)}], ParameterGrid({"C": range(10**9)}), {}, []],
)
def test_the_size_of_a_grid_is_checked_before_it_is_listed(grid):
    with pytest.raises(RvalidError, match="needs from 1 to 10,000"):
        tune(learner("y ~ I(u * a)", SVR()), grid)
