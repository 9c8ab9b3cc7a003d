import numpy as np
import pytest
from matplotlib.figure import Figure

from rvalid import *
from tests.reference import same
from tests.reference.survival import HORIZON, HORIZONS, PATIENTS


def run(horizon):
    models = {terms: coxph(f"Surv(time, status) ~ {terms}", horizon=horizon) for terms in ("age", "marker")}
    return holdout(models, PATIENTS, 0.5, seed=1)


def lines_of(plot, x, **options):
    ax = plot(x, ax=Figure().add_subplot(), **options)
    return {line.get_label(): line.get_xydata() for line in ax.lines}


@pytest.mark.parametrize("horizons", [HORIZONS, range(5, 21)])
def test_several_horizons_are_compared_as_a_line_over_time_for_each_model(horizons):
    result = run(horizons)
    lines = lines_of(plot_comparison, result, metric="auc")
    for model, rows in auc(result).groupby("model"):
        same(lines[model][:, 1], rows.estimate)
        np.testing.assert_allclose(lines[model][:, 0], horizons, atol=0.2)


@pytest.mark.parametrize("plot", [plot_roc, plot_pr, plot_calibration, plot_decision_curve])
def test_a_curve_is_drawn_for_each_model_and_horizon_as_it_is_for_that_horizon_alone(plot):
    several, one = (lines_of(plot, run(horizon), model="marker") for horizon in (HORIZONS, HORIZON))
    assert sum(label.startswith("marker, horizon") for label in several) == 3
    (drawn,) = (points for label, points in several.items() if label.startswith("marker, horizon 12"))
    (wanted,) = (points for label, points in one.items() if label.startswith("marker"))
    same(drawn, wanted)
