import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import SAMPLE, same

SEASONS = dataset("seasons")


def test_each_fold_is_a_stretch_of_line_at_its_own_times():
    result = rolling_origin(lm("hurricanes ~ temp"), SEASONS[::-1], time="year", initial=58, assess=5, skip=4)
    observed, predicted = plot_forecasts(result).lines
    same(observed.get_data(), [SEASONS.year, SEASONS.hurricanes])
    same(predicted.get_xdata(), np.insert(SEASONS.year[58:].to_numpy(float), 5, np.nan))
    same(np.delete(predicted.get_ydata(), 5), predictions(result).sort_values("row").predicted)


def test_rows_at_one_time_are_averaged():
    ax = plot_forecasts(cv(glm("sick ~ u", binomial), SAMPLE, seed=1), time="m")
    same(ax.lines[0].get_ydata(), SAMPLE.groupby("m").sick.mean())
    assert "Means" in ax.get_legend().get_title().get_text()


def test_text_has_no_order_in_time():
    with pytest.raises(RvalidError, match="is text"):
        plot_forecasts(cv(lm("y ~ u"), SAMPLE), time="site")


@pytest.mark.filterwarnings("ignore:Dropped")
def test_the_error_by_steps_ahead_stands_beside_that_of_the_last_value_seen():
    y = np.random.default_rng(0).normal(size=(2, 30)).cumsum(axis=1)
    panel = pd.DataFrame({"site": np.repeat(["a", "b"], 30), "t": np.tile(np.arange(30), 2), "y": y.ravel()})
    result = rolling_origin(lm("y ~ lag(y, by = site)"), panel, time="t", initial=20, assess=3, gap=1)
    model, naive = plot_forecasts(result, by="ahead", metric="mae").lines
    assert model.get_xdata().tolist() == [2, 3, 4]
    np.testing.assert_allclose(model.get_ydata(), summary(result, by="ahead", metrics="mae").estimate)
    origins = np.arange(19, 26)
    np.testing.assert_allclose(naive.get_ydata(), [np.abs(y[:, origins + h] - y[:, origins]).mean() for h in (2, 3, 4)])
    with pytest.raises(RvalidError, match="goes forward in time"):
        plot_forecasts(cv(lm("y ~ t"), panel, seed=1), by="ahead")
