"""lmer and glmer against lme4's answers, which tests/reference/mixed.R wrote."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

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
