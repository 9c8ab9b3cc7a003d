import numpy as np

import rvalid as rv
from tests.plots.figures import HURRICANES, LOGISTIC


def test_residuals_of_a_glm_and_of_two_vectors():
    fit = LOGISTIC.fit(HURRICANES)
    ax = rv.plot_residuals(fit)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), rv.residuals(fit)[["predicted", "residual"]])
    assert ax.get_ylabel() == "Deviance residual"
    assert rv.plot_residuals([3, 5], [2, 7]).lines[0].get_xydata().tolist() == [[2, 1], [7, -2]]
