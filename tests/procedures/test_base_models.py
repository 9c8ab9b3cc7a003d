import numpy as np
import pytest

from rvalid import *
from tests.reference import AUTO, same

CARS = AUTO[::3].assign(weight=lambda cars: cars.weight.mask(cars.index % 7 == 0))
MODEL = lm("log(mpg) ~ weight + year + acceleration")


def held_out(model):
    return predictions(cv(model, CARS, k=3, seed=1)).predicted


def test_the_order_of_wrapping_does_not_matter_where_it_should_not():
    wanted = held_out(impute(original_scale(step(MODEL))))
    same(held_out(step(original_scale(impute(MODEL)))), wanted)
    same(held_out(original_scale(step(impute(MODEL)))), wanted)


def test_a_grid_reaches_the_arguments_of_every_wrapper():
    grid = {"k": [20, 2], "method": ["median", "regression"], "d": [2]}
    fit = tune(impute(step(lm("mpg ~ poly(weight, d) + year + acceleration"))), grid, data=CARS, k=3, seed=1)
    last = impute(step(lm("mpg ~ poly(weight, 2) + year + acceleration")), method="regression")
    same(tuning(fit).estimate[3], summary(cv(last, CARS, k=3, seed=1), metrics="mse").estimate.item())


def test_a_path_of_penalties_is_shared_through_imputation():
    models = [impute(glmnet(MODEL.formula, s=s), indicator=True) for s in (0.1, 0.01)]
    assert models[0].shares_path(models[1])
    assert not models[0].shares_path(impute(glmnet(MODEL.formula, s=0.01)))
    alone = [summary(cv(model, CARS, k=3, seed=1), metrics="mse").estimate.item() for model in models]
    same(tuning(tune(models[0], {"s": [0.1, 0.01]}, data=CARS, k=3, seed=1)).estimate, alone)


def test_each_choice_has_its_place_in_the_chosen_column():
    model = impute(tune({"selected": step(MODEL), "none": lm("log(mpg) ~ 1")}, k=3))
    assert cv(model, CARS, k=2, seed=1).chosen.str.startswith("selected; weight + year").all()


def test_an_indicator_is_offered_to_a_forward_search():
    telling = AUTO.assign(year=AUTO.year.mask(AUTO.mpg > 35))
    fit = impute(step(lm("mpg ~ 1"), "~ weight + year"), indicator=True, data=telling)
    assert inclusion(fit).set_index("term").share.to_dict() == {"weight": 1, "year": 1, "year_missing": 1}
    assert predict(fit, {"weight": [2000], "year": [np.nan]}).item() > 35


def test_imputations_that_select_different_terms_are_pooled_with_zeros():
    gappy = AUTO.assign(acceleration=AUTO.acceleration.mask(AUTO.index % 2 == 0))
    fit = impute(step(lm("mpg ~ weight + year + acceleration")), m=8, seed=1, data=gappy)
    each = [coef_of.get("acceleration", 0) for coef_of in (one.final.coefficients() for one in fit.trained.fits)]
    assert 0 < np.count_nonzero(each) < 8
    same(coef(fit).acceleration, np.mean(each))
    same(tidy(fit).estimate, coef(fit))
    assert "of 8 imputations" in repr(fit)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (impute(step(MODEL, k="bic")), ["by the median", "backward elimination according to the BIC"]),
        (original_scale(impute(MODEL, m=2)), ["imputed 2 times", "Duan"]),
        (impute(glmnet(MODEL.formula, nfolds=3)), ["lasso penalty", "3-fold cross-validation"]),
    ],
)
def test_a_whole_procedure_is_bootstrapped_and_reported(model, words, tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)
    result = bootstrap(model, CARS, times=8, seed=1)
    corrected = optimism(result, metrics="mse").iloc[0]
    assert corrected.corrected > corrected.apparent
    text = report(result, tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(word in text for word in words)


def test_inclusion_says_when_tune_chose_a_model_that_selects_nothing():
    candidates = {"selected": step(lm("mpg ~ weight + year")), "plain": lm("mpg ~ weight + I(year^2)")}
    result = cv(tune(candidates, k=2), AUTO[::10], k=4, seed=3)
    with pytest.warns(RvalidWarning, match="tune chose a candidate that selects no terms"):
        assert inclusion(result).share.tolist() == [1, 1]
