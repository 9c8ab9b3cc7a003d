import matplotlib.pyplot as plt
import pytest

from rvalid import coef, glmnet, plot_path
from tests.reference.smooths import CURVED


def test_each_line_passes_through_the_coefficients_at_its_penalties():
    ax = plot_path(glmnet("y ~ x + z + g", data=CURVED, s=0.05))
    *paths, chosen = ax.lines
    wanted = coef(glmnet("y ~ x + z + g", data=CURVED, s=paths[0].get_xdata()[20])).drop("(Intercept)")
    assert {line.get_label(): line.get_ydata()[20] for line in paths} == pytest.approx(wanted.to_dict(), abs=1e-6)
    assert chosen.get_xdata()[0] == 0.05
    plt.close("all")
