import numpy as np
import pytest
from scipy.integrate import trapezoid

from rvalid import *
from rvalid.plots.canvas import DETACHED
from tests.reference import SAMPLE, STORM, STORMS

RISK = glm("sick ~ u + v + site", binomial)
COX = coxph("Surv(years, died) ~ age + stage", horizon=5)


@pytest.mark.parametrize(
    "validate",
    [
        lambda: cv(RISK, SAMPLE, reps=2, seed=1, sampling_weights="wt"),
        lambda: cv(glm("sick ~ site", binomial), SAMPLE, k=3, seed=1),
        lambda: loocv(RISK, SAMPLE),
        lambda: holdout(RISK, SAMPLE, seed=1),
        lambda: cv(RISK, SAMPLE, k=2, time="day"),
        lambda: bootstrap(RISK, SAMPLE, 30, seed=1),
        lambda: bootstrap(STORM, STORMS, 10, seed=1),
        lambda: cv(COX, dataset("patients").iloc[::4], k=5, seed=1),
    ],
    ids=["repeats", "ties", "leave-one-out", "holdout", "time", "bootstrap", "a strong bootstrap", "survival"],
)
@pytest.mark.filterwarnings("ignore:.*(separat|converge)")
def test_the_curve_that_is_drawn_has_the_area_that_is_printed(validate):
    result = validate()
    row = auc(result).iloc[0]
    line = plot_roc(result, ax=DETACHED).lines[0]
    fpr, sensitivity = line.get_xydata().T
    assert trapezoid(sensitivity, fpr) == pytest.approx(row.estimate, abs=0.002)
    assert (np.diff(sensitivity) > -1e-12).all()
    assert f"{row.estimate:.3f} (95% CI {row.conf_low:.3f}, {row.conf_high:.3f})" in line.get_label()


def test_a_bootstraps_threshold_is_marked_at_its_corrected_rates():
    result = bootstrap(RISK, SAMPLE, 10, seed=1)
    specificity, sensitivity = optimism(result, metrics=["specificity", "sensitivity"]).corrected
    np.testing.assert_allclose(plot_roc(result, ax=DETACHED).lines[1].get_xydata(), [[1 - specificity, sensitivity]])
