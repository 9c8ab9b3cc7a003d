import numpy as np
import pytest

import rvalid
from rvalid import *
from tests.reference import SAMPLE, answers, same

R = answers("fits")
CASES = [*R["regressions"], *R["others"].values()]
COLUMNS = {
    "statistic": ["F", "F value", "LRT", "Chisq", "LR stat."],
    "p_value": ["Pr(>F)", "Pr(>Chi)", "Pr(Chi)", "Pr(>Chisq)", "Pr(>|Chi|)"],
    "df": ["Df", "   Df", "   df"],
    "sum_sq": ["Sum Sq", "Sum of Sq"],
    "mean_sq": ["Mean Sq"],
    "rss": ["RSS"],
    "deviance": ["Deviance"],
    "residual_deviance": ["Resid. Dev"],
    "df_residual": ["Res.Df", "Resid. Df"],
    "log_lik": ["logLik", "loglik"],
    "aic": ["AIC"],
    "bic": ["BIC"],
}

pytestmark = pytest.mark.filterwarnings("ignore:Dropped", "ignore:Some columns are aliased", "ignore:The model has no")
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["call"])


def fit_of(case):
    return eval(case["call"], vars(rvalid) | {"d": SAMPLE})


def assert_is_rs(table, wanted):
    """R also tries dropping strata, which changes no degrees of freedom."""
    rows = [i for i, name in enumerate(wanted["rows"]) if not name.startswith("strata")]
    if "term" in table:
        assert table.term.tolist() == [wanted["rows"][i] for i in rows]
    assert list(table)[-2:] == ["statistic", "p_value"]
    pairs = [(ours, theirs) for ours in table for theirs in COLUMNS.get(ours, []) if theirs in wanted]
    assert len(pairs) >= 3
    for ours, theirs in pairs:
        same(table[ours], [wanted[theirs][i] for i in rows], 5e-4)


@every_case
def test_the_tables_are_rs(case):
    fit = fit_of(case)
    assert_is_rs(anova(update(fit, case["change"]), fit), case["two"])
    for verb, wanted in ((anova, case["sequential"]), (drop1, case["drop1"])):
        if wanted:
            assert_is_rs(verb(fit), wanted)


@every_case
def test_criteria_inflation_and_fitted_values_are_rs(case):
    fit = fit_of(case)
    same([AIC(fit), BIC(fit)], case["criteria"], 1e-6)
    same(fitted(fit).head(4), case["fitted"], 1e-3)
    if case["vif"]:
        same(vif(fit).vif, case["vif"][: len(vif(fit))], 1e-3)


def test_three_fits_keep_their_order_and_share_the_largest_ones_dispersion():
    assert_is_rs(anova([lm(f"y ~ {terms}", SAMPLE) for terms in ("u", "u + site * v", "u + site")]), R["three"])


def test_a_mixed_model_is_tested_against_a_plain_one():
    mixed = glmer("visits ~ u + (1 | trials)", poisson, SAMPLE)
    assert_is_rs(anova(mixed, glm("visits ~ u", poisson, SAMPLE)), R["mixed_and_plain"])


def test_the_likelihood_ratio_can_be_asked_for():
    small, large = lm("y ~ u", SAMPLE), lm("y ~ u + site", SAMPLE)
    ratio = 2 * (glance(large).log_lik - glance(small).log_lik).item()
    same(drop1(large, "site", test="Chisq").statistic[1], ratio)
    same(anova(small, large, test="Chisq").statistic[1], 2 * anova(small, large).statistic[1])
    with pytest.raises(RvalidError, match="quasi family"):
        anova(glm("sick ~ u", binomial, SAMPLE), test="F")


def test_a_scope_names_the_terms_to_drop():
    fit = lm("y ~ u * v", SAMPLE)
    assert drop1(fit).term.tolist() == ["<none>", "u:v"]
    assert drop1(fit, ["v:u", "u"]).term.tolist() == ["<none>", "u", "u:v"]
    same(drop1(fit, "~ .").p_value[1:], tidy(fit).p_value[1:])
    with pytest.raises(RvalidError, match="no term 'site'"):
        drop1(fit, "~ site")


