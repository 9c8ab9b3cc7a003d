import numpy as np
import pytest

import rvalid as rv
from tests.plots.figures import HURRICANES, LINE, LOGISTIC, PAIR, RESULT, SEASONS


def test_a_comparison_has_each_estimate_and_interval():
    table, ax = rv.summary(PAIR, metrics="auc", level=0.9), rv.plot_comparison(PAIR, metric="auc", level=0.9)
    np.testing.assert_allclose(ax.lines[0].get_xdata(), table.estimate)
    np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[:, :, 0], table[["conf_low", "conf_high"]])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["temp", "2"]


def test_a_bootstrap_is_compared_by_its_corrected_value_and_shows_its_stability():
    result = rv.bootstrap(LINE, SEASONS, times=10, seed=1)
    ax = rv.plot_comparison(result)
    assert ax.get_xlabel() == "MSE, corrected for optimism (95% CI)"
    np.testing.assert_allclose(ax.lines[0].get_xdata(), rv.optimism(result, metrics="mse").corrected)
    ranges, table = np.array(rv.plot_stability(result).collections[0].get_segments()), rv.stability(result)
    np.testing.assert_allclose(ranges[:, :, 1], table[["low", "high"]])
    np.testing.assert_allclose(ranges[:, 0, 0], table.predicted)


def test_a_forest_plot_ends_in_the_pooled_value_and_its_prediction_interval():
    result = rv.loocv(LOGISTIC, HURRICANES.assign(era=HURRICANES.year // 20 * 20), groups="era")
    table, ax = rv.summary(result, by="era", metrics="auc"), rv.plot_subgroups(result, by="era")
    pooled = rv.heterogeneity(result, by="era", metric="auc").iloc[0]
    np.testing.assert_allclose(ax.lines[0].get_xdata(), table.estimate)
    assert ax.patches[0].get_xy()[:3, 0].tolist() == [pooled.conf_low, pooled.estimate, pooled.conf_high]
    assert list(ax.lines[1].get_xdata()) == [pooled.pred_low, pooled.pred_high]
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert [labels[0], *labels[-2:]] == [f"1940 ({table.events[0]}/60)", "Pooled", "Prediction interval"]
    assert rv.plot_subgroups(result, by="era", metric="oe_ratio").get_xscale() == "log"


def test_one_subgroup_is_drawn_with_no_pooled_value():
    with pytest.warns(rv.RvalidWarning, match="no pooled value"):
        assert len(rv.plot_subgroups(RESULT, by="rep", pool=True).get_yticklabels()) == 1
