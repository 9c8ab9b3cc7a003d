import numpy as np
import pytest
from scipy.special import expit

from rvalid import *
from tests.reference import AUTO, same

INVERSES = {
    "log(mpg)": np.exp,
    "log10(mpg + 1)": lambda z: 10**z - 1,
    "log(mpg, base = 3)": lambda z: 3**z,
    "log1p(mpg)": np.expm1,
    "sqrt(mpg)": np.square,
    "I(100 / mpg)": lambda z: 100 / z,
    "I((mpg^0.3 - 1) / 0.3)": lambda z: (0.3 * z + 1) ** (1 / 0.3),
    "I(mpg^(1/3))": lambda z: z**3,
    "qlogis(mpg / 50)": lambda z: 50 * expit(z),
    "asin(sqrt(mpg / 50))": lambda z: 50 * np.sin(z) ** 2,
    "I(-log(60 - mpg))": lambda z: 60 - np.exp(-z),
}


@pytest.mark.parametrize("response", INVERSES)
def test_predictions_are_the_mean_of_the_inverse_over_the_residuals(response):
    plain = lm(f"{response} ~ weight + year", AUTO)
    modelled = predict(plain).to_numpy()
    inverse = INVERSES[response]
    same(inverse(modelled + residuals(plain).residual), AUTO.mpg)
    same(
        predict(original_scale(plain)),
        inverse(modelled[:, None] + residuals(plain).residual.to_numpy()).mean(axis=1),
        1e-11,
    )
    same(predict(original_scale(plain, smearing=False)), inverse(modelled))


def test_an_outlying_residual_is_smeared_exactly():
    wild = AUTO.assign(mpg=AUTO.mpg.mask(AUTO.index == 5, 1e12))
    plain = lm("log(mpg) ~ weight", wild)
    same(predict(original_scale(plain)), np.exp(predict(plain)) * np.exp(residuals(plain).residual).mean(), 1e-9)


def test_models_of_a_response_and_its_log_are_compared_only_on_one_scale():
    models = {"plain": lm("mpg ~ weight"), "log": lm("log(mpg) ~ weight")}
    with pytest.warns(RvalidWarning, match="original_scale"):
        cv(models, AUTO, seed=1)
    with pytest.raises(RvalidError, match="original_scale"):
        tune(models, data=AUTO)
    result = cv({name: original_scale(model) for name, model in models.items()}, AUTO, seed=1)
    same(predictions(result).actual, np.tile(AUTO.mpg, 2))
    assert compare(result).p_value[1] < 0.01
    assert tuning(original_scale(tune(models, seed=1), data=AUTO)).query("chosen").candidate.item() == "log"


def test_the_log_of_a_rate_gives_the_rate():
    result = cv(original_scale(lm("log(mpg / weight) ~ year")), AUTO, seed=1)
    same(predictions(result).actual, AUTO.mpg / AUTO.weight)


def test_a_glm_predicts_the_response_and_keeps_its_coefficients():
    plain = glm("log(mpg) ~ weight", gaussian, AUTO)
    fit = original_scale(plain, smearing=False)
    same(predict(fit), np.exp(predict(plain)))
    same(coef(fit), coef(plain))
    assert "log(mpg)" in tidy(fit).attrs["notes"][0]


def test_a_forest_is_smeared_by_its_out_of_bag_residuals():
    forest = random_forest("log(mpg) ~ weight + year", AUTO, ntree=30, seed=1)
    factor = np.exp(np.log(AUTO.mpg) - predict(forest)).mean()
    same(predict(original_scale(forest), AUTO), factor * np.exp(predict(forest, AUTO)))


@pytest.mark.parametrize(
    ("response", "message"),
    [("scale(mpg)", "cannot undo"), ("I(mpg + log(mpg))", "only once"), ("log(mpg - 9)", "infinite")],
)
def test_what_cannot_be_undone_is_refused(response, message):
    with pytest.raises(RvalidError, match=message):
        original_scale(lm(f"{response} ~ weight"), data=AUTO)


def test_a_reciprocal_is_not_smeared_across_zero():
    with pytest.raises(RvalidError, match="smearing=False"):
        predict(original_scale(lm("I(1 / mpg) ~ weight", AUTO)), {"weight": [500]})


def test_a_new_cluster_is_smeared_over_the_random_effects_too():
    mixed = lmer("log(mpg) ~ weight + (1 | year)", AUTO)
    fit = original_scale(mixed)
    new = {"weight": [3000, 3000], "year": [70, 99]}
    factors = [np.mean(AUTO.mpg / np.exp(predict(mixed, random_effects=own))) for own in (True, False)]
    assert factors[1] > factors[0] > 1
    same(predict(fit, new), np.exp(predict(mixed, new)) * factors)
    same(predict(fit, new, random_effects=False)[0], predict(fit, new)[1])
    assert ranef(fit).equals(ranef(mixed))


@pytest.mark.parametrize(
    ("response", "y"),
    [
        ("I(y^3)", np.cbrt(np.arange(-5.5, 5))),
        ("I(y^2)", -np.sqrt(np.arange(1.0, 12))),
        ("I(1 / y)", -1 / np.arange(1.0, 12)),
        ("I(-2 / y)", 1 / np.arange(1.0, 12)),
        ("I((y - 9)^-2)", 9 - np.arange(1.0, 12) ** -0.5),
    ],
)
def test_a_root_has_the_sign_of_the_response(response, y):
    same(predict(original_scale(lm(f"{response} ~ x", {"x": np.arange(11), "y": y}))), y)


@pytest.mark.parametrize("response", ["I((mpg - 25)^2)", "I(1 / (mpg - 25.05))", "log((mpg - 25.05)^2)"])
def test_a_transformation_with_no_inverse_is_refused(response):
    with pytest.raises(RvalidError, match="no inverse over the values of mpg"):
        original_scale(lm(f"{response} ~ weight", AUTO))


def test_a_forest_is_scored_out_of_bag_on_the_original_scale():
    cars = dataset("auto")
    forest = random_forest("log(mpg) ~ weight", ntree=40, seed=1)
    expected = np.exp(predict(forest.fit(cars)))
    fit = original_scale(forest, smearing=False, data=cars)
    assert predict(fit).tolist() == pytest.approx(expected.tolist())
    assert summary(fit, metrics="mse").estimate.item() == pytest.approx(np.mean((cars.mpg - expected) ** 2))
