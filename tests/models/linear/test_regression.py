import pickle

import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import SAMPLE, same

SPLIT = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 0, 1, 1, 1]})


@pytest.mark.parametrize("family", [binomial, binomial(), binomial(link="logit"), "binomial"])
def test_a_family_is_bare_called_or_named(family):
    assert repr(glm("sick ~ u", family)) == "glm('sick ~ u', family=binomial(link='logit'))"


def test_the_event_is_one_true_or_the_second_level_unless_named():
    wanted = coef(glm("sick ~ u", binomial, SAMPLE))
    for formula, event, sign in [
        ("answer ~ u", None, 1), ("I(sick == 1) ~ u", None, 1), ("factor(sick) ~ u", None, 1),
        ("I(sick + 1) ~ u", 2, 1), ("answer ~ u", "no", -1), ("sick ~ u", 0, -1), ("I(sick == 1) ~ u", False, -1),
    ]:  # fmt: skip
        same(coef(glm(formula, binomial, SAMPLE, event=event)), sign * wanted)
    assert "Event: answer = 'no'" in repr(glm("answer ~ u", binomial, SAMPLE, event="no"))


@pytest.mark.parametrize(
    ("formula", "family", "options", "message"),
    [
        ("site ~ u", gaussian, {}, "'site' must be numeric"),
        ("site ~ u", binomial, {}, "must be binary, but it has 3 values"),
        ("I(sick + 1) ~ u", binomial, {}, "holds 1 and 2.*event=2"),
        ("I(0 * sick) ~ u", binomial, {}, "is 0 in every row"),
        ("answer ~ u", binomial, {"event": "yes"}, "event='yes' is not a value of 'answer'"),
        ("cbind(wins, 3 - wins) ~ u", binomial, {}, "negative counts"),
        ("cbind(y, v) ~ u", gaussian, {}, "has 2 columns"),
        ("v ~ u", poisson, {}, "negative"),
        ("visits ~ u", Gamma, {}, "needs a positive response"),
        ("log(visits) ~ u", gaussian, {}, "infinite"),
        ("y ~ u", "gamma", {}, "Did you mean 'Gamma'"),
        ("y ~ u", SAMPLE, {}, "second argument is the family"),
        ("y ~ u", gaussian, {"event": 1}, "needs family=binomial"),
        ("y ~ u", gaussian, {"weights": "v"}, "not negative"),
        ("y ~ u", gaussian, {"weights": "Wt"}, "Did you mean 'wt'"),
        ("y ~ u", gaussian, {"weights": [0] * 70}, "weight of zero"),
    ],
    ids=range(16),
)
def test_what_does_not_suit_the_family_is_refused(formula, family, options, message):
    with pytest.raises(RvalidError, match=message):
        glm(formula, family, SAMPLE, **options)


@pytest.mark.parametrize(("formula", "family"), [("y ~ u", poisson), ("I(wins / trials) ~ u", binomial)])
def test_fractional_counts_warn_unless_the_family_is_quasi(formula, family):
    with pytest.warns(RvalidWarning, match="whole"):
        fit = glm(formula, family, SAMPLE)
    same(coef(fit), coef(glm(formula, f"quasi{family.name}", SAMPLE)))


def test_weights_are_a_column_an_expression_or_a_vector_and_zero_leaves_a_row_out():
    wanted = coef(lm("y ~ u", SAMPLE, weights="wt"))
    for weights in ("1 / (1 / wt)", SAMPLE.wt, SAMPLE.wt.tolist()):
        same(coef(lm("y ~ u", SAMPLE, weights=weights)), wanted)
    same(glance(lm("y ~ u", SAMPLE, weights=SAMPLE.index > 4)), glance(lm("y ~ u", SAMPLE.iloc[5:])))


def test_a_later_dependent_column_is_aliased():
    with pytest.warns(RvalidWarning, match="aliased: 'twice'"):
        fit = lm("y ~ u + twice + v", SAMPLE.assign(twice=2 * SAMPLE.u))
    assert coef(fit).isna().tolist() == [False, False, True, False]
    same(coef(fit).dropna(), coef(lm("y ~ u + v", SAMPLE)))


def test_badly_scaled_columns_still_fit():
    same(coef(lm("y ~ x", {"x": np.arange(1, 6) * 1e15, "y": [11, 13, 12, 15, 14]})) * [1, 1e15], [10.6, 0.8])
    same(predict(lm("y ~ poly(u, 9, raw = TRUE)", SAMPLE)), predict(lm("y ~ poly(u, 9)", SAMPLE)), 1e-6)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
@pytest.mark.parametrize("x", [[1, 2, 3, 4, 5, 6], [1, 2, 3, 3, 5, 6]], ids=["complete", "quasi"])
def test_separation_warns(link, x):
    with pytest.warns(RvalidWarning, match="separate the response"):
        glm("y ~ x", binomial(link), SPLIT.assign(x=x))


