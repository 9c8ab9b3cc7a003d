from functools import partial

import numpy as np
import pandas as pd
import pytest

import rvalid
from rvalid import *
from rvalid.procedures.stepwise import criteria
from rvalid.procedures.stepwise import step as step_module
from tests.reference import AUTO, SAMPLE, answers, digest, model_of, same

R = answers("procedures")
CARS = "mpg ~ cylinders + horsepower + weight + acceleration + year"


def terms_of(fit):
    return list(coef(fit).index[1:])


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize("case", R["step"], ids=range(len(R["step"])))
def test_the_terms_and_their_order_are_rs(case):
    scope = {"lower": case["lower"], "upper": case["upper"]}
    fit = step(model_of(case), scope, direction=case["direction"], k=case["k"], data=SAMPLE)
    assert list(coef(fit).index) == case["names"]
    same(digest(predict(fit, type="response")), case["fitted"], 1e-5)


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize("case", R["step_others"], ids=lambda case: case["formula"])
def test_other_models_keep_rs_terms(case):
    model = getattr(rvalid, case["model"].replace(".", "_"))(case["formula"])
    terms = step(model, case["upper"], k=case["k"], data=SAMPLE).trained.design.terms
    assert [*map(":".join, terms.terms), *terms.strata] == case["kept"]


def test_a_mixed_model_is_selected_by_maximum_likelihood_and_then_fitted_as_asked():
    smaller, larger = (lmer(f"mpg ~ weight {more} + (1 | year)", AUTO, REML=False) for more in ("", "+ horsepower"))
    gain = glance(smaller).deviance.item() - glance(larger).deviance.item()
    start = lmer(larger.model.formula, AUTO)
    assert terms_of(step(start, k=gain * 0.99)) == ["weight", "horsepower"]
    assert glance(step(start, k=gain * 1.01)).equals(glance(lmer(smaller.model.formula, AUTO)))


def by_refitting(largest, sample, scope, k):
    return partial(criteria.RefittedFit, criteria._by_refitting(largest, sample, scope, k), scope)


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize("family", [gaussian, binomial, poisson])
def test_updating_one_matrix_chooses_what_refitting_chooses(family, monkeypatch):
    random = np.random.default_rng(4)
    data = pd.DataFrame(random.normal(size=(50, 3)), columns=list("abc")).assign(g=random.choice(list("pqr"), 50))
    data["y"] = random.binomial(1, 1 / (1 + np.exp(-2 * data.a - data.a * data.b)))
    model = step(glm("y ~ a + c + g", family), "~ (a + b + c + g)^2", k=1.5)
    updated = bootstrap(model, data, times=2, seed=1, metrics="mse").chosen.tolist()
    monkeypatch.setattr(step_module, "fitter_for", by_refitting)
    assert bootstrap(model, data, times=2, seed=1, metrics="mse").chosen.tolist() == updated


def test_a_model_that_keeps_all_its_terms_keeps_their_spelling():
    plain = lm("mpg ~ year:weight + weight + year", AUTO)
    assert terms_of(step(plain)) == terms_of(plain) == ["weight", "year", "year:weight"]


def test_bic_counts_the_training_rows():
    result = holdout(step(lm(CARS), k="bic"), AUTO, seed=3)
    assert result.chosen.item() == holdout(step(lm(CARS), k=np.log(result.n_train.item())), AUTO, seed=3).chosen.item()


def test_a_scope_may_be_a_model_whose_dot_is_every_column():
    cars = AUTO[["mpg", "weight", "acceleration", "year"]]
    assert terms_of(step(lm("mpg ~ 1", cars), lm("mpg ~ .", cars), direction="forward")) == ["weight", "year"]
    with pytest.warns(RvalidWarning, match="no term to add or drop"):
        step(lm("mpg ~ 1", cars), "mpg ~ .")


def test_new_rows_need_only_the_columns_that_were_kept():
    fit = step(lm(CARS, AUTO))
    same(predict(fit, AUTO[["weight", "year"]]), predict(lm("mpg ~ weight + year", AUTO)))


def test_every_candidate_uses_the_rows_that_are_complete_for_the_scope():
    with pytest.warns(RvalidWarning, match="Dropped 3 of 70"):
        assert glance(step(lm("y ~ u"), "~ u + holes", data=SAMPLE)).nobs.item() == 67


