import numpy as np
import pytest

from rvalid import *
from tests.reference import SAMPLE


def test_an_interval_of_no_width_is_remarked_on():
    with pytest.warns(RvalidWarning, match="'auc' has no width"):
        summary({"actual": [0, 0, 1, 1], "predicted": [0.1, 0.2, 0.7, 0.8]})
    with pytest.warns(RvalidWarning, match="'mae' has no width"):
        summary({"actual": [1, 2, 4, 4], "predicted": [2, 3, 5, 6], "g": list("aabb")}, metrics="mae", by="g")


def test_a_log_loss_driven_by_wrong_certainty_is_remarked_on():
    table = {"actual": [1, *[0, 1] * 50], "predicted": [0, *[0.3, 0.6] * 50]}
    share = 36.04365 / (36.04365 - 50 * np.log(0.7 * 0.6))
    with pytest.warns(RvalidWarning, match=f"{share:.0%} of the log loss .* 1 prediction "):
        summary(table, metrics="log_loss")
    assert summary(table, metrics="brier").estimate.item() > 0


def test_certainty_that_is_right_or_counts_for_little_is_not():
    for first, pairs in ((1, 50), (0, 5000)):
        table = {"actual": [1, *[0, 1] * pairs], "predicted": [first, *[0.3, 0.6] * pairs]}
        assert summary(table, metrics="log_loss").estimate.item() < 0.45


def test_a_bootstraps_summary_points_to_optimism():
    result = bootstrap(glm("sick ~ u + v", binomial), SAMPLE, 10, seed=1)
    assert "optimism()" in str(kable(summary(result)))
    with pytest.warns(RvalidWarning, match=r"optimism\(\)"):
        summary(result, metrics="calibration_slope")
