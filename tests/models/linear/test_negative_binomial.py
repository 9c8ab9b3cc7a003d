import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from rvalid import *
from tests.reference import answers, same

R = answers("linear")
DATA = pd.DataFrame(R["data"])
CASES = pytest.mark.parametrize("case", R["negative_binomial"], ids=lambda case: case["formula"])


def model_of(case):
    return glm_nb(case["formula"], link=case["link"], weights=case["weights"] or None)


@CASES
def test_a_fit_is_that_of_mass(case):
    fit = model_of(case).fit(DATA)
    table = tidy(fit)
    same(table.estimate, case["estimate"], 1e-6)
    same(table.std_error, case["std_error"], 1e-6)
    for name, wanted in case["glance"].items():
        # MASS takes theta's information one step before it stops, and stops at a step of 1e-4.
        same(glance(fit)[name].item(), wanted, 1e-4 if name == "theta_std_error" else 1e-6)
    same(fit.statsmodels.llf, glance(fit).log_lik.item())


@pytest.mark.parametrize("case", [case for case in R["negative_binomial"] if case["formula"] != "sparse ~ x"])
def test_intervals_are_profiled_at_the_estimated_theta(case):
    """R interpolates its profiles, and for the sparse counts its fits along them do not converge."""
    same(tidy(model_of(case).fit(DATA), conf_int=True)[["conf_low", "conf_high"]], case["limits"], 3e-3)


@CASES
@pytest.mark.parametrize("method", ["auto", "refit"])
def test_each_fold_estimates_its_own_theta(case, method):
    result = cv(model_of(case), DATA, folds="fold", method=method, sampling_weights=1)
    same(predictions(result).predicted, case["held_out"], 1e-6)


def test_it_is_scored_by_the_poisson_deviance_and_so_compares_with_poisson():
    result = cv({"nb": glm_nb("visits ~ x"), "poisson": glm("visits ~ x", poisson)}, DATA, folds="fold")
    found = predictions(result).query("model == 'nb'")
    wanted = sm.families.Poisson().deviance(found.actual, found.predicted) / len(found)
    same(summary(result, metrics="deviance").estimate[0], wanted)
    same(
        compare(result, metric="deviance").pooled_difference[1], summary(result, metrics="deviance").estimate.diff()[1]
    )


@pytest.mark.parametrize("counts", [np.arange(120) % 3 + 2, np.full(120, 4)])
def test_counts_without_overdispersion_give_the_poisson_fit(counts):
    data = DATA.assign(even=counts)
    with pytest.warns(RvalidWarning, match="theta is infinite"):
        fit = glm_nb("even ~ x", data)
    same(coef(fit), coef(glm("even ~ x", poisson, data)))
    assert glance(fit).theta.item() == np.inf
    same(glance(fit).aic, glance(glm("even ~ x", poisson, data)).aic + 2)
    with pytest.warns(RvalidWarning, match="would in all 4 folds"):
        cv(glm_nb("even ~ x"), data, folds="fold")


def test_a_level_of_zeros_leaves_theta_to_the_other_rows():
    data = DATA.assign(visits=DATA.visits.where(DATA.g != "c", 0))
    with pytest.warns(RvalidWarning, match="separate"):
        fit = glm_nb("visits ~ x + g", data)
    same(glance(fit).theta, glance(glm_nb("visits ~ x + g", data, subset="g != 'c'")).theta, 1e-6)


def test_the_summary_ends_with_theta():
    text = str(summary(glm_nb("visits ~ x + g", DATA, offset="log(years)")))
    assert f"Theta:  {R['negative_binomial'][0]['glance']['theta']:.4g}" in text


@pytest.mark.parametrize("family", ["negative.binomial", "nbinom2", "NB", "negbin", sm.families.NegativeBinomial])
def test_glm_points_to_glm_nb(family):
    with pytest.raises(RvalidError, match="use glm_nb"):
        glm("visits ~ x", family)


def test_what_is_no_count_is_refused():
    with pytest.raises(RvalidError, match="negative values"):
        glm_nb("y ~ x", DATA)
    with pytest.raises(RvalidError, match="link must be"):
        glm_nb("visits ~ x", link="logit")