@pytest.mark.parametrize(
    "model", [lm("y ~ u + v"), coxph("Surv(y, sick) ~ u + v"), polr("dose ~ arm"), multinom("site ~ u")], ids=repr
)
def test_a_selected_fit_has_no_tests_or_intervals(model):
    fit = step(model, k=0, data=SAMPLE)
    table = tidy(fit, conf_int=True)
    same(table.estimate, tidy(model.fit(SAMPLE)).estimate)
    for shown in (table, anova(fit), drop1(fit), glance(fit)):
        assert shown.filter(regex="std_error|statistic|p_value|conf_").isna().all(axis=None)
    same(drop1(fit).aic, drop1(model.fit(SAMPLE)).aic)
    assert "withheld" in table.attrs["notes"][0]
    assert "withheld" in repr(summary(fit))
    assert not any(word in repr(summary(fit)) for word in ("Std. Error", "p-value", "p_value", "lower"))
    with pytest.raises(RvalidError, match="selected on these rows"):
        confint(fit)


def test_a_selected_fit_has_no_interval_for_its_predictions():
    with pytest.raises(RvalidError, match="selected on these rows"):
        predict(step(lm(CARS, AUTO)), interval="confidence")


def test_bic_counts_a_cox_models_events():
    patients = dataset("patients")
    outcomes = set()
    for start in range(0, 600, 40):
        rows = patients[start : start + 100].assign(early=lambda d: d.died * (d.years < 2))
        fits = [coxph(f"Surv(years, early) ~ {terms}", rows) for terms in ("1", "age")]
        gain = 2 * (glance(fits[1]).log_lik - glance(fits[0]).log_lik).item()
        same(BIC(step(fits[1], k="bic")), min(map(BIC, fits)))
        outcomes.add(np.log(rows.early.sum()) < gain < np.log(len(rows)))
    assert outcomes == {True, False}


@pytest.mark.parametrize("size", [1e200, 1e-200])
@pytest.mark.parametrize("family", [gaussian, poisson])
def test_the_units_of_a_column_change_no_choice(size, family):
    model = step(glm("cylinders ~ weight + acceleration + year", family))
    assert terms_of(model.fit(AUTO.assign(weight=AUTO.weight * size))) == terms_of(model.fit(AUTO))


def test_inclusion_counts_the_folds_whatever_the_spelling_of_an_interaction():
    result = bootstrap(step(lm("y ~ 1"), "~ v * u + m", k=1), SAMPLE, times=12, seed=1)
    kept = [{frozenset(term.split(":")) for term in chosen.split(" + ")} for chosen in result.chosen]
    table = inclusion(result)
    assert table.term.tolist() == ["v", "u", "m", "v:u"]
    same(table.share, [np.mean([frozenset(term.split(":")) in each for each in kept]) for term in table.term])
    assert 0 < table.share.iloc[-1] < 1


def test_on_noise_selection_outside_the_folds_finds_a_signal_and_inside_finds_none():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 31))).add_prefix("x")
    selected = " + ".join(terms_of(step(lm("x0 ~ .", noise))))
    outside, inside = (
        summary(cv(model, noise, seed=1), metrics="r_squared").estimate.item()
        for model in (lm(f"x0 ~ {selected}"), step(lm("x0 ~ .")))
    )
    assert inside < 0 < outside


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: step("y ~ u"), "takes one model or fit"),
        (lambda: step(random_forest("y ~ u")), "chooses by the AIC"),
        (lambda: step(glmnet("y ~ u + v", s=1), data=SAMPLE), "chooses by the AIC"),
        (lambda: step(glm("visits ~ u", quasipoisson)), "quasipoisson lacks"),
        (lambda: step(step(lm("y ~ u"))), "already selects"),
        (lambda: step(lm("y ~ u"), direction="up"), "direction must be"),
        (lambda: step(lm("y ~ u"), k=-1), "penalty for each coefficient"),
        (lambda: step(lm("y ~ u"), {"top": "~ v"}), "'lower' and 'upper'"),
        (lambda: step(lm("y ~ u"), ["v"]), "scope must be a formula"),
        (lambda: step(lm("y ~ u", SAMPLE), "~ v"), "upper scope lacks"),
        (lambda: step(lm("y ~ u", SAMPLE), {"lower": "~ v"}), "starting model lacks"),
        (lambda: step(lm("y ~ u", SAMPLE), "~ . + vv"), "vv"),
        (lambda: step(lm("y ~ u * v"), data=SAMPLE[:4]), "fits its rows perfectly"),
    ],
)
def test_what_cannot_be_searched_is_refused(call, message):
    with pytest.raises(RvalidError, match=message):
        call()
