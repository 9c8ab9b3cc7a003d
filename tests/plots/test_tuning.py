import numpy as np
from sklearn.linear_model import Ridge

import rvalid as rv
from tests.plots.figures import AUTO, drawn, legend

DEGREES = rv.tune(rv.lm("mpg ~ poly(horsepower, d)"), {"d": [1, 2, 3]}, k=3, rule="1se", seed=1)


def test_a_penalty_is_on_a_log_axis():
    fit = rv.glmnet("mpg ~ weight + year", data=AUTO[:80], nfolds=3, seed=1)
    ax = rv.plot_tuning(fit)
    assert (ax.get_xlabel(), ax.get_xscale()) == ("penalty", "log")
    np.testing.assert_allclose(drawn(ax, "Chosen"), rv.tuning(fit).query("chosen")[["penalty", "estimate"]])


def test_tuning_shows_estimates_errors_and_the_choice():
    fit = DEGREES.fit(AUTO)
    table, ax = rv.tuning(fit), rv.plot_tuning(fit)
    np.testing.assert_allclose(drawn(ax, "Estimate"), table[["d", "estimate"]])
    np.testing.assert_allclose(np.ptp(ax.collections[0].get_segments(), axis=1)[:, 1], 2 * table.std_error)
    np.testing.assert_allclose(drawn(ax, "Chosen"), table[table.chosen][["d", "estimate"]])
    assert "Within one SE of the best" in legend(ax)


def test_nested_tuning_counts_the_choices():
    result = rv.cv(rv.tune([rv.lm("mpg ~ year"), rv.lm("mpg ~ weight")], k=3), AUTO, k=3, seed=1)
    ax = rv.plot_tuning(result)
    np.testing.assert_allclose(
        drawn(ax, "Mean")[:, 0], rv.tuning(result).groupby("candidate", sort=False).estimate.mean()
    )
    assert [label.get_text() for label in ax.get_yticklabels()] == ["mpg ~ year", "mpg ~ weight"]
    assert [(text.get_text(), text.xy[1]) for text in ax.texts] == [("3", 1)]


def test_a_second_setting_makes_a_line_for_each_value():
    grid = {"alpha": [0.01, 1, 100], "fit_intercept": [True, False]}
    ax = rv.plot_tuning(rv.tune(rv.learner("mpg ~ year", Ridge()), grid, k=2, seed=1, data=AUTO))
    assert (ax.get_xlabel(), ax.get_xscale()) == ("alpha", "log")
    assert legend(ax) == ["fit_intercept=True", "fit_intercept=False", "Chosen"]
