import pytest

from rvalid import *
from tests.reference import SAMPLE, same


def test_a_specification_stays_one_and_a_fit_is_made_again():
    model = update(glm("sick ~ u", binomial, weights="m"), ". ~ . + v")
    assert repr(model) == repr(glm("sick ~ u + v", binomial, weights="m"))
    same(coef(update(model.fit(SAMPLE), data=SAMPLE[:50])), coef(model.fit(SAMPLE[:50])))
    same(coef(update(model.fit(SAMPLE), subset="m > 1")), coef(model.fit(SAMPLE[SAMPLE.m > 1])))


def test_a_dot_in_the_old_formula_stands_for_the_columns_of_the_fit():
    fit = lm("y ~ .", SAMPLE[["y", "u", "v", "wt"]])
    assert update(fit, "log(.) ~ . - v").model.formula == "log(y) ~ u + wt"


def test_new_names_join_the_old_env():
    fit = lm("y ~ poly(u, d)", SAMPLE, env={"d": 2})
    assert len(coef(update(fit, "~ . + poly(v, e)", env={"e": 3}))) == 6


def test_a_fit_that_chose_its_formula_is_updated_from_the_choice():
    fit = tune({"a": lm("y ~ wt"), "b": lm("y ~ u")}, seed=1, data=SAMPLE)
    assert list(coef(update(fit, "~ . + v")).index) == ["(Intercept)", "u", "v"]


def test_mistakes_are_named():
    fit = lm("y ~ u", SAMPLE)
    with pytest.raises(RvalidError, match="data="):
        update(fit, SAMPLE)
    with pytest.raises(RvalidError, match="Did you mean 'weights'"):
        update(fit, weight="wt")
