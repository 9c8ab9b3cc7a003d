import numpy as np
import pytest

import rvalid as rv
from tests.plots.figures import LINE, RESULT, SEASONS, band, drawn, legend


def test_calibration_and_decision_curves_are_those_of_the_verbs():
    bins, ax = rv.calibration(RESULT, bins=4, level=0.8), rv.plot_calibration(RESULT, bins=4, level=0.8)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), bins[["predicted", "actual"]])
    np.testing.assert_array_equal(np.array(ax.collections[0].get_segments())[:, :, 1], bins[["conf_low", "conf_high"]])
    joined = rv.plot_calibration(RESULT, bins=4, smooth=False)
    assert legend(joined) == ["hurricane ~ temp", "Perfect calibration"]
    table, ax = rv.decision_curve(RESULT, thresholds=[0.1, 0.3]), rv.plot_decision_curve(RESULT, thresholds=[0.3, 0.1])
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), table[["threshold", "net_benefit"]])
    np.testing.assert_array_equal(drawn(ax, "Treat all")[:, 1], table.treat_all)


def test_the_smooth_curve_has_its_band_above_a_histogram_of_events_and_others():
    curve, ax = rv.calibration(RESULT, smooth=True, level=0.8), rv.plot_calibration(RESULT, level=0.8)
    np.testing.assert_array_equal(drawn(ax, "hurricane ~ temp"), curve[["predicted", "actual"]])
    assert set(band(ax, "80% band")[:, 1]) == {*curve.conf_low, *curve.conf_high}
    events, others = (patch.get_data() for patch in ax.patches)
    assert (events.values - events.baseline).sum() / (others.baseline - others.values).sum() == pytest.approx(165 / 243)


def test_a_number_is_calibrated_on_its_own_scale_and_a_bootstrap_is_corrected():
    result = rv.bootstrap(LINE, SEASONS, times=10, seed=1)
    curve, ax = rv.calibration(result, smooth=True), rv.plot_calibration(result)
    assert ax.get_xlabel() == "Predicted hurricanes"
    np.testing.assert_array_equal(drawn(ax, "Corrected for optimism"), curve[["predicted", "corrected"]])
    np.testing.assert_array_equal(drawn(ax, "Apparent")[:, 1], curve.apparent)
