import numpy as np
import pandas as pd
import pytest

from rvalid import *

AUTO = dataset("auto")
WEIGHTED = AUTO.assign(w=np.where(AUTO.index % 7 == 0, 0, 1.5), mpg=AUTO.mpg.mask(AUTO.index % 7 == 0, 999))


def test_rows_of_zero_weight_are_fitted_as_in_r_but_never_scored():
    model, real = lm("mpg ~ weight", weights="w"), WEIGHTED[WEIGHTED.w > 0]
    assert len(fitted(model.fit(WEIGHTED))) == 392
    for scheme in (cv, bootstrap, holdout):
        with pytest.warns(RvalidWarning, match="Left out 56 of 392 rows with a weight of zero"):
            found = scheme(model, WEIGHTED, seed=1)
        assert found.mse.tolist() == pytest.approx(scheme(model, real, seed=1).mse.tolist())


def test_nor_are_those_of_a_separate_test_set():
    model, old, new = lm("mpg ~ weight", weights="w"), WEIGHTED[:196], WEIGHTED[196:]
    real = new[new.w > 0]
    expected = np.mean((real.mpg - predict(model.fit(old), real)) ** 2)
    for call in (lambda: holdout(model, old, test=new), lambda: external(model.fit(old), new)):
        with pytest.warns(RvalidWarning, match="Left out 28 of 196 rows"):
            assert call().mse.item() == pytest.approx(expected)


def test_a_response_may_not_learn_from_held_out_rows():
    model = glm("I(mpg > median(mpg)) ~ weight", binomial)
    with pytest.raises(RvalidError, match=r"held-out ones too. Write 22.75 for median\(mpg\)"):
        cv(model, AUTO)
    with pytest.raises(RvalidError, match="Write fixed numbers"):
        bootstrap(lm("scale(mpg) ~ weight"), AUTO)
    old, new = AUTO[:200], AUTO[200:]
    assert predictions(holdout(model, old, test=new)).actual.tolist() == (new.mpg > old.mpg.median()).tolist()


def test_missing_values_are_named_where_they_leave_one_level():
    data = AUTO.assign(x=AUTO.weight.where(AUTO.origin == 1), home=np.where(AUTO.origin == 1, "yes", "no"))
    for call in (
        lambda: lm("mpg ~ factor(origin) + x", data),
        lambda: model_matrix("~ home + x", data),
        lambda: glm("home ~ x", binomial, data),
    ):
        with pytest.raises(RvalidError, match=r"only one (level|value) left.*missing values of 'x'"):
            call()
    with pytest.raises(RvalidError, match="only one level, 'yes', in the rows used"):
        lm("mpg ~ home", data, subset="origin == 1")


def test_a_column_on_the_right_of_in_keeps_its_training_values():
    data = pd.DataFrame({"a": [1, 2, 3, 4], "b": [1, 2, 9, 9], "y": [5, 5, 0, 0]})
    assert predict(lm("y ~ I(a %in% b)", data), {"a": [2, 7], "b": [7, 7]}).tolist() == pytest.approx([5, 0])


def test_weights_may_summarise_a_predictor_but_not_the_held_out_responses():
    with pytest.raises(RvalidError, match=r"In the weights, mean\(mpg\) would be computed"):
        cv(lm("mpg ~ weight", weights="ifelse(mpg > mean(mpg), 2.5, 1)"), AUTO)
    scaled, plain = (cv(lm("mpg ~ weight", weights=each), AUTO, seed=1) for each in ("year / mean(year)", "year"))
    assert scaled.mse.tolist() == pytest.approx(plain.mse.tolist())


def test_an_empty_column_under_the_dot_is_named_with_the_remedy():
    with pytest.raises(RvalidError, match=r"Unnamed: 9.* has no value in any row.*dropna\(axis=1, how='all'\)"):
        lm("mpg ~ . - name", AUTO.assign(**{"Unnamed: 9": np.nan}))
