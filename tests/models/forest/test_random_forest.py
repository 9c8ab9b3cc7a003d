import numpy as np
import pytest

from rvalid import *
from tests.reference import AUTO, SAMPLE, R, answers, metric, same


def test_out_of_bag_errors_are_close_to_randomforests():
    errors = metric(oob(random_forest("mpg ~ . - name", ntree=300), AUTO, seed=1), "mse")
    assert errors.estimate == pytest.approx(np.mean(R["forests"]["mse"]), rel=0.06)
    assert errors.fold_mean > 1.5 * errors.estimate
    classes = oob(random_forest("I(origin == 1) ~ mpg + weight + horsepower + year", ntree=300), AUTO, seed=1)
    assert 1 - metric(classes, "accuracy").estimate == pytest.approx(np.mean(R["forests"]["error"]), abs=0.02)


def test_defaults_are_randomforests():
    regression, classes = (
        random_forest(f"{y} ~ u + v + m + wt + pop + trials + flag", SAMPLE, ntree=2) for y in ("y", "sick")
    )
    assert regression.estimator.max_features == 2
    assert (classes.estimator.max_features, classes.estimator.min_samples_split) == (2, 2)


@pytest.mark.parametrize("case", answers("classes")["leaves"], ids=lambda case: str(case["nodesize"]))
@pytest.mark.parametrize(("response", "kind"), [("mpg", "regression"), ("factor(origin)", "classes")])
def test_nodesize_gives_trees_of_randomforests_size(response, kind, case):
    fit = random_forest(f"{response} ~ weight", AUTO, ntree=40, nodesize=case["nodesize"], seed=1)
    leaves = fit.estimator.apply(AUTO[["weight"]].to_numpy())
    assert np.mean([len(set(column)) for column in leaves.T]) == pytest.approx(case[kind], rel=0.06)


def test_three_classes_are_voted_on_as_in_randomforest():
    fit = random_forest("factor(origin) ~ mpg + weight + horsepower + displacement", AUTO, ntree=60, seed=1)
    error = metric(oob(fit), "error_rate").estimate
    assert error == pytest.approx(answers("classes")["forest_error"], abs=0.025)
    assert error == pytest.approx(np.mean(predict(fit) != AUTO.origin))
    same(predict(fit, AUTO, "prob").sum(axis=1), np.ones(len(AUTO)))


@pytest.mark.parametrize("unit", [2.0**-30, 2.0**-60, 2.0**40])
def test_units_do_not_matter(unit):
    def held_out(data):
        return predict(random_forest("mpg ~ weight + year", data, ntree=5, seed=1), data)

    same(held_out(AUTO.assign(weight=AUTO.weight * unit)), held_out(AUTO))
    same(held_out(AUTO.assign(mpg=AUTO.mpg * unit)) / unit, held_out(AUTO))


@pytest.mark.parametrize("response", ["y", "sick"])
def test_a_row_with_no_weight_has_no_say(response):
    fit = random_forest(f"{response} ~ u", SAMPLE, ntree=5, seed=1, weights=f"as.numeric({response} < 1)")
    assert predict(fit, SAMPLE).max() < 1


def test_probabilities_are_shares_of_votes():
    fit = random_forest("answer ~ u + site + dose", SAMPLE, ntree=8, nodesize=20, seed=1)
    assert set(predict(fit, SAMPLE) * 8) <= set(range(9))
    assert set(predict(fit, SAMPLE, "class")) == {"no", "Yes"}


def test_out_of_bag_predictions_are_scikit_learns_and_rows_never_out_of_bag_are_left_out():
    fit = random_forest("y ~ u + v", SAMPLE, ntree=3, nodesize=1)
    with pytest.warns(RvalidWarning, match="never fell out of bag"):
        found = predictions(oob(fit)).set_index("row").predicted
    with pytest.warns(UserWarning, match="OOB"):
        peer = fit.estimator.set_params(oob_score=True).fit(SAMPLE[["u", "v"]].to_numpy(), SAMPLE.y).oob_prediction_
    assert found.index.tolist() == np.flatnonzero(peer).tolist()
    same(found, peer[peer != 0])
    same(predict(fit).dropna(), found)


def test_too_many_trees_are_refused_before_any_is_grown(monkeypatch):
    monkeypatch.delattr("sklearn.ensemble.RandomForestRegressor")
    with pytest.raises(RvalidError, match="ntree=100,000 on 6,000 rows"):
        oob(random_forest("y ~ x", ntree=100_000), {"y": np.arange(6000), "x": np.arange(6000)})


def test_large_values_that_differ_little_stay_apart():
    data = {"t": 1.7e9 + np.arange(40), "y": np.arange(40) // 20 * 5.0}
    assert np.ptp(predict(random_forest("y ~ t", data, ntree=5, seed=1), data)) == 5


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ u + site", {"mtry": 3}, "mtry=3 is more than the 2 predictors"),
        ("y ~ u", {"ntree": 0}, "ntree must be"),
        ("y ~ u + offset(v)", {}, "offset"),
        ("y ~ 1", {}, "needs predictors"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(RvalidError, match=message):
        random_forest(formula, SAMPLE, **options)


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize("response", ["y", "sick"])
def test_rows_are_drawn_in_proportion_to_their_weights(response):
    """As in randomForest, a row is out of bag when none of the n draws finds it."""
    weights = np.where(np.arange(70) < 14, 4.5, 1.0)
    fit = random_forest(f"{response} ~ u", SAMPLE, ntree=60, weights=weights, seed=1)
    assert oob(fit).n_test.mean() == pytest.approx(np.sum((1 - weights / weights.sum()) ** 70), rel=0.04)
    assert {tree.tree_.weighted_n_node_samples[0] for tree in fit.estimator} == {70}


def test_a_row_drawn_256_times_is_not_out_of_bag():
    data = {"x": np.arange(512), "y": np.append(50.0, np.zeros(511)), "w": np.append(511, np.ones(511))}
    fit = random_forest("y ~ x", data, ntree=60, weights="w", seed=1)
    assert any(256 in tree.tree_.weighted_n_node_samples[tree.tree_.value[:, 0, 0] == 50] for tree in fit.estimator)
    assert np.isnan(predict(fit).iloc[0])
