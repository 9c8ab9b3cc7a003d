import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rvalid import *
from tests.reference import SAMPLE, R, same

MODELS = {"u": lm("y ~ u"), "uv": lm("y ~ u + v")}


def one_test_set(**scores):
    parts = [
        pd.DataFrame({"model": name, "row": SAMPLE.index, "actual": SAMPLE.sick, "predicted": p})
        for name, p in scores.items()
    ]
    return pd.concat(parts).sample(frac=1, random_state=0)


def test_the_naive_test_over_folds_is_nadeau_and_bengios_corrected_t():
    result = cv(MODELS, SAMPLE, k=5, reps=3, seed=1)
    differences = result.mse.to_numpy()[15:] - result.mse.to_numpy()[:15]
    se = np.sqrt((1 / 15 + 1 / 4) * differences.var(ddof=1))
    base, row = (row for _, row in compare(result, interval="naive").iterrows())
    wanted = [
        differences.mean(),
        se,
        differences.mean() - se * stats.t.ppf(0.975, 14),
        2 * stats.t.sf(abs(differences.mean()) / se, 14),
    ]
    same(row[["difference", "std_error", "conf_low", "p_value"]], wanted)
    same(row.estimate - base.estimate, row.difference)
    assert (row.reference, row.metric, row.method, base.difference) == ("u", "mse", "corrected t", 0)
    assert np.isnan(base.p_value)


def test_one_test_set_gets_delongs_test_for_the_auc():
    row = (
        compare(one_test_set(a=SAMPLE.u.round(), b=SAMPLE.v), reference="b", metric="auc").query("model == 'a'").iloc[0]
    )
    same(row[["conf_low", "conf_high", "p_value"]], R["roc"]["paired"])
    assert row.method == "delong"


def test_one_test_set_gets_the_paired_t_test_for_a_loss():
    frame = one_test_set(a=1 / (1 + np.exp(1 - 0.3 * SAMPLE.u)), b=1 / (1 + np.exp(-SAMPLE.v)))
    row = compare(frame, reference="b", metric="brier").query("model == 'a'").iloc[0]
    same(row[["conf_low", "conf_high", "p_value"]], R["risk"]["paired_t"])


def test_leave_one_out_does_not_pass_absolute_errors_off_as_rmse():
    result = loocv(MODELS, SAMPLE)
    same(compare(result, metric="rmse").estimate, summary(result, metrics="rmse").estimate)


@pytest.mark.parametrize("interval", ["naive", "full"])
def test_identical_models_do_not_differ(interval):
    assert compare(cv({"a": MODELS["u"], "b": MODELS["u"]}, SAMPLE), interval=interval).p_value[1] == 1


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (cv(MODELS["uv"], SAMPLE, seed=2), "not tested on the same rows and folds"),
        (cv(MODELS["uv"], SAMPLE.iloc[1:], seed=1), "not tested on the same rows and folds"),
        (cv(lm("log(y) ~ u"), SAMPLE, seed=1), "different actual values"),
    ],
    ids=range(3),
)
def test_predictions_that_are_not_paired_are_refused(other, message):
    with pytest.raises(RvalidError, match=message):
        compare(pd.concat([predictions(cv(MODELS["u"], SAMPLE, seed=1)), predictions(other)]))


def test_a_users_metric_on_one_test_set_is_tested_by_paired_resampling():
    frame = one_test_set(a=1 / (1 + np.exp(1 - 0.3 * SAMPLE.u)), b=1 / (1 + np.exp(-SAMPLE.v)))
    row = compare(frame, reference="b", metric=lambda y, p: np.mean((y - p) ** 2)).query("model == 'a'").iloc[0]
    np.testing.assert_allclose(row[["conf_low", "conf_high"]].astype(float), R["risk"]["paired_t"][:2], atol=0.005)
    assert row.method == "bootstrap"


def test_the_difference_is_that_of_the_pooled_estimates():
    """Model a is a little better in three folds, and much worse in the fourth."""
    frames = [
        pd.DataFrame({"model": name, "fold": np.arange(8) // 2, "row": range(8), "actual": 0.5, "predicted": errors})
        for name, errors in {"b": np.full(8, 2.5), "a": np.repeat([0.5, 0.5, 0.5, 6.5], 2)}.items()
    ]
    assert compare(pd.concat(frames), metric="rmse").difference.tolist() == [0, 1]


@pytest.mark.parametrize("interval", ["auto", "naive"])
@pytest.mark.parametrize(
    "validate",
    [
        lambda models: cv(models, SAMPLE, k=4, reps=2, seed=1),
        lambda models: loocv(models, SAMPLE),
        lambda models: bootstrap(models, SAMPLE, 10, seed=1),
        lambda models: cv(models, SAMPLE, k=2, time="day"),
        lambda models: holdout(models, SAMPLE, seed=1),
    ],
    ids=["repeats", "leave-one-out", "bootstrap", "time", "holdout"],
)
def test_a_model_has_the_estimate_of_its_summary(validate, interval):
    result = validate({"u": glm("sick ~ u", binomial), "uv": glm("sick ~ u + v", binomial)})
    for name in ("auc", "log_loss", "ssr"):
        table, wanted = compare(result, metric=name, interval=interval), summary(result, metrics=name).estimate
        same(table[["estimate", "difference"]].T, [wanted, wanted - wanted[0]])
        assert table.conf_low[1] < table.difference[1] < table.conf_high[1]


def test_separate_fits_or_results_are_met_with_what_to_type():
    fits = [model.fit(SAMPLE) for model in MODELS.values()]
    for arguments in (fits, [fits], [MODELS]):
        with pytest.raises(RvalidError, match=r"compare\(cv\(.*anova\(fit1, fit2\)"):
            compare(*arguments)
    results = [cv(fit, seed=1) for fit in fits]
    for arguments in (results, [results]):
        with pytest.raises(RvalidError, match="Validate the models together"):
            compare(*arguments)


def test_it_needs_two_models_and_a_known_reference():
    with pytest.raises(RvalidError, match="two or more models"):
        compare(cv(MODELS["u"], SAMPLE))
    with pytest.raises(RvalidError, match="reference must be 'u' or 'uv'"):
        compare(cv(MODELS, SAMPLE), reference="w")


@pytest.mark.filterwarnings("ignore:The models predict different responses")
def test_models_on_two_scales_are_pointed_to_original_scale():
    result = cv([lm("mpg ~ weight"), lm("log(mpg) ~ weight")], dataset("auto"), seed=1)
    with pytest.raises(RvalidError, match="original_scale"):
        compare(result)
