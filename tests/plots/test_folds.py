import numpy as np
import pytest

import rvalid as rv
from tests.plots.figures import HURRICANES, LINE, PAIR, SEASONS, drawn


def test_folds_show_each_value_and_the_pooled_estimate():
    ax = rv.plot_folds(PAIR)
    assert ax.get_ylabel() == "Log loss"
    np.testing.assert_allclose(np.concatenate([line.get_ydata() for line in ax.lines[::3]]), PAIR.log_loss)
    pooled = rv.summary(PAIR, metrics="log_loss").estimate
    np.testing.assert_allclose([line.get_ydata()[0] for line in ax.lines[1::3]], pooled)


def test_folds_fall_to_the_first_metric_and_average_a_sum():
    result = rv.cv(LINE, SEASONS, k=4, seed=1, metrics=[{"worst": lambda a, p: abs(a - p).max()}, "ssr"])
    assert rv.plot_folds(result).get_ylabel() == rv.plot_folds(result, metric="worst").get_ylabel() == "worst"
    assert rv.plot_folds(result, metric="ssr").lines[1].get_ydata()[0] == pytest.approx(result.ssr.mean())


def test_out_of_bag_error_ends_at_the_forests_own():
    fit = rv.random_forest("hurricane ~ temp + enso", HURRICANES, ntree=25, seed=1)
    result = rv.oob(fit)
    accuracy, ax = rv.summary(result, metrics="accuracy").iloc[0], rv.plot_oob(result)
    trees, error = ax.lines[0].get_xydata().T
    assert trees.tolist() == list(range(1, 26))
    np.testing.assert_allclose(1 - error[[0, -1]], [result.accuracy[0], accuracy.estimate])
    assert drawn(ax, "Mean of single")[0, 1] == pytest.approx(1 - accuracy.fold_mean)
    np.testing.assert_array_equal(rv.plot_oob(fit).lines[0].get_ydata(), error)
