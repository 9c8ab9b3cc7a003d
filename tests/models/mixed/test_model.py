"""lmer and glmer against lme4's answers, which tests/reference/mixed.R wrote."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rvalid
from rvalid import *
from tests.reference import HERE, answers, same

LME4 = answers("mixed")
DATA = pd.read_csv(HERE / "clusters.csv")
NEW = DATA[:8].copy()
NEW.loc[[0, 1], "school"] = "s99"
NEW.loc[[2, 3], "rater"] = 99
NEW.loc[4, "class"] = 99

every_fit = pytest.mark.parametrize("i", range(len(LME4["fits"])), ids=[case["formula"] for case in LME4["fits"]])


@cache
def fit_of(i):
    case = LME4["fits"][i]
    weights = case["weights"] or None
    if case["family"]:
        model = glmer(case["formula"], getattr(rvalid, case["family"])(case["link"]), weights=weights)
    else:
        model = lmer(case["formula"], REML=case["reml"], weights=weights)
    if not case["singular"]:
        return model.fit(DATA)
    with pytest.warns(RvalidWarning, match="The fit is singular: the random effects of 'school'"):
        return model.fit(DATA)


def near(got, wanted):
    np.testing.assert_allclose(np.asarray(got, float), np.asarray(wanted, float), rtol=1e-4, atol=1e-5)


@every_fit
def test_fixed_effects_and_likelihood_are_lme4s(i):
    case, table, row = LME4["fits"][i], tidy(fit_of(i)), glance(fit_of(i)).iloc[0]
    assert table.term.tolist() == case["terms"]
    near(table.estimate, case["estimate"])
    same(table.std_error, case["std_error"], 1e-3)
    assert ("p_value" in table) == bool(case["family"])
    for name in ("log_lik", "aic", "bic", "df_residual", "sigma"):
        same(row[name], case[name], 1e-6)


@every_fit
def test_the_random_part_is_lme4s(i):
    case, parameters, modes = LME4["fits"][i], tidy(fit_of(i), effects="ran_pars"), ranef(fit_of(i))
    assert parameters.group.tolist() == case["parameters"]["grp"]
    near(parameters.estimate, case["parameters"]["sdcor"])
    assert len(modes) == case["n_modes"]
    some, wanted = modes.iloc[case["modes"]["at"]], case["modes"]
    assert some.group.tolist() == wanted["grpvar"]
    assert some.level.tolist() == wanted["grp"]
    assert some.term.tolist() == wanted["term"]
    near(some.estimate, wanted["condval"])
    near(some.std_error, wanted["condsd"])


@every_fit
def test_predictions_and_residuals_are_lme4s(i):
    case, fit = LME4["fits"][i], fit_of(i)
    near(predict(fit, NEW), case["link_new"])
    near(predict(fit, NEW.drop(columns=["school", "rater"]), random_effects=False), case["link_fixed"])
    near(predict(fit, type="response")[:8], case["fitted"])
    near(predictions(fit).predicted[:8], case["fitted"])
    if not case["family"]:  # For a glmer, lme4 leaves the working weights out of the leverages.
        near(augment(fit).hat[:8], case["hat"])
    for kind, wanted in case["residuals"].items():
        near(residuals(fit, kind).residual[:8], wanted)


def test_confint_profiles_the_likelihood_and_tidy_does_not():
    slopes = fit_of(1)
    counts = glmer("visits ~ x + (1 | school)", poisson, DATA, offset="log(trials)", subset="arm != 'c'")
    same(confint(slopes)[["conf_low", "conf_high"]], LME4["limits"]["slopes"], 1e-3)
    same(confint(counts, "x")[["conf_low", "conf_high"]], LME4["limits"]["counts"][1:], 1e-3)
    wald = tidy(slopes, conf_int=True)
    same(wald.conf_high, wald.estimate + 1.959964 * wald.std_error, 1e-6)


def test_standard_errors_of_predictions_and_influence_are_lme4s():
    same(predict(fit_of(1), NEW, se_fit=True).se_fit, LME4["se_fit"], 1e-3)
    same(augment(fit_of(1)).cooks_d[:8], LME4["cooks_d"], 1e-3)


def test_with_several_terms_a_standard_error_is_sigma_times_the_root_of_the_leverage():
    case = LME4["fits"][6]
    near(predict(fit_of(6), DATA[:8], se_fit=True).se_fit, case["sigma"] * np.sqrt(case["hat"]))


def test_in_a_balanced_design_the_intervals_are_those_of_the_mean_squares():
    k, n = 5, 4
    rng = np.random.default_rng(1)
    y = 2 * rng.normal(size=(k, 1)) + rng.normal(size=(k, n))
    fit = lmer("y ~ (1 | g)", {"y": y.ravel(), "g": np.repeat(np.arange(k), n)})
    between, within = n * y.mean(axis=1).var(ddof=1), y.var(axis=1, ddof=1).mean()
    mean = predict(fit, {"g": [k]}, interval="confidence")
    same(mean.upr - y.mean(), [stats.t.ppf(0.975, k - 1) * np.sqrt(between / (k * n))], 1e-6)
    parts = np.array([between * (1 + 1 / k) / n, within * (1 - 1 / n)])
    df = parts.sum() ** 2 / np.sum(parts**2 / [k - 1, k * (n - 1)])
    new = predict(fit, {"g": [k]}, interval="prediction")
    same(new.upr - y.mean(), [stats.t.ppf(0.975, df) * np.sqrt(parts.sum())], 1e-6)


def test_the_prediction_interval_of_a_known_cluster_adds_only_the_residual_variance():
    fit = fit_of(0)
    within = tidy(fit, effects="ran_pars").estimate.iloc[-1] ** 2
    row = predict(fit, NEW[2:3], interval="prediction", se_fit=True).iloc[0]
    quantile = (row.upr - row.fit) / np.sqrt(row.se_fit**2 + within)
    assert stats.t.ppf(0.975, len(DATA)) < quantile < stats.t.ppf(0.975, len(DATA) - 30)


def test_with_no_variance_a_glmer_has_the_leverages_of_a_glm():
    even = DATA.assign(pair=0)
    twice = pd.concat([even, even.assign(pair=1)], ignore_index=True)
    with pytest.warns(RvalidWarning, match="singular"):
        fit = glmer("passed ~ x + (1 | pair)", binomial, twice)
    near(augment(fit).hat, augment(glm("passed ~ x", binomial, twice)).hat)


@pytest.mark.parametrize("slope", ["I(x * 1e6)", "I(x / 1e6)", "I(x + 2000)"])
def test_the_units_of_a_predictor_do_not_matter(slope):
    near(predict(lmer(f"y ~ {slope} + ({slope} | school)", DATA), NEW), LME4["fits"][1]["link_new"])


def test_rows_of_weight_zero_count_for_nothing():
    weighted = lmer("y ~ x + (1 | school)", DATA, weights="as.numeric(school != 's03' & row > 20)")
    without = lmer("y ~ x + (1 | school)", DATA, subset="school != 's03' & row > 20")
    same(glance(weighted), glance(without), 1e-6)
    near(predict(weighted, DATA), predict(without, DATA))


def test_a_missing_level_is_a_new_one_and_a_missing_predictor_gives_nan():
    rows = pd.DataFrame({"x": [1, 1, np.nan], "school": ["s99", None, "s01"]})
    new, missing, unknown = predict(fit_of(1), rows)
    assert new == missing == predict(fit_of(1), {"x": 1}, random_effects=False).item()
    assert np.isnan(unknown)


def test_glmer_also_takes_its_arguments_in_lme4s_order():
    formula = LME4["fits"][10]["formula"]
    for fit in (glmer(formula, DATA, binomial), glmer(formula, DATA, family="binomial")):
        near(coef(fit), LME4["fits"][10]["estimate"])


def test_the_summary_reads_like_lme4s():
    printed = repr(summary(fit_of(1)))
    assert "Linear mixed model fit by REML\n\nREML criterion at convergence: " in printed
    groups, intercept, slope, residual, counts = printed.split("Random effects:\n")[1].splitlines()[:5]
    wanted = LME4["fits"][1]["parameters"]["sdcor"]
    assert groups.split() == ["Groups", "Name", "Variance", "Std.Dev.", "Corr"]
    same(
        [float(intercept.split()[-1]), float(slope.split()[-2]), float(residual.split()[-1])],
        np.delete(wanted, 2),
        1e-3,
    )
    assert slope.split()[-1] == f"{wanted[2]:.2f}"
    assert counts == "Number of obs: 240, groups:  school, 12"
    assert "Pr(>|z|)" in repr(summary(fit_of(10)))
