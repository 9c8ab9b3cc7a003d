import pickle

import pytest

from rvalid import *
from tests.reference import SAMPLE


@pytest.mark.parametrize(
    ("argument", "words"), [("K", "k="), ("cost", "metrics="), ("stratum", "Did you mean 'strata'"), ("zzz", "'seed'")]
)
def test_an_argument_from_r_is_told_its_name_here(argument, words):
    with pytest.raises(RvalidError, match=words):
        cv(lm("y ~ u"), SAMPLE, **{argument: 5})


def test_every_public_function_advises_and_still_pickles():
    with pytest.raises(TypeError, match="Write se_fit="):
        predict(lm("y ~ u", SAMPLE), se=True)
    with pytest.raises(RvalidError, match="not needed"):
        step(lm("y ~ u"), trace=0)
    assert pickle.loads(pickle.dumps(cv)) is cv


def test_boots_order_of_arguments_is_put_right():
    with pytest.raises(RvalidError, match="model comes first"):
        cv(SAMPLE, lm("y ~ u", SAMPLE))


def test_a_method_is_told_its_function():
    fit = pickle.loads(pickle.dumps(lm("y ~ u", SAMPLE)))
    with pytest.raises(RvalidError, match=r"summary\(fit\)"):
        fit.summary()
    with pytest.raises(AttributeError, match=r"predict\(fit, newdata\)"):
        fit.predict(SAMPLE)
    with pytest.raises(AttributeError, match="Only the fit of a forest"):
        _ = fit.estimator
    assert not hasattr(fit, "nonsense")
    with pytest.raises(RvalidError, match=r"glance\(fit\)"):
        _ = summary(fit).r_squared
    with pytest.raises(RvalidError, match=r"summary\(result\)"):
        cv(fit).summary()


@pytest.mark.parametrize(
    "call",
    [
        lambda fit, column: plot_fit(fit, model=column),
        lambda fit, column: plot_residuals(fit, model=column),
        lambda fit, column: final_fit(cv(fit, k=2, seed=1), model=column),
        lambda fit, column: cv(fit, folds=[1, 2] * 34, reps=column),
        lambda fit, column: coxph("Surv(year, major > 0) ~ temp", env=column),
        lambda fit, column: published("major ~ temp", {"(Intercept)": 0, "temp": 1}, gaussian, env=column),
    ],
)
def test_a_column_is_refused_where_one_value_is_meant(call):
    seasons = dataset("seasons")
    with pytest.raises(RvalidError, match=r"(model|reps|env) must be"):
        call(lm("storms ~ temp", seasons), seasons.temp)
