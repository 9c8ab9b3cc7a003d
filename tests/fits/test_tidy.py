import numpy as np
import pandas as pd
import pytest

from rvalid import *
from tests.reference import AUTO, SAMPLE, R, digest, model_of, same

NAMES = {"logLik": "log_lik", "AIC": "aic", "BIC": "bic"}


@pytest.mark.filterwarnings("ignore:Dropped", "ignore:Some columns are aliased")
@pytest.mark.parametrize("case", R["fits"], ids=lambda case: f"{case['formula']} {case['family']} {case['link']}")
def test_a_fit_is_rs(case):
    fit = model_of(case).fit(SAMPLE)
    table, row = tidy(fit, conf_int=True), glance(fit)
    assert table.term.tolist() == case["tidy"]["term"]
    for name in ("estimate", "std.error", "statistic", "p.value"):
        same(table[name.replace(".", "_")], case["tidy"][name], 1e-6)
    # R interpolates a glm's profile where rvalid solves it.
    same(table[["conf_low", "conf_high"]], case["limits"], 2e-3 if case["family"] else 1e-6)
    assert list(row) == [NAMES.get(name, name.replace(".", "_")) for name in case["glance"]]
    same(row.iloc[0], list(case["glance"].values()), 1e-6)
    same([digest(residuals(fit, kind).residual) for kind in case["residuals"]], list(case["residuals"].values()), 1e-6)
    same(digest(augment(fit)[list(case["augment"])]), list(case["augment"].values()), 1e-6)


def test_defaults_are_rs():
    fit = glm("sick ~ u", binomial, SAMPLE)
    assert residuals(fit).equals(residuals(fit, "deviance"))
    same(1 / (1 + np.exp(-predict(fit))), predict(fit, type="response"))
    same(tidy(fit, True, exponentiate=True).iloc[:, [1, 5, 6]], np.exp(tidy(fit, True).iloc[:, [1, 5, 6]]))


def test_a_limit_that_does_not_exist_is_nan():
    with pytest.warns(RvalidWarning, match="separate"):
        fit = glm("y ~ g", binomial, {"g": list("aaaabbbb"), "y": [0, 1, 0, 1, 1, 1, 1, 1]})
    with pytest.warns(RvalidWarning, match="'gb' is too flat"):
        row = tidy(fit, conf_int=True).iloc[1]
    assert np.isnan(row.conf_high)
    assert -2 < row.conf_low < 1


def test_augment_keeps_the_rows_and_a_column_whose_name_it_needs():
    with pytest.warns(RvalidWarning, match="Dropped"):
        fit = lm("y ~ holes", SAMPLE.assign(sigma=7))
    assert augment(fit).index.equals(SAMPLE.dropna().index)
    assert set(augment(fit).sigma_data) == {7}
    assert predict(fit).isna().equals(SAMPLE.holes.isna())


def test_the_summary_of_an_lm_reads_as_rs():
    lines = [" ".join(line.split()) for line in repr(summary(lm("mpg ~ horsepower", AUTO))).splitlines()]
    assert "-13.5710 -3.2592 -0.3435 2.7630 16.9240" in lines
    assert "horsepower -0.157845 0.006446 -24.489 < 2e-16 ***" in lines
    assert "Residual standard error: 4.906 on 390 degrees of freedom" in lines
    assert "Multiple R-squared: 0.6059, Adjusted R-squared: 0.6049" in lines


def test_the_summary_of_a_glm_names_the_event():
    text = repr(summary(glm("answer ~ u", binomial, SAMPLE)))
    assert "Event: answer = 'Yes' (against 'no')" in text
    assert "Pr(>|z|)" in text
    assert "on 68  degrees of freedom" in text


@pytest.mark.parametrize("verb", [coef, tidy, glance, augment, predict, summary, residuals])
def test_a_specification_is_told_to_get_data(verb):
    with pytest.raises(RvalidError, match=r"\.fit\(data\)"):
        verb(lm("y ~ u"))


def test_an_interval_that_reaches_the_pole_of_the_link_is_unbounded():
    row = predict(glm("y ~ u", Gamma, SAMPLE), {"u": [9.5]}, "response", interval="confidence", level=0.9999).iloc[0]
    assert 0 < row.lwr < row.fit < row.upr == np.inf


def test_a_perfect_fit_warns_about_its_tests():
    with pytest.warns(RvalidWarning, match="perfect"):
        tidy(lm("y ~ u + v", SAMPLE.assign(y=0.1)))


def test_new_rows_get_residuals_if_they_hold_the_response():
    fit = lm("scale(y) ~ u", SAMPLE)
    same(augment(fit, SAMPLE.head(3)).resid, augment(fit).resid.head(3))
    assert "resid" not in augment(fit, SAMPLE[["u"]])


def test_glance_stacks_fits_to_the_same_rows():
    fits = {"line": lm("y ~ u", SAMPLE), "plane": lm("y ~ u + v", SAMPLE)}
    assert glance(fits).model.tolist() == ["line", "plane"]
    same(glance(*fits.values()).aic, [glance(fit).aic.item() for fit in fits.values()])
    with pytest.raises(RvalidError, match=r"different rows \(70 and 69\)"):
        glance(fits["line"], lm("y ~ u", SAMPLE[1:]))


@pytest.mark.parametrize("model", [lm("y ~ u + site"), glm("sick ~ u", binomial)])
def test_se_fit_is_the_half_width_of_an_interval_in_standard_errors(model):
    fit = model.fit(SAMPLE)
    table = predict(fit, SAMPLE[:5], se_fit=True, interval="confidence")
    assert list(table) == ["fit", "lwr", "upr", "se_fit"]
    same((table.upr - table.fit) / table.se_fit, [1.959964 if fit.event else 1.996564] * 5, 1e-6)
    same(predict(fit, SAMPLE[:5], "response", se_fit=True).fit, predict(fit, SAMPLE[:5], "response"))


def test_what_is_for_mixed_models_is_refused_for_others():
    fit = lm("y ~ u", SAMPLE)
    with pytest.raises(RvalidError, match="lmer or glmer"):
        predict(fit, random_effects=False)
    with pytest.raises(RvalidError, match="lmer or glmer"):
        tidy(fit, effects="ran_pars")


def test_confint_picks_coefficients():
    fit = lm("y ~ u + v", SAMPLE)
    same(confint(fit, "v", level=0.9).iloc[0, 1:], tidy(fit, True, level=0.9).iloc[2, -2:])
    with pytest.raises(RvalidError, match="no coefficient 'w'"):
        confint(fit, ["u", "w"])
    with pytest.raises(RvalidError, match=r"level=0\.9"):
        confint(fit, 0.9)


def test_a_cox_model_takes_rs_lp_and_risk():
    fit = coxph("Surv(y, sick) ~ u", SAMPLE)
    centred = coef(fit).u * (SAMPLE.u - SAMPLE.u.mean())
    same(predict(fit, type="lp"), centred)
    same(predict(fit, SAMPLE, type="risk"), np.exp(centred))


def test_a_level_that_was_declared_but_never_fitted_is_counted():
    declared = SAMPLE.assign(kind=pd.Categorical(np.where(SAMPLE.u > 3, "a", "b"), ["a", "b", "c"]))
    with pytest.warns(RvalidWarning, match="In 1 of 2 predictions, a level of 'kind'"):
        predict(lm("y ~ kind", declared), {"kind": ["a", "c"]})
