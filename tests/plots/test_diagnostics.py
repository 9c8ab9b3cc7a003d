import numpy as np
import pytest
from matplotlib import pyplot

from rvalid import *
from tests.reference import SAMPLE, answers, same


@pytest.mark.parametrize(("name", "model"), [("lm", lm("y ~ u + site")), ("glm", glm("visits ~ u + v", poisson))])
def test_the_panels_are_rs(name, model):
    wanted = answers("fits")["panels"][name]
    first, second, third, fourth = plot_diagnostics(model.fit(SAMPLE))
    same(first.lines[0].get_data(), [wanted["fitted"], wanted["residual"]], 1e-5)
    same(first.lines[1].get_ydata(), wanted["smooth"], 1e-4)
    same(np.sort(second.lines[0].get_data()), [wanted["quantiles"], wanted["ordered"]], 1e-5)
    same(third.lines[0].get_ydata(), np.sqrt(np.abs(wanted["standard"])), 1e-5)
    same(fourth.lines[0].get_data(), [wanted["leverage"], wanted["standard"]], 1e-5)
    assert [text.get_text() for text in fourth.texts] == [str(i) for i in np.argsort(wanted["cooks"])[:-4:-1]]


def test_one_panel_goes_on_the_callers_axes_and_owns_up_to_rows_it_lacks():
    fit = lm("y ~ u + alone", SAMPLE.assign(alone=np.arange(70) == 3), weights="m > 1")
    _, ax = pyplot.subplots()
    assert plot_diagnostics(fit, 5, ax=ax) is ax
    assert len(ax.lines[0].get_xdata()) == (SAMPLE.m > 1).sum() - 1
    assert "1 with a leverage of 1" in ax.get_legend().get_title().get_text()


def test_refusals_leave_no_figure():
    with pytest.raises(RvalidError, match="1 to 5"):
        plot_diagnostics(lm("y ~ u", SAMPLE), 7)
    with pytest.raises(RvalidError, match="plot_residuals"):
        plot_diagnostics(random_forest("y ~ u", SAMPLE, ntree=2))
    assert pyplot.get_fignums() == []
