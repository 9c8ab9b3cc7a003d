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


@pytest.mark.parametrize("seed", range(1, 5))
def test_imputations_keep_the_terms_that_half_of_them_choose_and_are_refitted(seed):
    gappy = AUTO.assign(acceleration=AUTO.acceleration.mask(AUTO.index % 2 == 0))
    model = lm("mpg ~ weight + year + acceleration")
    whole = impute(model, m=4, seed=seed, data=gappy)
    completed = [
        AUTO.assign(acceleration=one.design.source.columns["acceleration"].values) for one in whole.trained.fits
    ]
    votes = sum("acceleration" in coef(step(model, data=each)) for each in completed)
    wanted = whole if votes >= 2 else lm("mpg ~ weight + year", AUTO)
    same(coef(impute(step(model), m=4, seed=seed, data=gappy)), coef(wanted).to_numpy())


def test_imputations_share_one_tuned_winner():
    fit = impute(tune(lm("mpg ~ ns(weight, d)"), {"d": [2, 3, 4, 5]}, k=3), m=4, seed=1, data=CARS)
    chosen = tuning(fit).query("chosen").d.item()
    assert [len(one.design.names) for one in fit.trained.fits] == [1 + chosen] * 4
    assert len(coef(fit)) == 1 + chosen


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: AIC(impute(MODEL, m=2, data=CARS)), "pools 2 imputations"),
        (lambda: anova(impute(MODEL, m=2, data=CARS)), "pools 2 imputations"),
        (lambda: predict(impute(MODEL, data=CARS), se_fit=True), "filled once"),
        (lambda: AIC(original_scale(MODEL, data=AUTO)), r"scale of log\(mpg\)"),
        (lambda: augment(original_scale(MODEL, data=AUTO)), "without original_scale"),
        (lambda: drop1(recalibrate(MODEL.fit(AUTO), AUTO)), "only an intercept and a slope"),
        (lambda: ranef(impute(MODEL, m=2, data=CARS)), "with random effects"),
        (lambda: AIC(impute(glmnet(MODEL.formula, s=0.1), m=2, data=CARS)), "with a likelihood"),
        (lambda: predict(multinom("factor(origin) ~ year", AUTO), type="link"), "with a linear predictor"),
    ],
)
def test_a_verb_that_does_not_apply_names_the_cause(call, cause):
    with pytest.raises(RvalidError, match=cause):
        call()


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
