import numpy as np
import pytest

import rvalid as rv
from tests.plots.figures import AUTO, PAIR, drawn, legend


def test_survival_curves_are_at_the_horizon_and_allow_for_censoring():
    result = rv.cv(rv.coxph("Surv(years, died) ~ age", horizon=5), rv.dataset("patients")[:200], k=3, seed=1)
    ax = rv.plot_roc(result)
    assert ax.get_ylabel() == "Sensitivity by time 5"
    assert f"AUC {rv.summary(result, metrics='auc').estimate.item():.3f}" in legend(ax)[0]
    assert legend(ax)[1:] == ["Chance"]
    ax = rv.plot_calibration(result, bins=3)
    assert ax.get_xlabel() == "Predicted probability by time 5"
    np.testing.assert_array_equal(drawn(ax, "Observed in a bin")[:, 1], rv.calibration(result, bins=3).actual)
    with pytest.raises(rv.RvalidError, match="plot_fit is for a number or two classes"):
        rv.plot_fit(result)


def test_three_classes_have_a_curve_each_and_a_square_table():
    data = AUTO.assign(region=AUTO.origin.map({1: "America", 2: "Europe", 3: "Japan"}))
    result = rv.cv(rv.multinom("region ~ weight"), data, k=2, seed=1)
    for plot, verb, columns in (
        (rv.plot_roc, rv.roc, ["fpr", "sensitivity"]),
        (rv.plot_decision_curve, rv.decision_curve, ["threshold", "net_benefit"]),
    ):
        pooled = rv.predictions(result).drop(columns="fold")
        np.testing.assert_array_equal(drawn(plot(pooled), "Japan"), verb(result).query("event == 'Japan'")[columns])
    assert legend(rv.plot_calibration(result)) == ["America", "Europe", "Japan", "Perfect calibration"]
    area = rv.auc(result, event="Europe").estimate.item()
    assert legend(rv.plot_roc(result))[1].startswith(f"Europe: AUC {area:.3f}")
    assert legend(rv.plot_roc(result, event="Europe"))[0].startswith(f"region ~ weight, Europe: AUC {area:.3f}")
    assert [int(text.get_text()) for text in rv.plot_confusion(result).texts[::2]] == rv.confusion(result).n.tolist()


@pytest.mark.parametrize("plot", [rv.plot_roc, rv.plot_pr, rv.plot_calibration, rv.plot_residuals, rv.plot_folds])
def test_saved_predictions_draw_as_the_result_does(plot):
    direct, saved = plot(PAIR, model=2), plot(rv.predictions(PAIR).query("model == 2"))
    np.testing.assert_allclose(direct.lines[0].get_xydata(), saved.lines[0].get_xydata())
