import numpy as np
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
