import numpy as np
import pytest

from rvalid import *
from tests.reference import AUTO, SAMPLE, STORMS, R, metric, same


@pytest.mark.parametrize("method", ["auto", "refit"])
def test_optimism_is_that_of_rms_validate(method):
    risk = bootstrap(glm("hurricane ~ temp + enso", binomial), STORMS, 40, seed=1, method=method)
    line = bootstrap(lm("mpg ~ horsepower + weight"), AUTO, 40, seed=1, method=method)
    table = optimism(risk, metrics=["auc", "brier", "calibration_slope"])
    same([*table.optimism, optimism(line, metrics="mse").optimism.item()], list(R["optimism"].values()), 1e-5)
    same(table.corrected, table.apparent - table.optimism)


@pytest.mark.parametrize(
    ("name", "no_information"),
    [("brier", lambda y, p: np.mean((y[:, None] - p) ** 2)), ("auc", lambda y, p: 0.5)],
)
def test_632_and_632_plus_follow_efron_and_tibshirani(name, no_information):
    model = glm("sick ~ u + v + site + dose", binomial)
    result = bootstrap(model, SAMPLE, 10, seed=2)
    row = optimism(result, metrics=name).iloc[0]
    gamma = no_information(SAMPLE.sick.to_numpy(), predict(model.fit(SAMPLE), type="response").to_numpy())
    rate = (row.oob - row.apparent) / (gamma - row.apparent)
    assert 0 < rate < 1
    same(
        [row.oob, row.apparent], [metric(predictions(result), name).estimate, metric(model.fit(SAMPLE), name).estimate]
    )
    same(
        [row.boot632, row.boot632plus],
        row.apparent + np.array([0.632, 0.632 / (1 - 0.368 * rate)]) * (row.oob - row.apparent),
    )


def test_632_plus_is_not_fooled_by_a_model_that_memorises_noise():
    data = {"x": np.random.default_rng(0).normal(size=200), "y": [0, 1] * 100}
    row = optimism(bootstrap(random_forest("y ~ x", ntree=15), data, 8, seed=1), metrics="accuracy").iloc[0]
    assert row.boot632 > 0.62
    assert row.boot632plus == pytest.approx(0.5, abs=0.06)
    assert row.conf_low < 0.5 < row.conf_high


def test_a_users_metric_and_trials_work():
    result = bootstrap(glm("cbind(wins, trials - wins) ~ u", binomial), SAMPLE, 5, seed=1)
    table = optimism(result, metrics=["brier", lambda actual, predicted: np.mean((actual - predicted) ** 2)])
    same(table.loc[0, "apparent":"failed"], table.loc[1, "apparent":"failed"])
    np.testing.assert_allclose(*table[["conf_low", "conf_high"]].to_numpy(), atol=0.003)


def test_with_many_rows_the_bounds_are_near_those_of_rms():
    of_rms = [0.664149, 0.733623]  # rms 8.1: set.seed(1); validate(ols(mpg ~ horsepower + weight, ...), B = 200)
    result = bootstrap(lm("mpg ~ horsepower + weight"), AUTO, 200, seed=1)
    table = optimism(result, metrics="r_squared")
    np.testing.assert_allclose(table[["conf_low", "conf_high"]].iloc[0], of_rms, atol=0.01)
    narrower = optimism(result, metrics="r_squared", level=0.5)
    assert table.conf_low[0] < narrower.conf_low[0] < table.corrected[0] < narrower.conf_high[0] < table.conf_high[0]


def test_it_needs_a_bootstrap():
    with pytest.raises(RvalidError, match="needs the result of bootstrap"):
        optimism(cv(lm("y ~ u"), SAMPLE))
