import numpy as np
import pytest

import rvalid as rv
from tests.plots.figures import RESULT, drawn, legend, segments


def test_roc_draws_the_curve_its_area_and_the_threshold():
    ax = rv.plot_roc(RESULT)
    np.testing.assert_allclose(ax.lines[1].get_xydata(), [[9 / 243, 127 / 165]])
    low, high = rv.auc(RESULT)[["conf_low", "conf_high"]].iloc[0]
    assert legend(ax) == [f"hurricane ~ temp: AUC 0.928 (95% CI {low:.3f}, {high:.3f})", "Threshold 0.5", "Chance"]
    as_one_fit = rv.predictions(RESULT).drop(columns="fold")
    drawn = rv.plot_roc(as_one_fit).lines[0].get_xydata()
    np.testing.assert_array_equal(drawn, rv.roc(RESULT)[["fpr", "sensitivity"]])
    assert len(ax.collections) == 1


def test_roc_by_fold_draws_each_fold():
    table = rv.roc(RESULT, by="fold")
    curves = segments(rv.plot_roc(RESULT, by="fold"), "Single folds")
    np.testing.assert_array_equal(np.concatenate(curves), table[["fpr", "sensitivity"]])
    assert len(curves) == 4


def test_scores_get_no_threshold_unless_one_is_given():
    assert legend(rv.plot_roc([0, 1, 0, 1], [1, 2, 3, 4]))[1:] == ["Chance"]
    assert rv.plot_roc([0, 1, 0, 1], [1, 2, 3, 4], threshold=3).lines[1].get_xydata().tolist() == [[0.5, 0.5]]


def test_precision_steps_enclose_the_average_precision():
    ax = rv.plot_pr(RESULT)
    recall, precision = ax.lines[0].get_xydata().T
    area = rv.summary(RESULT, metrics="average_precision").estimate.item()
    assert np.diff(recall) @ precision[1:] == pytest.approx(area)
    assert drawn(ax, "Chance")[0, 1] == 165 / 408
