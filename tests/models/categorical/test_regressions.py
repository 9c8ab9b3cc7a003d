import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.datasets import load_iris

import rvalid
from rvalid import *
from tests.reference import SAMPLE, answers, same

R = answers("classes")


def fit_of(case):
    return getattr(rvalid, case["model"])(case["formula"], SAMPLE, weights=case["weights"] or None)


@pytest.mark.parametrize("case", R["fits"], ids=lambda case: case["formula"])
def test_fits_are_rs(case):
    fit = fit_of(case)
    table, row = tidy(fit), glance(fit).iloc[0]
    names = table.term if case["model"] == "polr" else table.y_level.astype(str) + ":" + table.term
    assert names.tolist() == case["term"]
    same(table.estimate, case["estimate"], 1e-4)
    same(table.std_error, case["std_error"], 1e-4)
    same([row.deviance, row.aic, row.bic], [case["deviance"], case["aic"], case["bic"]])
    same(fitted(fit)[:4], case["fitted"], 1e-5)


@pytest.mark.parametrize("case", R["limits"], ids=lambda case: case["model"])
def test_intervals_and_tests_of_terms_are_rs(case):
    fit = fit_of(case)
    same(confint(fit)[["conf_low", "conf_high"]][: len(case["limits"])], case["limits"], 1e-3)
    same(drop1(fit).statistic.dropna(), case["dropped"], 1e-6)


def test_coefficients_run_by_class_and_polr_keeps_its_thresholds_for_tidy():
    assert coef(multinom("site ~ u", SAMPLE)).index.tolist()[:2] == [("north", "(Intercept)"), ("north", "u")]
    assert coef(polr("dose ~ u", SAMPLE)).index.tolist() == ["u"]
    assert coef(cv(multinom("dose ~ u"), SAMPLE, k=2, seed=1)).y_level.tolist() == ["mid", "mid", "high", "high"] * 2


def test_summaries_name_the_classes():
    assert "Log odds of 'high' against 'low':" in repr(summary(multinom("dose ~ u", SAMPLE)))
    assert "Intercepts:\n" in repr(summary(polr("dose ~ u", SAMPLE)))


@pytest.mark.parametrize("response", ["answer", "I(sick + 1)"])
def test_two_classes_are_a_logistic_regression(response):
    own, peer = multinom(f"{response} ~ u + v", SAMPLE), glm(f"factor({response}) ~ u + v", binomial, SAMPLE)
    same(coef(own), coef(peer), 1e-6)
    same(predict(own), fitted(peer), 1e-6)


@pytest.mark.parametrize("model", [multinom, polr])
def test_subsets_zero_weights_and_gaps(model):
    part = model("dose ~ u + arm", SAMPLE[SAMPLE.m > 1])
    same(coef(model("dose ~ u + arm", SAMPLE, subset="m > 1")), coef(part))
    same(coef(model("dose ~ u + arm", SAMPLE, weights="as.numeric(m > 1)")), coef(part))
    new = {"u": [1, np.nan, 2], "arm": ["ctl", "ctl", None]}
    assert predict(part, new).isna().tolist() == [False, True, True]
    same(predict(part, new, "probs").sum(axis=1, skipna=False), [1, np.nan, np.nan])


@pytest.mark.parametrize("model", [multinom, polr])
def test_an_aliased_column_is_ignored(model):
    with pytest.warns(RvalidWarning, match=r"aliased: 'I\(2 \* u\)'"):
        fit = model("dose ~ u + I(2 * u) + v", SAMPLE)
    same(tidy(fit, True).dropna().conf_low, tidy(model("dose ~ u + v", SAMPLE), True).conf_low, 1e-6)


def test_separated_classes_warn_and_are_still_predicted():
    iris = load_iris(as_frame=True).frame
    with pytest.warns(RvalidWarning, match="separate the response in all 5 folds"):
        result = cv(multinom("target ~ ."), iris, k=5, seed=1)
    assert result.accuracy.mean() > 0.94


@pytest.mark.parametrize("model", [multinom, polr])
@pytest.mark.parametrize("rare", ["low", "mid", "high"])
def test_a_class_that_a_fold_lacks_gets_no_probability(model, rare):
    fold = np.where(SAMPLE.dose == rare, 0, np.arange(len(SAMPLE)) % 3)
    with pytest.warns(RvalidWarning, match=f"no case of '{rare}' in fold 1"):
        table = predictions(cv(model("dose ~ u"), SAMPLE, folds=fold))
    chances = table[table.fold == 1].filter(like="prob_")
    assert not chances.pop(f"prob_{rare}").any()
    peer = glm("dose ~ u", binomial, SAMPLE[fold > 0])
    same(chances.iloc[:, 1], predict(peer, SAMPLE[fold == 0], "response"), 1e-6)


def test_a_separated_slope_has_one_limit():
    with pytest.warns(RvalidWarning, match="separate"):
        fit = polr("dose ~ u + I(dose == 'high' & m == 1)", SAMPLE)
    limits = confint(fit).set_index("term")[["conf_low", "conf_high"]]
    assert limits.notna().to_numpy()[:2].tolist() == [[True, True], [True, False]]


def test_folds_that_see_the_same_shares_give_tied_probabilities():
    data = {"y": list("abcabbccc") * 6, "g": np.repeat(["p", "q"], 27)}
    result = cv(multinom("y ~ g"), data, folds=np.arange(54) // 9 % 3)
    assert auc(result).estimate.item() == pytest.approx(0.5, abs=1e-12)


def test_an_order_that_is_only_alphabetical_is_refused():
    with pytest.raises(RvalidError, match=r"alphabetical order.*'high', 'low' and 'mid'.*ordered\("):
        polr("factor(dose) ~ u", SAMPLE.astype({"dose": str}))


@pytest.mark.parametrize(
    ("model", "formula", "message"),
    [
        (polr, "site ~ u", r"is text .* ordered\(site, levels="),
        (polr, "answer ~ u", "three or more classes"),
        (polr, "dose ~ u - 1", "thresholds of polr are its intercepts"),
        (multinom, "site ~ u + offset(v)", "no offset"),
        (multinom, "cbind(m, wins, visits) ~ u", "pass the counts as weights="),
        (multinom, "y ~ u", "must hold classes, but it has values such as 1.58"),
    ],
)
def test_refusals(model, formula, message):
    with pytest.raises(RvalidError, match=message):
        model(formula, SAMPLE)


@pytest.mark.parametrize("model", [multinom, polr, random_forest])
def test_hundreds_of_classes_are_refused(model):
    data = pd.DataFrame({"id": np.arange(600) // 2, "x": np.arange(600)})
    with pytest.raises(RvalidError, match="has 300 classes, and at most 100"):
        model("factor(id) ~ x", data)


@pytest.mark.parametrize(
    ("model", "to_linear"),
    [
        (polr("dose ~ u"), lambda chances: logit(chances.cumsum(axis=1)[:, :-1])),
        (multinom("site ~ u"), lambda chances: np.log(chances[:, 1:] / chances[:, :1])),
        (multinom("answer ~ u"), logit),
    ],
)
def test_fits_are_pooled_on_the_scale_of_their_coefficients(model, to_linear):
    whole = model.fit(SAMPLE)
    fits, table = [whole.trained, model.fit(SAMPLE[5:]).trained], whole.sample.table
    same(to_linear(fits[0].pooled(fits, table)), np.mean([to_linear(fit.predict(table)) for fit in fits], axis=0))
