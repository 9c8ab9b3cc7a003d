"""What each figure draws."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

import rvalid as rv

HURRICANES, SEASONS, AUTO = (rv.dataset(name) for name in ("hurricanes", "seasons", "auto"))
LOGISTIC, LINE = rv.glm("hurricane ~ temp", rv.binomial), rv.lm("hurricanes ~ temp")
RESULT = rv.cv(LOGISTIC, HURRICANES, k=4, seed=1)
PAIR = rv.cv({"temp": LOGISTIC, 2: rv.glm("hurricane ~ temp + enso", rv.binomial)}, HURRICANES, k=3, reps=2, seed=1)
DEGREES = rv.tune(rv.lm("mpg ~ poly(horsepower, d)"), {"d": [1, 2, 3]}, k=3, rule="1se", seed=1)
TEST = 4


def drawn(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label)).get_xydata()


def segments(ax, label):
    return next(each for each in ax.collections if each.get_label() == label).get_segments()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def tiles(result):
    return np.asarray(rv.plot_splits(result).images[0].get_array())


def test_roc_draws_the_curve_its_area_and_the_threshold():
    ax = rv.plot_roc(RESULT)
    np.testing.assert_allclose(ax.lines[1].get_xydata(), [[9 / 243, 127 / 165]])
    low, high = rv.auc(RESULT)[["conf_low", "conf_high"]].iloc[0]
    assert legend(ax) == [f"hurricane ~ temp: AUC 0.928 (95% CI {low:.3f}, {high:.3f})", "Threshold 0.5", "Chance"]
    as_one_fit = rv.predictions(RESULT).drop(columns="fold")
    drawn = rv.plot_roc(as_one_fit).lines[0].get_xydata()
    np.testing.assert_array_equal(drawn, rv.roc(RESULT)[["fpr", "sensitivity"]])
    assert len(ax.collections) == 1


def test_roc_by_fold_draws_each_fold():
    table = rv.roc(RESULT, by="fold")
    curves = segments(rv.plot_roc(RESULT, by="fold"), "Single folds")
    np.testing.assert_array_equal(np.concatenate(curves), table[["fpr", "sensitivity"]])
    assert len(curves) == 4


def test_scores_get_no_threshold_unless_one_is_given():
    assert legend(rv.plot_roc([0, 1, 0, 1], [1, 2, 3, 4]))[1:] == ["Chance"]
    assert rv.plot_roc([0, 1, 0, 1], [1, 2, 3, 4], threshold=3).lines[1].get_xydata().tolist() == [[0.5, 0.5]]


def test_precision_steps_enclose_the_average_precision():
    ax = rv.plot_pr(RESULT)
    recall, precision = ax.lines[0].get_xydata().T
    area = rv.summary(RESULT, metrics="average_precision").estimate.item()
    assert np.diff(recall) @ precision[1:] == pytest.approx(area)
    assert drawn(ax, "Chance")[0, 1] == 165 / 408


def test_calibration_and_decision_curves_are_those_of_the_verbs():
    bins, ax = rv.calibration(RESULT, bins=4, level=0.8), rv.plot_calibration(RESULT, bins=4, level=0.8)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), bins[["predicted", "actual"]])
    np.testing.assert_array_equal(np.array(ax.collections[0].get_segments())[:, :, 1], bins[["conf_low", "conf_high"]])
    joined = rv.plot_calibration(RESULT, bins=4, smooth=False)
    assert legend(joined) == ["hurricane ~ temp", "Perfect calibration"]
    table, ax = rv.decision_curve(RESULT, thresholds=[0.1, 0.3]), rv.plot_decision_curve(RESULT, thresholds=[0.3, 0.1])
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), table[["threshold", "net_benefit"]])
    np.testing.assert_array_equal(drawn(ax, "Treat all")[:, 1], table.treat_all)


def band(ax, label):
    return next(each for each in ax.collections if each.get_label() == label).get_paths()[0].vertices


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


def test_a_comparison_has_each_estimate_and_interval():
    table, ax = rv.summary(PAIR, metrics="auc", level=0.9), rv.plot_comparison(PAIR, metric="auc", level=0.9)
    np.testing.assert_allclose(ax.lines[0].get_xdata(), table.estimate)
    np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[:, :, 0], table[["conf_low", "conf_high"]])
    assert [label.get_text() for label in ax.get_yticklabels()] == ["temp", "2"]


def test_a_bootstrap_is_compared_by_its_corrected_value_and_shows_its_stability():
    result = rv.bootstrap(LINE, SEASONS, times=10, seed=1)
    ax = rv.plot_comparison(result)
    assert ax.get_xlabel() == "MSE, corrected for optimism (95% CI)"
    np.testing.assert_allclose(ax.lines[0].get_xdata(), rv.optimism(result, metrics="mse").corrected)
    ranges, table = np.array(rv.plot_stability(result).collections[0].get_segments()), rv.stability(result)
    np.testing.assert_allclose(ranges[:, :, 1], table[["low", "high"]])
    np.testing.assert_allclose(ranges[:, 0, 0], table.predicted)


def test_a_forest_plot_ends_in_the_pooled_value_and_its_prediction_interval():
    result = rv.loocv(LOGISTIC, HURRICANES.assign(era=HURRICANES.year // 20 * 20), groups="era")
    table, ax = rv.summary(result, by="era", metrics="auc"), rv.plot_subgroups(result, by="era")
    pooled = rv.heterogeneity(result, by="era", metric="auc").iloc[0]
    np.testing.assert_allclose(ax.lines[0].get_xdata(), table.estimate)
    assert ax.patches[0].get_xy()[:3, 0].tolist() == [pooled.conf_low, pooled.estimate, pooled.conf_high]
    assert list(ax.lines[1].get_xdata()) == [pooled.pred_low, pooled.pred_high]
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert [labels[0], *labels[-2:]] == [f"1940 ({table.events[0]}/60)", "Pooled", "Prediction interval"]
    assert rv.plot_subgroups(result, by="era", metric="oe_ratio").get_xscale() == "log"


def test_one_subgroup_is_drawn_with_no_pooled_value():
    with pytest.warns(rv.RvalidWarning, match="no pooled value"):
        assert len(rv.plot_subgroups(RESULT, by="rep", pool=True).get_yticklabels()) == 1


def test_a_fitted_curve_has_the_confidence_band_of_predict():
    fit = LINE.fit(SEASONS)
    outline = band(rv.plot_fit(fit, level=0.9), "90% confidence band")
    bounds = rv.predict(fit, {"temp": [SEASONS.temp.min()]}, interval="confidence", level=0.9)
    np.testing.assert_allclose(np.unique(outline[outline[:, 0] == SEASONS.temp.min(), 1]), bounds.iloc[0, 1:])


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


def test_a_penalty_is_on_a_log_axis():
    fit = rv.glmnet("mpg ~ weight + year", data=AUTO[:80], nfolds=3, seed=1)
    ax = rv.plot_tuning(fit)
    assert (ax.get_xlabel(), ax.get_xscale()) == ("penalty", "log")
    np.testing.assert_allclose(drawn(ax, "Chosen"), rv.tuning(fit).query("chosen")[["penalty", "estimate"]])


def test_confusion_puts_predicted_in_rows_and_actual_in_columns():
    ax = rv.plot_confusion(RESULT)
    cells = {}
    for text in ax.texts:
        x, y = text.get_position()
        cells.setdefault((int(y), int(x)), []).append(text.get_text())
    assert cells == {
        (0, 0): ["True positive", "127", "77.0%"],
        (0, 1): ["False positive", "9", "3.7%"],
        (1, 0): ["False negative", "38", "23.0%"],
        (1, 1): ["True negative", "234", "96.3%"],
    }


@pytest.mark.parametrize("plot", [rv.plot_roc, rv.plot_pr, rv.plot_calibration, rv.plot_residuals, rv.plot_folds])
def test_saved_predictions_draw_as_the_result_does(plot):
    direct, saved = plot(PAIR, model=2), plot(rv.predictions(PAIR).query("model == 2"))
    np.testing.assert_allclose(direct.lines[0].get_xydata(), saved.lines[0].get_xydata())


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


def test_residuals_of_a_glm_and_of_two_vectors():
    fit = LOGISTIC.fit(HURRICANES)
    ax = rv.plot_residuals(fit)
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), rv.residuals(fit)[["predicted", "residual"]])
    assert ax.get_ylabel() == "Deviance residual"
    assert rv.plot_residuals([3, 5], [2, 7]).lines[0].get_xydata().tolist() == [[2, 1], [7, -2]]


def test_folds_show_each_value_and_the_pooled_estimate():
    ax = rv.plot_folds(PAIR)
    assert ax.get_ylabel() == "Log loss"
    np.testing.assert_allclose(np.concatenate([line.get_ydata() for line in ax.lines[::3]]), PAIR.log_loss)
    pooled = rv.summary(PAIR, metrics="log_loss").estimate
    np.testing.assert_allclose([line.get_ydata()[0] for line in ax.lines[1::3]], pooled)


def test_folds_fall_to_the_first_metric_and_average_a_sum():
    result = rv.cv(LINE, SEASONS, k=4, seed=1, metrics=[{"worst": lambda a, p: abs(a - p).max()}, "ssr"])
    assert rv.plot_folds(result).get_ylabel() == rv.plot_folds(result, metric="worst").get_ylabel() == "worst"
    assert rv.plot_folds(result, metric="ssr").lines[1].get_ydata()[0] == pytest.approx(result.ssr.mean())


def test_splits_show_each_scheme():
    data = pd.DataFrame({"y": [1.0, 4, 2, 8, 5, 7], "t": [6, 5, 4, 3, 2, 1], "g": list("ababab")})
    mean = rv.lm("y ~ 1")
    assert tiles(rv.cv(mean, data, k=2, time="t")).tolist() == [[1, 1, 4, 4, 0, 0], [1, 1, 1, 1, 4, 4]]
    assert tiles(rv.loocv(mean, data, groups="g")).tolist() == [[4, 4, 4, 1, 1, 1], [1, 1, 1, 4, 4, 4]]
    assert tiles(rv.holdout(mean, data[:4], test=data[4:])).tolist() == [[1, 1, 1, 1, 4, 4]]
    # In R, set.seed(1); sample(6, replace = TRUE) is 1 4 1 2 5 3.
    assert tiles(rv.bootstrap(mean, data, times=1, seed=1)).tolist() == [[2, 1, 1, 1, 1, 4]]
    np.testing.assert_array_equal((tiles(RESULT) == TEST).argmax(axis=0) + 1, rv.predictions(RESULT).fold)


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


def test_out_of_bag_error_ends_at_the_forests_own():
    fit = rv.random_forest("hurricane ~ temp + enso", HURRICANES, ntree=25, seed=1)
    result = rv.oob(fit)
    accuracy, ax = rv.summary(result, metrics="accuracy").iloc[0], rv.plot_oob(result)
    trees, error = ax.lines[0].get_xydata().T
    assert trees.tolist() == list(range(1, 26))
    np.testing.assert_allclose(1 - error[[0, -1]], [result.accuracy[0], accuracy.estimate])
    assert drawn(ax, "Mean of single")[0, 1] == pytest.approx(1 - accuracy.fold_mean)
    np.testing.assert_array_equal(rv.plot_oob(fit).lines[0].get_ydata(), error)
