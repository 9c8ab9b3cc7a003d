import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from rvalid import *
from rvalid.metrics.catalogue import METRICS
from tests.reference import AUTO, SAMPLE, STORM, STORMS, R, metric, same

Z = 1.959963984540054
RISKS = pd.DataFrame({"actual": SAMPLE.sick, "predicted": 1 / (1 + np.exp(1 - 0.3 * SAMPLE.u)), "row": SAMPLE.index})
EVERY = [
    name
    for name, each in METRICS.items()
    if each.suits in ("numeric", "binary") and each.uses != "bounds" and name != "mape"
]


def test_the_columns_mean_what_they_say():
    result = cv(lm("y ~ u"), SAMPLE, k=4, reps=3, seed=1)
    row, found = metric(result, "rmse"), residuals(result)
    assert list(row.index) == [
        "model",
        "metric",
        "estimate",
        "std_error",
        "conf_low",
        "conf_high",
        "interval",
        "fold_mean",
        "fold_sd",
        "apparent",
        "n",
    ]
    same(row.estimate, np.sqrt((found.residual**2).groupby(found.rep).mean()).mean())
    same([row.fold_mean, row.fold_sd, row.n], [result.rmse.mean(), result.rmse.std(), 70])
    same(row.apparent, np.sqrt(glance(lm("y ~ u", SAMPLE)).deviance.item() / 70))


def test_losses_get_the_normal_interval_transformed_for_rmse_and_ssr():
    result = cv(lm("y ~ u"), SAMPLE, seed=1)
    loss = residuals(result).residual ** 2
    ends = loss.mean() + Z * loss.sem() * np.array([-1, 1])
    same(
        summary(result, metrics=["mse", "rmse", "ssr"], interval="naive")[["conf_low", "conf_high"]],
        [ends, np.sqrt(ends), 70 * ends],
    )


def test_proportions_get_wilsons_interval():
    same(metric(RISKS, "accuracy")[["conf_low", "conf_high"]], R["risk"]["wilson"])
    assert metric({"actual": [1] * 9, "predicted": [0.9] * 9}, "recall").conf_low == pytest.approx(9 / (9 + Z**2))


@pytest.mark.parametrize("seed", range(5))
def test_intervals_hold_the_estimate_and_stay_in_range(seed):
    table = summary(RISKS.sample(12, random_state=seed), metrics=EVERY, level=0.999).dropna(subset="conf_low")
    assert len(table) > 15
    for row in table.itertuples():
        low, high = METRICS[row.metric].limits
        assert low <= row.conf_low <= row.estimate <= row.conf_high <= high


def test_repeats_never_count_as_new_cases():
    thrice = pd.concat([RISKS.assign(rep=rep) for rep in (1, 2, 3)])
    pd.testing.assert_frame_equal(summary(thrice, metrics=EVERY, interval="naive"), summary(RISKS, metrics=EVERY))


def test_a_bootstraps_sum_of_squares_is_for_one_prediction_of_each_row():
    table = summary(bootstrap(lm("y ~ u"), SAMPLE, 50, seed=1))
    same(table.estimate[0], 70 * table.estimate[1])


def test_groups_cluster_the_errors():
    result = cv(STORM, STORMS, groups="year", seed=1)
    peer = sm.OLS(residuals(result).residual ** 2, np.ones(408)).fit("pinv", "cluster", {"groups": STORMS.year}, True)
    row = metric(result, "brier", interval="naive")
    same([row.std_error, row.conf_low, row.conf_high], [peer.bse.item(), *peer.conf_int().iloc[0]])
    assert row.interval == "normal, clustered"


def test_copies_within_a_group_add_nothing():
    copies = predictions(pd.concat([RISKS] * 4).rename(columns={"row": "twin"}), groups="twin")
    ratio = summary(copies).std_error / summary(RISKS).std_error
    assert ratio.between(0.98, 1.03).all()


def test_where_no_method_is_valid_the_bounds_are_nan():
    for row in (
        metric(RISKS.head(1), lambda a, p: p.max()),
        metric(RISKS.head(1), "brier"),
        metric(predictions(RISKS, groups=1), "auc"),
    ):
        assert np.isfinite(row.estimate)
        assert (row.interval, np.isnan(row.conf_low), np.isnan(row.conf_high)) == ("none", True, True)


@pytest.mark.parametrize("method", ["auto", "refit"])
def test_the_adjusted_estimate_is_cv_glms(method):
    curve = cv(lm("mpg ~ poly(horsepower, 2)"), AUTO, k=7, seed=17, like="boot", method=method)
    same(metric(curve, "mse", adjust=True)[["estimate", "adjusted"]], R["cv_glm"]["auto"])
    risk = loocv(glm("sick ~ u + v", binomial), SAMPLE, method=method)
    same(metric(risk, "brier", adjust=True)[["estimate", "adjusted"]], R["cv_glm"]["sick"], 1e-7)
    assert np.isnan(metric(curve, "r_squared", adjust=True).adjusted)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (RISKS, {"adjust": True}, "needs the result of cv"),
        (RISKS, {"interval": "nested"}, "needs the result of cv"),
        (RISKS, {"level": 95}, "between 0 and 1"),
        (holdout(STORM, STORMS, seed=1), {"adjust": True}, "holdout"),
        (cv(STORM, STORMS, k=2, seed=1), {"interval": "nested"}, "3 to 50 random folds"),
    ],
    ids=range(5),
)
def test_refusals(x, options, message):
    with pytest.raises(RvalidError, match=message):
        summary(x, **options)
