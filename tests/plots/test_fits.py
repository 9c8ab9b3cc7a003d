import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

import rvalid as rv
from tests.plots.figures import AUTO, HURRICANES, LINE, RESULT, SEASONS, band, drawn, segments


def test_a_fitted_curve_has_the_confidence_band_of_predict():
    fit = LINE.fit(SEASONS)
    outline = band(rv.plot_fit(fit, level=0.9), "90% confidence band")
    bounds = rv.predict(fit, {"temp": [SEASONS.temp.min()]}, interval="confidence", level=0.9)
    np.testing.assert_allclose(np.unique(outline[outline[:, 0] == SEASONS.temp.min(), 1]), bounds.iloc[0, 1:])


def test_a_fit_has_its_points_line_and_residuals():
    fit = LINE.fit(SEASONS)
    ax, (intercept, slope) = rv.plot_fit(fit), rv.coef(fit)
    np.testing.assert_array_equal(drawn(ax, "Observed"), SEASONS[["temp", "hurricanes"]])
    x, y = drawn(ax, "Fitted").T
    np.testing.assert_allclose(y, intercept + slope * x)
    ends = np.array(segments(ax, "Residual"))[:, :, 1]
    np.testing.assert_allclose(ends[:, 0] - ends[:, 1], rv.residuals(fit).residual, atol=1e-10)


def test_a_separate_test_set_is_drawn_against_the_training_fit():
    result = rv.holdout(LINE, SEASONS[:50], test=SEASONS[50:])
    ax = rv.plot_fit(result)
    np.testing.assert_array_equal(drawn(ax, "Observed"), SEASONS[50:][["temp", "hurricanes"]])
    x, y = drawn(ax, "Fitted").T
    np.testing.assert_allclose(y, rv.predict(LINE.fit(SEASONS[:50]), {"temp": x}))
    by_year = rv.plot_fit(result, against="year")
    np.testing.assert_array_equal(drawn(by_year, "Observed"), SEASONS[50:][["year", "hurricanes"]])


def test_classes_are_told_apart_by_their_held_out_outcome():
    ax = rv.plot_fit(RESULT, threshold=0.3)
    for outcome, n in rv.confusion(RESULT, threshold=0.3)[["outcome", "n"]].to_numpy():
        assert len(drawn(ax, f"{outcome.capitalize()} ({n})")) == n
    assert len({line.get_marker() for line in ax.lines[:4]}) == 4
    assert drawn(ax, "Threshold")[0, 1] == 0.3


def test_several_predictors_use_the_prediction_as_the_axis():
    fit = rv.glm("hurricane ~ temp + enso", rv.binomial, HURRICANES)
    ax = rv.plot_fit(fit)
    assert ax.get_xlabel() == "Linear predictor (logit)"
    np.testing.assert_allclose(
        np.sort(np.concatenate([each.get_xdata() for each in ax.lines[:4]])), np.sort(rv.predict(fit))
    )
    rate = rv.glm("major ~ temp + offset(log(storms))", rv.poisson, SEASONS)
    assert rv.plot_fit(rate).get_xlabel() == "Predicted value"
    own = drawn(rv.plot_fit(rate, against="year"), "Fitted")
    np.testing.assert_allclose(own, np.column_stack([SEASONS.year, rv.predict(rate, type="response")]))
    assert rv.plot_fit(rv.learner("hurricane ~ enso", LinearSVC(), HURRICANES)).get_xlabel() == "Score"


@pytest.mark.parametrize("term", ["factor(origin)", "region"])
def test_a_factor_has_a_step_at_each_level(term):
    data = AUTO.assign(region=AUTO.origin.map({1: "America", 2: "Europe", 3: "Japan"}))
    ax = rv.plot_fit(rv.lm(f"log(mpg) ~ {term}", data))
    np.testing.assert_allclose(drawn(ax, "Fitted")[::3, 1], np.log(AUTO.mpg).groupby(AUTO.origin).mean())
    assert ax.get_ylabel() == "log(mpg)"


def test_trials_are_proportions_and_dates_are_dates():
    data = SEASONS.assign(when=pd.to_datetime(SEASONS.year.astype(str)))
    ax = rv.plot_fit(rv.glm("cbind(major, storms - major) ~ when", rv.binomial, data))
    np.testing.assert_allclose(drawn(ax, "Observed")[:, 1], data.major / data.storms)
    assert "1980" in [label.get_text() for label in ax.get_xticklabels()]
