import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rvalid import *
from tests.reference import AUTO, SAMPLE, metric


def squared_error(actual, predicted, weights=None):
    return np.average((actual - predicted) ** 2, weights=weights)


def test_a_users_metric_gets_scipys_percentile_interval():
    held = predictions(cv(lm("mpg ~ horsepower"), AUTO, seed=1))
    row = metric(held, lambda actual, predicted: np.mean(np.abs(actual - predicted) ** 3))
    wanted = stats.bootstrap([np.abs(held.actual - held.predicted) ** 3], np.mean, method="percentile", random_state=1)
    assert [row.conf_low, row.conf_high] == pytest.approx(wanted.confidence_interval, rel=0.03)
    assert row.interval == "bootstrap, as given"


@pytest.mark.parametrize(
    "make",
    [
        lambda: cv(lm("mpg ~ horsepower"), AUTO, reps=4, seed=1),
        lambda: cv(lm("mpg ~ horsepower"), AUTO, groups=AUTO.index // 8, seed=1),
        lambda: cv(lm("mpg ~ horsepower"), AUTO, sampling_weights=AUTO.cylinders**2 / 7, seed=1),
        lambda: cv(glm("cbind(wins, trials - wins) ~ u", binomial), SAMPLE, reps=2, seed=1),
    ],
    ids=["repeats", "groups", "sampling weights", "trials"],
)
def test_what_is_resampled_is_what_the_built_in_error_takes_as_independent(make):
    built_in, own = summary(make(), metrics=["mse", squared_error], interval="naive").itertuples()
    assert own.std_error == pytest.approx(built_in.std_error, rel=0.08)
    assert own.interval == built_in.interval.replace("normal", "bootstrap")


def test_a_function_may_refuse_a_few_resamples_but_not_many():
    def mean_of_events(actual, predicted):
        return sum(predicted[actual == 1].tolist()) / int(actual.sum())

    frame = pd.DataFrame({"predicted": np.linspace(0, 1, 20)})
    assert metric(frame.assign(actual=[1] * 3 + [0] * 17), mean_of_events).interval == "bootstrap"
    assert metric(frame.assign(actual=[1] + [0] * 19), mean_of_events).interval == "none"


def test_many_rows_take_fewer_resamples():
    calls = []

    def mean_error(actual, predicted):
        calls.append(1)
        return np.mean(actual - predicted)

    row = metric({"actual": np.random.default_rng(0).normal(size=40_000), "predicted": np.zeros(40_000)}, mean_error)
    assert len(calls) < 300
    assert row.conf_high - row.conf_low == pytest.approx(2 * 1.96 / 200, rel=0.15)