@pytest.mark.parametrize("verb", [anova, AIC, BIC])
def test_fits_to_different_rows_are_refused(verb):
    with pytest.raises(RvalidError, match=r"different rows.*dropna"):
        verb(lm("y ~ u", SAMPLE), lm("y ~ u + holes", SAMPLE))
    with pytest.raises(RvalidError, match=r"different rows \(35 each\)"):
        verb(lm("y ~ u", SAMPLE[:35]), lm("y ~ u + v", SAMPLE[35:]))


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (lm("log(y) ~ u + v"), "different responses"),
        (glm("y ~ u + v", Gamma), "distribution or link"),
        (lm("y ~ u + v", weights="wt"), "different weights"),
        (random_forest("y ~ u", ntree=2), "does not apply"),
    ],
)
def test_likelihoods_of_different_things_are_refused(other, words):
    with pytest.raises(RvalidError, match=words):
        anova(lm("y ~ u", SAMPLE), other.fit(SAMPLE))


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
def test_nesting_is_judged_by_the_columns():
    assert anova(lm("y ~ u", SAMPLE), lm("y ~ ns(u, 4)", SAMPLE)).df[1] == 3
    assert anova(lm("y ~ offset(u)", SAMPLE), lm("y ~ u", SAMPLE)).df[1] == 1
    assert anova(lmer("y ~ u + (1 | site)", SAMPLE), lmer("y ~ u + (1 | site / arm)", SAMPLE)).df[1] == 1


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize(
    "models",
    [
        (lm("y ~ u"), lm("y ~ v + site")),
        (lmer("y ~ u + (u | site)"), lmer("y ~ u + v + wt + m + (1 | site)")),
        (lmer("y ~ u + (u | site)"), lmer("y ~ u + v + wt + (u || site)")),
        (glm_nb("I(visits * m) ~ u"), glm("I(visits * m) ~ u + v + wt", poisson)),
    ],
)
def test_fits_that_are_not_nested_are_refused(models):
    with pytest.raises(RvalidError, match="not nested"):
        anova([model.fit(SAMPLE) for model in models])


@pytest.mark.parametrize("verb", [anova, drop1])
def test_robust_variances_have_no_likelihood_ratio_test(verb):
    with pytest.raises(RvalidError, match="weights are not whole numbers"):
        verb(coxph("Surv(y, sick) ~ u + v", SAMPLE, weights="wt"))


@pytest.mark.filterwarnings("ignore::rvalid.RvalidWarning")
@pytest.mark.parametrize(
    ("models", "cause"),
    [
        ((lm("y ~ u"), lm("log(y) ~ u")), r"responses, 'y' and 'log\(y\)'"),
        ((lmer("y ~ u + (1 | site)"), lmer("y ~ v + (1 | site)")), "REML=False"),
        ((coxph("Surv(y, sick) ~ u"), coxph("Surv(y, sick) ~ u + strata(arm)")), "different strata"),
    ],
)
@pytest.mark.parametrize("verb", [AIC, BIC, glance])
def test_criteria_of_different_likelihoods_are_refused(verb, models, cause):
    with pytest.raises(RvalidError, match=cause):
        verb([model.fit(SAMPLE) for model in models])


def test_vif_is_one_over_the_unexplained_share():
    explained = glance(lm("u ~ v + wt", SAMPLE)).r_squared.item()
    same(vif(lm("y ~ u + v + wt", SAMPLE)).vif[0], 1 / (1 - explained))
    with pytest.raises(RvalidError, match="infinite"):
        vif(lm("y ~ u + I(2 * u)", SAMPLE))
    with pytest.raises(RvalidError, match="two or more"):
        vif(lm("y ~ u", SAMPLE))


def test_several_criteria_make_a_table():
    fits = lm("y ~ u", SAMPLE), lm("y ~ u + site", SAMPLE)
    same(AIC(fits[0], lm("y ~ u", SAMPLE[::-1])).aic, [AIC(fits[0])] * 2)
    assert AIC(*fits).df.tolist() == [3, 5]
    same(AIC(*fits, k=np.log(70)).aic, BIC(*fits).bic)