@pytest.mark.parametrize(("response", "family"), [("sick", binomial), ("visits", poisson)])
def test_one_level_without_events_is_separation_however_many_rows(response, family):
    data = pd.concat([SAMPLE] * 100, ignore_index=True)
    data.loc[:1, ["site", response]] = ["west", 0]
    with pytest.warns(RvalidWarning, match="separate the response"):
        glm(f"{response} ~ site + u", family, data)


def test_extreme_fitted_values_alone_are_no_separation():
    fit = glm("y ~ x", binomial, {"x": [-300, 1, 2, 3, 4, 300], "y": [0, 0, 1, 0, 1, 1]})
    same(coef(fit), coef(glm("y ~ x", binomial, {"x": [1, 2, 3, 4], "y": [0, 1, 0, 1]})), 1e-5)


def test_a_maximum_on_the_boundary_warns_that_it_did_not_converge():
    with pytest.warns(RvalidWarning, match="did not converge"):
        glm("y ~ x", poisson("identity"), {"x": [0, 1, 2, 3, 4], "y": [0, 0, 0, 5, 20]})


@pytest.mark.parametrize(
    ("family", "y"),
    [
        (poisson("identity"), [0, 0, 0, 5, 20]),
        (binomial("identity"), [0, 0, 1, 1, 1]),
        (binomial("log"), [0, 1, 0, 1, 1]),
    ],
)
def test_row_order_does_not_change_a_fit_that_stops_at_the_boundary(family, y):
    data = pd.DataFrame({"x": range(5), "y": y})
    with pytest.warns(RvalidWarning, match="did not converge") as caught:
        fits = [glm("y ~ x", family, data.sample(frac=1, random_state=seed)) for seed in range(8)]
    assert len(caught) == len(fits)
    for fit in fits:
        assert np.isfinite(glance(fit).deviance.item())
        same(coef(fit), coef(fits[0]), 1e-6)


def test_a_first_step_outside_the_range_of_the_means_is_recovered_from():
    data = pd.DataFrame({"x": [0, 1, 2, 3, 4, 5], "y": [0.9, 0.3, 1.1, 9, 30, 2]})
    fit = glm("y ~ x", inverse_gaussian, data)
    same(model_matrix("y ~ x", data).T @ residuals(fit, "response").residual, [0, 0], 1e-6)


@pytest.mark.parametrize("model", [lm("y ~ u + site"), lm("y ~ u", weights="wt"), glm("y ~ u + site", Gamma("log"))])
def test_the_statsmodels_results_are_in_the_users_columns(model):
    fit = model.fit(SAMPLE)
    results, table = fit.statsmodels, tidy(fit)
    assert results.params.index.tolist() == table.term.tolist()
    same([results.params, results.bse, results.pvalues], [table.estimate, table.std_error, table.p_value])
    same(results.fittedvalues, predict(fit, type="response"))
    assert "(Intercept)" in str(results.summary())


def test_specifications_are_immutable_and_they_and_their_fits_pickle():
    model = glm("answer ~ ns(u, 2) + site", binomial("probit"), weights=SAMPLE.m)
    with pytest.raises(AttributeError, match="formula"):
        model.formula = "y ~ 1"
    fit = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model)).fit(SAMPLE)))
    assert predict(fit, SAMPLE).equals(predict(model.fit(SAMPLE)))


@pytest.mark.parametrize(
    ("family", "remedy"), [("multinomial", "multinom"), ("ordinal", "polr"), ("cox", "coxph"), ("logit", "is binomial")]
)
def test_a_family_that_is_another_model_names_it(family, remedy):
    with pytest.raises(RvalidError, match=remedy):
        glm("y ~ x", family)


def test_a_fit_that_did_not_converge_has_no_standard_errors():
    with pytest.warns(RvalidWarning, match="did not converge"):
        fit = glm("y ~ x", poisson("identity"), {"x": [0, 1, 2, 3, 4], "y": [0, 0, 0, 5, 20]})
    table = tidy(fit, conf_int=True)
    assert table.estimate.notna().all()
    assert table[["std_error", "p_value", "conf_low"]].isna().all(axis=None)
    for verb in (confint, vcov, lambda fit: predict(fit, se_fit=True)):
        with pytest.raises(RvalidError, match="did not converge"):
            verb(fit)


def test_a_maximum_that_scoring_keeps_jumping_across_is_reached():
    """The figures are R's, whose glm converges here in 11 iterations."""
    data = {"x": [-54, -48, -20, -1, 4, 4, 5, 7, 14, 19], "y": [0, 0, 0, 0, 1, 1, 0, 1, 1, 1]}
    table = tidy(glm("y ~ x", binomial("cauchit"), data))
    same(table.estimate, [-1.84725661, 0.66768982], 1e-6)
    same(table.std_error, [4.6489916, 1.0874177], 1e-5)
