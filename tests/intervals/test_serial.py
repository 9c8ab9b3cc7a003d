import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit

from rvalid import *
from tests.reference import metric, same

BOUNDS = ["conf_low", "conf_high"]


def series(n, seed=0, rho=0.8):
    rng = np.random.default_rng(seed)
    y, x = signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], rng.normal(size=(2, n + 50)))[:, 50:]
    return pd.DataFrame({"t": np.arange(n), "y": y, "x": x})


def cosine_error(totals, waves):
    """The standard error of a sum, by the paper's formula."""
    times = np.arange(1, len(totals) + 1)
    basis = np.sqrt(2) * np.cos(np.pi * np.outer(np.arange(1, waves + 1), times - 0.5) / len(totals))
    return np.sqrt(np.mean((basis @ totals) ** 2))


def squared_errors(result):
    found = predictions(result)
    return found.assign(loss=(found.actual - found.predicted) ** 2)


def test_the_interval_is_the_cosine_variances_on_the_log_scale():
    result = rolling_origin(lm("y ~ x"), series(200), initial=50)
    loss = squared_errors(result).loss.to_numpy()
    error = cosine_error(loss / 150, waves=8)
    row = metric(result, "mse")
    same(row[["std_error", *BOUNDS]], [error, *loss.mean() * np.exp(stats.t.interval(0.95, 8, 0, error / loss.mean()))])
    assert row.interval == "serial"


def test_the_test_is_on_the_differences_of_loss():
    result = rolling_origin({"a": lm("y ~ 1"), "b": lm("y ~ x")}, series(200), initial=50)
    a, b = squared_errors(result).loss.to_numpy().reshape(2, -1)
    error = cosine_error((b - a) / 150, waves=8)
    same(compare(result).iloc[1][["std_error", "p_value"]], [error, 2 * stats.t.sf(abs(np.mean(b - a)) / error, 8)])


def test_overlapping_windows_count_each_time_once_and_allow_only_slow_waves():
    result = rolling_origin(lm("y ~ x"), series(200), initial=50, assess=30)
    found = squared_errors(result)
    totals = (found.loss - found.loss.mean()).groupby(found.row).sum() / len(found)
    same(metric(result, "mse").std_error, cosine_error(totals.to_numpy(), waves=150 // 30))
    furthest = found[found.ahead == 30].loss.to_numpy()
    same(summary(result, metrics="mse", by="ahead").std_error.iloc[-1], cosine_error(furthest / 121, waves=121 // 30))


@pytest.mark.parametrize(
    "validate",
    [
        lambda data: cv(lm("y ~ x"), data, k=5, time="t"),
        lambda data: rolling_origin(lm("y ~ x"), data, time="t", initial=60, assess=2),
        lambda data: holdout(lm("y ~ x"), data, 0.5, time="t"),
        lambda data: holdout(lm("y ~ x"), data[data.t < 60], test=data[data.t >= 60], time="t"),
    ],
    ids=["forward", "rolling", "holdout", "separate test set"],
)
def test_neither_the_order_of_the_rows_nor_copies_of_them_matter(validate):
    data = series(120)
    panel = pd.concat([data] * 3, ignore_index=True).sample(frac=1, random_state=0)
    once, thrice = (metric(validate(each), "mse") for each in (data, panel))
    assert once.interval == "serial"
    same(thrice[BOUNDS], once[BOUNDS])


@pytest.mark.filterwarnings("ignore:Dropped 1 of")
def test_rows_in_order_need_no_column_of_times():
    data = series(120)
    looking_back, in_time = (
        metric(cv(lm("y ~ x"), data, folds=TimeSeriesSplit(5), time=t), "mse") for t in (None, "t")
    )
    same(looking_back[BOUNDS], in_time[BOUNDS])
    assert metric(external(lm("y ~ lag(x)", data[:80]), data[80:]), "mse").interval == "serial"
    assert metric(cv(lm("y ~ x"), data, folds=ShuffleSplit(3), seed=1), "mse").interval == "full"


def test_a_users_metric_resamples_stretches_of_time():
    result = rolling_origin(lm("y ~ x"), series(400, rho=0.9), initial=50)
    metrics = {"own": lambda actual, predicted: np.mean((actual - predicted) ** 2)}
    assert metric(result, metrics).std_error == pytest.approx(metric(result, "mse").std_error, rel=0.3)
    assert metric(result, metrics).std_error > 1.7 * metric(result, metrics, interval="naive").std_error


def test_the_rows_of_a_single_time_are_taken_as_independent():
    result = holdout(lm("y ~ x"), series(100).assign(t=lambda data: data.t // 50), 0.5, time="t")
    same(metric(result, "mse").std_error, metric(result, "mse", interval="naive").std_error)
